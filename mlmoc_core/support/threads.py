"""The fits are small, and BLAS or OpenMP threads make them many times slower."""

import sys
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager:
    """A context in which numerical libraries use one thread."""
    return _controller("sklearn" in sys.modules).limit(limits=1)


@cache
def _controller(with_sklearn: bool) -> ThreadpoolController:
    """It takes milliseconds to find the loaded libraries, and scikit-learn brings another."""
    return ThreadpoolController()
