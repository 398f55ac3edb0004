"""The page on the tails, and the ways to their stars."""

import numpy as np
import pandas as pd
import pytest

from mlmoc_app.cli.main import main
from mlmoc_app.panels.cards import tails as cards
from mlmoc_app.state import opener
from mlmoc_app.state.link import origin_request, read_link
from mlmoc_core import (
    MlmocError,
    Request,
    Settings,
    fetch_stars,
    find_members,
    simulate_survey,
    stars_from_table,
    volume_request,
)
from tests.app.rig import Rig, csv_bytes

pytestmark = pytest.mark.slow


def test_the_button_shows_the_size_and_then_opens_the_volume_with_its_tails(small_volume, monkeypatch):
    asked = []
    monkeypatch.setattr(cards, "count_stars", lambda request, *_: asked.append(request) or 12_345)
    monkeypatch.setattr(opener, "fetch_stars", lambda request, *_: asked.append(request) or small_volume)
    is_near = small_volume.centre.separation_deg(small_volume["ra"], small_volume["dec"]) < 3
    rig = Rig(stars_from_table(small_volume.table[is_near]))
    rig.upload("survey.csv", survey := csv_bytes(simulate_survey(small_volume)))
    card = rig.card("tails", "tail_search")
    rig.enter(rig.control("tails").entry, True)
    assert "too small" in card.verdict.value
    assert "σ). No verdict on tails.<" in rig.page.status.layout[0].value
    rig.click(card.count)
    assert (card.fetch.label, card.count.visible) == ("Download 12,345 stars", False)
    rig.click(card.fetch)
    rig.upload("survey.csv", survey)  # as the browser does, when it is asked for its copy
    assert rig.state.field.stars.joins[0].n_stars > is_near.sum() / 2
    assert "Tails found" in card.verdict.value
    origin, settings = read_link(rig.address[0])
    assert asked == [origin_request(origin)] * 2
    assert asked[0].volume == pytest.approx((125, -20, -17, 3, 4, 12), abs=0.3)
    assert settings.tails
    rig.tab.close()


def test_a_volume_needs_a_near_cluster_and_proper_numbers(small):
    with pytest.raises(MlmocError, match="no cluster to fetch"):
        volume_request(find_members(stars_from_table(small.table.query("simulated_cluster == 0"))))
    for volume in [(1, 2, 3), (10, 95, 0, 0, 2, 0), (10, 10, 0, 0, 0, 0), (10, 10, np.nan, 0, 2, 0)]:
        with pytest.raises(MlmocError, match="A volume needs"):
            fetch_stars(Request("x", volume=volume))
    with pytest.raises(MlmocError, match="not a list of numbers"):
        origin_request({"target": "x", "volume": "1,2); DROP"})


def test_a_folder_of_files_gives_the_members_of_one_file(small_volume, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "sky").mkdir()
    table = small_volume.table
    table[table["dec"] > -21].to_parquet(folder / "north.parquet")  # the two overlap
    table[table["dec"] < -19].rename(columns={"parallax": "Plx", "ra": "RA_ICRS"}).to_csv(folder / "s.csv", index=False)
    (folder / "notes.txt").write_text("Fetched in May.\n")
    main(["run", "sky/", "--tails", "--no-fit-isochrone", "--out", "members.csv"])
    assert "notes.txt is left out" in capsys.readouterr().out
    expected = small_volume.source_id[find_members(small_volume, Settings(tails=True)).member]
    assert set(pd.read_csv("members.csv")["source_id"]) == set(expected)
