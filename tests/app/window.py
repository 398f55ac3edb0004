"""A browser's tab, with its history and its store, over pages that have no browser. It reads them as a user does."""

import io
import re
import secrets
from dataclasses import dataclass

import numpy as np
import pandas as pd
import panel as pn

from mlmoc_core import Tier
from mlmoc_core.support.digests import content_digest
from tests.app.rig import Page

SCATTERS = ("Sky", "Proper motion", "Colour–magnitude")


@dataclass
class Visit:
    link: str
    name: str


class Window:
    """``new_page`` gives it the page that the server has ready, at its start and at each reload."""

    def __init__(self, new_page):
        self._new_page = new_page
        self.history, self.place = [Visit("", secrets.token_hex())], 0
        self._uploads, self._work_to_save, self._tunings = {}, {}, {}
        self.rig: Page = new_page()
        self._arrive(tunings={})

    @property
    def link(self):
        return self.history[self.place].link

    def reload(self):
        self.rig.tab.close()
        self.rig = self._new_page()
        self._arrive(tunings={entry: link for entry, link in self._tunings.items() if link})

    def go(self, by):
        self.place += by
        self._arrive()

    def upload(self, name, data, lane="open"):
        self.rig.upload(name, data, lane)
        if (content := content_digest(data)) in self.rig.browser.address.get("uploads", {}).values():
            self._uploads[content] = name, data

    def _arrive(self, **more):
        visit, wanted = self.history[self.place], self.rig.browser.wanted
        self.rig.arrive(visit.link, visit.name, self._work_to_save.get(visit.name), **more)
        while self.rig.browser.wanted is not wanted:
            wanted = self.rig.browser.wanted
            self.rig.upload(*self._uploads[wanted["key"]])
        self.settle()

    def settle(self):
        """Let the page hear of other tabs and come to rest, and do what a browser does with what it has sent."""
        rig = self.rig
        rig.tab.tick()
        rig.rest()
        for view in rig.page.views.views.values():
            rig.lay_out(view)
        link, name, kept = rig.address
        if name != self.history[self.place].name:
            self.place += 1
            self.history[self.place :] = [Visit(link, name)]
        self.history[self.place].link, self._work_to_save[name] = link, kept
        if entry := rig.browser.address.get("entry"):
            self._tunings[entry] = rig.browser.address["tuning"]

    # What is on the screen

    @property
    def is_on_map(self):
        return self.rig.browser.is_on_map

    @property
    def headline(self):
        return pn.Column(self.rig.page.status).select(pn.widgets.StaticText)[0].value

    @property
    def n_members(self):
        return int(re.search(r'id="n-members">([\d,]+)', self.headline)[1].replace(",", ""))

    @property
    def cluster_shown(self):
        """The row that stands out on the map, or the cluster that the strip names; else None."""
        if not self.is_on_map:
            return (found := re.search(r"field-name[^>]*>(G[\d.+-]+)", self.headline)) and found[1]
        table = self.rig.page.map.table.table
        rows = table.value.iloc[table.selection]
        return next(iter(rows["cluster"][rows.index.isin(table.current_view.index)]), None)

    @property
    def marks_on_map(self):
        rows = self.rig.page.map.table.table.value
        marks, remarks = (rows.filter(regex=f"^{name}").iloc[:, -1] for name in ("mark", "remark"))
        return {cluster: pair for cluster, *pair in zip(rows["cluster"], marks, remarks, strict=True) if any(pair)}

    @property
    def members_drawn_deg(self):
        """The RA of each point that is drawn as a member."""
        data = self.rig.view("Sky").points.source.data
        return sorted(np.asarray(data["ra"])[np.asarray(data["mark"]) >= Tier.MODERATE])

    def image(self, title):
        figure = self.rig.view(title).figure
        return figure.select_one({"name": f"{figure.name} image"}).data

    @property
    def star_table(self):
        return self.rig.page.stars.table.table

    def download_members(self):
        self.rig.click(
            next(b for b in self.rig.page.header.layout.select(pn.widgets.Button) if "download" in b.css_classes)
        )
        return pd.read_csv(io.BytesIO(self.rig.fetch(self.rig.browser.downloads[-1]["url"])))
