"""Stages 1 and 2 in order, from a located cluster or from the paper's own estimate."""

from dataclasses import replace

import numpy as np

from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, TOO_FEW, Box, Fit, Step
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.mlmoc.cuts import quality_cuts
from mlmoc_core.methods.mlmoc.ladder import TOLERABLE_CONTAMINATION, is_the_clump, step_down
from mlmoc_core.methods.mlmoc.mixture import Mixture
from mlmoc_core.methods.mlmoc.windows import knn_estimate, place_windows
from mlmoc_core.search.clump import Clump
from mlmoc_core.search.locate import Location
from mlmoc_core.pipeline.settings import Cuts, Mlmoc, Search, Windows
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.gaia.stars import Stars


def fit_mlmoc(stars: Stars, location: Location, search: Search, cuts: Cuts, windows: Windows, settings: Mlmoc) -> Fit:
    rows, steps = quality_cuts(stars, cuts)
    if settings.locator == "joint" and location.target is None:
        fit = Fit()
    elif len(rows) < FEWEST_SAMPLE_STARS:
        fit = Fit(failure=TOO_FEW)
    elif settings.locator == "joint" and location.target is not None:
        if location.target.neighbours:
            rows = location.target.own_side(stars, rows)
            steps = (*steps, Step("Nearer than its neighbours", len(rows)))
        fit = _from_clump(stars, rows, location.target, windows, settings)
    else:
        fit = _as_worded(stars, rows, location, search, windows, settings)
    return replace(fit, steps=(*steps, *fit.steps))


def _from_clump(stars: Stars, rows: np.ndarray, clump: Clump, windows: Windows, settings: Mlmoc) -> Fit:
    spread = clump.spread if settings.remedies else None
    box = place_windows(stars.kinematics(rows), clump.mean, spread, windows, settings)
    rung = step_down(stars, rows, box, clump, windows, settings)
    if rung is None:
        return replace(_sampled(stars, rows, box, clump.centre, Limits.given(windows)), failure=TOO_FEW)
    fit = _sampled(stars, rows, box, clump.centre, rung.limits)
    if not rung.separated:
        return replace(fit, failure="the mixture cannot tell it from the field. Try other windows or tighter limits")

    notes = []
    if windows.radius_arcmin is None and np.isfinite(rung.limits.radius_deg):
        notes.append(f"To thin the field, stars beyond {rung.limits.radius_deg * 60:g}′ are left out.")
    if windows.max_g_mag is None and np.isfinite(rung.limits.max_g_mag):
        notes.append(f"To thin the field, stars fainter than G = {rung.limits.max_g_mag:g} are left out.")
    if rung.contamination > TOLERABLE_CONTAMINATION:
        share = min(rung.contamination, 1)
        notes.append(f"Judging by stars far from the centre, some {share:.0%} of the members may be field stars.")
    if (cut_off := 1 - box.holds(stars.kinematics(clump.rows)).mean()) > 0.1:
        notes.append(f"The windows cut through the cluster: {cut_off:.0%} of its bright stars lie outside them.")
    if rung.probability.min() == 1:
        notes.append("Both of ML-MOC's components lie on the cluster, so every star in the windows is a member.")
    elif (rung.probability >= 0.5).sum() > 0.5 * len(rows):
        notes.append(
            "Most of this file is the cluster. ML-MOC always makes a field component, here perhaps out of real"
            " members with large errors."
        )
    return replace(fit, probability=rung.probability, notes=tuple(notes), cluster=clump)


def _as_worded(
    stars: Stars, rows: np.ndarray, location: Location, search: Search, windows: Windows, settings: Mlmoc
) -> Fit:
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

    limits = Limits.given(windows)
    box = place_windows(stars.kinematics(rows[limits.keep(stars, rows, apart_deg)]), mean, None, windows, settings)
    fit = _sampled(stars, rows, box, centre, limits)
    if len(fit.rows) < FEWEST_SAMPLE_STARS:
        return replace(fit, failure=TOO_FEW)
    sample = stars.kinematics(fit.rows)
    mixture = Mixture(sample, None, settings.seed)
    found = next((c for c in location.clusters if is_the_clump(mixture.cluster, stars.kinematics(c.rows))), None)
    return replace(fit, probability=mixture.probability(sample), notes=tuple(notes), cluster=found)


def _sampled(stars: Stars, rows: np.ndarray, box: Box, centre: SkyPoint, limits: Limits) -> Fit:
    """The paper's "Sample sources", with the count after each limit."""
    chosen = {"pm_window_mas_yr": float(box.widths[0]), "parallax_window_mas": float(box.widths[2]), **limits.chosen}
    rows, steps = limits.apply(stars, rows, centre)
    rows = rows[box.holds(stars.kinematics(rows))]
    return Fit(rows, steps=(*steps, Step("In the windows", len(rows))), box=box, centre=centre, chosen=chosen)
