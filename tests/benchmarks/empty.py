"""How often the verdict sees a cluster where there is none."""

import numpy as np
from scipy.special import ndtr

from mlmoc_core import find_members, read_stars
from tests.conftest import DATA
from tests.science.fields import empty_field, scrambled


def false_alarms(options):
    """Fields without a cluster that reach each significance"""
    real = [read_stars(path) for path in (*sorted(DATA.glob("planted/*_0.*")), DATA / "fields/empty_high_latitude.csv")]
    kinds = {
        "simulated": (empty_field(seed) for seed in range(1000, 1500)),
        "real, scrambled": (scrambled(stars, seed) for stars in real for seed in range(100)),
    }
    levels = (1, 2, 2.5, 3)
    for kind, fields in kinds.items():
        sigmas = np.array([find_members(stars).significance_sigma for stars in fields])
        yield {"fields": kind, "n": len(sigmas), **{f"{level}σ": (sigmas >= level).sum() for level in levels}}
    yield {"fields": "nominal", "n": 500, **{f"{level}σ": 500 * ndtr(-level) for level in levels}}
