"""The five numbers that each star is clustered by."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.cuts import Selection
from mlmoc_core.methods.fit import Step
from mlmoc_core.methods.hdbscan.settings import Features
from mlmoc_core.methods.limits import Limits

# The paper leaves out fainter stars, and so does its scaling here.
_PAPER_G_MAG = 18.0
# The tree of this many stars takes about ten seconds to build.
_MOST_STARS = 100_000


@dataclass(frozen=True, eq=False)
class FeatureVectors:
    """The input of HDBSCAN: for each of ``rows``, its scaled pmra, pmdec, parallax and two sky coordinates."""

    rows: np.ndarray
    features: np.ndarray
    steps: tuple[Step, ...]
    limits: Limits
    notes: tuple[str, ...]


def clustered_points(
    stars: Stars, selection: Selection, clump: Clump | None, given: Limits, settings: Features
) -> FeatureVectors:
    """Select the stars inside the limits, and scale their features."""
    rows, steps = selection.rows, selection.steps
    limits = given
    if settings.scaling == "standard" and not given.has_magnitude:
        limits = Limits(given.radius_deg, _PAPER_G_MAG)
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
    if not settings.sky_weight:
        features = features[:, :3]
    if len(rows) <= _MOST_STARS:
        return FeatureVectors(rows, features, (*steps, *limit_steps), limits, ())
    kept = _nearest(stars, rows, features, clump)
    where = "the cluster in motion, parallax and position" if clump else "the middle of the field"
    note = f"HDBSCAN is given only the {_MOST_STARS:,} stars nearest to {where}."
    step = Step(f"The nearest {_MOST_STARS:,}", len(kept))
    return FeatureVectors(rows[kept], features[kept], (*steps, *limit_steps, step), limits, (note,))


def _nearest(stars: Stars, rows: np.ndarray, features: np.ndarray, clump: Clump | None) -> np.ndarray:
    """Find the indices of the stars nearest to the cluster in the scaled features, keeping its surroundings whole."""
    if clump is None or not (core := np.isin(rows, clump.rows)).any():
        distance = stars.centre.separation_deg(*stars.positions_deg(rows))
    else:
        distance = np.linalg.norm(features - np.median(features[core], axis=0), axis=1)
    return np.sort(np.argpartition(distance, _MOST_STARS)[:_MOST_STARS])


def _robust(stars: Stars, rows: np.ndarray, clump: Clump | None) -> np.ndarray:
    kinematics = stars.kinematics(rows, at=stars.centre)
    if clump is not None:
        kinematics = stars.without_perspective(rows, stars.space_motion(clump.rows, clump.centre))
    features = np.column_stack([kinematics, stars.centre.offsets_deg(*stars.positions_deg(rows))])
    low, median, high = np.quantile(features, [0.25, 0.5, 0.75], axis=0)
    scale = np.maximum(high - low, 1e-9)
    # One scale for both motions and one for both offsets, so that the direction of north does not matter.
    scale[:2], scale[3:] = np.sqrt(scale[:2].prod()), np.sqrt(scale[3:].prod())
    return (features - median) / scale
