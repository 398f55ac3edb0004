"""Every pair of a method and a setting that it cannot use, with a value that is not the default."""

from mlmoc_core.detection.settings import Search
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.pipeline.settings import declarations, own_settings


def _changed(name):
    declaration = declarations()[name]
    allowed = declaration.bounds or declaration.choices or (True, False)
    return next(value for value in allowed if value != declaration.default)


def _idle_with(method):
    of_others = {name for other in METHODS.values() for name in own_settings(other)} - set(own_settings(method))
    of_search = [] if method.searches else list(Search.declarations())
    return sorted(of_others) + of_search + _IDLE_BY_DEFAULT.get(method.name, [])


# A method's own settings that wait on another: a moderate tier, or the paper's locator.
_IDLE_BY_DEFAULT = {
    "error-aware": ["secure_probability"],
    "mlmoc": ["knn_neighbours", "knn_radius_arcmin", "seed"],
    "listed": ["secure_probability"],
}
IDLE_SETTINGS = [(method.name, name, _changed(name)) for method in METHODS.values() for name in _idle_with(method)]
