"""A file's selection function in words for the notes and the methods paragraph, and as plain data for the summary."""

from typing import Any

import numpy as np

from mlmoc_core.gaia.selection import SelectionFunction, Span

# Gaia itself has no colour for up to this share of the stars in a crowded field.
_USUAL_SHARE_WITHOUT_PHOTOMETRY = 0.1
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_ERROR_UNITS = {"pmra": "mas/yr", "pmdec": "mas/yr", "parallax": "mas"}


def describe_selection(selection: SelectionFunction, noun: str) -> list[str]:
    """Say in sentences what cuts the stars show, and where they lack photometry. ``noun`` is "file" or "list"."""
    cuts = [
        _limits("G", selection.g_mag, ".1f"),
        _limits("BP − RP", selection.colour_mag, ".2f"),
        _limits("parallax", selection.parallax_mas, ".2f", " mas"),
        "a range of proper motion" if selection.is_cut_in_motion else "",
        f"parallax / error ≥ {least:.3g}" if (least := selection.least_parallax_over_error) else "",
        *(f"{name} error ≤ {most:.2g} {_ERROR_UNITS[name]}" for name, most in selection.greatest_errors.items()),
        f"RUWE ≤ {selection.greatest_ruwe:.2f}" if selection.greatest_ruwe else "",
    ]
    sentences = [f"The {noun} ends abruptly, as if cut to: {'; '.join(filter(None, cuts))}."] if any(cuts) else []
    if _USUAL_SHARE_WITHOUT_PHOTOMETRY < (share := 1 - selection.has_photometry.mean()) < 1:
        side = _side_without_photometry(selection)
        sentences.append(f"G or BP − RP is missing for {share:.0%} of its stars{side and f', mostly in the {side}'}.")
    return sentences


def _limits(label: str, span: Span, style: str, unit: str = "") -> str:
    if span.is_cut_below and span.is_cut_above:
        return f"{label} from {span.least:{style}} to {span.most:{style}}{unit}"
    if span.is_cut_below:
        return f"{label} ≥ {span.least:{style}}{unit}"
    return f"{label} ≤ {span.most:{style}}{unit}" if span.is_cut_above else ""


def _side_without_photometry(selection: SelectionFunction) -> str:
    angle_deg = selection.direction_without_photometry_deg
    return "" if angle_deg is None else _COMPASS[round(angle_deg / 360 * len(_COMPASS)) % len(_COMPASS)]


def selection_as_dict(selection: SelectionFunction) -> dict[str, Any]:
    """Give the ranges, the cuts and the footprint as plain data, with None for what the file lacks."""
    east, north, west, south = selection.reach_mas_yr[:: len(selection.reach_mas_yr) // 4].tolist()
    spans = {"g_mag": selection.g_mag, "bp_rp": selection.colour_mag, "parallax": selection.parallax_mas}
    return {
        **{name: dict(vars(span)) if np.isfinite(span.least) else None for name, span in spans.items()},
        "complete_to_g_mag": selection.complete_to_mag if np.isfinite(selection.complete_to_mag) else None,
        "pmra": {"least": -west, "most": east},
        "pmdec": {"least": -south, "most": north},
        "is_cut_in_motion": selection.is_cut_in_motion,
        "least_parallax_over_error": selection.least_parallax_over_error,
        **{f"greatest_{name}_error": selection.greatest_errors.get(name) for name in _ERROR_UNITS},
        "greatest_ruwe": selection.greatest_ruwe,
        "ra": selection.centre.ra_deg,
        "dec": selection.centre.dec_deg,
        "radius_deg": selection.radius_deg,
        "share_without_photometry": float(1 - selection.has_photometry.mean()),
        "side_without_photometry": _side_without_photometry(selection) or None,
    }
