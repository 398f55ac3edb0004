"""Keep a server's memory within a limit, and give it back when a tab closes."""

import ctypes
import gc
import platform

import psutil
import pyarrow

from mlmoc_core import MlmocError
from mlmoc_core.support.machine import usable_memory_bytes

_USUAL_SHARE = 0.6


class MemoryLimit:
    def __init__(self, limit_gb: float | None = None) -> None:
        self._limit_bytes = _USUAL_SHARE * usable_memory_bytes() if limit_gb is None else 1e9 * limit_gb

    def has_room(self, more_bytes: float = 0) -> bool:
        return psutil.Process().memory_info().rss + more_bytes <= self._limit_bytes

    def check(self, more_bytes: float = 0) -> None:
        """Refuse work that would pass the limit."""
        if not self.has_room(more_bytes):
            raise MlmocError(
                f"The server would pass its memory limit of {self._limit_bytes / 1e9:.2g} GB. Close other tabs, or"
                " start it with a larger --memory-gb."
            )

    @staticmethod
    def give_back() -> None:
        gc.collect()
        pyarrow.default_memory_pool().release_unused()
        if platform.libc_ver()[0] == "glibc":  # it keeps freed memory for itself unless asked
            ctypes.CDLL(None).malloc_trim(0)
