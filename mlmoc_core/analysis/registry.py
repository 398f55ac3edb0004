"""The quantities that mlmoc measures, in the order in which it shows them."""

from mlmoc_core.analysis import (
    astrometry,
    dispersion,
    distance,
    elongation,
    galactic_motion,
    king,
    orbit,
    place,
    quality,
    radii,
    sequence,
    sizes,
    velocities,
)
from mlmoc_core.analysis.quantity import Quantity

# A new measurement's module is named here, and nowhere else.
_MODULES = (
    astrometry,
    distance,
    velocities,
    dispersion,
    radii,
    king,
    sizes,
    elongation,
    place,
    galactic_motion,
    orbit,
    quality,
    sequence,
)
QUANTITIES: dict[str, Quantity] = {quantity.key: quantity for module in _MODULES for quantity in module.QUANTITIES}


def register_quantity(quantity: Quantity) -> Quantity:
    """Add a measurement from outside mlmoc to every summary, table and report.

    Parameters
    ----------
    quantity : Quantity

    Returns
    -------
    Quantity
        The same one.
    """
    QUANTITIES[quantity.key] = quantity
    return quantity
