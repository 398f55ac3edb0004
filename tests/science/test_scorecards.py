"""Simulated scorecards, which guard membership, ages and the search where there are no real fields.

Their floors are read from the table in docs/accuracy.md. Run with ``-s`` to see today's scores.
"""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mlmoc_core import Pipeline, Settings, SimulatedCluster, Study, find_members, simulate_field
from tests.science.fields import calibration, empty_field, f1_score, planted
from tests.science.populations import random_field

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"
# A row of the table is: | Scorecard | Score | Today | Floor |, with a floor such as "≥ 0.9" or "≤ 2".
FLOOR_ROW = re.compile(r"^\| (.+?) \| (.+?) \| [\d.]+ \| ([≥≤]) ([\d.]+) \|$", re.MULTILINE)
# A list is of a true cluster if it has this F1 against that cluster's members.
LEAST_F1 = 0.5


def assert_within_floors(scorecard, scores):
    """Hold each of these scores to its floor in the manual, which must have one for every score."""
    print(f"\n{scorecard}:", {name: round(float(value), 3) for name, value in scores.items()})
    floors = {row[1]: row[2:] for row in FLOOR_ROW.findall(PAGE.read_text("utf-8")) if row[0] == scorecard}
    assert floors.keys() == scores.keys()
    failures = [
        f"{name} is {scores[name]:.3g}, and must be {sign} {floor}"
        for name, (sign, floor) in floors.items()
        if not (scores[name] >= float(floor) if sign == "≥" else scores[name] <= float(floor))
    ]
    assert not failures, failures


@pytest.fixture(scope="module")
def planted_clusters():
    """Pipelines for 24 clusters, half of them poor, in a near and a distant field; each with its true members."""
    fields = [
        simulate_field([], n_field_stars=9000, radius_deg=0.4, field_distance_pc=distance_pc, seed=seed)
        for seed, distance_pc in enumerate((1400, 3000))
    ]
    cases = (planted(field, seed, poor) for seed, (field, poor) in enumerate(6 * [*product(fields, (False, True))]))
    return [(Pipeline(stars), member) for stars, member in cases]


@pytest.mark.parametrize("method", ["error-aware", "mlmoc", pytest.param("hdbscan", marks=pytest.mark.slow)])
def test_members(planted_clusters, method):
    results = [(pipeline.run(Settings(method=method)), member) for pipeline, member in planted_clusters]
    announced = [(result, member) for result, member in results if result.detected]
    f1 = np.array([f1_score(result.member, member) for result, member in announced])
    scores = {"Found": (f1 >= LEAST_F1).sum(), "Wrong": (f1 < LEAST_F1).sum(), "Mean F1": f1.mean()}
    kind = Settings(method=method).method_class
    if kind.gives_probabilities:
        # The stars of all the clusters are pooled, which leaves less to chance than a mean over clusters would.
        probability, member = np.hstack([(np.nan_to_num(result.probability), member) for result, member in announced])
        scores["Calibration"] = calibration(probability, member)
    assert_within_floors(kind.label, scores)


def test_empty_fields():
    results = [find_members(empty_field(seed)) for seed in range(200, 240)]
    scores = {
        "With members": sum(result.n_members > 0 for result in results),
        "Reaching 1σ": sum(result.significance_sigma >= 1 for result in results),
    }
    assert_within_floors("Empty fields", scores)


def test_ages():
    misses_dex, widths_dex, n_held = [], [], 0
    for stars, truth in map(random_field, range(1000, 1012)):
        age = Study(find_members(stars)).isochrone_fit.log_age
        if age and not (age.is_lower_limit or age.is_upper_limit):
            misses_dex.append(abs(age.value - truth.log_age))
            widths_dex.append(age.high - age.low)
            n_held += age.low <= truth.log_age <= age.high
    scores = {
        "Given": len(misses_dex),
        "Mean miss, in dex": np.mean(misses_dex),
        "Intervals that hold the truth": n_held,
        "Mean width of an interval, in dex": np.mean(widths_dex),
        "Narrowest interval, in dex": min(widths_dex, default=0),
    }
    assert_within_floors("Ages", scores)


def region_of_poor_clusters():
    """Simulate 16 clusters of 8 to 80 stars that move much as their field does, behind a lane of dust."""
    rng = np.random.default_rng(0)
    places_deg = product(np.linspace(-0.6, 0.6, 4), repeat=2)
    clusters = [
        SimulatedCluster(int(n_stars), *rng.normal([-0.5, -1], 0.6), rng.uniform(0.3, 0.7), 0, 0.5, 2, 12, *place_deg)
        for n_stars, place_deg in zip(rng.permutation(np.geomspace(8, 80, 16)), places_deg, strict=True)
    ]
    stars = simulate_field(clusters, n_field_stars=40_000, radius_deg=1, field_distance_pc=2500, faint_limit_mag=18)
    # The dust hides distant stars in a band, which changes the mix of the field from place to place.
    in_lane = np.abs(stars.centre.offsets_deg(stars["ra"], stars["dec"])[:, 0]) < 0.4
    is_hidden = in_lane & (stars["parallax"] < 0.5) & (rng.random(len(stars)) < 0.45)
    return stars.table[~is_hidden | (stars.table["simulated_cluster"] > 0)]


def test_search(request, tmp_path):
    table = region_of_poor_clusters()
    table.to_parquet(path := tmp_path / "region.parquet")
    search = request.getfixturevalue("search")  # as an argument, it would mark this test as slow
    members = search(path, tmp_path / "out", with_ages=False, false_clusters=0.05).members

    truth = table.set_index("source_id")["simulated_cluster"]
    lists = []
    for _, own in members.groupby("cluster"):
        number = truth[own["source_id"]].mode()[0]
        lists.append((number, f1_score(truth.index.isin(own["source_id"]), truth == number)))
    matches = pd.DataFrame(lists, columns=["number", "f1"]).query(f"number > 0 and f1 >= {LEAST_F1}")
    f1 = matches.groupby("number")["f1"].max()
    assert_within_floors("Search", {"Found": len(f1), "Mean F1": f1.mean(), "False": len(lists) - len(f1)})
