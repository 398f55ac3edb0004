"""The reason for one star's probability, term by term."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.finding import find_star
from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.methods.fit import Reasons
from mlmoc_core.methods.tail_fit import TailFit
from mlmoc_core.pipeline.edits import star_keys
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.tiers import Tier

_TIERS = {
    Tier.HIGH: "member",
    Tier.MODERATE: "moderate member",
    Tier.FIELD: "not a member",
    Tier.EXCLUDED: "not judged",
    Tier.ADDED: "added by hand",
    Tier.REMOVED: "removed by hand",
}
# A neighbouring cluster is mentioned if it leaves this one less than this share of a star.
_CONTESTED_SHARE = 0.995
_Terms = tuple[dict[str, float], list[str]]


@dataclass(frozen=True)
class Explanation:
    """Why one star is, or is not, a member. `explain` makes it.

    Attributes
    ----------
    row : int
        Its row in the input.
    name : str
        Its source_id, or else its position.
    verdict : str
        Such as ``"member"`` or ``"not judged"``.
    probability : float
        NaN if it was not judged.
    terms : dict
        From the error-aware method: its prior odds, and what each kind of evidence multiplies them by.
    sentences : tuple of str
        The probability and its reasons, in words.
    """

    row: int
    name: str
    verdict: str
    probability: float
    terms: dict[str, float]
    sentences: tuple[str, ...]

    def describe(self) -> str:
        """Write the verdict, and each reason on a line of its own."""
        return "\n  ".join([f"{self.name}: {self.verdict}.", *self.sentences])


def explain(subject: Result | Study, star: str | int) -> Explanation:
    """Give the reason for one star's probability, term by term, also where that is 0.

    Parameters
    ----------
    subject : Result or Study
    star : str or int
        Its source_id; or its RA and Dec, at Gaia's epoch or at 2000, to within 2″.

    Returns
    -------
    Explanation
    """
    study = Study.of(subject)
    return explain_row(study, find_star(study.result.stars, star))


def explain_row(study: Study, row: int) -> Explanation:
    """Give the reason for the probability of the star in one row of the input."""
    result, stars = study.result, study.result.stars
    terms, reasons = _terms(result, row) if stars.is_usable[row] else ({}, [])
    sentences = [*_outcome(result, row), *reasons, *_remarks(study, row)]
    name, verdict = star_keys(stars, np.array([row]))[0], _TIERS[Tier(result.tier[row])]
    return Explanation(row, name, verdict, float(result.probability[row]), terms, tuple(sentences))


def _outcome(result: Result, row: int) -> list[str]:
    """Give the star's score, and say what kept it from being judged, if anything did."""
    stars, score, unplaced = result.stars, result.probability[row], result.probability_no_position
    if stars.repeated[row]:
        return ["It repeats another row of the file, which is judged in its place."]
    if not stars.is_usable[row]:
        return [f"It has no {' or '.join(name for name in REQUIRED if np.isnan(stars[name][row]))} to judge it by."]
    is_judged = row in result.fit.rows
    more = f"; ignoring position {unplaced[row]:.3f}" if unplaced is not None and is_judged else ""
    said = [f"{result.method_class.score_name} {score:.3f}{more}."] if np.isfinite(score) else []
    if result.fit.probability is None:
        return [*said, result.verdict]
    if not is_judged and (step := result.step_that_drops(row)):
        return [*said, f"It does not pass {step}."]
    if result.fit.groups and is_judged:
        group = result.group[row]
        said.append(f"It is in the group {group}." if group >= 0 else "It is in no group, and counts as noise.")
    return said


def _terms(result: Result, row: int) -> _Terms:
    """Give the terms of the star's odds from the fit before any cut or window, which has them for more stars."""
    fit, tails = result.fit.unbounded or result.fit, result.fit.tails
    if tails and tails.is_found and row in tails.rows and tails.odds[np.searchsorted(tails.rows, row)]:
        return _in_the_tails(tails, int(np.searchsorted(tails.rows, row)))
    if fit.reasons is None or fit.probability is None or not len(places := np.flatnonzero(fit.rows == row)):
        return {}, []
    if tails and tails.is_found and not fit.probability[places[0]]:
        return {}, ["In place or in motion, it is too far from the cluster and its tails to be weighed."]
    return _on_the_sky(fit.reasons.take(places))


def _in_the_tails(tails: TailFit, place: int) -> _Terms:
    odds = float(tails.odds[place])
    factors = {label: float(each[place]) for label, each in tails.factors.items() if np.isfinite(each[place])}
    first = f"By its place and motion in space, its odds of being in the tails or the corona are {_odds(odds)}."
    return {"astrometry": odds} | factors, [first, *_multiplying(factors)]


def _on_the_sky(star: Reasons) -> _Terms:
    (pmra, pmdec, parallax), prior, share = star.sigmas[0], float(star.prior_odds[0]), star.shares[0, 0]
    said = [f"It lies {pmra:+.1f}σ from the cluster in pmra, {pmdec:+.1f}σ in pmdec and {parallax:+.1f}σ in parallax."]
    if not prior:
        return {}, [*said, "That is too far to be weighed."]
    factors = {"astrometry": float(star.odds[0]) / prior}
    factors |= {label: float(each[0]) for label, each in star.factors.items() if np.isfinite(each[0])}
    said += [f"From its place and G alone, its odds are {_odds(prior)}.", *_multiplying(factors)]
    if share < _CONTESTED_SHARE:
        said.append(f"Those are odds of being in any cluster, and a neighbour takes {1 - share:.0%} of that chance.")
    return {"prior": prior} | factors, said


def _multiplying(factors: dict[str, float]) -> list[str]:
    return [
        f"Its {label} {'multiplies' if factor >= 1 else 'divides'} them by {_size_of(factor)}."
        for label, factor in factors.items()
    ]


def _odds(odds: float) -> str:
    return f"{_size_of(odds)} to 1" if odds >= 1 else f"1 to {_size_of(odds)}"


def _size_of(factor: float) -> str:
    """Write a factor, or its inverse if that is larger, to two figures and with a power of ten only from a million."""
    size = factor if factor >= 1 else 1 / max(factor, np.finfo(float).tiny)
    return f"{float(f'{size:.2g}'):,g}"


def _remarks(study: Study, row: int) -> list[str]:
    """Say what else is odd about the star, whether or not that counted."""
    stars, flags, velocities, said = study.result.stars, study.photometric_flags, study.velocities, []
    if velocities and row in velocities.rows[~velocities.agrees]:
        own_km_s = stars["radial_velocity"][row]
        said.append(f"Its radial velocity of {own_km_s:+.1f} km/s is unlike the cluster's {velocities.mean_km_s:+.1f}.")
    if (metallicity := study.spectroscopic_metallicity) and row in metallicity.rows[~metallicity.agrees]:
        said.append(f"Its [Fe/H] of {stars['fe_h'][row]:+.2f} is unlike the cluster's {metallicity.fe_h.value:+.2f}.")
    if flags and (labels := flags.labels_of(row)):
        said.append(f"Flagged: {'; '.join(labels)}.")
    if (ruwe := stars["ruwe"][row]) > HIGH_RUWE:
        said.append(f"Its RUWE is high, at {ruwe:.1f}.")
    return said
