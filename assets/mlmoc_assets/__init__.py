"""The dashboard's files: page templates, Bokeh callbacks, and what the browser loads from ``static``."""

from pathlib import Path

FOLDER = Path(__file__).parent


def callback(name: str) -> str:
    return (FOLDER / "callbacks" / f"{name}.js").read_text(encoding="utf-8")
