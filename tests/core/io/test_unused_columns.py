import pytest

from mlmoc_app.cli.main import main
from mlmoc_core import ColumnError, read_stars, stars_from_table
from mlmoc_core.io.tables import with_columns


def test_a_column_that_is_left_unused_stays_so_in_a_saved_analysis_and_under_other_choices(small, tmp_path):
    small.table.to_csv(file := tmp_path / "field.csv", index=False)
    assert main(["run", str(file), "--column", "ruwe=", "--save", str(tmp_path / "a.mlmoc")]) == 0
    saved = read_stars(tmp_path / "a.mlmoc")
    assert "ruwe" in saved.table
    assert not saved.has("ruwe")
    without_ids = with_columns(saved, {"source_id": ""})
    assert (without_ids.has("ruwe"), without_ids.source_id) == (False, None)
    assert with_columns(saved, {"ruwe": "ruwe"}).has("ruwe")


def test_a_needed_column_cannot_be_left_unused(small):
    with pytest.raises(ColumnError, match="no column for parallax"):
        stars_from_table(small.table, columns={"parallax": ""})
