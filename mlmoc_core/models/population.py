"""How many stars a cluster has at each place on its isochrone: single stars, binaries and blue stragglers.

Functions take the ``points`` of `Isochrones` for several isochrones at once, with those on the first axis.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.models.isochrones import built_in_isochrones
from mlmoc_core.models.stages import GIANT_TIP_POINT, N_DWARF_POINTS
from mlmoc_core.support.citations import Citation

KROUPA = Citation("Kroupa 2001", "MNRAS, 322, 231 (the mass function)")
# Stars per unit mass fall as this power of the mass, and as one less below the break. Lighter ones are brown dwarfs.
KROUPA_SLOPE, BREAK_MSUN, LIGHTEST_MSUN = 2.3, 0.5, 0.08

# A binary fraction counts the pairs with at least this mass ratio. Fainter companions hardly move a star.
LEAST_MASS_RATIO = 0.6
# Mass ratios are spread evenly, and taken in these classes. The first stands for single stars too.
_RATIO_EDGES = np.array([0, 0.3, 0.5, LEAST_MASS_RATIO, 0.7, 0.8, 0.9, 1])
MASS_RATIOS = np.r_[0, (_RATIO_EDGES[1:-1] + _RATIO_EDGES[2:]) / 2]
IS_COUNTED_RATIO = MASS_RATIOS > LEAST_MASS_RATIO

# Blue stragglers lie from this far below the turn-off to this far above it, on the red side of the youngest dwarfs.
STRAGGLER_RANGE_MAG = (0.5, -3.0)
_STRAGGLER_ROWS, _STRAGGLER_COLUMNS = 24, 10
# They grow more common with age.
_STRAGGLER_LOG_AGES, _STRAGGLERS_PER_BRIGHT_STAR = (8.3, 9.5), (0.01, 0.04)
# At this log age the dwarfs of up to about five solar masses are on the zero-age main sequence.
_ZERO_AGE_LOG_AGE = 7.6


def stars_per_dex(log_mass: ArrayLike, slope: ArrayLike = KROUPA_SLOPE) -> np.ndarray:
    """Give the mass function in stars per dex, with 1 at the break. Another ``slope`` tilts both its parts alike."""
    above_break_dex = np.asarray(log_mass) - np.log10(BREAK_MSUN)
    return 10 ** ((1 - np.asarray(slope) + (above_break_dex < 0)) * above_break_dex)


def stars_at_points(log_mass: np.ndarray, slope: ArrayLike = KROUPA_SLOPE) -> np.ndarray:
    """Give how many stars each point of an isochrone stands for, on the scale of `stars_per_dex`."""
    steps_dex = np.diff(log_mass, prepend=log_mass[..., :1], append=log_mass[..., -1:])
    steps_dex[..., GIANT_TIP_POINT + 1] = 0
    return stars_per_dex(log_mass, slope) * (steps_dex[..., :-1] + steps_dex[..., 1:]) / 2


def systems_below(log_mass: float, slope: float) -> tuple[float, float]:
    """Give the number and the mass of the primaries that are lighter than this, where an isochrone starts."""
    log_masses = np.linspace(np.log10(LIGHTEST_MSUN), log_mass)
    per_dex = stars_per_dex(log_masses, slope)
    return float(np.trapezoid(per_dex, log_masses)), float(np.trapezoid(per_dex * 10**log_masses, log_masses))


def mass_ratio_shares(binary_fraction: ArrayLike) -> np.ndarray:
    """Give the share of the systems that have each of the `MASS_RATIOS`, on a last axis."""
    fraction = np.asarray(binary_fraction, float)[..., None]
    even = fraction * np.diff(_RATIO_EDGES)[1:] / (1 - LEAST_MASS_RATIO)
    # Where nearly every star has a bright companion, few are left to have a faint one.
    uncounted = np.maximum((even * ~IS_COUNTED_RATIO[1:]).sum(axis=-1, keepdims=True), 1e-12)
    shares = np.where(IS_COUNTED_RATIO[1:], even, even * np.minimum((1 - fraction) / uncounted, 1))
    return np.concatenate([np.maximum(1 - shares.sum(axis=-1, keepdims=True), 0), shares], axis=-1)


def companion_share(binary_fraction: float) -> float:
    """Give the mass of all companions over that of all primaries, including companions too light to be seen."""
    with_any = min(binary_fraction / (1 - LEAST_MASS_RATIO), 1)
    return binary_fraction * (1 + LEAST_MASS_RATIO) / 2 + (with_any - binary_fraction) * LEAST_MASS_RATIO / 2


def with_companions(points: np.ndarray, log_companion_mass: np.ndarray, primary: np.ndarray) -> np.ndarray:
    """Add the light of companions, which are dwarfs of one isochrone, to primaries' rows of G, BP and RP."""
    log_mass, *bands = points[:, :N_DWARF_POINTS]
    companion = np.array([np.interp(log_companion_mass, log_mass, _flux(band), left=0) for band in bands])
    return -2.5 * np.log10(_flux(primary) + companion)


def system_magnitudes(points: np.ndarray) -> np.ndarray:
    """Give G, BP and RP of a system with each of the `MASS_RATIOS` at each point of one isochrone."""
    log_ratios = np.log10(np.maximum(MASS_RATIOS, 1e-9))[:, None]
    return with_companions(points, points[0] + log_ratios, points[1:, None])


def _flux(magnitude: np.ndarray) -> np.ndarray:
    return np.exp(-0.4 * np.log(10) * magnitude)


def zero_age_colour(absolute_g_mag: ArrayLike, metallicity: float) -> np.ndarray:
    """Give BP - RP on the zero-age main sequence, which is the bluest that any dwarf of this magnitude can be."""
    return np.interp(absolute_g_mag, *_zero_age_sequence(round(metallicity, 1)))  # type: ignore[arg-type]


@cache
def _zero_age_sequence(metallicity: float) -> tuple[np.ndarray, np.ndarray]:
    isochrone = built_in_isochrones().at(_ZERO_AGE_LOG_AGE, metallicity)
    dwarfs = slice(isochrone.turn_off_point, None, -1)
    return np.maximum.accumulate(isochrone.magnitudes[0, dwarfs]), isochrone.colour[dwarfs]


def stragglers_per_bright_star(log_age: np.ndarray | float) -> np.ndarray:
    """Give the usual number of blue stragglers for each star that is brighter than a magnitude below the turn-off."""
    return np.asarray(np.interp(log_age, _STRAGGLER_LOG_AGES, _STRAGGLERS_PER_BRIGHT_STAR))


def blue_stragglers(
    points: np.ndarray, counts: np.ndarray, log_ages: np.ndarray, metallicities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give colour, absolute G and count of points that fill the blue stragglers' part of each isochrone's diagram.

    ``counts`` are those of `stars_at_points`.
    """
    g_mag, colour = points[:, 1], points[:, 2] - points[:, 3]
    turn_off = colour[:, :N_DWARF_POINTS].argmin(axis=1)[:, None]
    turn_off_mag, turn_off_colour = (np.take_along_axis(each, turn_off, axis=1) for each in (g_mag, colour))
    row_mag = turn_off_mag + np.linspace(*STRAGGLER_RANGE_MAG, _STRAGGLER_ROWS)
    bluest = np.minimum(list(map(zero_age_colour, row_mag, metallicities.tolist())), turn_off_colour)
    across = np.linspace(0, 1, _STRAGGLER_COLUMNS)
    colours = bluest[..., None] + across * (turn_off_colour - bluest)[..., None]

    n_bright = (counts * (g_mag < turn_off_mag + 1)).sum(axis=1)
    total = n_bright * stragglers_per_bright_star(log_ages)
    colours = colours.reshape(len(points), -1)
    each = np.broadcast_to(total[:, None] / colours.shape[1], colours.shape)
    return colours, np.repeat(row_mag, _STRAGGLER_COLUMNS, axis=1), each
