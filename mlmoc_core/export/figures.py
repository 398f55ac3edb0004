"""Figures for a paper, as PDF or PNG."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from mlmoc_core.analysis.planes import DiagramAxes, astrometric_axes, framing
from mlmoc_core.analysis.sequence import FLAG_LABELS
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.chart import Chart
from mlmoc_core.export.charts import CHARTS
from mlmoc_core.export.parameters import with_symbols
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.tiers import Tier
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError

FIGURE_FORMATS = ("pdf", "png")
# One column and the whole width of a journal's page.
_COLUMN_IN, _PAGE_IN = 3.46, 7.1
_CHART_HEIGHT_IN, _DIAGRAM_HEIGHT_IN = 2.7, 4.0
# Margins as shares of a figure. Matplotlib's automatic layout would double the time that it takes to draw.
_CHART_MARGINS = {"left": 0.17, "right": 0.96, "bottom": 0.16, "top": 0.96}
_TITLED_CHART_MARGINS = _CHART_MARGINS | {"top": 0.91}
_OVERVIEW_MARGINS = {"left": 0.085, "right": 0.89, "bottom": 0.07, "top": 0.945, "wspace": 0.25, "hspace": 0.2}
_COLOUR_BAR = (0.91, 0.28, 0.015, 0.45)
_TONES, _FIELD = ("#414487", "#d55e00"), "#c4c9d1"
_FLAG_MARKERS = {"off_sequence": "x", "unreliable_colour": "_", "white_dwarf_candidate": "D"}
_MOST_FIELD_STARS = 40_000
# A logarithmic axis that spans fewer powers of ten is also labelled at 2 and 5.
_FEWEST_PLAIN_DECADES = 2.5
_STYLE = {
    "font.family": "STIXGeneral", "mathtext.fontset": "stix", "font.size": 9.5, "legend.fontsize": 8.5,
    "legend.frameon": False, "pdf.fonttype": 42, "savefig.dpi": 300, "axes.linewidth": 0.6, "text.usetex": False,
    "xtick.direction": "in", "ytick.direction": "in", "xtick.top": True, "ytick.right": True,
    "xtick.minor.visible": True, "ytick.minor.visible": True,
}  # fmt: skip
# Matplotlib's style is global, and a server draws for several users.
_drawing = threading.Lock()


def figure_files(subject: Result | Study, file_format: str = "pdf") -> dict[str, bytes]:
    """Draw the four-panel figure, and each diagnostic that the data allow.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    file_format : str
        ``"pdf"`` or ``"png"``.

    Returns
    -------
    dict
        The bytes of each file, by name. The four panels are ``"overview"``.
    """
    study = Study.of(subject)
    charts = {name: chart for name, make in CHARTS.items() if (chart := make(study))}
    files = {name: chart_bytes(chart, file_format, _cluster_title(study)) for name, chart in charts.items()}
    return {"overview": overview(study, file_format)} | files


def write_figures(subject: Result | Study, folder: str | Path, file_format: str = "pdf") -> None:
    """Write the `figure_files`, named after the field.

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


@contextmanager
def _canvas(width_in: float, height_in: float, file_format: str, file: io.BytesIO) -> Iterator[Figure]:
    if file_format not in FIGURE_FORMATS:
        raise MlmocError(f"A figure's format is {' or '.join(FIGURE_FORMATS)}.")
    with _drawing, matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        yield (figure := Figure((width_in, height_in)))
        figure.savefig(file, format=file_format)


def _cluster_title(study: Study) -> str:
    """Empty for a cluster with no name, as a file's name has no place in a paper's figure."""
    return study.name_and_kind if study.match else ""


def _label(panel: Axes, x_label: str, y_label: str) -> None:
    panel.set(xlabel=with_symbols(x_label), ylabel=with_symbols(y_label))


def chart_bytes(chart: Chart, file_format: str, title: str = "") -> bytes:
    """One diagnostic plot, a journal column wide."""
    height_in = _DIAGRAM_HEIGHT_IN if chart.downward else _CHART_HEIGHT_IN
    with _canvas(_COLUMN_IN, height_in, file_format, file := io.BytesIO()) as figure:
        panel = figure.subplots(gridspec_kw=_TITLED_CHART_MARGINS if title else _CHART_MARGINS)
        panel.set_title(title, fontsize="medium", pad=4, parse_math=False)  # a $ in a name is no formula
        for layer in chart.layers:
            x, y, colour = np.asarray(layer.x), np.asarray(layer.y), _TONES[layer.tone]
            if layer.kind == "bars":
                panel.stairs(y, x, fill=True, color=colour, label=layer.label)
            elif layer.kind == "line":
                panel.plot(x, y, color=colour, linewidth=1.2, label=layer.label)
            elif layer.kind == "band":
                panel.plot(x, y, color=colour, linewidth=2.5, alpha=0.25, zorder=0)
            elif layer.kind == "points":
                panel.errorbar(x, y, layer.error, fmt="o", markersize=3, linewidth=0.7, color=colour, label=layer.label)
            elif layer.kind == "dots":
                panel.scatter(x, y, 2, colour, linewidths=0, label=layer.label)
            else:
                for place in x:
                    panel.axvline(place, color=colour, linestyle="--", linewidth=0.9)
        panel.yaxis.set_inverted(chart.downward)
        if chart.equal:
            panel.set_aspect("equal", adjustable="datalim")
        if chart.logarithmic:
            panel.set(xscale="log", yscale="log")
            for axis in (panel.xaxis, panel.yaxis):
                n_decades = np.ptp(np.log10(axis.get_view_interval()))
                if n_decades < _FEWEST_PLAIN_DECADES:
                    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                axis.set_minor_formatter(NullFormatter())
        handles, labels = panel.get_legend_handles_labels()
        if named := dict(zip(labels, handles, strict=True)):
            panel.legend(named.values(), named)
        _label(panel, chart.x_label, chart.y_label)
    return file.getvalue()


def overview(study: Study, file_format: str) -> bytes:
    """Sky, proper motion, parallax, and colour and magnitude, as in figure 11 of the ML-MOC paper."""
    result, stars, box = study.result, study.result.stars, study.result.fit.box
    diagram = DiagramAxes.of(study)
    axes = astrometric_axes(stars) | diagram.axes(stars)
    spans, members = framing(result, axes), result.member_rows
    members = members[np.argsort(np.nan_to_num(result.score[members]), kind="stable")]
    field = stars.usable_rows[~result.member[stars.usable_rows]]
    added = members[result.tier[members] == Tier.ADDED]
    size = float(np.clip(3500 / max(len(members), 1), 2.5, 9))

    with _canvas(_PAGE_IN, 6.3, file_format, file := io.BytesIO()) as figure:
        (sky, motion), (parallax, photometry) = panels = figure.subplots(2, 2, gridspec_kw=_OVERVIEW_MARGINS)
        for panel, x, y in ((sky, "east", "north"), (motion, "pmra", "pmdec"), (photometry, "colour", "magnitude")):
            xs, ys, shown = axes[x].values, axes[y].values, field[:: 1 + len(field) // _MOST_FIELD_STARS]
            panel.scatter(xs[shown], ys[shown], 1, _FIELD, linewidths=0, rasterized=True)
            shades = np.nan_to_num(result.score[members])
            dots = panel.scatter(
                xs[members], ys[members], size, shades, cmap="viridis_r", vmin=0, vmax=1.1, linewidths=0
            )
            panel.scatter(
                xs[added],
                ys[added],
                22,
                _TONES[1],
                marker="x",
                linewidths=0.8,
                label="Added by hand",
            )
            panel.set(xlim=spans[x][:: -1 if axes[x].flipped else 1], ylim=spans[y][:: -1 if axes[y].flipped else 1])
            _label(panel, axes[x].label, axes[y].label)
        for panel in panels.flat:
            panel.set_box_aspect(1)
        _square(sky)
        _square(motion)

        edges = np.linspace(*spans["parallax"], 61)
        near = field if box is None else field[box.holds_rows(stars, motion_only=True)[field]]
        counts = np.histogram(stars["parallax"][members], edges)[0]
        others = "Field" if box is None else "Field in the motion window"
        parallax.stairs(
            counts + np.histogram(stars["parallax"][near], edges)[0], edges, fill=True, color=_FIELD, label=others
        )
        parallax.stairs(counts, edges, fill=True, color=_TONES[0], label=f"Members ({len(members):,})")
        parallax.set(xlim=spans["parallax"], ylim=(0, 1.25 * min(parallax.get_ylim()[1], 3 * counts.max() or np.inf)))
        parallax.legend(loc="upper right")
        _label(parallax, axes["parallax"].label, "Stars")
        if box is not None:
            window: dict[str, Any] = {"color": _TONES[1], "linestyle": "--", "linewidth": 0.7}
            motion.add_patch(Rectangle(tuple(box.low[:2]), *box.widths[:2], fill=False, **window))
            for end in (box.low[2], box.high[2]):
                parallax.axvline(end, ymax=0.8, **window)
        if overlay := study.overlay:
            age = "age not fixed" if overlay.log_age is None else f"log age {overlay.log_age:.2f}"
            about = f"Isochrone: {age}, $A_V$ {overlay.extinction_av_mag:.2f}"
            photometry.plot(*diagram.place(overlay.magnitudes), color=_TONES[1], linewidth=0.8)
            photometry.set_title(about, fontsize="small", color=_TONES[1], loc="right", pad=3)
        _mark_flagged(photometry, study, axes["colour"].values, axes["magnitude"].values)
        if len(added):
            sky.legend(loc="lower left", frameon=True)

        for letter, panel in zip("abcd", panels.flat, strict=True):
            panel.text(0.04, 0.96, f"({letter})", transform=panel.transAxes, va="top")
        if len(members):
            figure.colorbar(dots, figure.add_axes(_COLOUR_BAR), label=result.score_name).ax.set_ylim(0, 1)
        caveats = ["Simulated data" if stars.simulated else "", result.caveat]
        figure.suptitle(". ".join(filter(None, [_cluster_title(study), *caveats])), parse_math=False)
    return file.getvalue()


def _mark_flagged(panel: Axes, study: Study, colour: np.ndarray, magnitude: np.ndarray) -> None:
    kinds = study.photometric_flags.by_first_flag() if study.photometric_flags else {}
    style: dict[str, Any] = {"linestyle": "", "markersize": 3.5, "markeredgewidth": 0.5, "fillstyle": "none"}
    marks = [
        panel.plot(colour[rows], magnitude[rows], marker=_FLAG_MARKERS[name], color=_TONES[1], **style)[0]
        for name, rows in kinds.items()
        if len(rows)
    ]
    labels = [FLAG_LABELS[name][0].upper() + FLAG_LABELS[name][1:] for name, rows in kinds.items() if len(rows)]
    if marks:
        rows = study.result.member_rows
        place = _emptiest_place(panel, colour[rows], magnitude[rows])
        panel.legend(marks, labels, loc=place, fontsize="x-small", handletextpad=0)


def _emptiest_place(panel: Axes, x: np.ndarray, y: np.ndarray) -> Any:
    """Where a legend hides the fewest of these points. Matplotlib's own choice would weigh every field star."""
    across, up = panel.transLimits.transform(np.column_stack([x, y])).T
    hidden = {
        "upper right": (across > 0.55) & (up > 0.8),
        "center right": (across > 0.55) & (abs(up - 0.5) < 0.1),
        "lower left": (across < 0.45) & (up < 0.2),
        "center left": (across < 0.45) & (abs(up - 0.5) < 0.1),
    }
    return min(hidden, key=lambda place: hidden[place].sum())


def _square(panel: Axes) -> None:
    """Widen the narrower axis, so that a square panel has one scale."""
    limits = np.array([panel.get_xlim(), panel.get_ylim()])
    halves = np.sign(np.diff(limits)) * np.abs(np.diff(limits)).max() / 2
    x, y = limits.mean(axis=1, keepdims=True) + halves * [-1, 1]
    panel.set(xlim=x, ylim=y)
