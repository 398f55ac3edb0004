"""What every part of the page has in common."""

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mlmoc_app.state.opener import Upload
from mlmoc_app.state.session import Session
from mlmoc_assets import FOLDER
from mlmoc_core import Result

# Escaping is on for every value, so that users' text stays text.
_TEMPLATES = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["count"] = "{:,}".format
_TEMPLATES.filters["percent"] = "{:.0%}".format


class Part:
    """Fills the element with ``data-part=name``. A control in it with ``data-action="x"`` calls ``on_x``."""

    name: str
    template = ""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.shown = False

    def update(self) -> None:
        """Start whatever work the session's state calls for."""

    def values(self, result: Result) -> dict[str, Any]:
        """What the template needs, besides ``result`` and ``session``."""
        return {}

    def html(self) -> str | None:
        """None leaves the part as it is."""
        if (result := self.session.result) is None or not self.shown:
            return None
        return self.render(result=result, **self.values(result))

    def render(self, **values: object) -> str:
        return _TEMPLATES.get_template(f"{self.template or self.name}.html").render(session=self.session, **values)

    def received(self, upload: Upload) -> None:
        """Take a file from a file input in this part."""
        raise NotImplementedError
