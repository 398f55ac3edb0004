"""The selection function of a file: which stars it could hold, read off the stars that it does hold.

Left alone, the stars thin out towards the extremes of any quantity. Where somebody has cut them, they stay dense up to
the last one. That one test finds the cuts in magnitude, colour, motion, parallax and precision alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mlmoc_core.sky.footprint import Footprint
from mlmoc_core.sky.geometry import SkyPoint, footprint_centre
from mlmoc_core.support.robust import median_and_dispersion

# An end is a cut if this many stars lie closer to it than uncut stars ever do. A file needs twice as many to tell.
EDGE_STARS = 20
# That distance, for each quantity. It is in dex for errors and signal-to-noise, and in standard deviations of the
# file's own stars for parallax.
_EDGE_G_MAG, _EDGE_COLOUR_MAG, _EDGE_RUWE, _EDGE_DEX, _EDGE_SPREADS = 1.0, 0.03, 0.35, 0.05, 0.5
# Proper motions are cut if this many lie within this many standard deviations of their outline.
_OUTLINE_STARS, _OUTLINE_SPREADS = 30, 0.3
# Gaia's own catalogue thins out from here on, so a file that ends sooner was cut.
_GAIA_THINS_G_MAG = 20.3
# The counts by G, smoothed by this much, turn over where they last reach this share of their peak. Stars were being
# lost before that, so a file is complete to this many times as far from its faint end.
_BIN_MAG, _SMOOTHING_MAG, _TURNOVER_SHARE, _FADING_MARGIN = 0.05, 0.4, 0.7, 1.6
# Counts that fall below this share of their peak have faded out.
_FADED_SHARE = 0.25
_BLUEST_STARS = 10
# A pile-up has this many stars within this range of G, and is this many times as dense as the range beside it.
_FEWEST_IN_PILE_UP, _PILE_UP_MAG, _PILE_UP_CONTRAST, _BESIDE_MAG = 5, 0.1, 6.0, 1.0
# Some stars lie to one side if their mean position is this many standard deviations from that of all the stars.
_LOPSIDED_SPREADS = 0.5
# Cuts in motion are measured along these directions, which outline a box and a circle alike.
DIRECTIONS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(16) * np.pi / 8])


@dataclass(frozen=True)
class Span:
    """The least and the greatest value of a quantity in a file, and whether each end is a cut."""

    least: float = -np.inf
    most: float = np.inf
    is_cut_below: bool = False
    is_cut_above: bool = False

    @classmethod
    def of(cls, values: np.ndarray, edge_width: float, in_dex: bool = False) -> "Span":
        """Find the ends of these values. One is a cut if `EDGE_STARS` of them lie within ``edge_width`` of it."""
        values = values[np.isfinite(values)]
        if len(values) < 2 * EDGE_STARS:
            return cls(float(values.min()), float(values.max())) if len(values) else cls()
        ranks = [0, EDGE_STARS - 1, -EDGE_STARS, -1]
        ends = np.partition(values, ranks)[ranks]
        scaled = np.log10(np.where(ends > 0, ends, np.nan)) if in_dex else ends
        below, _, above = (np.diff(scaled) < edge_width) & (ends[0] < ends[-1])
        return cls(float(ends[0]), float(ends[-1]), bool(below), bool(above))

    @property
    def allowed(self) -> tuple[float, float]:
        """The lowest and the highest value that the cuts let through. An end that is not cut is infinite."""
        return self.least if self.is_cut_below else -np.inf, self.most if self.is_cut_above else np.inf


class SelectionFunction:
    """The selection function of some rows of a star table. Each part is inferred from the stars, on first use.

    Parameters
    ----------
    values : mapping
        The table's columns, by Gaia archive name.
    rows : numpy.ndarray
        Rows of distinct stars with all five astrometric values.
    """

    def __init__(self, values: Mapping[str, np.ndarray], rows: np.ndarray) -> None:
        self._values, self.rows = values, rows

    def _column(self, name: str) -> np.ndarray:
        return self._values[name][self.rows] if name in self._values else np.full(len(self.rows), np.nan)

    @cached_property
    def has_photometry(self) -> np.ndarray:
        """Whether each of the ``rows`` has both G and BP - RP."""
        return np.isfinite(self._column("phot_g_mean_mag") + self._column("bp_rp"))

    @cached_property
    def direction_without_photometry_deg(self) -> float | None:
        """The position angle of the side on which the stars without photometry lie; None if they are spread evenly."""
        if min(self.has_photometry.sum(), (~self.has_photometry).sum()) < EDGE_STARS:
            return None
        offsets_deg = self.centre.offsets_deg(self._column("ra"), self._column("dec"))
        east_deg, north_deg = offsets_deg[~self.has_photometry].mean(axis=0) - offsets_deg.mean(axis=0)
        is_lopsided = np.hypot(east_deg, north_deg) > _LOPSIDED_SPREADS * offsets_deg.std(axis=0).mean()
        return float(np.degrees(np.arctan2(east_deg, north_deg)) % 360) if is_lopsided else None

    @cached_property
    def _diagram(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have G and a colour, brightest first, and their G. With no colour in the file, G is enough."""
        g_mag = self._column("phot_g_mean_mag")
        known = np.flatnonzero(self.has_photometry if self.has_photometry.any() else np.isfinite(g_mag))
        known = known[np.argsort(g_mag[known])]
        return self.rows[known], g_mag[known]

    def brightest_mag(self, count: int, without: np.ndarray | tuple = ()) -> np.ndarray:
        """Give the G of this many of the brightest stars, in order, passing over some rows."""
        rows, g_mag = (each[: count + len(without)] for each in self._diagram)
        return g_mag[~np.isin(rows, without)][:count]

    @cached_property
    def g_mag(self) -> Span:
        """The range of G that the stars span. Its ``least`` is the bright end."""
        span = Span.of(self._diagram[1], _EDGE_G_MAG)
        is_cut_below = span.is_cut_below and not is_piled_up(self._diagram[1])
        return Span(span.least, span.most, is_cut_below, span.is_cut_above and span.most < _GAIA_THINS_G_MAG)

    @cached_property
    def _counts_from_faint_end(self) -> np.ndarray:
        """The smoothed counts by G as shares of their peak. They are mirrored at the end, so a sharp one is no fall."""
        g_mag = self._diagram[1]
        if len(g_mag) < 2 * EDGE_STARS:
            return np.ones(1)
        counts = np.bincount(((g_mag[-1] - g_mag) / _BIN_MAG).astype(int))
        smoothed = gaussian_filter1d(counts.astype(float), _SMOOTHING_MAG / _BIN_MAG)
        return smoothed / smoothed.max()

    @property
    def complete_to_mag(self) -> float:
        """The G down to which the counts go on rising, as those of a complete field do."""
        fading_mag = _BIN_MAG * np.argmax(self._counts_from_faint_end >= _TURNOVER_SHARE)
        return float(self.g_mag.most - _FADING_MARGIN * fading_mag)

    @property
    def fades_out(self) -> bool:
        """Whether the counts dwindle to nearly nothing at the faint end, as no cluster's own do."""
        return bool(self._counts_from_faint_end[0] < _FADED_SHARE)

    @cached_property
    def blue_edge_mag(self) -> float:
        """The range of BP - RP that the bluest few stars span, which is narrow where a cut or a turn-off ends them."""
        colour = self._column("bp_rp")
        return float(np.ptp(np.sort(colour[np.isfinite(colour)])[:_BLUEST_STARS]))

    @cached_property
    def colour_mag(self) -> Span:
        """The range of BP - RP."""
        return Span.of(self._column("bp_rp"), _EDGE_COLOUR_MAG)

    @cached_property
    def parallax_mas(self) -> Span:
        """The range of parallax."""
        parallax_mas = self._column("parallax")
        return Span.of(parallax_mas, _EDGE_SPREADS * float(median_and_dispersion(parallax_mas)[1]))

    @cached_property
    def _motions_mas_yr(self) -> np.ndarray:
        return np.column_stack([self._column("pmra"), self._column("pmdec")])

    @cached_property
    def reach_mas_yr(self) -> np.ndarray:
        """How far the proper motions extend in each of the `DIRECTIONS`."""
        return reach_mas_yr(self._motions_mas_yr)

    @cached_property
    def is_cut_in_motion(self) -> bool:
        """Whether the proper motions stay dense up to their outline, which means that they were cut."""
        motions = self._motions_mas_yr
        width_mas_yr = _OUTLINE_SPREADS * median_and_dispersion(motions)[1].mean()
        is_outer = np.zeros(len(motions), bool)
        for direction, reach in zip(DIRECTIONS, self.reach_mas_yr, strict=True):
            is_outer |= motions @ direction > reach - width_mas_yr
        return bool(is_outer.sum() >= _OUTLINE_STARS)

    @cached_property
    def least_parallax_over_error(self) -> float | None:
        """The cut in the parallax's signal-to-noise; None if there is none."""
        span = Span.of(self._column("parallax") / self._column("parallax_error"), _EDGE_DEX, in_dex=True)
        return span.least if span.is_cut_below else None

    @cached_property
    def greatest_errors(self) -> dict[str, float]:
        """The cuts in the errors of pmra and pmdec in mas/yr, and of parallax in mas, for those that have one."""
        names = ("pmra", "pmdec", "parallax")
        spans = {name: Span.of(self._column(f"{name}_error"), _EDGE_DEX, in_dex=True) for name in names}
        return {name: span.most for name, span in spans.items() if span.is_cut_above}

    @cached_property
    def greatest_ruwe(self) -> float | None:
        """The cut in RUWE; None if there is none."""
        span = Span.of(self._column("ruwe"), _EDGE_RUWE)
        return span.most if span.is_cut_above else None

    @property
    def has_lost_bright_stars(self) -> bool:
        """Whether any cut shows, but for that at the faint end."""
        in_value = (span.is_cut_below or span.is_cut_above for span in (self.parallax_mas, self.colour_mag))
        in_quality = self.least_parallax_over_error, self.greatest_errors, self.greatest_ruwe
        return any([self.is_cut_in_motion, self.g_mag.is_cut_below, *in_value, *in_quality])

    @cached_property
    def centre(self) -> SkyPoint:
        """The middle of the area that the stars cover."""
        return footprint_centre(self._column("ra"), self._column("dec"))

    @cached_property
    def radius_deg(self) -> float:
        """The angle from the `centre` to the farthest star."""
        return float(self.centre.separation_deg(self._column("ra"), self._column("dec")).max())

    @cached_property
    def footprint(self) -> Footprint:
        """The sky that the stars cover, on the flat map around the `centre`."""
        return Footprint(self.centre.offsets_deg(self._column("ra"), self._column("dec")))

    def covers(self, ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
        """Say which of these positions lie in the `footprint`."""
        return self.footprint.covers(self.centre.offsets_deg(ra_deg, dec_deg))

    def allowed_parallax_mas(self, error_mas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the lowest and the highest parallax that a star with each of these errors could have and be held."""
        lowest_mas, highest_mas = (np.full(np.shape(error_mas), end) for end in self.parallax_mas.allowed)
        if self.least_parallax_over_error:
            lowest_mas = np.maximum(lowest_mas, self.least_parallax_over_error * error_mas)
        return lowest_mas, highest_mas

    def room_mas_yr(self, motion_mas_yr: np.ndarray) -> float:
        """Measure the distance from a proper motion to the nearest cut in motion. It is infinite with no cut."""
        return float((self.reach_mas_yr - DIRECTIONS @ motion_mas_yr).min()) if self.is_cut_in_motion else np.inf


def is_piled_up(g_mag: np.ndarray) -> bool:
    """Say whether sorted G values start with a pile-up, as a red clump or clipping makes and a cut does not."""
    edges_mag = g_mag[0] + np.array([0, _PILE_UP_MAG, _PILE_UP_MAG + _BESIDE_MAG])
    n_first, n_beside = np.diff(np.searchsorted(g_mag, edges_mag))
    n_needed = _PILE_UP_CONTRAST * n_beside * _PILE_UP_MAG / _BESIDE_MAG
    return bool(n_first >= max(_FEWEST_IN_PILE_UP, n_needed))


def reach_mas_yr(motions: np.ndarray) -> np.ndarray:
    """Find how far these rows of pmra and pmdec extend in each of the `DIRECTIONS`."""
    return (DIRECTIONS @ motions.T).max(axis=1)
