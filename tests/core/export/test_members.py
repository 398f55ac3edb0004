import json

import numpy as np
import pandas as pd
import pytest
from astropy.io import votable
from astropy.table import Table

from mlmoc_core import MlmocError, Settings, find_members, member_table, read_stars, stars_from_table, write_members
from mlmoc_core.io.formats.names import FORMATS


@pytest.fixture(scope="module")
def result(small):
    ids = small.table["source_id"].astype("Int64").mask(small.table.index % 50 == 0)
    table = small.table.assign(source_id=ids, remark="naïve, 'quoted'")
    return find_members(stars_from_table(table), Settings().updated({"max_g_mag": 19.5}))


@pytest.mark.parametrize("extension", FORMATS)
def test_every_format_reads_back_with_exact_ids_and_the_same_members(result, extension, tmp_path):
    write_members(result, path := tmp_path / f"all.{extension}", all_stars=True)
    back = read_stars(path)
    pd.testing.assert_series_equal(back.source_id, result.stars.source_id, check_names=False)
    np.testing.assert_array_equal(back.table["probability"].to_numpy(float, na_value=np.nan), result.probability)
    assert back.table["member"].tolist() == result.member.tolist()
    assert set(result.stars.table) < set(back.table)
    assert find_members(back, result.settings).member.tolist() == result.member.tolist()


@pytest.mark.parametrize("extension", ["csv", "ecsv", "fits", "vot"])
def test_astropy_reads_the_members(result, extension, tmp_path):
    write_members(result, path := tmp_path / f"members.{extension}")
    table = Table.read(path)
    assert table["source_id"].filled(0).tolist() == result.stars.source_id[result.member].fillna(0).tolist()
    assert table["probability"].tolist() == result.probability[result.member].tolist()
    if extension != "csv":
        meta = table.meta if extension != "vot" else {info.name: info.value for info in votable.parse(path).infos}
        assert table["pmra"].unit == "mas/yr"
        assert meta["CREATOR"].startswith("mlmoc ")
        assert Settings().updated(json.loads(meta["SETTINGS"])) == result.settings


def test_an_input_column_is_never_overwritten(small):
    table = member_table(find_members(stars_from_table(small.table.assign(probability=0.123))))
    assert (table["probability_input"] == 0.123).all()
    assert table["probability"].min() >= 0.2


def test_formulas_stay_text_in_a_spreadsheet(small, tmp_path):
    table = small.table.assign(**{"=head": "=1+1", "angle": "-12:30:00"})
    write_members(find_members(stars_from_table(table)), path := tmp_path / "members.csv")
    assert pd.read_csv(path).loc[0, ["'=head", "angle"]].tolist() == ["'=1+1", "-12:30:00"]


def test_an_unknown_extension_is_refused(result, tmp_path):
    with pytest.raises(MlmocError, match=r"End it in \.csv"):
        write_members(result, tmp_path / "members.xlsx")
