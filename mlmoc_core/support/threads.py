"""Keep numerical libraries to one thread: the fits are small, and BLAS or OpenMP threads slow them many times over."""

import sys
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager:
    """Give a context in which numerical libraries use one thread."""
    return _controller("sklearn" in sys.modules).limit(limits=1)


@cache
def _controller(with_sklearn: bool) -> ThreadpoolController:
    """Find the loaded numerical libraries, which takes milliseconds: once before scikit-learn loads, and once after."""
    return ThreadpoolController()
