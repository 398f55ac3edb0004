"""A result's verdict and parameters, as plain data."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlmoc_core.analysis.crossmatch import Match, identify_members
from mlmoc_core.analysis.groups import Found, found_in, noise_share
from mlmoc_core.analysis.interval import Interval
from mlmoc_core.analysis.quality import expected_quality
from mlmoc_core.analysis.sequence import FLAG_LABELS
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.gaia.constants import VERSION
from mlmoc_core.pipeline.result import Result
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.analysis.study import Study

FORMAT_VERSION = 1


def summarise(subject: Result | Study) -> dict[str, Any]:
    """The verdict, parameters, counts and settings. What cannot be measured is None. docs/formats.md has each key."""
    study = Study.of(subject)
    result, stars = study.result, study.result.stars
    return {
        "format_version": FORMAT_VERSION,
        "mlmoc_version": VERSION,
        "input": stars.name,
        "simulated": stars.simulated,
        "release": stars.release,
        "query": stars.query,
        "method": result.method,
        "detected": result.detected,
        "verdict": result.verdict,
        "significance_sigma": result.significance_sigma,
        "n_members": result.n_members,
        **_astrometry(result),
        **_distance_and_velocity(study),
        **_structure(study),
        **_photometry(result),
        **_isochrone(study),
        "match": study.catalogue and _match(identify_members(study.catalogue, result)),
        "groups" if result.method == "hdbscan" else "clusters": [_found(f) for f in found_in(result, study.catalogue)],
        "noise_share": noise_share(result),
        "notes": list(study.notes),
        "steps": [asdict(step) for step in result.steps],
        "chosen": result.chosen,
        "settings": result.settings.as_dict(),
    }


def _astrometry(result: Result) -> dict[str, Any]:
    means = result.means
    return {
        "ra": means and means.centre.ra_deg,
        "dec": means and means.centre.dec_deg,
        "pmra": means and means.pmra_mas_yr,
        "pmdec": means and means.pmdec_mas_yr,
        "parallax": means and means.parallax_mas,
        "pmra_error": means and means.pmra_error_mas_yr,
        "pmdec_error": means and means.pmdec_error_mas_yr,
        "parallax_error": means and means.parallax_error_mas,
        "pm_systematic_error": means and result.release.pm_floor_mas_yr,
        "parallax_systematic_error": means and result.release.parallax_floor_mas,
        **{f"{name}_median": means and float(means.median[i]) for i, name in enumerate(KINEMATICS)},
        **{f"{name}_dispersion": means and float(means.dispersion[i]) for i, name in enumerate(KINEMATICS)},
        "n_reliable": means and len(means.rows),
    }


def _distance_and_velocity(study: Study) -> dict[str, Any]:
    distance, velocities = study.distance, study.velocities
    return {
        **_interval("distance_pc", distance.distance_pc if distance else None),
        "parallax_corrected": distance and distance.parallax_mas,
        "parallax_zero_point": distance and distance.zero_point_mas,
        "bailer_jones_distance_pc": distance and distance.bailer_jones_pc,
        "radial_velocity": velocities and velocities.mean_km_s,
        "radial_velocity_error": velocities and velocities.error_km_s,
        "n_radial_velocities": velocities and len(velocities.rows),
        "radial_velocity_agreement": velocities and velocities.agreeing_share,
    }


def _structure(study: Study) -> dict[str, Any]:
    radii, king, quality = study.result.radii, study.king, expected_quality(study.result)
    return {
        **_interval("core_radius_arcmin", king.core_radius_arcmin if king else None),
        **_interval("tidal_radius_arcmin", king.tidal_radius_arcmin if king else None),
        "tidal_radius_lower_limit_arcmin": king and king.tidal_limit_arcmin,
        "cluster_radius_arcmin": radii.cluster_arcmin if radii and not radii.cluster_is_lower_limit else None,
        "cluster_radius_lower_limit_arcmin": radii.cluster_arcmin if radii and radii.cluster_is_lower_limit else None,
        "half_number_radius_arcmin": radii and radii.half_number_arcmin,
        "half_number_radius_is_lower_limit": radii and radii.half_number_is_lower_limit,
        "core_is_emptied": radii and radii.core_is_emptied,
        "contamination": study.contamination and study.contamination.value,
        "contamination_error": study.contamination and study.contamination.error,
        "contamination_annulus": study.annulus_contamination and study.annulus_contamination.value,
        "expected_purity": quality and quality.purity,
        "expected_completeness": quality and quality.completeness,
    }


def _photometry(result: Result) -> dict[str, Any]:
    flags = result.photometric_flags if result.n_members else None
    return {f"n_{name}": flags and len(getattr(flags, name)) for name in FLAG_LABELS}


def _isochrone(study: Study) -> dict[str, Any]:
    if (overlay := study.overlay) is None or study.isochrones is None:
        return {"isochrone": None}
    values = {
        "file": study.isochrones.name,
        "log_age": overlay.track.log_age,
        "metallicity": overlay.track.metallicity,
        "extinction_av_mag": overlay.extinction_av_mag,
        "distance_pc": overlay.distance_pc,
        "at_edge": list(overlay.at_edge),
        "n_blue_stragglers": len(overlay.blue_stragglers),
        "n_binaries": len(overlay.binaries),
    }
    return {"isochrone": values}


def _interval(name: str, interval: Interval | None) -> dict[str, Any]:
    ends = {f"{name}_low": interval and interval.low, f"{name}_high": interval and interval.high}
    return {name: interval and interval.value, **ends}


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
    values = {
        "measured": match.measured.tolist(),
        "published": match.published.mean,
        "residual": match.residual.tolist(),
    }
    named = {kind: dict(zip(KINEMATICS, numbers, strict=True)) for kind, numbers in values.items()}
    return {"name": match.published.label, "separation_deg": match.separation_deg, **named}


def summary_bytes(subject: Result | Study) -> bytes:
    return (json.dumps(summarise(subject), indent=2, allow_nan=False) + "\n").encode()


def write_summary(subject: Result | Study, path: str | Path) -> None:
    """Write `summarise` as JSON."""
    write_atomically(Path(path), summary_bytes(subject))
