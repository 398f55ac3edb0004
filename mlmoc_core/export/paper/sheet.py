"""The layout of every figure: a title, the panels, one key and a remark, each in a strip of its own.

Stars can lie anywhere in a panel, so no text goes inside one. Each strip is as high as its text measures, and the
figure grows to hold them all. Matplotlib's automatic layouts keep the size and shrink the panels, at twice the time.
"""

import io
import math
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import NullFormatter, NullLocator
from matplotlib.transforms import Bbox, BboxTransformTo, ScaledTranslation

from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.export.charts.ticks import ticks_of
from mlmoc_core.export.latex import with_symbols
from mlmoc_core.support.errors import MlmocError

FIGURE_FORMATS = ("pdf", "png")
# One column and the whole width of a journal's page.
COLUMN_IN, PAGE_IN = 3.46, 7.1
_POINTS_PER_IN = 72
_FONT_PT, _SMALL_FONT_PT, _LINE_SPACING = 9.5, 8.5, 1.15
# The space between two strips, and around the figure.
_GAP_IN = 0.05
# Tick labels stand this far from their panel, which keeps the first of each axis apart at the corner.
_TICK_PAD_PT = 5
# A panel's labels take at most about this much of its share of the width. Ticks are chosen for what is left.
_LABELS_IN = 0.75
# To the right of a panel there is room for half a tick label, and more where the labels are long.
_LEAST_OVERHANG_IN = 0.08
# The width of the colour bar, and its least height as a share of all the rows of panels.
_COLOUR_BAR_IN, _COLOUR_BAR_SHARE = 0.1, 0.5
# A key's sign, and the spaces after it and between columns, in units of the font's size.
_SIGN_EM, _AFTER_SIGN_EM, _BETWEEN_COLUMNS_EM = 1.5, 0.4, 1.0
_STYLE = {
    "font.family": "STIXGeneral", "mathtext.fontset": "stix", "font.size": _FONT_PT, "pdf.fonttype": 42,
    "figure.dpi": 300, "axes.linewidth": 0.6, "xtick.direction": "in", "ytick.direction": "in", "xtick.top": True,
    "ytick.right": True, "xtick.minor.visible": True, "ytick.minor.visible": True, "xtick.major.pad": _TICK_PAD_PT,
    "ytick.major.pad": _TICK_PAD_PT, "ytick.alignment": "center", "xtick.minor.ndivs": 2, "ytick.minor.ndivs": 2,
    "legend.fontsize": _SMALL_FONT_PT, "legend.frameon": False, "legend.borderpad": 0, "legend.borderaxespad": 0,
    "legend.labelspacing": 0.3, "legend.handlelength": _SIGN_EM, "legend.handletextpad": _AFTER_SIGN_EM,
    "legend.columnspacing": _BETWEEN_COLUMNS_EM,
}  # fmt: skip
# Matplotlib's style is global, and a server draws for several users.
_drawing = threading.Lock()


@dataclass(frozen=True)
class Scale:
    """One axis of a panel. A ``flipped`` one rises to the left or downward, and a ``whole`` one shows counts."""

    label: str
    span: AxisRange
    flipped: bool = False
    logarithmic: bool = False
    whole: bool = False


class Sheet:
    """A figure of a given width. Add panels, draw in them and fill the ``key``; then `arrange` it and save it.

    Attributes
    ----------
    key : dict
        The artist that stands for each label.
    """

    def __init__(self, width_in: float) -> None:
        self.key: dict[str, Artist] = {}
        self._width_in = width_in
        self._figure = Figure((width_in, 1))
        self._renderer = FigureCanvasAgg(self._figure).get_renderer()
        self._panels: list[tuple[Axes, Scale, Scale]] = []
        self._titles: dict[Axes, str] = {}
        self._colour_bar: Axes | None = None
        # Things are placed in inches from the top left corner, so they stay put when the figure gets its height.
        to_top = ScaledTranslation(0, 1, BboxTransformTo(self._figure.bbox))
        self._inches = self._figure.dpi_scale_trans + to_top

    @classmethod
    @contextmanager
    def in_style(cls, width_in: float) -> Iterator["Sheet"]:
        """Give a new sheet, and hold Matplotlib in the style of a journal whatever the user's own settings are."""
        with _drawing, matplotlib.style.context(["default", _STYLE]):
            yield cls(width_in)

    def add_panel(self, x: Scale, y: Scale, title: str = "") -> Axes:
        """Add a panel with these axes. Panels fill the rows from the left, and have letters unless any has a title."""
        panel = self._figure.add_axes((0, 0, 1, 1))
        if title:
            self._titles[panel] = title
        if x.logarithmic:
            panel.set_xscale("log")
        if y.logarithmic:
            panel.set_yscale("log")
        panel.set(xlim=x.span[:: -1 if x.flipped else 1], ylim=y.span[:: -1 if y.flipped else 1])
        self._panels.append((panel, x, y))
        return panel

    def add_colour_bar(self, colours: ScalarMappable, label: str, span: AxisRange, ticks: dict[float, str]) -> None:
        """Add a bar of the colours over a range of values, with these labels, to the right of the panels."""
        self._colour_bar = self._figure.add_axes((0, 0, 1, 1))
        bar = self._figure.colorbar(colours, self._colour_bar)
        bar.set_ticks(list(ticks), labels=list(ticks.values()))
        bar.set_label(label, parse_math=False)
        bar.minorticks_off()
        bar.ax.set_ylim(*span)

    def arrange(self, title: str, remark: str, shape: float, n_columns: int = 1) -> None:
        """Lay out the title, panels, key and remark. ``shape`` is the height of each panel over its width."""
        down_in = self._add_text(title, _GAP_IN, _FONT_PT)
        down_in = self._place_panels(down_in, shape, n_columns)
        down_in = self._add_key(down_in + _GAP_IN)
        down_in = self._add_text(remark, down_in, _SMALL_FONT_PT)
        self._figure.set_size_inches(self._width_in, down_in)

    def to_bytes(self, file_format: str, dpi: int | None = None) -> bytes:
        """Save the figure in one of the `FIGURE_FORMATS`, by default with as many dots per inch as print needs."""
        if file_format not in FIGURE_FORMATS:
            raise MlmocError(f"A figure's format is {' or '.join(FIGURE_FORMATS)}.")
        self._figure.savefig(file := io.BytesIO(), format=file_format, dpi=dpi)
        return file.getvalue()

    def _add_text(self, text: str, down_in: float, size_pt: float) -> float:
        """Add a strip of text this far below the top, and give the depth at which the next strip starts."""
        if not text:
            return down_in
        lines = self._wrapped(text, self._width_in - 2 * _GAP_IN, size_pt)
        # A $ in a name is no formula.
        added = self._figure.text(self._width_in / 2, -down_in, lines, ha="center", va="top", parse_math=False)
        added.set(fontsize=size_pt, linespacing=_LINE_SPACING, transform=self._inches)
        return down_in + self._box_in(added).height + _GAP_IN

    def _place_panels(self, down_in: float, shape: float, n_columns: int) -> float:
        """Give all panels one size, with room for the largest labels, and give the depth at which they end."""
        bar_in = self._colour_bar_width_in()
        cell_in = (self._width_in - bar_in) / n_columns
        margins_in = [self._label(*each, cell_in - _LABELS_IN, shape) for each in self._panels]
        left_in, right_in, below_in = (max(each) for each in zip(*margins_in, strict=True))
        width_in = cell_in - left_in - right_in
        height_in = shape * width_in
        # Above a panel is its letter or, if it is alone, the upper half of its highest tick label.
        has_letters = len(self._panels) > 1 and not self._titles
        above_in = _FONT_PT / _POINTS_PER_IN * (1.4 if has_letters else 0.5)
        above_in = max([above_in, *(self._add_title(*each, width_in + right_in) for each in self._titles.items())])
        row_in = above_in + height_in + below_in

        for number, (panel, _, _) in enumerate(self._panels):
            row, column = divmod(number, n_columns)
            x_in, top_in = column * cell_in + left_in, down_in + row * row_in + above_in
            self._put(panel, x_in, top_in, width_in, height_in)
            panel.xaxis.set_label_coords(x_in + width_in / 2, -(top_in + height_in + below_in - _GAP_IN), self._inches)
            panel.yaxis.set_label_coords(column * cell_in + _GAP_IN, -(top_in + height_in / 2), self._inches)
            if has_letters:
                letter = f"({chr(ord('a') + number)})"
                self._figure.text(x_in + _GAP_IN, _GAP_IN - top_in, letter, transform=self._inches, va="baseline")
        all_rows_in = row_in * math.ceil(len(self._panels) / n_columns)
        if self._colour_bar:
            bar_height_in = max(_COLOUR_BAR_SHARE * all_rows_in, height_in)
            top_in = down_in + (above_in + all_rows_in - below_in - bar_height_in) / 2
            self._put(self._colour_bar, self._width_in - bar_in, top_in, _COLOUR_BAR_IN, bar_height_in)
        return down_in + all_rows_in

    def _add_title(self, panel: Axes, title: str, room_in: float) -> float:
        """Put lines of text above a panel, and give the height that they take."""
        lines = "\n".join(self._wrapped(line, room_in, _SMALL_FONT_PT) for line in title.splitlines())
        added = panel.annotate(lines, (0, 1), (0, 72 * _GAP_IN), "axes fraction", "offset points", va="bottom")
        added.set(fontsize=_SMALL_FONT_PT, linespacing=_LINE_SPACING, parse_math=False)
        return self._box_in(added).height + 2 * _GAP_IN

    def _label(self, panel: Axes, x: Scale, y: Scale, width_in: float, shape: float) -> tuple[float, float, float]:
        """Label a panel of about this width, and give the room that this takes to its left, to its right and below."""
        widest_in = []
        for axis, scale, length_in in ((panel.xaxis, x, width_in), (panel.yaxis, y, shape * width_in)):
            length_em, upright = length_in * _POINTS_PER_IN / _FONT_PT, axis is panel.yaxis
            ticks = ticks_of(scale.span, length_em, upright=upright, logarithmic=scale.logarithmic, whole=scale.whole)
            axis.set_ticks(list(ticks), list(ticks.values()))
            axis.set_minor_formatter(NullFormatter())
            if scale.whole:
                axis.set_minor_locator(NullLocator())
            # Each label is anchored at its outer edge.
            label = self._wrapped(scale.label, length_in, _FONT_PT)
            label = label if "$" in label else with_symbols(label)
            axis.set_label_text(label, va="top" if upright else "bottom", parse_math="$" not in scale.label)
            widest_in.append(max(self._text_width_in(text, _FONT_PT) for text in ticks.values()))
        spaces_in = _TICK_PAD_PT / _POINTS_PER_IN + 2 * _GAP_IN
        return (
            spaces_in + widest_in[1] + self._box_in(panel.yaxis.label).width,
            _GAP_IN + max(widest_in[0] / 2, _LEAST_OVERHANG_IN),
            spaces_in + _FONT_PT / _POINTS_PER_IN + self._box_in(panel.xaxis.label).height,
        )

    def _colour_bar_width_in(self) -> float:
        """Measure the colour bar with its labels, which is 0 if there is none."""
        if self._colour_bar is None:
            return 0
        self._put(self._colour_bar, 0, 0, _COLOUR_BAR_IN, 1)
        with_labels = self._colour_bar.get_tightbbox(self._renderer) or self._colour_bar.bbox
        return with_labels.x1 / self._figure.dpi + _GAP_IN

    def _add_key(self, down_in: float) -> float:
        """Add the key in as few rows as the width allows, and give the depth at which the next strip starts."""
        if not self.key:
            return down_in
        labels, em_in = list(self.key), _SMALL_FONT_PT / _POINTS_PER_IN
        beside_in = (_SIGN_EM + _AFTER_SIGN_EM + _BETWEEN_COLUMNS_EM) * em_in
        widths_in = np.array([self._text_width_in(label, _SMALL_FONT_PT) + beside_in for label in labels])
        n_columns = max(
            (
                count
                for count in range(1, len(labels) + 1)
                if sum(column.max() for column in np.array_split(widths_in, count)) < self._width_in
            ),
            default=1,
        )
        anchor = {"bbox_to_anchor": (self._width_in / 2, -down_in), "bbox_transform": self._inches}
        key = self._figure.legend(self.key.values(), labels, loc="upper center", ncols=n_columns, **anchor)
        return down_in + self._box_in(key).height + _GAP_IN

    def _put(self, panel: Axes, left_in: float, top_in: float, width_in: float, height_in: float) -> None:
        box = Bbox.from_bounds(left_in, -top_in - height_in, width_in, height_in)
        panel.set_axes_locator(lambda *_: box.transformed(self._inches - self._figure.transFigure))

    def _wrapped(self, text: str, room_in: float, size_pt: float) -> str:
        """Break a text into lines that are no wider than this. A word that is too long by itself is broken too."""
        lines = [text]
        while (widest_in := max(self._text_width_in(line, size_pt) for line in lines)) > room_in:
            lines = textwrap.wrap(text, int(max(map(len, lines)) * room_in / widest_in))
        return "\n".join(lines)

    def _text_width_in(self, text: str, size_pt: float) -> float:
        width_px, _, _ = self._renderer.get_text_width_height_descent(text, FontProperties(size=size_pt), ismath=False)
        return width_px / self._figure.dpi

    def _box_in(self, artist: Artist) -> Bbox:
        return artist.get_window_extent(self._renderer).transformed(self._figure.dpi_scale_trans.inverted())
