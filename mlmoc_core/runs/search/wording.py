"""A search's results in words, for the terminal and for the page."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

# Each column that is printed: its title, and its decimals.
_PRINTED = {
    "significance_sigma": ("σ", 1),
    "population_sigma": ("Population σ", 1),
    "n_members": ("Members", 0),
    "distance_pc": ("Distance (pc)", 0),
    "age_myr": ("Age (Myr)", 0),
}
_MOST_NOTES, _MOST_FILES_NAMED = 5, 3


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def headline(summary: Mapping[str, Any]) -> str:
    """Say how many clusters a search found, and how many false ones to expect."""
    return (
        f"{summary['region']}: {_count(summary['n_clusters'], 'cluster')} among {summary['n_stars']:,} stars, with"
        f" {summary['expected_false_clusters']:.2g} false ones expected by chance."
    )


def how_found(summary: Mapping[str, Any]) -> str:
    """Describe a search's steps, for the methods section of a paper."""
    return (
        f"The clusters come from a blind search of {summary['n_stars']:,} stars in {summary['area_deg2']:,.1f} square"
        " degrees. Windows in position, proper motion and parallax were compared with their neighbourhoods by a scan"
        " statistic, and those that were only the wings of a stronger one were dropped. The significance allows for"
        " the number of trials in the region. The search listed"
        f" {_count(summary['n_clusters'], 'cluster')}, with {summary['expected_false_clusters']:.2g} false ones"
        " expected by chance. A field was then cut out around each, and its stars were shared with its neighbours."
    )


def notes_on(summary: Mapping[str, Any]) -> list[str]:
    """Say what a search's names rest on and what is not in its catalogue, and add the notes on its input."""
    notes = []
    if failures := summary["failures"]:
        notes.append(f"The search is not whole: {_count(len(failures), 'task')} failed, so clusters may be missing.")
    if left_out := list(summary.get("left_out", ())):
        named = ", ".join(left_out[:_MOST_FILES_NAMED]) + (", …" if left_out[_MOST_FILES_NAMED:] else "")
        notes.append(f"Left out of the folder: {_count(len(left_out), 'item')} ({named}). search.json says why.")
    if checked := summary["catalogues_checked"]:
        notes.append(
            f"Against {' and '.join(checked)}: {_count(summary['n_candidates'], 'candidate')} in none, and"
            f" {_count(summary['n_not_found'], 'catalogued cluster')} not found (not_found.csv)."
        )
    elif not summary["simulated"]:
        notes.append("No catalogue was checked, so nothing is named or called new. Add --catalogue vizier, or a file.")
    if summary["n_near_misses"]:
        notes.append(f"Kept apart: {_count(summary['n_near_misses'], 'near-miss')} (near_misses.csv).")
    if summary["simulated"]:
        notes.append("These stars are simulated.")
    return notes + summary["notes"][:_MOST_NOTES]


def bound_words(catalogue: pd.DataFrame) -> pd.Series:
    """Say "yes" or "no" for each cluster's ``is_bound``, and nothing where it is unknown or an older run lacks it."""
    is_bound = catalogue.get("is_bound", pd.Series(index=catalogue.index))
    return is_bound.astype("boolean").map({True: "yes", False: "no"}).astype("str").fillna("")


def nearest_words(catalogue: pd.DataFrame) -> list[str]:
    """Name each unnamed cluster's nearest catalogued neighbour with its separation, or give empty text for none."""
    pairs = catalogue.reindex(columns=["nearest", "nearest_separation_deg"]).itertuples(index=False)
    return ["" if pd.isna(name) else f"{name}, {apart_deg:.1f}°" for name, apart_deg in pairs]


def clusters_as_text(catalogue: pd.DataFrame, most: int) -> list[str]:
    """Lay out the first rows of a search's catalogue as lines for the terminal."""
    if catalogue.empty:
        return []
    shown = catalogue.head(most)
    columns = {"Cluster": shown["cluster"]}
    if (shown["status"] != "unchecked").any():
        columns["Name"] = shown["name"].astype("str").fillna(shown["status"])
    for key, (title, decimals) in _PRINTED.items():
        columns[title] = ["" if pd.isna(value) else f"{value:,.{decimals}f}" for value in shown[key]]
    columns["Bound"] = bound_words(shown)
    if shown["nearest"].notna().any():
        columns["Nearest known"] = nearest_words(shown)
    lines = [f"  {line}" for line in pd.DataFrame(columns).to_string(index=False).splitlines()]
    return lines + [f"  … and {len(catalogue) - most:,} more"] * (len(catalogue) > most)
