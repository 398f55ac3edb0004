"""Fit one cluster against the field, by expectation-maximisation."""

import math
from dataclasses import dataclass

import numpy as np

from mlmoc_core.detection.clump import CLIP_SIGMAS, Clump
from mlmoc_core.detection.evidence import coldest_field_mas_yr
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import lacks_errors, stated_or_implied_g_mag, stated_or_typical_errors
from mlmoc_core.methods.error_aware.cluster import ClusterModel
from mlmoc_core.methods.error_aware.counts import MagnitudeBands
from mlmoc_core.methods.error_aware.field import REACH, FieldDensity, off_grid, on_grid, open_shares, unit_widths
from mlmoc_core.methods.error_aware.file_cuts import FileCuts
from mlmoc_core.methods.error_aware.profile import RadialPrior
from mlmoc_core.methods.error_aware.sample import sample_of
from mlmoc_core.methods.error_aware.unknown_errors import FACTORS, USUAL_SHARES, ErrorMixture, has_crowded_core
from mlmoc_core.support.robust import median_and_dispersion

# Farther than this from the cluster, a star is not considered.
_MOST_CHI2 = 60.0
# In each round the field's density is measured once, as it is the slowest part. The motion is then refitted this many
# times, and for each of those the counts and the profile twice.
_STEPS, _QUICK_STEPS = 3, 2

# A band's typical errors are this quantile of those of about this many of its stars.
_TYPICAL_QUANTILE = 0.6
_TYPICAL_STARS = 120
# The cluster may widen by this factor during the fit, so stars that far beyond the field's grid are kept at hand.
_WIDENING = 1.4
# The proper motion, per mas of parallax, of a cluster that comes straight at the Sun at about 100 km/s.
_FASTEST_MAS_YR_PER_MAS = 20.0

# The field's own spread is measured on this many stars or more, on the axes where the file holds this many spreads.
_FEWEST_FOR_SPREAD = 20
_UNCUT_SPREADS = 3.0

# Starting odds at the middle of the cluster, and the chi-squared at which they have fallen by a factor e.
_STARTING_ODDS = 4.0
_STARTING_CHI2 = 9.0


def starting_odds(chi2: np.ndarray, apart_radii: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """Guess odds that are high in the located clump, and low outside it or where errors are ``blur`` times as wide.

    The fit soon forgets them where the data say anything. Where they do not, it is safer to have started low.
    """
    inside = np.exp(-((chi2 / _STARTING_CHI2) ** 2)) / (1 + apart_radii**4)
    return _STARTING_ODDS * inside / np.sqrt(np.maximum(blur, 1))


@dataclass(frozen=True, eq=False)
class Terms:
    """The factors of each star's odds of being a member. New evidence is one more of these.

    Attributes
    ----------
    n_members
        The number of members in the star's band of G.
    kinematics
        The density of one member's proper motion and parallax at the star's own, over that of all the field stars.
    file_cuts
        One over the chance that a member with its errors passes the file's cuts.
    position
        How much likelier a member is than a field star to lie where it does.
    """

    n_members: np.ndarray
    kinematics: np.ndarray
    file_cuts: np.ndarray
    position: np.ndarray

    def odds(self, without: str = "") -> np.ndarray:
        """Multiply the factors into each star's odds, leaving out the one that is named."""
        return math.prod(term for name, term in vars(self).items() if name != without)  # type: ignore[return-value]


class ClusterMixture:
    """The fit of one cluster, which holds the odds of that cluster against the field for each of ``rows``.

    Attributes
    ----------
    near
        The indices of the rows that move enough like the cluster to be considered.
    odds, odds_no_position
        The odds with and without the prior on the sky.
    prior_odds
        The odds from a star's magnitude and place alone.
    sigmas
        3 x n: offsets in pmra, pmdec and parallax, over their standard deviations.
    survival
        The chance that a member with each star's errors would have passed the file's cuts.
    """

    def __init__(self, stars: Stars, rows: np.ndarray, clump: Clump) -> None:
        core = sample_of(stars, clump.rows, clump.centre)
        self.model = ClusterModel.start(clump, core)
        apart_rad = np.radians(clump.centre.separation_deg(*stars.positions_deg(rows)))
        self._sky = RadialPrior(apart_rad, core.apart_rad)
        kinematics, errors = stars.kinematics(rows, at=clump.centre), stated_or_typical_errors(stars, rows)
        self._cuts = FileCuts.of(stars.selection_among(rows), kinematics[:, :2])
        self._field_spread = self._intrinsic_field_spread(kinematics, errors[:, 2], clump)

        # In a crowded cluster G says little of a star's errors, and its errors say little of G.
        is_crowded = has_crowded_core(clump)
        g_mag = stars["phot_g_mean_mag"][rows] if is_crowded else stated_or_implied_g_mag(stars, rows)
        self._bands = MagnitudeBands(g_mag)
        band, counts = self._bands.band, enumerate(self._bands.n_stars)
        typical = [np.flatnonzero(band == number)[:: 1 + count // _TYPICAL_STARS] for number, count in counts]
        self._typical = sample_of(stars, rows[np.concatenate(typical)], clump.centre), band[np.concatenate(typical)]
        self._error_mas, self._typical_error_mas = errors[:, 2], np.array([np.median(errors[t, 2]) for t in typical])
        is_unknown = lacks_errors(stars, rows) & (is_crowded | np.isnan(g_mag))
        self._is_stretched = np.bincount(band, is_unknown) > self._bands.n_stars / 2
        self._clump, self._error_shares = clump, USUAL_SHARES

        # Most of a large field is so far from the cluster that it needs no covariance.
        gaps = (kinematics - clump.mean).T
        reach = _WIDENING * (off_grid(REACH, self._is_stretched) * self._scale())[:, band]
        reach[:2] += (np.hypot(*clump.mean[:2]) + _FASTEST_MAS_YR_PER_MAS * abs(clump.mean[2])) * apart_rad
        self.near = np.flatnonzero((np.abs(gaps) < reach).all(axis=0))
        self._sample, self._band = sample_of(stars, rows[self.near], clump.centre), band[self.near]
        self._is_unknown, self._has_g = is_unknown[self.near], np.isfinite(g_mag[self.near])

        self.sigmas, self.survival = gaps / np.hypot(clump.spread, errors).T, np.ones(len(rows))
        self.odds, self.odds_no_position, self.prior_odds = np.zeros((3, len(rows)))
        mixed = ErrorMixture(self._sample, self._is_unknown, self._has_g, clump)
        apart_radii = np.degrees(mixed.sample.apart_rad) / clump.radius_deg
        offsets = self.model.offsets(mixed.sample)
        blur = np.sqrt(offsets.variance[:2].sum(axis=0) / (clump.spread[:2] ** 2).sum())
        odds = mixed.total(mixed.weights(USUAL_SHARES) * starting_odds(offsets.chi2, apart_radii, blur))
        self.odds[self.near] = odds + self._sky.excess_odds(self._sample.apart_rad)

    def _intrinsic_field_spread(self, kinematics: np.ndarray, error_mas: np.ndarray, clump: Clump) -> np.ndarray:
        """Measure the spread of precise field stars on each axis. It is infinite where a cut, not errors, sets it."""
        field = kinematics[(error_mas <= np.median(error_mas)) & (clump.sigmas(kinematics) > CLIP_SIGMAS)]
        if len(field) < _FEWEST_FOR_SPREAD:
            return np.full(3, np.inf)
        middle, spread = median_and_dispersion(field)
        room = np.minimum(middle - kinematics.min(axis=0), kinematics.max(axis=0) - middle)
        return np.where(room > _UNCUT_SPREADS * spread, spread, np.inf)

    def _scale(self) -> np.ndarray:
        """Give the standard deviations of a typical member in each band, as 3 x bands."""
        sample, band = self._typical
        variance = self.model.offsets(sample).variance
        bands = range(len(self._bands.n_stars))
        ranked = (np.sort(variance[:, band == number]) for number in bands)
        return np.sqrt([each[:, int(_TYPICAL_QUANTILE * each.shape[1])] for each in ranked]).T

    def _field_units(self, scale: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Give each star's unit on the field's grid, as 3 x n: its band's ``scale``, stretched by its own errors.

        Where errors make the field's spread, a well-measured star lies nearer the middle whether it is a member or
        not. With one unit for a whole band, the cluster would be credited with that.
        """
        return scale * np.sqrt(1 + (variance - scale**2) / (self._field_spread[:, None] ** 2 + scale**2))

    def improve(self, own_share: np.ndarray, field_power: float) -> None:
        """Lay the field's grid around the cluster as it stands, and refit.

        ``own_share`` is the chance that each star is of this cluster if it is of any. A star counts towards the field
        by its chance of being of none, raised to the ``field_power`` if it is well measured.
        """
        near, scale = self.model.offsets(self._sample), self._scale()
        units = self._field_units(scale[:, self._band], near.variance)
        is_stretched = self._is_stretched[self._band]
        grid = on_grid(near.residual / units, is_stretched)
        gridded = np.flatnonzero((np.abs(grid) < REACH).all(axis=0))
        most_chi2 = _MOST_CHI2 * np.where(self._is_unknown, FACTORS[-1] ** 2, 1)
        places = np.flatnonzero((near.chi2 < most_chi2)[gridded])
        if not len(places):  # a rival with no star in this part of the field
            return
        chosen = gridded[places]
        mixed = ErrorMixture(self._sample.take(chosen), self._is_unknown[chosen], self._has_g[chosen], self._clump)
        sample, band, judged = mixed.sample, self._band[chosen], self.near[chosen]
        volume = units[:, chosen].prod(axis=0)
        if is_stretched.any():
            volume *= unit_widths(grid[:, chosen], is_stretched[chosen]).prod(axis=0)

        offsets, predicted = self.model.offsets(sample), self.model.predicted(sample)
        error_mas = self._error_mas[judged][mixed.star]
        survival = self._cuts.survival(predicted, np.sqrt(offsets.variance), error_mas, self.model.dof)
        field = FieldDensity(
            grid[:, gridded],
            self._band[gridded],
            places,
            open_shares(self._cuts, predicted, scale, self._typical_error_mas, self._is_stretched),
            coldest_field_mas_yr(self.model.motion.parallax_mas) / scale[:2].mean(axis=0),
        )

        odds, share, field_weight = self.odds[judged], own_share[judged], np.ones(len(gridded))
        ring_places = self._sky.places(self._sample.apart_rad[chosen])
        split = mixed.split(mixed.weights(self._error_shares) * self.model.density(offsets) / survival.chance)
        variance = mixed.total(mixed.weights(self._error_shares) * offsets.variance[:2].sum(axis=0))
        precision = np.minimum((self._clump.spread[:2] ** 2).sum() / variance, 1) * ~self._is_unknown[chosen]
        field_weight[places] = (1 + odds / share) ** -(1 + (field_power - 1) * precision)
        field_density = field.at_places(field_weight) / volume
        for _ in range(_STEPS):
            components = (odds / (1 + odds / share))[mixed.star] * split
            self.model = self.model.refit(sample, offsets, components, survival.variance_kept)
            self._error_shares = mixed.fitted_shares(components)
            offsets = self.model.offsets(sample)
            density = mixed.weights(self._error_shares) * self.model.density(offsets)
            split = mixed.split(density / survival.chance)
            chance = mixed.total(split * survival.chance)
            kinematics = mixed.total(density) / field_density
            for _ in range(_QUICK_STEPS):
                probability = odds / (1 + odds / share)
                members = self._bands.n_members(band, probability)
                terms = Terms(
                    n_members=members[band],
                    kinematics=kinematics,
                    file_cuts=1 / chance,
                    position=self._sky.contrast(ring_places, probability),
                )
                odds = terms.odds()

        self.odds, self.odds_no_position, self.prior_odds = np.zeros((3, len(self.odds)))
        self.odds[judged], self.odds_no_position[judged] = odds, terms.odds(without="position")
        self.prior_odds[judged] = (members / np.maximum(self._bands.n_stars - members, 1))[band] * terms.position
        self.sigmas[:, judged] = [mixed.total(split * axis) for axis in offsets.residual / np.sqrt(offsets.variance)]
        self.survival[judged] = chance
