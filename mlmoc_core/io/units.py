"""Read units as files state them, and convert them to mlmoc's."""

import re

from astropy import units as u

from mlmoc_core.gaia.stars import UNITS
from mlmoc_core.support.errors import MlmocError

_UNIT_WORDS = {"degrees": "deg", "year": "yr", "milliarcsec": "mas", "radians": "rad", "hours": "h", "sec": "s"}
_UNIT_WORDS |= {"mags": "mag", "magnitude": "mag", "magnitudes": "mag", "millimag": "mmag"}


def parse_unit(text: str) -> u.UnitBase | None:
    """Read a unit as astropy, VizieR or the Gaia archive writes it, or give None if it is unknown."""
    text = re.sub(r"^[A-Za-z ]+\[(.+)\]$", r"\1", text.strip())  # DR2 wrote "Angle[mas]"
    for spelling in (text, re.sub(r"[a-z]+", lambda word: _UNIT_WORDS.get(word[0], word[0]), text.lower())):
        for style in ("generic", "cds"):
            unit = u.Unit(spelling, format=style, parse_strict="silent")
            if not isinstance(unit, u.UnrecognizedUnit):
                return unit
    return None


def unit_factor(name: str, column: str, stated: str, notes: list[str]) -> float:
    """Give the factor from a column's ``stated`` unit to mlmoc's for that quantity. An unknown unit adds a note."""
    wanted = UNITS[name]
    for spelling in (stated, stated.lower()):
        unit = parse_unit(spelling)
        if isinstance(unit, u.MagUnit):  # such as mag(AB), which adds only a zero point
            unit = unit.function_unit
        if name == "ra" and unit == u.hour:
            unit = u.hourangle
        if unit is not None and unit.is_equivalent(wanted):
            return float(unit.to(wanted))
    if unit is None or unit == u.dimensionless_unscaled:
        notes.append(f"The unit {stated[:30]!r} of the column {column} is unknown; its values are taken as {wanted}.")
        return 1.0
    raise MlmocError(f"The column {column} is in {stated}, which cannot be converted to {wanted}.")
