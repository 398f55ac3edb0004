"""A link that is to be opened: which field in memory serves it, which files it needs, and what work comes along."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mlmoc_app.state.field import Field
from mlmoc_app.state.joins import matched_already
from mlmoc_app.state.link import (
    columns_in,
    is_same_source,
    joins_in,
)
from mlmoc_core import (
    Settings,
    Stars,
)
from mlmoc_core.exploring.plots import without_lost_views
from mlmoc_core.pipeline.edits import renamed_edits
from mlmoc_core.pipeline.groups import Edits


@dataclass(frozen=True)
class Arrival:
    """A link that the browser has come to, with the `saved_work` that it holds for that visit.

    With ``is_same_table``, it is to the open field with other columns or joins, whose work comes along.
    """

    origin: Mapping[str, str]
    settings: Settings
    visit: str
    kept: bytes | None = field(default=None, repr=False)
    is_same_table: bool = False

    def served_by(self, sites_own: Field, others: Sequence[Field]) -> Field | None:
        """Find the field in memory that gives the link's stars with the least work, if any does."""
        joins, columns = joins_in(self.origin), columns_in(self.origin)
        # A link that names no joins is to a field as it comes. That is how the site's own is.
        fields = [sites_own, *(each for each in others if joins_in(each.origin) is None or joins is not None)]
        return max(
            (each for each in fields if _can_serve(each, self.origin)),
            key=lambda each: (joins_in(each.origin) == joins, columns_in(each.origin) == columns),
            default=None,
        )

    def files_needed(self, read: Field | None) -> list[str]:
        """List the uploads that the link needs beside a field in memory, by content: joined tables, then its own."""
        origin = self.origin
        needed = [each.content for each in joins_in(origin) or () if not (read and matched_already(read, each))]
        is_at_hand = read or "entry" in origin or "target" in origin
        return needed if is_at_hand else [*needed, origin.get("content", origin.get("upload", ""))]


def _can_serve(opened: Field, linked: Mapping[str, str]) -> bool:
    """Tell whether a field that is in memory gives a link's stars, once that link's choice of columns is applied."""
    if "upload" in linked:  # of version 1, which has no content to know it by; but the browser knows its key
        return False
    # Any other link of version 1 names a saved analysis by the field that it holds.
    names = (opened.origin, {**opened.origin, "file": opened.stars.name} if "file" in opened.origin else opened.origin)
    is_same = any(is_same_source(linked, origin) for origin in names)
    return is_same and columns_in(opened.origin).keys() <= columns_in(linked).keys()


def carried_to(stars: Stars, work: Mapping[str, Any]) -> dict[str, Any]:
    """Give the hand edits, their history and the comparison of some work, for another reading of the same table."""
    renamed = partial(renamed_edits, before=work["field"].stars, after=stars)
    return {
        "settings": without_lost_views(work["settings"], stars).updated(vars(renamed(work["settings"].group(Edits)))),
        "earlier_edits": tuple(map(renamed, work["earlier_edits"])),
        "reference": work["reference"] and replace(work["reference"], stars=stars),
    }
