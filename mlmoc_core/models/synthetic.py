"""The masses and the photometry of a simulated cluster's stars, drawn from the built-in isochrones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.models.extinction import dimmed, dust_offsets
from mlmoc_core.models.isochrones import built_in_isochrones
from mlmoc_core.models.population import (
    LEAST_MASS_RATIO,
    blue_stragglers,
    companion_share,
    stars_at_points,
    systems_below,
    with_companions,
)
from mlmoc_core.models.stages import GIANT_TIP_POINT

# The columns of a simulated table that hold a member's true values, and those of its cluster.
MASS_COLUMN, RATIO_COLUMN = "simulated_mass_msun", "simulated_mass_ratio"
AGE_COLUMN, TOTAL_MASS_COLUMN = "simulated_log_age", "simulated_total_msun"

# A companion, or a gap in the dust, can bring a star from this far below the faint limit to above it.
_BRIGHTENING_MAG = 0.8
# However bright the limit, stars are drawn from at least this much of the isochrone.
_SHORTEST_SEQUENCE_MAG = 2.0
# Rotation and spots, which the models lack, scatter the colours by this much.
_COLOUR_SIGMA_MAG = 0.008


@dataclass(frozen=True)
class SimulatedPopulation:
    """A simulated cluster's stars, which all have one age. The defaults resemble M67.

    Parameters
    ----------
    log_age, metallicity : float
        Log of years, and [M/H] in dex.
    extinction_av_mag, differential_av_mag : float
        The commonest A(V), and its spread between stars.
    binary_fraction : float
        The share of the systems with a mass ratio above 0.6.
    slope : float
        The slope of the mass function above half a solar mass. A young cluster's is 2.3.
    """

    log_age: float = 9.6
    metallicity: float = 0.0
    extinction_av_mag: float = 0.12
    differential_av_mag: float = 0.02
    binary_fraction: float = 0.18
    slope: float = 1.4


def expected_stars(population: SimulatedPopulation, mass_msun: float, faintest_absolute_mag: float) -> float:
    """Count the systems that a cluster of this total mass has, on average, down to G less the distance modulus."""
    points = built_in_isochrones().points_at([population.log_age], [population.metallicity])[0]
    counts, g_mag = stars_at_points(points[0], population.slope), dimmed(points[1:], population.extinction_av_mag)[0]
    primaries_msun = counts @ 10 ** points[0] + systems_below(points[0, 0], population.slope)[1]
    total_msun = primaries_msun * (1 + companion_share(population.binary_fraction))
    return float(mass_msun / total_msun * counts[g_mag <= faintest_absolute_mag].sum())


def draw_population(
    rng: np.random.Generator, population: SimulatedPopulation, count: int, faintest_absolute_mag: float
) -> pd.DataFrame:
    """Draw this many systems down to a limit in G less the distance modulus, as ``g_mag``, with their ``bp_rp``."""
    points = built_in_isochrones().points_at([population.log_age], [population.metallicity])[0]
    counts, g_mag = stars_at_points(points[0], population.slope), dimmed(points[1:], population.extinction_av_mag)[0]
    limit_mag = max(faintest_absolute_mag, g_mag[counts > 0].min() + _SHORTEST_SEQUENCE_MAG)
    first = max(int(np.argmax(g_mag < limit_mag + _BRIGHTENING_MAG + 2 * population.differential_av_mag)) - 1, 0)

    drawn = _systems(rng, population, points, first, count)
    while (drawn["g_mag"] <= limit_mag).sum() < count:
        drawn = pd.concat([drawn, _systems(rng, population, points, first, len(drawn))], ignore_index=True)
    drawn = drawn[: np.searchsorted(np.cumsum(drawn["g_mag"] <= limit_mag), count) + 1]

    # The lighter stars, which could never be seen, add what they would on average.
    lighter_msun = counts[:first] @ 10 ** points[0, :first] + systems_below(points[0, 0], population.slope)[1]
    unseen_msun = len(drawn) / counts[first:].sum() * lighter_msun * (1 + companion_share(population.binary_fraction))
    total_msun = float(drawn[MASS_COLUMN] @ (1 + drawn[RATIO_COLUMN]) + unseen_msun)
    seen = drawn[drawn["g_mag"] <= limit_mag].reset_index(drop=True)
    return seen.assign(**{AGE_COLUMN: population.log_age, TOTAL_MASS_COLUMN: round(total_msun, 1)})


def _systems(
    rng: np.random.Generator, population: SimulatedPopulation, points: np.ndarray, first: int, count: int
) -> pd.DataFrame:
    """Draw this many single stars, binaries and blue stragglers, from the isochrone's point ``first`` upwards."""
    counts = stars_at_points(points[0], population.slope)
    nearest = first + rng.choice(len(counts) - first, count, p=counts[first:] / counts[first:].sum())
    place = nearest + rng.uniform(-0.5, 0.5, count)
    place = np.where(np.floor(place) == GIANT_TIP_POINT, nearest, place)
    log_mass, *bands = (np.interp(place, np.arange(len(counts)), row) for row in points)

    share = rng.random(count)  # the mass ratios fall evenly from 1, until they reach 0 or the stars run out
    ratio = np.maximum(1 - share * (1 - LEAST_MASS_RATIO) / max(population.binary_fraction, 1e-9), 0)
    magnitudes = with_companions(points, log_mass + np.log10(np.maximum(ratio, 1e-9)), np.array(bands))

    values = (np.array([each]) for each in (population.log_age, population.metallicity))
    colours, rows_mag, each = (part[0] for part in blue_stragglers(points[None], counts[None], *values))
    is_bright = magnitudes[0] < rows_mag.max()
    moved = np.flatnonzero(is_bright)[: rng.poisson(count * each.sum() / counts[first:].sum())]
    spots = rng.integers(len(colours), size=len(moved))
    magnitudes[:, moved] = rows_mag[spots] + np.array([[0], [0.5], [-0.5]]) * colours[spots]

    spreads = dust_offsets(rng.normal(size=count))
    av_mag = np.maximum(population.extinction_av_mag + population.differential_av_mag * spreads, 0)
    g_mag, bp_mag, rp_mag = dimmed(magnitudes, av_mag)
    colour = bp_mag - rp_mag + rng.normal(0, _COLOUR_SIGMA_MAG, count)
    systems = pd.DataFrame({"g_mag": g_mag, "bp_rp": colour, MASS_COLUMN: 10**log_mass, RATIO_COLUMN: ratio})
    return systems.iloc[rng.permutation(count)].reset_index(drop=True)  # or the stragglers would all come first
