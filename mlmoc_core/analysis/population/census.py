"""A count of the cluster's stars, which gives the slope of its mass function and its whole mass."""

from dataclasses import dataclass, field

import numpy as np

from mlmoc_core.analysis.estimate import LIMIT_SIGMAS, Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.population.ages.solution import Solution
from mlmoc_core.analysis.population.binaries import Binaries
from mlmoc_core.analysis.population.masses import star_masses
from mlmoc_core.analysis.population.shortfall import Shortfall
from mlmoc_core.analysis.structure.radii import EMPTIED_CORE, Radii
from mlmoc_core.analysis.threshold import dropping
from mlmoc_core.models.population import (
    BREAK_MSUN,
    KROUPA_SLOPE,
    companion_share,
    mass_ratio_shares,
    stars_at_points,
    systems_below,
)

# Down to this G, Gaia has nearly every star, and its astrometry tells members from the field.
COMPLETE_G_MAG = 17.0
# Where that leaves fewer stars than this, or less than this range in log mass, the count goes as deep as the file is
# complete. If even that is not this far below the turn-off, it goes as deep as the fit does, and gives a lower limit.
_FEWEST_STARS, _LEAST_RANGE_DEX, _BELOW_TURN_OFF_MAG = 20, 0.15, 1.0
_SLOPES = np.linspace(-1.5, 5.5, 71)
_STEEPEST_SLOPE = 3.5
_BIN_MAG = 0.5
# The models and the binaries miscount one end of the range of masses against the other by this much, and put at least
# this error on the slope. With a greater error in all than the last, a slope says nothing.
_TILT_SYSTEMATIC_DEX, _SLOPE_SYSTEMATIC, _WORST_SLOPE_ERROR = 0.06, 0.12, 0.7
# The slope among the unseen stars departs from that among the seen by this much.
_UNSEEN_SLOPE_SIGMA = 0.3
# The slope's prior is Kroupa's to within these errors at these log ages. An old cluster has lost its light stars.
_PRIOR_LOG_AGES, _PRIOR_SLOPE_SIGMAS = (8.0, 9.5), (0.2, 0.7)
# Companions too faint to show, and the models' masses, add this error to the total.
_MASS_SYSTEMATIC_DEX = 0.05
# The total is a lower limit if the field lacks more than this share of the cluster.
_MOST_MISSING_SHARE = 0.2
# Members that have no G, or fell to a cut in RUWE, are taken to be like the others. This share of that correction
# counts as an error.
_CORRECTION_DOUBT = 0.3
_N_SOLUTIONS = 12


@dataclass(frozen=True, eq=False)
class MassFunction:
    """The mass function of the primaries between two masses, where the census is complete.

    Attributes
    ----------
    slope
        Stars per unit mass fall as this power of the mass. Salpeter's is 2.35. None if the members do not fix it.
    reason
        Why there is no slope, as part of a sentence.
    mass_msun, n_stars
        The mass of each counted star in that range, and how many of the cluster's stars it stands for.
    """

    slope: Estimate | None
    lightest_msun: float
    heaviest_msun: float
    reason: str
    mass_msun: np.ndarray = field(repr=False)
    n_stars: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False)
class TotalMass:
    """The whole mass of the stars that still shine, from 0.08 solar masses up, with their companions.

    Attributes
    ----------
    n_systems : float
        How many stars and pairs that is.
    seen_share : float
        The part of the mass in systems that were counted, which are those brighter than G = ``complete_mag``.
    likely_msun, error_factor : float
        The mass that the count gives, also where it is a lower limit, and one standard deviation of it as a factor.
    is_thinned : bool
        Whether an unknown share of the stars is missing throughout the cluster, and not only beyond an edge.
    rows, shares : numpy.ndarray
        The counted rows of the star table, and the share of the whole mass that is taken to lie where each does.
    """

    mass_msun: Estimate
    n_systems: float
    seen_share: float
    complete_mag: float
    likely_msun: float
    error_factor: float
    is_thinned: bool
    rows: np.ndarray = field(repr=False)
    shares: np.ndarray = field(repr=False)


class Census:
    """A count of the cluster's stars by G, compared with the isochrone's for each slope of the mass function.

    Both are taken only over the range of G in which the file is complete.

    Parameters
    ----------
    g_mag
        The G of the ``rows`` of the `Shortfall`, as it would be at the cluster's mean distance.
    """

    def __init__(self, fit: IsochroneFit, binaries: Binaries | None, shortfall: Shortfall, g_mag: np.ndarray) -> None:
        self._fit, self._binaries, self._shortfall, self._g_mag = fit, binaries, shortfall, g_mag
        # Binaries are brighter than their primaries, so they tilt the counts.
        fraction = binaries.fraction if binaries else None
        self._binary_fraction = fraction.value if fraction and not fraction.is_limit else fit.solution.binary_fraction
        probability = shortfall.probability.copy()
        _, places, own = np.intersect1d(shortfall.rows, fit.photometry.rows, return_indices=True)
        probability[places] *= 1 - fit.origins.in_further_field[own]
        share_with_g = max(float(np.average(np.isfinite(g_mag), weights=shortfall.probability)), 1e-3)
        self._share_held = share_with_g * (1 - shortfall.ruwe_loss)
        self._n_stars = probability / shortfall.survival / self._share_held

        self._brightest_mag, faintest_mag = fit.whole_range_mag
        deepest_mag = min(faintest_mag, shortfall.complete_to_mag)
        self.complete_mag = min(COMPLETE_G_MAG, deepest_mag)
        if not self._is_deep_enough(self.complete_mag):
            reaches_dwarfs = deepest_mag > fit.solution.turn_off[1] + _BELOW_TURN_OFF_MAG
            is_enough = reaches_dwarfs and self._n_counted(deepest_mag) >= _FEWEST_STARS
            self.complete_mag = deepest_mag if is_enough else faintest_mag

    def _is_deep_enough(self, faintest_mag: float) -> bool:
        heaviest_msun, lightest_msun = self._ends_msun(faintest_mag)
        return self._n_counted(faintest_mag) >= _FEWEST_STARS and heaviest_msun >= lightest_msun * 10**_LEAST_RANGE_DEX

    def _ends_msun(self, faintest_mag: float) -> tuple[float, float]:
        """Give the masses of the heaviest and the lightest dwarf that are counted, down to this G."""
        ends_mag = np.array([max(self._brightest_mag, self._fit.photometry.g_mag[0]), faintest_mag])
        heaviest_msun, lightest_msun = self._fit.solution.dwarf_mass_msun(ends_mag).tolist()
        return heaviest_msun, lightest_msun

    def mass_function(self) -> MassFunction:
        """Measure the mass function above Kroupa's break, where one slope serves."""
        solution = self._fit.solution
        break_mag = np.interp(np.log10(BREAK_MSUN), solution.isochrone.log_mass, solution.magnitudes[0])
        faintest_mag = min(self.complete_mag, self._shortfall.complete_to_mag, float(break_mag))
        slope, error = self._slope(faintest_mag)
        heaviest_msun, lightest_msun = self._ends_msun(faintest_mag)
        range_dex = max(np.log10(heaviest_msun / lightest_msun), _LEAST_RANGE_DEX)
        error = float(np.hypot(error, max(_TILT_SYSTEMATIC_DEX / range_dex, _SLOPE_SYSTEMATIC)))
        reason = self._shortfall.picking
        if slope > _STEEPEST_SLOPE:
            reason = "it is steeper than any cluster's, so bright members are missing or faint ones are field stars"
        if not (error <= _WORST_SLOPE_ERROR and self._is_deep_enough(faintest_mag)):
            reason = f"too few stars or masses are in the range that it is fitted to, down to G = {faintest_mag:.1f}"
        _, mass_msun, n_stars = self._counted(self.complete_mag)
        inside = (mass_msun >= lightest_msun) & (mass_msun <= heaviest_msun)
        estimate = None if reason else Estimate(slope, error=error)
        return MassFunction(estimate, lightest_msun, heaviest_msun, reason, mass_msun[inside], n_stars[inside])

    def total_mass(self, radii: Radii | None) -> TotalMass:
        """Find the total mass as the count times the mass that goes with each counted system. It needs enough stars."""
        fit, n_counted = self._fit, self._n_counted(self.complete_mag)
        if n_counted < _FEWEST_STARS / 2:
            raise LeftOut(f"too few members are in the complete part of the count, down to G = {self.complete_mag:.1f}")
        slope, slope_error = self._unseen_slope()
        mass_msun, n_systems, seen_share = self._for_each_seen(fit.solution, slope)
        flatter, steeper = (self._for_each_seen(fit.solution, slope + step)[0] for step in (-slope_error, slope_error))
        by_solution = [self._for_each_seen(solution, slope)[0] for solution in fit.some_solutions(_N_SOLUTIONS)]
        errors_dex = [
            np.log10(steeper / flatter) / 2,
            np.std(np.log10(by_solution)),
            1 / (np.log(10) * np.sqrt(n_counted)),
            _CORRECTION_DOUBT * np.log10(self._share_held),
            _MASS_SYSTEMATIC_DEX,
        ]
        n_seen, factor = self._counts(self.complete_mag).sum(), float(10 ** np.linalg.norm(np.array(errors_dex)))
        total_msun = float(n_seen * mass_msun)
        missing_share = radii.missing_share if radii and not radii.ends_with_list else 0.0
        thinning = self._thinning(radii)
        if reason := thinning or self._trimming(radii, missing_share):
            estimate = Estimate(total_msun / factor**LIMIT_SIGMAS, is_lower_limit=True, reason=reason)
        else:
            estimate = Estimate(total_msun, total_msun / factor, total_msun * factor / (1 - missing_share))
        counted = float(n_seen * n_systems), seen_share, self.complete_mag
        return TotalMass(estimate, *counted, total_msun, factor, bool(thinning), *self._where_the_mass_is(seen_share))

    def _thinning(self, radii: Radii | None) -> str:
        """Say how the file lacks an unknown share of the members throughout the cluster; empty if it does not."""
        if radii and radii.core_is_emptied:
            return EMPTIED_CORE
        if self.complete_mag > self._shortfall.complete_to_mag:
            return "the file thins out even among the bright members"
        return self._shortfall.picking or dropping(self._shortfall.dropped_share)

    def _trimming(self, radii: Radii | None, missing_share: float) -> str:
        """Say how the file lacks many members beyond an edge, on the sky or in motion; empty if it does not."""
        if radii and missing_share > _MOST_MISSING_SHARE:
            return f"some {missing_share:.0%} of the cluster lies beyond {radii.boundary}"
        if radii and radii.list_is_cut_short:
            return radii.limit_reason
        n_lost = self._shortfall.n_lost
        return f"the file's cuts in motion or parallax leave out some {n_lost:,.0f} members" if n_lost else ""

    def _counted(self, faintest_mag: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the rows that are counted and have a mass, that mass, and how many stars each row stands for."""
        is_counted = (self._g_mag >= self._brightest_mag) & (self._g_mag <= faintest_mag)
        rows = self._shortfall.rows[is_counted]
        masses = star_masses(self._fit, rows, self._g_mag[is_counted], self._binaries)
        return masses.rows, masses.mass_msun, self._n_stars[is_counted][np.isin(rows, masses.rows)]

    def _where_the_mass_is(self, seen_share: float) -> tuple[np.ndarray, np.ndarray]:
        """Share the mass out over the counted rows. The unseen stars are taken to lie as the lighter half of those."""
        rows, mass_msun, n_stars = self._counted(self.complete_mag)
        if not n_stars.any():
            return rows, n_stars
        seen, light = n_stars * mass_msun, n_stars * (mass_msun <= np.median(mass_msun[n_stars > 0]))
        return rows, seen_share * seen / seen.sum() + (1 - seen_share) * light / light.sum()

    def _edges_mag(self, faintest_mag: float) -> np.ndarray:
        """Choose the bins of G. The first holds the giants and the turn-off, whose numbers mostly test the models."""
        brightest_mag = min(self._brightest_mag, faintest_mag - 2e-3)
        first_mag = min(max(self._fit.solution.last_dwarf_mag + 1, brightest_mag + _BIN_MAG), faintest_mag - 1e-3)
        n_bins = 1 + int((faintest_mag - first_mag) / _BIN_MAG)
        return np.r_[brightest_mag, np.linspace(first_mag, faintest_mag, n_bins + 1)]

    def _counts(self, faintest_mag: float) -> np.ndarray:
        """Count the cluster's stars in each bin of G, with those that the file lacks."""
        return np.histogram(self._g_mag, self._edges_mag(faintest_mag), weights=self._n_stars)[0]

    def _n_counted(self, faintest_mag: float) -> float:
        """Count the file's own stars down to this G, whose number sets the noise of the corrected counts."""
        in_file = self._n_stars * self._shortfall.survival * self._share_held
        return float(in_file[(self._g_mag >= self._brightest_mag) & (self._g_mag <= faintest_mag)].sum())

    def _shares_brighter(self, solution: Solution, limits_mag: np.ndarray) -> np.ndarray:
        """Give, in a row for each limit, the share of the systems at each point that are brighter than it."""
        g_mag = solution.systems[1]
        steps_mag = np.clip(np.abs(np.gradient(g_mag, axis=1)), 1e-3, _BIN_MAG)
        brighter = np.clip(0.5 + (limits_mag[:, None, None] - g_mag) / steps_mag, 0, 1)
        return mass_ratio_shares(self._binary_fraction) @ brighter

    def _slope(self, faintest_mag: float) -> tuple[float, float]:
        """Give the posterior mean and standard deviation of the slope, from the stars down to this G."""
        solution, counts = self._fit.solution, self._counts(faintest_mag)
        in_bins = np.diff(self._shares_brighter(solution, self._edges_mag(faintest_mag)), axis=0)
        expected = stars_at_points(solution.isochrone.log_mass, _SLOPES[:, None]) @ in_bins.T + 1e-12
        counts *= self._n_counted(faintest_mag) / max(self._counts(faintest_mag).sum(), 1e-12)
        log_chances = np.log(expected / expected.sum(axis=1, keepdims=True)) @ counts
        chances = np.exp(log_chances - log_chances.max())
        mean = float(np.average(_SLOPES, weights=chances))
        return mean, float(np.sqrt(np.average((_SLOPES - mean) ** 2, weights=chances)))

    def _unseen_slope(self) -> tuple[float, float]:
        """Estimate the slope among the unseen stars, and its error, by drawing the measured one towards Kroupa's."""
        slope, error = self._slope(self.complete_mag)
        # A cluster loses light stars and never gains them, so a steeper slope comes from faint field stars.
        slope = min(slope, KROUPA_SLOPE)
        prior_sigma = np.interp(self._fit.solution.log_age, _PRIOR_LOG_AGES, _PRIOR_SLOPE_SIGMAS)
        weights = np.array([np.hypot(error, _UNSEEN_SLOPE_SIGMA), prior_sigma]) ** -2
        return float(np.average([slope, KROUPA_SLOPE], weights=weights)), float(weights.sum() ** -0.5)

    def _for_each_seen(self, solution: Solution, slope: float) -> tuple[float, float, float]:
        """Give the mass and the number of systems for each counted system, and the share of the mass that is seen."""
        log_mass = solution.isochrone.log_mass
        counts = stars_at_points(log_mass, slope)
        too_bright, brighter = self._shares_brighter(solution, self._edges_mag(self.complete_mag)[[0, -1]])
        seen = counts * (brighter - too_bright)
        n_below, below_msun = systems_below(log_mass[0], slope)
        primaries_msun, n_seen = counts @ 10**log_mass + below_msun, max(seen.sum(), 1e-12)
        mass_msun = primaries_msun * (1 + companion_share(self._binary_fraction))
        return (
            float(mass_msun / n_seen),
            float((counts.sum() + n_below) / n_seen),
            float(seen @ 10**log_mass / primaries_msun),
        )
