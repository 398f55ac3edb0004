"""Panel's own components, where the page does not use them as they come."""

import io
import time
from statistics import median

import panel as pn

from mlmoc_app.server import transfers
from mlmoc_app.state.memory import MemoryLimit
from mlmoc_app.widgets.document import OnDocument, make_prompt
from tests.browser.driver import Dashboard, chromium, served
from tests.conftest import free_port

_SIZE_MB = 200
_SLIDE = """([name, value]) => {
    const slider = [...Bokeh.documents[0].all_models].find((model) => model.css_classes?.includes?.(name));
    const now_s = Date.now() / 1000;
    slider.value = value;
    return now_s;
}"""
_FETCH = "(href) => Object.assign(document.createElement('a'), {href, download: 'zeros'}).click()"


def _page():
    OnDocument().attach(pn.state.curdoc)
    echo, dropper = pn.pane.Str("", css_classes=["echo"]), pn.widgets.FileDropper()
    sliders = [pn.widgets.IntSlider(end=99, css_classes=[name]) for name in ("plain", "prompt")]
    make_prompt(sliders[1])
    for slider in sliders:
        slider.param.watch(
            lambda event: setattr(echo, "object", f"{event.obj.css_classes[0]} {event.new} at {time.time()}"), "value"
        )
    dropper.param.watch(lambda _: setattr(echo, "object", "received"), "value")
    download = pn.widgets.FileDownload(callback=lambda: io.BytesIO(bytes(_SIZE_MB * 10**6)), filename="zeros")
    return pn.Column(*sliders, echo, dropper, download)


def _heard_after_s(page, slider, value):
    moved_s = page.evaluate(_SLIDE, [slider, value])
    return float(page.get_by_text(f"{slider} {value} at").inner_text().split()[-1]) - moved_s


def _download_s(page, start):
    started = time.perf_counter()
    with page.expect_download(timeout=300_000) as waiting:
        start()
    waiting.value.path()
    return time.perf_counter() - started


def stock_components(options):
    """The wait before a slider is heard, and 200 MB each way, with Panel's own components and with the page's"""
    (file := options.folder / "zeros.toml").write_bytes(bytes(_SIZE_MB * 10**6))
    port = free_port()
    pn.extension("filedropper")
    server = pn.serve(
        _page,
        port=port,
        address="127.0.0.1",
        websocket_origin=f"127.0.0.1:{port}",
        show=False,
        threaded=True,
        verbose=False,
        extra_patterns=[transfers.ROUTE],
    )
    with chromium() as browser, served() as (url, _):
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}")
        page.wait_for_selector(".filepond--root")
        plain_s, prompt_s = (
            median(_heard_after_s(page, name, n) for n in range(1, 10)) for name in ("plain", "prompt")
        )
        yield {"job": "a slider is heard, ms", "stock": 1000 * plain_s, "ours": 1000 * prompt_s}

        started = time.perf_counter()
        page.set_input_files("input[type=file]", file)
        page.wait_for_selector(".echo:has-text('received')", timeout=300_000)
        stock_s, dashboard = time.perf_counter() - started, Dashboard(browser, url)
        started = time.perf_counter()
        with dashboard.page.expect_response(lambda response: response.request.method == "POST"):
            dashboard.choose_file(file)
        yield {"job": "upload, s", "stock": stock_s, "ours": time.perf_counter() - started}

        stock_s = _download_s(page, page.get_by_text("Download zeros").click)
        offered = (own := transfers.Transfers(MemoryLimit())).offer(bytes(_SIZE_MB * 10**6))
        yield {
            "job": "download, s",
            "stock": stock_s,
            "ours": _download_s(page, lambda: page.evaluate(_FETCH, offered)),
        }
        own.close()
    server.stop()
