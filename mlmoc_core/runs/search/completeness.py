"""Measure the share of planted clusters that a search recovers, and give it as a table and as a sentence."""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.detection.clump import ClumpTable, clumps_json
from mlmoc_core.detection.settings import Detector
from mlmoc_core.io.formats.writers import table_bytes
from mlmoc_core.runs.search import work
from mlmoc_core.runs.search.folder import COMPLETENESS, COMPLETENESS_FIGURE, INJECTED, INJECTION_OUTPUTS, SearchFolder
from mlmoc_core.runs.search.injection import DISTANCE_RANGE_PC, LOG_AGE_RANGE, MASS_RANGE_MSUN, Injection, inject
from mlmoc_core.runs.stamps import read_json
from mlmoc_core.runs.store.stars import StarStore
from mlmoc_core.runs.tasks import Workers, WorkerTask
from mlmoc_core.support.errors import MlmocError

BIN_EDGES = {
    "mass_msun": np.array([MASS_RANGE_MSUN[0], 100, 300, 1000, MASS_RANGE_MSUN[1]]),
    "distance_pc": np.geomspace(*DISTANCE_RANGE_PC, 6).round(),
    "log_age": np.linspace(*LOG_AGE_RANGE, 6),
}


def run_injections(
    count: int,
    store: StarStore,
    clusters: ClumpTable,
    detector: Detector,
    least_sigma: float,
    folder: SearchFolder,
    workers: Workers,
) -> list[Path]:
    """Plant this many clusters, write what became of them, and list the files of work that a rerun would use."""
    paths, tasks = [], []
    for number in range(1, count + 1):
        injection = Injection.drawn(number, store)
        patch = injection.patch(store, detector)
        known = clusters.within(injection.centre, patch.radius_deg)
        key = [number, patch.key, clumps_json(known), vars(detector), least_sigma]
        paths.append(path := folder.stored.injections / f"{work.digest(key)}.json")
        if read_json(path) is None:
            plant = partial(inject, injection, patch, known, detector, least_sigma)
            tasks.append(WorkerTask(f"injection {number}", plant, partial(work.write_outcome, path)))
    # Those of another search must not pass for this one's, even if it is stopped.
    for name in filter(folder.owns, INJECTION_OUTPUTS):
        (folder.path / name).unlink()
    if not count:
        return []
    if failures := workers.run("Injections", tasks, count - len(tasks)):
        label, error = next(iter(failures.items()))
        raise MlmocError(
            f"The catalogue is written, but {len(failures):,} injections failed. The first is {label}: {error}"
        )
    injected = pd.DataFrame(map(read_json, paths))
    for name, table in {INJECTED: injected, COMPLETENESS: completeness_table(injected)}.items():
        folder.write(name, table_bytes(table, {}, {}, "csv"))
    from mlmoc_core.runs.search.completeness_figure import completeness_pdf  # Matplotlib is slow to load

    folder.write(COMPLETENESS_FIGURE, completeness_pdf(completeness_table(injected)))
    return paths


def completeness_table(injected: pd.DataFrame) -> pd.DataFrame:
    """Count the planted clusters and those recovered: in all, by each quantity, and by mass and distance together.

    A row's ranges are empty for the quantities that it is not divided by.
    """
    ranges = {key: list(pairwise(edges.tolist())) for key, edges in BIN_EDGES.items()}
    bins = [{}, *({key: ends} for key in ranges for ends in ranges[key])]
    bins += [{"mass_msun": mass, "distance_pc": far} for mass in ranges["mass_msun"] for far in ranges["distance_pc"]]
    rows = []
    for each in bins:
        inside = injected
        for key, ends in each.items():
            inside = inside[inside[key].between(*ends, inclusive="left")]
        row = {f"{key}_{end}": each.get(key, (None, None))[i] for key in ranges for i, end in enumerate(("from", "to"))}
        rows.append(row | {"n_injected": len(inside), "n_recovered": int(inside["recovered"].sum())})
    table = pd.DataFrame(rows)
    count, hits = table["n_injected"].where(table["n_injected"] > 0), table["n_recovered"]
    # Wilson's interval, of one standard deviation.
    middle, reach = (hits + 0.5) / (count + 1), np.sqrt(hits * (count - hits) / count + 0.25) / (count + 1)
    return table.assign(completeness=hits / count, completeness_low=middle - reach, completeness_high=middle + reach)


def in_words(completeness: pd.DataFrame) -> str:
    """Say how the completeness was measured and what it is, for the terminal and for a paper."""
    whole = completeness.iloc[0]
    return (
        f"Of {whole['n_injected']:,.0f} simulated clusters, planted one at a time among the stars, the search"
        f" recovered {whole['n_recovered']:,.0f} ({whole['completeness_low']:.0%} to {whole['completeness_high']:.0%})."
        " They were spread evenly over the area, and evenly in the logarithm from {:g} to {:g} solar masses, from {:g}"
        " to {:g} pc, and from {:g} to {:g} in log age.".format(*MASS_RANGE_MSUN, *DISTANCE_RANGE_PC, *LOG_AGE_RANGE)
    )
