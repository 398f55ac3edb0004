"""Test a method on the user's own field, with simulated members in place of the real ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.methods.error_aware import ErrorAware
from mlmoc_core.methods.error_aware.cluster import ClusterModel
from mlmoc_core.methods.error_aware.sample import sample_of
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.pipeline.stages import Pipeline
from mlmoc_core.sky.geometry import carry_matrices
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Watch

# This share of the planted stars is this many times noisier, as unresolved binaries are.
_BINARY_SHARE, _BINARY_WIDENING = 0.05, 3.0
_EDGES_MAG = (0, 12, 14, 15, 16, 17, 18, 19, 20, 30, np.inf)
# Stars without G make a last band of their own.
_NO_G_MAG = 99


def recovery(
    pipeline: Pipeline, settings: Settings, watch: Watch | None = None, n_trials: int = 5, seed: int = 0
) -> pd.DataFrame:
    """Plant simulated clusters like the one found, and run these settings on each.

    In each trial, stars are drawn by their error-aware probabilities. They keep their magnitudes and errors, swap
    places, and get new motions and parallaxes. The other stars stay as they are.

    Parameters
    ----------
    pipeline : Pipeline
    settings : Settings
    watch : Watch, optional
        For progress and cancelling.
    n_trials, seed : int

    Returns
    -------
    pandas.DataFrame
        A row for each band of G: g_mag, n_planted and n_listed over all trials, and the fractions recovered and
        contamination. Stars without G have a last row, with no g_mag.
    """
    if not settings.method_class.searches:
        raise MlmocError(f"The method {settings.method} does not look for members, so it cannot recover planted ones.")
    watch, stars = watch or Watch(), pipeline.for_release(settings).stars
    found = pipeline.branch().run(settings.defaults_of(ErrorAware.name))
    if (clump := found.fit.cluster) is None:
        raise MlmocError("There is no cluster to imitate.")
    rng, usable = np.random.default_rng(seed), stars.usable_rows
    model = ClusterModel.start(clump, sample_of(stars, clump.rows, clump.centre))
    settings = settings.updated({"added": [], "removed": []})
    g_mag = np.nan_to_num(stars["phot_g_mean_mag"], nan=_NO_G_MAG)
    planted, listed, recovered = [], [], []
    for trial in range(n_trials):
        watch.advance(Progress(f"Trial {trial + 1} of {n_trials}", trial / n_trials))
        rows = usable[rng.random(len(usable)) < found.probability[usable]]
        result = Pipeline(_planted(rng, stars, rows, clump, model), pipeline.use_processes).run(settings)
        planted.append(g_mag[rows])
        listed.append(g_mag[result.member_rows])
        recovered.append(g_mag[rows[result.member[rows]]])

    n_planted, n_listed, n_recovered = (
        np.histogram(np.concatenate(g), _EDGES_MAG)[0] for g in (planted, listed, recovered)
    )
    everyone = np.concatenate(planted)
    table = pd.DataFrame({"n_planted": n_planted, "n_listed": n_listed})
    table.insert(0, "g_mag", np.histogram(everyone, _EDGES_MAG, weights=everyone)[0] / table["n_planted"])
    table.loc[table["g_mag"] > _EDGES_MAG[-2], "g_mag"] = np.nan
    table = table.assign(recovered=n_recovered / table["n_planted"], contamination=1 - n_recovered / table["n_listed"])
    return table[n_planted > 0].reset_index(drop=True)


def _planted(rng: np.random.Generator, stars: Stars, rows: np.ndarray, clump: Clump, model: ClusterModel) -> Stars:
    places = rng.permutation(rows)
    sample = sample_of(stars, places, clump.centre)
    true = model.draw(rng, sample).T
    true[:, :2] = np.einsum("nji,nj->ni", carry_matrices(*stars.positions_deg(places), clump.centre), true[:, :2])
    widening = model.error_scale * np.where(rng.random((len(rows), 1)) < _BINARY_SHARE, _BINARY_WIDENING, 1)
    seen = rng.normal(true, widening * stated_or_typical_errors(stars, rows))

    changes = dict(zip(("ra", "dec", *KINEMATICS), (*stars.positions_deg(places), *seen.T), strict=True))
    values = {**stars.values, **{name: stars[name].copy() for name in changes}}
    for name, column in changes.items():
        values[name][rows] = column
    return replace(stars, values=values)
