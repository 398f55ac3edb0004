"""Work on a map: stepping through its clusters, marking them, and searching another region."""

from functools import partial

from mlmoc_app.state.lanes import OPEN, SEARCH
from mlmoc_app.state.opener import Opener, search_folder
from mlmoc_app.state.state import MAP_PAGE, State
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

    def __init__(self, state: State, opener: Opener) -> None:
        self._state, self._opener = state, opener
        self._marks_read_at: object = None
        self._found = ""  # the region of a search that has ended while the map was out of sight
        state.param.watch(lambda _: self.hear_marks(), "atlas")
        state.param.watch(lambda _: state.later(self._show_found), "page")

    @property
    def _atlas(self) -> RunCatalogue:
        if self._state.atlas is None:
            raise MlmocError("There is no map yet. Search a region first.")
        return self._state.atlas

    @property
    def keys(self) -> list[str]:
        """Those that `press` acts on just now."""
        if not self._state.is_browsing:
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
        state, order = self._state, self._state.listed_clusters
        place = order.index(state.cluster) + by if state.cluster in order else 0
        if 0 <= place < len(order):
            state.cluster = order[place]
            if state.page != MAP_PAGE:
                self.open(state.cluster)

    def open(self, cluster: str) -> None:
        self._state.cluster = cluster
        self._opener.entry(cluster)

    def open_or_return(self) -> None:
        if self._state.page != MAP_PAGE:
            self._state.page = MAP_PAGE
        elif cluster := self._state.cluster_in_sight:
            self.open(cluster)

    def untune(self) -> None:
        """Give the open cluster the settings of its row again."""
        self._state.use(self._atlas.entry(self._state.entry).settings)

    def mark(self, mark: str) -> None:
        """Mark the cluster in sight. Empty text removes its mark."""
        if self._state.page != MAP_PAGE and OPEN in self._state.tasks:
            raise MlmocError("Nothing was marked, as the next field is still opening.")
        self._write(self._state.cluster_in_sight, mark, None)

    def remark(self, cluster: str, remark: str, replacing: str) -> None:
        """Store a remark on a cluster in place of the one that the user saw. Someone else's newer one is kept too."""
        self._write(cluster, None, remark, replacing)

    def _write(self, cluster: str, mark: str | None, remark: str | None, replacing: str | None = None) -> None:
        if not cluster:
            raise MlmocError("Step to a cluster first, with N or ↓.")
        write_mark(self._atlas.folder, cluster, mark, remark, replacing)
        self._marks_read_at = None
        self.hear_marks()

    def hear_marks(self) -> None:
        """Read the marks again if their file has changed. A file that cannot be read costs only the marks."""
        folder = self._state.atlas.folder if self._state.atlas else None
        if (stamp := (folder, marks_stamp(folder)) if folder else None) == self._marks_read_at:
            return
        self._marks_read_at = stamp
        try:
            note = note_on(marks := read_marks(folder), self._atlas.entries if folder else ())
        except MlmocError as error:
            marks, note = read_marks(None), f"{error} Until that is mended, no marks are shown or stored."
        self._state.param.update(marks=marks, marks_note=note)

    def download(self) -> None:
        """The whole catalogue, with the marks as they are now."""
        atlas = self._atlas

        def named_file() -> tuple[str, bytes]:
            return "catalogue.csv", table_bytes(with_marks(atlas.table, atlas.folder), {}, {}, "csv")

        self._state.submit("download catalogue", named_file, self._state.hand_over, "Writing the catalogue")

    def search(self, text: str) -> None:
        self._state.start(SEARCH, "Starting the search", partial(self._searched, text), self._keep_found)

    def _keep_found(self, region: str) -> None:
        self._found = region
        self._show_found()

    def _show_found(self) -> None:
        """Change the map only while it is in sight, as the user may be vetting a cluster of the last one."""
        if self._found and self._state.page == MAP_PAGE:
            region, self._found = self._found, ""
            self._opener.use_atlas(region)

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
