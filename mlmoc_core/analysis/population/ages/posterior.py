"""Draws from the posterior of the isochrone fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.analysis.population.ages.coverage import Window
from mlmoc_core.analysis.population.ages.likelihood import AV_STEP_MAG, Likelihood
from mlmoc_core.analysis.population.ages.photometry import Photometry
from mlmoc_core.analysis.population.ages.priors import N_SAMPLED, SPREAD_STEP, IsochronePriors
from mlmoc_core.support.importance import effective_size, importance_sample, resampled
from mlmoc_core.support.threads import one_thread
from mlmoc_core.support.watch import Watch

_N_DRAWS = 1000
_SEED = 0


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posterior of an isochrone fit, which assumes that the models are right and so lacks their own errors.

    Attributes
    ----------
    draws
        Equally likely rows, with a column for each value of a `Solution`.
    n_independent
        How many independent draws those are worth.
    window
        The part of the diagram in which the file is probably complete, with any cut that the fit has brought to light.
    """

    draws: pd.DataFrame
    n_independent: float
    window: Window


def sample_posterior(photometry: Photometry, priors: IsochronePriors, watch: Watch) -> Posterior:
    """Sum over a grid of dust and over the file's hidden cuts, and sample the other values."""
    dust = priors.dust(photometry.cells)
    dust_chances: list[np.ndarray] = []
    cut_chances: list[np.ndarray] = []

    def log_likelihood(normals: np.ndarray) -> np.ndarray:
        watch.check()
        models = priors.models(normals)
        scores, cut_odds = likelihood(likelihood.grid.images(priors.isochrones, models), models.field_share)
        return _summed(scores, dust_chances) + _summed(cut_odds, cut_chances)

    with one_thread():
        likelihood = Likelihood(photometry, dust)
        normals, weights = importance_sample(log_likelihood, N_SAMPLED)
    joint = weights[:, None] * np.vstack(dust_chances)
    model, pair = np.unravel_index(resampled(joint.ravel(), _N_DRAWS), joint.shape)

    # Each pair of the grid stands for the cell around it.
    within_cell = np.random.default_rng(_SEED).uniform(-0.5, 0.5, (2, _N_DRAWS))
    av_mag, spread_mag = dust.av_mag[pair], dust.spread_mag[pair]
    if priors.fixed.extinction_av_mag is None:
        av_mag = np.abs(av_mag + AV_STEP_MAG * within_cell[0])
    if priors.fixed.differential_av_mag is None:
        spread_mag = spread_mag * SPREAD_STEP ** within_cell[1]
    draws = pd.DataFrame({name: values[model] for name, values in vars(priors.models(normals)).items()})
    draws = draws.assign(extinction_av_mag=av_mag, differential_av_mag=spread_mag)
    window = photometry.hidden_cuts.likely_window(weights @ np.vstack(cut_chances))
    return Posterior(draws, effective_size(weights), window)


def _summed(log_chances: np.ndarray, kept: list[np.ndarray]) -> np.ndarray:
    """Give the log of each row's total chance, and add the share that each column has of it to ``kept``."""
    best = log_chances.max(axis=1, keepdims=True)
    chances = np.exp(np.maximum(log_chances - best, -100))
    totals = chances.sum(axis=1, keepdims=True)
    kept.append(chances / totals)
    return (best + np.log(totals)).ravel()
