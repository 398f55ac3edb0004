"""An isochrone fit, and what it allows to be said of each value."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mlmoc_core.analysis.estimate import ONE_SIGMA_QUANTILES, Estimate
from mlmoc_core.analysis.left_out import LeftOut, Measurements, measurement
from mlmoc_core.analysis.population.ages.coverage import Window
from mlmoc_core.analysis.population.ages.hess import model_colour_error_mag
from mlmoc_core.analysis.population.ages.origins import Origins, origins_of
from mlmoc_core.analysis.population.ages.photometry import Photometry
from mlmoc_core.analysis.population.ages.posterior import Posterior
from mlmoc_core.analysis.population.ages.priors import IsochronePriors
from mlmoc_core.analysis.population.ages.solution import Solution
from mlmoc_core.analysis.population.ages.verdict import fault_of
from mlmoc_core.models.population import zero_age_colour
from mlmoc_core.models.stages import N_DWARF_POINTS
from mlmoc_core.sky.geometry import distance_from_modulus_pc
from mlmoc_core.support.threads import one_thread

# What the models themselves get wrong: rotation, overshooting, spots, colours and the extinction law. The errors of age
# and A(V) are set so that two thirds of the intervals hold the median of four published catalogues.
_ERROR_AT_LOG_AGES, _AGE_ERRORS_DEX = (8.0, 9.3), (0.135, 0.065)
_AV_ERROR_MAG, _AV_ERROR_SHARE = 0.07, 0.065
_METALLICITY_ERROR_DEX, _MODULUS_ERROR_MAG, _SPREAD_LOG_ERROR = 0.08, 0.08, 0.2
# The sampler repeats its draws, so they are always scattered by this share of their own spread.
_LEAST_SCATTER_SHARE = 0.3
_SEED = 0

# The one solution that is shown is the mean of the draws between these quantiles of age.
_CENTRAL_QUANTILES = (0.35, 0.65)
# A limit holds with this probability.
_LIMIT_PROBABILITY = 0.95
# A star tells the age if it is this much redder than the zero-age main sequence, as it has left that or has yet to
# reach it. A file that is cut at the bright end must be expected to hold this many such stars.
_TELLING_COLOUR_MAG, _FEWEST_TELLING = 0.15, 3
_AGE_STEP_DEX = 0.05
# A cut in colour misses the sequence if it lies this many times its scatter away.
_COLOUR_MARGIN_SIGMAS = 1.5
# An age whose interval is wider than this is only known to be no older than its brightest stars.
_WIDEST_AGE_DEX = 1.1
# The members say something of [M/H] if they narrow its prior to this share, or move it by this many of its errors.
_NARROWED_SHARE, _MOVED_SIGMAS = 0.7, 2.0
# A smaller spread of A(V) is lost in the models' errors of colour.
_LEAST_SEEN_SPREAD_MAG = 0.1
_BEYOND_BOTH_EDGES = "its interval reaches beyond both ends of the isochrones' grid"
_AT_EDGE = "the fit presses against the edge of the isochrones' grid"


@dataclass(frozen=True, eq=False)
class IsochroneFit(Measurements):
    """The members' age, dust, metallicity and distance. It never changes membership.

    Each value is an `Estimate` whose interval includes the models' errors. It is a limit where the members allow no
    more, and None where they say nothing or the fit is poor, which `why_no` tells apart. One that was fixed has
    no interval.
    """

    photometry: Photometry
    priors: IsochronePriors
    posterior: Posterior

    @cached_property
    def solution(self) -> Solution:
        """The isochrone to show. Its age is the median, and its other values are those that go with that age."""
        draws = self.posterior.draws
        central = draws[draws["log_age"].between(*draws["log_age"].quantile(_CENTRAL_QUANTILES))].mean()
        fixed = {name: value for name, value in vars(self.priors.fixed).items() if value is not None}
        return Solution.of(self.priors.isochrones, {**central, "log_age": draws["log_age"].median(), **fixed})

    @property
    def window(self) -> Window:
        """The part of the colour-magnitude diagram in which the file is probably complete."""
        return self.posterior.window

    @cached_property
    def _stars_at_points(self) -> tuple[np.ndarray, np.ndarray]:
        """The `solution`'s count of stars at each point down to the faint limit: inside the `window`, and in all."""
        colour, g_mag = (each[0] for each in self.solution.systems)
        counts = self.solution.counts[0] * Window(faintest_mag=self.window.faintest_mag).share_in_g(g_mag)
        inside = counts * self.window.share(colour, g_mag)
        n_inside = self.window.share(self.photometry.colour, self.photometry.g_mag).sum()
        scale = n_inside / max(inside.sum(), 1e-30)
        return scale * inside, scale * counts

    @cached_property
    def n_cut_off(self) -> float:
        """The number of the cluster's stars that a cut at the file's bright or blue end took, by the `solution`."""
        inside, in_all = self._stars_at_points
        return float(in_all.sum() - inside.sum()) if self.window.hides_bright_stars else 0.0

    @cached_property
    def age_is_hidden(self) -> bool:
        """Whether a cut at the file's bright or blue end has taken the stars which would tell the age."""
        if self.n_cut_off < 1 or self.priors.fixed.log_age is not None:
            return False
        isochrone = self.solution.isochrone
        is_telling = (
            isochrone.colour - zero_age_colour(isochrone.magnitudes[0], isochrone.metallicity) > _TELLING_COLOUR_MAG
        )
        return bool(self._stars_at_points[0][is_telling].sum() < _FEWEST_TELLING)

    @property
    def why_age_is_hidden(self) -> str:
        """The reason why the age is hidden, as part of a sentence. It holds only if `age_is_hidden`."""
        return f"a cut has taken {self.window.hidden_stars}, which would show the turn-off"

    @cached_property
    def whole_range_mag(self) -> tuple[float, float]:
        """The brightest and the faintest G between which no cut, in G or in colour, takes any part of the sequence.

        The models' colours are too rough to say how much a cut in colour leaves of a part that it runs through. The
        file's reddest star may mark such a cut, whether or not that shows.
        """
        solution, window = self.solution, self.window
        colour, g_mag = (each[:, :N_DWARF_POINTS] for each in solution.systems)
        own_colour = solution.isochrone.colour[:N_DWARF_POINTS]
        by_dust_mag = solution.differential_av_mag * solution.reddening_vector(own_colour)[0]
        margin_mag = _COLOUR_MARGIN_SIGMAS * np.hypot(model_colour_error_mag(own_colour), by_dust_mag)
        too_blue = colour[0] - margin_mag < window.bluest_mag
        too_red = (colour[-1] + margin_mag > self.photometry.hidden_cuts.colour_mag.most) & (
            g_mag[0] > solution.turn_off[1]
        )
        brightest_mag = g_mag[0, too_blue].max(initial=window.brightest_mag)
        return float(brightest_mag), float(g_mag[-1, too_red].min(initial=window.faintest_mag))

    def some_solutions(self, count: int, with_model_errors: bool = False) -> list[Solution]:
        """Draw from the posterior, evenly from the youngest to the oldest."""
        draws = (self.draws if with_model_errors else self.posterior.draws).sort_values("log_age", kind="stable")
        rows = ((np.arange(count) + 0.5) * len(draws) / count).astype(int)
        return [Solution.of(self.priors.isochrones, draw) for draw in draws.iloc[rows].to_dict("records")]

    @cached_property
    def origins(self) -> Origins:
        """The part of the `solution` that each star of the ``photometry`` comes from."""
        with one_thread():  # or the last digit of a mass would depend on the number of cores
            return origins_of(self.photometry, self.solution)

    @cached_property
    def fault(self) -> str:
        """The reason why the fit is poor, as part of a sentence. It is empty if the fit is good."""
        return fault_of(self.photometry, self.priors, self.posterior, self.solution, self.origins)

    @cached_property
    def draws(self) -> pd.DataFrame:
        """Equally likely rows from the posterior, scattered by the models' own errors."""
        draws, solution, priors = self.posterior.draws.copy(), self.solution, self.priors
        # A good parallax, or a spectrum, holds whatever the models get wrong.
        parallax_error_mag = 5 / np.log(10) * priors.parallax_error_mas * solution.distance_pc / 1000
        errors = {
            "log_age": np.interp(solution.log_age, _ERROR_AT_LOG_AGES, _AGE_ERRORS_DEX),
            "extinction_av_mag": np.hypot(_AV_ERROR_MAG, _AV_ERROR_SHARE * solution.extinction_av_mag),
            "differential_av_mag": _SPREAD_LOG_ERROR * solution.differential_av_mag,
            "metallicity": _regained(_METALLICITY_ERROR_DEX, draws["metallicity"], priors.metallicity_error)
            if priors.metallicity_is_known
            else _METALLICITY_ERROR_DEX,
            "modulus_mag": _regained(_MODULUS_ERROR_MAG, draws["modulus_mag"], parallax_error_mag),
        }
        rng, normals = np.random.default_rng(_SEED), ndtri((np.arange(len(draws)) + 0.5) / len(draws))
        for name, error in errors.items():
            draws[name] += rng.permutation(normals) * (error if getattr(priors.fixed, name) is None else 0)
        return draws.assign(extinction_av_mag=draws["extinction_av_mag"].clip(lower=0))

    @cached_property
    def at_edge(self) -> tuple[str, ...]:
        """The names of those of age, metallicity and extinction that press against the edge of what was tried."""
        most_av_mag = self.priors.dust(self.photometry.cells).av_mag.max()
        ends = {
            "age": self._end_reached("log_age", *self.priors.log_age_range),
            "metallicity": self._metallicity_end,
            "extinction": most_av_mag > 0 and self._end_reached("extinction_av_mag", -np.inf, most_av_mag),
        }
        return tuple(name for name, end in ends.items() if end)

    @measurement
    def log_age(self) -> Estimate | None:
        """The logarithm of the age in years."""
        estimate, end = self._estimate("log_age"), self._end_reached("log_age", *self.priors.log_age_range)
        if estimate.low is None or estimate.high is None:
            return estimate
        if self.age_is_hidden:
            limit = self._limit("log_age", is_upper=True, reason=self.why_age_is_hidden)
            oldest = max(limit.value, self._log_age_at_top())
            if oldest >= self.priors.log_age_range[1]:
                raise LeftOut(self.why_age_is_hidden)
            return replace(limit, value=oldest)
        if end == "both":
            raise LeftOut(_BEYOND_BOTH_EDGES)
        if end:
            return self._limit("log_age", is_upper=end == "low", reason=_AT_EDGE)
        if estimate.high - estimate.low > _WIDEST_AGE_DEX:
            reason = "the brightest members only say how old the cluster can be"
            return self._limit("log_age", is_upper=True, reason=reason)
        return estimate

    @measurement
    def extinction_av_mag(self) -> Estimate | None:
        """The commonest A(V) among the members."""
        estimate = self._estimate("extinction_av_mag")
        if "extinction" in self.at_edge:
            reason = "the fit presses against the greatest A(V) that was tried"
            return self._limit("extinction_av_mag", is_upper=False, reason=reason)
        return estimate

    @measurement
    def differential_av_mag(self) -> Estimate | None:
        """The spread of A(V) between members."""
        estimate = self._estimate("differential_av_mag")
        if estimate.low is None or estimate.value >= _LEAST_SEEN_SPREAD_MAG:
            return estimate
        reason = f"it is likely under {_LEAST_SEEN_SPREAD_MAG:g} mag, which is lost in the models' errors of colour"
        limit = self._limit("differential_av_mag", is_upper=True, reason=reason)
        return replace(limit, value=max(limit.value, _LEAST_SEEN_SPREAD_MAG))

    @measurement
    def metallicity(self) -> Estimate | None:
        """The [M/H]. It is None where the members add little to its prior, the usual value in that part of the disc."""
        estimate, priors, drawn = self._estimate("metallicity"), self.priors, self.posterior.draws["metallicity"]
        if estimate.low is None:
            return estimate
        if (end := self._metallicity_end) == "both":
            raise LeftOut(_BEYOND_BOTH_EDGES)
        if end:
            return self._limit("metallicity", is_upper=end == "low", reason=_AT_EDGE)
        is_narrowed = drawn.std() < _NARROWED_SHARE * priors.metallicity_error
        is_moved = abs(estimate.value - priors.metallicity) > _MOVED_SIGMAS * priors.metallicity_error
        if not (priors.metallicity_is_known or is_narrowed or is_moved):
            raise LeftOut("the members add little to its prior, the usual value in that part of the disc")
        return estimate

    @measurement
    def distance_pc(self) -> Estimate | None:
        """The distance from the parallax and the isochrone together."""
        modulus = self._estimate("modulus_mag")
        return modulus.converted(lambda end: round(float(distance_from_modulus_pc(end)), 6))

    @cached_property
    def _metallicity_end(self) -> str:
        """The end of the grid that [M/H] presses against, as `_end_reached` gives it.

        Dust and age can mimic most of a change in [M/H]. So where the members alone put it within the outermost step of
        the grid, the fit has not tried enough values beyond it to rule them out.
        """
        priors, nodes = self.priors, self.priors.isochrones.metallicities
        end = self._end_reached("metallicity", nodes[0], nodes[-1])
        if end or len(nodes) <= 2 or priors.metallicity_is_known or priors.fixed.metallicity is not None:
            return end
        _, low, high = self.posterior.draws["metallicity"].quantile(ONE_SIGMA_QUANTILES)
        return "high" if low > nodes[-2] else "low" if high < nodes[1] else ""

    def _log_age_at_top(self) -> float:
        """Find the age by which even the brightest members would have left the main sequence."""
        for log_age in np.arange(self.solution.log_age, self.priors.log_age_range[1], _AGE_STEP_DEX).tolist():
            if replace(self.solution, log_age=log_age).last_dwarf_mag > self.photometry.top_mag:
                return log_age
        return np.inf

    def _estimate(self, name: str) -> Estimate:
        if self.fault:
            raise LeftOut(self.fault)
        value = getattr(self.solution, name)
        if getattr(self.priors.fixed, name) is not None:
            return Estimate(value, is_fixed=True)
        _, low, high = self.draws[name].quantile(ONE_SIGMA_QUANTILES)
        return Estimate(value, min(low, value), max(high, value))

    def _limit(self, name: str, is_upper: bool, reason: str) -> Estimate:
        value = float(self.draws[name].quantile(_LIMIT_PROBABILITY if is_upper else 1 - _LIMIT_PROBABILITY))
        return Estimate(value, is_lower_limit=not is_upper, is_upper_limit=is_upper, reason=reason)

    def _end_reached(self, name: str, lowest: float, highest: float) -> str:
        """Say which end of what was tried a value's interval passes: "low", "high", "both", or "" for neither."""
        if getattr(self.priors.fixed, name) is not None:
            return ""
        _, low, high = self.draws[name].quantile(ONE_SIGMA_QUANTILES)
        at_low, at_high = low < lowest, high > highest
        return "both" if at_low and at_high else "low" if at_low else "high" if at_high else ""


def _regained(model_error: float, draws: pd.Series, prior_error: float) -> float:
    """Give the part of a model's error that counts, as a posterior can hardly be wider than its prior."""
    least_error = _LEAST_SCATTER_SHARE * draws.std()
    return float(min(model_error, np.sqrt(max(prior_error**2 - draws.var(), least_error**2))))
