"""From a user's action to the repaint that answers it, in Chromium."""

import time
from statistics import median

from tests.benchmarks.methods import simulated_file
from tests.browser.driver import Dashboard, chromium, served
from tests.conftest import DATA

# Resolves when a frame has been drawn after the named data source changed.
_TIMED = """([source, property, action]) => new Promise((resolve) => {
    const model = Bokeh.documents[0].get_model_by_name(source);
    const signal = property === "indices" ? model.selected.properties.indices.change : model.change;
    const finish = () => {
        signal.disconnect(finish);
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    };
    signal.connect(finish);
    const start = performance.now();
    eval(action);
})"""


def timed(dashboard, actions, source="points", watched="data"):
    """Median milliseconds and kilobytes over these scripts."""
    times_ms, sizes_kb = [], []
    for action in actions:
        before = dashboard.bytes_received
        times_ms.append(dashboard.page.evaluate(_TIMED, [source, watched, action]))
        dashboard.settle()
        sizes_kb.append((dashboard.bytes_received - before) / 1000)
    return {"ms": round(median(times_ms)), "KB": round(median(sizes_kb), 1)}


def slider(dashboard, setting, values):
    script = """const slider = document.querySelector('#control-{} [type=range]');
        slider.value = {}; slider.dispatchEvent(new Event('input', {{bubbles: true}}))"""
    return timed(dashboard, [script.format(setting, value) for value in values])


def zoom(dashboard):
    script = """const {{x_range: x, y_range: y}} = Bokeh.documents[0].get_model_by_name('sky');
        for (const range of [x, y]) range.setv({{start: range.start * {0}, end: range.end * {0}}})"""
    return timed(dashboard, [script.format(factor) for factor in (0.8, 0.7, 1.3, 0.9, 1.2)], "sky image")


def lasso(dashboard):
    """The tool's own hit test and selection, as on releasing the mouse."""
    script = """const plot = Bokeh.documents[0].get_model_by_name('sky'), view = Bokeh.index.find_one(plot);
        const tool = view.tool_views.get(plot.toolbar.tools.find((tool) => tool.type === 'LassoSelectTool'));
        const {{hcenter: x, vcenter: y}} = view.frame.bbox, turns = [...Array(40).keys()].map((i) => i * Math.PI / 20);
        const xs = turns.map((a) => x + {0} * Math.cos(a)), ys = turns.map((a) => y + {0} * Math.sin(a));
        tool._do_select(xs, ys, true, 'replace')"""
    result = timed(dashboard, [script.format(radius_px) for radius_px in (20, 30, 40, 50, 60)], watched="indices")
    dashboard.click("[data-action=clear]")
    return result


THRESHOLD = {"member_probability": [0.9, 0.3, 0.8, 0.4, 0.7]}
WINDOWS = {"pm_window_mas_yr": [3, 4, 6, 3.5, 4.5], "max_g_mag": [19, 19.5, 20, 18.5, 20.3]}
TREE = {"min_cluster_size": [60, 100, 140, 80, 120], "min_samples": [12, 14, 16, 18, 22]}


def latency(options):
    """Median of five, from the user's action to the repaint"""
    wide, million = DATA / "fields" / "m67_wide.csv", simulated_file(options, 1_000_000)
    cases = [
        (wide, "error-aware", THRESHOLD | WINDOWS),
        (wide, "mlmoc", THRESHOLD | WINDOWS),
        (simulated_file(options, 13_500), "hdbscan", TREE),
        (million, "error-aware", THRESHOLD | WINDOWS),
    ]
    for file, method, sliders in cases:
        with served(file, "--method", method) as (url, _), chromium() as browser:
            dashboard = Dashboard(browser, url)
            rows = {"lasso": lasso(dashboard), "zoom": zoom(dashboard)} if method == "error-aware" else {}
            rows |= {setting: slider(dashboard, setting, values) for setting, values in sliders.items()}
        yield from ({"field": file.name, "method": method, "action": name, **row} for name, row in rows.items())


def while_busy(options):
    """A zoom while HDBSCAN's long jobs run on 100,000 simulated stars"""
    with served(simulated_file(options, 100_000)) as (url, _), chromium() as browser:
        dashboard = Dashboard(browser, url)
        dashboard.open_card("checks", "scan")
        dashboard.open_card("checks", "umap")
        dashboard.settle = lambda: dashboard.page.wait_for_timeout(400)
        buttons = {"refit": "[data-part=method] [data-name=hdbscan]"}
        for job, button in (buttons | {name: f"#card-{name} [data-action=start]" for name in ("scan", "umap")}).items():
            started = time.perf_counter()
            dashboard.page.click(button)
            dashboard.page.wait_for_timeout(1500)
            row = {"job": job, "zoom ms": zoom(dashboard)["ms"], "still busy": dashboard.page.is_visible(".busy")}
            dashboard.page.wait_for_selector(".busy", state="detached", timeout=1_800_000)
            yield row | {"job s": time.perf_counter() - started}
