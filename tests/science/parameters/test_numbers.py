"""The numbers beside a list are true of it, and agree with each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlmoc_core import (
    Pipeline,
    Settings,
    SimulatedCluster,
    Study,
    find_members,
    member_table,
    simulate_field,
    summarise,
    with_edit,
)
from mlmoc_core.analysis.validation.quality import expected_quality, true_quality
from mlmoc_core.export.parameters import parameter_rows
from mlmoc_core.export.prose import methods_paragraph
from mlmoc_core.export.report import report_bytes
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.sky.geometry import SkyPoint
from tests.conftest import simulated_and
from tests.science.fields import plain
from tests.searching import SEARCHING_METHODS


@pytest.mark.parametrize(
    "change",
    [{"member_probability": threshold} for threshold in (0.1, 0.5, 0.9)] + [{"method": "mlmoc"}, {"method": "hdbscan"}],
    ids=str,
)
def test_contamination_is_within_3_points_of_the_truth_and_its_error_is_honest(planted_cases, change):
    misses, errors = [], []
    for pipeline, truth in planted_cases:
        if (result := pipeline.run(Settings().updated(change))).detected:
            stated = Study(result).contamination
            misses.append(stated.value - (1 - truth[result.member_rows].mean()))
            errors.append(stated.error)
    assert np.mean(np.abs(misses)) < 0.03
    assert 0.55 < np.median(np.abs(misses) / errors) / 0.674 < 1.8


@simulated_and("m67.csv")
def test_a_lower_threshold_adds_no_more_field_stars_than_stars(any_field):
    pipeline = Pipeline(any_field)
    strict, loose = (summarise(pipeline.run(Settings().updated({"member_probability": p}))) for p in (0.5, 0.1))
    gained = loose["contamination"] * loose["n_members"] - strict["contamination"] * strict["n_members"]
    assert 0.5 < gained / (loose["n_members"] - strict["n_members"]) < 0.9


@pytest.mark.parametrize("method", SEARCHING_METHODS)
@pytest.mark.parametrize("limit", [{"radius_arcmin": 8}, {"max_g_mag": 15}], ids=str)
def test_completeness_counts_what_a_limit_cuts_off(method, limit):
    result = find_members(simulate_field(n_field_stars=4000), Settings().updated({"method": method, **limit}))
    assert expected_quality(result).completeness == pytest.approx(true_quality(result).completeness, abs=0.03)
    assert expected_quality(result).completeness < 0.45


def test_a_star_added_by_hand_does_not_move_the_means(small):
    pipeline = Pipeline(small)
    nearest = np.array([np.argmax(small["parallax"])])
    edited = pipeline.run(with_edit(Settings(), small, nearest, True))
    assert edited.means.mean == pytest.approx(pipeline.run().means.mean, abs=0.002)


def segregation_of(fainter_lie_farther):
    """The ratio of the faint half's 75% radius to the bright half's, where faint members are hard to tell."""
    ratios = []
    for seed in range(4):
        cluster = SimulatedCluster(1500, -1.5, -2.5, 0.45, 0, 0.6, 4, 40)
        stars = simulate_field([cluster], n_field_stars=25_000, radius_deg=0.6, field_distance_pc=2200, seed=seed)
        bright = (stars.table["simulated_cluster"].to_numpy() == 1) & (stars["phot_g_mean_mag"] < 17.3)
        offsets_deg = (
            stars.centre.offsets_deg(stars["ra"], stars["dec"]) / np.where(bright, fainter_lie_farther, 1)[:, None]
        )
        ra_deg, dec_deg = stars.centre.positions_deg(offsets_deg)
        found = Study(find_members(plain(stars, ra=ra_deg, dec=dec_deg))).segregation
        ratios.append(found.faint_arcmin[75] / found.bright_arcmin[75])
    return np.mean(ratios)


@pytest.mark.slow
@pytest.mark.parametrize("truth", [1.0, 1.5])
def test_mass_segregation_is_no_echo_of_the_sky_prior(truth):
    assert segregation_of(truth) == pytest.approx(truth, rel=0.12)


def test_in_ngc_188_the_faint_stars_lie_farther_out_at_every_radius(field):
    found = Study(find_members(field("ngc188.csv"))).segregation
    assert (found.faint_arcmin[20:91:10] > found.bright_arcmin[20:91:10]).all()


def test_the_methods_paragraph_describes_the_run(small):
    def paragraph(stars, **changes):
        return methods_paragraph(Study(find_members(stars, Settings().updated(changes))))

    usual = paragraph(small)
    assert all(words in usual for words in ("each star's errors", "the prior falls with radius"))
    assert "no independent check" not in usual
    assert "falls with radius" not in paragraph(small, ignore_position=True)
    assert "no independent check" in paragraph(small, use_photometry=True)
    unstated = paragraph(plain(small, **{f"{name}_error": np.full(len(small), np.nan) for name in KINEMATICS}))
    assert "each star's errors" not in unstated
    assert "typical of its G" in unstated


@pytest.mark.slow
@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_a_report_on_a_star_added_to_an_empty_field(method):
    stars = simulate_field([], n_field_stars=500)
    result = find_members(stars, with_edit(Settings().updated({"method": method}), stars, np.array([3]), True))
    assert b"By hand, we added 1 and removed 0. Unconfirmed" in report_bytes(result)
    assert summarise(result)["contamination"] is None


@st.composite
def altered_fields(draw):
    """A simulated field that is cut in motion and parallax, cropped on the sky, and thinned."""
    parallax_mas, seed = draw(st.sampled_from([0.3, 0.8, 2.5])), draw(st.integers(0, 1000))
    cluster = SimulatedCluster(500, -4, -5, parallax_mas, 10, 0.6, draw(st.sampled_from([1.5, 5])), 30)
    stars = simulate_field([cluster], n_field_stars=3000, radius_deg=0.6, faint_limit_mag=20, seed=seed)
    east_deg, north_deg = stars.centre.offsets_deg(stars["ra"], stars["dec"]).T
    kept = np.hypot(stars["pmra"] + 4, stars["pmdec"] + 5) < draw(st.sampled_from([np.inf, 3, 1]))
    kept &= abs(stars["parallax"] - parallax_mas) < draw(st.sampled_from([np.inf, 0.2]))
    kept &= np.hypot(east_deg, north_deg) < draw(st.sampled_from([np.inf, 0.25, 0.1]))
    kept &= east_deg > draw(st.sampled_from([-np.inf, 0]))
    return plain(stars, kept & (np.random.default_rng(seed).random(len(stars)) < draw(st.sampled_from([1, 0.4]))))


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    altered_fields(),
    st.sampled_from(list(SEARCHING_METHODS)),
    st.sampled_from([None, 0.2, 0.9]),
    st.sampled_from([None, 10]),
)
def test_a_summary_agrees_with_itself_and_with_its_list(stars, method, threshold, radius_arcmin):
    changes = {"method": method, "radius_arcmin": radius_arcmin, "fit_isochrone": False}
    result = find_members(
        stars, Settings().updated(changes if method == "hdbscan" else changes | {"member_probability": threshold})
    )
    summary, members = summarise(result), member_table(result)
    assert summary["n_members"] == len(members) == summary["steps"][-1]["n_stars"] or not summary["detected"]
    if not summary["detected"]:
        assert (len(members), summary["pmra"], summary["contamination"]) == (0, None, None)
        return

    apart_arcmin = 60 * SkyPoint(summary["ra"], summary["dec"]).separation_deg(members["ra"], members["dec"])
    radii_arcmin = summary["cluster_radius_arcmin"], summary["cluster_radius_lower_limit_arcmin"]
    (radius_arcmin,) = filter(None, radii_arcmin)
    assert summary["half_number_radius_arcmin"] == pytest.approx(np.median(apart_arcmin))
    assert (apart_arcmin <= radius_arcmin * 1.0001).mean() >= 0.95
    assert summary["half_number_radius_arcmin"] <= radius_arcmin <= apart_arcmin.max() * 1.0001
    assert not (summary["half_number_radius_is_lower_limit"] and summary["cluster_radius_arcmin"])
    assert (summary["cluster_radius_arcmin"] is None) == any("overflows" in note for note in summary["notes"])

    assert summary["parallax_corrected"] == pytest.approx(summary["parallax"] - summary["parallax_zero_point"])
    assert summary["distance_pc_low"] < summary["distance_pc"] == pytest.approx(1000 / summary["parallax_corrected"])
    for name in KINEMATICS:
        assert abs(summary[name] - summary[f"{name}_median"]) < summary[f"{name}_dispersion"]
        assert abs(summary[name] - members[name].median()) < summary[f"{name}_dispersion"]

    assert 0 < summary["expected_completeness"] <= 1 + 1e-9
    if summary["contamination"] is None:
        assert summary["expected_purity"] is None
        assert "no field" in summary["reasons"]["contamination"]
    else:
        assert 0 <= summary["contamination"] == pytest.approx(1 - summary["expected_purity"])
        assert method != "error-aware" or summary["expected_purity"] == pytest.approx(members["probability"].mean())
    assert summary["n_off_sequence"] == members["off_sequence"].sum()
    assert sum(row.label.startswith("Contamination") for row in parameter_rows(Study(result))) == 1

    (chosen,) = (each for each in summary.get("clusters", summary.get("groups")) if each["chosen"])
    assert chosen["n_stars"] == summary["n_members"]
    shared = chosen.keys() & summary.keys() - {"chosen"}
    assert {key: chosen[key] for key in shared} == {key: summary[key] for key in shared}
