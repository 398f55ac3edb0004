"""The search of a region: beside HDBSCAN on tiles, on more workers, on more sky, and on sky that has been moved."""

import resource
import runpy
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from subprocess import DEVNULL

import hdbscan
import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet
from scipy.spatial import KDTree

from mlmoc_core import Detector, SimulatedCluster, SimulatedPopulation, open_search, read_stars, simulate_field
from mlmoc_core.detection.detector import detect
from mlmoc_core.detection.evidence import TrialsFactor
from mlmoc_core.runs.search.folder import SearchFolder
from mlmoc_core.sky.footprint import occupied_area_deg2
from mlmoc_core.sky.galaxy import from_galactic_deg, to_galactic_deg
from tests.browser.driver import MLMOC, MODEL, chromium, served
from tests.conftest import DATA
from tests.science.fields import scrambled, turned

_TILE_DEG, _MARGIN_DEG = 1.0, 0.3


@cache
def _scorer():
    """The script that comes with the data builds the region, and scores a search of it."""
    return runpy.run_path(str(DATA.parent / "region.py"))


@cache
def _region(empty=False):
    return _scorer()["build"](DATA / "region", empty)


def _search(path, out, *flags):
    """Wall and CPU seconds, and the most memory of any one process in GB."""
    before, started, most_bytes = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    with psutil.Popen([MLMOC, "search", path, "--out", out, *flags], stdout=DEVNULL, stderr=DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                most_bytes = max([most_bytes, *(each.memory_info().rss for each in [process, *process.children()])])
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
    assert process.returncode == 0
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    return {"wall s": time.perf_counter() - started, "CPU s": cpu_s, "GB": most_bytes / 1e9}


def _scored(name, stars, folder, *flags):
    stars.drop(columns="cluster").to_parquet(path := folder / "region.parquet", index=False)
    timing, found = _search(path, folder / name, *flags), open_search(folder / name)
    score = _scorer()["score"](stars, found.members)
    return {"run": name, **timing, **{key: score[key] for key in ("found", "f1", "false")}}, found


def _hdbscan_on_tiles(stars):
    """Leaf selection with sizes 20 and 10, on five scaled axes. Its groups are not even tested."""
    l_deg, b_deg = to_galactic_deg(stars["ra"], stars["dec"])
    values = np.column_stack([l_deg, b_deg, stars[["pmra", "pmdec", "parallax"]]])
    corners = np.unique(np.floor(values[:, :2] / _TILE_DEG), axis=0)
    tree = KDTree(values[:, :2])
    for rows in tree.query_ball_point((corners + 0.5) * _TILE_DEG, _TILE_DEG / 2 + _MARGIN_DEG, p=np.inf):
        low, middle, high = np.quantile(values[rows], [0.25, 0.5, 0.75], axis=0)
        finder = hdbscan.HDBSCAN(20, 10, cluster_selection_method="leaf", core_dist_n_jobs=1)
        finder.fit((values[rows] - middle) / (high - low))


def beside_hdbscan(options):
    """120 square degrees with 72 published clusters in a simulated field"""
    started = time.process_time()
    _hdbscan_on_tiles(_region())
    yield {"run": "HDBSCAN on tiles", "CPU s": time.process_time() - started}
    yield _scored("no ages", _region(), options.folder, "--no-ages", "--workers", "1")[0]


def on_more_workers(options):
    """The same with ages, and whether the catalogues are equal"""
    runs = [_scored(f"{count} workers", _region(), options.folder, "--workers", str(count)) for count in (1, 2)]
    return [row | {"equal": found.catalogue.equals(runs[0][1].catalogue)} for row, found in runs]


def on_moved_sky(options):
    """The same turned on the sphere, which also shifts the tiles; and how many clusters come or go"""
    stars, first = _region(), None
    for name, place in {"as it is": None, "across RA 0": (0, 10), "on a pole": (0, 90), "shifted": (21, 62)}.items():
        row, found = _scored(name, turned(stars, *place) if place else stars, options.folder, "--no-ages")
        truth = found.members["source_id"].map(stars.set_index("source_id")["cluster"])
        names = set(truth.groupby(found.members["cluster"]).agg(lambda each: next(iter(each.mode()), each.name)))
        yield row | {"changed": len(names ^ (first := first or names))}


def on_more_sky(options):
    """Copies of it at other places, as a folder, without ages"""
    (folder := options.folder / "copies").mkdir()
    for copy in range(10):
        stars = turned(_region().drop(columns="cluster"), 36 * copy, 0)
        stars.assign(source_id=stars["source_id"] + copy * 10**7).to_parquet(folder / f"{copy}.parquet", index=False)
        if copy in (0, 9):
            timing = _search(folder, out := options.folder / f"{copy + 1} copies", "--no-ages")
            summary = pd.Series(open_search(out).summary)[["n_stars", "n_clusters", "n_near_misses"]]
            yield {"copies": copy + 1, **timing, **summary}


def _chance_clumps(stars):
    """For each clump in a region, how many as strong its significance says to expect there."""
    trials = TrialsFactor.of_area(occupied_area_deg2(stars["ra"], stars["dec"]))
    return [trials.expected_false(each.evidence.sigma) for each in detect(stars, Detector())]


def _planted_by_hand(rng, field):
    """A simulated cluster of a random mass, age and distance, made with none of the code of an injection."""
    mass_msun, distance_pc = np.exp(rng.uniform(np.log([30, 250]), np.log([3000, 8000])))
    ra_deg, dec_deg = field[["ra", "dec"]].iloc[rng.integers(len(field))]
    height_pc = distance_pc * np.sin(np.radians(abs(to_galactic_deg(ra_deg, dec_deg)[1]))) + 1e-3
    av_mag = 0.9e-3 * distance_pc * 125 / height_pc * (1 - np.exp(-height_pc / 125))
    near = field[(abs(field["dec"] - dec_deg) < 1) & (abs(field["ra"] - ra_deg) < 2)]
    motion = near.iloc[np.argsort(abs(near["parallax"] - 1000 / distance_pc))[:3]][["pmra", "pmdec"]].median()
    tidal_arcmin = 3438 * 1.4 * mass_msun ** (1 / 3) / distance_pc
    population = SimulatedPopulation(rng.uniform(7, 9.5), 0, av_mag, slope=2.3)
    cluster = SimulatedCluster(
        600, *motion, 1000 / distance_pc, 0, 0.5, tidal_arcmin / 6, tidal_arcmin, 0, 0, population
    )
    cone = {"ra_deg": ra_deg, "dec_deg": dec_deg, "radius_deg": 6, "seed": rng.integers(10**6)}
    stars = simulate_field([cluster], n_field_stars=0, faint_limit_mag=24, **cone).table
    count = rng.poisson(len(stars) * mass_msun / stars["simulated_total_msun"].iloc[0])
    cluster = replace(cluster, n_stars=max(count, 1))
    return simulate_field([cluster], n_field_stars=0, faint_limit_mag=24, **cone).table.query("phot_g_mean_mag < 18")


def completeness(options):
    """The share recovered by --inject in the region without its clusters, and of clusters planted all at once"""
    field, rng = _region(empty=True).drop(columns="cluster"), np.random.default_rng(0)
    field.to_parquet(path := options.folder / "empty.parquet")
    _search(path, out := options.folder / "injected", "--no-ages", "--inject", "300")
    found = open_search(out)
    whole = found.completeness.iloc[0]
    yield {"planted": "by --inject", "n": 300, "share": whole["completeness"], "false": len(found.catalogue)}
    planted = pd.concat([_planted_by_hand(rng, field).assign(cluster=f"C{number}") for number in range(150)])
    l_deg, b_deg = to_galactic_deg(planted["ra"], planted["dec"])
    (l_low, b_low), (l_high, b_high) = np.quantile(to_galactic_deg(field["ra"], field["dec"]), [0, 1], axis=1)
    planted = planted[(l_low < l_deg) & (l_deg < l_high) & (b_low < b_deg) & (b_deg < b_high)]
    stars = pd.concat([field, planted.filter([*field, "cluster"])], ignore_index=True)
    row, _ = _scored("planted", stars.assign(source_id=9 * 10**18 + stars.index), options.folder, "--no-ages")
    yield {"planted": "all at once", "n": 150, "share": row["found"] / 150, "false": row["false"]}


def false_clusters(options):
    """Clumps in regions without a cluster that each setting of false_clusters lets through"""
    real = [read_stars(path) for path in sorted(DATA.glob("planted/*_0.*"))]
    deep = {"n_field_stars": 60_000, "radius_deg": 1.2, "field_distance_pc": 2500}
    kinds = {
        "simulated, to G = 20.5": (simulate_field([], **deep, seed=seed) for seed in range(100)),
        "real, scrambled": (scrambled(stars, seed) for stars in real for seed in range(25)),
    }
    levels = (0.01, 0.05, 0.1)
    for kind, regions in kinds.items():
        expected = np.array([each for stars in regions for each in _chance_clumps(stars)])
        yield {"100 regions": kind, **{str(level): (expected <= level).sum() for level in levels}}
    yield {"100 regions": "nominal", **{str(level): 100 * level for level in levels}}


def large_map(options):
    """Milliseconds from an action on a map of 10,000 clusters until the page shows it, as a median"""
    _search("demo", folder := options.folder / "map")
    results = pyarrow.parquet.read_table(path := SearchFolder(folder).results)
    rng = np.random.default_rng(0)
    rows = results.to_pandas().sample(10_000, replace=True, random_state=0, ignore_index=True)
    rows["ra"], rows["dec"] = from_galactic_deg(rng.uniform(0, 360, len(rows)), rng.normal(0, 5, len(rows)))
    rows["distance_pc"], rows["cluster"] = rng.lognormal(7.6, 0.6, len(rows)), [f"C{n:05}" for n in rows.index]
    table = pyarrow.Table.from_pandas(rows).replace_schema_metadata(results.schema.metadata)
    pyarrow.parquet.write_table(table, path)

    with served(folder) as (url, _), chromium() as browser:
        started, page = time.perf_counter(), browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(url)
        (shown := page.locator(".clusters .tabulator-row")).first.wait_for()
        yield {"action": "open the page", "ms": 1000 * (time.perf_counter() - started)}
        page.wait_for_timeout(8000)
        box, value = page.locator(".clusters [tabulator-field=cluster] input"), f"{MODEL}('clusters').data.value[0]"

        def step(turn):
            page.keyboard.press("n")
            page.wait_for_function(f"{MODEL}('chosen cluster').data.l[0] == {MODEL}('clusters').data.l[{turn}]")

        def mark(turn):
            page.keyboard.press("12"[turn % 2])
            shown.filter(has_text=("real", "doubtful")[turn % 2]).wait_for()

        def colour(turn):
            before = page.evaluate(value)
            page.locator(".colouring button").nth(1 + turn % 2).click()
            page.wait_for_function(f"{value} != {before}")

        def filtered(turn):
            box.press_sequentially(str(turn + 1))
            shown.first.filter(has_text="12345"[: turn + 1]).wait_for()

        for action in (step, mark, colour, filtered):
            times_ms = []
            for turn in range(4 if action is filtered else 5):
                page.wait_for_timeout(700)
                started = time.perf_counter()
                action(turn)
                times_ms.append(1000 * (time.perf_counter() - started))
            yield {"action": action.__name__, "ms": np.median(times_ms)}
