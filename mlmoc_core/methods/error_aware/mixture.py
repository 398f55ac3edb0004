"""One cluster against the field, by expectation-maximisation."""

import numpy as np

from mlmoc_core.methods.error_aware.field import REACH, FieldDensity
from mlmoc_core.methods.error_aware.motion import Motion
from mlmoc_core.methods.error_aware.profile import RadialPrior
from mlmoc_core.methods.error_aware.sample import sample_of
from mlmoc_core.methods.survey import Clump
from mlmoc_core.stars import Stars

_BAND_EDGES_MAG = (13.5, 15.5, 16.7, 17.7, 18.6, 19.4, 20.1, 20.6)
_FEWEST_IN_BAND = 60
# Farther than this from the cluster, a star is not considered.
_MOST_CHI2 = 60.0
_STEPS = 5
_QUICK_STEPS = 3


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
        self._sample = sample_of(stars, rows, clump.centre)
        core = sample_of(stars, clump.rows, clump.centre)
        self.motion = Motion.start(clump, core)
        self._sky = RadialPrior(self._sample.apart_rad, core.apart_rad)
        self._band = _bands(stars["phot_g_mean_mag"][rows])
        self._in_band = np.bincount(self._band)

        chi2 = self.motion.offsets(self._sample).chi2
        near = np.degrees(self._sample.apart_rad) / clump.radius_deg
        self.odds = 4 * np.exp(-((chi2 / 9) ** 2)) / (1 + near**4)
        self.odds_no_position, self.prior_odds = np.zeros((2, len(rows)))

    def improve(self, rival_odds: np.ndarray) -> None:
        """Lay the field's grid around the cluster as it stands, and take some steps. Rivals are other clusters."""
        whole = self.motion.offsets(self._sample)
        scale = np.column_stack(
            [np.sqrt(_typical(whole.variance[:, self._band == b])) for b in range(len(self._in_band))]
        )
        gridded = np.flatnonzero((np.abs(whole.residual) < REACH * scale[:, self._band]).all(axis=0))
        ends = whole.residual.min(axis=1) - scale.min(axis=1), whole.residual.max(axis=1) + scale.min(axis=1)
        field = FieldDensity(whole.residual[:, gridded], self._band[gridded], scale, *ends)
        places = np.flatnonzero(whole.chi2[gridded] < _MOST_CHI2)
        judged = gridded[places]
        sample, band, rivals = self._sample.take(judged), self._band[judged], rival_odds[judged]

        odds, field_weight = self.odds[judged], 1 / (1 + rival_odds[gridded])
        offsets = self.motion.offsets(sample)
        for _ in range(_STEPS):
            field_weight[places] = 1 / (1 + odds + rivals)
            self.motion = self.motion.refit(sample, offsets, odds * field_weight[places])
            offsets = self.motion.offsets(sample)
            ratio = self.motion.density(offsets) / field.at(places, field_weight)
            for _ in range(_QUICK_STEPS):
                probability = odds / (1 + odds + rivals)
                members = np.bincount(band, probability, len(self._in_band)) + 0.3
                contrast = self._sky.contrast(sample.apart_rad, probability)
                odds = members[band] * ratio * contrast

        self.odds, self.odds_no_position, self.prior_odds = np.zeros((3, len(self.odds)))
        self.odds[judged], self.odds_no_position[judged] = odds, members[band] * ratio
        self.prior_odds[judged] = (members / np.maximum(self._in_band - members, 1))[band] * contrast
        self.sigmas = whole.residual / np.sqrt(whole.variance)
        self.sigmas[:, judged] = offsets.residual / np.sqrt(offsets.variance)


def _typical(variance: np.ndarray) -> np.ndarray:
    return np.quantile(variance[:, :: 1 + variance.shape[1] // 2000], 0.6, axis=1)


def _bands(g_mag: np.ndarray) -> np.ndarray:
    """Numbered from 0, with thin bands joined to the next. Stars without G go with the faintest."""
    fine = np.searchsorted(_BAND_EDGES_MAG, g_mag)
    counts = np.bincount(fine, minlength=len(_BAND_EDGES_MAG) + 1)
    joined, number, held = [], 0, 0
    for band, count in enumerate(counts):
        joined.append(number)
        held += count
        if held >= _FEWEST_IN_BAND and counts[band + 1 :].sum() >= _FEWEST_IN_BAND:
            number, held = number + 1, 0
    return np.array(joined)[fine]
