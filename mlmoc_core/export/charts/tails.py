"""Plots of a cluster's tidal tails and corona, as plain data."""

import numpy as np

from mlmoc_core.analysis.structure.tails import BOUND, CORONA, LEADING, TRAILING, TailParts
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.charts.chart import Chart, ChartLayer, ChartStars, histogram
from mlmoc_core.sky.leapfrog import PC_MYR_PER_KM_S, Particles, advance

_TONES = {CORONA: 3, LEADING: 1, TRAILING: 2, BOUND: 0}
# The orbit is drawn through this many points, as far as the members go, and at least this many Jacobi radii.
_ORBIT_POINTS, _LEAST_RADII = 21, 3.0
_CIRCLE_RAD = np.linspace(0, 2 * np.pi, 49)
_BAR_PC = 10.0
_SEEN_FROM = {
    (0, 1): "from the north Galactic pole. The Galactic centre is to the right",
    (1, 2): "from the Galactic centre's side",
}


def _points(parts: TailParts, x: np.ndarray, y: np.ndarray) -> tuple[list[ChartLayer], ChartStars]:
    """Give a layer for each part's members, and all of them as the stars that can be selected."""
    shown = parts.is_member & np.isfinite(x + y)
    chosen = {part: shown & (parts.part == part) for part in _TONES}
    layers = [
        ChartLayer("dots", x[own], y[own], part.capitalize(), _TONES[part]) for part, own in chosen.items() if own.any()
    ]
    return layers, ChartStars(parts.rows[shown], x[shown], y[shown])


def _in_space(study: Study, across: int, up: int) -> Chart | None:
    if (parts := study.tails) is None:
        return None
    cluster, radius_pc = parts.progenitor, parts.jacobi_radius_pc
    layers, stars = _points(parts, parts.states[:, across], parts.states[:, up])
    reach_pc = np.fmax.reduce(np.abs(parts.along_pc[parts.is_member]), initial=_LEAST_RADII * radius_pc)
    times_myr = np.linspace(-1, 1, _ORBIT_POINTS) * reach_pc / np.linalg.norm(cluster.velocity_km_s) / PC_MYR_PER_KM_S
    start = Particles(*(np.tile(each, (_ORBIT_POINTS, 1)) for each in (cluster.position_pc, cluster.velocity_km_s)))
    orbit_pc = (advance(start, times_myr).position_pc - cluster.position_pc).T
    layers += [
        ChartLayer("dashes", orbit_pc[across], orbit_pc[up], "Orbit"),
        ChartLayer("arrow", orbit_pc[across, -2:], orbit_pc[up, -2:]),
        ChartLayer("line", radius_pc * np.cos(_CIRCLE_RAD), radius_pc * np.sin(_CIRCLE_RAD), "Jacobi radius", tone=1),
    ]
    caption = f"The members in space, {_SEEN_FROM[across, up]}."
    x_label, y_label = (f"{'XYZ'[axis]} from the cluster (pc)" for axis in (across, up))
    return Chart(caption, x_label, y_label, tuple(layers), equal=True, stars=stars)


def from_above(study: Study) -> Chart | None:
    """Plot the members in Galactocentric X and Y, with the orbit and the Jacobi radius."""
    return _in_space(study, 0, 1)


def from_side(study: Study) -> Chart | None:
    """Plot the members in Galactocentric Y and Z, with the orbit and the Jacobi radius."""
    return _in_space(study, 1, 2)


def velocities(study: Study) -> Chart | None:
    """Plot the members' velocities in the plane of the Galaxy, less the cluster's."""
    if (parts := study.tails) is None:
        return None
    layers, stars = _points(parts, parts.states[:, 3], parts.states[:, 4])
    caption = "Velocities relative to the cluster. Where a star has no radial velocity, that part is the model's."
    return Chart(caption, "Along X (km/s)", "Along Y (km/s)", tuple(layers), equal=True, stars=stars)


def density(study: Study) -> Chart | None:
    """Plot a histogram of the unbound members along the orbit, with where the file ends."""
    if (parts := study.tails) is None:
        return None
    shown = parts.is_member & (parts.part != BOUND) & np.isfinite(parts.along_pc)
    along_pc, ends_pc = parts.along_pc[shown], np.multiply(parts.fit.reach_pc, [-1, 1])
    low, high = np.quantile(np.r_[along_pc, ends_pc], [0, 1]) // _BAR_PC
    layers = (
        histogram(along_pc, _BAR_PC * np.arange(low, high + 2)),
        ChartLayer("rules", ends_pc, label="File's reach", tone=1),
    )
    caption = f"The members beyond the Jacobi radius, in steps of {_BAR_PC:g} pc. The leading tail is to the right."
    return Chart(caption, "Along the orbit (pc)", "Members", layers, stars=ChartStars(parts.rows[shown], along_pc))


def sequence(study: Study) -> Chart | None:
    """Plot the colours and magnitudes of the corona and the tails over those of the bound part."""
    if (parts := study.tails) is None:
        return None
    layers, stars = _points(parts, study.result.stars["bp_rp"][parts.rows], parts.g_mag)
    if not layers:
        return None
    caption = "Each part's sequence. Colours counted as evidence, so a match is no independent check."
    label = "G at the cluster's distance (mag)"
    return Chart(caption, "BP − RP (mag)", label, (layers[-1], *layers[:-1]), downward=True, stars=stars)
