"""Figures for a paper, as PDF or PNG."""

from pathlib import Path

from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.plots import Plot, own_views
from mlmoc_core.export.charts.chart import Chart
from mlmoc_core.export.charts.members import CHARTS
from mlmoc_core.export.paper.layers import draw_chart
from mlmoc_core.export.paper.overview import draw_overview
from mlmoc_core.export.paper.sheet import COLUMN_IN, PAGE_IN, Sheet
from mlmoc_core.export.paper.stars import StarPanels
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.atomic import write_atomically

# The height of a plot over its width. A colour-magnitude diagram is tall.
_CHART_SHAPE, _DIAGRAM_SHAPE = 0.75, 1.2


def figure_files(subject: Result | Study, file_format: str = "pdf") -> dict[str, bytes]:
    """Draw the four-panel figure, each view that the setting ``plots`` asks for, and each diagnostic.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    file_format : str
        ``"pdf"`` or ``"png"``.

    Returns
    -------
    dict
        The bytes of each file, by name. The four panels are ``"overview"``, and the views ``"view_1"`` and so on.
    """
    study = Study.of(subject)
    charts = {name: chart for name, make in CHARTS.items() if (chart := make(study))}
    files = {"overview": overview(study, file_format)}
    for number, plot in enumerate(own_views(study).plots, start=1):
        files[f"view_{number}"] = own_view(study, plot, file_format)
    return files | {name: chart_bytes(chart, file_format, _title(study)) for name, chart in charts.items()}


def write_figures(subject: Result | Study, folder: str | Path, file_format: str = "pdf") -> None:
    """Write the four-panel figure and each diagnostic into a folder, in files named after the field.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    folder : str or pathlib.Path
        It is made if need be.
    file_format : str
        ``"pdf"`` or ``"png"``.
    """
    # Not after the cluster: a script must find the files whether or not a catalogue is at hand.
    stem = Study.of(subject).result.stars.file_stem
    for name, data in figure_files(subject, file_format).items():
        write_atomically(Path(folder, f"{stem}_{name}.{file_format}"), data, make_folder=True)


def chart_bytes(chart: Chart, file_format: str, title: str = "") -> bytes:
    """Draw one diagnostic plot, a journal's column wide."""
    with Sheet.in_style(COLUMN_IN) as sheet:
        draw_chart(sheet, chart)
        sheet.arrange(title, chart.remark, 1 if chart.equal else _DIAGRAM_SHAPE if chart.downward else _CHART_SHAPE)
        return sheet.to_bytes(file_format)


def overview(study: Study, file_format: str) -> bytes:
    """Draw the sky, proper motion, parallax and the colour-magnitude diagram, a journal's page wide."""
    with Sheet.in_style(PAGE_IN) as sheet:
        draw_overview(sheet, study, _title(study))
        return sheet.to_bytes(file_format)


def own_view(study: Study, plot: Plot, file_format: str) -> bytes:
    """Draw a view that the user asked for, a journal's column wide."""
    with Sheet.in_style(COLUMN_IN) as sheet:
        panels, spans = StarPanels(sheet, study, plot.has_place), plot.spans(study.result)
        if plot.y is None:
            panels.histogram(plot.x, spans[0], panels.field)
        else:
            panels.scatter(plot.x, plot.y, (spans[0], spans[1]))
            panels.explain_colours()
        sheet.arrange(_title(study), "", _CHART_SHAPE if plot.y is None else 1)
        return sheet.to_bytes(file_format)


def _title(study: Study) -> str:
    """Name the cluster, and say if it is simulated or unconfirmed. A file's name has no place in a paper's figure."""
    name = study.name_and_kind if study.match else ""
    simulated = "Simulated data" if study.result.stars.simulated and not study.match else ""
    return ". ".join(filter(None, [name, simulated, study.result.caveat]))
