"""A count of the cluster's stars, which gives the slope of its mass function and its whole mass."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mlmoc_core.analysis.ages.fit import IsochroneFit
from mlmoc_core.analysis.ages.members import at_mean_distance_mag
from mlmoc_core.analysis.ages.photometry import BRIGHTEST_G_MAG
from mlmoc_core.analysis.ages.solution import Solution
from mlmoc_core.analysis.binaries import Binaries
from mlmoc_core.analysis.distance import Distance
from mlmoc_core.analysis.quality import member_weights
from mlmoc_core.analysis.quantity import Estimate, Quantity, on_topic
from mlmoc_core.analysis.radii import Radii
from mlmoc_core.models.population import (
    BREAK_MSUN,
    KROUPA,
    KROUPA_SLOPE,
    LIGHTEST_MSUN,
    companion_share,
    mass_ratio_shares,
    stars_at_points,
    systems_below,
)
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result

if TYPE_CHECKING:
    from mlmoc_core.analysis.study import Study

# Down to this G, Gaia has nearly every star, and its astrometry tells members from the field.
COMPLETE_G_MAG = 17.0
# Where that leaves fewer stars than this, or less than this range in log mass, the count goes as deep as the fit does.
_FEWEST_STARS, _LEAST_RANGE_DEX = 20, 0.15
_SLOPES = np.linspace(-1.5, 5.5, 71)
_BIN_MAG = 0.5
# The slope has this error from the models and the binaries. With a greater error in all than this, it says nothing.
_SLOPE_SYSTEMATIC, _WORST_SLOPE_ERROR = 0.12, 0.7
# The slope among the unseen stars departs from that among the seen by this much.
_UNSEEN_SLOPE_SIGMA = 0.3
# It is Kroupa's to within these errors at these log ages. An old cluster has lost its light stars.
_PRIOR_LOG_AGES, _PRIOR_SLOPE_SIGMAS = (8.0, 9.5), (0.2, 0.7)
# Companions too faint to show, and the models' masses, add this error to the total.
_MASS_SYSTEMATIC_DEX = 0.05
# The total is a lower limit if the field lacks more than this share of the cluster.
_MOST_MISSING_SHARE = 0.2
_NEGLIGIBLE = 0.01
_N_SOLUTIONS = 12


@dataclass(frozen=True, eq=False)
class MassFunction:
    """The primaries between two masses, where the census is complete.

    Attributes
    ----------
    slope
        Stars per unit mass fall as this power of the mass. Salpeter's is 2.35. None if the members do not fix it.
    """

    slope: Estimate | None
    lightest_msun: float
    heaviest_msun: float


@dataclass(frozen=True)
class TotalMass:
    """Of the stars that still shine, from 0.08 solar masses up, with their companions.

    Attributes
    ----------
    n_systems : float
        How many stars and pairs that is.
    seen_share : float
        The part of the mass in systems that were counted, which are those brighter than G = ``complete_mag``.
    """

    mass_msun: Estimate
    n_systems: float
    seen_share: float
    complete_mag: float


class Census:
    """The cluster's stars by G, held against what the isochrone gives for each slope of the mass function.

    Parameters
    ----------
    g_mag, probability
        Of every star that may belong to the cluster.
    binary_fraction
        Binaries are brighter than their primaries, so they tilt the counts.
    """

    def __init__(self, fit: IsochroneFit, g_mag: np.ndarray, probability: np.ndarray, binary_fraction: float) -> None:
        self._fit, self._binary_fraction = fit, binary_fraction
        self._g_mag, self._probability = g_mag, probability
        self.complete_mag = min(COMPLETE_G_MAG, fit.photometry.faintest_mag)
        heaviest_msun, lightest_msun = fit.solution.dwarf_mass_msun(np.array([BRIGHTEST_G_MAG, self.complete_mag]))
        if (
            self._counts(self.complete_mag).sum() < _FEWEST_STARS
            or heaviest_msun < lightest_msun * 10**_LEAST_RANGE_DEX
        ):
            self.complete_mag = fit.photometry.faintest_mag

    def mass_function(self) -> MassFunction:
        """Above Kroupa's break, where one slope serves."""
        solution = self._fit.solution
        break_mag = np.interp(np.log10(BREAK_MSUN), solution.track.log_mass, solution.magnitudes[0])
        faintest_mag = min(self.complete_mag, float(break_mag))
        slope, error = self._slope(faintest_mag)
        error = float(np.hypot(error, _SLOPE_SYSTEMATIC))
        brightest_mag = max(self._fit.photometry.g_mag[0], BRIGHTEST_G_MAG)
        lightest_msun, heaviest_msun = solution.dwarf_mass_msun(np.array([faintest_mag, brightest_mag])).tolist()
        is_fixed = error <= _WORST_SLOPE_ERROR and heaviest_msun >= lightest_msun * 10**_LEAST_RANGE_DEX
        return MassFunction(Estimate(slope, error=error) if is_fixed else None, lightest_msun, heaviest_msun)

    def total_mass(self, radii: Radii | None) -> TotalMass | None:
        """The count, times the whole mass that goes with each counted system. None with too few."""
        fit, n_seen = self._fit, float(self._counts(self.complete_mag).sum())
        if n_seen < _FEWEST_STARS / 2:
            return None
        slope, slope_error = self._unseen_slope()
        mass_msun, n_systems, seen_share = self._for_each_seen(fit.solution, slope)
        flatter, steeper = (self._for_each_seen(fit.solution, slope + step)[0] for step in (-slope_error, slope_error))
        by_solution = [self._for_each_seen(solution, slope)[0] for solution in fit.some_solutions(_N_SOLUTIONS)]
        errors_dex = [
            np.log10(steeper / flatter) / 2,
            np.std(np.log10(by_solution)),
            1 / (np.log(10) * np.sqrt(n_seen)),
            _MASS_SYSTEMATIC_DEX,
        ]
        total_msun, factor = n_seen * mass_msun, float(10 ** np.linalg.norm(np.array(errors_dex)))
        missing_share = radii.missing_share if radii and not radii.ends_with_list else 0.0
        if missing_share > _MOST_MISSING_SHARE or (radii and radii.core_is_emptied):
            estimate = Estimate(total_msun / factor, is_lower_limit=True)
        else:
            estimate = Estimate(total_msun, total_msun / factor, total_msun * factor / (1 - missing_share))
        return TotalMass(estimate, n_seen * n_systems, seen_share, self.complete_mag)

    def _edges_mag(self, faintest_mag: float) -> np.ndarray:
        """The first bin holds all the giants and the turn-off, whose numbers say more of the models than of masses."""
        first_mag = min(max(self._fit.solution.last_dwarf_mag + 1, BRIGHTEST_G_MAG + _BIN_MAG), faintest_mag - 1e-3)
        n_bins = 1 + int((faintest_mag - first_mag) / _BIN_MAG)
        return np.r_[BRIGHTEST_G_MAG, np.linspace(first_mag, faintest_mag, n_bins + 1)]

    def _counts(self, faintest_mag: float) -> np.ndarray:
        return np.histogram(self._g_mag, self._edges_mag(faintest_mag), weights=self._probability)[0]

    def _shares_brighter(self, solution: Solution, limits_mag: np.ndarray) -> np.ndarray:
        """For each limit, in a row, the share of the systems at each point that are brighter than it."""
        g_mag = solution.systems[1]
        steps_mag = np.clip(np.abs(np.gradient(g_mag, axis=1)), 1e-3, _BIN_MAG)
        brighter = np.clip(0.5 + (limits_mag[:, None, None] - g_mag) / steps_mag, 0, 1)
        return mass_ratio_shares(self._binary_fraction) @ brighter

    def _slope(self, faintest_mag: float) -> tuple[float, float]:
        """The mean and the standard deviation of its posterior, from the stars down to this G."""
        solution = self._fit.solution
        in_bins = np.diff(self._shares_brighter(solution, self._edges_mag(faintest_mag)), axis=0)
        expected = stars_at_points(solution.track.log_mass, _SLOPES[:, None]) @ in_bins.T + 1e-12
        log_chances = np.log(expected / expected.sum(axis=1, keepdims=True)) @ self._counts(faintest_mag)
        chances = np.exp(log_chances - log_chances.max())
        mean = float(np.average(_SLOPES, weights=chances))
        return mean, float(np.sqrt(np.average((_SLOPES - mean) ** 2, weights=chances)))

    def _unseen_slope(self) -> tuple[float, float]:
        """The measured slope, drawn towards Kroupa's."""
        slope, error = self._slope(self.complete_mag)
        # A cluster loses light stars and never gains them, so a steeper slope comes from faint field stars.
        slope = min(slope, KROUPA_SLOPE)
        prior_sigma = np.interp(self._fit.solution.log_age, _PRIOR_LOG_AGES, _PRIOR_SLOPE_SIGMAS)
        weights = np.array([np.hypot(error, _UNSEEN_SLOPE_SIGMA), prior_sigma]) ** -2
        return float(np.average([slope, KROUPA_SLOPE], weights=weights)), float(weights.sum() ** -0.5)

    def _for_each_seen(self, solution: Solution, slope: float) -> tuple[float, float, float]:
        """The mass and the number of systems that go with one counted system; and the share of that mass in those."""
        log_mass = solution.track.log_mass
        counts = stars_at_points(log_mass, slope)
        too_bright, brighter = self._shares_brighter(solution, np.array([BRIGHTEST_G_MAG, self.complete_mag]))
        seen = counts * (brighter - too_bright)
        n_below, below_msun = systems_below(log_mass[0], slope)
        primaries_msun, n_seen = counts @ 10**log_mass + below_msun, max(seen.sum(), 1e-12)
        mass_msun = primaries_msun * (1 + companion_share(self._binary_fraction))
        return (
            float(mass_msun / n_seen),
            float((counts.sum() + n_below) / n_seen),
            float(seen @ 10**log_mass / primaries_msun),
        )


def census_of(result: Result, means: Means, distance: Distance, fit: IsochroneFit, binaries: Binaries | None) -> Census:
    """Every star in the file counts by its error-aware probability, so that no threshold or cut lowers the mass."""
    probability = np.zeros(len(result.stars))
    if result.reference.probability is not None:
        probability[result.reference.rows] = result.reference.probability
    probability[result.member_rows], probability[result.edited_rows[1]] = member_weights(result), 0
    probability[fit.photometry.rows] *= 1 - fit.origins.in_further_field
    rows = np.flatnonzero(probability > _NEGLIGIBLE)
    fraction = binaries.fraction.value if binaries and binaries.fraction else fit.solution.binary_fraction
    return Census(fit, at_mean_distance_mag(result, rows, means, distance), probability[rows], fraction)


def _how_total(study: "Study") -> str:
    total = study.total_mass
    if total is None:
        return ""
    return (
        f"The mass is from the members brighter than G = {total.complete_mag:.1f}, which hold {total.seen_share:.0%} of"
        f" it. The rest follows a mass function with the break of {KROUPA} down to {LIGHTEST_MSUN:g} solar masses, with"
        " a slope between that one's and the measured one. Companions are included, and stellar remnants are not."
    )


def _how_slope(study: "Study") -> str:
    found = study.mass_function
    if found is None:
        return ""
    return (
        f"The slope of the mass function, for which Salpeter's is 2.35, is that of primaries from"
        f" {found.lightest_msun:.2f} to {found.heaviest_msun:.2f} solar masses."
    )


def _end_of_slope(name: str, label: str) -> Quantity:
    def measure(study: "Study") -> float | None:
        return getattr(study.mass_function, name) if study.mass_function and study.mass_function.slope else None

    return Quantity(f"mass_function_{name}", label, "Msun", measure, in_tables=False)


QUANTITIES = on_topic(
    "population",
    Quantity(
        "mass_msun",
        "Total mass",
        "Msun",
        lambda study: study.total_mass.mass_msun if study.total_mass else None,
        "range",
        methods_text=_how_total,
        citations=(KROUPA,),
    ),
    Quantity(
        "mass_function_slope",
        "Mass function slope",
        "",
        lambda study: study.mass_function.slope if study.mass_function else None,
        "error",
        methods_text=_how_slope,
    ),
    _end_of_slope("lightest_msun", "Slope from"),
    _end_of_slope("heaviest_msun", "Slope to"),
)
