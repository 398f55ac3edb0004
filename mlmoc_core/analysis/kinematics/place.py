"""Where a cluster is in the Galaxy."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.distance import interval_pc
from mlmoc_core.analysis.quantities.quantity import Quantity, on_topic, why_no
from mlmoc_core.sky.galaxy import SUN_HEIGHT_PC, SUN_TO_CENTRE_PC, galactic_l_b_deg, galactocentric_position_pc
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.citations import Citation

# The Galactocentric radius can be least inside the distance's interval, so this many distances across it are tried.
_DISTANCES = 33


@dataclass(frozen=True)
class GalacticPosition:
    """Galactocentric coordinates, each with the interval that the distance's gives it.

    Attributes
    ----------
    x_pc, y_pc, z_pc
        The Sun is at negative X and moves towards positive Y. Z is the height above the plane.
    radius_pc
        From the Galaxy's axis, in the plane.
    """

    x_pc: Estimate
    y_pc: Estimate
    z_pc: Estimate
    radius_pc: Estimate


def galactic_place(centre: SkyPoint, distance_pc: Estimate) -> GalacticPosition:
    """GalacticPosition a cluster in the Galaxy. It is left out unless the distance is bounded on both sides."""
    distances_pc = np.r_[distance_pc.value, np.linspace(*interval_pc(distance_pc), _DISTANCES)]
    x, y, z = galactocentric_position_pc(centre, distances_pc).T
    return GalacticPosition(
        *(Estimate(float(pc[0]), float(pc.min()), float(pc.max())) for pc in (x, y, z, np.hypot(x, y)))
    )


def _coordinate(name: str, label: str) -> Quantity:
    return Quantity(name, label, "pc", lambda s: getattr(s.place, name, None), "range", 0, reason=why_no("place"))


_CENTRE = Citation("GRAVITY Collaboration 2018", "A&A, 615, L15 (distance to the Galactic centre)")
_HEIGHT = Citation("Bennett & Bovy 2019", "MNRAS, 482, 1417 (the Sun's height)")
QUANTITIES = on_topic(
    "galaxy",
    Quantity(
        "galactic_longitude_deg",
        "Galactic longitude",
        "deg",
        lambda study: galactic_l_b_deg(study.means.centre)[0],
        decimals=3,
    ),
    Quantity(
        "galactic_latitude_deg",
        "Galactic latitude",
        "deg",
        lambda study: galactic_l_b_deg(study.means.centre)[1],
        decimals=3,
    ),
    _coordinate("x_pc", "Galactocentric X"),
    _coordinate("y_pc", "Galactocentric Y"),
    _coordinate("z_pc", "Height above the plane"),
    Quantity(
        "galactocentric_radius_pc",
        "Galactocentric radius",
        "pc",
        lambda study: study.place.radius_pc if study.place else None,
        "range",
        decimals=0,
        methods_text=(
            f"The Sun is taken to be {SUN_TO_CENTRE_PC:,.0f} pc from the Galactic centre ({_CENTRE}) and"
            f" {SUN_HEIGHT_PC} pc above the plane ({_HEIGHT})."
        ),
        citations=(_CENTRE, _HEIGHT),
        reason=why_no("place"),
    ),
)
