"""The quality cuts, which every method obeys."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.fit import Step
from mlmoc_core.methods.settings import Cuts

# For each numeric cut: its label, the column that it needs and what to call that, and which stars fail it.
# A comparison with a missing value is false, so a star that is not known to fail stays.
_NUMERIC_CUTS: dict[str, tuple[str, str, str, Callable[[Stars, float], np.ndarray]]] = {
    "min_parallax_mas": ("Parallax ≥ {:g}", "parallax", "parallax", lambda stars, least: stars["parallax"] < least),
    "max_g_error_mag": (
        "G error < {:g}",
        "phot_g_mean_mag_error",
        "errors of G",
        lambda stars, most: stars["phot_g_mean_mag_error"] >= most,
    ),
    "min_parallax_over_error": (
        "Parallax / error > {:g}",
        "parallax_error",
        "parallax_error",
        lambda stars, least: stars["parallax"] / stars["parallax_error"] <= least,
    ),
    "max_ruwe": ("RUWE < {:g}", "ruwe", "ruwe", lambda stars, most: stars["ruwe"] >= most),
    "parallax_from_mas": ("Parallax ≥ {:g}", "parallax", "parallax", lambda stars, least: stars["parallax"] < least),
    "parallax_to_mas": ("Parallax ≤ {:g}", "parallax", "parallax", lambda stars, most: stars["parallax"] > most),
}
# What the user calls each column that a colour-magnitude diagram needs.
PHOTOMETRY = {"G": "phot_g_mean_mag", "BP − RP": "bp_rp"}


@dataclass(frozen=True, eq=False)
class Selection:
    """The ``rows`` of the star table that pass the cuts, and the count after each (``steps``)."""

    rows: np.ndarray
    steps: tuple[Step, ...]


def cuts_in_use(given: Cuts, defaults: Cuts) -> Cuts:
    """Give the cuts that the user set, with a method's defaults for the rest."""
    return replace(defaults, **{name: value for name, value in vars(given).items() if value is not None})


def contradiction_in(cuts: Cuts) -> str:
    """Say in part of a sentence which least value lies above a greatest one, so that no star can pass; else empty."""
    most_mas = cuts.parallax_to_mas
    for name in ("parallax_from_mas", "min_parallax_mas"):
        least_mas = getattr(cuts, name)
        if least_mas is not None and most_mas is not None and least_mas > most_mas:
            return f"the limits are reversed: {name} ({least_mas:g}) is above parallax_to_mas ({most_mas:g})"
    return ""


def apply_cuts(stars: Stars, cuts: Cuts, rows: np.ndarray | None = None) -> Selection:
    """Cut these rows, or all the usable ones. A cut whose column the file lacks is skipped, and its step says so."""
    rows, steps = stars.usable_rows if rows is None else rows, []
    if cuts.require_photometry:
        for label, column in PHOTOMETRY.items():
            if stars.has(column):
                rows = rows[np.isfinite(stars[column][rows])]
            else:
                steps.append(Step(f"With {label}", len(rows), f"the file has no {label}"))
        if len(steps) < len(PHOTOMETRY):
            steps.append(Step("With photometry", len(rows)))
    for name, (label, column, lacking, fails) in _NUMERIC_CUTS.items():
        if (value := getattr(cuts, name)) is not None:
            rows = rows[~fails(stars, value)[rows]]
            steps.append(
                Step(label.format(value), len(rows), "" if stars.has(column) else f"the file has no {lacking}")
            )
    return Selection(rows, tuple(steps))
