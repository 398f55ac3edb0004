"""The part of the page's address after "#": where the stars came from, and the settings that are not the defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

from mlmoc_core import Join, MlmocError, Request, Settings
from mlmoc_core.gaia.releases import DEFAULT_RELEASE
from mlmoc_core.io.typed import query_cut, radius_deg
from mlmoc_core.pipeline.settings import FORMAT_VERSION
from mlmoc_core.runs.targets import DEMO
from mlmoc_core.support.declarations import as_text

# What a link calls the demo of version 1, whose stars were other ones.
FIRST_DEMO = "demo of version 1"
_ORIGIN_KEYS = ("target", "radius", "release", "volume", "file", "content", "upload", "entry", "search")
_QUERY, _COLUMN, _JOIN = _ORIGIN_PREFIXES = ("query_", "column_", "join")


@dataclass(frozen=True)
class LinkedJoin:
    """A joined table as a link has it: its file, and the radius and the columns where the user chose them."""

    name: str
    content: str
    radius_arcsec: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, join: Join) -> "LinkedJoin":
        """Refer to a join that a field came with. One that was made from no file is known by its name."""
        return cls(join.name, join.digest or join.name)


def write_link(origin: Mapping[str, str], settings: Settings) -> str:
    changed = {name: as_text(value) for name, value in settings.changes().items()}
    return urlencode({"v": FORMAT_VERSION, **origin, **changed}, safe=",")


def read_link(link: str) -> tuple[dict[str, str], Settings]:
    pairs = parse_qsl(link, keep_blank_values=True)
    values = {key: text for key, text in pairs if text or _COLUMN in key}  # a blank column is an unused one
    try:
        versions = {str(number): number for number in range(1, FORMAT_VERSION + 1)}
        if (version := versions.get(values.pop("v", str(FORMAT_VERSION)))) is None:
            raise MlmocError("It is from a later mlmoc.")
        origin = {
            key: values.pop(key) for key in list(values) if key in _ORIGIN_KEYS or key.startswith(_ORIGIN_PREFIXES)
        }
        if version == 1 and origin.get("target") == DEMO:
            origin["target"] = FIRST_DEMO
        (settings := Settings().updated_from_texts(values, version)).check()
        return origin, settings
    except MlmocError as error:
        raise MlmocError(f"The link cannot be used. {error}") from None


def request_origin(request: Request) -> dict[str, str]:
    origin = {"target": request.target}
    if request.radius_deg is not None:
        origin["radius"] = repr(request.radius_deg)
    if request.release != DEFAULT_RELEASE:
        origin["release"] = request.release
    if request.volume is not None:
        origin["volume"] = ",".join(map(repr, request.volume))
    return origin | {f"{_QUERY}{name}": str(cut).lower() for name, cut in request.cuts.items()}


def origin_request(origin: Mapping[str, str]) -> Request:
    """From a link, or from the search box, whose fields have the same names."""
    cuts = {name: query_cut(text) for name, text in _with_prefix(origin, _QUERY).items() if text.strip()}
    release = origin.get("release", "").strip() or DEFAULT_RELEASE
    try:
        volume = tuple(map(float, origin["volume"].split(","))) if "volume" in origin else None
    except ValueError:
        raise MlmocError("The link cannot be used. Its volume is not a list of numbers.") from None
    return Request(origin["target"], radius_deg(origin.get("radius", "")), release, cuts, volume)


def columns_in(origin: Mapping[str, str]) -> dict[str, str]:
    """The columns that the user chose, by Gaia name."""
    return _with_prefix(origin, _COLUMN)


def with_columns_in(origin: Mapping[str, str], columns: Mapping[str, str]) -> dict[str, str]:
    source = {key: text for key, text in origin.items() if not key.startswith(_COLUMN)}
    return source | {f"{_COLUMN}{name}": column for name, column in columns.items()}


def joins_in(origin: Mapping[str, str]) -> list[LinkedJoin] | None:
    """The joined tables, in order. None leaves a field with those that it comes with, as a saved analysis may."""
    if f"{_JOIN}s" not in origin:
        return None
    try:
        each_ones = (_with_prefix(origin, f"{_JOIN}_{number + 1}_") for number in range(int(origin[f"{_JOIN}s"])))
        return [
            LinkedJoin(own["file"], own["content"], float(own["radius"]) if "radius" in own else None, columns_in(own))
            for own in each_ones
        ]
    except (KeyError, ValueError):
        raise MlmocError("The link cannot be used. What it says of its joined tables is not whole.") from None


def with_joins_in(origin: Mapping[str, str], joins: Sequence[LinkedJoin]) -> dict[str, str]:
    linked = {key: text for key, text in origin.items() if not key.startswith(_JOIN)} | {f"{_JOIN}s": str(len(joins))}
    for number, join in enumerate(joins, start=1):
        own = with_columns_in({"file": join.name, "content": join.content}, join.columns)
        own |= {} if join.radius_arcsec is None else {"radius": repr(join.radius_arcsec)}
        linked |= {f"{_JOIN}_{number}_{key}": text for key, text in own.items()}
    return linked


def entry_key(origin: Mapping[str, str]) -> str:
    """Name the cluster of a map that a field is of, and its map. Any other field gives empty text."""
    return urlencode({key: origin[key] for key in ("search", "entry") if key in origin})


def is_same_source(linked: Mapping[str, str], origin: Mapping[str, str]) -> bool:
    """Whether a link is to these stars. A file is known by its content, and by name only where the link has no more."""
    for key in ("content", "file"):
        if key in linked:
            return linked[key] == origin.get(key)
    return with_joins_in(with_columns_in(linked, {}), []) == with_joins_in(with_columns_in(origin, {}), [])


def _with_prefix(origin: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {key.removeprefix(prefix): text for key, text in origin.items() if key.startswith(prefix)}
