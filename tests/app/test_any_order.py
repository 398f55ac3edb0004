"""Whatever a user does in two tabs, and in whatever order, all that each tab shows agrees with its address."""

from types import SimpleNamespace

import numpy as np
import panel as pn
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from mlmoc_app.state.memory import MemoryLimit
from mlmoc_app.state.site import Site
from mlmoc_app.views.backdrop import density_image
from mlmoc_core import Pipeline, Tier, evaluate, member_table, simulate_survey
from mlmoc_core.analysis.planes import AxisRange, astrometric_axes
from mlmoc_core.exploring.plots import parts_of
from mlmoc_core.runs.opening import open_run
from tests.app.rig import Page, csv_bytes
from tests.app.truth import Truth
from tests.app.window import SCATTERS, Window
from tests.seeded import seeded

MARKS = {"1": "real", "2": "doubtful", "3": "false", "0": ""}
TYPED = st.sampled_from([("member_probability", 0.9), ("member_probability", 7), ("max_g_mag", 17), ("max_g_mag", 19)])
# Ranges of colour and of G. The first holds a few members among field stars, most of which are only in the image.
BOXES = st.sampled_from([((0.5, 1.6), (17, 17.4)), ((-1, 5), (5, 15)), ((-1, 5), (19, 25))])


class TwoTabs(RuleBasedStateMachine):
    """Each rule is an action in the tab in front, which first goes to the page that it needs.

    ``marks`` are those that the user has made, in either.
    """

    def __init__(self, site, truth, files):
        super().__init__()
        (site.run.folder / "marks.csv").unlink(missing_ok=True)
        self.site, self.truth, self.files, self.marks = site, truth, files, {}
        self._spare = Page(site)
        self.window, self.other = Window(self._next_page), Window(self._next_page)
        self._exported = None

    def _next_page(self):
        """As on the server, a page is made some time before it is asked for."""
        page, self._spare = self._spare, Page(self.site)
        return page

    def teardown(self):
        for page in (self.window.rig, self.other.rig, self._spare):
            page.tab.close()

    @property
    def rig(self):
        return self.window.rig

    def _members(self):
        """The RA of each member that the address names."""
        result = self.truth.result(self.window.link)
        return result and sorted(result.stars["ra"][result.member])

    def _go_to(self, page):
        if self.window.is_on_map != (page == "map"):
            self.rig.enter(self.rig.page.status.pages, page)
            self.all_agrees()

    def _find_a_cluster(self):
        """Give the cluster on the screen, after stepping to one on the map if there is none."""
        if not self.window.cluster_shown:
            self._go_to("map")
            self.rig.press("ArrowDown")
        return self.window.cluster_shown

    # The browser

    @rule()
    def change_tabs(self):
        self.window, self.other = self.other, self.window

    @rule()
    def reload(self):
        link = self.window.link
        self.window.reload()
        assert self.window.link == link

    @rule(by=st.sampled_from([-1, -1, 1]))
    def go_back_or_forward(self, by):
        window = self.window
        if 0 <= window.place + by < len(window.history):
            place = window.place + by
            # A cluster that was opened twice comes back as it was last left.
            links = {visit.link for visit in window.history if visit.name == window.history[place].name}
            window.go(by)
            assert (window.place, window.link in links) == (place, True)

    @rule(name=st.sampled_from(["with ids.csv", "without ids.csv"]))
    def open_a_file(self, name):
        self.window.upload(name, self.files[name])

    # The map

    @rule()
    def open_or_close_the_map(self):
        self.rig.enter(self.rig.page.status.pages, "stars" if self.window.is_on_map else "map")

    @rule(steps=st.sampled_from([["ArrowDown"], ["ArrowDown"] * 3, ["ArrowUp"]]), opens=st.booleans())
    def step_on_the_map(self, steps, opens):
        self._go_to("map")
        self.rig.press(*steps)
        if opens and (cluster := self.window.cluster_shown):
            self.rig.press("Enter")
            assert self.window.cluster_shown == cluster

    @rule(sorters=st.sampled_from([[], [{"field": "mark", "dir": "asc"}]]), found=st.sampled_from(["", "cand"]))
    def arrange_the_clusters(self, sorters, found):
        self._go_to("map")
        filters = [{"field": "status", "type": "like", "value": found}] if found else []
        self.rig.page.map.table.table.param.update(sorters=sorters, filters=filters)

    @rule(key=st.sampled_from(list(MARKS)))
    def mark_and_go_on(self, key):
        cluster, is_on_map = self._find_a_cluster(), self.window.is_on_map
        order = self.rig.page.map.table.table.current_view["cluster"].tolist() if is_on_map else []
        self.rig.press(key)
        self.marks[cluster] = MARKS[key], self.marks.get(cluster, ("", ""))[1]
        self.rig.press("n")
        if is_on_map:
            assert self.window.cluster_shown == order[min(order.index(cluster) + 1, len(order) - 1)]

    @rule(remark=st.sampled_from(["a tight knot", "=1+1"]))
    def type_a_remark(self, remark):
        cluster = self._find_a_cluster()
        self.rig.type(self.rig.page.review.remark, remark)
        self.marks[cluster] = self.marks.get(cluster, ("", ""))[0], remark

    @rule(reloads=st.booleans())
    def tune_and_reopen_from_the_map(self, reloads):
        cluster = self._find_a_cluster()
        self.rig.press("Enter")
        self.rig.enter(self.rig.control("max_g_mag").entry, 18)
        self.window.settle()
        link = self.window.link
        self.rig.press("m")
        self.window.settle()
        if reloads:
            self.window.reload()
        self.rig.do(self.rig.tab.browsing.open, cluster)
        self.window.settle()
        assert self.window.link == link

    # The stars

    @rule(typed=TYPED)
    def type_a_value(self, typed):
        self._go_to("stars")
        self.rig.enter(self.rig.control(typed[0]).entry, typed[1])

    @rule()
    def try_another_method(self):
        self._go_to("stars")
        self.rig.enter(self.rig.control("member_probability").entry, 0.8)
        self.window.settle()
        members, switch = self._members(), self.rig.page.sidebar.method.method
        for method in ("mlmoc", "error-aware"):
            self.rig.enter(switch, method)
        self.window.settle()
        assert self._members() == members

    @rule(ids=st.sampled_from(["number", ""]))
    def name_the_ids(self, ids):
        if "without+ids" not in self.window.link:
            self.open_a_file("without ids.csv")
            self.window.settle()
            self.edit_by_hand("r", steps=True)
        members, dialog = self._members(), self.rig.page.header.columns
        self.rig.click(dialog.reopen)
        dialog.choices["source_id"].value = ids
        self.rig.click(dialog.use)
        self.window.settle()
        assert self._members() == members

    @rule(box=BOXES, n_steps=st.sampled_from([0, 3, 30]), turns_first=st.booleans())
    def lasso_and_step(self, box, n_steps, turns_first):
        self._go_to("stars")
        stars, table = self.truth.result(self.window.link).stars, self.rig.page.stars.table
        if turns_first:
            table.press("WheelDown")
        self.rig.box(self.rig.view("Colour–magnitude"), *box)
        inside = stars.is_usable.copy()
        for name, (low, high) in zip(("bp_rp", "phot_g_mean_mag"), box, strict=True):
            inside &= (low <= stars[name]) & (stars[name] <= high)
        for _ in range(n_steps):
            table.press("ArrowDown")
        self.rig.rest()
        if inside.any():
            listed = self.window.star_table.value.index.tolist()
            assert sorted(listed) == np.flatnonzero(inside).tolist()
            at = [listed[min(n_steps, len(listed)) - 1]] if n_steps else sorted(listed)
            assert self.rig.state.selected.tolist() == at

    @rule(key=st.sampled_from("ra"), steps=st.booleans())
    def edit_by_hand(self, key, steps):
        self._go_to("stars")
        table, before = self.rig.page.stars.table, self.truth.result(self.window.link).member
        if steps or len(self.rig.state.selected) > 1:
            table.press("ArrowDown")
            self.rig.rest()
        expected = before.copy()
        expected[self.rig.state.selected] = key == "a"
        table.press(key)
        self.window.settle()
        assert np.array_equal(self.truth.result(self.window.link).member, expected)

    @rule(key=st.sampled_from(["u", "Escape", "End"]))
    def press_in_the_table(self, key):
        self._go_to("stars")
        self.rig.page.stars.table.press(key)

    # Other tables

    @rule(counts=st.booleans())
    def join_a_survey(self, counts):
        if "ids.csv" not in self.window.link:
            self.open_a_file("with ids.csv")
            self.window.settle()
        self._go_to("stars")
        edits = self.rig.state.settings.removed
        self.window.upload("survey.csv", self.files["survey.csv"], "join")
        self.rig.enter(self.rig.control("use_velocities").entry, counts)
        assert (self.rig.state.settings.removed, self.rig.state.error) == (edits, "")

    @rule(
        colour=st.sampled_from(["probability", "tier", "RV"]),
        view=st.sampled_from(["log period vs G", "G", "pmra vs RV"]),
    )
    def plot_other_columns(self, colour, view):
        self._go_to("stars")
        self.rig.do(setattr, self.rig.state, "shows_tools", True)
        tools = self.rig.page.views.tools
        if colour in tools.colour.options:
            self.rig.enter(tools.colour, colour)
        self.rig.enter_text(tools.typed, view)  # without the survey, two of them are refused

    @rule()
    def take_a_join_away(self):
        if not self.window.is_on_map:
            self.rig.do(self.rig.tab.opener.change_join, 0)
            assert not self.rig.state.field.stars.joins

    # The tails

    @rule(view=st.sampled_from(["tails_above", "tails_sequence", "tails_density"]), is_on=st.booleans())
    def look_for_tails_and_lasso(self, view, is_on):
        if "volume" not in self.window.link:
            self.open_a_file("volume.csv")
            self.window.settle()
        self._go_to("stars")
        self.rig.enter(self.rig.control("tails").entry, is_on)
        shown = self.rig.card("tails", view).view
        self.window.settle()
        assert (shown.chart is not None) == is_on
        if is_on:
            members = member_table(self.truth.result(self.window.link), all_stars=True).query("member")
            x = {"tails_above": "offset_x_pc", "tails_sequence": "bp_rp", "tails_density": "along_tail_pc"}[view]
            members = members.query("part != 'bound'") if view == "tails_density" else members
            self.rig.box(SimpleNamespace(figure=shown.layout[0].object), (2, 60), (-500, 500))
            assert self.rig.state.selected.tolist() == members.index[members[x].between(2, 60)].tolist()
            assert len(shown.layout[0].object.select_one({"name": f"{view} selected"}).data["x"]) == len(
                self.rig.state.selected
            )
        self.rig.enter(self.rig.page.status.pages, "stars")

    # What must hold after every step

    @invariant()
    def all_agrees(self):
        marks = {cluster: pair for cluster, pair in self.marks.items() if any(pair)}
        for window in (self.window, self.other):
            window.settle()
            check_marks(window, marks)
            if result := self.truth.result(window.link):
                check_stars(window, result)
        assert self.truth.marks() == marks
        if not self.window.is_on_map and self._exported != (self.rig, self.window.link):
            self._exported = self.rig, self.window.link
            assert sorted(self.window.download_members()["ra"]) == self._members()


def check_marks(window, marks):
    if window.is_on_map:
        assert window.marks_on_map == {cluster: list(pair) for cluster, pair in marks.items()}
    review = window.rig.page.review
    if cluster := window.cluster_shown:
        assert (review.mark.value, review.remark.value_input) == marks.get(cluster, ("", ""))
        assert cluster in review.layout.select(pn.widgets.StaticText)[0].value
    else:
        assert not review.layout.visible or review.mark.disabled


def check_stars(window, result):
    stars, state, table = result.stars, window.rig.state, window.star_table
    assert window.n_members == result.n_members
    assert window.members_drawn_deg == sorted(stars["ra"][result.member])
    assert float(window.rig.control("member_probability").entry.value) == result.levels.member

    assert all(len(window.image(title)["image"]) for title in SCATTERS)
    sky, axes = window.image("Sky"), astrometric_axes(stars)
    places = np.array([axes[name].values[stars.is_usable] for name in ("east", "north")], "float32")
    spans = (AxisRange(sky[start][0], sky[start][0] + sky[length][0]) for start, length in (("x", "dw"), ("y", "dh")))
    assert np.mean(sky["image"][0] != density_image(places, *spans, *sky["image"][0].shape[::-1])) < 0.001

    for tile, text in zip(window.rig.page.views.own_tiles, parts_of(result.settings.plots), strict=False):
        if " vs " in text:
            y, x = (evaluate(result, each.removeprefix("log ")) for each in text.split(" vs "))
            drawn = tile.scatter.points.source.data
            is_member = np.asarray(drawn["mark"]) >= Tier.MODERATE
            assert sorted(drawn[tile.scatter.x][is_member]) == sorted(x[result.member & x.notna() & y.notna()])

    listed = table.value.index.to_numpy()
    members_and_removed = np.union1d(result.member_rows, result.edited_rows[1])
    assert np.array_equal(np.sort(listed), state.picked if len(state.picked) else members_and_removed)
    assert np.array_equal(table.value["member"].isin(list("●▲■")), result.member[listed])
    if len(state.selected) == 1 and state.selected[0] in listed:
        assert listed[table.selection].tolist() == state.selected.tolist()


@pytest.fixture
def two_tabs(searched, small, small_volume, monkeypatch):
    for pause in ("state.state._FIT_QUIET_S", "panels.table._QUIET_S"):  # they wait for a drag, and there is none
        monkeypatch.setattr(f"mlmoc_app.{pause}", 0)
    run = open_run(searched)
    first = run.table["cluster"][0]
    pipeline, origin = Pipeline(run.entry(first).open()), {"entry": first}
    site = Site(pipeline, run.entry(first).settings, origin, True, MemoryLimit(), run=run)
    tables = {"with ids.csv": small.table, "without ids.csv": small.table[5:].rename(columns={"source_id": "number"})}
    tables |= {"volume.csv": small_volume.table, "survey.csv": simulate_survey(small)}
    files = {name: csv_bytes(table) for name, table in tables.items()}
    truth = Truth(searched, files.values())
    return lambda: TwoTabs(site, truth, files)


def test_every_part_of_two_tabs_agrees_after_every_step(two_tabs):
    # A failure is not shrunk, as each step takes a good part of a second.
    limits = settings(
        seeded(3), stateful_step_count=20, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(two_tabs, settings=limits)


def test_the_page_of_tails_agrees_through_edits_and_a_reload(two_tabs):
    tabs = two_tabs()
    for step in (
        lambda: tabs.look_for_tails_and_lasso("tails_above", is_on=True),
        lambda: tabs.edit_by_hand("r", steps=True),
        tabs.reload,
        lambda: tabs.look_for_tails_and_lasso("tails_density", is_on=True),
        lambda: tabs.look_for_tails_and_lasso("tails_sequence", is_on=False),
    ):
        step()
        tabs.all_agrees()
    tabs.teardown()


def test_joins_and_their_views_agree_through_a_reload_and_the_history(two_tabs):
    tabs = two_tabs()
    for step in (
        lambda: tabs.plot_other_columns("tier", "pmra vs RV"),
        lambda: tabs.join_a_survey(counts=True),
        lambda: tabs.plot_other_columns("RV", "log period vs G"),
        lambda: tabs.edit_by_hand("r", steps=True),
        tabs.reload,
        lambda: tabs.name_the_ids("number"),
        lambda: tabs.go_back_or_forward(-1),
        lambda: tabs.go_back_or_forward(-1),
        tabs.take_a_join_away,
        tabs.reload,
    ):
        step()
        tabs.all_agrees()
    tabs.teardown()
