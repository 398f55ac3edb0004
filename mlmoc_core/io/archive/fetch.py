"""A field from the Gaia archive, by name or by position."""

from dataclasses import asdict, replace
from urllib.parse import urlsplit

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.archive import cache
from mlmoc_core.io.archive.cone import Cone
from mlmoc_core.io.archive.names import ResolvedTarget, resolve
from mlmoc_core.io.archive.volume import USUAL_CUTS, Volume
from mlmoc_core.io.raw import RawTable
from mlmoc_core.io.request import QueryCuts, Request
from mlmoc_core.io.tables import stars_from_raw
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch


def fetch_stars(request: Request | str, tap_url: str | None = None, watch: Watch | None = None) -> Stars:
    """Download a cone from the Gaia archive, or take it from the cache.

    Parameters
    ----------
    request : Request or str
        A name such as ``"M67"``, RA and Dec, or a `Request` with more to say.
    tap_url : str, optional
        A server to use in place of ESA's and its mirrors.
    watch : Watch, optional
        For progress, cancelling and another deadline.

    Returns
    -------
    Stars

    Raises
    ------
    MlmocError
        If the whole cone cannot be had. A part is never given.
    """
    request, watch = Request(request) if isinstance(request, str) else request, watch or Watch()
    place, cone = _place_and_cone(request, tap_url, watch)

    def fetch() -> RawTable:
        from mlmoc_core.io.archive import download  # pyvo is slow to load, and a cached field needs none of it

        return download.download(cone, download.servers_for(tap_url), watch)

    raw = cache.cached("fields", [asdict(cone), tap_url], fetch, {"request": asdict(request), "tap_url": tap_url})
    release = f"Gaia {cone.release}" if cone.release in RELEASES else cone.release
    notes = (*place.notes, *_cut_notes(cone.cuts), *raw.notes)
    return stars_from_raw(replace(raw, notes=notes, expected=place.expected), f"{place.name} ({release})")


def count_stars(request: Request | str, tap_url: str | None = None, watch: Watch | None = None) -> int:
    """Ask the Gaia archive how many stars a request holds, without downloading them.

    Parameters
    ----------
    request : Request or str
    tap_url : str, optional
    watch : Watch, optional
        All are as for `fetch_stars`.

    Returns
    -------
    int
    """
    from mlmoc_core.io.archive import download

    request, watch = Request(request) if isinstance(request, str) else request, watch or Watch()
    return download.count_stars(_place_and_cone(request, tap_url, watch)[1], download.servers_for(tap_url), watch)


def _place_and_cone(request: Request, tap_url: str | None, watch: Watch) -> tuple[ResolvedTarget, Cone]:
    check_request(request, tap_url)
    if request.volume is not None:
        if request.radius_deg is not None:
            raise MlmocError("A volume has a radius of its own, so it takes none.")
        volume = Volume.around(request.volume, request.release, replace(USUAL_CUTS, **request.cuts))
        return volume.place(request.target), volume
    place, usual = resolve(request.target, watch), request.radius_deg is None
    radius_deg = place.radius_deg if request.radius_deg is None else float(request.radius_deg)
    return place, Cone(place.centre, radius_deg, request.release, replace(place.cuts, **request.cuts), may_shrink=usual)


def check_request(request: Request, tap_url: str | None) -> None:
    """Raise `MlmocError` for an address or a cut that no query could use."""
    if tap_url is not None and urlsplit(tap_url).scheme not in ("http", "https"):
        raise MlmocError("The address of a TAP server starts with http:// or https://.")
    if unknown := request.cuts.keys() - QueryCuts.declarations().keys():
        raise MlmocError(f"There is no cut {min(unknown)!r}. There are: {', '.join(QueryCuts.declarations())}.")


def downloads(tap_url: str | None = None) -> list[tuple[Request, cache.Entry]]:
    """List the fields from this server that are in the cache, the newest first."""
    kept = [entry for entry in cache.entries("fields") if entry.request["tap_url"] == tap_url]
    return [(Request(**entry.request["request"]), entry) for entry in kept]


def _cut_notes(cuts: QueryCuts) -> list[str]:
    labels = {name: declaration.label for name, declaration in cuts.declarations().items()}
    used = [f"{labels[name][0].lower()}{labels[name][1:]} {v:g}" for name, v in vars(cuts).items() if v is not None]
    return [f"The query has cuts: {', '.join(used)}."] if used else []
