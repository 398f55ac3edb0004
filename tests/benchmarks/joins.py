"""Other tables: how fast they join, how fast their columns show, and what their velocities are worth."""

import time
from itertools import cycle

import numpy as np
import pandas as pd

from mlmoc_core import join, read_stars, simulate_field
from tests.benchmarks.browser import median_of, timed
from tests.benchmarks.planted import FIELDS
from tests.browser.driver import Dashboard, chromium, served
from tests.conftest import DATA
from tests.science.fields import background, planted
from tests.science.spectra import with_and_without_velocities

_N_STARS, _N_ROWS, _CASES = 1_000_000, 100_000, 54
_COLUMNS = ("parallax", "G", "pmra", "RP", "pmdec", "BP", "ra")
_COLOUR = "const choice = styled('colour-by'); () => choice.setv({{value: '{0}'}})"
_ADD_VIEW = "const view = Bokeh.index.find_one(styled('add-view')); () => view.click()"


def joining(options):
    """Seconds to join 100,000 rows to a million simulated stars"""
    stars = simulate_field(n_field_stars=_N_STARS, radius_deg=3, seed=5)
    rng = np.random.default_rng(0)
    rows = stars.table.iloc[rng.choice(len(stars), _N_ROWS)].assign(RV=rng.normal(0, 30, _N_ROWS), e_RV=0.5, by="mock")
    for how, columns in (("id", ["source_id"]), ("position", ["ra", "dec"]), ("both", ["source_id", "ra", "dec"])):
        rows[[*columns, "RV", "e_RV", "by"]].to_csv(path := options.folder / "survey.csv", index=False)
        started = time.perf_counter()
        (joined,) = join(stars, path).joins
        yield {"by": how, "s": time.perf_counter() - started, "stars": joined.n_stars}


def views(options):
    """Median of seven on M67, from the user's action to the repaint"""
    with served(DATA / "fields" / "m67_wide.csv") as (url, _), chromium() as browser:
        tab = Dashboard(browser, url)
        tab.click(".column-tools")
        yield {"action": "colour", **median_of(tab, map(_COLOUR.format, _COLUMNS))}
        for number in (1, 2):
            added = []
            for column in _COLUMNS:
                tab.page.select_option(".plot-y select", column)
                tab.page.wait_for_timeout(1500)
                added.append(timed(tab, _ADD_VIEW, f"own-{number} points"))
                tab.click(f".own-{number} .close-view")
            yield dict(zip(("action", "ms", "KB"), (f"view {number}", *np.median(added, axis=0)), strict=True))
            tab.page.select_option(".plot-y select", "dec")
            tab.click(".add-view")


def velocities(options):
    """Mistakes among the stars of a simulated survey, on simulated clusters among real field stars"""
    fields = [background(read_stars(DATA / "fields" / name)) for name in FIELDS]
    cases = [planted(field, seed) for seed, field in zip(range(_CASES), cycle(fields))]
    for faint_limit_mag in (16, 18, 21):
        scores = pd.DataFrame(filter(None, (with_and_without_velocities(*case, faint_limit_mag) for case in cases)))
        before, after = scores[["mistakes without", "mistakes with"]].sum()
        means = {name: f"{scores[name].mean():.3f}" for name in ("calibration without", "calibration with")}
        yield {"to G": faint_limit_mag, "without": before, "with": after, "cut": 1 - after / before, **means}
