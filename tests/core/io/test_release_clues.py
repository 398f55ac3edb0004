"""A table with clues to several releases."""

import pytest

from mlmoc_core import read_member_list, read_stars, stars_from_table
from mlmoc_core.gaia.stars import REQUIRED

OLD, NEW = 2**40, 2**41


@pytest.mark.parametrize(
    ("columns", "release", "source_id", "is_noted"),
    [
        ({"GaiaDR2": OLD}, "DR2", OLD, False),
        ({"GaiaDR2": OLD, "dr3_source_id": NEW}, "DR3", NEW, True),
        ({"source_id_edr3": NEW, "source_id_dr2": OLD}, "EDR3", NEW, True),
        ({"GaiaEDR3": NEW, "GaiaDR3": NEW}, "DR3", NEW, False),
        ({"GaiaDR2": OLD, "GaiaDR3": NEW, "ref_epoch": 2015.5}, "DR2", OLD, True),
        ({"GaiaDR2": OLD, "GaiaDR3": NEW, "teff_val": 5800.0}, "DR2", OLD, True),
        ({"GaiaDR2": OLD, "ref_epoch": 2016.0}, "DR3", OLD, True),
        ({"source_id": NEW, "dr2_source_id": OLD}, None, NEW, False),
        ({"source_id": OLD, "source_id_edr3": NEW, "ref_epoch": 2015.5}, "DR2", OLD, False),
        ({"source_id": NEW, "ref_epoch": 2016.0}, None, NEW, False),
        ({"source_id": NEW, "DR3Name": f"Gaia DR3 {NEW}"}, "DR3", NEW, False),
    ],
)
def test_the_ids_are_those_of_the_release_of_the_values(small, columns, release, source_id, is_noted):
    stars = stars_from_table(small.table[list(REQUIRED)][:1].assign(**columns))
    assert (stars.release, stars.source_id[0]) == (release, source_id)
    assert any("--gaia-release" in note for note in stars.notes) == is_noted


def test_the_users_choice_of_ids_stands(small):
    table = small.table[list(REQUIRED)][:1].assign(GaiaDR2=OLD, GaiaDR3=NEW)
    assert stars_from_table(table, columns={"source_id": "GaiaDR2"}).source_id[0] == OLD


def test_a_rotation_sample_with_ids_of_two_releases_is_of_dr3(data):
    path = data / "hard" / "ngc3532_rotators.csv"
    stars = read_stars(path)
    assert stars.release == "DR3"
    assert "DR3" in [column.release for column in read_member_list(path).identities.id_columns]
    assert stars.source_id.tolist() == stars.table["dr3_source_id"].tolist()


def test_group_x_names_no_release_and_each_star_counts_once(data):
    stars = read_stars(data / "hard" / "group_x.csv")
    assert stars.release is None
    assert (~stars.repeated).sum() == stars.source_id.nunique()
