"""One cluster against the field, by expectation-maximisation."""

import numpy as np

from mlmoc_core.gaia_errors import stated_or_typical_errors
from mlmoc_core.methods.error_aware.counts import MagnitudeBands
from mlmoc_core.methods.error_aware.field import REACH, FieldDensity, open_shares
from mlmoc_core.methods.error_aware.file_cuts import FileCuts
from mlmoc_core.methods.error_aware.motion import Motion
from mlmoc_core.methods.error_aware.profile import RadialPrior
from mlmoc_core.methods.error_aware.sample import sample_of
from mlmoc_core.search.clump import Clump
from mlmoc_core.search.evidence import coldest_field_mas_yr
from mlmoc_core.stars import Stars

# Farther than this from the cluster, a star is not considered.
_MOST_CHI2 = 60.0
_STEPS = 5
_QUICK_STEPS = 2


class Mixture:
    """Odds are those of this cluster against the field, for each of ``rows``.

    Attributes
    ----------
    odds, odds_no_position
        With and without the prior on the sky.
    prior_odds
        From a star's magnitude and place alone.
    sigmas
        3 x n: offsets in pmra, pmdec and parallax, over their standard deviations.
    """

    def __init__(self, stars: Stars, rows: np.ndarray, clump: Clump) -> None:
        core = sample_of(stars, clump.rows, clump.centre)
        self.motion = Motion.start(clump, core)
        apart_rad = np.radians(clump.centre.separation_deg(*stars.positions_deg(rows)))
        self._sky = RadialPrior(apart_rad, core.apart_rad)
        self._bands = MagnitudeBands(stars["phot_g_mean_mag"][rows])
        band, self._in_band = self._bands.band, self._bands.n_stars
        # A few stars of each band, to measure its typical errors on.
        typical = [np.flatnonzero(band == number)[:: 1 + count // 400] for number, count in enumerate(self._in_band)]
        self._typical = sample_of(stars, rows[np.concatenate(typical)], clump.centre), band[np.concatenate(typical)]

        # Most of a large field is so far from the cluster that it needs no covariance.
        kinematics = stars.kinematics(rows, at=clump.centre)
        self._cuts, gaps = FileCuts.of(stars, rows, kinematics), (kinematics - clump.mean).T
        perspective = (np.hypot(*clump.mean[:2]) + 20 * abs(clump.mean[2])) * apart_rad * np.array([[1], [1], [0]])
        self._near = np.flatnonzero((np.abs(gaps) < 1.4 * REACH * self._scale()[:, band] + perspective).all(axis=0))
        self._sample, self._band = sample_of(stars, rows[self._near], clump.centre), band[self._near]
        errors = stated_or_typical_errors(stars, rows)
        self._error_mas = errors[:, 2]
        self._usual_error_mas = np.array([np.median(errors[each, 2]) for each in typical])
        self.sigmas = gaps / np.hypot(clump.spread, errors).T

        chi2 = self.motion.offsets(self._sample).chi2
        radii = np.degrees(self._sample.apart_rad) / clump.radius_deg
        self.odds, self.odds_no_position, self.prior_odds = np.zeros((3, len(rows)))
        self.odds[self._near] = 4 * np.exp(-((chi2 / 9) ** 2)) / (1 + radii**4)

    def _scale(self) -> np.ndarray:
        """3 x bands: the standard deviations of a typical member."""
        sample, band = self._typical
        variance = self.motion.offsets(sample).variance
        return np.sqrt([np.quantile(variance[:, band == number], 0.6, axis=1) for number in np.unique(band)]).T

    def improve(self, rival_odds: np.ndarray) -> None:
        """Lay the field's grid around the cluster as it stands, and take some steps. Rivals are other clusters."""
        near, scale = self.motion.offsets(self._sample), self._scale()
        gridded = np.flatnonzero((np.abs(near.residual) < REACH * scale[:, self._band]).all(axis=0))
        predicted = (self._sample.values - near.residual)[:, gridded]
        opened = open_shares(self._cuts, predicted.mean(axis=1), scale, predicted.std(axis=1), self._usual_error_mas)
        field = FieldDensity(near.residual[:, gridded], self._band[gridded], scale, opened, coldest_field_mas_yr(self.motion.parallax_mas))
        places = np.flatnonzero(near.chi2[gridded] < _MOST_CHI2)
        sample, band = self._sample.take(gridded[places]), self._band[gridded[places]]
        judged = self._near[gridded[places]]

        odds, rivals, field_weight = self.odds[judged], rival_odds[judged], 1 / (1 + rival_odds[self._near[gridded]])
        offsets = self.motion.offsets(sample)
        survival = self._cuts.survival(predicted[:, places], np.sqrt(offsets.variance), self._error_mas[judged], self.motion.tail)
        for step in range(_STEPS):
            field_weight[places] = 1 / (1 + odds + rivals)
            self.motion = self.motion.refit(sample, offsets, odds * field_weight[places], survival.variance_kept)
            offsets = self.motion.offsets(sample)
            if step % 2 == 0:  # the field changes slowly, and is the dearest part
                field_density = field.at(places, field_weight)
            ratio = self.motion.density(offsets) / survival.chance / field_density
            for _ in range(_QUICK_STEPS):
                probability = odds / (1 + odds + rivals)
                members = self._bands.n_members(band, probability)
                contrast = self._sky.contrast(sample.apart_rad, probability)
                odds = members[band] * ratio * contrast

        self.odds, self.odds_no_position, self.prior_odds = np.zeros((3, len(self.odds)))
        self.odds[judged], self.odds_no_position[judged] = odds, members[band] * ratio
        self.prior_odds[judged] = (members / np.maximum(self._in_band - members, 1))[band] * contrast
        self.sigmas[:, judged] = offsets.residual / np.sqrt(offsets.variance)
