import numpy as np


def press(rig, *keys):
    for key in keys:
        rig.page.stars.table.press(key)
        rig.rest()


def test_the_table_lists_the_members_with_exact_ids_and_the_likeliest_first(rig, small):
    table, result = rig.page.stars.table.table.value, rig.state.result
    assert sorted(table.index) == sorted(result.member_rows)
    assert table["score"].is_monotonic_decreasing
    assert table["source_id"].tolist() == [str(each) for each in small.source_id[table.index]]


def test_the_table_shows_which_picked_stars_are_members(rig):
    rows = rig.state.field.stars.usable_rows[::3]
    rig.do(rig.state.pick, rows)
    table = rig.page.stars.table.table.value
    assert len(table) == len(rows)
    assert np.array_equal(table["member"] == "●", rig.state.result.member[table.index])
    assert set(table["member"]) == {"●", "○"}


def test_vetting_by_keyboard_keeps_the_tables_place(rig):
    table, members = rig.page.stars.table.table, rig.state.result.n_members
    order = table.value.index.tolist()
    press(rig, "ArrowDown", "PageDown", "ArrowDown", "r")
    place = table.page_size + 1
    assert (table.value.index.tolist(), table.page, table.selection) == (order, 2, [place])
    assert (table.value["member"].iloc[place], rig.state.result.n_members) == ("▼", members - 1)
    press(rig, "ArrowDown", "r", "ArrowUp", "a")
    assert rig.state.result.edited_rows[1].tolist() == [order[place + 1]]
    press(rig, "u", "u", "u", "End")
    assert (rig.state.result.n_members, rig.state.selected.tolist()) == (members, order[-1:])


def test_the_keys_follow_the_users_sorting(rig, small):
    rig.page.stars.table.table.sorters = [{"field": "phot_g_mean_mag", "dir": "asc"}]
    press(rig, "ArrowDown")
    assert small["phot_g_mean_mag"][rig.state.selected] == small["phot_g_mean_mag"][rig.state.result.member_rows].min()


def test_stepping_through_a_pick_keeps_its_list(rig):
    rig.do(rig.state.pick, rows := np.sort(rig.state.field.stars.usable_rows[:30]))
    press(rig, "ArrowDown", "ArrowDown")
    assert len(rig.state.selected) == 1
    assert sorted(rig.page.stars.table.table.value.index) == rows.tolist()


def test_a_rerun_keeps_the_page_and_the_selected_star(rig):
    table = rig.page.stars.table.table
    press(rig, "ArrowDown", "PageDown")
    star = rig.state.selected[0]
    rig.enter(rig.control("member_probability").entry, 0.2)
    assert (table.page, table.value.index[table.selection].tolist()) == (2, [star])


def test_no_button_moves_or_changes_its_label(rig):
    def buttons():
        return [(button.label, button.visible) for button in rig.page.stars.buttons.values()]

    before = buttons()
    for keys in (["ArrowDown"], ["r"], ["u"], ["Escape"]):
        press(rig, *keys)
        assert buttons() == before


def test_hdbscans_score_is_not_headed_p(rig):
    assert rig.page.stars.table.table.titles["score"] == "P"
    rig.enter(rig.page.sidebar.method.method, "hdbscan")
    assert rig.page.stars.table.table.titles["score"] == "Strength"


def test_a_key_that_comes_before_the_table_has_caught_up_stays_within_the_pick(rig):
    rows = np.flatnonzero(~rig.state.result.member & rig.state.field.stars.is_usable)[:5]
    rig.state.act(lambda: rig.state.pick(rows))
    press(rig, "ArrowDown")
    assert len(rig.state.selected) == 1
    assert rig.state.selected[0] in rows
