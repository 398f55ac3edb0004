"""The reason for one star's probability, its cluster in a folder, and its place in a list of targets."""

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.time import Time
from astropy.units import deg, mas, yr

from mlmoc_core import (
    MlmocError,
    Settings,
    explain,
    find_members,
    join,
    open_search,
    run_batch,
    simulate_survey,
    stars_from_table,
    target_list,
    which_cluster,
)


def test_the_terms_multiply_to_the_probability(small):
    result = find_members(join(small, simulate_survey(small)), Settings(use_photometry=True, use_velocities=True))
    explanations = [explain(result, small.source_id[row]) for row in result.fit.rows[::5]]
    for each in explanations:
        odds = np.prod(list(each.terms.values()) or 0)
        assert odds / (1 + odds) == pytest.approx(each.probability, abs=1e-6)
    assert {name for each in explanations for name in each.terms} == {
        "prior",
        "astrometry",
        "colour",
        "radial velocity",
        "[Fe/H]",
    }


def test_a_star_in_the_tails_is_explained_in_space(small_volume):
    result = find_members(small_volume, Settings(tails=True))
    row = np.flatnonzero(result.member & ~result.without_tails.member)[0]
    assert "in the tails or the corona" in explain(result, small_volume.source_id[row]).describe()


@pytest.mark.parametrize(
    ("change", "settings", "reason"),
    [
        ({"pmra": np.nan}, {}, "It has no pmra"),
        ({"pmra": 40.0}, {}, "does not pass the proper-motion window"),
        ({"parallax": 30.0}, {}, "does not pass the parallax window"),
        ({"phot_g_mean_mag": 19.5}, {"max_g_mag": 19}, 'does not pass the cut "G ≤ 19"'),
        ({"parallax": -1.0}, {"method": "mlmoc"}, 'does not pass the cut "Parallax ≥ 0"'),
    ],
)
def test_a_star_with_no_probability_has_a_reason(small, change, settings, reason):
    table, row = small.table.copy(), find_members(small).member_rows[0]
    table.loc[row, list(change)] = list(change.values())
    explanation = explain(find_members(stars_from_table(table), Settings(**settings)), small.source_id[row])
    assert not explanation.probability > 0
    assert reason in explanation.describe()


def test_a_star_is_found_by_its_designation_or_by_its_position_at_either_epoch(small):
    table = small.table.copy()
    table.loc[7, "pmra"] = 400
    result = find_members(stars_from_table(table))
    now = SkyCoord(*table.loc[7, ["ra", "dec"]], unit="deg")
    then = now.spherical_offsets_by(-16 * 400 * mas, -16 * table.loc[7, "pmdec"] * mas)
    for text in (f"Gaia DR3 {small.source_id[7]}", now.to_string(precision=5), then.to_string("hmsdms", sep=":")):
        assert explain(result, text).row == 7
    for text, message in (("10 10", "no star within 2″"), ("M67", "names no star"), (10**18, "no star with the id")):
        with pytest.raises(MlmocError, match=message):
            explain(result, text)


def test_a_search_says_which_cluster_a_star_is_in(searched):
    star = open_search(searched).members.iloc[-1]
    for text in (star["source_id"], f"{star['ra']} {star['dec']}"):
        found = which_cluster(searched, text)
        assert found[["cluster", "probability"]].to_numpy().tolist() == [[star["cluster"], star["probability"]]]
    assert which_cluster(searched, "10 10").empty


@pytest.mark.filterwarnings("ignore:ERFA")
def test_targets_are_where_astropy_moves_them(small):
    targets = target_list(find_members(small), date="2046-01-01").frame
    stars = small.table.set_index("source_id").loc[targets["source_id"]]
    motion = {"pm_ra_cosdec": stars["pmra"].to_numpy() * mas / yr, "pm_dec": stars["pmdec"].to_numpy() * mas / yr}
    start = SkyCoord(stars["ra"].to_numpy() * deg, stars["dec"].to_numpy() * deg, obstime=Time("J2016"), **motion)
    expected = start.apply_space_motion(Time("J2046"))
    assert SkyCoord(targets["ra"], targets["dec"], unit="deg").separation(expected).max() < 1 * mas
    assert (
        SkyCoord(targets["ra_hms"], targets["dec_dms"], unit=("hourangle", "deg")).separation(expected).max() < 15 * mas
    )
    assert targets["phot_g_mean_mag"].is_monotonic_increasing


def test_a_bright_neighbour_is_flagged_and_its_lack_is_claimed_only_of_an_uncut_file(small):
    rows = find_members(small).member_rows
    rows = rows[np.argsort(small["phot_g_mean_mag"][rows])][:3]
    near = small.table.iloc[rows[:2]].assign(source_id=[1_000_001, 1_000_002], pmra=np.nan)
    near = near.assign(dec=near["dec"] + 3 / 3600, phot_g_mean_mag=near["phot_g_mean_mag"] + [1, 3])
    table = pd.concat([small.table, near], ignore_index=True)
    targets = target_list(find_members(stars_from_table(table)), rows, "2016-01-01").frame
    assert targets["bright_neighbour"].tolist() == [True, False, False]
    assert targets["neighbour_arcsec"][0] == 3
    cut = target_list(find_members(stars_from_table(table[table["parallax"] > 0.7]))).frame
    assert cut["bright_neighbour"].dropna().all()


def test_a_batch_refuses_an_id_of_another_release(small, scheduler, tmp_path):
    small.table.to_csv(path := tmp_path / "field.csv", index=False)
    run_batch([path], out := tmp_path / "out", Settings(gaia_release="DR3", fit_isochrone=False), scheduler=scheduler)
    star = small.source_id[find_members(small).member_rows[0]]
    assert len(which_cluster(out, f"Gaia EDR3 {star}")) == 1
    with pytest.raises(MlmocError, match="That id is of DR2, and these stars are of DR3"):
        which_cluster(out, f"Gaia DR2 {star}")


def test_a_batch_of_two_releases_looks_in_the_lists_of_the_ids_own(small, scheduler, tmp_path):
    for release in ("DR2", "DR3"):
        small.table.to_csv(path := tmp_path / f"{release}.csv", index=False)
        settings = Settings(gaia_release=release, fit_isochrone=False)
        run_batch([path], out := tmp_path / "out", settings, scheduler=scheduler)
    star = small.source_id[find_members(small).member_rows[0]]
    for release in ("DR2", "DR3"):
        assert which_cluster(out, f"Gaia {release} {star}")["cluster"].tolist() == [release]
