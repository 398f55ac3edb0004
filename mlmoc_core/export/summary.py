"""A result's headline values, as plain data."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlmoc_core.atomic import write_atomically
from mlmoc_core.constants import VERSION
from mlmoc_core.result import Result

FORMAT_VERSION = 1


def summarise(result: Result) -> dict[str, Any]:
    """The verdict, mean values, counts and settings. Means are catalogue values, and None without members."""
    means, stars = result.means, result.stars
    return {
        "format_version": FORMAT_VERSION,
        "mlmoc_version": VERSION,
        "input": stars.name,
        "simulated": stars.simulated,
        "release": stars.release,
        "query": stars.query,
        "method": result.settings.choice.method,
        "detected": result.detected,
        "verdict": result.verdict,
        "significance_sigma": result.significance_sigma,
        "n_members": result.n_members,
        "ra": means and means.centre.ra_deg,
        "dec": means and means.centre.dec_deg,
        "pmra": means and means.pmra_mas_yr,
        "pmdec": means and means.pmdec_mas_yr,
        "parallax": means and means.parallax_mas,
        "pmra_error": means and means.pmra_error_mas_yr,
        "pmdec_error": means and means.pmdec_error_mas_yr,
        "parallax_error": means and means.parallax_error_mas,
        "notes": list(result.notes),
        "steps": [asdict(step) for step in result.steps],
        "chosen": dict(result.fit.chosen),
        "settings": result.settings.as_dict(),
    }


def summary_bytes(result: Result) -> bytes:
    return (json.dumps(summarise(result), indent=2, allow_nan=False) + "\n").encode()


def write_summary(result: Result, path: str | Path) -> None:
    """Write `summarise` as JSON."""
    write_atomically(Path(path), summary_bytes(result))
