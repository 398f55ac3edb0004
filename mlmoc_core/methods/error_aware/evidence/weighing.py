"""Multiply the odds of a fit by the factors of further evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.error_aware.evidence.interface import Evidence, Weighing
from mlmoc_core.methods.fit import Fit
from mlmoc_core.support.errors import MlmocError

# The second round learns what members are like from those that the first has confirmed.
_ROUNDS = 2
# Field stars count by how well their parallax fits the cluster's, over this many standard deviations.
_LIKE_PARALLAX_SIGMAS = 2.0


def with_evidence(stars: Stars, fit: Fit, kinds: Sequence[Evidence]) -> Fit:
    """Multiply each star's odds by how much likelier its other data are for a member than for a field star."""
    if not kinds or fit.probability is None or fit.probability_no_position is None or fit.reasons is None:
        return fit
    likeness = np.exp(-0.5 * (fit.reasons.sigmas[:, 2] / _LIKE_PARALLAX_SIGMAS) ** 2)
    g_mag, probability, shares = stars["phot_g_mean_mag"][fit.rows], fit.probability, fit.reasons.shares.T
    for _ in range(_ROUNDS):
        factors = factors_of(kinds, Weighing(stars, fit.rows, probability, (1 - probability) * likeness, g_mag))
        probability = _with_odds_times(fit.probability, product_of(factors), shares[0])
    used = {kind.switch() for kind in kinds if kind.label in factors}
    idle = {kind.switch(): [each.label for each in kinds if each.switch() == kind.switch()] for kind in kinds}
    notes = [
        f"The setting {switch} changes nothing, as too few likely members have a {' or '.join(labels)} to learn from."
        for switch, labels in idle.items()
        if switch not in used
    ]
    return replace(
        fit,
        probability=probability,
        probability_no_position=_with_odds_times(fit.probability_no_position, product_of(factors), shares[1]),
        reasons=replace(fit.reasons, factors=factors),
        notes=(*fit.notes, *notes),
    )


def factors_of(kinds: Sequence[Evidence], weighing: Weighing) -> dict[str, np.ndarray]:
    """Give the factors of each kind of evidence that says anything, by its label."""
    factors = {kind.label: np.asarray(kind.factor(weighing), float) for kind in kinds}
    for label, factor in factors.items():
        if factor.shape != weighing.rows.shape or (factor <= 0).any() or np.isinf(factor).any():
            raise MlmocError(f"The evidence of {label} must give each star a finite number above 0, or NaN.")
    return {label: factor for label, factor in factors.items() if np.isfinite(factor).any()}


def product_of(factors: Mapping[str, np.ndarray]) -> np.ndarray:
    """Multiply each star's factors. One that is NaN says nothing, and counts as 1."""
    return np.nanprod(list(factors.values()), axis=0)


def _with_odds_times(probability: np.ndarray, factor: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Multiply the odds of being in any cluster by a factor. The cluster's own ``share`` of that stays the same."""
    return share * probability * factor / (probability * factor + share - probability)
