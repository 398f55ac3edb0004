"""Fit the chosen cluster, together with any that could claim the same stars."""

from dataclasses import replace

import numpy as np

from mlmoc_core.methods.error_aware.mixture import Mixture
from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, TOO_FEW, Box, Fit, Reasons, Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.search.locate import Location
from mlmoc_core.search.clump import Clump
from mlmoc_core.settings import Windows
from mlmoc_core.stars import KINEMATICS, Stars

_ROUNDS = 3
_MODERATION = 0.9
_RIVAL_SPREADS = 15
_CANDIDATE_PROBABILITY = 0.25


def fit_error_aware(stars: Stars, location: Location, limits: Limits) -> Fit:
    """Probabilities for every star inside the limits. `in_windows` then applies the windows."""
    if (clump := location.target) is None:
        return Fit()
    rows, steps = limits.apply(stars, stars.usable_rows, clump.centre)
    if len(rows) < FEWEST_SAMPLE_STARS:
        return Fit(steps=steps, failure=TOO_FEW)
    rivals = [other for other in location.clusters if other is not clump and _overlap(clump, other)]
    mixtures = [Mixture(stars, rows, each) for each in (clump, *rivals)]
    for _ in range(_ROUNDS):
        for mixture in mixtures:
            mixture.improve(sum((other.odds for other in mixtures if other is not mixture), np.zeros(len(rows))))

    own = mixtures[0]
    return Fit(
        rows,
        _share([each.odds for each in mixtures]),
        steps,
        centre=clump.centre,
        chosen=limits.chosen,
        notes=_error_notes(stars),
        cluster=clump,
        probability_no_position=_share([each.odds_no_position for each in mixtures]),
        reasons=Reasons(own.sigmas.T, own.prior_odds / (1 + own.prior_odds)),
    )


def in_windows(stars: Stars, fit: Fit, windows: Windows) -> Fit:
    """The windows bound the list, but stars outside still teach the model. Left alone, they hold every likely star."""
    clump, probability, unplaced = fit.cluster, fit.probability, fit.probability_no_position
    if clump is None or probability is None or unplaced is None or fit.reasons is None:
        return fit
    likely = stars.kinematics(fit.rows[np.maximum(probability, unplaced) >= _CANDIDATE_PROBABILITY])
    widths = 2.02 * np.abs(np.vstack([likely - clump.mean, 4 * clump.spread])).max(axis=0)
    pm_mas_yr = windows.pm_window_mas_yr or float(np.ceil(10 * widths[:2].max()) / 10)
    parallax_mas = windows.parallax_window_mas or float(np.ceil(20 * widths[2]) / 20)
    half = np.array([pm_mas_yr, pm_mas_yr, parallax_mas]) / 2
    box = Box(clump.mean - half, clump.mean + half)
    inside = box.holds_rows(stars)[fit.rows]
    lost = probability[~inside].sum()
    note = f"The windows cut off some {lost:.0f} members."
    return replace(
        fit,
        rows=fit.rows[inside],
        probability=probability[inside],
        probability_no_position=unplaced[inside],
        reasons=Reasons(fit.reasons.sigmas[inside], fit.reasons.prior[inside]),
        steps=(*fit.steps, Step("In the windows", int(inside.sum()))),
        box=box,
        chosen={**fit.chosen, "pm_window_mas_yr": pm_mas_yr, "parallax_window_mas": parallax_mas},
        notes=(*fit.notes, *[note] * bool(lost > 0.05 * probability.sum())),
        n_expected=float(probability.sum()),
    )


def _share(odds: list[np.ndarray]) -> np.ndarray:
    """The first cluster's probability. The odds are themselves estimates, and averaging over that moderates them."""
    own, *rivals = (each**_MODERATION for each in odds)
    return own / (1 + own + sum(rivals))


def _overlap(clump: Clump, other: Clump) -> bool:
    return bool((np.abs(clump.mean - other.mean) < _RIVAL_SPREADS * np.maximum(clump.spread, other.spread)).all())


def _error_notes(stars: Stars) -> tuple[str, ...]:
    if missing := [name for name in KINEMATICS if not stars.has(f"{name}_error")]:
        basis = "estimated from G" if stars.has("phot_g_mean_mag") else "taken to be alike, as it has no G either"
        return (f"The file has no errors of {', '.join(missing)}, so they are {basis}.",)
    return ()
