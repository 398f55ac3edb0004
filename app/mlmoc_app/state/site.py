"""What the command line decided for every tab of a server."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mlmoc_app.state.memory import MemoryLimit
from mlmoc_core import Pipeline, Settings
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.support.watch import DEADLINE_S


@dataclass(frozen=True)
class Listening:
    address: str
    port: int
    allowed_hosts: tuple[str, ...] = ()
    users_file: Path | None = None

    @property
    def is_shared(self) -> bool:
        return bool(self.allowed_hosts or self.users_file) or self.address not in ("127.0.0.1", "localhost")


@dataclass
class Site:
    """Tabs open on ``pipeline`` with ``settings``. ``origin`` says in a link where those stars came from,
    and ``warning`` why they are not those that were asked for.

    On a ``shared`` server one tab's downloads are not listed for another, and nothing goes to the server's desktop.
    """

    pipeline: Pipeline
    settings: Settings
    origin: Mapping[str, str]
    shared: bool
    memory: MemoryLimit
    tap_url: str | None = None
    isochrones: Isochrones | None = None
    catalogue: Catalogue | None = None
    run: RunCatalogue | None = None
    deadline_s: float = DEADLINE_S
    warning: str = ""
    asks_for_login: bool = False
