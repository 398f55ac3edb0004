"""Fit the chosen cluster, together with any that could claim the same stars."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.error_aware.mixture import ClusterMixture
from mlmoc_core.methods.error_aware.photometry import with_photometry
from mlmoc_core.methods.error_aware.settings import PhotometrySetting
from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, NOTABLE_LOSS, TOO_FEW, Box, Fit, Reasons, Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.settings import Windows
from mlmoc_core.methods.task import Task
from mlmoc_core.search.clump import Clump
from mlmoc_core.search.sample import neighbourhood_radius_deg, patch_radius_deg

_ROUNDS = 3
# The odds are themselves uncertain. Raising them to this power tempers them as averaging over that would.
_TEMPERING = 0.9
# The fit reaches this many times as far as the search's neighbourhood, to leave room for tidal tails.
_NEIGHBOURHOOD_RADII = 2.0
_RADIUS_STEPS_PER_DEG = 600  # tenths of an arcminute

# Faint stars scatter by many of the bright ones' standard deviations, so clusters this close compete for them.
_RIVAL_SPREADS = 15
# Only the nearest are fitted, as each takes as long as the cluster itself. The others count as field.
_MOST_RIVALS = 8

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
        self._with_photometry = lru_cache(2)(partial(with_photometry, stars))

    def unbounded(self, clump: Clump, task: Task) -> Fit:
        """Fit every star around a clump from its astrometry, with no cut, window or magnitude limit."""
        asked_deg = task.limits.radius_deg if task.limits.has_radius else 0.0
        return self._fit(clump, task.location.clusters, max(self._fitted_radius_deg(clump), asked_deg))

    def fit(self, task: Task) -> Fit:
        """Fit the located cluster, and keep the stars inside the cuts, windows and limits."""
        if task.location.target is None:
            return Fit()
        fit = self.unbounded(task.location.target, task)
        return bounded(self._with_photometry(fit) if task.group(PhotometrySetting).use_photometry else fit, task)


def fitted_radius_deg(stars: Stars, clump: Clump) -> float:
    """Choose the radius to fit around a cluster, where the field stays the same. It is infinite for the whole file."""
    apart_deg = clump.centre.separation_deg(*stars.positions_deg(stars.usable_rows))
    radius_deg = min(_NEIGHBOURHOOD_RADII * float(neighbourhood_radius_deg(clump.mean[2])), patch_radius_deg(apart_deg))
    rounded_deg = float(np.ceil(_RADIUS_STEPS_PER_DEG * radius_deg)) / _RADIUS_STEPS_PER_DEG
    return rounded_deg if radius_deg < apart_deg.max() else np.inf


def fit_error_aware(stars: Stars, clump: Clump, clusters: tuple[Clump, ...], radius_deg: float) -> Fit:
    """Compute the probability of every star within this radius of a clump. `bounded` then applies the user's limits."""
    limits = Limits(radius_deg, np.inf)
    rows, _ = limits.apply(stars, stars.usable_rows, clump.centre)
    if len(rows) < FEWEST_SAMPLE_STARS:
        return Fit(failure=TOO_FEW)
    clumps = [clump, *_rivals(clump, clusters, radius_deg)]
    mixtures = [ClusterMixture(stars, rows, each) for each in clumps]
    # The turns do not depend on which cluster was chosen, or two neighbours could each claim the same star.
    turns = sorted(range(len(clumps)), key=lambda number: -clumps[number].evidence.sigma)
    for _ in range(_ROUNDS):
        for mixture in (mixtures[number] for number in turns):
            mixture.improve(sum((other.odds for other in mixtures if other is not mixture), np.zeros(len(rows))))

    own, probability = mixtures[0], _share([each.odds for each in mixtures])
    fit = Fit(
        rows,
        probability,
        centre=clump.centre,
        chosen=limits.chosen,
        cluster=clump,
        probability_no_position=_share([each.odds_no_position for each in mixtures]),
        reasons=Reasons(own.sigmas.T, own.prior_odds / (1 + own.prior_odds), own.survival),
    )
    return replace(fit, notes=(*_error_notes(stars), *_cut_notes(fit.n_lost_to_file_cuts)))


def bounded(fit: Fit, task: Task) -> Fit:
    """Keep the stars of a fit that pass the cuts, windows and limits. The others have still informed the model."""
    clump, probability, unplaced = fit.cluster, fit.probability, fit.probability_no_position
    if clump is None or probability is None or unplaced is None or fit.reasons is None:
        return fit
    stars, windows = task.stars, task.group(Windows)
    limits = task.limits if task.limits.has_radius else replace(task.limits, radius_deg=Limits.used_by(fit).radius_deg)
    limited, steps = replace(task, limits=limits).rows_around(clump.centre)
    box = _box(stars, fit.rows[np.maximum(probability, unplaced) >= _CANDIDATE_PROBABILITY], clump, windows)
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
        probability_no_position=unplaced[kept],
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


def _share(odds: list[np.ndarray]) -> np.ndarray:
    """Turn the odds of a cluster and then of its rivals, each against the field, into the first one's probability."""
    own, *rivals = (each**_TEMPERING for each in odds)
    return own / (1 + own + sum(rivals))


def _rivals(clump: Clump, clusters: tuple[Clump, ...], radius_deg: float) -> list[Clump]:
    rivals = [
        other
        for other in clusters
        if other is not clump
        and clump.centre.apart_deg(other.centre) < radius_deg
        and (np.abs(clump.mean - other.mean) < _RIVAL_SPREADS * np.maximum(clump.spread, other.spread)).all()
    ]
    return sorted(rivals, key=lambda other: clump.centre.apart_deg(other.centre))[:_MOST_RIVALS]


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
