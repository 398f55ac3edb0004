"""The quantities that mlmoc measures, in the order in which it shows them."""

from mlmoc_core.analysis import astrometry
from mlmoc_core.analysis.kinematics import dispersion, distance, galactic_motion, orbit, place, velocities
from mlmoc_core.analysis.population import binaries, boundness, census, dynamics, sequence, stragglers
from mlmoc_core.analysis.population.ages import quantities as ages
from mlmoc_core.analysis.quantities import published
from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.structure import elongation, king, radii, segregation, sizes
from mlmoc_core.analysis.validation import quality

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
    published,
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
