"""Widen the fit of a cluster on the sky to its tails and corona, or say why the file cannot show them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.methods.error_aware.evidence.interface import Evidence
from mlmoc_core.methods.error_aware.evidence.kinds import Colours, RadialVelocities
from mlmoc_core.methods.error_aware.evidence.weighing import product_of
from mlmoc_core.methods.error_aware.tails.field import NEAR_STARS, FieldStars, LocalField
from mlmoc_core.methods.error_aware.tails.mixture import TailMixture
from mlmoc_core.methods.error_aware.tails.prior import REACH_PC, TailPrior
from mlmoc_core.methods.error_aware.tails.space import PLACE, SpaceSample, measured_states, progenitor_of
from mlmoc_core.methods.fit import Fit, Reasons
from mlmoc_core.methods.tail_fit import TAILS_FROM_RADII, TailFit
from mlmoc_core.models.tails import FARTHEST_PC, LEAST_PARALLAX_OVER_ERROR, WINDOW_KM_S, Progenitor
from mlmoc_core.sky.geometry import SkyPoint

# The cluster needs this many members with good parallaxes.
_FEWEST_MEMBERS = 15
# The field is taken this many times as far out as the tails are followed, so that it has no edge there.
_FIELD_REACH = 1.2
# A member drifts by less than this, which leaves room for the field's kernel inside the window.
_MOST_DRIFT_KM_S = 6.5
# Nearby stars' drifts spread by 4 to 5 km/s in the window. Less than this means that the file was cut in motion, and
# its field would seem thinner than it is.
_LEAST_SPREAD_KM_S = 3.0
# The file must hold this share of the spray beyond the cluster's outskirts.
_LEAST_OUTER_SHARE = 0.1
# Another cluster keeps the stars that move as it does, out to this many of its radii.
_OTHERS_RADII = 2.0


class _NoVerdict(Exception):
    """The file cannot tell whether there are tails. The message says why, as part of a sentence."""


@dataclass(frozen=True, eq=False)
class _Nearby:
    """The stars with good parallaxes around a cluster, whose motion across the sky is within the window.

    Attributes
    ----------
    rows, offsets_pc, drifts_km_s
        Their rows of the star table, and what `measured_states` gives.
    odds, is_inner
        Their odds of membership from the fit on the sky, and whether they lie within the Jacobi radius there.
    """

    rows: np.ndarray
    offsets_pc: np.ndarray
    drifts_km_s: np.ndarray
    odds: np.ndarray
    is_inner: np.ndarray

    @classmethod
    def of(cls, stars: Stars, rows: np.ndarray, on_sky: np.ndarray, cluster: Progenitor, centre: SkyPoint) -> "_Nearby":
        """Choose among these rows, given every row's probability ``on_sky``."""
        states, drifts_km_s = measured_states(stars, rows, cluster)
        is_near = np.linalg.norm(states[:, PLACE], axis=1) < _FIELD_REACH * REACH_PC
        is_near &= np.linalg.norm(drifts_km_s, axis=1) < WINDOW_KM_S
        rows = rows[is_near]
        apart_pc = np.radians(centre.separation_deg(*stars.positions_deg(rows))) * cluster.distance_pc
        odds = on_sky[rows] / np.maximum(1 - on_sky[rows], 1e-12)
        return cls(rows, states[is_near, PLACE], drifts_km_s[is_near], odds, apart_pc < cluster.jacobi_radius_pc)

    @property
    def is_field(self) -> np.ndarray:
        """A mask of the stars that could be of the field, which are all but the likely bound ones."""
        return ~self.is_inner | (self.odds < 1)


def with_tails(
    stars: Stars, fit: Fit, clusters: tuple[Clump, ...], age_myr: float | None, kinds: Sequence[Evidence]
) -> Fit:
    """Test an unbounded fit's cluster for tails. If it has them, judge the stars beyond its bound part in space.

    The field's other ``clusters`` keep their stars. The fit has had these ``kinds`` of evidence already.
    """
    if fit.probability is None or fit.centre is None:
        return fit
    on_sky, others = np.zeros(len(stars)), [each for each in clusters if each is not fit.cluster]
    on_sky[fit.rows] = fit.probability
    try:
        rows, cluster = _placed(stars, on_sky)
        nearby = _Nearby.of(stars, rows, on_sky, cluster, fit.centre)
        field, prior = _field_and_prior(nearby, cluster, age_myr)
    except _NoVerdict as obstacle:
        return replace(fit, tails=TailFit(str(obstacle)))

    slow = np.flatnonzero(np.linalg.norm(nearby.drifts_km_s, axis=1) < _MOST_DRIFT_KM_S)
    is_free = ~np.isin(nearby.rows[slow], _rows_of(others, stars))
    chosen = slow[(prior.is_near(nearby.offsets_pc[slow]) & is_free) | nearby.is_inner[slow]]
    rows, own = nearby.rows[chosen], np.where(nearby.is_field, np.cumsum(nearby.is_field) - 1, -1)[chosen]
    sample = SpaceSample.of(stars, rows, cluster, fit.centre)
    local = LocalField(field, nearby.offsets_pc[chosen], nearby.drifts_km_s[chosen], own)
    # Colours always count. The stretches have their own model of radial velocities, and weigh all else anew.
    kinds = [Colours(), *(kind for kind in kinds if not isinstance(kind, Colours | RadialVelocities))]
    odds = nearby.odds[chosen] / _factor_of(kinds, fit, len(stars))[rows]
    mixture = TailMixture(stars, rows, sample, odds * nearby.is_inner[chosen], cluster, prior, local, kinds)

    sigma, sigma_without, n_outer, most_stars = mixture.test(odds)
    tails = TailFit("", cluster, sigma, sigma_without, most_stars, prior.reach_pc)
    if tails.is_found:
        odds = mixture.fit(n_outer)
        on_sky[nearby.rows[~nearby.is_inner]], on_sky[rows] = 0, odds / (1 + odds)
        fit = _over_all_rows(stars, fit, on_sky)
    order, (odds, factors) = np.argsort(rows), mixture.terms()
    tails = replace(tails, rows=rows[order], states=mixture.states()[order], odds=odds[order])
    return replace(fit, tails=replace(tails, factors={label: each[order] for label, each in factors.items()}))


def _factor_of(kinds: Sequence[Evidence], fit: Fit, n_stars: int) -> np.ndarray:
    """Give what these kinds of evidence have multiplied the odds of every row by, in a fit."""
    factors, product = fit.reasons.factors if fit.reasons else {}, np.ones(n_stars)
    product[fit.rows] = product_of({kind.label: factors[kind.label] for kind in kinds if kind.label in factors})
    return product


def _placed(stars: Stars, on_sky: np.ndarray) -> tuple[np.ndarray, Progenitor]:
    """Give the rows that parallaxes place in space, and the cluster there, from each row's probability."""
    rows = stars.usable_rows
    members = rows[on_sky[rows] >= 0.5]
    rows = rows[stars["parallax"][rows] > LEAST_PARALLAX_OVER_ERROR * stated_or_typical_errors(stars, rows)[:, 2]]
    if len(members) < _FEWEST_MEMBERS:
        raise _NoVerdict(f"the cluster has fewer than {_FEWEST_MEMBERS} members to give its orbit")
    if np.median(stars["parallax"][members]) < 1000 / FARTHEST_PC or (on_sky[rows] >= 0.5).sum() < _FEWEST_MEMBERS:
        raise _NoVerdict("the cluster is too far for parallaxes to place its stars in space")
    cluster = progenitor_of(stars, members)
    if np.radians(stars.radius_deg) * cluster.distance_pc < TAILS_FROM_RADII * cluster.jacobi_radius_pc:
        raise _too_small(cluster)
    return rows, cluster


def _too_small(cluster: Progenitor) -> _NoVerdict:
    start_pc = TAILS_FROM_RADII * cluster.jacobi_radius_pc
    return _NoVerdict(
        f"the field is too small for tails, which begin {start_pc:.0f} pc out. Fetch the volume around the cluster"
    )


def _field_and_prior(nearby: _Nearby, cluster: Progenitor, age_myr: float | None) -> tuple[FieldStars, TailPrior]:
    field = FieldStars(nearby.offsets_pc[nearby.is_field], nearby.drifts_km_s[nearby.is_field])
    if field.tree.n < NEAR_STARS or field.usual_spread_km_s() < _LEAST_SPREAD_KM_S:
        raise _NoVerdict(
            f"the file has too few field stars within {WINDOW_KM_S:g} km/s of the cluster's motion to judge by. Use a"
            " wider area, with looser cuts in proper motion and parallax"
        )
    prior = TailPrior.of(cluster, age_myr, field)
    if prior.outer_share < _LEAST_OUTER_SHARE or not prior.stretches:
        raise _too_small(cluster)
    return field, prior


def _rows_of(clusters: Sequence[Clump], stars: Stars) -> np.ndarray:
    """Find the rows that lie in any of these clusters, or in its outskirts."""
    widened = (replace(each, radius_deg=_OTHERS_RADII * each.radius_deg, faintest_mag=np.inf) for each in clusters)
    return np.concatenate([np.empty(0, int), *(each.among(stars).rows for each in widened)])


def _over_all_rows(stars: Stars, fit: Fit, probability: np.ndarray) -> Fit:
    """Give a fit these probabilities, of every usable star. Tails go far beyond the radius that it had."""
    rows, reasons = stars.usable_rows, fit.reasons
    if reasons is None:
        return fit

    def widened(values: np.ndarray, usual: float) -> np.ndarray:
        everywhere = np.full((len(stars), *values.shape[1:]), usual, float)
        everywhere[fit.rows] = values
        return everywhere[rows]

    usual = {"sigmas": np.nan, "prior_odds": 0, "odds": 0, "survival": 1, "shares": 1}
    arrays = {name: widened(getattr(reasons, name), value) for name, value in usual.items()}
    return replace(
        fit,
        rows=rows,
        probability=probability[rows],
        probability_no_position=None,
        reasons=Reasons(**arrays, factors={label: widened(each, np.nan) for label, each in reasons.factors.items()}),
        chosen={},
    )
