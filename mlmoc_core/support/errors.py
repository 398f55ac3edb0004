"""Errors whose message is a sentence for the user, shown without a traceback."""

from collections.abc import Sequence


class MlmocError(Exception):
    """A file, a setting or a service is at fault, and the message says how."""


class ColumnError(MlmocError):
    """A needed column is missing or ambiguous. Naming it with ``columns=`` cures this.

    Attributes
    ----------
    available
        The columns that the table has.
    matched
        The table's column for each Gaia name that was recognised.
    """

    def __init__(self, message: str, available: Sequence[str] = (), matched: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.available = tuple(available)
        self.matched = matched or {}
