"""Batches, their reports, tabs and uploads."""

import json
import shutil
import subprocess
import time
from itertools import product

import pandas as pd
import psutil

from mlmoc_core import simulate_field
from tests.browser.driver import MLMOC, Dashboard, chromium, served
from tests.conftest import DATA


def batch(options):
    """`mlmoc batch` on the real fields, eight times over"""
    originals, alone_s = sorted((DATA / "fields").iterdir()), None
    files = [shutil.copy(file, options.folder / f"{n}_{file.name}") for n in range(8) for file in originals]
    for workers in (1, 2):
        started = time.perf_counter()
        call = [MLMOC, "batch", *files, "--out", options.folder / f"batch{workers}", "--workers", str(workers)]
        subprocess.run(call, check=True, capture_output=True)
        took_s = time.perf_counter() - started
        alone_s = alone_s or took_s
        yield {"targets": len(files), "workers": workers, "s": took_s, "speed-up": alone_s / took_s}


def report(options):
    """`mlmoc report` on a batch of the real fields, and on one in which each of its rows stands 24 times"""
    folder, known = options.folder / "reported", DATA / "reference" / "hunt2024_clusters.csv"
    call = [MLMOC, "batch", *sorted((DATA / "fields").iterdir()), "--out", folder, "--catalogue", known]
    subprocess.run(call, check=True, capture_output=True)
    records = [json.loads(file.read_bytes()) for file in (folder / "records").glob("*.json")]
    for n_copies in (1, 24):
        for record, copy in product(records, range(1, n_copies)):
            stem = f"{record['job']['stem']}-{copy}"
            shutil.copy(folder / f"{record['job']['stem']}_members.csv", folder / f"{stem}_members.csv")
            (folder / "records" / f"{stem}.json").write_text(
                json.dumps(record | {"job": record["job"] | {"stem": stem}})
            )
        started, out = time.perf_counter(), options.folder / f"paper{n_copies}"
        subprocess.run([MLMOC, "report", folder, "--out", out], check=True, capture_output=True)
        took_s, rows = time.perf_counter() - started, pd.read_csv(out / "clusters.csv")
        page_mb = (out / "report.html").stat().st_size / 1e6
        yield {"clusters": len(rows), "members": rows["n_members"].sum(), "s": took_s, "page, MB": page_mb}


def tabs(options):
    """The server's memory as tabs, each with its own upload, are opened and closed ten at a time"""
    with served() as (url, process), chromium() as browser:
        for closed in range(10, 51, 10):
            dashboards = [Dashboard(browser, url) for _ in range(10)]
            for dashboard in dashboards:
                dashboard.upload(DATA / "fields" / "m67.csv")
            open_mb = psutil.Process(process.pid).memory_info().rss / 1e6
            for dashboard in dashboards:
                dashboard.close()
            time.sleep(12)  # the server looks for closed tabs every 3 s, and tidies 3 s later
            yield {
                "tabs": closed,
                "MB, open": open_mb,
                "MB, closed": psutil.Process(process.pid).memory_info().rss / 1e6,
            }


def upload(options):
    """A large CSV file, from choosing it to its verdict"""
    simulate_field(n_field_stars=800_000, radius_deg=3).table.to_csv(path := options.folder / "large.csv", index=False)
    with served() as (url, _), chromium() as browser:
        page = (dashboard := Dashboard(browser, url)).page
        started = time.perf_counter()
        dashboard.choose_file(path)
        page.wait_for_selector(".field-name:has-text('large.csv')", timeout=300_000)
        yield {
            "MB": path.stat().st_size / 1e6,
            "s": time.perf_counter() - started,
            "verdict": page.inner_text(".verdict"),
        }
