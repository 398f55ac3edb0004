"""The figure of a whole field: sky, proper motion, parallax, and colour and magnitude, as in the ML-MOC paper."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mlmoc_core.analysis.planes import Axis, AxisRange, DiagramAxes, astrometric_axes, framing
from mlmoc_core.analysis.population.sequence import FLAG_LABELS
from mlmoc_core.analysis.study import Study
from mlmoc_core.export import remarks
from mlmoc_core.export.charts.chart import ChartLayer, Mark, equalled
from mlmoc_core.export.charts.population import candidate_layers, isochrone_layers
from mlmoc_core.export.paper.layers import TONES, dot_area_pt2, draw_layer
from mlmoc_core.export.paper.sheet import Scale, Sheet
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.tiers import Tier

_FIELD_COLOUR = "#c4c9d1"
# The scale of colours runs past 1, so that the likeliest members are not drawn almost black.
_TOP_OF_SCALE = 1.1
# Unreliable colours have no mark, as hundreds of faint members have them and the marks would hide the sequence.
_FLAG_MARKS: dict[str, Mark] = {"off_sequence": "cross", "white_dwarf_candidate": "diamond"}
_MOST_FIELD_STARS = 40_000
_PARALLAX_BARS = 60
# The field's bars are cut off at this many times the members' highest, and this share is left free above the bars.
_TALLEST_FIELD, _HEADROOM_SHARE = 3, 0.05


def has_diagram(study: Study) -> bool:
    """Say whether any star has both a colour and a magnitude. If none has, the figure has three panels."""
    colour, magnitude = DiagramAxes.of(study).axes(study.result.stars).values()
    return bool(np.isfinite(colour.values + magnitude.values).any())


def draw_overview(sheet: Sheet, study: Study, title: str) -> None:
    """Draw the sky, proper motion, parallax and colour-magnitude panels on a sheet, and arrange it."""
    result = study.result
    axes = astrometric_axes(result.stars) | DiagramAxes.of(study).axes(result.stars)
    spans = framing(result, axes)
    if result.n_members:
        sheet.key[f"Members ({result.n_members:,})"] = Line2D([], [], ls="", marker="o", ms=3, color=TONES[0])
    if len(_field_rows(result)):
        sheet.key["Field"] = Line2D([], [], ls="", marker="o", ms=3, color=_FIELD_COLOUR)

    _draw_stars(sheet, result, axes["east"], axes["north"], equalled(spans["east"], spans["north"]))
    motion = _draw_stars(sheet, result, axes["pmra"], axes["pmdec"], equalled(spans["pmra"], spans["pmdec"]))
    parallax = _draw_parallaxes(sheet, result, axes["parallax"], spans["parallax"])
    if (box := result.fit.box) is not None:
        (left, bottom, nearest), (right, top, farthest) = box.low, box.high
        window = ChartLayer(
            "dashes", [left, right, right, left, left], [bottom, bottom, top, top, bottom], "Windows", 2
        )
        draw_layer(sheet, motion, window)
        draw_layer(sheet, parallax, ChartLayer("rules", [nearest, farthest], tone=2))
    if has_diagram(study):
        colour, magnitude = axes["colour"], axes["magnitude"]
        diagram = _draw_stars(sheet, result, colour, magnitude, (spans["colour"], spans["magnitude"]))
        for make in (_flag_layers, candidate_layers, isochrone_layers):
            for layer in make(study, colour, magnitude):
                draw_layer(sheet, diagram, layer)
    if _has_scores(result):
        sheet.add_colour_bar(_score_colours(), result.score_name)
    sheet.arrange(title, remarks.on_fit(study), shape=1, n_columns=2)


def _field_rows(result: Result) -> np.ndarray:
    return result.stars.usable_rows[~result.member[result.stars.usable_rows]]


def _score_colours() -> ScalarMappable:
    return ScalarMappable(Normalize(0, _TOP_OF_SCALE), "viridis_r")


def _has_scores(result: Result) -> bool:
    """Say whether the members' scores differ, and so are worth a scale of colours."""
    scores = result.score[result.member_rows]
    return len(np.unique(scores[np.isfinite(scores)])) > 1


def _draw_stars(sheet: Sheet, result: Result, x: Axis, y: Axis, spans: tuple[AxisRange, AxisRange]) -> Axes:
    """Add a panel of the members over the field, with the likeliest on top."""
    panel = sheet.add_panel(Scale(x.label, spans[0], x.flipped), Scale(y.label, spans[1], y.flipped))
    field, members = _field_rows(result), result.member_rows
    field = field[:: 1 + len(field) // _MOST_FIELD_STARS]
    panel.scatter(x.values[field], y.values[field], 1, _FIELD_COLOUR, linewidths=0, rasterized=True)

    members = members[np.argsort(np.nan_to_num(result.score[members]), kind="stable")]
    colours = _score_colours().to_rgba(np.nan_to_num(result.score[members])) if _has_scores(result) else TONES[0]
    panel.scatter(x.values[members], y.values[members], dot_area_pt2(len(members)), colours, linewidths=0)
    if len(added := members[result.tier[members] == Tier.ADDED]):
        draw_layer(sheet, panel, ChartLayer("plus", x.values[added], y.values[added], "Added by hand", tone=1))
    return panel


def _draw_parallaxes(sheet: Sheet, result: Result, parallax: Axis, span: AxisRange) -> Axes:
    """Add a histogram of the members' parallaxes, with those of the field stars that move like them stacked on it."""
    field, box = _field_rows(result), result.fit.box
    near = field if box is None else field[box.holds_rows(result.stars, motion_only=True)[field]]
    edges = np.linspace(*span, _PARALLAX_BARS + 1)
    n_members, n_near = (np.histogram(parallax.values[rows], edges)[0] for rows in (result.member_rows, near))
    tallest = min((n_members + n_near).max(), _TALLEST_FIELD * n_members.max() or np.inf)
    counts = Scale("Stars", AxisRange(0, (1 + _HEADROOM_SHARE) * max(tallest, 1)), whole=True)
    panel = sheet.add_panel(Scale(parallax.label, span), counts)
    panel.stairs(n_members + n_near, edges, fill=True, color=_FIELD_COLOUR)
    panel.stairs(n_members, edges, fill=True, color=TONES[0])
    if box is not None and len(near):
        sheet.key["Field in the motion window"] = Patch(color=_FIELD_COLOUR)
    return panel


def _flag_layers(study: Study, colour: Axis, magnitude: Axis) -> list[ChartLayer]:
    """Describe the marks of the members whose photometry is odd."""
    flagged = study.photometric_flags.by_first_flag() if study.photometric_flags else {}
    labels = {name: label[0].upper() + label[1:] for name, label in FLAG_LABELS.items()}
    return [
        ChartLayer(_FLAG_MARKS[name], colour.values[rows], magnitude.values[rows], labels[name], tone=1)
        for name, rows in flagged.items()
        if len(rows) and name in _FLAG_MARKS
    ]
