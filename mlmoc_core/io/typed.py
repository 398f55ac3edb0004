"""Values that a user types, in the terminal or on the page."""

import re

from mlmoc_core import MlmocError

_DEG_PER_UNIT = {"": 1, "d": 1, "deg": 1, "°": 1, "arcmin": 1 / 60, "'": 1 / 60, "′": 1 / 60, "arcsec": 1 / 3600}


def radius_deg(text: str) -> float | None:
    """Degrees unless a unit follows. Nothing gives None."""
    if not text.strip():
        return None
    found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*(\D*)", text.strip().lower())
    if not found or found[2] not in _DEG_PER_UNIT:
        raise MlmocError(f"The radius must be a number of degrees, or read like 30arcmin, not {text[:40]!r}.")
    return float(found[1]) * _DEG_PER_UNIT[found[2]]


def query_cut(text: str) -> float | None:
    """A number, or None for the word none."""
    try:
        return None if text.strip().lower() == "none" else float(text)
    except ValueError:
        raise MlmocError(f"A cut must be a number or none, not {text[:40]!r}.") from None
