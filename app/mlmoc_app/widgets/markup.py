"""Pieces of HTML. Whatever goes into one is escaped, unless it is such a piece itself."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape


def tag(name: str, *content: object, kind: str = "", **attributes: object) -> Markup:
    """``kind`` is its class. Content that is None or empty is left out, and the rest is joined by spaces."""
    attributes = {"class": kind, **attributes} if kind else attributes
    written = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{written}>{joined(content)}</{name}>")


def joined(pieces: Iterable[object]) -> Markup:
    return Markup(" ".join(escape(piece) for piece in pieces if piece is not None and piece != ""))


def hint(*content: object) -> Markup:
    return tag("p", *content, kind="help")


def table(rows: Iterable[Sequence[object]], head: Sequence[object] = ()) -> Markup:
    heading = tag("tr", *(tag("th", cell) for cell in head)) if head else None
    return tag("table", heading, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))


def sign(mark: str, colour: str, text: str) -> Markup:
    """An entry of a legend."""
    return tag("span", tag("span", mark, style=f"color: {colour or 'inherit'}"), text)
