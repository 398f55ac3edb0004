"""Print the figures of the manual: python -m tests.benchmarks [SECTION ...]"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

import pandas as pd

from tests.benchmarks import ages, browser, empty, features, joins, methods, planted, regions, server, stock, tails

SECTIONS = {
    "features": features.every_feature,
    "scale": methods.scale,
    "fastmp": methods.beside_fastmp,
    "browser": browser.latency,
    "opening": browser.opening,
    "stock": stock.stock_components,
    "busy": browser.while_busy,
    "batch": server.batch,
    "report": server.report,
    "tabs": server.tabs,
    "upload": server.upload,
    "empty": empty.false_alarms,
    "unseen": planted.unseen,
    "join": joins.joining,
    "views": joins.views,
    "velocities": joins.velocities,
    "tails": tails.other_assumptions,
    "bare": tails.bare_clusters,
    "ages": ages.fitting_time,
    "populations": ages.simulated,
    "region": regions.beside_hdbscan,
    "workers": regions.on_more_workers,
    "moved": regions.on_moved_sky,
    "area": regions.on_more_sky,
    "false": regions.false_clusters,
    "completeness": regions.completeness,
    "map": regions.large_map,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} [all]")
parser.add_argument("--fastmp-python", help="a Python 3.12 with asteca 0.7")
parser.add_argument("--skip", nargs="+", default=[], metavar="FEATURE", help="slow features to leave out")
options = parser.parse_args()
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
with tempfile.TemporaryDirectory() as folder:
    options.folder = Path(folder)
    os.environ["MLMOC_CACHE"] = str(options.folder / "cache")
    for name in options.sections or SECTIONS:
        print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
        print(pd.DataFrame(SECTIONS[name](options)).round(2).to_string(index=False, na_rep=""), flush=True)
