"""Fit the chosen cluster to its share of the stars, and bound its list."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from mlmoc_core.detection.clump import Clump, ClumpTable
from mlmoc_core.detection.neighbours import own_shares, rivals_of
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.error_aware.evidence.interface import Evidence
from mlmoc_core.methods.error_aware.evidence.weighing import with_evidence
from mlmoc_core.methods.error_aware.mixture import ClusterMixture
from mlmoc_core.methods.error_aware.settings import TailSettings
from mlmoc_core.methods.error_aware.tails.fitting import with_tails
from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, NOTABLE_LOSS, TOO_FEW, Box, Fit, Reasons, Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.settings import Windows
from mlmoc_core.methods.task import Task
from mlmoc_core.sky.footprint import patch_radius_deg
from mlmoc_core.sky.geometry import angle_subtended_deg

# At first many members still count as field, which keeps their probabilities low, and the fit would undo that only
# slowly. So in its three rounds, a star counts towards the field by these powers of its chance of being a field star.
# That is left out for stars with large or unknown errors, among which it would run away.
_FIELD_POWERS = (4.0, 3.0, 1.5)
# The odds are themselves uncertain. Raising them to this power tempers them as averaging over that would.
_TEMPERING = 0.9
# The fit reaches this far from the cluster, within this range of angles. Farther off, the field's motion has drifted.
_REACH_PC, _REACH_RANGE_DEG = 240.0, (2.0, 60.0)
_RADIUS_STEPS_PER_DEG = 600  # tenths of an arcminute

# The automatic windows hold every star with this probability, and this many of the clump's standard deviations.
_CANDIDATE_PROBABILITY = 0.25
_LEAST_WINDOW_SPREADS = 4.0
_WINDOW_MARGIN = 1.01
_PM_WINDOW_STEPS_PER_MAS_YR, _PARALLAX_WINDOW_STEPS_PER_MAS = 10, 20


class Fitter:
    """The stages of one field's fit, each kept for as long as what it reads stays the same."""

    def __init__(self, stars: Stars) -> None:
        self._fitted_radius_deg = lru_cache(4)(partial(fitted_radius_deg, stars))
        self._fit = lru_cache(3)(partial(fit_error_aware, stars))
        self._with_evidence = lru_cache(3)(partial(with_evidence, stars))
        self._with_tails = lru_cache(2)(partial(with_tails, stars))

    def unbounded(self, clump: Clump, task: Task) -> Fit:
        """Fit every star around a clump from its astrometry, with no cut, window or magnitude limit."""
        asked_deg = task.limits.radius_deg if task.limits.has_radius else 0.0
        clusters = task.location.clusters + task.location.outside
        return self._fit(clump, clusters, max(self._fitted_radius_deg(clump), asked_deg))

    def fit(self, task: Task) -> Fit:
        """Fit the located cluster, and keep the stars inside the cuts, windows and limits."""
        if task.location.target is None:
            return Fit()
        kinds = tuple(each for each in task.groups if isinstance(each, Evidence) and each.is_on)
        fit = self._with_evidence(self.unbounded(task.location.target, task), kinds)
        on_sky = bounded(fit, task)
        if not (wanted := task.group(TailSettings)).tails:
            return on_sky
        in_space = self._with_tails(fit, task.location.clusters + task.location.outside, wanted.tails_age_myr, kinds)
        if in_space.tails and in_space.tails.is_found:
            return replace(bounded(in_space, task), without_tails=on_sky)
        return replace(on_sky, tails=in_space.tails)


def fit_reach_deg(parallax_mas: np.ndarray | float) -> np.ndarray:
    """Give the widest radius that is fitted around a cluster at this parallax."""
    return np.clip(angle_subtended_deg(_REACH_PC, parallax_mas), *_REACH_RANGE_DEG)


def fitted_radius_deg(stars: Stars, clump: Clump) -> float:
    """Choose the radius to fit around a cluster, where the field stays the same. It is infinite for the whole file."""
    apart_deg = clump.centre.separation_deg(*stars.positions_deg(stars.usable_rows))
    radius_deg = min(float(fit_reach_deg(clump.mean[2])), patch_radius_deg(apart_deg))
    rounded_deg = float(np.ceil(_RADIUS_STEPS_PER_DEG * radius_deg)) / _RADIUS_STEPS_PER_DEG
    return rounded_deg if radius_deg < apart_deg.max() else np.inf


def fit_error_aware(stars: Stars, clump: Clump, clusters: tuple[Clump, ...], radius_deg: float) -> Fit:
    """Compute the probability of every star within this radius of a clump. `bounded` then applies the user's limits."""
    limits = Limits(radius_deg, np.inf)
    rows, _ = limits.apply(stars, stars.usable_rows, clump.centre)
    if len(rows) < FEWEST_SAMPLE_STARS:
        return Fit(failure=TOO_FEW)
    own, shares = ClusterMixture(stars, rows, clump), np.ones((2, len(rows)))
    shares[:, own.near] = own_shares(stars, rows[own.near], clump, rivals_of(clump, ClumpTable(clusters)))
    for field_power in _FIELD_POWERS:
        own.improve(shares[0], field_power)

    in_any = (np.array([own.odds, own.odds_no_position]) / shares) ** _TEMPERING
    probability, unplaced = shares * in_any / (1 + in_any)
    fit = Fit(
        rows,
        probability,
        centre=clump.centre,
        chosen=limits.chosen,
        cluster=clump,
        probability_no_position=unplaced,
        reasons=Reasons(own.sigmas.T, own.prior_odds, in_any[0], own.survival, shares.T),
    )
    return replace(fit, notes=(*_error_notes(stars), *_cut_notes(fit.n_lost_to_file_cuts)))


def bounded(fit: Fit, task: Task) -> Fit:
    """Keep the stars of a fit that pass the cuts, windows and limits. The others have still informed the model."""
    clump, probability, unplaced = fit.cluster, fit.probability, fit.probability_no_position
    if clump is None or probability is None or fit.reasons is None:
        return fit
    stars, windows = task.stars, task.group(Windows)
    limits = task.limits if task.limits.has_radius else replace(task.limits, radius_deg=Limits.used_by(fit).radius_deg)
    limited, steps = replace(task, limits=limits).rows_around(clump.centre)
    likeliest = probability if unplaced is None else np.maximum(probability, unplaced)
    box = _box(stars, fit.rows[likeliest >= _CANDIDATE_PROBABILITY], clump, windows)
    kept = ((np.bincount(limited, minlength=len(stars)) > 0) & box.holds_rows(stars))[fit.rows]

    notes, lost = list(fit.notes), probability[~kept].sum()
    is_bounded_by_hand = bool(steps) or windows != Windows()
    if is_bounded_by_hand and lost > NOTABLE_LOSS * probability.sum():
        notes.append(f"The cuts, windows and limits leave out some {lost:,.0f} members.")
    widths = {"pm_window_mas_yr": round(float(box.widths[0]), 9), "parallax_window_mas": round(float(box.widths[2]), 9)}
    return replace(
        fit,
        rows=fit.rows[kept],
        probability=probability[kept],
        probability_no_position=None if unplaced is None else unplaced[kept],
        reasons=fit.reasons.take(kept),
        steps=(*steps, Step("In the windows", int(kept.sum()), is_cut=False)),
        box=box,
        chosen={**limits.chosen, **widths},
        notes=tuple(notes),
        unbounded=fit,
    )


def _box(stars: Stars, likely_rows: np.ndarray, clump: Clump, windows: Windows) -> Box:
    """Place the windows. One that the user left unset holds every likely star, rounded up to a slider's step."""
    offsets = np.vstack([stars.kinematics(likely_rows) - clump.mean, _LEAST_WINDOW_SPREADS * clump.spread])
    widths = 2 * _WINDOW_MARGIN * np.abs(offsets).max(axis=0)
    pm_mas_yr = np.ceil(widths[:2].max() * _PM_WINDOW_STEPS_PER_MAS_YR) / _PM_WINDOW_STEPS_PER_MAS_YR
    parallax_mas = np.ceil(widths[2] * _PARALLAX_WINDOW_STEPS_PER_MAS) / _PARALLAX_WINDOW_STEPS_PER_MAS
    pm_mas_yr, parallax_mas = windows.pm_window_mas_yr or pm_mas_yr, windows.parallax_window_mas or parallax_mas
    half = np.array([pm_mas_yr, pm_mas_yr, parallax_mas]) / 2
    return Box(clump.mean - half, clump.mean + half)


def _error_notes(stars: Stars) -> tuple[str, ...]:
    if missing := stars.errors_lacking:
        basis = "estimated from G" if stars.has("phot_g_mean_mag") else "fitted as a mixture, as it has no G either"
        return (f"The file has no errors of {', '.join(missing)}, so they are {basis}.",)
    return ()


def _cut_notes(lost: float) -> tuple[str, ...]:
    if not lost:
        return ()
    return (
        f"The file is cut so closely in proper motion or parallax that it lacks some {lost:,.0f} members or more. The"
        " fit allows for that, but the spreads come out small, and completeness counts only the stars in the file.",
    )
