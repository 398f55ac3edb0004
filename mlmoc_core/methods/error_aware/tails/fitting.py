"""Widen the fit of a cluster on the sky to its tails and corona, or say why the file cannot show them."""

from dataclasses import replace

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.methods.error_aware.tails.field import NEAR_STARS, FieldStars, LocalField
from mlmoc_core.methods.error_aware.tails.mixture import TailMixture
from mlmoc_core.methods.error_aware.tails.prior import REACH_PC, TailPrior
from mlmoc_core.methods.error_aware.tails.space import PLACE, SpaceSample, measured_states, progenitor_of
from mlmoc_core.methods.fit import Fit, Reasons
from mlmoc_core.methods.tail_fit import TAILS_FROM_RADII, TailFit
from mlmoc_core.models.tails import FARTHEST_PC, LEAST_PARALLAX_OVER_ERROR, WINDOW_KM_S
from mlmoc_core.sky.geometry import SkyPoint

# The cluster needs this many members with good parallaxes.
_FEWEST_MEMBERS = 15
# A member drifts by less than this, which leaves room for the field's kernel inside the window.
_MOST_DRIFT_KM_S = 6.5
# In a file that is not cut in motion, at least this share of the stars in the window drift by more than half of it.
_LEAST_FAST_SHARE = 0.3
# The file must hold this share of the spray beyond the cluster's outskirts.
_LEAST_OUTER_SHARE = 0.1


class _NoVerdict(Exception):
    """The file cannot tell whether there are tails. The message says why, as part of a sentence."""


def with_tails(stars: Stars, fit: Fit, age_myr: float | None) -> Fit:
    """Test an unbounded fit's cluster for tails. If it has them, judge the stars beyond its bound part in space."""
    if fit.probability is None or fit.centre is None:
        return fit
    probability = np.zeros(len(stars))
    probability[fit.rows] = fit.probability
    try:
        tails, probability = _judged_in_space(stars, probability, fit.centre, age_myr)
    except _NoVerdict as obstacle:
        return replace(fit, tails=TailFit(str(obstacle)))
    return replace(_over_all_rows(stars, fit, probability) if tails.is_found else fit, tails=tails)


def _judged_in_space(
    stars: Stars, on_sky: np.ndarray, centre: SkyPoint, age_myr: float | None
) -> tuple[TailFit, np.ndarray]:
    """Give the verdict on the tails and each row's probability, from each row's probability ``on_sky``."""
    rows = stars.usable_rows
    members = rows[on_sky[rows] >= 0.5]
    rows = rows[stars["parallax"][rows] > LEAST_PARALLAX_OVER_ERROR * stated_or_typical_errors(stars, rows)[:, 2]]
    if len(members) < _FEWEST_MEMBERS:
        raise _NoVerdict(f"the cluster has fewer than {_FEWEST_MEMBERS} members to give its orbit")
    if np.median(stars["parallax"][members]) < 1000 / FARTHEST_PC or (on_sky[rows] >= 0.5).sum() < _FEWEST_MEMBERS:
        raise _NoVerdict("the cluster is too far for parallaxes to place its stars in space")
    progenitor = progenitor_of(stars, members)
    outskirts_pc, radius_pc = (
        TAILS_FROM_RADII * progenitor.jacobi_radius_pc,
        np.radians(stars.radius_deg) * progenitor.distance_pc,
    )
    too_small = (
        f"the field is too small, as tails begin {outskirts_pc:.0f} pc from the cluster. Fetch a volume around it"
    )
    if radius_pc < outskirts_pc:
        raise _NoVerdict(too_small)

    states, drifts_km_s = measured_states(stars, rows, progenitor)
    speeds_km_s = np.linalg.norm(drifts_km_s, axis=1)
    near = np.flatnonzero((speeds_km_s < WINDOW_KM_S) & (np.linalg.norm(states[:, PLACE], axis=1) < 1.2 * REACH_PC))
    rows, offsets_pc, drifts_km_s, speeds_km_s = rows[near], states[near, PLACE], drifts_km_s[near], speeds_km_s[near]
    odds = on_sky[rows] / np.maximum(1 - on_sky[rows], 1e-12)
    is_inner = (
        np.radians(centre.separation_deg(*stars.positions_deg(rows))) * progenitor.distance_pc
        < progenitor.jacobi_radius_pc
    )
    is_field = ~is_inner | (odds < 1)
    if is_field.sum() < NEAR_STARS or (speeds_km_s[is_field] > WINDOW_KM_S / 2).mean() < _LEAST_FAST_SHARE:
        raise _NoVerdict(
            f"the file has too few field stars within {WINDOW_KM_S:g} km/s of the cluster's motion to judge by. Use a"
            " wider area, with looser cuts in proper motion and parallax"
        )
    field = FieldStars(offsets_pc[is_field], drifts_km_s[is_field])
    if (prior := TailPrior.of(progenitor, age_myr, field)).outer_share < _LEAST_OUTER_SHARE:
        raise _NoVerdict(too_small)

    slow = np.flatnonzero(speeds_km_s < _MOST_DRIFT_KM_S)
    chosen = slow[prior.is_near(offsets_pc[slow]) | is_inner[slow]]
    own = np.where(is_field, np.cumsum(is_field) - 1, -1)[chosen]
    mixture = TailMixture(
        stars,
        rows[chosen],
        SpaceSample.of(stars, rows[chosen], progenitor, centre),
        (odds * is_inner)[chosen],
        progenitor,
        prior,
        LocalField(field, offsets_pc[chosen], drifts_km_s[chosen], own),
    )
    sigma, sigma_without, n_outer, most_stars = mixture.test(odds[chosen])
    tails, probability = TailFit("", progenitor, sigma, sigma_without, most_stars, prior.reach_pc), on_sky.copy()
    if tails.is_found:
        odds = mixture.fit(n_outer)
        probability[rows[~is_inner]], probability[rows[chosen]] = 0, odds / (1 + odds)
    order = np.argsort(rows[chosen])
    return replace(
        tails, rows=rows[chosen][order], states=mixture.states()[order], factors=mixture.factors()[order]
    ), probability


def _over_all_rows(stars: Stars, fit: Fit, probability: np.ndarray) -> Fit:
    """Give a fit these probabilities, of every usable star. Tails go far beyond the radius that it had."""
    rows, reasons = stars.usable_rows, fit.reasons
    assert reasons is not None and fit.probability_no_position is not None

    def widened(values: np.ndarray, usual: float) -> np.ndarray:
        everywhere = np.full((len(stars), *values.shape[1:]), usual)
        everywhere[fit.rows] = values
        return everywhere[rows]

    colours = None if reasons.colour_factor is None else widened(reasons.colour_factor, 1.0)
    shares = widened(reasons.shares, 1.0)
    return replace(
        fit,
        rows=rows,
        probability=probability[rows],
        probability_no_position=widened(fit.probability_no_position, 0.0),
        reasons=Reasons(
            widened(reasons.sigmas, np.nan),
            widened(reasons.prior, 0.0),
            widened(reasons.survival, 1.0),
            shares,
            colours,
        ),
        chosen={},
    )
