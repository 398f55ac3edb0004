"""Panels of a field's stars: the members in colour over the field, or stacked on it in a histogram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D

from mlmoc_core.analysis.planes import Axis, AxisRange
from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.plots import own_views
from mlmoc_core.export.charts.chart import ChartLayer
from mlmoc_core.export.charts.ticks import ticks_along
from mlmoc_core.export.paper.layers import TONES, dot_area_pt2, draw_layer
from mlmoc_core.export.paper.sheet import Scale, Sheet
from mlmoc_core.pipeline.tiers import Tier

FIELD_COLOUR, _NO_VALUE_COLOUR = "#c4c9d1", "#8f9aab"
# For kinds of star, after Okabe and Ito.
_KIND_COLOURS = (*TONES, "#e69f00", "#cc79a7", "#56b4e9")
# The scale runs past its highest value, so that the likeliest members are not drawn almost black.
_TOP_OF_SCALE = 1.1
_COLOUR_BAR_EM, _LONGEST_KIND = 16, 30
_MOST_FIELD_STARS = 40_000
_BARS = 60
# The field's bars are cut off at this many times the members' highest, and this share is left free above the bars.
_TALLEST_FIELD, _HEADROOM_SHARE = 3, 0.05


class StarPanels:
    """Adds panels of one result's stars to a sheet, all in the colours that its settings ask for.

    ``is_shown`` marks the stars that have a place in the panels, where many have none.

    Attributes
    ----------
    field : numpy.ndarray
        The rows of the usable stars that are not members.
    """

    def __init__(self, sheet: Sheet, study: Study, is_shown: np.ndarray | None = None) -> None:
        self._sheet, self._result = sheet, (result := study.result)
        is_shown = result.stars.is_usable if is_shown is None else is_shown
        usable, members = result.stars.usable_rows, result.member_rows[is_shown[result.member_rows]]
        self.field = usable[(is_shown & ~result.member)[usable]]
        self._colouring = own_views(study).colouring
        self._values = self._colouring.axis.values if self._colouring else np.nan_to_num(result.score)
        # The likeliest members lie on top, or else those that have a value.
        depth = np.isfinite(self._values) if self._colouring else self._values
        self._members = members[np.argsort(depth[members], kind="stable")]
        self._span = self._colouring.span if self._colouring else AxisRange(0, 1)
        top = self._span.low + _TOP_OF_SCALE * (self._span.high - self._span.low)
        self._scale = ScalarMappable(Normalize(self._span.low, top), "viridis_r")
        if len(members):
            self._add_to_key(f"Members ({len(members):,})", TONES[0])
        if len(self.field):
            self._add_to_key("Field", FIELD_COLOUR)

    def scatter(self, x: Axis, y: Axis, spans: tuple[AxisRange, AxisRange]) -> Axes:
        """Add a panel of the members over the field."""
        panel, members = self._sheet.add_panel(_scale_of(x, spans[0]), _scale_of(y, spans[1])), self._members

        def places(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return x.in_its_unit(x.values[rows]), y.in_its_unit(y.values[rows])

        field = self.field[:: 1 + len(self.field) // _MOST_FIELD_STARS]
        field_pt2 = max(1, dot_area_pt2(len(field) + len(members)) / 3)
        panel.scatter(*places(field), field_pt2, FIELD_COLOUR, linewidths=0, rasterized=True)
        panel.scatter(*places(members), dot_area_pt2(len(members)), self._colours(), linewidths=0)
        if len(added := members[self._result.tier[members] == Tier.ADDED]):
            draw_layer(self._sheet, panel, ChartLayer("plus", *places(added), "Added by hand", tone=1))
        return panel

    def histogram(self, x: Axis, span: AxisRange, field: np.ndarray) -> Axes:
        """Add a histogram of the members, with these rows of the field stacked on it."""
        edges = np.linspace(*span, _BARS + 1)
        n_members, n_field = (np.histogram(x.values[rows], edges)[0] for rows in (self._members, field))
        tallest = min((n_members + n_field).max(), _TALLEST_FIELD * n_members.max() or np.inf)
        counts = Scale("Stars", AxisRange(0, (1 + _HEADROOM_SHARE) * max(tallest, 1)), whole=True)
        panel = self._sheet.add_panel(_scale_of(x, span), counts)
        panel.stairs(n_members + n_field, x.in_its_unit(edges), fill=True, color=FIELD_COLOUR)
        panel.stairs(n_members, x.in_its_unit(edges), fill=True, color=TONES[0])
        return panel

    def explain_colours(self) -> None:
        """Add a bar of the colours of the scatter plots, or their entries in the key."""
        colouring = self._colouring
        if colouring and colouring.kinds:
            for kind, colour in zip(colouring.kinds, _KIND_COLOURS, strict=False):
                self._add_to_key(f"{colouring.axis.label}: {kind[:_LONGEST_KIND]}".replace("$", r"\$"), colour)
        elif colouring or self._scores_differ:
            axis = colouring.axis if colouring else Axis(self._result.score_name, self._values)
            ticks = ticks_along(axis, self._span, _COLOUR_BAR_EM, upright=True)
            self._sheet.add_colour_bar(self._scale, axis.label, self._span, ticks)
        if colouring and np.isnan(self._values[self._members]).any():
            self._add_to_key("Members with no value", _NO_VALUE_COLOUR)

    @property
    def _scores_differ(self) -> bool:
        scores = self._result.score[self._members]
        return len(np.unique(scores[np.isfinite(scores)])) > 1

    def _colours(self) -> np.ndarray | str:
        if not (self._colouring or self._scores_differ):
            return TONES[0]
        values = self._values[self._members]
        if self._colouring and self._colouring.kinds:
            colours = to_rgba_array(_KIND_COLOURS)[np.nan_to_num(values).astype(int)]
        else:
            colours = self._scale.to_rgba(np.clip(values, *self._span))
        return np.where(np.isnan(values)[:, None], to_rgba_array(_NO_VALUE_COLOUR), colours)

    def _add_to_key(self, label: str, colour: str) -> None:
        self._sheet.key[label] = Line2D([], [], ls="", marker="o", ms=3, color=colour)


def _scale_of(axis: Axis, span: AxisRange) -> Scale:
    return Scale(axis.label, AxisRange(*axis.in_its_unit(span).tolist()), axis.flipped, axis.logarithmic)
