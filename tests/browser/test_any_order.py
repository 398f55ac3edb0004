"""A few seeded orders of a user's actions in a real browser, held to the same truth as those without one."""

import random
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from mlmoc_core import Tier
from tests.app.truth import Truth
from tests.browser.driver import served

MARKS = {"1": "real", "2": "doubtful", "3": "false"}


class User:
    """Each public method is an action. ``marks`` are those made so far, in any tab."""

    def __init__(self, ui, truth, marks, rng):
        self._ui, self._truth, self._marks, self._rng = ui, truth, marks, rng

    def reload(self):
        link = self._ui.link
        self._ui.reload()
        assert self._ui.link == link

    def go_back(self):
        if self._ui.page.evaluate("navigation.canGoBack"):
            self._ui.page.go_back()

    def open_or_close_the_map(self):
        self._ui.click(".close-map") if self._is_on_map else self._ui.open_page("Map")

    def mark_and_go_on(self):
        if cluster := self._find_a_cluster():
            self._ui.press(key := self._rng.choice(list(MARKS)))
            self._marks[cluster] = MARKS[key], self._marks.get(cluster, ("", ""))[1]
            self._ui.press("n")

    def type_a_remark(self):
        if cluster := self._find_a_cluster():
            self._ui.write(".remark", remark := f"<b>{self._rng.randrange(100)} n")
            self._marks[cluster] = self._marks.get(cluster, ("", ""))[0], remark
            self._rng.choice([self.reload, lambda: self._ui.press("Escape")])()

    def type_a_limit(self):
        self._go_to_stars()
        self._ui.type("max_g_mag", self._rng.choice(["17,5", "19", ""]))

    def lasso_from_the_last_page(self):
        self._go_to_stars()
        self._ui.turn_table("last")
        left, right, faint, bright = self._ui.zoom_of("cmd")
        x, y = np.linspace(left, right, 10), np.linspace(faint, bright, 10)
        low = self._rng.choice([1, 5])
        self._ui.drag("cmd", [(x[2], y[low]), (x[7], y[low]), (x[7], y[low + 2]), (x[2], y[low + 2]), (x[2], y[low])])
        expect(self._ui.page.locator(".stars .tabulator-page.active")).to_have_text("1")

    def step_and_remove(self):
        self._go_to_stars()
        self._ui.click_row(self._ui.rows.count() - 1)
        self._ui.press("ArrowDown", "ArrowDown", "r")
        star = self._ui.page.inner_text("#star").split(":")[0]
        expect(self._ui.page.locator(".stars .tabulator-selected")).to_contain_text(re.compile(f"[▼○]{star}"))

    @property
    def _is_on_map(self):
        return self._ui.page.is_visible(".about-map")

    @property
    def _cluster_shown(self):
        named = self._ui.page.locator(".clusters .tabulator-selected" if self._is_on_map else ".field-name")
        return re.search(r"G[\d.+-]+", named.inner_text())[0] if named.count() else None

    def _find_a_cluster(self):
        if not self._cluster_shown:
            self._ui.press("ArrowDown")
        return self._cluster_shown

    def _go_to_stars(self):
        if self._is_on_map:
            self._find_a_cluster()
            self._ui.press("Enter")

    def _check(self):
        ui = self._ui
        ui.wait_for_start()
        assert (self._truth.marks(), ui.error.all_inner_texts()) == (self._marks, [])
        if cluster := self._cluster_shown:
            mark, remark = self._marks.get(cluster, ("", ""))
            expect(ui.page.locator(".reviewed")).to_contain_text(cluster)
            expect(ui.page.locator(".mark .bk-active")).to_contain_text(mark.capitalize() or "Unmarked")
            expect(ui.page.locator(".remark input")).to_have_value(remark)
        if result := self._truth.result(ui.link):
            self._check_stars(result)
        else:
            expect(ui.cluster_rows).to_have_count(len(self._truth.clusters))
            for cluster, *_, mark, remark in (
                row.locator(".tabulator-cell:visible").all_inner_texts() for row in ui.cluster_rows.all()
            ):
                assert (mark.strip(), remark.strip()) == self._marks.get(cluster, ("", ""))

    def _check_stars(self, result):
        ui, members = self._ui, set(result.stars.source_id[result.member].astype(str))
        assert ui.n_members == len(members)
        drawn = zip(ui.column("source_id"), ui.column("mark"), strict=True)
        assert {star for star, mark in drawn if mark >= Tier.MODERATE} == members
        for view in ("sky", "motion", "cmd"):
            ui.wait_for_image(f"{view} image")
        rows = [re.match(r"(.)\s*(\d+)", text).groups() for text in ui.rows.all_inner_texts()]
        assert rows
        assert all((sign in "●▲■") == (star in members) for sign, star in rows)
        page = "[...Bokeh.documents[0].all_models].find((model) => model.source?.data.source_id).page"
        expect(ui.page.locator(".stars .tabulator-page.active")).to_have_text(str(ui.page.evaluate(page)))


ACTIONS = [action for name, action in vars(User).items() if not name.startswith("_")]


def test_two_tabs_agree_with_their_addresses_after_every_step(open_page, searched, tmp_path):
    rng, truth, marks = random.Random(0), Truth(searched, []), {}
    with served(searched) as (url, _):
        tabs = [open_page(url, width=1280, height=900) for _ in range(2)]
        users = [User(ui, truth, marks, rng) for ui in tabs]
        for action in rng.sample(ACTIONS, len(ACTIONS)):
            user, other = users if rng.random() < 0.7 else users[::-1]
            print(users.index(user), action.__name__)  # shown if a step fails
            action(user)
            user._check()
        other._check()
        users[0]._go_to_stars()
        result = truth.result(tabs[0].link)
        exported = pd.read_csv(tabs[0].download(".download", tmp_path))
        assert set(exported["source_id"]) == set(result.stars.source_id[result.member])
