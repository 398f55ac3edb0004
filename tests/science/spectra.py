"""What the velocities of a simulated survey do for a planted cluster."""

import numpy as np

from mlmoc_core import Pipeline, Settings, join, simulate_survey
from tests.science.fields import calibration


def with_and_without_velocities(stars, member, faint_limit_mag):
    """Mistakes among the stars with a velocity, a fifth of them binaries, and calibration; None if nothing is found."""
    survey = simulate_survey(stars, member, faint_limit_mag=faint_limit_mag, binary_share=0.2)
    pipeline = Pipeline(join(stars, survey[["RAJ2000", "DEJ2000", "RV", "e_RV"]]))
    has_velocity, scores = np.isfinite(pipeline.stars["radial_velocity"]), {}
    for name, is_on in (("without", False), ("with", True)):
        if not (result := pipeline.run(Settings(use_velocities=is_on))).detected:
            return None
        scores[f"mistakes {name}"] = (result.member != member)[has_velocity].sum()
        scores[f"calibration {name}"] = calibration(np.nan_to_num(result.probability), member)
    return scores
