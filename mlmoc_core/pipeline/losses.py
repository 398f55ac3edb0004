"""Why a run has no members, or too few: which cut, limit, window or threshold took the cluster's stars.

The count of all stars can mislead. A cut in parallax may leave thousands of field stars and none of the cluster, so
that the windows are the first step to come out empty. So the cluster's own stars are followed through the steps.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mlmoc_core.detection.locate import Location
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.cuts import apply_cuts, contradiction_in, cuts_in_use
from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, Fit, Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.method import Levels
from mlmoc_core.methods.settings import Cuts, LimitSettings
from mlmoc_core.pipeline.settings import Settings

# A step is named as a cause if it keeps less than this share of the stars that reach it.
_LEAST_KEPT_SHARE = 0.5


class ResultParts(NamedTuple):
    """The attributes of a `Result` that tell where its stars were lost."""

    stars: Stars
    settings: Settings
    location: Location
    fit: Fit
    levels: Levels
    score: np.ndarray


class _Count(NamedTuple):
    """The number of stars that are left after a step, and what a sentence calls that step."""

    name: str
    n_stars: int


def why_none_chosen(result: ResultParts) -> str:
    """Say in part of a sentence why a method that follows the search has given no members."""
    fit, target = result.fit, result.location.target
    if contradiction := contradiction_in(_cuts(result)):
        return contradiction
    rows = target.rows if target else result.stars.usable_rows
    counts = _counts_of(result, rows)
    n_left = counts[-1].n_stars
    left = f"only {n_left:,}" if n_left else "none"
    loss = f"{_causes(counts)} {left} of the {len(rows):,} stars" + (" that it was found by" if target else "")
    if not n_left:
        return loss
    if fit.failure and n_left < FEWEST_SAMPLE_STARS:
        return f"{loss if n_left < len(rows) else f'there are {left} stars'}, which are too few to fit"
    outcome = fit.failure or _below_threshold(result)
    if n_left >= _LEAST_KEPT_SHARE * len(rows):
        return outcome
    # A method's advice, in a second sentence, is for a cluster that reached it whole.
    return f"{loss}, and {outcome.partition('. ')[0]}"


def why_few_listed(result: ResultParts, n_chosen: int) -> str:
    """Say in part of a sentence why only this many stars of a list pass its cuts, limits and thresholds."""
    if contradiction := contradiction_in(_cuts(result)):
        return contradiction
    listing, n_usable = result.fit.listing, len(result.stars.usable_rows)
    counts = [_Count("", n_usable), *_named(result.fit.steps)]
    if listing and listing.verdict_column:
        counts.append(_Count(f"the file's column {listing.verdict_column}", len(result.fit.candidates)))
    counts.append(_Count(_threshold(result), n_chosen))
    if n_chosen == n_usable:
        return f"the file has only {n_usable:,} with astrometry"
    return f"{_causes(counts)} {n_chosen or 'none'} of the {n_usable:,}"


def step_that_drops(result: ResultParts, row: int) -> str:
    """Name the first cut, limit or window that one usable star does not pass, or give empty text."""
    return next((count.name for count in _counts_of(result, np.array([row])) if not count.n_stars), "")


def _cuts(result: ResultParts) -> Cuts:
    return cuts_in_use(result.settings.group(Cuts), result.settings.method_class.default_cuts)


def _counts_of(result: ResultParts, rows: np.ndarray) -> list[_Count]:
    """Count these rows at the start, and after each cut, limit and window of the run."""
    stars, fit, target = result.stars, result.fit, result.location.target
    # A method that gave up early has recorded no limits.
    limits = Limits.used_by(fit) if fit.chosen else Limits.given(result.settings.group(LimitSettings))
    selection = apply_cuts(stars, _cuts(result), rows)
    left, steps = limits.apply(stars, selection.rows, fit.centre or (target or stars).centre)
    counts = [_Count("", len(rows)), *_named([*selection.steps, *steps])]
    if box := fit.box:
        in_motion, in_both = (int(box.holds_rows(stars, motion_only)[left].sum()) for motion_only in (True, False))
        counts.append(_Count(f"the proper-motion window of {box.widths[0]:.3g} mas/yr", in_motion))
        counts.append(_Count(f"the parallax window of {box.widths[2]:.3g} mas", in_both))
    return counts


def _named(steps: Sequence[Step]) -> list[_Count]:
    return [_Count(f'the {"cut" if step.is_cut else "step"} "{step.label}"', step.n_stars) for step in steps]


def _causes(counts: Sequence[_Count]) -> str:
    """Name the steps that take most of the stars that reach them, or else all that take any, with the verb "leave"."""
    kept = {now.name: now.n_stars / last.n_stars for last, now in pairwise(counts) if now.n_stars < last.n_stars}
    names = [name for name, share in kept.items() if share < _LEAST_KEPT_SHARE] or list(kept)
    others = ", with the other steps," if len(names) < len(kept) else ""
    return f"{' and '.join(names)}{others} {'leave' if names[1:] else 'leaves'}"


def _threshold(result: ResultParts) -> str:
    return f"the threshold {result.settings.method_class.score_symbol} ≥ {result.levels.member:g}"


def _below_threshold(result: ResultParts) -> str:
    if result.fit.probability is None or not len(result.fit.rows):
        return "the method gives no star a score"
    # Rounded down, or a score just under the threshold would seem to reach it.
    highest = np.floor(1000 * result.score[result.fit.rows].max()) / 1000
    return f"no star reaches {_threshold(result)}: the highest has {highest:g}"
