"""Every figure is drawn for very different clusters, and the boxes of its texts are measured."""

import re
from functools import cache
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from mlmoc_core import Pipeline, Settings, recovery, stability
from mlmoc_core.analysis.kinematics.orbit import DURATION_MYR
from mlmoc_core.export.charts import members as charts
from mlmoc_core.export.charts.chart import Chart, ChartLayer
from mlmoc_core.export.figures import chart_bytes, figure_files
from mlmoc_core.export.prose import methods_paragraph
from mlmoc_core.export.report import report_bytes
from mlmoc_core.sky.leapfrog import STEP_MYR
from tests.core.export.studies import REAL, SIMULATED, real_study, simulated_study

# A journal's column and page, and the smallest letters that it takes.
WIDTHS_IN, MOST_HEIGHT_IN, LEAST_FONT_PT = (3.46, 7.1), 9, 8
# Axes that are narrower than this are a colour bar, which has one axis.
COLOUR_BAR_IN = 0.3


class Drawn:
    """What is on a figure, as Matplotlib's renderer draws it."""

    def __init__(self, figure):
        self.figure, self._texts, draw = figure, [], Text.draw

        def note_and_draw(text, renderer):
            if text.get_visible() and text.get_text():
                self._texts.append(text)
            draw(text, renderer)

        # A figure also holds the labels of ticks that are out of view, so the texts are noted as they are drawn.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Text, "draw", note_and_draw)
            FigureCanvasAgg(figure).draw()
        self.words = " ".join(" ".join(text.get_text() for text in self._texts).split())
        self.faults = [*self._faults_of_texts(), *self._faults_of_axes()]

    def _faults_of_texts(self):
        figure = self.figure
        boxes = [(repr(text.get_text()), text.get_window_extent()) for text in dict.fromkeys(self._texts)]
        keys = [*figure.legends, *filter(None, (panel.get_legend() for panel in figure.axes))]
        for (one, box), (other, other_box) in combinations(boxes, 2):
            if box.overlaps(other_box):
                yield f"{one} overlaps {other}"
        for name, box in boxes + [("the legend", key.get_window_extent()) for key in keys]:
            if not all(figure.bbox.contains(*corner) for corner in box.corners()):
                yield f"{name} is clipped"
            # Stars can lie anywhere in a panel, so no text may be in one.
            if any(box.overlaps(panel.bbox) for panel in figure.axes):
                yield f"{name} lies on the data"
        yield from (f"{text.get_text()!r} is too small" for text in self._texts if text.get_fontsize() < LEAST_FONT_PT)

    def _faults_of_axes(self):
        width_in, height_in = self.figure.get_size_inches()
        if width_in not in WIDTHS_IN or height_in > MOST_HEIGHT_IN:
            yield f"it is {width_in} by {height_in} inches"
        for panel in self.figure.axes:
            is_colour_bar = panel.bbox.width < COLOUR_BAR_IN * self.figure.dpi
            for axis in [panel.yaxis] if is_colour_bar else [panel.xaxis, panel.yaxis]:
                labels = [text.get_text() for text in axis.get_ticklabels(which="both") if text in self._texts]
                if len(set(labels)) < max(len(labels), 2) or axis.label not in self._texts:
                    yield f"the axis {axis.get_label_text()!r} has the labels {labels}"


def drawn_by(make):
    """Call a function that makes figures, and give what it returns and each figure as it would be saved."""
    figures = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(Drawn(figure)))
        return make(), figures


@cache
def figures_of(study):
    files, figures = drawn_by(lambda: figure_files(study, "png"))
    return dict(zip(files, figures, strict=True))


def faults_in(figures):
    return [f"{name}: {fault}" for name, drawn in figures.items() for fault in drawn.faults]


@pytest.mark.slow
@pytest.mark.parametrize("kind", SIMULATED)
def test_the_figures_of_a_simulated_field_are_fit_to_print(kind):
    assert faults_in(figures_of(simulated_study(kind))) == []


@pytest.mark.parametrize("kind", REAL)
def test_the_figures_of_a_real_field_are_fit_to_print(data, kind):
    assert faults_in(figures_of(real_study(data, kind))) == []


def test_the_charts_of_the_trials_are_fit_to_print(small):
    pipeline = Pipeline(small)
    made = charts.stability(stability(pipeline, Settings(method="mlmoc")))
    made["recovery"] = charts.recovery(recovery(pipeline, Settings(), n_trials=1))
    made["one band"] = charts.recovery(pd.DataFrame({"g_mag": [15.0], "recovered": 1.0, "contamination": np.nan}))
    assert len(made) == 6
    _, figures = drawn_by(lambda: [chart_bytes(chart, "pdf") for chart in made.values()])
    assert faults_in(dict(zip(made, figures, strict=True))) == []
    counts = np.concatenate([drawn.figure.axes[0].get_yticks() for drawn in figures[:4]])
    assert not (counts % 1).any()


@pytest.mark.slow
def test_a_rejected_fit_is_neither_drawn_nor_given_as_a_result():
    study = simulated_study("poor fit")
    figures = figures_of(study)
    assert not {"age_posterior", "age_extinction", "metallicity_distance", "mass_function"} & set(figures)
    assert [layer.kind for layer in charts.CHARTS["isochrone"](study).layers] == ["dots"]
    for name in ("overview", "isochrone"):
        assert "The isochrone fit is rejected" in figures[name].words
        assert not re.search("Isochrone|log age|Fitted", figures[name].words)
    page = report_bytes(study).decode()
    assert "fitted down to" not in page
    assert "fit is rejected" in re.search('id="isochrones">([^<]*)', page)[1]
    assert "fit is rejected" in methods_paragraph(study)


@pytest.mark.slow
def test_an_isochrone_that_the_user_placed_wrongly_is_shown_as_rejected_with_only_the_fixed_value():
    for name in ("overview", "isochrone"):
        words = figures_of(simulated_study("wrong age"))[name].words
        assert "Rejected isochrone" in words
        assert "Fixed, not fitted: log age 8.00." in words
        assert not re.search(r"A\(V\)|Fitted|Others that fit", words)


@pytest.mark.slow
def test_each_figure_of_the_fit_says_what_was_fixed():
    figures = figures_of(simulated_study("fixed values"))
    for name in ("overview", "isochrone", "age_extinction", "metallicity_distance", "mass_function"):
        assert "Fixed, not fitted: log age 9.60, [M/H] +0.00, distance 870 pc, binary" in figures[name].words
    assert "Fitted: A(V)" in figures["overview"].words


@pytest.mark.slow
def test_every_figure_of_simulated_stars_says_so():
    assert all("Simulated data" in drawn.words for drawn in figures_of(simulated_study("near")).values())


def test_stragglers_and_binaries_are_marked_on_both_diagrams(data):
    study = real_study(data, "old")
    marked = {"Blue straggler candidates": study.stragglers, "Likely binaries": study.binaries}
    for name in ("overview", "isochrone"):
        drawn = figures_of(study)[name]
        g_mags = [np.asarray(line.get_ydata()).tolist() for panel in drawn.figure.axes for line in panel.lines]
        for label, found in marked.items():
            assert label in drawn.words
            assert study.result.stars["phot_g_mean_mag"][found.candidates].tolist() in g_mags


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "start"), [("near", "Birth"), ("old, with a long name", "1 Gyr ago")])
def test_the_orbit_fills_its_panel_and_is_labelled(kind, start):
    study = simulated_study(kind)
    drawn = figures_of(study)["orbit_above"]
    assert all(label in drawn.words for label in ("Sun", "Galactic centre", "Now", "Motion", start))
    (panel,) = drawn.figure.axes
    across, up = np.ptp(panel.transData.transform(study.orbit.track_pc[:, :2] / 1000), axis=0)
    assert min(across / panel.bbox.width, up / panel.bbox.height) > 0.75
    assert panel.bbox.width / np.ptp(panel.get_xlim()) == pytest.approx(panel.bbox.height / np.ptp(panel.get_ylim()))

    layers = {layer.label: layer for layer in charts.CHARTS["orbit_above"](study).layers}
    (x_kpc, tip_x_kpc), (y_kpc, tip_y_kpc) = layers["Motion"].x, layers["Motion"].y
    assert x_kpc * tip_y_kpc - y_kpc * tip_x_kpc < 0  # clockwise
    ago_myr = min(10 ** (study.isochrone_fit.log_age.value - 6), DURATION_MYR)
    then_kpc = study.orbit.track_pc[round(ago_myr / STEP_MYR), :2] / 1000
    assert [*layers[start].x, *layers[start].y] == pytest.approx(then_kpc, abs=0.15)


def test_the_users_own_style_does_not_reach_a_figure():
    chart = Chart("", "x", "y", (ChartLayer("line", [0, 1], [0, 1], "Line"),))
    with matplotlib.rc_context({"savefig.bbox": "tight", "axes.labelsize": 30, "figure.autolayout": True}):
        styled = chart_bytes(chart, "png")
    assert styled == chart_bytes(chart, "png")
