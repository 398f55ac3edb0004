"""The number of members in each band of G, which varies smoothly and falls back where the data say nothing."""

import numpy as np

# Only NaN sorts beyond the last edge.
_BAND_EDGES_MAG = (13.5, 15.5, 16.7, 17.7, 18.6, 19.4, 20.1, 20.6, np.inf)
_FEWEST_IN_BAND = 60
_G_IF_UNKNOWN_MAG = 21.0

# Field stars multiply faster towards faint magnitudes than members do, by about this much in the logarithm.
_USUAL_FALL_PER_MAG = 0.3
# From band to band, the logarithm of the members' share departs from that fall by about this much.
_STEP_SIGMA = 0.35
# The field's density under the cluster is uncertain by this share, which can pass for members.
_FIELD_DOUBT = 0.25
# Every band is taken to hold at least this many members.
_FEWEST_MEMBERS = 0.3


class MagnitudeBands:
    """Bands of G, with thin ones joined to the next. Stars without G make the last band.

    Attributes
    ----------
    band
        The band of each star, numbered from 0.
    n_stars
        The number of stars in each band.
    """

    def __init__(self, g_mag: np.ndarray) -> None:
        fine = np.searchsorted(_BAND_EDGES_MAG, g_mag)
        counts = np.bincount(fine, minlength=len(_BAND_EDGES_MAG) + 1)
        joined, number, held = [], 0, 0
        for band, count in enumerate(counts):
            joined.append(number)
            held += count
            if held >= _FEWEST_IN_BAND and counts[band + 1 :].sum() >= _FEWEST_IN_BAND:
                number, held = number + 1, 0
        self.band = np.array(joined)[fine]
        self.n_stars = np.bincount(self.band)
        self._mean_mag = np.bincount(self.band, np.nan_to_num(g_mag, nan=_G_IF_UNKNOWN_MAG)) / self.n_stars
        steps = np.diff(np.eye(len(self.n_stars)), axis=0) / _STEP_SIGMA
        self._stiffness = steps.T @ steps

    def n_members(self, band: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """Estimate the members in each band from some stars' bands and probabilities, as a step of the mixture's fit.

        The log odds of membership follow a random walk over the bands. A band of sure members keeps its own count.
        One whose probabilities are all middling has learnt little beyond its prior, and follows its neighbours.
        """
        size = len(self.n_stars)
        seen = np.bincount(band, probability, size) + _FEWEST_MEMBERS
        unsure = np.bincount(band, probability * (1 - probability), size)
        information = np.bincount(band, probability**2, size) + _FEWEST_MEMBERS
        weight = seen / (1 + (_FIELD_DOUBT * unsure) ** 2 / information)

        n_field = np.maximum(self.n_stars - seen, 0) + _FEWEST_IN_BAND
        trend = np.log(n_field) - _USUAL_FALL_PER_MAG * self._mean_mag
        smoothed = np.linalg.solve(np.diag(weight) + self._stiffness, weight * (np.log(seen) - trend))
        return np.exp(smoothed + trend)
