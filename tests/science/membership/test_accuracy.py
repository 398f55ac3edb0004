"""Every method on every real, planted and empty case, and under changes that must not matter."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from mlmoc_core import Pipeline, Settings, find_members, read_stars, stars_from_table
from mlmoc_core.sky.geometry import unit_vectors
from tests.conftest import simulated_and
from tests.science.fields import background, f1_score, planted
from tests.searching import SEARCHING_METHODS

# For real and for planted cases: the fewest right, and the least mean F1.
FLOORS = {
    "error-aware": {"real": (21, 0.92), "planted": (16, 0.92)},
    "mlmoc": {"real": (21, 0.91), "planted": (16, 0.79)},
    "hdbscan": {"real": (19, 0.85), "planted": (13, 0.69)},
}


def f1_against_key(result, key):
    rows = np.flatnonzero(np.isfinite(result.stars["ra"]))
    _, nearest = KDTree(unit_vectors(*result.stars.positions_deg(rows))).query(unit_vectors(key["ra"], key["dec"]))
    return f1_score(result.member[rows[nearest]], key["member"].to_numpy(bool))


@pytest.fixture(scope="module")
def scores(data):
    rows = []
    for case in pd.read_csv(data / "cases.csv").itertuples():
        pipeline, key = Pipeline(read_stars(data / case.file)), pd.read_csv(data / "keys" / f"{case.case}.csv.gz")
        for method in SEARCHING_METHODS:
            result = pipeline.run(Settings().updated({"method": method}))
            rows.append((method, case.kind, case.case, result.detected, result.n_members, f1_against_key(result, key)))
    return pd.DataFrame(rows, columns=["method", "kind", "case", "detected", "n_members", "f1"])


@pytest.mark.parametrize("kind", ["real", "planted"])
@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_clusters_are_found_and_none_is_wrong(scores, method, kind):
    cases = scores[(scores["method"] == method) & (scores["kind"] == kind)]
    fewest, least_f1 = FLOORS[method][kind]
    assert cases.query("detected and f1 < 0.6")["case"].tolist() == []
    assert cases["detected"].sum() >= fewest
    assert cases["f1"].mean() >= least_f1


@pytest.mark.parametrize("name", ["ngc2323.fits", "tombaugh2.dat"])
def test_the_default_finds_clusters_that_it_was_not_tuned_on(field, name):
    others = background(field(name))
    for seed in range(8):
        stars, member = planted(others, seed)
        result = find_members(stars)
        assert f1_score(result.member, member) > 0.8
        assert np.nansum(result.probability) == pytest.approx(member.sum(), rel=0.2)


def test_empty_fields_have_no_members(scores):
    assert scores.query("kind == 'empty'")["n_members"].tolist() == [0] * 5 * len(SEARCHING_METHODS)


@pytest.mark.parametrize("method", SEARCHING_METHODS)
@simulated_and("m67.csv", "ngc103.csv")
def test_shuffling_the_rows_changes_no_probability(any_field, method):
    stars, settings = any_field, Settings().updated({"method": method})
    order = np.random.default_rng(0).permutation(len(stars))
    shuffled = find_members(stars_from_table(stars.table.iloc[order]), settings)
    assert shuffled.detected
    np.testing.assert_array_equal(shuffled.probability, find_members(stars, settings).probability[order])
