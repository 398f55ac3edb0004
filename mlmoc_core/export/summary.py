"""A result's verdict and parameters, as plain data."""

import json
from pathlib import Path
from typing import Any

from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.analysis.study import Study
from mlmoc_core.analysis.validation.crossmatch import Match
from mlmoc_core.analysis.validation.groups import Found, noise_share
from mlmoc_core.gaia.joined import Join
from mlmoc_core.gaia.selection_text import selection_as_dict
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.version import VERSION

FORMAT_VERSION = 1
# These keys stay out of a table: they can be too long for a cell, or say nothing of the cluster.
_NOT_FOR_A_TABLE = ("format_version", "query", "match", "isochrone")


def summarise(subject: Result | Study) -> dict[str, Any]:
    """Gather a result's verdict, parameters, counts and settings as plain data.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.

    Returns
    -------
    dict
        What cannot be measured is None. The manual's page of formats has each key and its unit.
    """
    study = Study.of(subject)
    result, stars = study.result, study.result.stars
    return {
        "format_version": FORMAT_VERSION,
        "mlmoc_version": VERSION,
        "input": stars.name,
        "cluster_name": study.name if study.match else None,
        "simulated": stars.simulated,
        "release": stars.release,
        "query": stars.query,
        "method": result.method,
        "detected": result.detected,
        "verdict": result.verdict,
        "significance_sigma": result.significance_sigma,
        **_quantities(study),
        "published_by": study.published_by and study.published_by.label,
        "n_members": result.n_members,
        "joins": [_join(each) for each in stars.joins],
        "selection": selection_as_dict(result.selection),
        "isochrone": _isochrone(study),
        "match": _match(study.match),
        "groups" if result.method_class.makes_groups else "clusters": [_found(each) for each in study.found],
        "noise_share": noise_share(result),
        "notes": list(study.notes),
        "steps": [{"label": s.label, "n_stars": s.n_stars, "skipped": s.skipped} for s in result.steps],
        "chosen": result.chosen,
        "settings": result.settings.as_dict(),
    }


def plain_values(summary: dict[str, Any]) -> dict[str, Any]:
    """Pick those values of a summary that each fit one cell of a table."""
    return {
        key: value
        for key, value in summary.items()
        if not isinstance(value, dict | list) and key not in _NOT_FOR_A_TABLE
    }


def _quantities(study: Study) -> dict[str, Any]:
    """Give each quantity's keys, and under ``reasons`` why any is a limit or is left out."""
    items: dict[str, Any] = {}
    reasons = {}
    for quantity in QUANTITIES.values():
        items |= quantity.summary_items(estimate := quantity.estimate(study))
        if reason := quantity.reason_for(study, estimate):
            reasons[quantity.key] = reason
    return {**items, "reasons": reasons}


def _isochrone(study: Study) -> dict[str, Any] | None:
    """Describe the isochrone that is drawn. Of a poor fit give only the fault, unless the user has placed it."""
    if (fit := study.isochrone_fit) is None:
        return None
    overlay, grid = study.overlay, fit.priors.isochrones
    return {
        "file": grid.name,
        "models": grid.family,
        "fault": fit.fault or None,
        "log_age": overlay and overlay.log_age,
        "metallicity": overlay and overlay.track.metallicity,
        "extinction_av_mag": overlay and overlay.extinction_av_mag,
        "distance_pc": overlay and overlay.distance_pc,
        "at_edge": list(fit.at_edge),
        "n_blue_stragglers": len(study.stragglers.candidates) if study.stragglers else None,
        "n_binaries": len(study.binaries.candidates) if study.binaries else None,
    }


def _join(join: Join) -> dict[str, Any]:
    return {
        "name": join.name,
        "n_rows": join.matching.n_rows,
        "n_rows_matched": len(join.rows),
        "n_stars": join.n_stars,
        "n_ambiguous": join.matching.n_ambiguous,
        "n_by_chance": join.matching.n_by_chance,
        "radius_arcsec": join.matching.radius_arcsec or None,
        "columns": dict(join.columns),
        "added_columns": list(join.names.values()),
    }


def _found(found: Found) -> dict[str, Any]:
    return {
        "label": found.label,
        "chosen": found.chosen,
        "validated": found.validated,
        "significance_sigma": found.sigma,
        "n_stars": found.n_stars,
        "ra": found.centre.ra_deg,
        "dec": found.centre.dec_deg,
        **dict(zip(KINEMATICS, found.mean.tolist(), strict=True)),
        **{f"{name}_median": float(found.median[i]) for i, name in enumerate(KINEMATICS)},
        **{f"{name}_dispersion": float(found.dispersion[i]) for i, name in enumerate(KINEMATICS)},
        "distance_pc": found.distance_pc,
        "identity": found.identity or None,
        "match": _match(found.match),
    }


def _match(match: Match | None) -> dict[str, Any] | None:
    if match is None:
        return None
    published = match.published
    values = {"measured": match.measured.tolist(), "published": published.mean, "residual": match.residual.tolist()}
    named = {kind: dict(zip(KINEMATICS, numbers, strict=True)) for kind, numbers in values.items()}
    entry = {"name": published.label, "type": published.kind or None, "catalogue": published.named_by.label}
    return {**entry, "separation_deg": match.separation_deg, **named}


def summary_bytes(subject: Result | Study) -> bytes:
    """Encode a result's summary as the JSON that `write_summary` writes."""
    return (json.dumps(summarise(subject), indent=2, allow_nan=False) + "\n").encode()


def write_summary(subject: Result | Study, path: str | Path) -> None:
    """Write the summary that `summarise` gives as a JSON file.

    Parameters
    ----------
    subject : Result or Study
        A `Study` adds what its isochrones and catalogue give.
    path : str or pathlib.Path
    """
    write_atomically(Path(path), summary_bytes(subject))
