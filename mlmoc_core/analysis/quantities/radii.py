"""A cluster's radii, on the sky and in parsecs, as quantities."""

from collections.abc import Callable

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.structure.sizes import length_pc
from mlmoc_core.analysis.study import Study
from mlmoc_core.support.citations import Citation

_KING = Citation("King 1962", "AJ, 67, 471 (density profile)")


def _core_arcmin(study: Study) -> Estimate:
    return study.need(Study.king).core_radius_arcmin


def _tidal_arcmin(study: Study) -> Estimate | None:
    """Give King's tidal radius, or its lower limit where the field is too small to fix it."""
    king = study.need(Study.king)
    if king.tidal_limit_arcmin is None:
        return king.tidal_radius_arcmin
    reason = f"the density profile shows no clear end within {study.need(Study.rings).boundary}"
    return Estimate(king.tidal_limit_arcmin, is_lower_limit=True, reason=reason)


def _in_pc(key: str, label: str, measure_arcmin: Callable[[Study], Estimate | None]) -> Quantity:
    def measure(study: Study) -> Estimate | None:
        angle_arcmin = measure_arcmin(study)
        return angle_arcmin and length_pc(angle_arcmin, study.need(Study.best_distance_pc))

    return Quantity(key, label, "pc", measure, "range", in_tables=False)


QUANTITIES = (
    Quantity(
        "half_number_radius_arcmin",
        "Half-number radius",
        "arcmin",
        lambda s: s.need(Study.radii).half_number_estimate,
        decimals=1,
        limit_flag_key="half_number_radius_is_lower_limit",
    ),
    Quantity(
        "cluster_radius_arcmin",
        "Cluster radius (95%)",
        "arcmin",
        lambda s: s.need(Study.radii).cluster_estimate,
        decimals=1,
        limit_key="cluster_radius_lower_limit_arcmin",
        methods_text="The half-number and cluster radii hold 50% and 95% of the members.",
    ),
    Quantity("core_is_emptied", "Emptied core", "", lambda s: s.need(Study.radii).core_is_emptied, in_tables=False),
    Quantity(
        "core_radius_arcmin",
        "King core radius",
        "arcmin",
        _core_arcmin,
        "range",
        methods_text=f"Core and tidal radii are from a Poisson fit of the profile of {_KING}, over a flat background.",
        citations=(_KING,),
    ),
    Quantity(
        "tidal_radius_arcmin",
        "King tidal radius",
        "arcmin",
        _tidal_arcmin,
        "range",
        limit_key="tidal_radius_lower_limit_arcmin",
    ),
    Quantity(
        "half_number_radius_pc",
        "Half-number radius",
        "pc",
        lambda s: s.need(Study.sizes).half_number_pc,
        "range",
        methods_text="Radii in parsecs are projected, and their intervals include that of the distance.",
    ),
    Quantity(
        "cluster_radius_pc",
        "Cluster radius (95%)",
        "pc",
        lambda s: s.need(Study.sizes).cluster_pc,
        "range",
        in_tables=False,
    ),
    _in_pc("core_radius_pc", "King core radius", _core_arcmin),
    _in_pc("tidal_radius_pc", "King tidal radius", _tidal_arcmin),
)
