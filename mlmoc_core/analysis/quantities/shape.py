"""A cluster's mass segregation and elongation, as quantities."""

from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.structure.radii import EMPTIED_CORE
from mlmoc_core.analysis.study import Study


def _segregation_sigma(study: Study) -> float:
    segregation = study.need(Study.segregation)
    if study.need(Study.radii).core_is_emptied:  # crowding hides a core's faint stars, which would pass for segregation
        raise LeftOut(EMPTIED_CORE)
    return segregation.sigma


QUANTITIES = (
    Quantity(
        "mass_segregation_sigma",
        "Mass segregation",
        "σ",
        _segregation_sigma,
        decimals=1,
        methods_text="Mass segregation is a rank test of the radii of the brighter and the fainter members.",
    ),
    Quantity(
        "axis_ratio",
        "Axis ratio (minor/major)",
        "",
        lambda s: s.need(Study.elongation).axis_ratio,
        "range",
        decimals=2,
        methods_text="The axis ratio is from the members' weighted quadrupole moment, in an elliptical aperture that"
        " the field wholly covers; a round cluster is excluded at 3σ.",
        topic="galaxy",
    ),
    Quantity(
        "major_axis_position_angle_deg",
        "Major axis, position angle",
        "deg",
        lambda s: s.need(Study.elongation).position_angle_deg,
        "error",
        decimals=0,
        in_tables=False,
        topic="galaxy",
    ),
    Quantity(
        "major_axis_to_orbit_deg",
        "Major axis, angle to orbit",
        "deg",
        lambda s: s.need(Study.elongation).angle_to_orbit_deg,
        "error",
        decimals=0,
        topic="galaxy",
        reason=lambda s: s.why_no("orbit_direction_deg"),
    ),
)
