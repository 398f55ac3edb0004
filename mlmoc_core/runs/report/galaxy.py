"""The figure of where the clusters lie in the Galaxy."""

from functools import partial

import numpy as np

from mlmoc_core.export.charts.chart import ChartLayer, equalled
from mlmoc_core.export.paper.layers import TONES, dot_area_pt2, draw_layer
from mlmoc_core.export.paper.sheet import Scale, Sheet
from mlmoc_core.runs.report.choice import counted
from mlmoc_core.runs.report.drawing import PlannedFigure, span_of
from mlmoc_core.runs.report.sample import ReportedCluster, Sample, distinct
from mlmoc_core.sky.galaxy import SUN_POSITION_PC, galactocentric_position_pc, to_galactic_deg
from mlmoc_core.sky.geometry import SkyPoint

# Each class of age has a colour and a shape, so that a print without colour keeps them apart.
_AGE_CLASSES = {
    "Under 100 Myr": (TONES[2], "o"),
    "100 Myr to 1 Gyr": (TONES[3], "s"),
    "Over 1 Gyr": (TONES[1], "D"),
    "Age not measured": ("grey", "X"),
}
_LOG_AGE_EDGES = (8, 9)


def galaxy_figure(sample: Sample) -> PlannedFigure:
    """Plan the figure of the clusters on the sky, from above the Galaxy and from its side."""
    clusters = distinct(sample)
    caption = (
        "The clusters (a) on the sky, (b) from the north Galactic pole, with the Galactic centre at the origin, and"
        " (c) in Galactocentric radius and height above the plane. Distances are those of the isochrone fit where"
        " there is one, and else from the parallax."
    )
    if n_unplaced := sum(np.isnan(_distance_pc(each)) for each in clusters):
        caption += f" Without a distance, and so only in (a): {counted(n_unplaced, 'cluster')}."
    return PlannedFigure("galaxy", caption, partial(_draw, clusters))


def _distance_pc(cluster: ReportedCluster) -> float:
    distance = cluster.estimate("isochrone_distance_pc") or cluster.estimate("distance_pc")
    return np.nan if distance is None or distance.is_limit else distance.value


def _age_class(cluster: ReportedCluster) -> int:
    age = cluster.estimate("log_age")
    if age is None or age.is_limit or age.is_fixed:
        return len(_AGE_CLASSES) - 1
    return int(np.searchsorted(_LOG_AGE_EDGES, age.value))


def _draw(clusters: Sample, sheet: Sheet) -> None:
    centres = [SkyPoint(each.values["ra"], each.values["dec"]) for each in clusters]
    l_deg, b_deg = to_galactic_deg([each.ra_deg for each in centres], [each.dec_deg for each in centres])
    places_pc = [galactocentric_position_pc(at, _distance_pc(each)) for at, each in zip(centres, clusters, strict=True)]
    x_kpc, y_kpc, z_kpc = np.transpose(places_pc) / 1000
    r_kpc = np.hypot(x_kpc, y_kpc)
    sun_x, sun_y, sun_z = SUN_POSITION_PC / 1000

    sky = sheet.add_panel(Scale("l (deg)", span_of(l_deg), flipped=True), Scale("b (deg)", span_of(b_deg)))
    x_span, y_span = equalled(span_of([sun_x, *x_kpc]), span_of([sun_y, *y_kpc]))
    above = sheet.add_panel(Scale("X (kpc)", x_span), Scale("Y (kpc)", y_span))
    side = sheet.add_panel(Scale("R (kpc)", span_of([-sun_x, *r_kpc])), Scale("Z (kpc)", span_of([sun_z, *z_kpc])))
    classes, area_pt2 = np.array([_age_class(each) for each in clusters]), 1.5 * dot_area_pt2(len(clusters))
    for number, (label, (colour, marker)) in enumerate(_AGE_CLASSES.items()):
        if (rows := classes == number).any():
            for panel, x, y in ((sky, l_deg, b_deg), (above, x_kpc, y_kpc), (side, r_kpc, z_kpc)):
                sheet.key[label] = panel.scatter(x[rows], y[rows], area_pt2, colour, marker=marker, linewidths=0)
    draw_layer(sheet, above, ChartLayer("sun", [sun_x], [sun_y], "Sun"))
    draw_layer(sheet, side, ChartLayer("sun", [-sun_x], [sun_z]))
    sheet.arrange("Simulated data" * all(each.is_simulated for each in clusters), "", 1, 3)
