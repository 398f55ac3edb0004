"""The methods that find members in a field, for the tests and benchmarks that give each of them one."""

from mlmoc_core.methods.registry import METHODS

SEARCHING_METHODS = tuple(name for name, method in METHODS.items() if method.searches)
