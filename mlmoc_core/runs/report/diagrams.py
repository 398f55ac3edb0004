"""Pages of panels for each cluster: colour-magnitude diagrams, and the four views of Figure 11 of the ML-MOC paper."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import findfont, get_font

from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.export.charts.chart import ChartLayer, equalled
from mlmoc_core.export.paper.layers import TONES, dot_area_pt2, draw_layer
from mlmoc_core.export.paper.sheet import Scale, Sheet
from mlmoc_core.models.extinction import dimmed
from mlmoc_core.models.stages import GIANT_TIP_POINT
from mlmoc_core.runs.catalogue import MEMBER_COLUMNS
from mlmoc_core.runs.report.drawing import PlannedFigure, span_of
from mlmoc_core.runs.report.sample import ReportedCluster, Sample
from mlmoc_core.sky.geometry import SkyPoint, distance_modulus_mag

# Four views of each of more clusters than this would take minutes to draw, and fill hundreds of pages.
MOST_WITH_FOUR_VIEWS = 50
_COLUMNS, _DIAGRAM_ROWS, _VIEW_ROWS = 4, 4, 4
_DIAGRAM_SHAPE = 1.2
# A panel here has about this share of the area of a figure's own, and so have its dots.
_DOT_SHARE = 0.3
_PARALLAX_BARS = 25
# A few members with large errors would squeeze the rest, so this share at each end may lie outside a panel.
_TAIL_SHARE = 0.005
_LONGEST_LABEL = 44
_DIAGRAMS = (
    "Colour-magnitude diagrams of the members, numbered as in the tables. A solid line is the fitted isochrone. A"
    " dashed one is no fit of the age: it is drawn at the age's limit, or at an age that was held fixed. Where the fit"
    " was rejected, or gives no age, none is drawn."
)
_VIEWS = (
    "The members of each cluster on the sky about its centre, in proper motion, in parallax, and in colour and"
    " magnitude, with isochrones as in the figure before. Field stars are not shown."
)


def cluster_pages(sample: Sample) -> list[PlannedFigure]:
    """Plan the pages of colour-magnitude diagrams and, unless the clusters are very many, those of their four views."""
    pages = _paged("diagrams", _DIAGRAMS, sample, _COLUMNS * _DIAGRAM_ROWS, _draw_diagrams)
    if len(sample) <= MOST_WITH_FOUR_VIEWS:
        pages += _paged("views", _VIEWS, sample, _VIEW_ROWS, _draw_views)
    return pages


def _paged(
    name: str, caption: str, sample: Sample, per_page: int, draw: Callable[[Sample, Sheet], None]
) -> list[PlannedFigure]:
    return [
        PlannedFigure(f"{name}_{page:02}", "" if start else caption, partial(draw, sample[start : start + per_page]))
        for page, start in enumerate(range(0, len(sample), per_page), start=1)
    ]


def _draw_diagrams(some: Sample, sheet: Sheet) -> None:
    for cluster in some:
        _add_diagram(sheet, cluster, f"{_title(cluster)}\n")
    sheet.arrange("", "", _DIAGRAM_SHAPE, _COLUMNS)


def _draw_views(some: Sample, sheet: Sheet) -> None:
    for cluster in some:
        stars = {name: cluster.members[name].to_numpy(float) for name in ("probability", *MEMBER_COLUMNS)}
        centre = SkyPoint(cluster.values["ra"], cluster.values["dec"])
        east_deg, north_deg = centre.offsets_deg(stars["ra"], stars["dec"]).T
        east, north = equalled(span_of(east_deg), span_of(north_deg))
        sky = sheet.add_panel(Scale("East (deg)", east, flipped=True), Scale("North (deg)", north), _title(cluster))
        _add_dots(sky, east_deg, north_deg)
        pmra, pmdec = equalled(span_of(stars["pmra"], _TAIL_SHARE), span_of(stars["pmdec"], _TAIL_SHARE))
        count = f"{len(cluster.members):,} members" if len(cluster.members) else "No member table"
        motion = sheet.add_panel(Scale("pmra (mas/yr)", pmra), Scale("pmdec (mas/yr)", pmdec), count)
        _add_dots(motion, stars["pmra"], stars["pmdec"])
        parallax = span_of(stars["parallax"], _TAIL_SHARE)
        counts, edges = np.histogram(stars["parallax"], _PARALLAX_BARS, parallax)
        height = Scale("Stars", AxisRange(0, 1.1 * max(counts.max(), 1)), whole=True)
        sheet.add_panel(Scale("Parallax (mas)", parallax), height).stairs(counts, edges, fill=True, color=TONES[0])
        _add_diagram(sheet, cluster, "")
    sheet.arrange("", "", 1, _COLUMNS)


def _add_dots(panel: Axes, x: np.ndarray, y: np.ndarray) -> None:
    size_pt = np.sqrt(_DOT_SHARE * dot_area_pt2(len(x)))
    panel.plot(x, y, "o", markersize=size_pt, markeredgewidth=0, color=TONES[0], zorder=1)


def _add_diagram(sheet: Sheet, cluster: ReportedCluster, title: str) -> None:
    """Add a cluster's colour-magnitude diagram, under a title that goes on to say what its isochrone stands for."""
    colour, g_mag = cluster.members[["bp_rp", "phot_g_mean_mag"]].astype(float).dropna().to_numpy().T
    if not len(colour):
        title += "No colours in the input" if len(cluster.members) else "No member table"
    else:
        title += _on_age(cluster)
    x, y = Scale("BP − RP (mag)", span_of(colour)), Scale("G (mag)", span_of(g_mag), flipped=True)
    panel = sheet.add_panel(x, y, title)
    if not len(colour):
        panel.set_axis_off()
        return
    _add_dots(panel, colour, g_mag)
    if line := isochrone_line(cluster):
        draw_layer(sheet, panel, line)


def _on_age(cluster: ReportedCluster) -> str:
    if (age := cluster.estimate("log_age")) is None:
        if cluster.isochrone.get("fault"):
            return "Isochrone fit rejected"
        return "Age not measured" if cluster.isochrone else "No isochrone fit"
    sign = "<" if age.is_upper_limit else ">" if age.is_lower_limit else "="
    return f"log t {sign} {age.value:.2f}" + " (fixed)" * age.is_fixed


def isochrone_line(cluster: ReportedCluster) -> ChartLayer | None:
    """Rebuild a cluster's isochrone as it is seen, dashed unless its age was measured. A rejected fit has none."""
    age, stored = cluster.estimate("log_age"), cluster.isochrone
    metallicity, av_mag, distance_pc = map(stored.get, ("metallicity", "extinction_av_mag", "distance_pc"))
    if cluster.grid is None or age is None or stored.get("fault") or av_mag is None or distance_pc is None:
        return None
    # The first searches stored a metallicity only where it was measured. Clusters of the disc are nearly solar.
    track = cluster.grid.at(age.value, metallicity or 0.0)
    seen = dimmed(track.magnitudes, av_mag) + distance_modulus_mag(distance_pc)
    g_mag, bp_mag, rp_mag = np.insert(seen, GIANT_TIP_POINT + 1, np.nan, axis=1)  # the track leaps there
    if age.is_limit or age.is_fixed:
        return ChartLayer("dashes", bp_mag - rp_mag, g_mag, "Isochrone at a limit or a fixed age", tone=1)
    return ChartLayer("line", bp_mag - rp_mag, g_mag, "Fitted isochrone", tone=1)


def _title(cluster: ReportedCluster) -> str:
    """Give a cluster's number, label and flags, with a question mark for each letter that the font lacks."""
    font = get_font(findfont("STIXGeneral"))
    label = "".join(letter if font.get_char_index(ord(letter)) else "?" for letter in " ".join(cluster.label.split()))
    if len(label) > _LONGEST_LABEL:
        label = f"{label[: _LONGEST_LABEL - 1]}…"
    return f"{cluster.number}. {label}" + (f" ({', '.join(cluster.flags)})" if cluster.flags else "")
