"""Batches, tabs and uploads."""

import shutil
import subprocess
import time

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
