"""A whole search: store the stars, search the tiles, merge their clumps, measure each cluster, and name them."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path

import numpy as np

from mlmoc_core.detection.clump import Clump, ClumpTable, clumps_json
from mlmoc_core.detection.detector import distinct, searched_rows
from mlmoc_core.detection.evidence import TrialsFactor
from mlmoc_core.detection.sample import SearchSample
from mlmoc_core.detection.settings import DEFAULT_SIGNIFICANCE_SIGMA, Detector
from mlmoc_core.detection.valleys import reach_for_wing_deg
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.request import Request
from mlmoc_core.runs.isochrones import IsochroneFile
from mlmoc_core.runs.naming import CANDIDATE, Names, cluster_lists, not_found
from mlmoc_core.runs.search import work
from mlmoc_core.runs.search.completeness import run_injections
from mlmoc_core.runs.search.cutouts import FEWEST_MEMBERS, LEAST_SIGMA, cutouts_around, measure_cluster
from mlmoc_core.runs.search.folder import FORMAT_VERSION, INJECTION_OUTPUTS, SearchFolder
from mlmoc_core.runs.search.region import Region, announce_download, read_region
from mlmoc_core.runs.search.results import SkySearch, open_search, write_results
from mlmoc_core.runs.search.sources import no_table_in
from mlmoc_core.runs.search.tables import Cluster, NearMiss, cluster_table, labels_of, near_miss_table
from mlmoc_core.runs.store.overlaps import distinct_parts
from mlmoc_core.runs.store.stars import StarStore
from mlmoc_core.runs.store.tiles import SEARCHED_COLUMNS, search_tile, tiles_of
from mlmoc_core.runs.tasks import Workers, WorkerTask
from mlmoc_core.runs.workers import DEFAULT_DOWNLOADS
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.version import VERSION
from mlmoc_core.support.watch import DEADLINE_S, Watch

# With this many false clusters expected, one search in twenty lists one.
_USUAL_FALSE_CLUSTERS = 0.05
_MOST_INJECTED = 100_000


def search_sky(
    region: str | Path | Request,
    out: str | Path,
    *,
    catalogues: Sequence[str | Path] | None = None,
    false_clusters: float | None = None,
    detector: Detector | None = None,
    inject: int | None = None,
    with_ages: bool = True,
    isochrones: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    tap_url: str | None = None,
    downloads: int = DEFAULT_DOWNLOADS,
    deadline_s: float = DEADLINE_S,
    watch: Watch | None = None,
) -> SkySearch:
    """Find every cluster in a region of the sky. Call it again to resume.

    Workers are processes, so a script must call this under ``if __name__ == "__main__":``.

    Parameters
    ----------
    region : str, pathlib.Path or Request
        A file, a folder of files, or ``"demo"``. Or, from the archive, a box such as ``"l=116:120 b=-2:1"`` or a cone
        such as ``"l=120 b=-1 r=2"``; a `Request` gives those a release and cuts.
    out : str or pathlib.Path
        The folder for the results, and for a copy of the stars.
    catalogues : sequence of str or pathlib.Path, optional
        Files of known clusters, or ``"vizier"`` for Hunt & Reffert's. By default that one, if it is in the cache or the
        region comes from ESA's archive.
    false_clusters : float, optional
        How many false clusters to allow in the whole region, on average. It sets the least significance. By default it
        is 0.05, or as many fewer as ask of each cluster the 3σ that `find_clusters` does.
    detector : Detector, optional
        Other parameters than the usual ones.
    inject : int, optional
        How many simulated clusters to plant, one at a time, to measure the completeness. By default as many as the
        folder's last search did. They never enter the catalogue.
    with_ages : bool
        Whether to fit isochrones.
    isochrones : str or pathlib.Path, optional
        A file for `read_isochrones`, to fit in place of the built-in grid.
    workers : int, optional
        The number of local processes. By default one for each core, up to 8.
    scheduler : str, optional
        The address of a running Dask scheduler, whose workers see the same files, to use in place of local processes.
    columns : mapping, optional
        Columns of the files that have other names, as for `read_stars`.
    tap_url : str, optional
        A server to use in place of ESA's and its mirrors.
    downloads : int
        The number of archive queries at once.
    deadline_s : float
        For each download, in seconds.
    watch : Watch, optional
        For progress and cancelling. By default the search has no deadline.

    Returns
    -------
    SkySearch
        A tile or a cluster that fails raises nothing, but is in its ``summary["failures"]``. Only where that would
        replace the results of a search without failures is `MlmocError` raised, and those are kept.
    """
    watch = watch or Watch(deadline_s=np.inf)
    pool = Workers(workers, scheduler, downloads, watch)
    if false_clusters is not None and not 0 < false_clusters < np.inf:
        raise MlmocError("The number of false clusters to allow is above 0.")
    if inject is not None and not (isinstance(inject, Integral) and 0 <= inject <= _MOST_INJECTED):
        raise MlmocError(f"The number of clusters to inject is a whole number from 0 to {_MOST_INJECTED:,}.")
    if isochrones is not None and not with_ages:
        raise MlmocError("The isochrones have no effect in a search without ages.")
    grid = None if isochrones is None else IsochroneFile.at(isochrones)
    folder = SearchFolder(Path(out).expanduser().resolve())
    request = region if isinstance(region, Request) else Request(str(region))
    found = read_region(request, columns or {}, tap_url, deadline_s, folder.path, watch)
    lists = cluster_lists(catalogues, found.area is not None and tap_url is None, watch)
    with folder.locked(watch), pool:
        folder.enter()
        search = _Search(found, folder, pool, detector or Detector())
        search.store_stars(watch)
        # Simulated clusters must not get the names of real ones unasked.
        lists = [] if catalogues is None and search.store.origin.simulated else lists
        n_injected = int(inject if inject is not None else (folder.earlier or {}).get("n_injected", 0))
        search.finish(lists, false_clusters, n_injected, with_ages, grid)
    return open_search(folder.path)


class _Search:
    """The stages of one search. Each lists only the tasks whose results the folder lacks."""

    store: StarStore

    def __init__(self, region: Region, folder: SearchFolder, workers: Workers, detector: Detector) -> None:
        self._region, self._folder, self._workers, self._detector = region, folder, workers, detector
        self._stored = folder.stored
        self._failures: dict[str, MlmocError] = {}
        self._parts: list[Path] = []
        self._used: list[Path] = []
        self._left_out: dict[str, str] = {}

    def store_stars(self, watch: Watch) -> None:
        """Copy the region's stars into the store. Any failure ends the search, as a hole would cut clusters."""
        stored, sources, tasks = self._stored, self._region.sources, []
        if self._region.area:
            self._folder.check_region(self._region)
        earlier_work = stored.digests
        waiting = [source for source in sources if stored.parts_of(source) is None]
        announce_download(waiting, watch)
        for source in waiting:
            label, store = source.label, partial(work.store_source, source, stored.source_path(source))
            tasks.append(WorkerTask(label, download=store) if self._region.area else WorkerTask(label, store))
        what = "Downloads" if self._region.area else "Pieces of the input"
        if failures := self._workers.run(what, tasks, len(sources) - len(tasks)):
            label, error = next(iter(failures.items()))
            if len(sources) > 1 and self._region.area:
                error.args = (
                    f"{len(failures):,} downloads failed; run again to resume. The first is {label}: {error}",
                )
            raise error
        self._used += map(stored.source_path, sources)
        # A large Parquet file is several sources, and is left out only if they all are.
        read = {source.label for source in sources if not stored.why_left_out(source)}
        self._left_out = {each.label: stored.why_left_out(each) for each in sources if each.label not in read}
        self._left_out |= self._region.passed_over
        if not read:
            raise no_table_in(self._region.label, self._left_out)
        # In the order of their names, which come from their content, so that renaming files changes no task's key.
        parts = sorted(part for source in sources for part in stored.parts_of(source) or ())
        listing = stored.stars / f"{work.digest([part.name for part in parts])}.json"
        self._parts = distinct_parts(parts, listing, watch)
        self._used += [listing, *self._parts]
        self.store = StarStore(self._parts)
        try:
            self._folder.check_region(self._region, self.store)
        except MlmocError:
            stored.keep_only(earlier_work)
            raise

    def finish(
        self,
        lists: Sequence[Catalogue],
        false_clusters: float | None,
        n_injected: int,
        with_ages: bool,
        isochrones: IsochroneFile | None,
    ) -> None:
        if n_injected:
            self._folder.check_replaceable(*INJECTION_OUTPUTS)
        trials = TrialsFactor.of_area(self.store.area_deg2)
        least_sigma = max(trials.field_sigma(_USUAL_FALSE_CLUSTERS), DEFAULT_SIGNIFICANCE_SIGMA)
        if false_clusters is not None:
            least_sigma = max(trials.field_sigma(false_clusters), LEAST_SIGMA)
        clumps = self._clumps()
        labelled = dict(zip(labels_of(clumps), clumps, strict=True))
        strong = {label: each for label, each in labelled.items() if each.evidence.sigma >= least_sigma}
        measured = self._measured(strong, with_ages, isochrones)
        if self._failures and self._folder.earlier and not self._folder.earlier["failures"]:
            label, error = next(iter(self._failures.items()))
            raise MlmocError(
                f"{len(self._failures):,} tasks failed, so the earlier results are kept. Run again to retry, or use"
                f" another folder. The first is {label}: {error}"
            )
        clusters = [cluster for cluster in measured if cluster.values["n_members"] >= FEWEST_MEMBERS]
        reasons = dict.fromkeys(strong, "its fit failed") | {each.label: "too few members" for each in measured}
        listed = {cluster.label for cluster in clusters}
        misses = [
            NearMiss(label, each, reasons.get(label, "not significant"))
            for label, each in labelled.items()
            if label not in listed
        ]

        names, miss_names = (Names([each.shape for each in kind], lists) for kind in (clusters, misses))
        rows = cluster_table(clusters, names, trials)
        absent = not_found(lists, names, miss_names, [miss.label for miss in misses], self.store)
        summary = self._about_the_region() | {
            "n_clusters": len(clusters),
            "n_candidates": int((rows["status"] == CANDIDATE).sum()),
            "n_near_misses": len(misses),
            "n_not_found": len(absent),
            "expected_false_clusters": trials.expected_false(least_sigma),
            "least_significance_sigma": trials.region_sigma(least_sigma),
            "catalogues_checked": [each.label for each in lists],
            "n_injected": n_injected,
            "detector": vars(self._detector),
            "isochrones": isochrones and vars(isochrones),
            "failures": {label: str(error) for label, error in self._failures.items()},
        }
        members = [(each.label, measured[each].with_suffix(".parquet")) for each in clusters]
        near_misses = near_miss_table(misses, miss_names, trials)
        write_results(self._folder, summary, rows, members, near_misses, absent, self._parts)
        self._folder.note_region(self._region)
        table = ClumpTable(list(strong.values()))
        self._used += run_injections(
            n_injected, self.store, table, self._detector, least_sigma, self._folder, self._workers
        )
        self._stored.keep_only({path.stem for path in self._used})

    def _about_the_region(self) -> dict[str, object]:
        return {
            "format_version": FORMAT_VERSION,
            "mlmoc_version": VERSION,
            "region": self._region.label,
            **vars(self.store.origin),
            "n_stars": self.store.n_stars,
            "area_deg2": (self._region.area or self.store).area_deg2,
            "notes": self.store.notes,
            "left_out": self._left_out,
        }

    def _clumps(self) -> list[Clump]:
        """Search each tile, and give the distinct clumps of them all that are at least near-misses."""
        detector, folder = self._detector, self._stored.tiles
        paths = {
            tile: folder / f"{work.digest([tile.name, tile.patch.key, vars(detector)])}.json"
            for tile in tiles_of(self.store, detector)
        }
        tasks = [
            WorkerTask(f"tile {tile.name}", partial(search_tile, tile, detector), partial(work.write_clumps, path))
            for tile, path in paths.items()
            if work.read_clumps(path) is None
        ]
        self._failures |= self._workers.run("Tiles", tasks, len(paths) - len(tasks))
        self._used += paths.values()
        clumps = [each for path in paths.values() for each in work.read_clumps(path) or ()]
        clumps = [each for each in clumps if each.evidence.sigma >= LEAST_SIGMA]
        return distinct(clumps, self._sample_between) if len(paths) > 1 else clumps

    def _sample_between(self, clump: Clump, stronger: Clump) -> SearchSample:
        """Read the stars on which to test a clump against a stronger one, which another tile may have found."""
        least_mas = min(clump.mean[2], stronger.mean[2]) / 2 - 1
        patch = self.store.patch(clump.centre, reach_for_wing_deg(clump, stronger), least_mas, with_faint=True)
        stars = patch.read(columns=SEARCHED_COLUMNS)
        return SearchSample(stars, searched_rows(stars, clump.faintest_mag), self._detector, clump.faintest_mag)

    def _measured(
        self, clumps: Mapping[str, Clump], with_ages: bool, isochrones: IsochroneFile | None
    ) -> dict[Cluster, Path]:
        """Measure each cluster, and give those whose fit did not fail, each with the file of its values."""
        table, planned, tasks = ClumpTable(list(clumps.values())), [], []
        for label, own in clumps.items():
            cutouts = cutouts_around(own, table, self.store, self._detector)
            fields = [(cutout, cutout.patch(self.store)) for cutout in cutouts]
            key = [clumps_json(cutouts[0].clumps), [patch.key for _, patch in fields], vars(self._detector)]
            path = self._stored.clusters / f"{work.digest([*key, with_ages, isochrones and isochrones.digest])}.json"
            planned.append((label, {each.radius_deg: each for each in cutouts}, path))
            if work.read_measured(path) is None:
                measure = partial(measure_cluster, fields, with_ages, isochrones)
                tasks.append(WorkerTask(f"cluster {label}", measure, partial(work.write_measured, path)))
        self._failures |= self._workers.run("Clusters", tasks, len(planned) - len(tasks))
        self._used += [path for *_, path in planned]
        return {
            Cluster(label, cutouts[values["cutout"]], values): path
            for label, cutouts, path in planned
            if (values := work.read_measured(path))
        }
