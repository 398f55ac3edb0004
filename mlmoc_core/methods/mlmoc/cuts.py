"""Stage 1: the three quality cuts."""

import numpy as np

from mlmoc_core.methods.fit import Step
from mlmoc_core.pipeline.settings import Cuts
from mlmoc_core.gaia.stars import Stars


def quality_cuts(stars: Stars, settings: Cuts) -> tuple[np.ndarray, tuple[Step, ...]]:
    """The rows that the paper calls "All sources", and the count after each cut."""
    rows = stars.usable_rows
    steps = []
    if settings.require_photometry:
        bands = {"G": "phot_g_mean_mag", "BP − RP": "bp_rp"}
        for label, column in bands.items():
            if stars.has(column):
                rows = rows[np.isfinite(stars[column][rows])]
            else:
                steps.append(Step(f"With {label}", len(rows), f"the file has no {label}"))
        if len(steps) < len(bands):
            steps.append(Step("With photometry", len(rows)))

    rows = rows[stars["parallax"][rows] >= settings.min_parallax_mas]
    steps.append(Step(f"Parallax ≥ {settings.min_parallax_mas:g}", len(rows)))

    label = f"G error < {settings.max_g_error_mag:g}"
    if stars.has("phot_g_mean_mag_error"):
        # A star with no stated error is not known to fail.
        rows = rows[~(stars["phot_g_mean_mag_error"][rows] >= settings.max_g_error_mag)]
        steps.append(Step(label, len(rows)))
    else:
        steps.append(Step(label, len(rows), "the file has no errors of G"))
    return rows, tuple(steps)
