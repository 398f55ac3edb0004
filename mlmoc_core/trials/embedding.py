"""A UMAP picture of what HDBSCAN clusters. It never affects membership."""

import warnings
from dataclasses import dataclass

import numpy as np

from mlmoc_core.methods.hdbscan import Hdbscan
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.stages import Pipeline
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.processes import run_until_cancelled
from mlmoc_core.support.watch import Progress, Watch

# The HDBSCAN paper's own values.
_NEIGHBOURS, _MIN_DISTANCE, _SEED = 30, 0.0, 42
# More stars than this take minutes.
MOST_STARS = 30_000


@dataclass(frozen=True, eq=False)
class Embedding:
    """A UMAP picture of a field. ``xy`` has a row for each row of the star table, with NaN for stars left out."""

    xy: np.ndarray


def embed(pipeline: Pipeline, settings: Settings, watch: Watch | None = None) -> Embedding:
    """Make a UMAP picture of the stars that HDBSCAN is given, or of the brightest 30,000, in another process.

    Parameters
    ----------
    pipeline : Pipeline
    settings : Settings
    watch : Watch, optional
        For progress and cancelling.

    Returns
    -------
    Embedding
        Its ``xy`` has two coordinates for each input row, which are NaN for a star that was left out.
    """
    watch, stars = watch or Watch(), pipeline.stars
    points = pipeline.method(Hdbscan).points(pipeline.task(settings.updated({"method": Hdbscan.name})))
    if len(points.rows) <= _NEIGHBOURS:
        raise MlmocError(f"UMAP needs more than {_NEIGHBOURS} stars.")
    kept = np.sort(np.argsort(stars["phot_g_mean_mag"][points.rows], kind="stable")[:MOST_STARS])
    xy = np.full((len(stars), 2), np.nan)
    watch.advance(Progress(f"Laying out {len(kept):,} stars with UMAP, which first compiles for a minute or so"))
    xy[points.rows[kept]] = run_until_cancelled(watch, _umap, points.features[kept])
    return Embedding(xy)


def _umap(features: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        return UMAP(_NEIGHBOURS, min_dist=_MIN_DISTANCE, random_state=_SEED).fit_transform(features)
