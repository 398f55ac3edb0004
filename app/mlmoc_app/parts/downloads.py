"""Member lists, the summary and the settings, as files."""

from typing import Any

from mlmoc_app.parts.card import Card
from mlmoc_app.session import Session
from mlmoc_core import Result
from mlmoc_core.export.members import members_bytes
from mlmoc_core.export.summary import summary_bytes
from mlmoc_core.export.writers import FORMATS


class Downloads(Card):
    name, tab, title, starts_open = "downloads", "export", "Tables", True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._format = "csv"

    def values(self, result: Result) -> dict[str, Any]:
        return {"formats": FORMATS, "chosen": self._format}

    def on_format(self, value: str) -> None:
        self._format = value if value in FORMATS else self._format

    def on_members(self) -> None:
        file_format = self._format
        self.session.download(f"members.{file_format}", lambda result: members_bytes(result, file_format))

    def on_all_stars(self) -> None:
        file_format = self._format
        self.session.download(f"all.{file_format}", lambda result: members_bytes(result, file_format, all_stars=True))

    def on_summary(self) -> None:
        self.session.download("summary.json", summary_bytes)

    def on_settings(self) -> None:
        self.session.download("settings.toml", lambda result: result.settings.to_toml().encode())
