"""The part of the colour-magnitude diagram that a file covers, and the cuts that it may have without showing them.

A cut that is plain from the file is simply conditioned on. But where a short list stops may be its turn-off, or the
point at which somebody's stars were saturated or stopped showing rotation. So every such cut is a hypothesis with a
prior, and the likelihood is summed over them all. An age then rests on where the list stops only as far as the bend of
the sequence and the evolved stars bear that out.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logsumexp

from mlmoc_core.gaia.selection import SelectionFunction, Span, is_piled_up

# Gaia lacks most stars that are brighter than this G.
BRIGHTEST_G_MAG = 3.0
# A window's edges are blurred by this much in G and in colour, so that a fit changes smoothly as a model crosses them.
_EDGE_G_MAG, _EDGE_COLOUR_MAG = 0.2, 0.06

# The prior chance that a file has a bright cut that it does not show, and the range of G in which that may lie.
_BRIGHT_CUT_CHANCE, _BRIGHT_CUT_RANGE_MAG = 0.1, 12.0
# Such a cut is sharp or gradual: a logistic curve of one of these scales. It is complete this many scales further on.
_CUT_SCALES_MAG, _COMPLETE_SCALES = (0.03, 0.3), 2.5
# It is tried in steps of this size, down to the file's star of this rank in brightness.
STEP_MAG, _DEEPEST_RANK = 0.05, 30
# This many of the brightest field stars test each cut too, and let it be tried this much deeper. Uncut, their numbers
# grow by one of these factors with each magnitude.
_FIELD_STARS, _DEEPER_WITH_FIELD_MAG, _FIELD_GROWTHS = 60, 1.5, np.geomspace(1.4, 3.5, 6)
# The field stars that a cut would leave are summed over this many values of G.
_FIELD_GRID_POINTS = 300
# Members may have been added to a field that was cut, so the field favours a cut by at most these log odds.
_MOST_FIELD_LOG_ODDS = 10.0
# The prior chance of a cut in colour at the bluest star; and of that together with one at the reddest. It falls by
# a factor e for each such step in the range that the bluest stars span, as a cut leaves them crowded at the edge.
_COLOUR_CUT_CHANCE, _BLUE_EDGE_STEP_MAG = 0.05, 0.05
# Every cut lets this share of the stars through, as real samples have exceptions.
_LEAK = 0.02


@dataclass(frozen=True)
class Window:
    """A part of the colour-magnitude diagram: a range of apparent G and of observed BP - RP."""

    brightest_mag: float = BRIGHTEST_G_MAG
    faintest_mag: float = np.inf
    bluest_mag: float = -np.inf
    reddest_mag: float = np.inf

    @classmethod
    def of(cls, selection: SelectionFunction, faintest_mag: float) -> "Window":
        """Make the window that a file's plain cuts leave, down to this G."""
        return cls(max(selection.g_mag.allowed[0], BRIGHTEST_G_MAG), faintest_mag, *selection.colour_mag.allowed)

    @property
    def hides_bright_stars(self) -> bool:
        """Whether the window is cut on the side of the heavy stars, which are bright and blue."""
        return self.brightest_mag > BRIGHTEST_G_MAG or self.bluest_mag > -np.inf

    @property
    def hidden_stars(self) -> str:
        """The words for the stars that lie beyond the window's bright and blue ends, as part of a sentence."""
        ends = [f"bluer than BP − RP = {self.bluest_mag:.2f}"] * (self.bluest_mag > -np.inf)
        if self.brightest_mag > BRIGHTEST_G_MAG or not ends:
            ends.insert(0, f"brighter than G = {self.brightest_mag:.1f}")
        return f"the stars {' or '.join(ends)}"

    def share_in_g(self, g_mag: np.ndarray) -> np.ndarray:
        """Give 1 for a G that is inside, 0 for one outside, and a share for one on an edge."""
        return _ramp(np.minimum(g_mag - self.brightest_mag, self.faintest_mag - g_mag), _EDGE_G_MAG)

    def share_in_colour(self, colour: np.ndarray) -> np.ndarray:
        """Give 1 for a BP - RP that is inside, 0 for one outside, and a share for one on an edge."""
        return _ramp(np.minimum(colour - self.bluest_mag, self.reddest_mag - colour), _EDGE_COLOUR_MAG)

    def share(self, colour: np.ndarray, g_mag: np.ndarray) -> np.ndarray:
        """Give the share of the stars at each place of the diagram that are inside."""
        return self.share_in_colour(colour) * self.share_in_g(g_mag)


def _ramp(inside_mag: np.ndarray, width_mag: float) -> np.ndarray:
    return np.clip(0.5 + inside_mag / width_mag, 0, 1)


@dataclass(frozen=True)
class HiddenCuts:
    """Hypotheses of how a file was cut inside its `Window`: not at all; in colour; or at one of many bright ends.

    Attributes
    ----------
    deepest_mag
        The faintest G at which a bright cut could lie.
    colour_mag, blue_edge_mag
        The file's range of BP - RP, and the range that its bluest few stars span.
    field_mag
        G of the brightest field stars, in order; empty for a list.
    """

    window: Window
    deepest_mag: float
    colour_mag: Span
    blue_edge_mag: float
    field_mag: tuple[float, ...]

    @classmethod
    def of(cls, selection: SelectionFunction, window: Window, member_rows: np.ndarray) -> "HiddenCuts":
        """List the hidden cuts that a file with this selection, and these members, could have."""
        deepest_mag = float(selection.brightest_mag(_DEEPEST_RANK)[-1])
        field_mag = selection.brightest_mag(_FIELD_STARS, without=member_rows)
        if has_field := len(field_mag) == _FIELD_STARS and not is_piled_up(field_mag):
            deepest_mag += _DEEPER_WITH_FIELD_MAG
        deepest_mag = max(min(deepest_mag, window.faintest_mag), window.brightest_mag)
        return cls(
            window,
            deepest_mag,
            selection.colour_mag,
            selection.blue_edge_mag,
            tuple(field_mag.tolist()) if has_field else (),
        )

    @property
    def _bright_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The middle and the scale of each bright cut."""
        middles_mag, scales_mag = np.meshgrid(
            np.arange(self.window.brightest_mag, self.deepest_mag + STEP_MAG, STEP_MAG), _CUT_SCALES_MAG
        )
        return middles_mag.ravel(), scales_mag.ravel()

    @property
    def _colour_cuts(self) -> tuple[Window, ...]:
        """The windows that a cut at the bluest star leaves, and cuts at both the bluest and the reddest."""
        blue = replace(self.window, bluest_mag=self.colour_mag.least)
        return blue, replace(blue, reddest_mag=self.colour_mag.most)

    @property
    def log_prior(self) -> np.ndarray:
        """The log of each hypothesis's chance before the members are seen, relative to that of no cut."""
        each = _BRIGHT_CUT_CHANCE * STEP_MAG / _BRIGHT_CUT_RANGE_MAG / len(_CUT_SCALES_MAG)
        in_colour = np.log(_COLOUR_CUT_CHANCE) - self.blue_edge_mag / _BLUE_EDGE_STEP_MAG
        return np.r_[0, [in_colour] * len(self._colour_cuts), np.log(each) + self._log_odds_from_field()]

    def _log_odds_from_field(self) -> np.ndarray:
        """Weigh each bright cut against none, by how much faster the brightest field stars multiply than uncut ones."""
        field_mag = np.array([g_mag for g_mag in self.field_mag if g_mag >= self.window.brightest_mag])
        if not len(field_mag):
            return np.zeros(len(self._bright_ends[0]))
        grid_mag = np.linspace(self.window.brightest_mag, field_mag[-1], _FIELD_GRID_POINTS)

        def log_kept(g_mag: np.ndarray) -> np.ndarray:
            """Give the log of the share that is kept of each G, in a row: with no cut, and then with each."""
            return np.pad(np.log(self.kept_by_bright_cuts(g_mag)), ((0, 0), (1, 0)))

        rates, on_grid = np.log(_FIELD_GROWTHS)[:, None], log_kept(grid_mag)
        totals = np.exp(rates * grid_mag) @ np.exp(on_grid - on_grid[-1])
        by_rate = rates * field_mag.sum() - len(field_mag) * (np.log(totals) + on_grid[-1])
        log_chances = logsumexp(by_rate, axis=0) + log_kept(field_mag).sum(axis=0)
        log_odds = log_chances[1:] - log_chances[0]
        return log_odds - max(log_odds.max() - _MOST_FIELD_LOG_ODDS, 0)

    def kept_by_bright_cuts(self, g_mag: np.ndarray) -> np.ndarray:
        """Give the share of the stars of each G, in a row, that each bright cut keeps."""
        middles_mag, scales_mag = self._bright_ends
        return _LEAK + (1 - _LEAK) * expit((g_mag[:, None] - middles_mag) / scales_mag)

    def kept_by_colour_cuts(self, colour: np.ndarray) -> np.ndarray:
        """Give the share of the stars of each BP - RP that each cut in colour keeps, on a last axis."""
        return _LEAK + (1 - _LEAK) * np.stack([cut.share_in_colour(colour) for cut in self._colour_cuts], axis=-1)

    def likely_window(self, chances: np.ndarray) -> Window:
        """Find the window in which the file is probably complete, given the posterior chance of each hypothesis."""
        (uncut,), in_colour, bright = np.split(chances, [1, 1 + len(self._colour_cuts)])
        if uncut > 0.5:
            return self.window
        if in_colour.sum() > bright.sum():
            return self._colour_cuts[in_colour.argmax()]
        middles_mag, scales_mag = self._bright_ends
        complete_mag = np.average(middles_mag + _COMPLETE_SCALES * scales_mag, weights=bright)
        return replace(self.window, brightest_mag=float(complete_mag))
