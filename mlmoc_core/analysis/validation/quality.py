"""How pure and how complete a member list is."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.structure.king import King
from mlmoc_core.analysis.structure.profile import Rings
from mlmoc_core.models.simulate import TRUTH_COLUMN
from mlmoc_core.models.synthetic import AGE_COLUMN, TOTAL_MASS_COLUMN
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.tiers import Tier
from mlmoc_core.sky.geometry import SkyPoint

# On simulated clusters among real field stars, the probabilities misjudge the number of field stars by this share.
_SYSTEMATIC_SHARE = 0.3
# A cluster's outskirts lie between the radii that hold these shares of its members. If over the second share of all
# the stars there are in clusters, the file is a list of candidates, or was cut as closely as one.
_OUTSKIRTS, _MOST_IN_CLUSTERS = (0.5, 0.95), 0.8
# The annulus is used if the field covers this share of it.
_LEAST_ANNULUS_COVERED = 0.3


@dataclass(frozen=True)
class Quality:
    """The share of the list that belongs to the cluster, and the share of the cluster's stars that it holds."""

    purity: float
    completeness: float


def member_probability(result: Result) -> np.ndarray | None:
    """Give each of ``member_rows`` its error-aware probability, whatever the method, or None if none was fitted."""
    if not result.detected or result.reference.probability is None:
        return None
    return np.nan_to_num(result.reference.for_every_row(result.stars, "probability")[result.member_rows])


def member_weights(result: Result) -> np.ndarray:
    """Give each of ``member_rows`` the probability, from 0 to 1, that it is a true member.

    That is its `member_probability`, and 1 for a star that has none or was added by hand. A list's own column of
    scores is never used, as it may be anything: HDBSCAN's falls outwards among certain members.
    """
    rows, probability = result.member_rows, member_probability(result)
    if probability is None:
        return np.ones(len(rows))
    return np.where(result.tier[rows] == Tier.ADDED, 1.0, probability)


def _needed_probability(result: Result) -> np.ndarray:
    """Give the `member_probability` of a detected cluster, or raise `LeftOut` if none was fitted."""
    if not result.method_class.searches:
        raise LeftOut("a list is not tested against a field")
    if (probability := member_probability(result)) is None:
        raise LeftOut(result.reference.failure or "no probabilities were fitted to judge the members by")
    return probability


def expected_quality(result: Result) -> Quality:
    """Estimate purity and completeness from `member_probability`, counting also the stars that a limit left out."""
    probability = _needed_probability(result)
    held = float(probability.sum())
    return Quality(held / result.n_members, held / max(float(np.asarray(result.reference.probability).sum()), 1e-9))


def _simulated_cluster(result: Result) -> np.ndarray | None:
    """Mark the stars of the simulated cluster that most members came from, or give None if there is none."""
    table = result.stars.table
    if not result.stars.simulated or TRUTH_COLUMN not in table:
        return None
    origins = table[TRUTH_COLUMN].iloc[result.member_rows]
    counts = origins[origins > 0].value_counts()
    return None if counts.empty else (table[TRUTH_COLUMN] == counts.index[0]).to_numpy(bool, na_value=False)


def true_quality(result: Result) -> Quality | None:
    """Measure a simulated field's purity and completeness against the cluster that most members came from."""
    if (is_true_member := _simulated_cluster(result)) is None:
        return None
    held = int(is_true_member[result.member_rows].sum())
    return Quality(held / result.n_members, held / int(is_true_member.sum()))


def true_values(result: Result) -> dict[str, float]:
    """Give the true log_age, age_myr and mass_msun of a simulated cluster. It is empty for any other field."""
    table, is_true_member = result.stars.table, _simulated_cluster(result)
    if is_true_member is None or not {AGE_COLUMN, TOTAL_MASS_COLUMN} <= set(table):
        return {}
    log_age, mass_msun = (float(table[name].iloc[is_true_member.argmax()]) for name in (AGE_COLUMN, TOTAL_MASS_COLUMN))
    return {"log_age": log_age, "age_myr": 10 ** (log_age - 6), "mass_msun": mass_msun}


def _has_a_field(result: Result, centre: SkyPoint) -> bool:
    """Say whether the file has field stars among the members, without which their purity cannot be told."""
    fit, stars = result.reference, result.stars
    apart_deg, own_deg = (centre.separation_deg(*stars.positions_deg(rows)) for rows in (fit.rows, result.member_rows))
    inner_deg, outer_deg = np.quantile(own_deg, _OUTSKIRTS)
    in_any = np.asarray(fit.probability) / (fit.reasons.shares[:, 0] if fit.reasons else 1)
    in_outskirts = in_any[(apart_deg >= inner_deg) & (apart_deg <= outer_deg)]
    return bool(in_outskirts.sum() <= _MOST_IN_CLUSTERS * len(in_outskirts))


def contamination(result: Result, centre: SkyPoint) -> Estimate:
    """Estimate the share of field stars. Its error adds the model's own to the chance of which stars those are."""
    probability = _needed_probability(result)
    if not _has_a_field(result, centre):
        raise LeftOut("even in the outskirts nearly all the stars are members, so there is no field to judge by")
    share = 1 - float(probability.mean())
    by_chance = np.sqrt(probability @ (1 - probability)) / len(probability)
    return Estimate(share, error=float(np.hypot(by_chance, _SYSTEMATIC_SHARE * share * (1 - share))))


def annulus_contamination(rings: Rings, king: King) -> Estimate | None:
    """Estimate the contamination as in section 4.3 of the ML-MOC paper.

    That is the count in an equal area just beyond the tidal radius, over the count inside it. It is None where the
    tidal radius is not fixed, or the field holds too little of that area.
    """
    if king.tidal_radius_arcmin is None:
        return None
    tidal_arcmin2 = king.tidal_radius_arcmin.value**2
    (inside, to_outer), (inner_area, outer_area) = (
        np.interp([tidal_arcmin2, 2 * tidal_arcmin2], rings.edges_arcmin**2, np.r_[0, np.cumsum(values)])
        for values in (rings.counts, rings.areas_arcmin2)
    )
    if outer_area - inner_area < _LEAST_ANNULUS_COVERED * np.pi * tidal_arcmin2:
        return None
    scale = inner_area / (outer_area - inner_area) / max(inside, 1)
    return Estimate(float(min(scale * (to_outer - inside), 1)), error=float(scale * np.sqrt(max(to_outer - inside, 1))))
