"""Files as archives and astronomers saved them."""

import pytest

from mlmoc_core import MlmocError, find_members, read_stars


@pytest.mark.parametrize(
    ("name", "n_rows", "note"),
    [
        ("formats/esa_cone_search.json", 50, "exactly 50 rows"),
        ("formats/esa_dr3_top5_no_extension", 5, ""),
        ("formats/esa_user_download.ecsv.gz", 1, ""),
        ("formats/stilts_vizier_dr3_resaved.vot", 50, "OVERFLOW"),
        ("formats/vizier_xmatch_gaia.vot.gz", 18, ""),
        ("odd/ngc2516_crossmatch.dat", 1254, "no readable Gaia id: 16"),
        ("odd/ngc6913_vizier.tsv", 1596, "3 tables"),
    ],
)
def test_read(data, name, n_rows, note):
    stars = read_stars(data / name)
    assert len(stars) == n_rows
    assert stars.source_id.min() > 2**32
    assert note in " ".join(stars.notes)


def test_one_star_reads_alike_in_four_formats(data):
    first, *others = (read_stars(data / f"formats/esa_dr3_full.{end}") for end in ("csv", "ecsv", "fits", "vot"))
    for stars in others:
        assert stars.source_id[0] == first.source_id[0]
        assert {n: v[0] for n, v in stars.values.items()} == pytest.approx({n: v[0] for n, v in first.values.items()})


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("formats/esa_three_columns.csv", "no column for parallax, pmra, pmdec"),
        ("formats/tap_overflow_minimal.xml", "no column for ra"),
        ("formats/tap_rows_then_error.vot", "Maximum execution time"),
        ("formats/vizier_server_error.xml", "server reported an error"),
        ("odd/m67_no_proper_motions.csv", "no column for pmra, pmdec"),
        ("odd/ngc2527_no_radec.xml", "no column for ra, dec"),
    ],
)
def test_refused(data, name, cause):
    with pytest.raises(MlmocError, match=cause):
        read_stars(data / name)


def test_a_file_of_members_alone_gives_its_cluster(data):
    result = find_members(read_stars(data / "odd/m67_members_only.csv"))
    assert result.detected
    assert result.means.pmra_mas_yr == pytest.approx(-10.965, abs=0.05)
    assert result.n_members > 0.7 * len(result.stars)
