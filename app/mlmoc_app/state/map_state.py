"""What the map of a page shows: the clusters of a search or a batch, their marks, and the one that is chosen."""

import hashlib
from pathlib import Path

import pandas as pd
import param

from mlmoc_app.state.link import columns_in, entry_key, joins_in, write_link
from mlmoc_app.state.site import Site
from mlmoc_app.state.state import MAP_PAGE, State
from mlmoc_core import MlmocError
from mlmoc_core.io.archive.cache import cache_folder
from mlmoc_core.runs.catalogue import RunCatalogue
from mlmoc_core.runs.marks import read_marks
from mlmoc_core.runs.opening import open_run


def search_folder(region: str, site: Site) -> Path:
    """Give the folder that keeps the results of a search from the page."""
    return cache_folder() / "searches" / hashlib.sha256(repr([region, site.tap_url]).encode()).hexdigest()[:24]


class MapState(param.Parameterized):
    """The facts of the map. They build on the page's `State`, which knows nothing of them.

    Attributes
    ----------
    tunings
        The link to each cluster whose settings the user has changed, by its `entry_key`.
    """

    state: param.Parameter[State] = param.Parameter()
    run: param.Parameter[RunCatalogue | None] = param.Parameter(doc="The search or the batch that the map shows.")
    searched = param.String(doc="The run's region, if it was searched from the page. Empty for the server's own run.")
    marks: param.Parameter[pd.DataFrame] = param.Parameter(doc="The clusters' marks, as their file last had them.")
    marks_note = param.String(doc="What is amiss with the file of marks, if anything.")
    cluster = param.String(doc="The cluster that the user has stepped to. It need not be the `cluster_in_sight`.")
    order: param.Parameter[tuple[str, ...] | None] = param.Parameter(
        doc="The clusters as the map's table sorts and filters them, or None until it does."
    )

    def __init__(self, state: State) -> None:
        super().__init__(state=state, run=state.site.run, marks=read_marks(None))
        self.tunings: dict[str, str] = {}

    def use(self, searched: str) -> None:
        """Give the map a region that was searched from the page or, with empty text, the server's own clusters."""
        site = self.state.site
        if searched and not (folder := search_folder(searched, site)).exists():
            raise MlmocError(f"This server has no search of {searched[:60]}. Search it again on the map.")
        self.param.update(run=open_run(folder) if searched else site.run, searched=searched, cluster="", order=None)

    @property
    def open_cluster(self) -> str:
        """The cluster of the map that the open field is of, or empty text if it is of none."""
        origin = self.state.field.origin
        return origin.get("entry", "") if self.run and origin.get("search", "") == self.searched else ""

    @property
    def is_browsing(self) -> bool:
        """Whether the page shows the map, or one of its clusters."""
        return self.run is not None and (self.state.page == MAP_PAGE or bool(self.open_cluster))

    @property
    def listed_clusters(self) -> tuple[str, ...]:
        """The clusters that the table lists and that the user steps through, in order."""
        if self.order is None:
            return tuple(self.run.table["cluster"]) if self.run else ()
        return self.order

    @property
    def cluster_in_sight(self) -> str:
        """The only cluster that can be marked: on the map the chosen row, and elsewhere that of the open field."""
        if self.state.page != MAP_PAGE:
            return self.open_cluster
        return self.cluster if self.cluster in self.listed_clusters else ""

    @property
    def is_tuned(self) -> bool:
        """Whether the open field is a cluster of the map, with other settings than those that gave its row."""
        cluster = self.open_cluster
        return bool(self.run and cluster and self.state.settings != self.run.entry(cluster).settings)

    @param.depends("state.page", "state.field", "searched", watch=True)
    def _step_to_the_open_cluster(self) -> None:
        if self.state.page != MAP_PAGE and self.open_cluster:
            self.cluster = self.open_cluster

    @param.depends("state.settings", "state.field", watch=True)
    def _note_tuning(self) -> None:
        field = self.state.field
        if self.open_cluster and not field.is_stand_in:
            self.tunings.pop(entry_key(field.origin), None)
            if self.is_tuned or columns_in(field.origin) or joins_in(field.origin) is not None:
                self.tunings[entry_key(field.origin)] = write_link(field.origin, self.state.settings)
