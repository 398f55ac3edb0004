"""The quality cuts, and the five numbers that each star is clustered by."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.methods.fit import Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.perspective import space_velocity_km_s, without_perspective
from mlmoc_core.search.clump import Clump
from mlmoc_core.settings import Features
from mlmoc_core.stars import Stars

_PAPER_G_MAG = 18.0
_MOST_STARS = 100_000


@dataclass(frozen=True, eq=False)
class Points:
    """``features`` has a row of pmra, pmdec, parallax and two sky coordinates, scaled, for each of ``rows``."""

    rows: np.ndarray
    features: np.ndarray
    steps: tuple[Step, ...]
    limits: Limits
    notes: tuple[str, ...]


def clustered_points(stars: Stars, clump: Clump | None, given: Limits, settings: Features) -> Points:
    rows, steps = _quality_cuts(stars, settings)
    limits = (
        given if np.isfinite(given.max_g_mag) else Limits(given.radius_deg, _usual_limit_mag(stars, rows, settings))
    )
    if clump is not None and settings.scaling == "robust":
        rows = clump.own_side(stars, rows)
    rows, limit_steps = limits.apply(stars, rows, clump.centre if clump else stars.centre)
    if len(rows) < 2:
        features = np.empty((len(rows), 5))
    elif settings.scaling == "standard":
        features = np.column_stack([stars.kinematics(rows), *stars.positions_deg(rows)])
        features = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-9)
    else:
        features = _robust(stars, rows, clump)
    features[:, 3:] *= settings.sky_weight
    thinned = limits != given and settings.scaling == "robust"
    notes = (f"To keep HDBSCAN to {_MOST_STARS:,} stars, those fainter than G = {limits.max_g_mag:g} are left out.",)
    features = features if settings.sky_weight else features[:, :3]
    return Points(rows, features, (*steps, *limit_steps), limits, notes * thinned)


def _usual_limit_mag(stars: Stars, rows: np.ndarray, settings: Features) -> float:
    if settings.scaling == "standard":
        return _PAPER_G_MAG
    g_mag = np.sort(stars["phot_g_mean_mag"][rows])
    return float(np.fmin(np.floor(20 * g_mag[_MOST_STARS]) / 20, np.inf)) if len(rows) > _MOST_STARS else np.inf


def _robust(stars: Stars, rows: np.ndarray, clump: Clump | None) -> np.ndarray:
    kinematics = stars.kinematics(rows, at=stars.centre)
    if clump is not None:
        kinematics = without_perspective(stars, rows, clump, space_velocity_km_s(stars, clump))
    features = np.column_stack([kinematics, stars.centre.offsets_deg(*stars.positions_deg(rows))])
    low, median, high = np.quantile(features, [0.25, 0.5, 0.75], axis=0)
    scale = np.maximum(high - low, 1e-9)
    # One scale for both motions and one for both offsets, so that the direction of north does not matter.
    scale[:2], scale[3:] = np.sqrt(scale[:2].prod()), np.sqrt(scale[3:].prod())
    return (features - median) / scale


def _quality_cuts(stars: Stars, settings: Features) -> tuple[np.ndarray, list[Step]]:
    rows, parallax_mas = stars.usable_rows, stars["parallax"]
    cuts = [
        (
            "Parallax / error > {:g}",
            settings.min_parallax_over_error,
            "parallax_error",
            lambda least: parallax_mas / stars["parallax_error"] <= least,
        ),
        ("RUWE < {:g}", settings.max_ruwe, "ruwe", lambda most: stars["ruwe"] >= most),
        ("Parallax ≥ {:g}", settings.parallax_from_mas, "parallax", lambda least: parallax_mas < least),
        ("Parallax ≤ {:g}", settings.parallax_to_mas, "parallax", lambda most: parallax_mas > most),
    ]
    steps = []
    for label, value, column, fails in cuts:
        if value is not None:
            rows = rows[~fails(value)[rows]]
            steps.append(Step(label.format(value), len(rows), "" if stars.has(column) else f"the file has no {column}"))
    return rows, steps
