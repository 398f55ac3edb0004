"""Bring other stars into a page: from the archive, an upload, a map, or a link to one of these."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from mlmoc_app.state import saved_work
from mlmoc_app.state.arrival import Arrival, carried_to
from mlmoc_app.state.field import Field
from mlmoc_app.state.joins import joins_of, rejoined
from mlmoc_app.state.lanes import OPEN
from mlmoc_app.state.link import (
    FIRST_DEMO,
    LinkedJoin,
    columns_in,
    entry_key,
    is_same_source,
    joins_in,
    origin_request,
    read_link,
    request_origin,
    with_columns_in,
    with_joins_in,
    write_link,
)
from mlmoc_app.state.map_state import MapState
from mlmoc_app.state.presets import carried_over
from mlmoc_app.state.state import MAP_PAGE, drawable_study, measured
from mlmoc_app.state.upload import Upload
from mlmoc_core import (
    ColumnError,
    MlmocError,
    Pipeline,
    Request,
    Settings,
    Stars,
    Watch,
    fetch_stars,
    stored_in,
)
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.io.columns.matching import gaia_names
from mlmoc_core.io.files import stars_from_bytes
from mlmoc_core.io.tables import with_columns
from mlmoc_core.methods.registry import DEFAULT_METHOD
from mlmoc_core.models.version_1 import first_demo
from mlmoc_core.pipeline.settings import settings_from_bytes
from mlmoc_core.runs.targets import DEMOS, simulated

# Reading a table takes about this many times its size, for a while.
_MEMORY_PER_BYTE = 6
# Back and Forward reach this many other fields at once. The rest are read again.
_FIELDS_HELD = 2
_REFERENCES = ("isochrones", "catalogue")


@dataclass(frozen=True, eq=False)
class Unmapped:
    """A table whose columns the user is asked about. With no ``upload``, it is that of the open field."""

    name: str
    available: tuple[str, ...]
    matched: Mapping[str, str]
    upload: Upload | None = None


class Opener:
    """The field that is open stays until another has been read and run. Its work is then held for a return.

    Parameters
    ----------
    ask_browser_for
        Asks for the copy of an upload with this key. The answer is a call of `upload` or of `lacking`.
    """

    def __init__(self, map_state: MapState, ask_browser_for: Callable[[str], None]) -> None:
        self._state, self._map, self._ask_browser_for = map_state.state, map_state, ask_browser_for
        self._held: dict[str, dict[str, Any]] = {}
        self._awaited: Arrival | None = None
        # The files that have come for the link that is awaited, by content. None is one that the browser lacks.
        self._files: dict[str, Upload | None] = {}
        self._asked_for = ""
        # While this is true, the address is that of a link and the page still shows something else.
        self.is_following = True
        self._has_arrived = False

    def follow(self, link: str, visit: str, kept: bytes | None = None) -> None:
        """Open what the page's address names. Where that fails, the server's own field shows under the error."""
        state, site = self._state, self._state.site
        self._awaited, self._files, self.is_following = None, {}, True
        is_first, self._has_arrived = not self._has_arrived, True
        if work := state.work if visit == state.field.visit else self._held.get(visit):
            self._switch_to(work)
            self._use_map_of(work["field"].origin)
            return
        try:
            origin, settings = read_link(link) if link else ({}, site.settings)
            self._use_map_of(origin)
            if is_first and not kept and (origin or site.origin, settings) == (site.origin, site.settings):
                self.is_following = False
                state.param.update(field=replace(state.field, visit=visit), error=site.warning)  # it is shown already
            else:
                self._open_link(Arrival(origin or site.origin, settings, visit, kept))
        except MlmocError as error:
            self.fail(error)

    def _use_map_of(self, origin: Mapping[str, str]) -> None:
        if "entry" in origin and origin.get("search", "") != self._map.searched:
            self._map.use(origin.get("search", ""))

    def _open_link(self, arrival: Arrival) -> None:
        """Open a link or, if it needs a file that has not come yet, ask the browser for that and try again."""
        state, origin = self._state, arrival.origin
        sites_own, held = Field(state.site.pipeline, state.site.origin), (work["field"] for work in self._held.values())
        read = state.field if arrival.is_same_table else arrival.served_by(sites_own, [state.field, *held])
        needed = arrival.files_needed(read)
        if waiting := [key for key in needed if key not in self._files]:
            self._awaited, self._asked_for = arrival, waiting[0]
            self._ask_browser_for(waiting[0])
        elif read:
            self._reopen(read, columns_in(origin), arrival)
        elif "entry" in origin:
            self.entry(origin["entry"], arrival)
        elif "target" in origin:
            self.fetch(origin_request(origin), arrival)
        elif upload := self._files[needed[-1]]:
            self.upload(upload)
        else:
            self.fail(
                MlmocError(
                    f"The link is to the file {origin.get('file', '')}, which this browser does not hold. Open it here,"
                    " under any name, and its settings apply."
                )
            )

    def lacking(self) -> None:
        """The browser has no copy of the file that it was asked for."""
        if self._awaited:
            self._files[self._asked_for] = None
            self._open_link(self._awaited)

    def _resumes_link(self, upload: Upload) -> bool:
        """If this is a table that the awaited link joins, go on with that link."""
        if not self._awaited or self._files.get(upload.content) is upload:  # a file may be joined to itself
            return False
        if all(each.content != upload.content for each in joins_in(self._awaited.origin) or ()):
            return False
        self._files[upload.content] = upload
        self._open_link(self._awaited)
        return True

    def join(self, upload: Upload, failed: Callable[[MlmocError], None] | None = None) -> None:
        """Join a table to the open field. Back returns to the field without it."""
        if upload.is_settings:
            self.upload(upload)
        elif not self._resumes_link(upload):
            now, self._files[upload.content] = self._state.field, upload
            others = [each for each in joins_of(now) if each.content != upload.content]
            arrival = self._with_joins([*others, LinkedJoin(upload.name, upload.content)])
            self._reopen(now, columns_in(now.origin), arrival, failed)

    def change_join(self, number: int, **changes: Any) -> None:
        """Give one of the open field's joins another radius or other columns or, with no changes, take it away."""
        joins = joins_of(self._state.field)
        joins[number : number + 1] = [replace(each, **changes) for each in joins[number : number + 1] if changes]
        self._open_link(self._with_joins(joins))

    def _with_joins(self, joins: list[LinkedJoin]) -> Arrival:
        origin = with_joins_in(self._state.field.origin, joins)
        return Arrival(origin, self._state.settings, secrets.token_hex(), is_same_table=True)

    def fail(self, error: MlmocError) -> None:
        self.cancel()
        self._state.fail(error)

    def cancel(self) -> None:
        """Give up opening. If that was of a link, the address keeps it, so that a reload can try again."""
        state, site = self._state, self._state.site
        state.cancel(OPEN)
        if self.is_following:
            study = measured(drawable_study(site.pipeline, site.settings, state.isochrones, state.catalogue))
            stand_in = Field(site.pipeline, site.origin, is_stand_in=True)
            self._switch_to({"field": stand_in, "settings": site.settings, "study": study})

    def fetch(self, request: Request, arrival: Arrival | None = None) -> None:
        """The demo, or a field from the archive. Text from a browser is never taken for a path."""
        if (demo := request.target.strip().lower()) in DEMOS:
            self._read("Simulating", lambda _: simulated(demo), {"target": demo}, arrival)
        elif request.target == FIRST_DEMO:
            self._read("Simulating", lambda _: first_demo(), {"target": FIRST_DEMO}, arrival)
        else:
            tap_url = self._state.site.tap_url
            self._read("Looking it up", lambda w: fetch_stars(request, tap_url, w), request_origin(request), arrival)

    def fetch_volume(self, request: Request) -> None:
        """Open the volume around a cluster, with the tables that are joined now, and look for its tails."""
        settings = carried_over(self._state.settings).updated({"method": DEFAULT_METHOD, "tails": True})
        origin, joins = request_origin(request), joins_of(self._state.field)
        self._open_link(Arrival(with_joins_in(origin, joins) if joins else origin, settings, secrets.token_hex()))

    def show_map(self, searched: str) -> None:
        """The address is that of a map."""
        state = self._state
        state.cancel(OPEN)
        self._awaited, self.is_following, self._has_arrived = None, False, True
        state.param.update(page=MAP_PAGE, error=state.site.warning)
        if searched != self._map.searched:
            self._map.use(searched)

    def entry(self, cluster: str, arrival: Arrival | None = None) -> None:
        """Open a cluster of the map: as a link has it, or as the user left it, or else with the settings of its row."""
        state, run, searched = self._state, self._map.run, self._map.searched
        if run is None:
            raise MlmocError(f"This server has no search or batch with a cluster {cluster}.")
        origin = {"entry": cluster} | ({"search": searched} if searched else {})
        if arrival is None:
            link = self._map.tunings.get(entry_key(origin))
            left_as = link or write_link(origin, run.entry(cluster).settings)
            for work in (state.work, *reversed(self._held.values())):
                if write_link(work["field"].origin, work["settings"]) == left_as and not work["field"].is_stand_in:
                    # What the user has loaded since comes along, as to any field, but for a row's own isochrones.
                    carried = ["catalogue"] if run.isochrone_files else _REFERENCES
                    self._switch_to(work | {name: getattr(state, name) for name in carried})
                    return
            arrival = Arrival(*(read_link(link) if link else ({}, run.entry(cluster).settings)), secrets.token_hex())
            if joins_in(arrival.origin):  # the browser may have to send those tables again
                self._open_link(arrival)
                return
        self._read(f"Opening {cluster}", run.entry(cluster).open, origin, arrival)

    def upload(self, upload: Upload, columns: Mapping[str, str] | None = None) -> None:
        """A table of stars, a saved analysis or a settings file."""
        state, awaited = self._state, self._awaited
        if upload.is_settings:
            self.cancel()
            state.use(settings_from_bytes(upload.data, upload.name, Settings()))
            return
        if self._resumes_link(upload):
            return
        origin = {"file": upload.name, "content": upload.content}
        arrival = awaited if awaited and not awaited.is_same_table and is_same_source(awaited.origin, origin) else None
        if arrival:  # a table that it joins may yet prove to be lacking
            self._files[upload.content] = upload

        def read(_: Watch) -> tuple[Field, Arrival | None]:
            self._make_room(_MEMORY_PER_BYTE * len(upload.data))
            chosen = columns or (columns_in(arrival.origin) if arrival else {})
            pipeline = Pipeline(stars_from_bytes(upload.data, upload.name, chosen), use_processes=True)
            return Field(pipeline, with_columns_in(origin, chosen), uploads={upload.ticket: upload.content}), arrival

        def ask(error: ColumnError) -> None:
            self.fail(error)
            state.unmapped = Unmapped(upload.name, error.available, error.matched, upload)

        def failed(error: MlmocError) -> None:
            if columns is not None or not isinstance(error, ColumnError) or not error.available:
                self.fail(error)
            elif arrival or any(name in error.matched for name in KINEMATICS):
                ask(error)
            else:  # with no astrometry it can be no field, but it may be about this one's stars
                self.join(upload, lambda _: ask(error))

        if columns is None:
            state.unmapped = None
        self._open(f"Reading {upload.name}", read, failed)

    def map_columns(self, unmapped: Unmapped, columns: Mapping[str, str]) -> None:
        """Read a table with these columns, by Gaia name. Empty text leaves a quantity without one."""
        if unmapped.upload:
            suggested = gaia_names(unmapped.available)
            self.upload(unmapped.upload, {name: each for name, each in columns.items() if each or name in suggested})
            return
        now, settings = self._state.field, self._state.settings
        changed = {name: column for name, column in columns.items() if now.stars.columns.get(name, "") != column}
        if not changed:
            self._state.unmapped = None
            return
        arrival = Arrival({}, settings, secrets.token_hex(), is_same_table=True)
        self._reopen(now, columns_in(now.origin) | changed, arrival)

    def open_table(self) -> Unmapped:
        """The columns of the open field, to be mapped anew."""
        stars = self._state.field.stars
        return Unmapped(stars.name, tuple(stars.unjoined.table.columns), stars.columns)

    def use_lookalikes(self) -> None:
        self.map_columns(self.open_table(), self._state.field.stars.lookalikes)

    def _reopen(
        self,
        opened: Field,
        columns: Mapping[str, str],
        arrival: Arrival,
        failed: Callable[[MlmocError], None] | None = None,
    ) -> None:
        def read(_: Watch) -> tuple[Field, Arrival]:
            pipeline = opened.pipeline
            if columns != columns_in(opened.origin):
                pipeline = Pipeline(with_columns(opened.stars, columns), use_processes=True)
            return Field(pipeline, with_columns_in(opened.origin, columns)), arrival

        self._open("Finding members", read, failed)

    def _read(
        self, label: str, read: Callable[[Watch], Stars], origin: Mapping[str, str], arrival: Arrival | None
    ) -> None:
        columns = columns_in(arrival.origin) if arrival else {}

        def field_read(watch: Watch) -> tuple[Field, Arrival | None]:
            self._make_room()
            stars = read(watch)
            pipeline = Pipeline(with_columns(stars, columns) if columns else stars, use_processes=True)
            return Field(pipeline, with_columns_in(origin, columns)), arrival

        self._open(label, field_read)

    def _open(
        self,
        label: str,
        read: Callable[[Watch], tuple[Field, Arrival | None]],
        failed: Callable[[MlmocError], None] | None = None,
    ) -> None:
        state, before, files = self._state, self._state.work, dict(self._files)

        def work(watch: Watch) -> tuple[dict[str, Any], str]:
            opened, arrival = read(watch)
            if arrival and (joins := joins_in(arrival.origin)) is not None:
                self._make_room(_MEMORY_PER_BYTE * sum(len(each.data) for each in files.values() if each))
                opened = rejoined(opened, joins, files)
            self._make_room()
            watch.check()
            return self._first_work(opened, arrival, before)

        def done(outcome: tuple[dict[str, Any], str]) -> None:
            opened, warning = outcome
            if self._awaited and (self._awaited.is_same_table or self._awaited.visit == opened["field"].visit):
                self._awaited = None
            if not self._awaited:
                self._files = {}
            loaded_since = {name: now for name in _REFERENCES if (now := getattr(state, name)) is not before[name]}
            self._switch_to(opened | loaded_since)
            state.error = warning

        state.start(OPEN, label, work, done, failed or self.fail, may_download=True)

    def _first_work(
        self, opened: Field, arrival: Arrival | None, before: Mapping[str, Any]
    ) -> tuple[dict[str, Any], str]:
        """What a field opens with, and anything that the user must be told. It runs in a thread."""
        site, stars, awaited = self._state.site, opened.stars, self._awaited
        is_the_sites = opened.pipeline is site.pipeline
        work = {name: before[name] for name in _REFERENCES}
        warning = site.warning if is_the_sites else ""
        if stored := stored_in(stars):
            work["reference"] = stored.comparison
            if not is_the_sites:  # for which the command line has chosen already
                work |= {name: getattr(stored, name) or work[name] for name in _REFERENCES}
        if (run := self._map.run) and run.isochrone_files and "entry" in opened.origin:
            own, warning = run.isochrones(opened.origin["entry"])
            work["isochrones"] = own or (stored and stored.isochrones)
        if arrival is None:
            settings = Settings.saved_with(stars) or carried_over(before["settings"])
            if awaited and "file" in opened.origin and awaited.origin.get("file") == opened.origin["file"]:
                warning = (
                    f"This {stars.name} is not the file that the link was made with, so its settings do not apply."
                )
        else:
            opened, settings = replace(opened, visit=arrival.visit), arrival.settings
            try:
                work |= saved_work.unpack(arrival.kept, stars) if arrival.kept else {}
            except MlmocError as error:
                warning = f"The browser's copy of the comparison, the catalogue and the trials cannot be used. {error}"
            if arrival.is_same_table:
                work |= carried_to(stars, before)
                settings = work["settings"]
        study = measured(drawable_study(opened.pipeline, settings, work["isochrones"], work["catalogue"]))
        return work | {"field": opened, "settings": settings, "study": study}, warning

    def _switch_to(self, work: Mapping[str, Any]) -> None:
        state, self.is_following = self._state, False
        self._held[state.field.visit] = state.work
        self._held.pop(work["field"].visit, None)
        self._held = dict(list(self._held.items())[-_FIELDS_HELD:])
        state.unmapped = None
        state.switch_to(work)

    def _make_room(self, more_bytes: float = 0) -> None:
        memory = self._state.site.memory
        if self._held and not memory.has_room(more_bytes):
            self._held = {}
            memory.give_back()
        memory.check(more_bytes)
