"""Our values against those of the catalogue that named the clusters: a figure, and the statistics in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.export.charts.chart import ChartLayer
from mlmoc_core.export.paper.layers import TONES, dot_area_pt2, draw_layer
from mlmoc_core.export.paper.sheet import Scale, Sheet
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.runs.report.choice import counted
from mlmoc_core.runs.report.drawing import PlannedFigure, span_of
from mlmoc_core.runs.report.sample import Sample, distinct
from mlmoc_core.support.robust import median_and_dispersion

# Each compared quantity's name and unit, on an axis and in a sentence.
_NAMES = {
    "pmra": ("pmra", "mas/yr"),
    "pmdec": ("pmdec", "mas/yr"),
    "parallax": ("parallax", "mas"),
    "log_age": ("log age", "dex"),
    "extinction_av_mag": ("A(V)", "mag"),
    "mass_msun": ("log mass", "dex"),
}
_COLUMNS = 3
# A scatter of fewer differences than this says nothing.
_FEWEST_FOR_SCATTER = 5
_NO_CATALOGUE = (
    "No catalogue of clusters was checked, so there is no comparison. To get one, run the batch or the search again"
    " with a catalogue (see the option catalogue in its help), and then this report."
)


@dataclass(frozen=True)
class _Pair:
    """Our estimate of one quantity of one cluster, and the catalogue's value."""

    ours: Estimate
    theirs: float


def _pairs(sample: Sample) -> dict[str, list[_Pair]]:
    """Pair our measured values and limits with the catalogue's, by quantity, once for each cluster."""
    pairs: dict[str, list[_Pair]] = {}
    for key in _NAMES:
        for cluster in distinct(sample):
            ours, theirs = cluster.estimate(key), cluster.values.get(f"published_{key}")
            if ours is None or ours.is_fixed or theirs is None:
                continue
            if key != "mass_msun":
                pairs.setdefault(key, []).append(_Pair(ours, theirs))
            elif theirs > 0:
                pairs.setdefault(key, []).append(_Pair(ours.converted(np.log10), np.log10(theirs)))
    return pairs


def comparison_text(sample: Sample, catalogue: str) -> str:
    """Say how our values differ from those of the named catalogue, or why they cannot be compared."""
    if not catalogue:
        is_simulated = all(each.is_simulated for each in sample)
        return "The clusters are simulated, so no catalogue has values for them." if is_simulated else _NO_CATALOGUE
    clusters, differences = distinct(sample), []
    for key, pairs in _pairs(sample).items():
        if measured := [pair.ours.value - pair.theirs for pair in pairs if not pair.ours.is_limit]:
            (name, unit), (median, scatter) = _NAMES[key], median_and_dispersion(np.array(measured))
            decimals = 3 if key in KINEMATICS else 2
            spread = f"scatter {scatter:.{decimals}f}, " * (len(measured) >= _FEWEST_FOR_SCATTER)
            size = f"{median:+z.{decimals}f}".replace("-", "−")
            differences.append(f"{size} {unit} in {name} ({spread}{counted(len(measured), 'cluster')})")
    n_known = sum("name" in each.values for each in clusters)
    text = f"Of {counted(len(clusters), 'cluster')}, {n_known:,} matched an entry of {catalogue}."
    if not differences:
        return f"{text} The run holds no values of theirs to compare ours with."
    return (
        f"{text} The median of our value less the catalogue's is {'; '.join(differences)}. Limits and fixed values are"
        " left out, and a scatter is 1.4826 median absolute deviations. A match needs a like proper motion and"
        " parallax, so those cannot differ by much."
    )


def comparison_figures(sample: Sample, catalogue: str) -> list[PlannedFigure]:
    """Plan the figure of our values against the named catalogue's, if there is a pair of them."""
    caption = (
        f"Our values against those of {catalogue}. The astrometry is shown as ours less theirs. Bars are our 68%"
        " intervals, without systematic errors of the astrometry; triangles are limits, and point to the values that"
        " they allow. The dashed line is equality."
    )
    return [PlannedFigure("comparison", caption, partial(_draw, pairs))] if (pairs := _pairs(sample)) else []


def _draw(pairs: dict[str, list[_Pair]], sheet: Sheet) -> None:
    for key, some in pairs.items():
        _add_panel(sheet, key, some)
    sheet.arrange("", "", 1, _COLUMNS)


def _add_panel(sheet: Sheet, key: str, pairs: Sequence[_Pair]) -> None:
    # Astrometry agrees so closely that only its differences can be seen.
    (name, unit), is_difference = _NAMES[key], key in KINEMATICS
    theirs = np.array([pair.theirs for pair in pairs])
    ours, low, high = np.transpose([_with_ends(pair.ours) for pair in pairs]) - is_difference * theirs
    if is_difference:
        x_span, y_span = span_of(theirs), span_of([0, *low, *high])
    else:
        x_span = y_span = span_of([*theirs, *low, *high])
    y_label = f"{'Difference in' if is_difference else 'Our'} {name} ({unit})"
    panel = sheet.add_panel(Scale(f"Catalogue's {name} ({unit})", x_span), Scale(y_label, y_span))
    draw_layer(sheet, panel, ChartLayer("dashes", x_span, (0, 0) if is_difference else x_span, tone=2))
    panel.vlines(theirs, low, high, color=TONES[0], linewidth=0.5, alpha=0.5)
    markers = np.array(["^" if p.ours.is_lower_limit else "v" if p.ours.is_upper_limit else "o" for p in pairs])
    area_pt2 = dot_area_pt2(len(pairs))
    panel.scatter(theirs[markers == "o"], ours[markers == "o"], area_pt2, TONES[0], linewidths=0)
    for marker, label in (("^", "Lower limit"), ("v", "Upper limit")):
        if (is_such := markers == marker).any():
            x, y = theirs[is_such], ours[is_such]
            sheet.key[label] = panel.scatter(x, y, 2 * area_pt2, TONES[1], marker=marker, linewidths=0)


def _with_ends(estimate: Estimate) -> tuple[float, float, float]:
    """Give a value and the two ends of its interval, which are the value itself where it has none."""
    value, error = estimate.value, estimate.error or 0.0
    low, high = estimate.low, estimate.high
    return value, value - error if low is None else low, value + error if high is None else high
