"""From a user's action to the repaint that answers it, in Chromium."""

import threading
import time
from statistics import median
from urllib.request import urlopen

import numpy as np

from tests.benchmarks.methods import simulated_file
from tests.browser.driver import Dashboard, chromium, served
from tests.conftest import DATA

# The script gives the action. This resolves when a frame has been drawn after the named data source changed,
# or with NaN if the action changed no star.
_TIMED = """([source, property, script]) => new Promise((resolve) => {
    const named = (name) => Bokeh.documents[0].get_model_by_name(name);
    const styled = (name) => [...Bokeh.documents[0].all_models].find((model) => model.css_classes?.includes?.(name));
    const signal = property === "indices" ? named(source).selected.properties.indices.change : named(source).change;
    const finish = () => {
        signal.disconnect(finish);
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    };
    const action = eval(script);
    setTimeout(() => (signal.disconnect(finish), resolve(NaN)), 3000);
    signal.connect(finish);
    const start = performance.now();
    action();
})"""
_SLIDE = """const slider = styled('control-{0}').children.find((child) => child.css_classes.includes('slider'));
    () => slider.setv({{value: {1}}})"""
_ZOOM = """const {{x_range: x, y_range: y}} = named('sky');
    () => [x, y].forEach((range) => range.setv({{start: range.start * {0}, end: range.end * {0}}}))"""
# The tool's own hit test and selection, as on releasing the mouse.
_LASSO = """const plot = named('sky'), view = Bokeh.index.find_one(plot);
    const tool = view.tool_views.get(plot.toolbar.tools.find((tool) => tool.type === 'LassoSelectTool'));
    const {{hcenter: x, vcenter: y}} = view.frame.bbox, turns = [...Array(40).keys()].map((i) => i * Math.PI / 20);
    const xs = turns.map((a) => x + {0} * Math.cos(a)), ys = turns.map((a) => y + {0} * Math.sin(a));
    () => tool._do_select(xs, ys, true, 'replace')"""

THRESHOLD = {"member_probability": [0.9, 0.3, 0.8, 0.4, 0.7, 0.35, 0.85]}
WINDOWS = {"pm_window_mas_yr": [3, 4, 6, 3.5, 4.5, 5.5, 5], "max_g_mag": [19, 19.5, 20, 18.5, 20.3, 18.8, 19.8]}
TREE = {"min_cluster_size": [60, 100, 140, 80, 120, 70, 110], "min_samples": [12, 14, 16, 18, 22, 13, 17]}
_ZOOMS, _LASSOS_PX = (0.8, 0.7, 1.3, 0.9, 1.2, 0.85, 1.15), (20, 30, 40, 50, 60, 35, 45)


def timed(dashboard, script, source="points", watched="data"):
    """Milliseconds and kilobytes."""
    before = dashboard.bytes_received
    took_ms = dashboard.page.evaluate(_TIMED, [source, watched, script])
    dashboard.settle()
    return took_ms, (dashboard.bytes_received - before) / 1000


def median_of(dashboard, scripts, *what):
    took_ms, kilobytes = np.nanmedian([timed(dashboard, script, *what) for script in scripts], axis=0)
    return {"ms": took_ms, "KB": kilobytes}


def latency(options):
    """Median of seven, from the user's action to the repaint"""
    wide, million = DATA / "fields" / "m67_wide.csv", simulated_file(options, 1_000_000)
    cases = [
        (wide, "error-aware", THRESHOLD | WINDOWS),
        (wide, "mlmoc", THRESHOLD | WINDOWS),
        (simulated_file(options, 13_500), "hdbscan", TREE),
        (million, "error-aware", THRESHOLD | WINDOWS),
    ]
    for file, method, sliders in cases:
        with served(file, "--method", method) as (url, _), chromium() as browser:
            tab, rows = Dashboard(browser, url), {}
            if method == "error-aware":
                rows["lasso"] = median_of(tab, map(_LASSO.format, _LASSOS_PX), "points", "indices")
                tab.page.click(".deselect button")
                tab.settle()
                rows["zoom"] = median_of(tab, map(_ZOOM.format, _ZOOMS), "sky image")
            for setting, values in sliders.items():
                rows[setting] = median_of(tab, [_SLIDE.format(setting, value) for value in values])
        yield from ({"field": file.name, "method": method, "action": name, **row} for name, row in rows.items())


def opening(options):
    """A new tab on M67: seconds to load, and the longest that it holds up the server. Medians of seven"""
    with served(DATA / "fields" / "m67_wide.csv") as (url, _), chromium() as browser, browser.new_context() as context:
        _, *turns = [_open_tab(context, url) for _ in range(8)]
    picture_s, whole_s, held_s = np.median(turns, axis=0)
    yield {"first picture s": picture_s, "whole page s": whole_s, "held up s": held_s}


def _open_tab(context, url):
    waits_s, opened = [], threading.Event()

    def keep_asking():
        while not opened.wait(0.01):
            asked = time.perf_counter()
            urlopen(f"{url}/health").close()
            waits_s.append(time.perf_counter() - asked)

    with context.new_page() as page:
        (asking := threading.Thread(target=keep_asking)).start()
        started = time.perf_counter()
        page.goto(url)
        page.wait_for_function("window.Bokeh?.documents[0]?.get_model_by_name('sky image').data.image.length")
        picture_s = time.perf_counter() - started
        page.wait_for_selector("tr[data-index], .tabulator-row")
        whole_s = time.perf_counter() - started
        opened.set()
        asking.join()
    time.sleep(8)  # the server tidies up after a tab
    return picture_s, whole_s, max(waits_s)


def while_busy(options):
    """A zoom while HDBSCAN's long jobs run on 100,000 simulated stars"""
    with served(simulated_file(options, 100_000)) as (url, _), chromium() as browser:
        tab = Dashboard(browser, url)
        tab.settle = lambda: tab.page.wait_for_timeout(400)
        for job in ("refit", "scan", "umap"):
            started = time.perf_counter()
            if job == "refit":
                tab.choose_method("HDBSCAN")
            else:
                tab.open_page("Checks")
                tab.click(f".card-{job} .start")
                tab.open_page("Stars")
            tab.page.wait_for_timeout(1500)
            zoom_ms = median(timed(tab, _ZOOM.format(factor), "sky image")[0] for factor in _ZOOMS)
            row = {"job": job, "zoom ms": zoom_ms, "still busy": tab.page.is_visible(".busy")}
            tab.page.wait_for_selector(".busy", state="detached", timeout=1_800_000)
            yield row | {"job s": time.perf_counter() - started}
