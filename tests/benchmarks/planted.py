"""Accuracy on clusters that no constant was tuned on."""

from itertools import cycle

import numpy as np
import pandas as pd

from mlmoc_core import Pipeline, Settings, read_stars
from tests.conftest import DATA
from tests.science.fields import background, calibration, f1_score, planted
from tests.searching import SEARCHING_METHODS

# None of these is a background of the scorecard's planted cases.
FIELDS = (
    "berkeley39.csv", "m67_wide.csv", "ngc188.csv", "ngc2141.csv", "ngc2323.fits", "ngc3293.csv", "ngc7044.csv",
    "pleiades.fits", "tombaugh2.dat",
)  # fmt: skip
_CASES = 180


def _scores(stars, member, rng):
    pipeline = Pipeline(stars)
    for method in SEARCHING_METHODS:
        if (result := pipeline.run(Settings().updated({"method": method}))).detected:
            probability = np.nan_to_num(result.probability)
            yield {
                "method": method,
                "F1": f1_score(result.member, member),
                "calibration": calibration(probability, member),
                "by chance": calibration(probability, rng.random(len(member)) < probability),
            }


def unseen(options):
    """Simulated clusters among real field stars: means over the cases where one is announced"""
    fields, rng = [background(read_stars(DATA / "fields" / name)) for name in FIELDS], np.random.default_rng(0)
    for kind in ("usual", "poor"):
        cases = (planted(field, seed, kind == "poor") for seed, field in zip(range(_CASES), cycle(fields)))
        scores = pd.DataFrame(row for stars, member in cases for row in _scores(stars, member, rng))
        for method, found in scores.groupby("method", sort=False):
            counts = {f"found of {_CASES}": len(found), "F1 < 0.6": (found["F1"] < 0.6).sum()}
            means = {name: f"{mean:.3f}" for name, mean in found.mean(numeric_only=True).items()}
            yield {"clusters": kind, "method": method, **counts, **means}
