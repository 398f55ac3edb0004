"""Bring other stars into a session: from the archive, an upload, a batch, or a link to one of these."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mlmoc_app.state.link import origin_request, read_link, request_origin, with_prefix, write_link
from mlmoc_app.state.session import Session
from mlmoc_core import ColumnError, MlmocError, Pipeline, Request, Settings, Stars, Watch, fetch_stars, simulate_field
from mlmoc_core.batch.targets import DEMO
from mlmoc_core.io.files import stars_from_bytes
from mlmoc_core.pipeline.settings import settings_from_bytes

# Reading a table takes about this many times its size, for a while.
_MEMORY_PER_BYTE = 6


@dataclass(frozen=True)
class Upload:
    """``key`` is the name under which the browser keeps its own copy, to send again after a reload."""

    name: str
    data: bytes
    key: str


class Opener:
    """Attributes
    ----------
    unmapped
        An upload that waits for the user to say which column is which.
    wanted_upload
        The key of the upload that a link needs from the browser.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.unmapped: tuple[Upload, ColumnError] | None = None
        self.wanted_upload = ""
        self._linked: tuple[dict[str, str], Settings] | None = None

    @property
    def link(self) -> str | None:
        """None while the address holds a link that has not opened, so that a reload can try it again."""
        session = self._session
        untouched = session.field.pipeline is session.site.pipeline and session.settings is session.site.settings
        return None if self._linked and untouched else write_link(session.field.origin, session.settings)

    def follow(self, link: str) -> None:
        """Open the page. Where a link fails, the server's own field shows under the error."""
        session, site = self._session, self._session.site
        try:
            origin, settings = read_link(link) if link else (dict(site.origin), site.settings)
            if origin in ({}, site.origin):
                session.switch_to(site.pipeline, site.origin, settings)
                session.error = site.warning
                return
            self._linked = origin, settings
            if "upload" in origin:
                self.wanted_upload = origin["upload"]
            elif "entry" in origin:
                self.entry(origin["entry"], settings)
            elif "target" in origin:
                self.fetch(origin_request(origin), settings)
            else:
                raise MlmocError(
                    f"The link is to the file {origin.get('file', '')}. Open it here, and its settings apply."
                )
        except MlmocError as error:
            self.fail(error)

    def fail(self, error: MlmocError) -> None:
        self.show_something()
        self._session.fail(error)

    def show_something(self) -> None:
        if self._session.study is None:
            self._session.use(self._session.settings)

    def fetch(self, request: Request, settings: Settings | None = None) -> None:
        """The demo, or a field from the archive. Text from a browser is never taken for a path."""
        if request.target.strip().lower() == DEMO:
            self._open("Simulating", lambda _: simulate_field(), {"target": DEMO}, settings)
            return
        tap_url = self._session.site.tap_url
        self._open(
            "Looking it up", lambda watch: fetch_stars(request, tap_url, watch), request_origin(request), settings
        )

    def entry(self, stem: str, settings: Settings | None = None) -> None:
        record = next((record for record in self._session.site.batch if record.job.stem == stem), None)
        if record is None:
            raise MlmocError(f"This server has no batch with a target {stem}.")
        self._open(f"Opening {record.job.label}", record.open, {"entry": stem}, settings or record.job.settings)

    def upload(self, upload: Upload, columns: Mapping[str, str] | None = None) -> None:
        """A table of stars, a saved analysis or a settings file."""
        if upload.name.lower().endswith(".toml"):
            self._session.use(settings_from_bytes(upload.data, upload.name, Settings()))
            return
        origin, settings = self._linked or ({}, None)
        if origin.get("upload") == upload.key or origin.get("file") == upload.name:
            columns = columns or with_prefix(origin, "column_")
        else:
            settings = None

        def failed(error: MlmocError) -> None:
            self.fail(error)
            if isinstance(error, ColumnError) and error.available:
                self.unmapped = upload, error

        origin = {"upload": upload.key, "file": upload.name} | {f"column_{n}": c for n, c in (columns or {}).items()}
        self._session.site.memory.check(_MEMORY_PER_BYTE * len(upload.data))
        self._open(
            f"Reading {upload.name}",
            lambda _: stars_from_bytes(upload.data, upload.name, columns),
            origin,
            settings,
            failed,
        )

    def _open(
        self,
        label: str,
        read: Callable[[Watch], Stars],
        origin: Mapping[str, str],
        settings: Settings | None,
        failed: Callable[[MlmocError], None] | None = None,
    ) -> None:
        session = self._session

        def work(watch: Watch) -> Stars:
            session.site.memory.check()
            stars = read(watch)
            session.site.memory.check()
            return stars

        def done(stars: Stars) -> None:
            self._linked = None
            carried = session.settings.for_another_field()
            pipeline = Pipeline(stars, use_processes=True)
            session.switch_to(pipeline, origin, settings or Settings.saved_with(stars) or carried)

        self.unmapped = None
        session.start("open", label, work, done, failed or self.fail, may_download=True)
