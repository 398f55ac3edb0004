"""The quantities that mlmoc measures, in the order in which it shows them."""

from mlmoc_core.analysis.quantities import (
    ages,
    galaxy,
    kinematics,
    means,
    population,
    published,
    quality,
    radii,
    shape,
    tails,
)
from mlmoc_core.analysis.quantities.quantity import Quantity

# Each of these declares its QUANTITIES, which read the measurements that are properties of `Study`.
_MODULES = (means, kinematics, radii, ages, population, shape, galaxy, tails, quality, published)
QUANTITIES: dict[str, Quantity] = {quantity.key: quantity for module in _MODULES for quantity in module.QUANTITIES}


def register_quantity(quantity: Quantity) -> Quantity:
    """Add a measurement from outside mlmoc to every summary, table and report.

    Parameters
    ----------
    quantity : Quantity

    Returns
    -------
    Quantity
        The quantity that was given.
    """
    QUANTITIES[quantity.key] = quantity
    return quantity
