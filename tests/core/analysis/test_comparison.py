import numpy as np
import pandas as pd
import pytest

from mlmoc_core import MlmocError, compare, find_members, read_stars, save_analysis, stored_in
from mlmoc_core.io.catalogues.member_lists import member_list_from_bytes


@pytest.fixture(scope="module")
def result(small):
    return find_members(small)


def listed(table, **options):
    return member_list_from_bytes(table.to_csv(index=False).encode(), "list.csv", **options)


@pytest.mark.parametrize("words", [(True, False), ("SM", "SN"), ("yes", "No"), (0.9, 0.0)])
def test_a_list_that_names_non_members_gives_recovered_and_mislabelled(result, words):
    table = result.stars.table
    member = table.index % 2 == 0
    comparison = compare(result, listed(table[["source_id"]].assign(Member=[words[not m] for m in member])))
    assert len(comparison.both) == (result.member & member).sum()
    assert comparison.n_mislabelled == (result.member & ~member).sum()
    assert f"mislabel {comparison.n_mislabelled} of" in comparison.describe()


def test_a_bare_list_of_ids(result):
    assert len(compare(result, listed(result.stars.table[result.member][["source_id"]])).both) == result.n_members


def test_a_least_probability(result):
    table = result.stars.table[["source_id"]].assign(PMemb=(100 * result.probability).round())
    assert len(compare(result, listed(table, min_probability=0.9)).other.member_rows) == (table["PMemb"] >= 90).sum()


@pytest.mark.parametrize("cells", [["85%", "1%", "", "0%"], [0.85, 0.01, -1, 0], [85, 1, None, 0]])
def test_probabilities_as_people_write_them(cells):
    members = listed(pd.DataFrame({"ra": [1, 2, 3, 4], "dec": 5, "Prob": cells}), min_probability=0.5)
    assert members.identities.positions_deg[0].tolist() == [1, 2, 4]
    assert (members.member.tolist(), members.grades.decided.tolist()) == ([True, False, False], [True, False, True])


def test_a_verdict_column_may_hold_probabilities():
    members = listed(pd.DataFrame({"ra": [1, 2, 3], "dec": 5, "is_member": [0.9, 0, 0.3]}), min_probability=0.5)
    assert (members.member.tolist(), members.grades.decided.tolist()) == ([True, False, False], [True, True, False])


def test_a_saved_comparison_can_take_its_members_from_another_probability(result, tmp_path):
    table = pd.concat([result.stars.table[["source_id"]], pd.DataFrame({"source_id": [2**40, 2**41]})])
    table["PMemb"] = np.resize([0.9, 0.4, 0.0], len(table))
    save_analysis(result, tmp_path / "a.mlmoc", compare(result, listed(table, min_probability=0.8)))
    stored = stored_in(read_stars(tmp_path / "a.mlmoc")).comparison
    assert stored.grades.least == 0.8
    changed, read = stored.from_probability(0.3), compare(result, listed(table, min_probability=0.3)).other
    assert (changed.notes, changed.n_absent) == (read.notes, read.n_absent)
    assert changed.member_rows.tolist() == read.member_rows.tolist() != stored.member_rows.tolist()
    assert changed.non_member_rows.tolist() == read.non_member_rows.tolist()


def test_stars_below_the_least_probability_are_undecided_and_not_mislabelled(result):
    table = result.stars.table[result.member][["source_id"]]
    comparison = compare(result, listed(table.assign(PMemb=np.resize([0.9, 0.4], len(table))), min_probability=0.7))
    assert comparison.n_mislabelled == 0
    assert "mislabel" not in comparison.describe()
    assert f"The {len(table) // 2} between that and 0 are undecided." in comparison.other.notes


def test_ids_of_another_release_are_not_trusted_over_positions_at_its_epoch(result):
    table = result.stars.table[result.member]
    older = pd.DataFrame({"source_id": table["source_id"].to_numpy()[::-1] + 2, "ra": table["ra"]})
    older["dec"] = table["dec"] - 16 * table["pmdec"] / 3.6e6
    older["ra"] -= 16 * table["pmra"] / 3.6e6 / np.cos(np.radians(table["dec"]))
    comparison = compare(result, listed(older))
    assert len(comparison.both) == result.n_members
    assert "moved by -16 yr" in comparison.other.notes[0]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"name": ["a"], "G": [3]}, "needs a column source_id"),
        ({"source_id": [5], "member": ["maybe"]}, "'maybe'"),
        ({"source_id": [5, 6], "PMemb": ["0.5", "#DIV/0!"]}, "'#DIV/0!', which is not a probability"),
        ({"source_id": [5, 6], "P": [3.2, 412.5]}, "'412.5', which is not a probability"),
        ({"source_id": [], "ra": [], "dec": []}, "lists no star"),
    ],
)
def test_a_bad_list_is_refused(table, cause):
    with pytest.raises(MlmocError, match=cause):
        listed(pd.DataFrame(table))
