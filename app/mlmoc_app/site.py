"""What the command line decided for every tab of a server."""

from dataclasses import dataclass

from mlmoc_core import Pipeline, Settings


@dataclass(frozen=True)
class Site:
    """Tabs open on ``pipeline`` with ``settings``. On a ``shared`` server, no tab learns what others have done."""

    pipeline: Pipeline
    settings: Settings
    tap_url: str | None = None
    shared: bool = False
