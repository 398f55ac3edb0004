"""Plots of the isochrone fit, its posterior and the mass function, as plain data."""

import numpy as np

from mlmoc_core.analysis.ages.fit import IsochroneFit
from mlmoc_core.analysis.ages.overlay import line_of
from mlmoc_core.analysis.planes import DiagramAxes
from mlmoc_core.analysis.study import Study
from mlmoc_core.export.chart import LONGEST_ERROR_SHARE, Chart, Layer, histogram
from mlmoc_core.sky.geometry import distance_from_modulus_pc

# An isochrone is drawn this far to the red of the members, and this far above them.
_COLOUR_MARGIN_MAG, _MARGIN_ABOVE_MAG = 0.3, 2.0
_BAND_ISOCHRONES = 16
_AGE_BARS = 25
_MASS_BIN_DEX = 0.08
_WITH_MODEL_ERRORS = "with the models' own errors"


def isochrone(study: Study) -> Chart | None:
    """The members' colour-magnitude diagram, with the fitted isochrone and a band of others that fit."""
    diagram, rows = DiagramAxes.of(study), study.result.member_rows
    colour, magnitude = diagram.axes(study.result.stars).values()
    if not np.isfinite(colour.values[rows] + magnitude.values[rows]).any():
        return None
    layers, caption = [Layer("dots", colour.values[rows], magnitude.values[rows], "Members")], "The members."
    if fit := study.isochrone_fit:
        brightest, faintest = magnitude.span(rows)

        def near_members(magnitudes: np.ndarray) -> np.ndarray:
            x, y = diagram.place(magnitudes)
            shown = (
                (y < faintest) & (y > brightest - _MARGIN_ABOVE_MAG) & (x < colour.span(rows).high + _COLOUR_MARGIN_MAG)
            )
            return np.where(shown, [x, y], np.nan)

        gap = np.full((3, 1), np.nan)
        band = np.hstack([part for each in fit.some_solutions(_BAND_ISOCHRONES) for part in (line_of(each), gap)])
        (band_x, band_y), (line_x, line_y) = near_members(band), near_members(line_of(fit.solution))
        layers.insert(0, Layer("band", band_x, band_y, tone=1))
        layers.append(Layer("line", line_x, line_y, "Poor fit" if fit.fault else "Isochrone", 1))
        caption = (
            f"The {fit.priors.isochrones.family} isochrone, fitted down to G = {fit.photometry.faintest_mag:.1f}."
            " The band is of others that fit, were the models exact."
        )
    return Chart(caption, colour.label, magnitude.label, tuple(layers), downward=True)


def _good_fit(study: Study) -> IsochroneFit | None:
    return study.isochrone_fit if study.isochrone_fit and not study.isochrone_fit.fault else None


def age_posterior(study: Study) -> Chart | None:
    """A histogram of the draws of log age. None where that is fixed."""
    if (fit := _good_fit(study)) is None or (age := fit.log_age) is None or fit.priors.fixed.log_age is not None:
        return None
    draws = fit.draws["log_age"].to_numpy()
    bars = histogram(draws, np.linspace(draws.min(), draws.max(), _AGE_BARS + 1))
    marked = [age.value] if age.low is None or age.high is None else [age.low, age.high]
    caption = f"The age, {_WITH_MODEL_ERRORS}. Dashes mark the {'68% interval' if marked[1:] else 'limit'}."
    return Chart(caption, "Log age (yr)", "Draws", (bars, Layer("rules", marked, tone=1)))


def age_and_extinction(study: Study) -> Chart | None:
    """The draws of A(V) against those of log age."""
    if (fit := _good_fit(study)) is None:
        return None
    layers = (
        Layer("dots", fit.draws["log_age"], fit.draws["extinction_av_mag"]),
        Layer("points", [fit.solution.log_age], [fit.solution.extinction_av_mag], tone=1),
    )
    return Chart(f"Draws {_WITH_MODEL_ERRORS}, and the isochrone that is shown.", "Log age (yr)", "A(V) (mag)", layers)


def metallicity_and_distance(study: Study) -> Chart | None:
    """The draws of the distance against those of [M/H]."""
    if (fit := _good_fit(study)) is None:
        return None
    layers = (
        Layer("dots", fit.draws["metallicity"], distance_from_modulus_pc(fit.draws["modulus_mag"])),
        Layer("points", [fit.solution.metallicity], [fit.solution.distance_pc], tone=1),
    )
    caption = f"Draws {_WITH_MODEL_ERRORS}, and the isochrone that is shown."
    if fit.metallicity is None:
        caption += " The members add little to the prior on [M/H], so none is given."
    return Chart(caption, "[M/H] (dex)", "Distance (pc)", layers)


def mass_function(study: Study) -> Chart | None:
    """Members for each dex of mass, with the fitted slope where the census is complete."""
    if study.masses is None or not len(study.masses.rows) or (found := study.mass_function) is None:
        return None
    log_mass = np.log10(study.masses.mass_msun)
    edges = np.linspace(log_mass.min(), log_mass.max() + 1e-6, 2 + int(np.ptp(log_mass) / _MASS_BIN_DEX))
    counts, width_dex = np.histogram(log_mass, edges)[0], edges[1] - edges[0]
    middles_msun, counts = 10 ** (edges[:-1] + width_dex / 2)[counts > 0], counts[counts > 0]
    error = np.minimum(np.sqrt(counts), LONGEST_ERROR_SHARE * counts) / width_dex
    layers = [Layer("points", middles_msun, counts / width_dex, "Members", error=error)]
    caption = "The listed members by the mass of the primary, with no correction for those missed."
    if found.slope:
        ends_msun = np.geomspace(found.lightest_msun, found.heaviest_msun)
        shape = ends_msun ** (1 - found.slope.value)
        n_between = (study.masses.mass_msun >= found.lightest_msun).sum()
        per_dex = shape * n_between / np.trapezoid(shape, np.log10(ends_msun))
        layers.append(Layer("line", ends_msun, per_dex, f"Slope {found.slope.value:.1f}", 1))
        caption += " The line spans the masses where the count is taken to be complete."
    return Chart(caption, "Mass (Msun)", "Stars per dex", tuple(layers), logarithmic=True)
