"""What a user names as a region: the demo, a file, a folder of files, or an area to fetch from the archive."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from mlmoc_core.detection.detector import DEEPER_MAG
from mlmoc_core.detection.settings import DEFAULT_SEARCH_G_MAG
from mlmoc_core.io.archive.cone import COLUMNS
from mlmoc_core.io.archive.fetch import check_request
from mlmoc_core.io.request import QueryCuts, Request
from mlmoc_core.runs.search.areas import Area, read_area, rectangles_over
from mlmoc_core.runs.search.sources import ArchiveSource, Simulated, Source, file_sources
from mlmoc_core.runs.targets import DEMO, Target
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Watch

# Fainter stars are not searched, so they are not asked for. That also leaves out most that have no parallax.
_USUAL_CUTS = QueryCuts(max_g_mag=DEFAULT_SEARCH_G_MAG + DEEPER_MAG)
# The size of a download is estimated from this many of its rectangles.
_COUNTED_RECTANGLES = 6
_BYTES_PER_STAR = 5 * len(COLUMNS)
# More would take days from a public server, which others need too.
_MOST_DOWNLOADED_STARS = 100_000_000


@dataclass(frozen=True)
class Region:
    """A region to search. ``identity`` is equal however it was typed, and only a download has an ``area``.

    ``passed_over`` gives, by relative path, the reason for each file of a folder that is not among the sources.
    """

    label: str
    identity: object
    sources: Sequence[Source]
    area: Area | None = None
    passed_over: Mapping[str, str] = field(default_factory=dict)


def read_region(
    request: Request, columns: Mapping[str, str], tap_url: str | None, deadline_s: float, output: Path, watch: Watch
) -> Region:
    """Work out which region a request names, and list its sources. Options that it cannot use are refused."""
    text, path = request.target, Path(request.target).expanduser()
    is_local = text == DEMO or path.exists() or ("=" not in text and Target(request).path is not None)
    if columns and (text == DEMO or not is_local):
        raise MlmocError("Names of columns apply to files, and this region is none.")
    if is_local and (request != Request(text) or tap_url):
        raise MlmocError("A radius, a release, query cuts and a server apply to downloads, and this region is none.")
    if text == DEMO:
        return Region("Simulated region", DEMO, [Simulated()])
    if is_local:
        if (path := path.resolve()) == output:
            raise MlmocError("The folder for the results must be another one than that of the stars.")
        files, passed_over = file_sources(path, columns, output, watch)
        return Region(path.name, str(path), files, passed_over=passed_over)

    check_request(request, tap_url)
    text = text if request.radius_deg is None else f"{text} r={request.radius_deg!r}"
    area, cuts = read_area(text, watch), replace(_USUAL_CUTS, **request.cuts)
    rectangles = rectangles_over(area, request.release, cuts)
    sources = [ArchiveSource(each, area, tap_url, deadline_s) for each in rectangles]
    return Region(" ".join(text.split()), [asdict(area), rectangles[0].release, vars(cuts), tap_url], sources, area)


def announce_download(sources: Sequence[Source], watch: Watch) -> None:
    """Say how much is yet to be fetched, before any of it is. Too much is refused."""
    wanted = [each for each in sources if isinstance(each, ArchiveSource) and not each.is_cached]
    if not wanted:
        return
    places = np.unique((np.arange(_COUNTED_RECTANGLES) + 0.5) * len(wanted) // _COUNTED_RECTANGLES).astype(int)
    watch.advance(Progress("Asking the archive how many stars there are"))
    n_stars = int(float(f"{np.mean([wanted[place].count(watch) for place in places]) * len(wanted):.2g}"))
    size = f"about {n_stars:,} stars, or {max(n_stars * _BYTES_PER_STAR / 1e6, 1):,.0f} MB"
    if n_stars > _MOST_DOWNLOADED_STARS:
        raise MlmocError(
            f"The region holds {size}; the limit for the archive is {_MOST_DOWNLOADED_STARS:,}. Use a smaller region or"
            " a cut in G, or search a folder of Gaia's bulk files."
        )
    watch.advance(Progress(f"To download: {size}, in {len(wanted):,} pieces"))
