"""The methods that mlmoc knows."""

from typing import TypeVar

from mlmoc_core.methods.error_aware import ErrorAware
from mlmoc_core.methods.hdbscan import Hdbscan
from mlmoc_core.methods.listed import Listed
from mlmoc_core.methods.method import Method
from mlmoc_core.methods.mlmoc import Mlmoc

AnyMethod = TypeVar("AnyMethod", bound=type[Method])

# A new method is listed here, and in the import contract "No method imports another" in pyproject.toml.
METHODS: dict[str, type[Method]] = {method.name: method for method in (ErrorAware, Mlmoc, Hdbscan, Listed)}
DEFAULT_METHOD = ErrorAware.name


def register_method(method: AnyMethod) -> AnyMethod:
    """Make a method from outside mlmoc known to the settings, the command line, the dashboard and the exports.

    Parameters
    ----------
    method : type
        A subclass of `Method`.

    Returns
    -------
    type
        The same class, so that this can be a decorator.
    """
    METHODS[method.name] = method
    return method
