"""Read the values that a user types, in the terminal or on the page."""

import re

from mlmoc_core import MlmocError

_DEG_PER_UNIT = {"": 1, "d": 1, "deg": 1, "°": 1, "arcmin": 1 / 60, "'": 1 / 60, "′": 1 / 60, "arcsec": 1 / 3600}
# In "1,500" the comma marks the thousands to some readers, and the decimals to others.
_THOUSANDS_OR_DECIMALS = re.compile(r"(?<![\d.])[1-9]\d{0,2},\d{3}(?!\d)")


def plain_number(text: str) -> str:
    """Write a typed number as Python reads it, with a decimal point for a comma and a hyphen for a minus sign.

    Raises `MlmocError` if a comma could also mark the thousands. Other faults are left for the caller to find.
    """
    if found := _THOUSANDS_OR_DECIMALS.search(text):
        thousands, decimals = found[0].replace(",", ""), found[0].replace(",", ".")
        raise MlmocError(f"{found[0]} could mean {thousands} or {decimals}. Type it without the comma.")
    return text.strip().replace(",", ".").replace("−", "-")


def radius_deg(text: str) -> float | None:
    """Read a radius, which is in degrees unless a unit follows. Empty text gives None."""
    if not text.strip():
        return None
    found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*(\D*)", plain_number(text).lower())
    if not found or found[2] not in _DEG_PER_UNIT:
        raise MlmocError(f"The radius must be a number of degrees, or read like 30arcmin, not {text[:40]!r}.")
    return float(found[1]) * _DEG_PER_UNIT[found[2]]


def query_cut(text: str) -> float | None:
    """Read a cut on a download: a number, or None for the word none."""
    number = plain_number(text)
    try:
        return None if number.lower() == "none" else float(number)
    except ValueError:
        raise MlmocError(f"A cut must be a number or none, not {text[:40]!r}.") from None


def probability(text: str) -> float:
    """Read a probability. Empty text gives 0."""
    try:
        return float(plain_number(text) or 0)
    except ValueError:
        raise MlmocError(f"A probability is a number from 0 to 1, not {text[:40]!r}.") from None
