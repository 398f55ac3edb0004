"""HDBSCAN over a grid of min_cluster_size and min_samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.methods.hdbscan import Hdbscan
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.stages import Pipeline
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Watch

_MIN_SAMPLES = (5, 10, 20, 40)
# Sizes are these shares of the cluster, rounded to two figures.
_SIZE_SHARES = (0.03, 0.06, 0.12, 0.25, 0.5)
_LEAST_SIZE = 5


@dataclass(frozen=True, eq=False)
class Scan:
    """The outcome of running HDBSCAN over a grid of its two sizes. `scan` makes it.

    Attributes
    ----------
    cells
        min_cluster_size, min_samples and n_members of each run.
    kept_share
        For each row of the star table, the share of the runs that made it a member.
    """

    cells: pd.DataFrame
    kept_share: np.ndarray

    @property
    def grid(self) -> pd.DataFrame:
        """The counts of members, with a row for each min_samples and a column for each min_cluster_size."""
        return self.cells.pivot(index="min_samples", columns="min_cluster_size", values="n_members")


def scan(pipeline: Pipeline, settings: Settings, watch: Watch | None = None) -> Scan:
    """Run HDBSCAN over a grid of ``min_cluster_size`` and ``min_samples``.

    Sizes run from 3% to half of the cluster. The other settings stay as they are, automatic or not.

    Parameters
    ----------
    pipeline : Pipeline
    settings : Settings
    watch : Watch, optional
        For progress and cancelling.

    Returns
    -------
    Scan
        Its ``grid`` has the counts of members, and its ``kept_share`` each input row's share of the runs.
    """
    watch, pipeline = watch or Watch(), pipeline.branch()
    settings = settings.updated({"method": Hdbscan.name, "added": [], "removed": []})
    watch.advance(Progress("Clustering", 0))
    base = pipeline.run(settings)
    if not (n_stars := base.n_members or (len(base.location.target.rows) if base.location.target else 0)):
        raise MlmocError("There is no cluster to scan for.")
    sizes = sorted(
        {max(int(float(f"{share * n_stars:.2g}")), _LEAST_SIZE + step) for step, share in enumerate(_SIZE_SHARES)}
    )
    grid = [(size, min_samples) for min_samples in _MIN_SAMPLES for size in sizes]
    kept, cells = np.zeros(len(base.stars)), []
    for number, (size, min_samples) in enumerate(grid):
        watch.advance(Progress(f"Run {number + 1} of {len(grid)}", number / len(grid)))
        result = pipeline.run(settings.updated({"min_cluster_size": size, "min_samples": min_samples}))
        kept += result.member
        cells.append((size, min_samples, result.n_members))
    return Scan(pd.DataFrame(cells, columns=["min_cluster_size", "min_samples", "n_members"]), kept / len(grid))
