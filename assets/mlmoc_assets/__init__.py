"""The dashboard's files: the page's shell, styles, scripts, and what the browser loads from ``static``."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def script(name: str) -> str:
    return (FOLDER / f"{name}.js").read_text(encoding="utf-8")


@cache
def style(name: str) -> str:
    return (FOLDER / "static" / "styles" / f"{name}.css").read_text(encoding="utf-8")
