"""Errors whose message is a sentence for the user, shown without a traceback."""

import errno
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class MlmocError(Exception):
    """A file, a setting or a service is at fault, and the message says how."""


class ColumnError(MlmocError):
    """A needed column is missing or ambiguous. Naming it with ``columns=`` cures this.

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
    """What to say if the machine has run out of memory or disk space; else nothing."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return "There is not enough memory. Close other programs, or keep fewer rows or columns."
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, and try again."
    return ""


def as_sentence(error: Exception) -> MlmocError:
    """An error fit for a page or a catalogue. One that mlmoc did not foresee goes to the log in full."""
    if isinstance(error, MlmocError):
        return error.with_traceback(None)
    if shortage := shortage_behind(error):
        return MlmocError(shortage)
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return MlmocError(f"That failed through a fault in mlmoc ({type(error).__name__}). The terminal has the details.")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Open the message of any error with a file's name."""
    try:
        yield
    except MlmocError as error:
        error.args = (f"Cannot use {name}. {error}",)
        raise
    except MemoryError as error:
        raise MlmocError(f"Cannot use {name}. {shortage_behind(error)}") from None
