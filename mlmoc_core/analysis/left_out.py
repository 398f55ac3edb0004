"""How the reason for leaving a measurement out gets from the code that decides so to the user.

That code raises `LeftOut`. A `measurement` of a `Study` then reads as None, and `why_no` gives the reason. Whatever
asks for that measurement with `need`, be it another measurement or a `Quantity`, is left out for the same reason.
"""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

Value = TypeVar("Value")


class LeftOut(Exception):
    """The data or the settings allow no value. The message says why, as part of a sentence."""


class Measurements:
    """A base for a class with `measurement` properties, which keeps the reason for each one that is left out."""

    def why_no(self, name: str) -> str:
        """Say why a measurement is None.

        Parameters
        ----------
        name : str
            The attribute's name, such as ``"orbit"``. A dot goes on into its value: ``"good_fit.log_age"``.

        Returns
        -------
        str
            Part of a sentence. It is empty if the attribute has a value, or is no measurement.
        """
        own_name, _, rest = name.partition(".")
        if (value := getattr(self, own_name)) is None:
            return self._reasons.get(own_name, "")
        return value.why_no(rest) if rest else ""

    @property
    def _reasons(self) -> dict[str, str]:
        return vars(self).setdefault("_kept_reasons", {})  # as `cached_property` does, since a subclass may be frozen

    def need(self, needed: cached_property[Value | None]) -> Value:
        """Give the value of a `measurement`, such as ``Study.orbit``, or else raise `LeftOut` with its reason."""
        name = needed.func.__name__
        if (value := getattr(self, name)) is None:
            raise LeftOut(self._reasons[name])
        return value


def measurement(method: Callable[[Any], Value | None]) -> cached_property[Value | None]:
    """Make a cached property of a method of `Measurements`. It is None where the method raises `LeftOut`."""

    @wraps(method)
    def value_or_none(self: Measurements) -> Value | None:
        try:
            return method(self)
        except LeftOut as left_out:
            self._reasons[method.__name__] = str(left_out)
            return None

    return cached_property(value_or_none)
