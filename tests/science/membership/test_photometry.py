"""The colour-magnitude diagram as evidence, and the flags on odd photometry."""

import numpy as np
import pytest

from mlmoc_core import Pipeline, Settings, SimulatedCluster, Study, find_members, member_table, simulate_field
from tests.science.fields import calibration, f1_score, plain

PHOTOMETRY = Settings().updated({"use_photometry": True})


def test_photometry_sharpens_the_planted_lists(planted_cases):
    results = [(pipeline.run(PHOTOMETRY), truth) for pipeline, truth in planted_cases]
    assert np.mean([f1_score(result.member, truth) for result, truth in results]) >= 0.95
    assert np.mean([calibration(np.nan_to_num(result.probability), truth) for result, truth in results]) <= 0.033


@pytest.mark.parametrize("settings", [Settings(), PHOTOMETRY], ids=["astrometry", "photometry"])
@pytest.mark.parametrize("band", [(0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.01)])
def test_in_each_band_of_probability_that_share_are_members(planted_cases, settings, band):
    probability = np.concatenate([pipeline.run(settings).probability for pipeline, _ in planted_cases])
    truth = np.concatenate([truth for _, truth in planted_cases])
    inside = (probability >= band[0]) & (probability < band[1])
    expected = probability[inside].mean()
    by_chance = np.sqrt(expected * (1 - expected) / inside.sum())
    assert inside.sum() > 50
    assert truth[inside].mean() == pytest.approx(expected, abs=0.02 + 2.5 * by_chance)


def test_m67_keeps_its_blue_stragglers(field):
    stars = field("m67.csv")
    pipeline = Pipeline(stars)
    stragglers = pipeline.run().member & (stars["bp_rp"] < 0.6) & (stars["phot_g_mean_mag"] < 12.6)
    assert stragglers.sum() >= 8
    assert pipeline.run(PHOTOMETRY).member[stragglers].all()


def test_praesepe_keeps_its_white_dwarfs_and_flags_them(field):
    stars = field("praesepe.csv")
    pipeline = Pipeline(stars)
    dwarfs = np.flatnonzero(pipeline.run().member & (stars["bp_rp"] < 0.4) & (stars["phot_g_mean_mag"] > 17))
    assert len(dwarfs) >= 10
    result = pipeline.run(PHOTOMETRY)
    assert result.member[dwarfs].all()
    assert set(dwarfs) <= set(Study(result).photometric_flags.white_dwarf_candidate)
    assert len(Study(result).photometric_flags.white_dwarf_candidate) <= len(dwarfs) + 3


def test_by_default_colours_change_no_probability(small):
    shuffled = plain(small, bp_rp=np.random.default_rng(0).permutation(small["bp_rp"]))
    np.testing.assert_array_equal(find_members(shuffled).probability, find_members(small).probability)


def test_the_switch_does_not_refit(small):
    pipeline = Pipeline(small)
    before, after = pipeline.run(), pipeline.run(PHOTOMETRY)
    assert after.reference.reasons.sigmas is before.reference.reasons.sigmas
    assert not np.array_equal(before.probability, after.probability)


def test_a_file_without_colours_says_that_they_were_not_used(small):
    result = find_members(plain(small, bp_rp=np.full(len(small), np.nan)), PHOTOMETRY)
    assert result.detected
    assert any("use_photometry changes nothing" in note for note in result.notes)
    assert "off_sequence" not in member_table(result)


def test_odd_photometry_is_flagged_in_the_table_and_ordinary_members_are_not():
    stars = simulate_field([SimulatedCluster(800)], n_field_stars=2000)
    g_mag, colour = stars["phot_g_mean_mag"], stars["bp_rp"].copy()
    members = find_members(stars).member & (stars.table["simulated_cluster"] == 1)
    blue, red, blended = np.flatnonzero(members & (abs(g_mag - 16) < 0.5))[:3]
    dwarf = np.flatnonzero(members & (g_mag > 20))[0]
    colour[[blue, red, dwarf]] = colour[blue] - 0.5, colour[red] + 0.9, 0.1
    # BP and RP of a usual flux excess, and half a magnitude brighter in one star.
    excess = np.polyval([-0.005879, 0.049255, 0.011464, 1.162004], colour)
    rp_mag = g_mag - 2.5 * np.log10(excess / (10 ** (-0.4 * (colour + 0.3489)) + 10 ** (-0.4 * 0.9395)))
    rp_mag[blended] -= 0.5
    result = find_members(plain(stars, bp_rp=colour, phot_rp_mean_mag=rp_mag, phot_bp_mean_mag=rp_mag + colour))
    table = member_table(result, all_stars=True)
    assert np.flatnonzero(table["off_sequence"] & members & (g_mag < 20)).tolist() == sorted([blue, red])
    assert np.flatnonzero(table["white_dwarf_candidate"] & members).tolist() == [dwarf]
    assert np.flatnonzero(table["unreliable_colour"] & (rp_mag + colour < 20.3)).tolist() == [blended]
    assert table["unreliable_colour"][result.member & (rp_mag + colour > 20.3)].all()
