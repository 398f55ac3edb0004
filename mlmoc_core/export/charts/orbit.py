"""Plots of a cluster's orbit, and of its members beside that orbit, as plain data."""

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.orbit import DURATION_MYR
from mlmoc_core.analysis.study import Study
from mlmoc_core.export import remarks
from mlmoc_core.export.charts.chart import Chart, ChartLayer, Kind
from mlmoc_core.sky.galaxy import SUN_POSITION_PC

# The arrow of the cluster's motion is this share of the orbit's extent long.
_ARROW_SHARE = 0.2
# The view from the side shows the Sun only within this share of the orbit's width, so that the orbit stays large.
_SUN_REACH_SHARE = 0.4
# The arrow among the members reaches as far out as this share of them.
_REACHED_SHARE = 0.98
_PAST = f"The orbit over the past {DURATION_MYR / 1000:g} Gyr"
_DOUBT = "The model has no bar or spiral arms, so the orbit's extent is surer than its path."


def orbit_from_above(study: Study) -> Chart | None:
    """Plot the orbit in Galactocentric X and Y, with the cluster, the Sun and the Galactic centre."""
    if study.orbit is None:
        return None
    track_kpc = study.orbit.track_pc[:, :2] / 1000
    layers = (
        *_track_layers(track_kpc, _age_myr(study)),
        ChartLayer("sun", SUN_POSITION_PC[:1] / 1000, SUN_POSITION_PC[1:2] / 1000, "Sun", tone=2),
        ChartLayer("plus", [0], [0], "Galactic centre"),
    )
    caption = f"{_PAST}, from the north Galactic pole. The Galaxy turns clockwise. {_DOUBT}"
    return Chart(caption, "X (kpc)", "Y (kpc)", layers, equal=True, remark=remarks.on_fixed_values_in_use(study))


def orbit_from_side(study: Study) -> Chart | None:
    """Plot the orbit in Galactocentric radius and height, with the cluster, and the Sun if that is near."""
    if study.orbit is None:
        return None
    x_kpc, y_kpc, z_kpc = study.orbit.track_pc.T / 1000
    radius_kpc = np.hypot(x_kpc, y_kpc)
    layers = _track_layers(np.column_stack([radius_kpc, z_kpc]), _age_myr(study))
    sun_radius_kpc, _, sun_z_kpc = np.abs(SUN_POSITION_PC) / 1000
    remark, reach_kpc = remarks.on_fixed_values_in_use(study), _SUN_REACH_SHARE * np.ptp(radius_kpc)
    if radius_kpc.min() - reach_kpc < sun_radius_kpc < radius_kpc.max() + reach_kpc:
        layers.append(ChartLayer("sun", [sun_radius_kpc], [sun_z_kpc], "Sun", tone=2))
    else:
        remark = f"The Sun is outside the plot, at R = {sun_radius_kpc:.1f} kpc. {remark}".strip()
    caption = f"{_PAST}, in radius and in height above the plane. {_DOUBT}"
    return Chart(caption, "Galactocentric R (kpc)", "Z (kpc)", tuple(layers), remark=remark)


def _age_myr(study: Study) -> Estimate | None:
    """Give the age if it tells where on the track the cluster was born. A limit, or a great age, does not."""
    log_age = study.isochrone_fit.log_age if study.isochrone_fit else None
    if log_age is None or log_age.is_limit:
        return None
    age_myr = log_age.converted(lambda end: 10 ** (end - 6))
    return age_myr if age_myr.value < DURATION_MYR else None


def _track_layers(track_kpc: np.ndarray, age_myr: Estimate | None) -> list[ChartLayer]:
    """Describe a track, whose rows run from now backwards, with its two ends and the direction of the motion."""
    ago_myr, now_kpc = np.linspace(0, DURATION_MYR, len(track_kpc)), track_kpc[0]
    first = int(np.searchsorted(ago_myr, age_myr.value)) if age_myr else len(track_kpc) - 1
    step_kpc = now_kpc - track_kpc[1]
    tip_kpc = now_kpc + _ARROW_SHARE * step_kpc / np.linalg.norm(step_kpc / np.ptp(track_kpc, axis=0))

    def layer(kind: Kind, points_kpc: np.ndarray, label: str, tone: int = 0) -> ChartLayer:
        return ChartLayer(kind, points_kpc[:, 0], points_kpc[:, 1], label, tone)

    layers = [
        layer("line", track_kpc[: first + 1], "Orbit"),
        layer("star", track_kpc[:1], "Now", tone=1),
        layer("arrow", np.array([now_kpc, tip_kpc]), "Motion", tone=1),
        layer("square", track_kpc[[first]], "Birth" if age_myr else f"{DURATION_MYR / 1000:g} Gyr ago", tone=3),
    ]
    if age_myr and age_myr.low and age_myr.high:
        is_possible = (ago_myr >= age_myr.low) & (ago_myr <= age_myr.high)
        layers.append(layer("band", track_kpc[is_possible], "Age's 68% interval", tone=3))
    if age_myr:
        layers.append(layer("dashes", track_kpc[first:], "Before birth"))
    return layers


def tails(study: Study) -> Chart | None:
    """Plot the members in parsecs around the centre, with an arrow along the orbit."""
    if study.relative is None:
        return None
    east_pc, north_pc = study.relative.offsets_pc.T
    # West is to the right, as on the sky.
    layers = [ChartLayer("dots", -east_pc, north_pc, "Members")]
    caption = "The members at the cluster's distance, with north up and east to the left."
    if direction_deg := study.orbit_direction_deg:
        ends_pc = np.quantile(np.hypot(east_pc, north_pc), _REACHED_SHARE) * np.array([-1, 1])
        angle_rad = np.radians(direction_deg.value)
        motion = -ends_pc * np.sin(angle_rad), ends_pc * np.cos(angle_rad)
        layers.append(ChartLayer("arrow", *motion, "Motion around the Galaxy", tone=1))
        caption += " Tidal tails roughly follow the arrow."
    return Chart(
        caption, "West (pc)", "North (pc)", tuple(layers), equal=True, remark=remarks.on_fixed_values_in_use(study)
    )
