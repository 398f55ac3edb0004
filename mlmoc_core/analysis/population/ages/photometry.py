"""The members as the isochrone fit sees them, and how much each one counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlmoc_core.analysis.population.ages.coverage import BRIGHTEST_G_MAG, HiddenCuts, Window
from mlmoc_core.gaia.selection import SelectionFunction
from mlmoc_core.gaia.typical_errors import FAINTEST_RELIABLE_BP_MAG, typical_bp_mag, typical_colour_error_mag

# Gaia gives poor colours to stars that are fainter than this G.
_FAINTEST_G_MAG = 19.7
# Models of cooler dwarfs than those of this absolute G are too poor to help.
_FAINTEST_ABSOLUTE_MAG = 10.0
# A list thins out before it ends, so the fit stops short of this share of it.
_THINNING_SHARE = 0.03
# This many of the brightest members may be strays.
_BRIGHT_STRAYS = 2
# Beyond these colours there is no star, but a fault in the photometry.
_COLOUR_RANGE_MAG = (-1.0, 6.0)

# Models err alike for like stars, so the thousandth dwarf tells far less than the first. The star of this rank in
# brightness counts half.
_HALF_WEIGHT_RANK = 30
# Even among certain members, this share is not where models put it.
_ODD_SHARE = 0.06
# Such stars, and field stars, are spread like all the members blurred by this much in colour and in G.
_STRAY_BLUR_MAG = (0.35, 1.0)
# A list may hold more field stars than its probabilities say. They are faint, as astrometry sorts those worst: at these
# G they are this frequent, relative to the members. They are blurred less.
_FIELD_G_MAG, _FIELD_FREQUENCY, _FIELD_BLUR_MAG = (13, 15, 17, 19), (0.02, 0.1, 0.4, 1.0), (0.25, 0.5)
# Stars within cells of this size in colour and G are as good as one.
_MERGED_CELL_MAG = (0.03, 0.14)


@dataclass(frozen=True, eq=False)
class Photometry:
    """The members that have G and BP - RP, brightest first.

    Attributes
    ----------
    rows
        Their rows of the star table.
    g_mag
        The G that each would have at the cluster's mean distance.
    probability
        The probability that each is a member.
    window
        The part of the diagram that the fit uses.
    hidden_cuts
        How the file may have been cut inside that.
    """

    rows: np.ndarray
    colour: np.ndarray
    g_mag: np.ndarray
    probability: np.ndarray
    window: Window
    hidden_cuts: HiddenCuts

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        colour: np.ndarray,
        g_mag: np.ndarray,
        probability: np.ndarray,
        modulus_mag: float,
        selection: SelectionFunction,
    ) -> "Photometry":
        """Sort these members, and choose the window. ``modulus_mag`` is a rough distance modulus."""
        known = np.flatnonzero(np.isfinite(g_mag) & (colour > _COLOUR_RANGE_MAG[0]) & (colour < _COLOUR_RANGE_MAG[1]))
        order = known[np.lexsort([colour[known], g_mag[known]])]
        colour, g_mag = colour[order], g_mag[order]
        faintest_mag = min(_FAINTEST_G_MAG, modulus_mag + _FAINTEST_ABSOLUTE_MAG)
        if len(order):
            faintest_mag = min(faintest_mag, float(np.quantile(g_mag, 1 - _THINNING_SHARE)))
        if (near_limit := np.abs(g_mag - faintest_mag) < 1).any():  # a red sequence runs out of BP sooner
            bp_minus_g = float(np.median(typical_bp_mag(np.zeros(1), colour[near_limit])))
            faintest_mag = min(faintest_mag, FAINTEST_RELIABLE_BP_MAG - bp_minus_g)
        window = Window.of(selection, faintest_mag)
        return cls(rows[order], colour, g_mag, probability[order], window, HiddenCuts.of(selection, window, rows))

    @property
    def faintest_mag(self) -> float:
        """The fit uses the stars down to this G."""
        return self.window.faintest_mag

    @property
    def top_mag(self) -> float:
        """The G at which the sequence ends, once a few brighter stars are passed over as strays."""
        return float(self.g_mag[: _BRIGHT_STRAYS + 1][-1])

    @cached_property
    def is_fitted(self) -> np.ndarray:
        """Whether each star is within the fit's range of G."""
        return (self.g_mag >= BRIGHTEST_G_MAG) & (self.g_mag <= self.faintest_mag)

    @cached_property
    def colour_error_mag(self) -> np.ndarray:
        """The typical error of BP - RP for each star's G and colour."""
        return typical_colour_error_mag(self.g_mag, self.colour)

    @cached_property
    def stray_share(self) -> np.ndarray:
        """The chance, before its colour is seen, that each star has nothing to do with the isochrone."""
        return 1 - (1 - _ODD_SHARE) * self.probability

    def weight_at(self, g_mag: np.ndarray) -> np.ndarray:
        """Give the weight that a star of this G has in the fit, within the fit's range."""
        rank = np.interp(g_mag, self.g_mag, np.arange(len(self.g_mag)))
        return _HALF_WEIGHT_RANK / (_HALF_WEIGHT_RANK + rank)

    def weight_in_window(self, colour: np.ndarray, g_mag: np.ndarray) -> np.ndarray:
        """Give how much a star at each place of the diagram counts, which is nothing outside the ``window``."""
        return self.weight_at(g_mag) * self.window.share(colour, g_mag)

    @cached_property
    def cells(self) -> "Cells":
        """The fitted stars, with close ones merged."""
        colour, g_mag, error_mag, stray_share = (
            each[self.is_fitted] for each in (self.colour, self.g_mag, self.colour_error_mag, self.stray_share)
        )
        places = np.floor(np.column_stack([colour, g_mag]) / _MERGED_CELL_MAG)
        _, cell = np.unique(places, axis=0, return_inverse=True)
        weight = self.weight_at(g_mag)
        total = np.bincount(cell, weight)
        means = (np.bincount(cell, weight * each) / total for each in (colour, g_mag, error_mag, stray_share))
        return Cells(cell, total, *means)


@dataclass(frozen=True, eq=False)
class Cells:
    """Small groups of stars: the sum of their weights, and their means. ``of_star`` is each fitted star's group."""

    of_star: np.ndarray
    weight: np.ndarray
    colour: np.ndarray
    g_mag: np.ndarray
    colour_error_mag: np.ndarray
    stray_share: np.ndarray

    @cached_property
    def stray_density(self) -> np.ndarray:
        """The share of the strays' weight in a square magnitude at each cell."""
        return self._blurred(self.weight, *_STRAY_BLUR_MAG)

    @cached_property
    def field_density(self) -> np.ndarray:
        """The share of the further field stars' weight in a square magnitude at each cell."""
        return self._blurred(self.weight * np.interp(self.g_mag, _FIELD_G_MAG, _FIELD_FREQUENCY), *_FIELD_BLUR_MAG)

    def _blurred(self, weight: np.ndarray, across_mag: float, down_mag: float) -> np.ndarray:
        across, down = self.colour / across_mag, self.g_mag / down_mag
        squares = np.subtract.outer(across, across) ** 2 + np.subtract.outer(down, down) ** 2
        return np.exp(-0.5 * squares) @ weight / (2 * np.pi * across_mag * down_mag * weight.sum())
