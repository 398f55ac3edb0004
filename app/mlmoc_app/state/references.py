"""What the members are held against: another list, a catalogue of clusters, and isochrones."""

from collections.abc import Callable
from functools import partial

from mlmoc_app.state.lanes import CATALOGUE, COMPARE, ISOCHRONE
from mlmoc_app.state.state import State
from mlmoc_app.state.upload import Upload
from mlmoc_core import Settings, Watch, compare, hunt_reffert, published_members, stored_in
from mlmoc_core.analysis.comparison import ReferenceList, matched, verdict_on
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.catalogues.layouts import catalogue_from_bytes
from mlmoc_core.io.catalogues.member_lists import member_list_from_bytes
from mlmoc_core.models.isochrone_files import isochrones_from_bytes
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.pipeline.settings import settings_from_bytes


class References:
    """Each kind is loaded in a lane of its own."""

    def __init__(self, state: State) -> None:
        self._state = state

    def compare_with_method(self, name: str) -> None:
        self._compare_with_settings(self._state.settings.defaults_of(name))

    def keep_this_list(self) -> None:
        self._compare_with_settings(self._state.settings, "the kept list")

    def compare_with_stored(self) -> None:
        if stored := stored_in(self._state.field.stars):
            self._compare(lambda _: stored.members)

    def compare_with_published(self) -> None:
        pipeline, settings = self._state.field.pipeline, self._state.settings

        def fetch(watch: Watch) -> ReferenceList:
            result = pipeline.run(settings)
            return compare(result, published_members(result, watch=watch)).other

        self._compare(fetch)

    def compare_with_file(self, upload: Upload) -> None:
        if upload.is_settings:
            self._compare_with_settings(settings_from_bytes(upload.data, upload.name, Settings()), upload.name)
            return
        stars = self._state.field.pipeline.for_release(self._state.settings).stars
        self._compare(lambda _: matched(stars, member_list_from_bytes(upload.data, upload.name)))

    def take_members_from(self, min_probability: float) -> None:
        """Take the other list's members to be its stars from this probability up."""
        if reference := self._state.reference:
            self._state.reference = reference.from_probability(min_probability)

    def stop_comparing(self) -> None:
        self._state.cancel(COMPARE)
        self._state.reference = None

    def _compare_with_settings(self, settings: Settings, name: str = "") -> None:
        pipeline = self._state.field.pipeline
        self._compare(lambda _: verdict_on(pipeline.run(settings), name))

    def _compare(self, work: Callable[[Watch], ReferenceList]) -> None:
        self._state.start(COMPARE, "Comparing", work, partial(setattr, self._state, "reference"), may_download=True)

    def fetch_catalogue(self) -> None:
        self._state.start(
            CATALOGUE, "Asking VizieR", lambda watch: hunt_reffert(watch=watch), self._use_catalogue, may_download=True
        )

    def load_catalogue(self, upload: Upload) -> None:
        read = partial(catalogue_from_bytes, upload.data, upload.name)
        self._state.start(CATALOGUE, f"Reading {upload.name}", lambda _: read(), self._use_catalogue)

    def _use_catalogue(self, catalogue: Catalogue) -> None:
        self._state.set_references(self._state.isochrones, catalogue)

    def load_isochrones(self, upload: Upload) -> None:
        read = partial(isochrones_from_bytes, upload.data, upload.name)
        self._state.start(ISOCHRONE, f"Reading {upload.name}", lambda _: read(), self._use_isochrones)

    def forget_isochrones(self) -> None:
        self._use_isochrones(None)

    def _use_isochrones(self, isochrones: Isochrones | None) -> None:
        self._state.set_references(isochrones, self._state.catalogue)
