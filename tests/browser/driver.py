"""Start mlmoc and Chromium, and use the dashboard as a person would. The benchmarks use this too."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

MLMOC = str(Path(sys.executable).with_name("mlmoc"))
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_MODEL = "Bokeh.documents[0].get_model_by_name"
expect.set_options(timeout=60_000)


@contextmanager
def served(*arguments, command=MLMOC, port=0):
    """Gives the URL and the process of ``mlmoc serve``."""
    call = [command, "serve", *map(str, arguments), "--port", str(port), "--no-browser"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0], process
        finally:
            process.terminate()


@contextmanager
def chromium():
    # No name resolves but this machine's, so that neither the page nor the browser can call out.
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


class Dashboard:
    def __init__(self, browser, url, width=1440, height=900, before=lambda page: None, **context):
        self.page = page = browser.new_context(viewport={"width": width, "height": height}, **context).new_page()
        self.hosts, self.errors, self.downloads, self.bytes_received = set(), [], [], 0
        page.set_default_timeout(60_000)
        page.on("request", lambda request: self.hosts.add(urlsplit(request.url).hostname))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("websocket", self._listen)
        page.on("download", lambda download: self.downloads.append(download.url))
        before(page)
        page.goto(url)
        self.wait_for_start()

    def _listen(self, socket):
        """Bokeh's server answers each change from the page with an OK."""
        self._unanswered = unanswered = set()

        def sent(frame):
            if isinstance(frame, str) and "PATCH-DOC" in frame:
                unanswered.add(json.loads(frame)["msgid"])

        def received(frame):
            self.bytes_received += len(frame)
            if isinstance(frame, str) and '"reqid"' in frame:
                unanswered.discard(json.loads(frame)["reqid"])

        socket.on("framesent", sent)
        socket.on("framereceived", received)
        socket.on("close", lambda _: unanswered.clear())

    def close(self):
        self.page.context.close()

    def wait_for_start(self):
        self.page.wait_for_selector(".verdict")
        self.page.wait_for_function(f"{_MODEL}('sky image').data.image.length")
        self.settle()

    def settle(self):
        """Wait until the server has heard everything, is idle, and has been silent for a moment."""
        before, deadline = None, time.monotonic() + 300
        while before != self.bytes_received or self._unanswered:
            assert time.monotonic() < deadline, "the page never came to rest"
            before = self.bytes_received
            self.page.wait_for_timeout(350)
            expect(self.page.locator(".busy")).to_have_count(0)

    @property
    def n_members(self):
        return int(self.page.inner_text("#n-members").replace(",", ""))

    def model(self, name, expression="m"):
        """A value from the Bokeh model ``m`` of this name."""
        return self.page.evaluate(f"() => {{ const m = {_MODEL}('{name}'); return {expression}; }}")

    def column(self, name):
        return self.model("points", f"Array.from(m.data.{name})")

    @property
    def selected(self):
        return self.model("points", "Array.from(m.selected.indices)")

    def zoom_of(self, view):
        return self.model(view, "[m.x_range.start, m.x_range.end, m.y_range.start, m.y_range.end]")

    def pixel(self, view, x, y):
        """Where a point of a view is in the window."""
        return self.model(
            view,
            f"(v => {{ const box = v.canvas_view.el.getBoundingClientRect();"
            f" return [box.x + v.frame.x_scale.compute({x}), box.y + v.frame.y_scale.compute({y})]; }})"
            "(Bokeh.index.find_one(m))",
        )

    def drag(self, view, corners):
        first, *others = [self.pixel(view, *corner) for corner in corners]
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for corner in others:
            self.page.mouse.move(*corner, steps=6)
        self.page.mouse.up()
        self.settle()

    def click_at(self, view, x, y):
        self.page.mouse.click(*self.pixel(view, x, y))
        self.settle()

    def click(self, selector):
        self.page.click(selector)
        self.settle()

    def slide(self, setting, share):
        """Drag a slider to this share of its track, and give the value it lands on."""
        slider = self.page.locator(f"#control-{setting} [type=range]")
        slider.scroll_into_view_if_needed()
        box = slider.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=5)
        self.page.mouse.up()
        self.settle()
        return float(slider.input_value())

    def type(self, setting, value):
        self.page.fill(f"#{setting}", str(value))
        self.page.press(f"#{setting}", "Enter")
        self.settle()

    def open_card(self, tab, card=None):
        self.page.click(f"[role=tab][data-tab={tab}]")
        if card and self.page.get_attribute(f"#card-{card}", "open") is None:
            self.page.click(f"#card-{card} > summary")
        self.settle()

    def upload(self, path, selector="#open-file"):
        with self.page.expect_response(lambda response: response.request.method == "POST"):
            self.page.set_input_files(selector, path)
        self.settle()

    def download(self, selector, folder):
        with self.page.expect_download() as waiting:
            self.page.click(selector)
        path = folder / waiting.value.suggested_filename
        waiting.value.save_as(path)
        return path
