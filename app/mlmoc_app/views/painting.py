"""Which stars are drawn as points, and with what marks and colours."""

from dataclasses import dataclass

import numpy as np

from mlmoc_app.views.theme import group_colour, palette
from mlmoc_core import Result, Tier
from mlmoc_core.analysis.comparison import Comparison

# Beyond these, the canvas slows down. The rest stay in the image beneath.
_MOST_OTHERS = 600
MOST_DRAWN = 20_000
_MOST_IN_OTHER_GROUPS = 1500
_LIKELY = 0.2
_COLOURED_GROUPS = 40

# The mark of a star that has a colour but is no member: one in another group, or only on another list.
COLOURED = Tier.EXCLUDED


@dataclass(frozen=True, eq=False)
class Painting:
    """For each of ``rows``: a `Tier` as its mark, and its place in ``colours`` as its shade. Later rows lie on top.

    ``kinds`` has a colour and the rows of each kind of star that the histogram stacks, drawn as points or not.
    """

    rows: np.ndarray
    mark: np.ndarray
    shade: np.ndarray
    colours: tuple[str, ...]
    kinds: list[tuple[str, np.ndarray]]


def likely_rows(result: Result) -> np.ndarray:
    """Likely members, other groups, and the nearest misses or else the brightest stars, whatever the threshold."""
    fit, stars = result.fit, result.stars
    likely = misses = fit.rows[:0]
    if fit.probability is not None:
        unplaced = fit.probability if fit.probability_no_position is None else fit.probability_no_position
        chance = np.maximum(fit.probability[fit.candidates], unplaced[fit.candidates])
        ranked = fit.rows[fit.candidates[np.argsort(-chance, kind="stable")]]
        count = min(int((chance >= _LIKELY).sum()), MOST_DRAWN)
        likely, misses = ranked[:count], ranked[count : count + _MOST_OTHERS]
    if (room := _MOST_OTHERS * (1 if len(likely) else 3) - len(misses)) > 0:
        others = np.setdiff1d(fit.rows if len(fit.rows) else stars.usable_rows, likely, assume_unique=True)
        misses = np.r_[misses, others[np.argsort(stars["phot_g_mean_mag"][others], kind="stable")[:room]]]
    grouped = np.concatenate([likely[:0], *(group.rows for group in fit.groups if group is not fit.target_group)])
    return _distinct(likely, grouped[:: 1 + len(grouped) // _MOST_IN_OTHER_GROUPS], misses)


def _distinct(*rows: np.ndarray) -> np.ndarray:
    joined = np.concatenate(rows)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]


def paint(result: Result, likely: np.ndarray, comparison: Comparison | None, dark: bool) -> Painting:
    colours, groups = palette(dark), result.fit.groups
    theirs = comparison.other.member_rows[:MOST_DRAWN] if comparison else likely[:0]
    members = result.member_rows if result.n_members <= MOST_DRAWN else likely[:0]
    rows = _distinct(*result.edited_rows, likely, members, theirs)[::-1]
    mark = np.where(result.tier[rows] == Tier.EXCLUDED, Tier.FIELD, result.tier[rows])
    if comparison:
        listed = np.isin(rows, theirs)
        shade, shades = np.where(listed, np.where(result.member[rows], 0, 2), 1), colours.categories[:3]
        mark[listed & (mark == Tier.FIELD)] = COLOURED
        kinds = list(zip(shades, (comparison.both, comparison.only_ours, comparison.only_theirs), strict=True))
    elif groups:
        rank = np.full(len(groups) + 1, -1)
        rank[[group.label for group in groups]] = np.arange(len(groups))
        shade = np.minimum(rank[result.group[rows]], _COLOURED_GROUPS - 1)
        shades = tuple(group_colour(number, dark) for number in range(min(len(groups), _COLOURED_GROUPS)))
        mark[(shade >= 0) & (mark == Tier.FIELD) & ~(result.probability[rows] > 0)] = COLOURED
        kinds = [
            (
                shades[min(number, len(shades) - 1)],
                result.member_rows if group is result.fit.target_group else group.rows,
            )
            for number, group in enumerate(groups)
        ]
    else:
        shades, kinds = colours.probability, [(colours.member, result.member_rows)]
        shade = np.rint(np.nan_to_num(result.score[rows]) * (len(shades) - 1)).astype(int)
    shade[mark == Tier.FIELD] = len(shades)
    shade[(mark == Tier.ADDED) | (mark == Tier.REMOVED)] = len(shades) + 1
    return Painting(rows, mark, shade, (*shades, colours.candidate, colours.window), kinds)
