"""Run ML-MOC's stages 1 and 2, from a located cluster or from the paper's own estimate."""

from dataclasses import replace

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.detection.settings import Search
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, TOO_FEW, Box, Fit, Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.mlmoc.mixture import TwoGaussians
from mlmoc_core.methods.mlmoc.remedies import LIKELY, TOLERABLE_CONTAMINATION, is_the_clump, tighten_limits
from mlmoc_core.methods.mlmoc.settings import MlmocSettings
from mlmoc_core.methods.mlmoc.windows import knn_estimate, place_windows
from mlmoc_core.methods.settings import Windows
from mlmoc_core.methods.task import Task
from mlmoc_core.sky.geometry import SkyPoint

# Windows that leave out this share of the located stars, and a list that is this share of the file, get a note.
_NOTABLE_LOSS = 0.1
_MOST_OF_THE_FILE = 0.5


def fit_mlmoc(task: Task) -> Fit:
    """Compute ML-MOC's probabilities for the stars in the windows."""
    rows, steps, target = task.selection.rows, task.selection.steps, task.location.target
    by_knn = task.group(MlmocSettings).locator == "knn"
    if not by_knn and target is None:
        fit = Fit()
    elif len(rows) < FEWEST_SAMPLE_STARS:
        fit = Fit(failure=TOO_FEW)
    elif by_knn or target is None:
        fit = _as_worded(task)
    else:
        if target.neighbours:
            rows = target.own_side(task.stars, rows)
            steps = (*steps, Step("Nearer than its neighbours", len(rows)))
        fit = _from_clump(task, rows, target)
    return replace(fit, steps=(*steps, *fit.steps))


def _from_clump(task: Task, rows: np.ndarray, clump: Clump) -> Fit:
    stars, given, windows, settings = task.stars, task.limits, task.group(Windows), task.group(MlmocSettings)
    spread = clump.spread if settings.remedies else None
    box = place_windows(stars.kinematics(rows), clump.mean, spread, windows, settings)
    attempt = tighten_limits(stars, rows, box, clump, given, settings)
    if attempt is None:
        return replace(_sampled(stars, rows, box, clump.centre, given), failure=TOO_FEW)
    fit = _sampled(stars, rows, box, clump.centre, attempt.limits)
    if not attempt.separated:
        return replace(fit, failure="the mixture cannot tell it from the field. Try other windows or tighter limits")

    notes = []
    if attempt.limits.has_radius and not given.has_radius:
        notes.append(f"To thin the field, stars beyond {attempt.limits.radius_deg * 60:g}′ are left out.")
    if attempt.limits.has_magnitude and not given.has_magnitude:
        notes.append(f"To thin the field, stars fainter than G = {attempt.limits.max_g_mag:g} are left out.")
    if attempt.contamination > TOLERABLE_CONTAMINATION:
        share = min(attempt.contamination, 1)
        notes.append(f"Judging by stars far from the centre, some {share:.0%} of the members may be field stars.")
    if (cut_off := 1 - box.holds(stars.kinematics(clump.rows)).mean()) > _NOTABLE_LOSS:
        notes.append(f"The windows cut through the cluster: {cut_off:.0%} of its bright stars lie outside them.")
    if attempt.probability.min() == 1:
        notes.append("Both of ML-MOC's components lie on the cluster, so every star in the windows is a member.")
    elif (attempt.probability >= LIKELY).sum() > _MOST_OF_THE_FILE * len(rows):
        notes.append(
            "Most of this file is the cluster. ML-MOC always makes a field component, here perhaps out of real"
            " members with large errors."
        )
    return replace(fit, probability=attempt.probability, notes=tuple(notes), cluster=clump)


def _as_worded(task: Task) -> Fit:
    stars, rows, limits, location = task.stars, task.selection.rows, task.limits, task.location
    search, windows, settings = task.group(Search), task.group(Windows), task.group(MlmocSettings)
    centre = stars.centre
    if search.prior_ra_deg is not None and search.prior_dec_deg is not None:
        centre = SkyPoint(search.prior_ra_deg, search.prior_dec_deg)
    apart_deg = centre.separation_deg(*stars.positions_deg(rows))
    inner = rows[Limits(settings.knn_radius_arcmin / 60, search.search_g_mag).keep(stars, rows, apart_deg)]
    notes = []
    if len(inner) <= settings.knn_neighbours:
        inner = rows
        notes.append("Too few bright stars lie near the middle, so the kNN estimate uses all (the paper's appendix B).")
    given = np.array([search.prior_pmra_mas_yr, search.prior_pmdec_mas_yr, search.prior_parallax_mas], float)
    mean = np.where(np.isnan(given), knn_estimate(stars.kinematics(inner), settings.knn_neighbours), given)

    box = place_windows(stars.kinematics(rows[limits.keep(stars, rows, apart_deg)]), mean, None, windows, settings)
    fit = _sampled(stars, rows, box, centre, limits)
    if len(fit.rows) < FEWEST_SAMPLE_STARS:
        return replace(fit, failure=TOO_FEW)
    sample = stars.kinematics(fit.rows)
    mixture = TwoGaussians(sample, None, settings.seed)
    found = next((c for c in location.clusters if is_the_clump(mixture.cluster, stars.kinematics(c.rows))), None)
    return replace(fit, probability=mixture.probability(sample), notes=tuple(notes), cluster=found)


def _sampled(stars: Stars, rows: np.ndarray, box: Box, centre: SkyPoint, limits: Limits) -> Fit:
    """Select the paper's "Sample sources", the stars in the limits and windows, and count those left after each."""
    chosen = {"pm_window_mas_yr": float(box.widths[0]), "parallax_window_mas": float(box.widths[2]), **limits.chosen}
    rows, steps = limits.apply(stars, rows, centre)
    rows = rows[box.holds(stars.kinematics(rows))]
    return Fit(
        rows, steps=(*steps, Step("In the windows", len(rows), is_cut=False)), box=box, centre=centre, chosen=chosen
    )
