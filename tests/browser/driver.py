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
# The first has no window to keep up, and so runs the tests a fifth faster.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
# A notebook has several documents, in the order in which they happened to load.
MODEL = "(name => Bokeh.documents.map(each => each.get_model_by_name(name)).findLast(Boolean))"
# A moment by the page's clock, and then some turns of the server's loop. So on a starved machine it lasts longer.
MOMENT = """async () => {
    await new Promise(done => setTimeout(done, 250));
    for (let turn = 0; turn < 4; turn++) await fetch("/health").catch(() => null);
    return true;
}"""
expect.set_options(timeout=60_000)


@contextmanager
def served(*arguments, port=0):
    """Gives the URL and the process of ``mlmoc serve``."""
    call = [MLMOC, "serve", *map(str, arguments), "--port", str(port), "--no-browser"]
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
    def __init__(self, browser, url, width=1440, height=900, before=None, arrived=None, **context):
        """``before`` and ``arrived`` are called with the page, around going to the URL."""
        self.page = page = browser.new_context(viewport={"width": width, "height": height}, **context).new_page()
        self.hosts, self.errors, self.downloads, self.bytes_received = set(), [], [], 0
        page.set_default_timeout(60_000)
        page.on("request", lambda request: self.hosts.add(urlsplit(request.url).hostname))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("websocket", self._listen)
        page.on("download", lambda download: self.downloads.append(download.url))
        if before:
            before(page)
        page.goto(url)
        if arrived:
            arrived(page)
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
        self.page.wait_for_selector("html:not(.following) :is(.verdict, .about-map) >> visible=true")
        if self.page.is_visible(".views"):
            self.wait_for_image("sky image")
        self.page.wait_for_selector("#table, .table", state="attached")  # the first is the last release's
        self.settle()

    def wait_for_image(self, name):
        self.page.wait_for_function(f"{MODEL}('{name}').data.image.length")

    def settle(self):
        """Wait until the server has heard everything, is idle, and has been silent for a moment."""
        before, deadline = None, time.monotonic() + 300
        while before != self.bytes_received or self._unanswered:
            assert time.monotonic() < deadline, "the page never came to rest"
            before = self.bytes_received
            self.page.wait_for_function(MOMENT)
            expect(self.page.locator("p.busy, .updating:visible")).to_have_count(0)

    @property
    def n_members(self):
        return int(self.page.inner_text("#n-members").replace(",", ""))

    def model(self, name, expression="m"):
        """A value from the Bokeh model ``m`` of this name."""
        return self.page.evaluate(f"() => {{ const m = {MODEL}('{name}'); return {expression}; }}")

    def column(self, name):
        if name == "source_id":
            halves = zip(self.column("id_high"), self.column("id_low"), strict=True)
            return [str(high * 2**32 + low) for high, low in halves]
        return self.model("points", f"Array.from(m.data.{name})")

    @property
    def n_selected(self):
        return int(self.page.inner_text("#n-selected").split()[0].replace(",", ""))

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

    def button(self, selector):
        """A widget's class, such as ".undo", finds the button that it holds."""
        return self.page.locator(f"{selector} button").first

    def click(self, selector):
        self.button(selector).click()
        self.settle()

    def choose_method(self, label):
        self.page.locator(".method").get_by_role("button", name=label).click()
        self.settle()

    def entry(self, setting):
        """A setting's box or switch."""
        return self.page.locator(f".control-{setting} .entry input")

    def handle(self, setting):
        return self.page.locator(f".control-{setting} [role=slider]")

    def slide(self, setting, share, steps=5):
        """Drag a slider to this share of its track, and give the value it lands on."""
        handle = self.handle(setting)
        handle.scroll_into_view_if_needed()
        track = self.page.locator(f".control-{setting} .noUi-base").bounding_box()
        handle.hover()
        self.page.mouse.down()
        self.page.mouse.move(track["x"] + share * track["width"], track["y"] + track["height"] / 2, steps=steps)
        self.page.mouse.up()
        self.settle()
        return float(self.entry(setting).input_value())

    def start_typing(self, setting, value):
        self.entry(setting).fill(str(value))
        self.entry(setting).press("Enter")

    def type(self, setting, value):
        self.start_typing(setting, value)
        self.settle()

    def tick(self, setting):
        self.entry(setting).click()
        self.settle()

    @property
    def rows(self):
        """Those of the star table that are in sight."""
        return self.page.locator(".stars .tabulator-row")

    def turn_table(self, page):
        """To the "first", "next" or "last" page, if it is not there already."""
        if turns := (button := self.page.locator(f".stars [data-page={page}]")).is_enabled():
            button.click()
            self.settle()
        return turns

    def listed_ids(self):
        """From every page of the star table."""
        ids = []
        while not ids or self.turn_table("next"):
            ids += self.rows.locator("[tabulator-field=source_id]").all_inner_texts()
        return ids

    def n_listed(self):
        on_a_page = self.rows.count()
        self.turn_table("last")
        return (int(self.page.inner_text(".stars .tabulator-page.active")) - 1) * on_a_page + self.rows.count()

    def click_row(self, number=0):
        self.rows.nth(number).click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def write(self, selector, text):
        """Click a box and type into it key by key, without Enter."""
        self.page.locator(f"{selector} input").click()
        self.page.keyboard.press("Control+A")
        self.page.keyboard.type(text)
        self.settle()

    @property
    def link(self):
        return self.page.evaluate("location.hash.slice(1)")

    def reload(self):
        self.page.reload()
        self.wait_for_start()

    @property
    def cluster_rows(self):
        """Those of the map's table that are in sight."""
        return self.page.locator(".clusters .tabulator-row")

    @property
    def error(self):
        return self.page.locator(".error")

    def open_page(self, title):
        self.page.locator(".pages").get_by_role("button", name=title).click()
        if title not in ("Stars", "Map"):  # the server is silent while it makes a page
            self.page.wait_for_selector(".card >> visible=true")
        self.settle()

    def choose_file(self, path, lane="open"):
        with self.page.expect_file_chooser() as waiting:
            self.button(f".{lane}-file").click()
        waiting.value.set_files(path)

    def upload(self, path, lane="open"):
        with self.page.expect_response(lambda response: response.request.method == "POST"):
            self.choose_file(path, lane)
        self.settle()

    def download(self, selector, folder):
        with self.page.expect_download() as waiting:
            self.button(selector).click()
        path = folder / waiting.value.suggested_filename
        waiting.value.save_as(path)
        return path
