"""Reading each catalogue of clusters."""

import io

import pandas as pd
import pytest

from mlmoc_core import MlmocError, hunt_reffert, read_catalogue
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.catalogues.layouts import catalogue_from_bytes
from tests.simulated import as_unified, catalogue


def read(table):
    return catalogue_from_bytes(table.to_csv(index=False).encode(), "clusters.csv")


def test_the_real_catalogues_are_told_apart_and_keep_that_when_stored(data):
    names = ("ucc_clusters.csv.gz", "hunt2024_clusters.csv", "globulars.csv")
    joined = read_catalogue(*(data / "reference" / name for name in names))
    again = Catalogue(pd.read_parquet(io.BytesIO(joined.table.to_parquet(index=False))))
    pd.testing.assert_frame_equal(again.table, joined.table)
    cited = [credit.citation.name for credit in again.credits]
    assert cited == ["Perren et al. 2023", "Hunt & Reffert 2024", "Vasiliev & Baumgardt 2021"]
    m67 = again.named(["Messier 67"])
    assert (m67.label, m67.kind, m67.published_by.heading) == ("NGC 2682", "open cluster", "UCC")
    assert m67.properties == {"log_age": 9.55, "extinction_av_mag": 0.13, "mass_msun": 1083}
    assert again.named(["ADS 12696"]).kind == "likely not an open cluster"
    assert again.named(["47 Tuc"]).label_and_kind == "NGC 104 (globular cluster)"


def test_an_age_or_a_mass_of_zero_is_no_value_and_a_duplicate_has_no_type(small):
    entry = read(as_unified(catalogue(small)).assign(**{"Age_[Myr]": 0, "Mass_[Msun]": 0, "P_dup": 0.9}))[0]
    assert (entry.properties, entry.kind) == ({"extinction_av_mag": 0.25}, "")


@pytest.mark.parametrize("column", ["r_50", "Age_[Myr]", "P_dup"])
def test_text_in_a_column_of_numbers_is_refused(small, column):
    with pytest.raises(MlmocError, match=r"clusters\.csv.* holds 'big', which is not a number"):
        read(as_unified(catalogue(small)).assign(**{column: "big"}))


def test_a_users_own_table_is_credited_to_nobody_unless_it_is_said_to_be_theirs(small, tmp_path):
    catalogue(small).to_csv(path := tmp_path / "own.csv", index=False)
    assert [(each.label, each.citation) for each in read_catalogue(path).credits] == [("own.csv", None)]
    assert hunt_reffert(path).label == "Hunt & Reffert 2024"


def test_a_table_that_was_stored_without_its_label_is_hunt_and_refferts(small):
    stored_by_abfcfd4 = catalogue(small).rename(columns=str.lower)
    assert Catalogue(stored_by_abfcfd4)[0].named_by.citation.name == "Hunt & Reffert 2024"
