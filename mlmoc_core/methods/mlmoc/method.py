"""Stages 1 and 2 in order, from a located cluster or from the paper's own estimate."""

from dataclasses import replace

import numpy as np

from mlmoc_core.methods.fit import Box, Fit, Step
from mlmoc_core.methods.locate import Clump, Location
from mlmoc_core.methods.mlmoc.cuts import quality_cuts
from mlmoc_core.methods.mlmoc.ladder import TOLERABLE_CONTAMINATION, is_the_clump, step_down, user_limits, within
from mlmoc_core.methods.mlmoc.mixture import FEWEST_SAMPLE_STARS, Mixture
from mlmoc_core.methods.mlmoc.windows import knn_estimate, place_windows
from mlmoc_core.settings import Cuts, Mlmoc, Search, Windows
from mlmoc_core.sky import SkyPoint
from mlmoc_core.stars import Stars

_TOO_FEW = f"fewer than {FEWEST_SAMPLE_STARS} stars pass the cuts, windows and limits. Loosen them"


def fit_mlmoc(stars: Stars, location: Location, search: Search, cuts: Cuts, windows: Windows, settings: Mlmoc) -> Fit:
    rows, steps = quality_cuts(stars, cuts)
    if settings.locator == "joint" and location.target is None:
        fit = Fit()
    elif len(rows) < FEWEST_SAMPLE_STARS:
        fit = Fit(failure=_TOO_FEW)
    elif settings.locator == "joint" and location.target is not None:
        fit = _from_clump(stars, rows, location.target, windows, settings)
    else:
        fit = _as_worded(stars, rows, location, search, windows, settings)
    return replace(fit, steps=(*steps, *fit.steps))


def _from_clump(stars: Stars, rows: np.ndarray, clump: Clump, windows: Windows, settings: Mlmoc) -> Fit:
    spread = clump.spread if settings.remedies else None
    box = place_windows(stars.kinematics(rows), clump.mean, spread, windows, settings)
    rung = step_down(stars, rows, box, clump, windows, settings)
    if rung is None:
        return replace(_sampled(stars, rows, box, clump.centre, *user_limits(windows)), failure=_TOO_FEW)
    fit = _sampled(stars, rows, box, clump.centre, rung.radius_deg, rung.max_g_mag)
    if not rung.separated:
        return replace(fit, failure="the mixture cannot tell it from the field. Try other windows or tighter limits")

    notes = []
    if windows.radius_arcmin is None and np.isfinite(rung.radius_deg):
        notes.append(f"To part the cluster from the field, stars beyond {rung.radius_deg * 60:g} arcmin are left out.")
    if windows.max_g_mag is None and np.isfinite(rung.max_g_mag):
        notes.append(f"To part the cluster from the field, stars fainter than G = {rung.max_g_mag:g} are left out.")
    if rung.contamination > TOLERABLE_CONTAMINATION:
        share = min(rung.contamination, 1)
        notes.append(f"Judging by stars far from the centre, some {share:.0%} of the members may be field stars.")
    if (cut_off := 1 - box.holds(stars.kinematics(clump.rows)).mean()) > 0.1:
        notes.append(f"The windows cut through the cluster: {cut_off:.0%} of its bright stars lie outside them.")
    if (rung.probability >= 0.5).sum() > 0.5 * len(rows):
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
    inner = rows[within(stars, rows, apart_deg, settings.knn_radius_arcmin / 60, search.search_g_mag)]
    notes = []
    if len(inner) <= settings.knn_neighbours:
        inner = rows
        notes.append("Too few bright stars lie near the middle, so the kNN estimate uses all (the paper's appendix B).")
    given = np.array([search.prior_pmra_mas_yr, search.prior_pmdec_mas_yr, search.prior_parallax_mas], float)
    mean = np.where(np.isnan(given), knn_estimate(stars.kinematics(inner), settings.knn_neighbours), given)

    limits = user_limits(windows)
    box = place_windows(stars.kinematics(rows[within(stars, rows, apart_deg, *limits)]), mean, None, windows, settings)
    fit = _sampled(stars, rows, box, centre, *limits)
    if len(fit.rows) < FEWEST_SAMPLE_STARS:
        return replace(fit, failure=_TOO_FEW)
    sample = stars.kinematics(fit.rows)
    mixture = Mixture(sample, None, settings.seed)
    found = next((c for c in location.clusters if is_the_clump(mixture, stars.kinematics(c.rows))), None)
    return replace(fit, probability=mixture.probability(sample), notes=tuple(notes), cluster=found)


def _sampled(stars: Stars, rows: np.ndarray, box: Box, centre: SkyPoint, radius_deg: float, max_g_mag: float) -> Fit:
    """The paper's "Sample sources", with the count after each limit."""
    apart_deg = centre.separation_deg(*stars.positions_deg(rows))
    chosen = {"pm_window_mas_yr": float(box.widths[0]), "parallax_window_mas": float(box.widths[2])}
    steps = []
    if np.isfinite(radius_deg):
        chosen["radius_arcmin"] = radius_deg * 60
        steps.append(Step(f"Within {radius_deg * 60:g}′", int((apart_deg <= radius_deg).sum())))
    rows = rows[within(stars, rows, apart_deg, radius_deg, max_g_mag)]
    if np.isfinite(max_g_mag):
        chosen["max_g_mag"] = max_g_mag
        steps.append(Step(f"G ≤ {max_g_mag:g}", len(rows), "" if stars.has("phot_g_mean_mag") else "the file has no G"))
    rows = rows[box.holds(stars.kinematics(rows))]
    return Fit(rows, steps=(*steps, Step("In the windows", len(rows))), box=box, centre=centre, chosen=chosen)
