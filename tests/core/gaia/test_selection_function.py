"""What a file's stars say of how they were chosen."""

import json

import numpy as np
import pytest
from scipy.stats import norm

from mlmoc_core import Settings, SimulatedCluster, Study, find_members, simulate_field, stars_from_table, summarise
from mlmoc_core.export.prose import methods_paragraph
from mlmoc_core.gaia.selection_text import describe_selection
from mlmoc_core.models.region import simulate_region
from mlmoc_core.support.robust import mean_before_cuts


@pytest.fixture(scope="module")
def table():
    return simulate_field([SimulatedCluster(400)], n_field_stars=4000, seed=3).table


def described(table):
    return " ".join(describe_selection(stars_from_table(table).selection, "file"))


def test_an_uncut_field_and_an_uncut_list_show_no_cut(table):
    assert described(table) == described(table[table["simulated_cluster"] == 1]) == ""


@pytest.mark.parametrize(
    ("cut", "words"),
    [
        ("phot_g_mean_mag > 12", "G ≥ 12.0"),
        ("phot_g_mean_mag < 18", "G ≤ 18.0"),
        ("13 < phot_g_mean_mag < 19", "G from 13.0 to 19.0"),
        ("bp_rp > 0.9", "BP − RP ≥ 0.90"),
        ("bp_rp < 1.5", "BP − RP ≤ 1.50"),
        ("0.5 < parallax < 1.5", "parallax from 0.50 to 1.50 mas"),
        ("parallax > 5 * parallax_error", "parallax / error ≥ 5"),
        ("pmra_error < 0.2", "pmra error ≤ 0.2 mas/yr"),
        ("ruwe < 1.4", "RUWE ≤ 1.40"),
        ("(pmra + 10.97) ** 2 + (pmdec + 2.91) ** 2 < 0.3 ** 2", "a range of proper motion"),
        ("abs(pmra + 5) < 8 and abs(pmdec + 3) < 4", "a range of proper motion"),
    ],
)
def test_each_cut_is_found_where_it_was_made(table, cut, words):
    assert words in described(table.query(cut))


def test_magnitudes_that_were_clipped_are_no_cut(table):
    assert described(table.assign(phot_g_mean_mag=np.maximum(table["phot_g_mean_mag"], 11 + table.index / 1e7))) == ""
    assert described(simulate_field().table) == ""


def test_it_says_where_photometry_is_missing(table):
    patchy = table.assign(bp_rp=table["bp_rp"].mask(table["ra"] > table["ra"].median()))
    assert described(patchy) == "G or BP − RP is missing for 50% of its stars, mostly in the east."
    assert described(table.assign(bp_rp=table["bp_rp"].mask(table.index % 2 == 0))).endswith("of its stars.")


def test_the_notes_the_summary_and_the_methods_paragraph_state_it(table):
    study = Study(find_members(stars_from_table(table.query("phot_g_mean_mag > 15 and ruwe < 1.4"))))
    summary, sentence = summarise(study), "The file ends abruptly, as if cut to: G ≥ 15.0; RUWE ≤ 1.40."
    assert sentence in summary["notes"]
    assert sentence in methods_paragraph(study)
    selection = json.loads(json.dumps(summary["selection"], allow_nan=False))
    assert selection["g_mag"]["is_cut_below"]
    assert selection["g_mag"]["least"] == pytest.approx(15, abs=0.02)
    assert selection["greatest_ruwe"] == pytest.approx(1.4, abs=0.01)
    assert selection["radius_deg"] == pytest.approx(1, abs=0.02)


def test_a_list_is_read_from_its_members_alone(table):
    marked = table.assign(member=(table["simulated_cluster"] == 1) & (table["phot_g_mean_mag"] > 14.9))
    result = find_members(stars_from_table(marked), Settings(method="listed"))
    assert result.selection.g_mag.is_cut_below
    assert result.selection_notes[0].startswith("The list ends abruptly, as if cut to: G ≥ 1")
    assert not result.stars.selection.g_mag.is_cut_below


@pytest.mark.parametrize(("lowest", "highest"), [(-np.inf, np.inf), (0.9, np.inf), (1.05, np.inf), (0.8, 1.05)])
def test_a_mean_is_put_back_where_it_was_before_a_cut(lowest, highest):
    values = norm.ppf((np.arange(4000) + 0.5) / 4000, 1, 0.1)
    kept = values[(values > lowest) & (values < highest)]
    centre, widening = mean_before_cuts(kept.mean(), *(np.full(len(kept), each) for each in (0.1, lowest, highest)))
    assert centre == pytest.approx(1, abs=0.002)
    assert widening == pytest.approx(0.1 / kept.std(), rel=0.02)


def test_a_simulated_region_has_no_note_on_gaps_though_its_brightest_stars_share_one_error():
    assert simulate_region().notes == ()
