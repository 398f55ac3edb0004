"""The same star twice is one star, and two stars are never one."""

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import Angle

from mlmoc_core import MlmocError, find_members, read_stars, stars_from_table
from mlmoc_core.gaia.stars import REQUIRED
from mlmoc_core.io.columns.repeats import repeats


def rounded(table, position_decimals, decimals):
    return table.round(dict.fromkeys(table, decimals) | dict.fromkeys(("ra", "dec"), position_decimals))


def through_sexagesimal(table):
    ra = Angle(table["ra"], "deg").to_string("hour", sep=":", precision=1)
    dec = Angle(table["dec"], "deg").to_string(sep=":", precision=0)
    return pd.DataFrame(stars_from_table(rounded(table, 9, 2).assign(ra=ra, dec=dec)).values)[table.columns]


COPIES = {
    "three decimals": lambda t: rounded(t, 8, 3),
    "positions to five": lambda t: rounded(t, 5, 3),
    "positions to four": lambda t: rounded(t, 4, 2),
    "one decimal": lambda t: rounded(t, 4, 1),
    "rounded twice": lambda t: rounded(rounded(t, 6, 4), 5, 3),
    "six figures": lambda t: t.map(lambda value: float(f"{value:.6g}")),
    "single precision": lambda t: t.astype("float32"),
    "rounded, in single precision": lambda t: rounded(t, 4, 2).astype("float32"),
    "sexagesimal": through_sexagesimal,
    "five columns": lambda t: t[list(REQUIRED)],
    "another epoch and G": lambda t: rounded(t, 7, 4).eval("dec = dec + 2e-4\nphot_g_mean_mag = phot_g_mean_mag + 0.5"),
}


@pytest.fixture
def table(small):
    return small.table[[*REQUIRED, "parallax_error", "phot_g_mean_mag", "bp_rp"]]


def kept(table):
    stars = stars_from_table(table)
    return pd.DataFrame(stars.values).iloc[stars.usable_rows].reset_index(drop=True)


@pytest.mark.parametrize("copy", COPIES)
def test_the_better_copy_stays_in_any_order(table, copy):
    joined = pd.concat([COPIES[copy](table[::2]), table])
    for rows in (joined, joined.sample(frac=1, random_state=0)):
        pd.testing.assert_frame_equal(kept(rows), kept(table), check_exact=True)


def test_copies_on_either_side_of_ra_zero_are_one_star(table):
    table = table.assign(ra=359.99999)[:1]
    assert len(kept(pd.concat([table, rounded(table, 4, 2)]))) == 1


def pair(**second):
    first = {"ra": 10.123, "dec": 20.456, "parallax": 1.2, "pmra": 3.4, "pmdec": -5.6, "phot_g_mean_mag": 12.31}
    return pd.DataFrame([first | {"source_id": 128}, first | {"source_id": 128} | second])


@pytest.mark.parametrize("second", [{"source_id": 256}, {"phot_g_mean_mag": 14.72}, {"ra": 10.124}, {"pmra": 3.5}])
def test_a_binary_in_a_coarse_table_is_two_stars_if_anything_tells_them_apart(second):
    assert len(kept(pair(**second).drop(columns=[] if "source_id" in second else "source_id"))) == 2


def test_a_coarse_row_that_fits_both_stars_of_a_binary_does_not_join_them():
    binary = pair(ra=10.12331, pmra=3.4371).drop(columns=["source_id", "phot_g_mean_mag"])
    binary.loc[0, ["ra", "pmra"]] = 10.12281, 3.3822
    binary[["dec", "parallax", "pmdec"]] += 1e-4 * np.pi
    assert kept(pd.concat([rounded(binary[:1], 3, 1), binary]))["pmra"].tolist() == [3.3822, 3.4371]


def test_one_id_is_one_star_only_at_one_place():
    assert len(kept(pair(pmra=3.9, ra=10.1235))) == 1
    assert len(kept(pair(pmra=3.9, ra=10.2))) == 2


def test_a_copy_with_a_filler_is_the_worse_one(table):
    joined = pd.concat([table.assign(bp_rp=-99.0), table])
    pd.testing.assert_frame_equal(kept(joined), kept(table))


def test_m67_with_half_of_its_stars_again_has_the_same_members(field):
    table = pd.DataFrame(field("m67.csv").values)
    twice = stars_from_table(pd.concat([table, rounded(table[table["ra"] > table["ra"].median()], 8, 3)]))
    assert find_members(twice).n_members == find_members(stars_from_table(table)).n_members


def test_no_real_file_loses_a_star_without_its_ids(data):
    n_checked = 0
    for path in (path for folder in ("fields", "hard", "odd", "properties") for path in (data / folder).iterdir()):
        try:
            stars = read_stars(path)
        except MlmocError:
            continue
        if stars.source_id is not None:
            n_checked += 1
            for values in (
                stars.values,
                {name: stars[name].round(4 if name in ("ra", "dec") else 2) for name in REQUIRED},
            ):
                assert stars.source_id[~repeats(values, None)].nunique() == stars.source_id.nunique(), path.name
    assert n_checked > 25
