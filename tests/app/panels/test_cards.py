import threading
from dataclasses import replace

import panel as pn
import pytest

from mlmoc_app.panels.pages import PAGES
from mlmoc_app.state.trials import TRIALS
from mlmoc_core import Progress, find_members, stars_from_table
from tests.app.rig import Rig, csv_bytes


def test_a_page_is_made_and_measured_only_when_it_is_in_sight(rig):
    assert not rig.page.pages.cards
    parameters = rig.card("cluster", "parameters")
    assert not rig.page.views.layout.visible
    shown = parameters.text.value
    rig.enter(rig.page.status.pages, "stars")
    rig.enter(rig.control("max_g_mag").entry, 16)
    assert parameters.text.value == shown
    rig.card("cluster", "parameters")
    assert f"<dd>{rig.state.result.n_members}</dd>" in parameters.text.value


def test_the_strip_says_whether_the_cluster_is_bound_and_a_limit_has_its_reason_beside_it(rig):
    (headline, *_) = pn.Column(rig.page.status).select(pn.widgets.StaticText)
    assert "<dt>Bound</dt> <dd>yes</dd>" in headline.value
    rig.enter(rig.control("radius_arcmin").entry, 8)
    assert 'reason">the cluster overflows the radius limit of 8′' in rig.card("cluster", "parameters").text.value


def test_a_card_with_no_chart_gives_the_reason_that_holds(small):
    def text_of(page, key):
        return rig.card(page, key).view.layout[-1].value

    rig = Rig(stars_from_table(small.table.drop(columns="radial_velocity"), "simulated"), "log_age=9.6")
    assert "the file has no radial velocities" in text_of("age", "orbit_above")
    assert "the file has no radial velocities" in text_of("checks", "velocities")
    assert "The age is fixed" in text_of("age", "age_posterior")
    for link, reason in {
        "log_age=7": "poor: at the fixed log age of 7.00",
        "fit_isochrone=false": "switched off",
        "parallax_from_mas=2&parallax_to_mas=1": "there are no members",
    }.items():
        rig.arrive(link, link)
        assert reason in text_of("age", "mass_function")
    (headline, *_) = pn.Column(rig.page.status).select(pn.widgets.StaticText)
    assert "“Parallax from” (2) is above “Parallax to” (1)" in headline.value
    rig.tab.close()


def test_stability_has_a_plot_with_units_for_each_setting(rig):
    card = rig.card("checks", "stability")
    rig.click(card.start)
    labels = [view.chart.x_label for view in card.views.values()]
    assert labels == [
        "Radius (arcmin)",
        "Magnitude limit (mag)",
        "Proper-motion window (mas/yr)",
        "Parallax window (mas)",
    ]


def test_each_running_trial_has_its_own_progress_and_cancel(rig, monkeypatch):
    def waiting(name):
        def run(pipeline, settings, watch):
            watch.advance(Progress(f"At {name}", 0.5))
            watch.call(threading.Event().wait)

        return run

    cards = [rig.card("checks", name) for name in ("stability", "scan")]
    for card in cards:
        monkeypatch.setitem(TRIALS, card.key, replace(TRIALS[card.key], run=waiting(card.key)))
        card.start.clicks += 1
    rig.rest(until=lambda: all(f"At {card.key}" in card.task.layout[0].value for card in cards))
    cards[0].task.cancel.clicks += 1
    rig.rest(until=lambda: "stability" not in rig.state.tasks)
    assert [(card.task.layout.visible, card.start.disabled) for card in cards] == [(False, False), (True, True)]


@pytest.fixture
def dialog(rig, small):
    table = small.table.rename(columns={"ra": "alpha", "dec": "delta", "bp_rp": "blue"}).assign(remark="text")
    table["red"] = table["phot_g_mean_mag"] - 0.5
    table["blue"] += table["red"]
    rig.upload("mine.csv", csv_bytes(table))
    return rig.page.header.columns


def choose(rig, dialog, **columns):
    for name, column in columns.items():
        dialog.choices[name].value = column
    rig.click(dialog.use)


def test_the_column_dialog_stays_after_a_wrong_choice_and_offers_bp_and_rp(rig, dialog, small):
    choose(rig, dialog, ra="remark", dec="delta", phot_bp_mean_mag="blue", phot_rp_mean_mag="red")
    assert "remark" in rig.state.error
    assert dialog.layout.visible
    choose(rig, dialog, ra="alpha")
    assert (dialog.layout.visible, rig.state.error) == (False, "")
    assert rig.state.field.stars["bp_rp"] == pytest.approx(small["bp_rp"], abs=1e-3)


def test_once_the_dialog_on_a_refused_file_is_closed_it_asks_about_the_open_field(rig, dialog, small):
    rig.press("Escape")
    assert not dialog.layout.visible
    rig.click(dialog.reopen)
    assert (dialog.layout.visible, dialog.choices["ra"].value) == (True, "ra")
    rig.click(dialog.layout[-1][-1])
    assert not dialog.layout.visible


def test_a_column_can_be_left_unused_and_a_link_keeps_that(rig, small):
    rig.click((dialog := rig.page.header.columns).reopen)
    choose(rig, dialog, ruwe="")
    assert not rig.state.field.stars.has("ruwe")
    assert not Rig(small, rig.address[0]).state.field.stars.has("ruwe")


def test_hand_edits_their_undo_and_the_comparison_outlast_another_choice_of_ids(rig, small):
    rig.upload("mine.csv", csv_bytes(small.table.rename(columns={"source_id": "number"})))
    rig.do(rig.tab.references.keep_this_list)
    stars = rig.state.result.member_rows[:2]
    for star in stars:
        rig.do(rig.state.pick, [star])
        rig.do(rig.state.move_selected, False)
    for ids in ("number", ""):
        rig.click((dialog := rig.page.header.columns).reopen)
        choose(rig, dialog, source_id=ids)
        assert (rig.state.field.stars.source_id is None) == (not ids)
        assert sorted(rig.state.result.edited_rows[1]) == sorted(stars) == rig.state.comparison.only_theirs.tolist()
    rig.do(rig.state.undo)
    assert rig.state.result.edited_rows[1].tolist() == [stars[0]]


def test_the_compared_lists_least_probability_is_shown_and_alive_after_a_reload(rig, small):
    assert rig.card("checks", "compare").least.disabled
    listed = small.table[["source_id"]][:90].assign(PMemb=[0.9, 0.6, 0.3] * 30)
    rig.upload("theirs.csv", csv_bytes(listed), "compare")
    rig.enter(rig.card("checks", "compare").least, "0,8")
    again = Rig(small, *rig.address)
    least = again.card("checks", "compare").least
    assert (least.value, len(again.state.reference.member_rows)) == ("0.8", 30)
    again.enter(least, 0.5)
    assert len(again.state.reference.member_rows) == 60
    again.enter(least, 5)
    assert (least.value, again.state.error) == ("0.5", "A probability is a number from 0 to 1.")


def test_an_age_that_is_behind_its_slider_says_so_until_it_has_caught_up(rig):
    card, (headline, *_) = rig.card("age", "population"), pn.Column(rig.page.status).select(pn.widgets.StaticText)

    def signs():
        return card.key in rig.browser.cards_behind, "stale" in headline.css_classes

    assert signs() == (False, False)
    rig.page.pages.cards["isochrone"].sliders.controls["log_age"].slider.value = 8
    rig.rest(until=lambda: rig.state.settings.log_age == 8)
    assert signs() == (True, True)
    rig.rest()
    assert signs() == (False, False)
    assert any("poor" in note for note in rig.state.notes)
    rig.state.change({"log_age": 9.6})
    assert not any("poor" in note for note in rig.state.notes)


def test_the_column_dialog_can_be_opened_again_after_the_table_has_opened(rig, dialog, small):
    choose(rig, dialog, ra="alpha", dec="delta")
    assert not rig.state.field.stars.has("bp_rp")
    rig.click(dialog.reopen)
    assert dialog.choices["ra"].value == "alpha"
    choose(rig, dialog, phot_bp_mean_mag="blue", phot_rp_mean_mag="red")
    assert rig.state.field.stars.has("bp_rp")
    assert "column_phot_bp_mean_mag=blue" in rig.address[0]
    assert "column_ra=alpha" in rig.address[0]
    assert rig.state.result.n_members == find_members(small).n_members


def test_a_name_stays_text_on_every_page(small):
    name = "<img src=x onerror=fail()> $$x$$"
    rig = Rig(stars_from_table(small.table, name))
    rig.upload(f"{name}.csv", csv_bytes(small.table[["ra", "dec"]][:50]), "compare")
    for page in PAGES.keys() - {"catalogue"}:
        rig.enter(rig.page.status.pages, page)
    panes = pn.Column(rig.page.status, rig.page.pages, rig.page.views).select(pn.widgets.StaticText)
    assert sum("&lt;img" in pane.value for pane in panes) >= 2
    assert all("<img" not in pane.value and "$" not in pane.value for pane in panes)


def test_the_test_of_a_field_without_g_invents_none(small):
    rig = Rig(stars_from_table(small.table.filter(regex="^(?!phot)")))
    rig.click((card := rig.card("checks", "recovery")).start)
    assert rig.state.trials["recovery"].outcome["g_mag"].isna().tolist() == [True]
    assert "The stars have no G" in card.view.layout[-1].value
