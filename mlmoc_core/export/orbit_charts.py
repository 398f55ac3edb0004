"""Plots of a cluster's orbit, and of its members beside that orbit, as plain data."""

import numpy as np

from mlmoc_core.analysis.orbit import DURATION_MYR
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.chart import Chart, Layer
from mlmoc_core.sky.galaxy import SUN_POSITION_PC

# A track is drawn through one in this many of its steps.
_THINNING = 2
# The orbit is drawn as far out as this share of the members.
_REACHED_SHARE = 0.98
# Its arrow's barbs are this share of that reach long, and this far turned from the shaft.
_BARB_SHARE, _BARB_RAD = 0.12, 0.4
_PAST = f"The orbit over the past {DURATION_MYR / 1000:g} Gyr"
# A legend's markers would pass for the Sun and the cluster, so the captions name them.
_KEY = (
    "The cluster is the point at the track's end, and the Sun is the point of the other colour. The model has no bar or"
    " spiral arms, so the orbit's extent is surer than its path."
)


def orbit_from_above(study: Study) -> Chart | None:
    """The orbit in Galactocentric X and Y, with the cluster and the Sun."""
    if study.orbit is None:
        return None
    x_kpc, y_kpc, _ = study.orbit.track_pc[::_THINNING].T / 1000
    sun_x_kpc, sun_y_kpc, _ = SUN_POSITION_PC / 1000
    caption = f"{_PAST}, from the north Galactic pole. The Galaxy turns clockwise about (0, 0). {_KEY}"
    return Chart(caption, "X (kpc)", "Y (kpc)", _track_layers(x_kpc, y_kpc, (sun_x_kpc, sun_y_kpc)), equal=True)


def orbit_from_side(study: Study) -> Chart | None:
    """The orbit in Galactocentric radius and height, with the cluster and the Sun."""
    if study.orbit is None:
        return None
    x_kpc, y_kpc, z_kpc = study.orbit.track_pc[::_THINNING].T / 1000
    sun_x_kpc, _, sun_z_kpc = SUN_POSITION_PC / 1000
    layers = _track_layers(np.hypot(x_kpc, y_kpc), z_kpc, (abs(sun_x_kpc), sun_z_kpc))
    return Chart(f"{_PAST}, in radius and height. {_KEY}", "R (kpc)", "Z (kpc)", layers)


def _track_layers(x_kpc: np.ndarray, y_kpc: np.ndarray, sun_kpc: tuple[float, float]) -> tuple[Layer, ...]:
    return (
        Layer("line", x_kpc, y_kpc),
        Layer("points", x_kpc[:1], y_kpc[:1]),
        Layer("points", sun_kpc[:1], sun_kpc[1:], tone=1),
    )


def tails(study: Study) -> Chart | None:
    """The members in parsecs around the centre, with an arrow along the orbit."""
    if study.relative is None:
        return None
    east_pc, north_pc = study.relative.offsets_pc.T
    # West is to the right, as on the sky.
    layers = [Layer("dots", -east_pc, north_pc)]
    caption = "The members at the cluster's distance, with north up and east to the left."
    if direction_deg := study.orbit_direction_deg:
        reach_pc = np.quantile(np.hypot(east_pc, north_pc), _REACHED_SHARE)
        tip = reach_pc * 1j * np.exp(1j * np.radians(direction_deg.value))
        left, right = tip * (1 - _BARB_SHARE * np.exp(1j * np.array([_BARB_RAD, -_BARB_RAD])))
        arrow = np.array([-tip, tip, left, tip, right])
        layers.append(Layer("line", arrow.real, arrow.imag, tone=1))
        caption += " The arrow is its motion around the Galaxy, which tidal tails roughly follow."
    return Chart(caption, "West (pc)", "North (pc)", tuple(layers), equal=True)
