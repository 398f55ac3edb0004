"""Fit a cluster's tails and corona against the field, by expectation-maximisation, and test whether they are there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.error_aware.evidence.interface import Evidence, Weighing
from mlmoc_core.methods.error_aware.evidence.kinds import Colours, RadialVelocities
from mlmoc_core.methods.error_aware.evidence.weighing import factors_of, product_of
from mlmoc_core.methods.error_aware.tails.field import LocalField
from mlmoc_core.methods.error_aware.tails.prior import TailPrior
from mlmoc_core.methods.error_aware.tails.space import PLACE, SpaceSample
from mlmoc_core.methods.error_aware.tails.stretch import AsMembers, Stretch
from mlmoc_core.methods.tail_fit import COLOURS, TAILS_FROM_RADII, VELOCITIES
from mlmoc_core.models.tails import Progenitor

# In each round the field and the colours are measured once. The stretches are then refitted this many times, and for
# each of those their counts thrice.
_ROUNDS, _STEPS, _QUICK_STEPS = 7, 2, 3
# A round leaves out the stars that would have smaller odds than this, even in a stretch of this many members.
_LEAST_ODDS, _FEWEST_MEMBERS = 1e-3, 10
# The fit starts with this share of the cluster's number in a round corona, and at least this many in the tails.
_CORONA_SHARE, _FEWEST_AT_START = 0.2, 30
# The stars of the bound part, and at first those of the corona, scatter by this speed along each axis.
_DISPERSION_KM_S = 0.6
# The stretches are fitted to the stars that they then judge, which flatters those. Odds are divided by the first number
# and raised to the second power. Both were set on simulated tails.
_FLATTERY, _TEMPERING = 1.35, 0.9

# The field under the tails may be this many times as dense as was measured, or as thin.
_FIELD_DOUBT = 1.5
_TRIED_COUNTS = np.geomspace(1, 30_000, 120)
# The log-likelihood falls by this much from its peak to a limit at 95%.
_LIMIT_DROP = 1.35

# The stars' G are smoothed over this many bins of this size, and each density has this many pseudo-counts.
_G_BINS, _G_BIN_MAG, _PSEUDO_STARS = 2.0, 0.5, 2.0
# The field's radial velocities are counted in bins of 1 km/s out to this speed, under a kernel of this width.
_FASTEST_KM_S, _KERNEL_KM_S = 200, 3.0


@dataclass(frozen=True, eq=False)
class Weighed:
    """The stars at some ``places`` of the sample, as members of one stretch, with the factors of their velocities."""

    places: np.ndarray
    sample: SpaceSample
    found: AsMembers
    velocity_factor: np.ndarray


class TailMixture:
    """The odds that each of some stars is in a cluster, be it in the bound part, the corona or the tails.

    Parameters
    ----------
    rows, sample
        The stars' rows in the star table, and their states.
    bound_odds
        The odds of being in the bound part, which the fit on the sky gave. Only further evidence changes them.
    kinds
        That evidence, but for radial velocities.
    """

    def __init__(
        self,
        stars: Stars,
        rows: np.ndarray,
        sample: SpaceSample,
        bound_odds: np.ndarray,
        progenitor: Progenitor,
        prior: TailPrior,
        field: LocalField,
        kinds: Sequence[Evidence],
    ) -> None:
        self._sample, self._bound_odds, self._progenitor = sample, bound_odds, progenitor
        self._prior, self._field = prior, field
        self._stars, self._rows, self._kinds = stars, rows, kinds
        self._has_velocity = np.isfinite(sample.radial_gap_km_s)
        self._weighed: list[Weighed] = []
        self._odds: list[np.ndarray] = []
        self._measure_the_field(bound_odds / (1 + bound_odds), sample.states)

    def _measure_the_field(self, probability: np.ndarray, states: np.ndarray) -> None:
        """Measure the field's density, its radial velocities and the other evidence, given who the members are."""
        self._field_density = self._field.density(probability)
        bins = np.clip(np.nan_to_num(self._sample.radial_gap_km_s) + _FASTEST_KM_S, 0, 2 * _FASTEST_KM_S).astype(int)
        counts = np.bincount(bins, (1 - probability) * self._has_velocity, 2 * _FASTEST_KM_S + 1)
        counts = gaussian_filter1d(counts, _KERNEL_KM_S) + _PSEUDO_STARS / _FASTEST_KM_S
        self._field_velocities = counts[bins] / counts.sum()

        # The sequence is compared at the cluster's distance, where the bound stars already are.
        dimming_mag = self._progenitor.dimming_mag(states[:, PLACE]) * (self._bound_odds < 1)
        g_mag = self._stars["phot_g_mean_mag"][self._rows] - dimming_mag
        self._factors = factors_of(self._kinds, Weighing(self._stars, self._rows, probability, 1 - probability, g_mag))
        if (by_colour := self._factors.get(Colours.label)) is not None:
            known = np.isfinite(by_colour)
            by_colour[known] *= _magnitude_factor(g_mag[known], probability[known])
        self._factor = product_of(self._factors) * np.ones(len(probability))

    def _weigh(self, stretch: Stretch, places: np.ndarray) -> Weighed:
        found = stretch.as_members(sample := self._sample.take(places))
        return Weighed(places, sample, found, found.velocity_factor(sample, self._field_velocities[places]))

    def _summed(self, weighed: list[Weighed], values: list[np.ndarray]) -> np.ndarray:
        """Add up for each star the values that it has in each stretch."""
        places = np.concatenate([each.places for each in weighed])
        return np.bincount(places, np.concatenate(values), len(self._bound_odds))

    def test(self, cluster_odds: np.ndarray) -> tuple[float, dict[str, float], float, float]:
        """Test for tails of the prior's own shape, against the field and a cluster that has these odds without them.

        Only their number is free, so one group of stars that crosses them gains little.

        Returns
        -------
        tuple
            The significance; the same without each kind of evidence; and the likeliest number of stars beyond the
            cluster's outskirts, and its upper limit.
        """
        offsets_pc, prior = self._sample.states[:, PLACE], self._prior
        outer = np.flatnonzero(
            np.linalg.norm(offsets_pc, axis=1) > TAILS_FROM_RADII * self._progenitor.jacobi_radius_pc
        )
        weighed = [self._weigh(each, outer[each.within_reach(offsets_pc[outer])]) for each in prior.stretches]
        densities = [
            share / prior.outer_share * each.found.density for share, each in zip(prior.shares, weighed, strict=True)
        ]
        blind = self._summed(weighed, densities)
        with_velocities = self._summed(
            weighed, [a * b.velocity_factor for a, b in zip(densities, weighed, strict=True)]
        )

        def log_likelihoods(density: np.ndarray, factor: np.ndarray | float, doubt: float = _FIELD_DOUBT) -> np.ndarray:
            ratios = density * factor / (self._field_density * (doubt + cluster_odds * factor))
            return np.log1p(_TRIED_COUNTS[:, None] * ratios[ratios > 1e-7]).sum(axis=1) - _TRIED_COUNTS

        def sigma(curve: np.ndarray) -> float:
            return float(np.sqrt(2 * max(curve.max(), 0)))

        without = {}
        if Colours.label in self._factors:
            others = {label: each for label, each in self._factors.items() if label != Colours.label}
            without[COLOURS] = sigma(log_likelihoods(with_velocities, product_of(others)))
        if self._has_velocity.any():
            without[VELOCITIES] = sigma(log_likelihoods(blind, self._factor))
        wary, generous = (log_likelihoods(with_velocities, self._factor, _FIELD_DOUBT**sign) for sign in (1, -1))
        most = _TRIED_COUNTS[generous >= max(generous.max(), 0) - _LIMIT_DROP].max(initial=1)
        return sigma(wary), without, float(_TRIED_COUNTS[wary.argmax()]), float(most)

    def fit(self, n_outer: float) -> np.ndarray:
        """Fit the stretches and a corona, from this many stars beyond the outskirts, and give each star's odds."""
        priors = [*self._prior.stretches, Stretch.round(self._progenitor.jacobi_radius_pc, _DISPERSION_KM_S)]
        n_bound = (self._bound_odds / (1 + self._bound_odds)).sum()
        counts = np.r_[self._prior.shares * max(n_outer, _FEWEST_AT_START), _CORONA_SHARE * n_bound]
        stretches = priors
        for number in range(_ROUNDS):
            if number % 2 == 0:  # the stretches move slowly, so their stars need not be chosen in every round
                chosen = [self._likely_places(*each) for each in zip(stretches, counts, strict=True)]
            for _ in range(_STEPS):
                self._weighed = [self._weigh(*each) for each in zip(stretches, chosen, strict=True)]
                per_member = [self._odds_per_member(each) for each in self._weighed]
                for _ in range(_QUICK_STEPS):
                    self._odds = [count * each for count, each in zip(counts, per_member, strict=True)]
                    odds = self._bound_odds * self._factor + self._summed(self._weighed, self._odds)
                    shares = [own / (1 + odds[places]) for own, places in zip(self._odds, chosen, strict=True)]
                    counts = np.array([each.sum() for each in shares])
                fitted = zip(priors, self._weighed, shares, strict=True)
                stretches = [prior.refitted(each.sample, each.found, share) for prior, each, share in fitted]
            if number < _ROUNDS - 1:
                self._measure_the_field(
                    odds / (1 + odds), self._mean_states([each.found.states for each in self._weighed])
                )
        unbound_odds = self._summed(self._weighed, self._odds)
        return self._bound_odds * self._factor + (unbound_odds / _FLATTERY) ** _TEMPERING

    def _odds_per_member(self, each: Weighed) -> np.ndarray:
        return each.found.density * each.velocity_factor * (self._factor / self._field_density)[each.places]

    def _likely_places(self, stretch: Stretch, count: float) -> np.ndarray:
        near = self._weigh(stretch, stretch.within_reach(self._sample.states[:, PLACE]))
        odds = max(count, _FEWEST_MEMBERS) * near.found.density / self._field_density[near.places]
        return near.places[odds > _LEAST_ODDS]

    def _mean_states(self, states: list[np.ndarray], bound_states: np.ndarray | None = None) -> np.ndarray:
        """Average each star's states in the stretches, and in the bound part if they are given, by its odds in each."""
        weight = 1e-12 + (0 if bound_states is None else self._bound_odds[:, None])
        total = weight * (self._sample.states if bound_states is None else bound_states)
        for each, odds, own in zip(self._weighed, self._odds, states, strict=True):
            total[each.places] += odds[:, None] * own
        return total / (weight + (self._summed(self._weighed, self._odds)[:, None] if self._weighed else 0))

    def states(self) -> np.ndarray:
        """Give each star's likeliest position and velocity as a member, with its radial velocity counted."""
        bound = Stretch.round(self._progenitor.jacobi_radius_pc / 3, _DISPERSION_KM_S).as_members(self._sample)
        in_bound = np.where(self._bound_odds[:, None] > 0, bound.states_with_spectra(self._sample), self._sample.states)
        return self._mean_states([each.found.states_with_spectra(each.sample) for each in self._weighed], in_bound)

    def terms(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Give each star's odds of being unbound by its astrometry, and the factor of each other kind of evidence."""
        if not self._weighed:
            return np.zeros(len(self._bound_odds)), {}
        odds = self._summed(self._weighed, self._odds)
        blind = self._summed(
            self._weighed, [a / b.velocity_factor for a, b in zip(self._odds, self._weighed, strict=True)]
        )
        by_velocity = np.where(self._has_velocity, odds / np.maximum(blind, 1e-300), np.nan)
        # The unbound odds were tempered as a whole, which is to temper each term.
        is_unbound = odds > self._bound_odds * self._factor
        factors = {label: np.where(is_unbound, each**_TEMPERING, each) for label, each in self._factors.items()}
        factors[RadialVelocities.label] = np.where(is_unbound, by_velocity**_TEMPERING, np.nan)
        return is_unbound * (blind / self._factor / _FLATTERY) ** _TEMPERING, factors


def _magnitude_factor(g_mag: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Divide the density of each star's G among the members by that among the field stars."""
    bins = ((g_mag - g_mag.min()) / _G_BIN_MAG).astype(int)
    seen, field = (gaussian_filter1d(np.bincount(bins, each), _G_BINS) for each in (member, 1 - member))
    return ((seen + _PSEUDO_STARS) / (field * seen.sum() / field.sum() + _PSEUDO_STARS))[bins]
