import numpy as np
import pytest

from mlmoc_core import Settings, find_members, member_table, stars_from_table, with_edit


@pytest.mark.parametrize("dropped", [[], ["source_id"]])
def test_edits_are_marked_and_survive_other_settings_and_row_order(small, dropped):
    stars = stars_from_table(small.table.drop(columns=dropped))
    result = find_members(stars)
    inside, outside = result.member_rows[:3], np.flatnonzero(~result.member)[:2]
    settings = with_edit(with_edit(Settings(), stars, inside, False), stars, outside, True)
    assert find_members(stars, settings).n_members == result.n_members - 1

    settings = Settings().updated_from_toml(settings.to_toml()).updated({"method": "mlmoc"})
    table = member_table(find_members(stars_from_table(stars.table[::-1]), settings), all_stars=True)[::-1]
    assert table.iloc[inside][["tier", "member"]].to_numpy().tolist() == [["removed", False]] * 3
    assert table.iloc[outside][["tier", "member"]].to_numpy().tolist() == [["added", True]] * 2
    assert with_edit(settings, stars, np.r_[inside, outside], None) == Settings(method="mlmoc")


def test_an_edit_takes_numpys_truth_values(small):
    rows = np.arange(2)
    assert len(with_edit(Settings(), small, rows, np.True_).added) == 2
    assert len(with_edit(Settings(), small, rows, np.False_).removed) == 2


def test_an_edit_that_names_no_star_is_noted(small):
    assert "name no star" in find_members(small, Settings().updated({"added": [12345, "x y"]})).notes[-1]


def test_moving_marks_only_the_stars_whose_membership_changes(small):
    result = find_members(small)
    inside, outside = result.member_rows[:3], np.flatnonzero(~result.member)[:2]
    both = np.r_[inside, outside]
    removed = find_members(small, result.moving(both, False))
    assert [sorted(rows) for rows in removed.edited_rows] == [[], sorted(inside)]
    added = find_members(small, removed.moving(both, True))
    assert [sorted(rows) for rows in added.edited_rows] == [sorted(outside), []]
    assert added.moving(both, None) == Settings()


def test_edits_hold_when_the_column_of_ids_is_named_later(small):
    table = small.table.rename(columns={"source_id": "number"})
    bare, named = stars_from_table(table), stars_from_table(table, columns={"source_id": "number"})
    rows = find_members(bare).member_rows[:3]
    result = find_members(named, with_edit(Settings(), bare, rows, False))
    assert sorted(result.edited_rows[1]) == sorted(rows)
    assert result.moving(rows, True) == Settings()
