"""The figure of a whole field: sky, proper motion, parallax, and colour and magnitude, as in the ML-MOC paper."""

import numpy as np
from matplotlib.patches import Patch

from mlmoc_core.analysis.planes import Axis, DiagramAxes, astrometric_axes, framing
from mlmoc_core.analysis.population.sequence import FLAG_LABELS
from mlmoc_core.analysis.study import Study
from mlmoc_core.export import remarks
from mlmoc_core.export.charts.chart import ChartLayer, Mark, equalled
from mlmoc_core.export.charts.population import candidate_layers, isochrone_layers
from mlmoc_core.export.paper.layers import draw_layer
from mlmoc_core.export.paper.sheet import Sheet
from mlmoc_core.export.paper.stars import FIELD_COLOUR, StarPanels

# Unreliable colours have no mark, as hundreds of faint members have them and the marks would hide the sequence.
_FLAG_MARKS: dict[str, Mark] = {"off_sequence": "cross", "white_dwarf_candidate": "diamond"}


def has_diagram(study: Study) -> bool:
    """Say whether any star has both a colour and a magnitude. If none has, the figure has three panels."""
    colour, magnitude = DiagramAxes.of(study).axes(study.result.stars).values()
    return bool(np.isfinite(colour.values + magnitude.values).any())


def draw_overview(sheet: Sheet, study: Study, title: str) -> None:
    """Draw the sky, proper motion, parallax and colour-magnitude panels on a sheet, and arrange it."""
    result = study.result
    axes = astrometric_axes(result.stars) | DiagramAxes.of(study).axes(result.stars)
    spans = framing(result, axes)
    panels, box = StarPanels(sheet, study), result.fit.box
    panels.scatter(axes["east"], axes["north"], equalled(spans["east"], spans["north"]))
    motion = panels.scatter(axes["pmra"], axes["pmdec"], equalled(spans["pmra"], spans["pmdec"]))
    near = panels.field if box is None else panels.field[box.holds_rows(result.stars, motion_only=True)[panels.field]]
    parallax = panels.histogram(axes["parallax"], spans["parallax"], near)
    if box is not None:
        if len(near):
            sheet.key["Field in the motion window"] = Patch(color=FIELD_COLOUR)
        (left, bottom, nearest), (right, top, farthest) = box.low, box.high
        window = ChartLayer(
            "dashes", [left, right, right, left, left], [bottom, bottom, top, top, bottom], "Windows", 2
        )
        draw_layer(sheet, motion, window)
        draw_layer(sheet, parallax, ChartLayer("rules", [nearest, farthest], tone=2))
    if has_diagram(study):
        colour, magnitude = axes["colour"], axes["magnitude"]
        diagram = panels.scatter(colour, magnitude, (spans["colour"], spans["magnitude"]))
        for make in (_flag_layers, candidate_layers, isochrone_layers):
            for layer in make(study, colour, magnitude):
                draw_layer(sheet, diagram, layer)
    panels.explain_colours()
    sheet.arrange(title, remarks.on_fit(study), shape=1, n_columns=2)


def _flag_layers(study: Study, colour: Axis, magnitude: Axis) -> list[ChartLayer]:
    """Describe the marks of the members whose photometry is odd."""
    flagged = study.photometric_flags.by_first_flag() if study.photometric_flags else {}
    labels = {name: label[0].upper() + label[1:] for name, label in FLAG_LABELS.items()}
    return [
        ChartLayer(_FLAG_MARKS[name], colour.values[rows], magnitude.values[rows], labels[name], tone=1)
        for name, rows in flagged.items()
        if len(rows) and name in _FLAG_MARKS
    ]
