"""Errors whose message is a sentence for the user, shown without a traceback."""

import errno
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class MlmocError(Exception):
    """A file, a setting or a service is at fault, and the message says how."""


class ColumnError(MlmocError):
    """An error for a column that is missing or ambiguous, which the user can mend by naming it with ``columns=``.

    Attributes
    ----------
    available : tuple of str
        The columns that the table has.
    matched : dict
        The table's column for each Gaia name that was recognised.
    """

    def __init__(self, message: str, available: Sequence[str] = (), matched: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.available = tuple(available)
        self.matched = matched or {}


def shortage_behind(error: Exception) -> str:
    """Give a sentence for the user if an error means that memory or disk space has run out, or else an empty one."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return "There is not enough memory. Close other programs, or keep fewer rows or columns."
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, and try again."
    return ""


def as_sentence(error: Exception) -> MlmocError:
    """Turn any error into an `MlmocError` to show to the user. An unexpected one is also logged in full."""
    if isinstance(error, MlmocError):
        return error.with_traceback(None)
    if shortage := shortage_behind(error):
        return MlmocError(shortage)
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return MlmocError(f"That failed through a fault in mlmoc ({type(error).__name__}). The terminal has the details.")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name at the start of the message of any `MlmocError` that is raised in this context."""
    try:
        yield
    except MlmocError as error:
        error.args = (f"Cannot use {name}. {error}",)
        raise
    except MemoryError as error:
        raise MlmocError(f"Cannot use {name}. {shortage_behind(error)}") from None
