"""Which stars are drawn as points, and with what marks and colours."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mlmoc_app.state.state import NO_ROWS
from mlmoc_app.views.theme import group_colour, palette
from mlmoc_core import Result, Tier
from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.validation.groups import noise_share
from mlmoc_core.exploring.plots import MOST_KINDS, Colouring

# Beyond these, the canvas slows down. The rest stay in the image beneath.
_MOST_OTHERS = 600
MOST_DRAWN = 20_000
_MOST_IN_OTHER_GROUPS, _MOST_WITH_A_VALUE = 1500, 3000
_LIKELY, _MOSTLY = 0.2, 0.9
_COLOURED_GROUPS, _GROUPS_IN_LEGEND = 40, 5
_LONGEST_NAME = 30
_MEMBERS = "members"

# The mark of a star that has a colour but is no member: one in another group, or only on another list.
COLOURED = Tier.EXCLUDED


@dataclass(frozen=True, eq=False)
class Kind:
    """One kind of mark, as the legend lists it. ``key`` names it among the state's hidden marks.

    ``rows`` are the stars that vanish with it. A line, or a mark on top of a star, has none.
    """

    key: str
    label: str
    sign: str
    colour: str
    rows: np.ndarray = field(default_factory=lambda: NO_ROWS)


@dataclass(frozen=True, eq=False)
class Painting:
    """For each of ``rows``: a `Tier` as its mark, and its place in ``colours`` as its shade. Later rows lie on top.

    ``stacks`` has a colour and the rows of each kind of star that the histogram stacks, drawn as points or not.
    ``kinds`` are the kinds of point, hidden or not.
    """

    rows: np.ndarray
    mark: np.ndarray
    shade: np.ndarray
    colours: tuple[str, ...]
    stacks: list[tuple[str, np.ndarray]]
    kinds: list[Kind]

    def without(self, hidden: Collection[str]) -> "Painting":
        """Leave out the stars of the kinds with these keys."""
        if not len(gone := np.concatenate([NO_ROWS, *(kind.rows for kind in self.kinds if kind.key in hidden)])):
            return self
        stacks = [(colour, np.setdiff1d(rows, gone)) for colour, rows in self.stacks]
        return replace(self.only(~np.isin(self.rows, gone)), stacks=stacks)

    def only(self, is_kept: np.ndarray) -> "Painting":
        """Keep the points that a mask marks."""
        return replace(self, rows=self.rows[is_kept], mark=self.mark[is_kept], shade=self.shade[is_kept])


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


def paint(
    result: Result, likely: np.ndarray, colouring: Colouring | None, comparison: Comparison | None, dark: bool
) -> Painting:
    """Colour the stars by the user's column, or else by the lists that they are on, their group or their score."""
    colours, groups = palette(dark), result.fit.groups
    theirs = comparison.other.member_rows[:MOST_DRAWN] if comparison else likely[:0]
    members = result.member_rows if result.n_members <= MOST_DRAWN else likely[:0]
    rows = _distinct(*result.edited_rows, likely, members, theirs)[::-1]
    rows = _with_values_on_top(rows, colouring, result) if colouring else rows
    mark = np.where(result.tier[rows] == Tier.EXCLUDED, Tier.FIELD, result.tier[rows])
    others = "not a member"
    if colouring:
        shades = colours.categories[:MOST_KINDS] if colouring.kinds else colours.probability
        shade = np.nan_to_num(np.rint(colouring.shares(rows) * (len(shades) - 1)), nan=len(shades)).astype(int)
        stacked = [Kind(_MEMBERS, "member", "●", colours.member, result.member_rows)]
        labels = [f"{colouring.axis.label[:_LONGEST_NAME]}: {kind[:_LONGEST_NAME]}" for kind in colouring.kinds]
        named = [Kind(label, label, "●", shades[n], rows[shade == n]) for n, label in enumerate(labels)]
        named = named or stacked
        if len(lacking := rows[(shade == len(shades)) & result.member[rows]]):
            named.append(Kind("no value", "no value", "●", colours.candidate, lacking))
    elif comparison:
        listed = np.isin(rows, theirs)
        shade, shades = np.where(listed, np.where(result.member[rows], 0, 2), 1), colours.categories[:3]
        mark[listed & (mark == Tier.FIELD)] = COLOURED
        stacked = named = _kinds_of_lists(comparison, shades)
    elif groups:
        rank = np.full(len(groups) + 1, -1)
        rank[[group.label for group in groups]] = np.arange(len(groups))
        shade = np.minimum(rank[result.group[rows]], _COLOURED_GROUPS - 1)
        shades = tuple(group_colour(number, dark) for number in range(min(len(groups), _COLOURED_GROUPS)))
        mark[(shade >= 0) & (mark == Tier.FIELD) & ~(result.probability[rows] > 0)] = COLOURED
        stacked, others = _kinds_of_groups(result, shades), f"noise {noise_share(result):.0%}"
        named = [kind for rank, kind in enumerate(stacked) if rank < _GROUPS_IN_LEGEND or kind.key == _MEMBERS]
    else:
        shades = colours.probability
        shade = np.rint(np.nan_to_num(result.score[rows]) * (len(shades) - 1)).astype(int)
        stacked = [Kind(_MEMBERS, "member", "●", colours.member, result.member_rows)]
        named = stacked if result.n_members else []
    if not colouring:
        shade[mark == Tier.FIELD] = len(shades)
    shade[(mark == Tier.ADDED) | (mark == Tier.REMOVED)] = len(shades) + 1
    by_mark = [
        Kind("moderate", "moderate member", "▲", colours.member, rows[mark == Tier.MODERATE]),
        Kind("others", others, "●", colours.candidate, rows[mark == Tier.FIELD]),
        Kind("added", "added by hand", "■", colours.window, rows[mark == Tier.ADDED]),
        Kind("removed", "removed by hand", "▼", colours.window, rows[mark == Tier.REMOVED]),
    ]
    stacks = [(kind.colour, kind.rows) for kind in stacked]
    kinds = [*named, *(kind for kind in by_mark if len(kind.rows))]
    return Painting(rows, mark, shade, (*shades, colours.candidate, colours.window), stacks, kinds)


def _with_values_on_top(rows: np.ndarray, colouring: Colouring, result: Result) -> np.ndarray:
    """Where few stars have a value, as after a join, draw them all, and over the others."""
    has_value = np.isfinite(colouring.axis.values)
    if has_value[rows].mean() > _MOSTLY and has_value.sum() > _MOST_WITH_A_VALUE:
        return rows  # in the same order, so that only their colours need be sent
    if len(others := np.setdiff1d(np.flatnonzero(has_value & result.stars.is_usable), rows)) <= _MOST_WITH_A_VALUE:
        rows = np.r_[others, rows]
    return rows[np.argsort(has_value[rows], kind="stable")]


def _kinds_of_lists(comparison: Comparison, colours: Sequence[str]) -> list[Kind]:
    lists = {
        "both": ("both", comparison.both),
        "ours": ("only ours", comparison.only_ours),
        "theirs": (f"only {comparison.other.name[:_LONGEST_NAME]}", comparison.only_theirs),
    }
    return [
        Kind(key, f"{label} {len(rows):,}", "●", colour, rows)
        for (key, (label, rows)), colour in zip(lists.items(), colours, strict=True)
    ]


def _kinds_of_groups(result: Result, colours: Sequence[str]) -> list[Kind]:
    kinds = []
    for rank, group in enumerate(result.fit.groups):
        name, colour = f"group {group.label}", colours[min(rank, len(colours) - 1)]
        if group is result.fit.target_group:
            kinds.append(Kind(_MEMBERS, f"{name} (chosen)", "●", colour, result.member_rows))
        else:
            kinds.append(Kind(name, name, "●", colour, group.rows))
    return kinds
