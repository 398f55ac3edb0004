"""The whole dashboard with no browser. The rig plays the browser's part, and is the page's thread."""

import queue
import secrets

import panel as pn
from bokeh.document import Document
from bokeh.events import PanStart, SelectionGeometry

from mlmoc_app.server.page import Dashboard
from mlmoc_app.state.memory import MemoryLimit
from mlmoc_app.state.site import Site
from mlmoc_app.state.state import State
from mlmoc_core import Pipeline, Settings


def csv_bytes(table):
    return table.to_csv(index=False).encode()


def site_of(stars, settings=None, **options):
    options = {"origin": {"file": "own.csv", "content": "0"}, "shared": True, "memory": MemoryLimit(), **options}
    return Site(Pipeline(stars), settings or Settings(), **options)


class Page:
    """A page as a server makes it, before any browser has come to it."""

    def __init__(self, site):
        self._steps, self._n_arrivals = queue.Queue(), 0
        self.state = State(site, self._steps.put)
        self.page = Dashboard(self.state)
        self.tab, self.browser = self.page.tab, self.page.tab.layout
        # As on a server, the plots tell of their changes only when a step has ended.
        self._document = Document()
        self._document.add_root(self.view("Sky").figure)

    def rest(self, until=None):
        """Take the page's steps until all work is done, or until this says so."""
        while not (until() if until else self._steps.empty() and self.state.jobs.is_idle):
            step = self._steps.get(timeout=120)
            self._document.hold("combine")
            step()
            self._document.unhold()
            self._lay_out_tables()

    def _lay_out_tables(self):
        for part, height_px in ((self.page.stars, 364), (self.page.map, 254)):  # room for the rows that they start with
            if hasattr(part, "table"):
                part.table.keys.size_px = [400, height_px]

    def do(self, action, *arguments):
        self.state.act(lambda: action(*arguments))
        self.rest()

    def click(self, button):
        assert not button.disabled
        button.clicks += 1
        self.rest()

    def enter(self, widget, value):
        widget.value = str(value) if isinstance(widget, pn.widgets.TextInput) else value
        self.rest()

    def enter_text(self, box, text):
        """Type into a box that waits for Enter, and press that."""
        box.value = text
        box.param.trigger("enter_pressed")
        self.rest()

    def control(self, setting):
        sidebar = self.page.sidebar
        sections = [*sidebar.sections.values(), *(fold.content for fold in sidebar.folds.values() if fold.content)]
        return next(section.controls[setting] for section in sections if setting in section.controls)

    def card(self, page, key):
        self.enter(self.page.status.pages, page)
        return self.page.pages.cards[key]

    def view(self, title):
        return self.page.views.views[title]

    def lay_out(self, view):
        """Report a figure as the browser would: 400 by 300 pixels, showing its frame."""
        (frame,), (seen,) = (self._named(view, f"{view.figure.name} {kind}") for kind in ("frame", "seen"))
        y = [0, 1] if frame.data["y"][0] is None else frame.data["y"]
        report = {**frame.data, "y": y, "px": [400, 300], "framed": [True, True]}
        seen.data = {name: report[name] for name in seen.data}
        self.rest()

    def _named(self, view, name):
        return view.figure.select(name=name)

    def press(self, *keys):
        """Press keys with the focus on the page itself."""
        for key in keys:
            self.tab.heard("key", key=key)
            self.rest()

    def type(self, box, text):
        """Type into a box, without Enter."""
        box.value_input = text
        self.rest()

    def box(self, view, x, y, **keys):
        plot, geometry = view.figure, {"type": "rect", "x0": x[0], "x1": x[1], "y0": y[0], "y1": y[1]}
        for event in (PanStart(plot, modifiers=keys), SelectionGeometry(plot, geometry=geometry)):
            plot._trigger_event(event)
        self.rest()

    # The browser's messages

    def arrive(self, link, visit, kept=None, **more):
        self._n_arrivals += 1
        ticket = kept and self._post(secrets.token_hex(), kept)
        self.tab.heard("arrived", link=link, visit=visit, kept=ticket, dark=False, number=self._n_arrivals, **more)
        self.rest()

    @property
    def address(self):
        """What `arrive` needs to come back here."""
        visit = self.browser.address["visit"]
        urls = [entry["url"] for entry in self.browser.work_to_save if entry["visit"] == visit]
        return self.browser.address["link"], visit, self.fetch(urls[-1]) if urls else None

    def start_upload(self, name, lane="open"):
        self.tab.heard("uploading", lane=lane, ticket=(ticket := secrets.token_hex()), name=name)
        self.rest()
        return ticket

    def end_upload(self, ticket, data):
        self.tab.heard("uploaded", ticket=self._post(ticket, data))
        self.rest()

    def upload(self, name, data, lane="open"):
        self.end_upload(self.start_upload(name, lane), data)

    def _post(self, ticket, data):
        self.tab.transfers.received[ticket] = data
        return ticket

    def fetch(self, url):
        return self.tab.transfers.offered[url.rpartition("/")[2]]


class Rig(Page):
    """The only tab of a server on these stars."""

    def __init__(self, stars, link="", visit="first", kept=None, settings=None, **site):
        super().__init__(site_of(stars, settings, **site))
        self.arrive(link, visit, kept)
