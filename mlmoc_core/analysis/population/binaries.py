"""Photometric binaries: members above the main sequence, their mass ratios, and their share.

The signal is a few hundredths of a magnitude in colour, which is no more than the models' errors. So the isochrone
gives only how far a companion moves a star. Where the single stars lie, and how widely, is fitted to the members.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mlmoc_core.analysis.estimate import LIMIT_SIGMAS, Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.population.ages.hess import model_colour_error_mag
from mlmoc_core.models.population import (
    IS_COUNTED_RATIO,
    MASS_RATIOS,
    mass_ratio_shares,
    stars_at_points,
)
from mlmoc_core.models.stages import N_DWARF_POINTS

# Binaries are sought from this far below the turn-off, above which the two sequences cross.
_BELOW_TURN_OFF_MAG = 1.0
# They are sought down to this G, and to this colour without dust, beyond which spots and poor colours mimic them.
_FAINTEST_G_MAG, _REDDEST_MAG = 18.5, 2.2
# There, a pair of this one of the mass ratios must be redder than a single star by this many times the scatter.
_TELLING_RATIO, _LEAST_SEPARATION = -2, 1.0
_FEWEST_STARS = 20
# With a wider interval than this, the fraction says nothing.
_WIDEST_INTERVAL = 0.3
# Triples, rotation, and mass ratios that are not evenly spread add this error to the logarithm of its odds.
_SYSTEMATIC_LOG_ODDS = 0.15

# The single stars' ridge departs from the isochrone along a line with corners this far apart in G.
_KNOT_SPACING_MAG = 1.0
# Priors, as a centre and a standard deviation: the log odds of the fraction; the log of the ridge's own width, and each
# departure, in model errors; and the log of the spread of the dust over the isochrone fit's.
_LOG_ODDS_PRIOR, _LOG_WIDTH_PRIOR, _DEPARTURE_PRIOR, _LOG_DUST_PRIOR = (-1.4, 1.0), (-0.9, 0.6), (0.0, 1.5), (0.0, 0.5)
# The ridge starts at this quantile of the colours, as binaries lie to the red.
_RIDGE_QUANTILE = 0.4
# Strays are spread over about this much colour.
_STRAY_SIGMA_MAG = 0.25
# The sequence's slope and its density of stars are taken over this much G.
_SLOPE_SPAN_MAG = 0.5
_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class Binaries:
    """The photometric binaries among the members in a range of G. Arrays have a value for each of ``rows``.

    Attributes
    ----------
    fraction
        The share of systems with a mass ratio above 0.6. None if the members do not fix it.
    reason
        Why that is None, as part of a sentence.
    rows
        The rows of the star table that were assessed.
    probability
        The probability that the star is such a pair.
    mass_ratio, primary_mass_msun
        The likely values: as a pair if that probability is above a half, and else with NaN for the ratio.
    """

    fraction: Estimate | None
    reason: str
    brightest_mag: float
    faintest_mag: float
    rows: np.ndarray
    probability: np.ndarray
    mass_ratio: np.ndarray
    primary_mass_msun: np.ndarray

    @property
    def candidates(self) -> np.ndarray:
        """The rows of the likely binaries."""
        return self.rows[self.probability > 0.5]


def find_binaries(fit: IsochroneFit, limit_reason: str) -> Binaries:
    """Find the pairs. They are left out where too few members lie on a part of the sequence that could show one.

    With a ``limit_reason``, which says how the members lack binaries, their fraction is only a lower limit.
    """
    photometry, solution = fit.photometry, fit.solution
    telling = np.flatnonzero(_could_show_binaries(fit))
    if len(telling) < _FEWEST_STARS:
        raise LeftOut(f"fewer than {_FEWEST_STARS} members lie on a part of the sequence that could show a companion")
    stars = np.arange(telling[0], telling[-1] + 1)
    sequence, fixed_fraction = _Sequence(fit, stars), fit.priors.fixed.binary_fraction
    values, log_odds_error = sequence.best_values()

    fraction = None if fixed_fraction is None else Estimate(fixed_fraction, is_fixed=True)
    error = float(np.hypot(log_odds_error, _SYSTEMATIC_LOG_ODDS))
    measured, low, high = expit(values[0] + np.array([0, -error, error])).tolist()
    if fraction is None and high - low <= _WIDEST_INTERVAL:
        least = Estimate(float(expit(values[0] - LIMIT_SIGMAS * error)), is_lower_limit=True, reason=limit_reason)
        fraction = least if limit_reason else Estimate(measured, low, high)

    by_ratio, total = sequence.densities(values)
    probability = by_ratio[IS_COUNTED_RATIO].sum(axis=0) / total
    is_pair, g_mag = probability > 0.5, photometry.g_mag[stars]
    weights = (by_ratio + 1e-300) * (IS_COUNTED_RATIO[:, None] == is_pair)
    weights /= weights.sum(axis=0)
    masses_msun = np.array([solution.dwarf_mass_msun(g_mag, ratio) for ratio in range(len(MASS_RATIOS))])
    return Binaries(
        fraction,
        "" if fraction else "the members are too few or too scattered to fix it",
        float(g_mag[0]),
        float(g_mag[-1]),
        photometry.rows[stars],
        probability,
        np.where(is_pair, MASS_RATIOS @ weights, np.nan),
        (weights * masses_msun).sum(axis=0),
    )


def _could_show_binaries(fit: IsochroneFit) -> np.ndarray:
    photometry, solution = fit.photometry, fit.solution
    sequence = _Sequence(fit, np.arange(len(photometry.rows)))
    separation_mag = sequence.colours[_TELLING_RATIO] - sequence.colours[0]
    scatter_mag = np.sqrt(sequence.variances(sequence.centres)[0])
    g_mag = photometry.g_mag
    in_range = photometry.is_fitted & (g_mag > solution.turn_off[1] + _BELOW_TURN_OFF_MAG) & (g_mag < _FAINTEST_G_MAG)
    in_range &= (g_mag >= fit.whole_range_mag[0]) & (g_mag <= fit.whole_range_mag[1])
    is_warm = solution.along_dwarfs(g_mag, solution.isochrone.colour) < _REDDEST_MAG
    return in_range & is_warm & (separation_mag > _LEAST_SEPARATION * scatter_mag)


class _Sequence:
    """The colours that stars of each mass ratio would have at the members' G. Arrays have a row for each ratio.

    The values that are fitted are the log odds of the fraction, the two log widths, and the ridge's departures.
    """

    def __init__(self, fit: IsochroneFit, stars: np.ndarray) -> None:
        photometry, solution = fit.photometry, fit.solution
        g_mag, ratios = photometry.g_mag[stars], range(len(MASS_RATIOS))
        self._colour, self._fixed = photometry.colour[stars], fit.priors.fixed

        def around(values: np.ndarray) -> list[np.ndarray]:
            """Give these values a little brighter than each star, at it, and as much fainter."""
            places = g_mag + np.array([[-0.5], [0], [0.5]]) * _SLOPE_SPAN_MAG
            return list(np.stack([solution.along_dwarfs(places, values[ratio], ratio) for ratio in ratios], axis=1))

        bluer, self.colours, redder = around(solution.systems[0])
        stars_below = np.cumsum(stars_at_points(solution.isochrone.log_mass, solution.slope))
        more, _, fewer = around(np.broadcast_to(stars_below[:N_DWARF_POINTS], (len(ratios), N_DWARF_POINTS)))
        # At one G, a pair has a lighter primary than a single star has, and those are more common.
        self._commonness = more - fewer + 1e-12

        own_colour = solution.along_dwarfs(g_mag, solution.isochrone.colour)
        reddening, dimming = solution.reddening_vector(own_colour)
        # Dust moves a star partly along the sequence, which does not widen it.
        across = reddening - dimming * (redder - bluer) / _SLOPE_SPAN_MAG
        self._dust_variance = (solution.differential_av_mag * across) ** 2
        self._model_error_mag = model_colour_error_mag(own_colour)
        class_width_mag = np.gradient(self.colours, axis=0) * (MASS_RATIOS[:, None] > 0)
        self._other_variance = photometry.colour_error_mag[stars] ** 2 + class_width_mag**2 / 12

        knots_mag = np.linspace(g_mag[0], g_mag[-1] + 1e-6, 2 + int((g_mag[-1] - g_mag[0]) / _KNOT_SPACING_MAG))
        self._knot_shares = np.array([np.interp(g_mag, knots_mag, row) for row in np.eye(len(knots_mag))])
        priors = [_LOG_ODDS_PRIOR, _LOG_WIDTH_PRIOR, _LOG_DUST_PRIOR, *[_DEPARTURE_PRIOR] * len(knots_mag)]
        self.centres, self._sigmas = np.array(priors).T

        self._stray_share = fit.origins.stray_share[stars]
        spreads = (self._colour - self.colours[0]) / _STRAY_SIGMA_MAG
        self._strays = self._stray_share / (np.pi * _STRAY_SIGMA_MAG * (1 + spreads**2))

    def variances(self, values: np.ndarray) -> np.ndarray:
        dust_factor = np.exp(2 * values[2]) if self._fixed.differential_av_mag is None else 1
        return (
            np.exp(2 * values[1]) * self._model_error_mag**2 + dust_factor * self._dust_variance + self._other_variance
        )

    def densities(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the probability density of each star's colour: as a member with each mass ratio, and in all."""
        fraction = expit(values[0]) if self._fixed.binary_fraction is None else self._fixed.binary_fraction
        shares = mass_ratio_shares(fraction)[:, None] * self._commonness
        shares *= (1 - self._stray_share) / shares.sum(axis=0)
        gaps_mag = self._colour - self.colours - self._model_error_mag * (values[3:] @ self._knot_shares)
        variances = self.variances(values)
        by_ratio = shares * np.exp(-0.5 * np.minimum(gaps_mag**2 / variances, 200)) / np.sqrt(2 * np.pi * variances)
        return by_ratio, by_ratio.sum(axis=0) + self._strays

    def best_values(self) -> tuple[np.ndarray, float]:
        """Find the likeliest values, and the error of the fraction's log odds with all the others free."""

        def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
            log_densities, slopes = self._log_densities_and_slopes(values)
            sigmas = (values - self.centres) / self._sigmas
            return 0.5 * sigmas @ sigmas - log_densities.sum(), sigmas / self._sigmas - slopes.sum(axis=1)

        departures = (self._colour - self.colours[0]) / self._model_error_mag
        ridge = [
            np.quantile(departures, _RIDGE_QUANTILE, weights=shares + 1e-6, method="inverted_cdf")
            for shares in self._knot_shares
        ]
        start = np.r_[self.centres[:3], ridge]
        best = minimize(cost, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
        slopes = self._log_densities_and_slopes(best)[1]
        information = slopes @ slopes.T + np.diag(self._sigmas**-2)
        return best, float(np.sqrt(np.linalg.inv(information)[0, 0]))

    def _log_densities_and_slopes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each star's log density, and its derivative by each value. One step of all knots serves for each."""
        steps = _STEP * np.vstack([np.eye(len(values))[:3], np.arange(len(values)) >= 3])
        log_densities = np.log(self.densities(values)[1])
        slopes = np.array([np.log(self.densities(values + step)[1]) - log_densities for step in steps]) / _STEP
        return log_densities, np.vstack([slopes[:3], slopes[3] * self._knot_shares])
