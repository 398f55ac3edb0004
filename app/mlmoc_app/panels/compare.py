"""Hold the members against another method, other settings or a published list."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mlmoc_app.panels.card import Card
from mlmoc_app.state.opener import Upload
from mlmoc_app.state.session import Session
from mlmoc_core import MlmocError, Result, Settings, Watch, compare, published_members
from mlmoc_core.analysis.comparison import Comparison, ReferenceList, matched, verdict_on
from mlmoc_core.export.extras import comparison_export
from mlmoc_core.io.member_lists import member_list_from_bytes
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.pipeline.settings import settings_from_bytes


class Compare(Card):
    name, tab, title = "compare", "checks", "Compare"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._min_probability = 0.0
        self._last_list: Callable[[], None] | None = None

    def values(self, result: Result) -> dict[str, Any]:
        return {"comparison": self.session.comparison, "methods": METHODS, "min_probability": self._min_probability}

    def _start(self, work: Callable[[Watch], ReferenceList], again: Callable[[], None] | None = None) -> None:
        self._last_list = again
        self.session.start(
            self.name, "Comparing", work, partial(setattr, self.session.field, "comparison_with"), may_download=True
        )

    def _with_settings(self, settings: Settings, name: str = "") -> None:
        pipeline = self.session.field.pipeline
        self._start(lambda _: verdict_on(pipeline.run(settings), name))

    def on_method(self, name: str) -> None:
        self._with_settings(self.session.settings.defaults_of(name))

    def on_keep(self) -> None:
        self._with_settings(self.session.settings, "the kept list")

    def on_published(self) -> None:
        pipeline, settings, least = self.session.field.pipeline, self.session.settings, self._min_probability
        self._start(
            lambda watch: compare(result := pipeline.run(settings), published_members(result, least, watch)).other,
            self.on_published,
        )

    def received(self, upload: Upload) -> None:
        if upload.name.lower().endswith(".toml"):
            self._with_settings(settings_from_bytes(upload.data, upload.name, Settings()), upload.name)
            return
        stars, least = self.session.field.pipeline.for_release(self.session.settings).stars, self._min_probability
        self._start(
            lambda _: matched(stars, member_list_from_bytes(upload.data, upload.name, least)),
            partial(self.received, upload),
        )

    def on_least(self, value: float | None) -> None:
        if not 0 <= (value or 0) <= 1:
            raise MlmocError("A probability is a number from 0 to 1.")
        self._min_probability = value or 0
        if self._last_list and self.session.comparison:
            self._last_list()

    def on_stop(self) -> None:
        self.session.field.comparison_with = self._last_list = None

    def on_export(self) -> None:
        if (other := self.session.field.comparison_with) is not None:
            self.session.download(
                "comparison.csv", lambda study: comparison_export(Comparison(study.result, other)).to_bytes("csv")
            )
