"""Which stars are drawn as points, with what marks and colours, and the legend that says so."""

from dataclasses import dataclass

import numpy as np

from mlmoc_app.state.session import Session
from mlmoc_app.views.theme import FLAG_MARKS, group_colour, palette
from mlmoc_core import Result, Tier
from mlmoc_core.analysis.groups import noise_share
from mlmoc_core.analysis.sequence import FLAG_LABELS

# Beyond these, the canvas slows down. The rest stay in the image beneath.
_MOST_OTHERS = 600
_MOST_CANDIDATES = 20_000
_MOST_IN_OTHER_GROUPS = 1500
_LIKELY = 0.2
_COLOURED_GROUPS = 40
_GROUPS_IN_LEGEND = 5

# The mark of a star that has a colour but is no member: one in another group, or only on another list.
COLOURED = Tier.EXCLUDED


@dataclass(frozen=True, eq=False)
class Painting:
    """For each of ``rows``: a `Tier` as its mark, and its place in ``colours`` as its shade. Later rows lie on top.

    With ``categories``, each colour is a kind of star rather than a step on a scale.
    """

    rows: np.ndarray
    mark: np.ndarray
    shade: np.ndarray
    colours: tuple[str, ...]
    categories: bool


@dataclass(frozen=True)
class Legend:
    """A colour scale with its name, or none; and a sign, a colour and a text for each kind of point."""

    scale: tuple[str, tuple[str, ...]] | None
    entries: list[tuple[str, str, str]]


def likely_rows(result: Result) -> np.ndarray:
    """Likely members, other groups, and the nearest misses or else the brightest stars, whatever the threshold."""
    fit, stars = result.fit, result.stars
    likely = misses = fit.rows[:0]
    if fit.probability is not None:
        unplaced = fit.probability if fit.probability_no_position is None else fit.probability_no_position
        chance = np.maximum(fit.probability[fit.candidates], unplaced[fit.candidates])
        ranked = fit.rows[fit.candidates[np.argsort(-chance, kind="stable")]]
        count = min(int((chance >= _LIKELY).sum()), _MOST_CANDIDATES)
        likely, misses = ranked[:count], ranked[count : count + _MOST_OTHERS]
    if (room := _MOST_OTHERS * (1 if len(likely) else 3) - len(misses)) > 0:
        others = np.setdiff1d(fit.rows if len(fit.rows) else stars.usable_rows, likely, assume_unique=True)
        misses = np.r_[misses, others[np.argsort(stars["phot_g_mean_mag"][others], kind="stable")[:room]]]
    grouped = np.concatenate([likely[:0], *(group.rows for group in fit.groups if group is not fit.target_group)])
    return _distinct(likely, grouped[:: 1 + len(grouped) // _MOST_IN_OTHER_GROUPS], misses)


def _distinct(*rows: np.ndarray) -> np.ndarray:
    joined = np.concatenate(rows)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]


def paint(session: Session, result: Result, likely: np.ndarray) -> Painting:
    comparison, colours = session.comparison, palette(session.dark)
    theirs = comparison.other.member_rows[:_MOST_CANDIDATES] if comparison else likely[:0]
    members = result.member_rows if result.n_members <= _MOST_CANDIDATES else likely[:0]
    rows = _distinct(*result.edited_rows, likely, members, theirs, session.field.selected_rows)[::-1]
    mark = np.where(result.tier[rows] == Tier.EXCLUDED, Tier.FIELD, result.tier[rows])
    if comparison:
        listed = np.isin(rows, theirs)
        kind, kinds = np.where(listed, np.where(result.member[rows], 0, 2), 1), colours.categories[:3]
        mark[listed & (mark == Tier.FIELD)] = COLOURED
    elif groups := result.fit.groups:
        rank = np.full(len(groups) + 1, -1)
        rank[[group.label for group in groups]] = np.arange(len(groups))
        kind = np.minimum(rank[result.group[rows]], _COLOURED_GROUPS - 1)
        kinds = tuple(group_colour(number, session.dark) for number in range(min(len(groups), _COLOURED_GROUPS)))
        mark[(kind >= 0) & (mark == Tier.FIELD) & ~(result.probability[rows] > 0)] = COLOURED
    else:
        kinds = colours.probability
        kind = np.rint(np.nan_to_num(result.score[rows]) * (len(kinds) - 1)).astype(int)
    kind[mark == Tier.FIELD] = len(kinds)
    kind[(mark == Tier.ADDED) | (mark == Tier.REMOVED)] = len(kinds) + 1
    return Painting(
        rows, mark, kind, (*kinds, colours.candidate, colours.window), bool(comparison or result.fit.groups)
    )


def legend(session: Session, result: Result) -> Legend:
    comparison, colours, groups = session.comparison, palette(session.dark), result.fit.groups
    scale, entries = None, []
    if comparison:
        kinds = {"both": comparison.both, "only ours": comparison.only_ours}
        kinds[f"only {comparison.other.name[:30]}"] = comparison.only_theirs
        entries = [
            ("●", colours.categories[i], f"{name} {len(rows):,}") for i, (name, rows) in enumerate(kinds.items())
        ]
    elif groups:
        for rank, group in enumerate(groups):
            if rank < _GROUPS_IN_LEGEND or group is result.fit.target_group:
                state = " (chosen)" if group is result.fit.target_group else ""
                entries.append(("●", group_colour(rank, session.dark), f"group {group.label}{state}"))
        entries.append(("●", colours.candidate, f"noise {noise_share(result):.0%}"))
    elif result.n_members:
        scale, entries = (result.score_name, colours.probability), [("●", colours.candidate, "not a member")]
    added, removed = map(len, result.edited_rows)
    if result.levels.moderate is not None and result.n_members:
        entries.append(("▲", "", "moderate member"))
    if added:
        entries.append(("■", colours.window, "added by hand"))
    if removed:
        entries.append(("▼", colours.window, "removed by hand"))
    if flags := session.study and session.study.photometric_flags:
        shown = [name for name, rows in flags.by_first_flag().items() if len(rows)]
        entries += [(FLAG_MARKS[name][1], colours.window, FLAG_LABELS[name]) for name in shown]
    if result.n_members > _MOST_CANDIDATES:
        entries.append(("", "", f"The likeliest {_MOST_CANDIDATES:,} are drawn and listed."))
    return Legend(scale, entries)
