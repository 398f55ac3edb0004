"""Work on a map: stepping through its clusters, marking them, and searching another region."""

import io
import zipfile
from functools import partial

import pandas as pd

from mlmoc_app.state.lanes import OPEN, REPORT, SEARCH
from mlmoc_app.state.map_state import MapState, search_folder
from mlmoc_app.state.opener import Opener
from mlmoc_app.state.state import MAP_PAGE
from mlmoc_core import MlmocError, Watch
from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.runs.catalogue import RunCatalogue, with_marks
from mlmoc_core.runs.marks import MARKS, marks_stamp, note_on, read_marks, write_mark
from mlmoc_core.runs.search.areas import read_area
from mlmoc_core.runs.targets import DEMO

# In the Galactic plane this is a million stars or two, and some minutes.
MOST_AREA_DEG2 = 20.0
MARK_KEYS = dict(zip("1230", (*MARKS, ""), strict=True))
_STEP_KEYS, _MAP_STEP_KEYS = {"n": 1, "p": -1}, {"ArrowDown": 1, "ArrowUp": -1}


class Browsing:
    """The marks are those of the map's file, which other tabs and other programs may change at any time."""

    def __init__(self, map_state: MapState, opener: Opener) -> None:
        self._state, self._map, self._opener = map_state.state, map_state, opener
        self._marks_read_at: object = None
        self._found = ""  # the region of a search that has ended while the map was out of sight
        map_state.param.watch(lambda _: self.hear_marks(), "run")
        self._state.param.watch(lambda _: self._state.later(self._show_found), "page")

    @property
    def _run(self) -> RunCatalogue:
        if self._map.run is None:
            raise MlmocError("There is no map yet. Search a region first.")
        return self._map.run

    @property
    def keys(self) -> list[str]:
        """Those that `press` acts on just now."""
        if not self._map.is_browsing:
            return []
        return [*_STEP_KEYS, *MARK_KEYS, *([*_MAP_STEP_KEYS, "Enter"] if self._state.page == MAP_PAGE else ["m"])]

    def press(self, key: str) -> None:
        if key not in self.keys:
            return
        if key in MARK_KEYS:
            self.mark(MARK_KEYS[key])
        elif key in ("Enter", "m"):
            self.open_or_return()
        else:
            self.step((_STEP_KEYS | _MAP_STEP_KEYS)[key])

    def step(self, by: int) -> None:
        """To a neighbour in the table. Away from the map, that opens it."""
        order, cluster = self._map.listed_clusters, self._map.cluster
        place = order.index(cluster) + by if cluster in order else 0
        if 0 <= place < len(order):
            self._map.cluster = order[place]
            if self._state.page != MAP_PAGE:
                self.open(order[place])

    def open(self, cluster: str) -> None:
        self._map.cluster = cluster
        self._opener.entry(cluster)

    def open_or_return(self) -> None:
        if self._state.page != MAP_PAGE:
            self._state.page = MAP_PAGE
        elif cluster := self._map.cluster_in_sight:
            self.open(cluster)

    def untune(self) -> None:
        """Give the open cluster the settings of its row again."""
        self._state.use(self._run.entry(self._map.open_cluster).settings)

    def mark(self, mark: str) -> None:
        """Mark the cluster in sight. Empty text removes its mark."""
        if self._state.page != MAP_PAGE and OPEN in self._state.tasks:
            raise MlmocError("Nothing was marked, as the next field is still opening.")
        self._write(self._map.cluster_in_sight, mark, None)

    def remark(self, cluster: str, remark: str, replacing: str) -> None:
        """Store a remark on a cluster in place of the one that the user saw. Someone else's newer one is kept too."""
        self._write(cluster, None, remark, replacing)

    def _write(self, cluster: str, mark: str | None, remark: str | None, replacing: str | None = None) -> None:
        if not cluster:
            raise MlmocError("Step to a cluster first, with N or ↓.")
        self._marks_read_at = None  # someone else may write next, so the next `hear_marks` reads the file
        self._show_marks(write_mark(self._run.folder, cluster, mark, remark, replacing))

    def hear_marks(self) -> None:
        """Read the marks again if their file has changed. A file that cannot be read costs only the marks."""
        run = self._map.run
        if (stamp := (run, marks_stamp(run.folder)) if run else None) == self._marks_read_at:
            return
        self._marks_read_at = stamp
        try:
            self._show_marks(read_marks(run.folder if run else None))
        except MlmocError as error:
            note = f"{error} Until that is mended, no marks are shown or stored."
            self._map.param.update(marks=read_marks(None), marks_note=note)

    def _show_marks(self, marks: pd.DataFrame) -> None:
        self._map.marks_note = note_on(marks, self._map.run.table["cluster"]) if self._map.run else ""
        if not marks.equals(self._map.marks):
            self._map.marks = marks

    def download(self) -> None:
        """The whole catalogue, with the marks as they are now."""
        run = self._run

        def named_file() -> tuple[str, bytes]:
            return "catalogue.csv", table_bytes(with_marks(run.table, run.folder), {}, {}, "csv")

        self._state.submit("download catalogue", named_file, self._state.hand_over, "Writing the catalogue")

    def download_report(self) -> None:
        """Make the report on the clusters that the table lists, in its order, and give it to the user as a zip."""
        if not (clusters := self._map.listed_clusters):
            raise MlmocError("The table lists no cluster to report on.")
        self._state.start(REPORT, "Starting the report", partial(_report, self._run, clusters), self._state.hand_over)

    def search(self, text: str) -> None:
        self._state.start(SEARCH, "Starting the search", partial(self._searched, text), self._keep_found)

    def _keep_found(self, region: str) -> None:
        self._found = region
        self._show_found()

    def _show_found(self) -> None:
        """Change the map only while it is in sight, as the user may be vetting a cluster of the last one."""
        if self._found and self._state.page == MAP_PAGE:
            region, self._found = self._found, ""
            self._map.use(region)

    def _searched(self, text: str, watch: Watch) -> str:
        """Gives the region in mlmoc's own words. Only those reach the search, which would take a path too."""
        from mlmoc_core import search_sky  # Dask is slow to load

        site, region = self._state.site, DEMO
        site.memory.check()
        if text.strip().lower() != DEMO:
            if (area := read_area(text, watch)).area_deg2 > MOST_AREA_DEG2:
                raise MlmocError(
                    f"That is {area.area_deg2:,.0f} square degrees, and the page searches up to {MOST_AREA_DEG2:g}. For"
                    " more, use the command mlmoc search."
                )
            region = area.as_text()
        folder, tap_url = search_folder(region, site), None if region == DEMO else site.tap_url
        workers = 1 if site.shared else None
        search_sky(region, folder, workers=workers, tap_url=tap_url, deadline_s=site.deadline_s, watch=watch)
        return region


def _report(run: RunCatalogue, clusters: tuple[str, ...], watch: Watch) -> tuple[str, bytes]:
    """Give the name and the bytes of a zip of the report on these clusters."""
    from mlmoc_core.runs.report.files import report_files  # Matplotlib is slow to load

    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in report_files(run, clusters, watch).items():
            archive.writestr(name, data)
    return "report.zip", file.getvalue()
