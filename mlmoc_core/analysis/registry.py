"""The quantities that mlmoc measures, in the order in which it shows them."""

from mlmoc_core.analysis import (
    astrometry,
    binaries,
    boundness,
    census,
    crossmatch,
    dispersion,
    distance,
    dynamics,
    elongation,
    galactic_motion,
    king,
    orbit,
    place,
    quality,
    radii,
    segregation,
    sequence,
    sizes,
    stragglers,
    velocities,
)
from mlmoc_core.analysis.ages import quantities as ages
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
    ages,
    census,
    boundness,
    binaries,
    stragglers,
    dynamics,
    segregation,
    elongation,
    place,
    galactic_motion,
    orbit,
    quality,
    sequence,
    crossmatch,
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
