"""A cluster's place, velocity and orbit in the Galaxy, as quantities."""

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.orbit import DURATION_MYR
from mlmoc_core.analysis.quantities.quantity import Quantity, on_topic
from mlmoc_core.analysis.study import Study
from mlmoc_core.sky.galaxy import SUN_HEIGHT_PC, SUN_TO_CENTRE_PC, SUN_VELOCITY_KM_S, galactic_l_b_deg
from mlmoc_core.sky.leapfrog import STEP_MYR
from mlmoc_core.support.citations import Citation

_CENTRE = Citation("GRAVITY Collaboration 2018", "A&A, 615, L15 (distance to the Galactic centre)")
_HEIGHT = Citation("Bennett & Bovy 2019", "MNRAS, 482, 1417 (the Sun's height)")
_GALA = Citation("Price-Whelan 2017", "JOSS, 2, 388 (gala's model of the Milky Way)")
_ROTATION = Citation("Eilers et al. 2019", "ApJ, 871, 120 (rotation curve)")
_SOLAR_MOTION = Citation("Drimmel & Poggio 2018", "RNAAS, 2, 210 (the Sun's velocity)")


def _adopted_from_elsewhere(study: Study) -> Estimate | None:
    adopted = study.adopted_velocity
    return adopted.km_s if adopted and adopted.source != "members" else None


def _how_adopted(study: Study) -> str:
    credit = study.need(Study.adopted_velocity).credit
    source = f"that of {credit.phrase}" if credit else "one that we took as known"
    return f"The radial velocity of the space velocity and the orbit is {source}."


QUANTITIES = on_topic(
    "galaxy",
    Quantity(
        "galactic_longitude_deg", "Galactic longitude", "deg", lambda s: galactic_l_b_deg(s.means.centre)[0], decimals=3
    ),
    Quantity(
        "galactic_latitude_deg", "Galactic latitude", "deg", lambda s: galactic_l_b_deg(s.means.centre)[1], decimals=3
    ),
    Quantity("x_pc", "Galactocentric X", "pc", lambda s: s.need(Study.place).x_pc, "range", decimals=0),
    Quantity("y_pc", "Galactocentric Y", "pc", lambda s: s.need(Study.place).y_pc, "range", decimals=0),
    Quantity("z_pc", "Height above the plane", "pc", lambda s: s.need(Study.place).z_pc, "range", decimals=0),
    Quantity(
        "galactocentric_radius_pc",
        "Galactocentric radius",
        "pc",
        lambda s: s.need(Study.place).radius_pc,
        "range",
        decimals=0,
        methods_text=f"The Sun is taken to be {SUN_TO_CENTRE_PC:,.0f} pc from the Galactic centre ({_CENTRE}) and"
        f" {SUN_HEIGHT_PC} pc above the plane ({_HEIGHT}).",
        citations=(_CENTRE, _HEIGHT),
    ),
    Quantity(
        "adopted_radial_velocity",
        "Radial velocity for the orbit",
        "km/s",
        _adopted_from_elsewhere,
        "error",
        methods_text=_how_adopted,
    ),
    Quantity(
        "u_km_s",
        "Heliocentric U",
        "km/s",
        lambda s: s.need(Study.uvw_km_s)[0],
        "error",
        methods_text="U, V and W are relative to the Sun, with U towards the Galactic centre.",
    ),
    Quantity("v_km_s", "Heliocentric V", "km/s", lambda s: s.need(Study.uvw_km_s)[1], "error"),
    Quantity("w_km_s", "Heliocentric W", "km/s", lambda s: s.need(Study.uvw_km_s)[2], "error"),
    Quantity(
        "orbit_position_angle_deg",
        "Position angle of the orbit",
        "deg",
        lambda s: s.need(Study.orbit_direction_deg),
        "error",
        in_tables=False,
    ),
    Quantity(
        "pericentre_pc",
        "Pericentre",
        "pc",
        lambda s: s.need(Study.orbit).pericentre_pc,
        "range",
        decimals=0,
        methods_text=f"The orbit was integrated {DURATION_MYR / 1000:g} Gyr back by the leapfrog method, in steps of"
        f" {STEP_MYR:g} Myr, in the model MilkyWayPotential (version 2) of gala ({_GALA}), which is fitted to the"
        f" rotation curve of {_ROTATION}, for a solar velocity of {tuple(SUN_VELOCITY_KM_S.tolist())} km/s"
        f" ({_SOLAR_MOTION}). Its intervals are from draws of the distance, proper motion and radial velocity,"
        " and leave out the error of the potential.",
        citations=(_GALA, _ROTATION, _SOLAR_MOTION),
    ),
    Quantity("apocentre_pc", "Apocentre", "pc", lambda s: s.need(Study.orbit).apocentre_pc, "range", decimals=0),
    Quantity(
        "max_height_pc", "Greatest height", "pc", lambda s: s.need(Study.orbit).max_height_pc, "range", decimals=0
    ),
    Quantity("eccentricity", "Eccentricity", "", lambda s: s.need(Study.orbit).eccentricity, "range"),
)
