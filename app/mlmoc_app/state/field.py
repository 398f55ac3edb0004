"""An opened field."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from mlmoc_core import Pipeline, Stars


@dataclass(frozen=True, eq=False)
class Field:
    """Attributes
    ----------
    origin
        Says in a link where the stars came from.
    visit
        Names this opening in the browser's history, so that Back and a reload find the work that was done on it.
    uploads
        The content of each upload that brought the stars or a joined table, by its ticket. The browser keeps these.
    is_stand_in
        Whether it is shown only because a link could not be opened.
    """

    pipeline: Pipeline
    origin: Mapping[str, str] = field(default_factory=dict)
    visit: str = field(default_factory=secrets.token_hex)
    uploads: Mapping[str, str] = field(default_factory=dict)
    is_stand_in: bool = False

    @property
    def stars(self) -> Stars:
        return self.pipeline.stars
