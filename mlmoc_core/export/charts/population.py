"""Plots of the isochrone fit, its posterior and the mass function, as plain data."""

from dataclasses import replace

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.planes import Axis, DiagramAxes
from mlmoc_core.analysis.population.ages.overlay import line_of
from mlmoc_core.analysis.study import Study
from mlmoc_core.export import remarks
from mlmoc_core.export.charts.chart import LONGEST_ERROR_SHARE, Chart, ChartLayer, histogram
from mlmoc_core.sky.geometry import distance_from_modulus_pc

# An isochrone is drawn this far to the red of the members, and this far above them.
_COLOUR_MARGIN_MAG, _MARGIN_ABOVE_MAG = 0.3, 2.0
_BAND_ISOCHRONES = 16
_AGE_BARS = 25
_MASS_BIN_DEX, _FEWEST_IN_BIN = 0.08, 0.5
_WITH_MODEL_ERRORS = "with the models' own errors"
_SHOWN = "The isochrone shown"


def isochrone(study: Study) -> Chart | None:
    """Plot the members' colour-magnitude diagram, with the isochrone, a band of others that fit, and the odd stars."""
    diagram, rows = DiagramAxes.of(study), study.result.without_tails.member_rows
    colour, magnitude = diagram.axes(study.result.stars).values()
    if not np.isfinite(colour.values[rows] + magnitude.values[rows]).any():
        return None
    layers, caption = [ChartLayer("dots", colour.values[rows], magnitude.values[rows], "Members")], "The members."
    layers += [*candidate_layers(study, colour, magnitude), *isochrone_layers(study, colour, magnitude)]
    if fit := study.good_fit:
        gap = np.full((3, 1), np.nan)
        band = np.hstack([part for each in fit.some_solutions(_BAND_ISOCHRONES) for part in (line_of(each), gap)])
        layers.append(ChartLayer("band", *_near_members(study, band, colour, magnitude), "Others that fit", tone=1))
        caption = (
            f"The {fit.priors.isochrones.family} isochrone, fitted down to G = {fit.photometry.faintest_mag:.1f}."
            " The band is of others that fit, were the models exact."
        )
    return Chart(caption, colour.label, magnitude.label, tuple(layers), downward=True, remark=remarks.on_fit(study))


def isochrone_layers(study: Study, colour: Axis, magnitude: Axis) -> list[ChartLayer]:
    """Describe the isochrone's line. A rejected one is left out, unless the user placed it: then it is broken."""
    if (fit := study.isochrone_fit) is None or study.overlay is None:
        return []
    x, y = _near_members(study, study.overlay.magnitudes, colour, magnitude)
    return [
        ChartLayer("dashes", x, y, "Rejected isochrone", 1) if fit.fault else ChartLayer("line", x, y, "Isochrone", 1)
    ]


def candidate_layers(study: Study, colour: Axis, magnitude: Axis) -> list[ChartLayer]:
    """Describe the marks of the likely binaries and the blue stragglers, where there are any."""
    if (overlay := study.overlay) is None:
        return []
    binaries, stragglers = overlay.binaries, overlay.blue_stragglers
    layers = [
        ChartLayer("triangle", colour.values[binaries], magnitude.values[binaries], "Likely binaries", tone=3),
        ChartLayer(
            "ring", colour.values[stragglers], magnitude.values[stragglers], "Blue straggler candidates", tone=2
        ),
    ]
    return [layer for layer in layers if np.size(layer.x)]


def _near_members(study: Study, magnitudes: np.ndarray, colour: Axis, magnitude: Axis) -> tuple[np.ndarray, np.ndarray]:
    """Place rows of G, BP and RP on the diagram, with NaN for the parts that are far from every member."""
    x, y = DiagramAxes.of(study).place(magnitudes)
    rows = study.result.without_tails.member_rows
    (brightest, faintest), reddest = magnitude.span(rows), colour.span(rows).high
    is_shown = (y < faintest) & (y > brightest - _MARGIN_ABOVE_MAG) & (x < reddest + _COLOUR_MARGIN_MAG)
    return np.where(is_shown, x, np.nan), np.where(is_shown, y, np.nan)


def age_posterior(study: Study) -> Chart | None:
    """Plot a histogram of the posterior's draws of log age, or give None if the age is fixed."""
    if (fit := study.good_fit) is None or (age := fit.log_age) is None or fit.priors.fixed.log_age is not None:
        return None
    draws = fit.draws["log_age"].to_numpy()
    bars = histogram(draws, np.linspace(draws.min(), draws.max(), _AGE_BARS + 1))
    marked = [age.value] if age.low is None or age.high is None else [age.low, age.high]
    label = "68% interval" if marked[1:] else "Upper limit" if age.is_upper_limit else "Lower limit"
    layers, remark = (bars, ChartLayer("rules", marked, label=label, tone=1)), remarks.on_fixed_values(study)
    return Chart(f"The age, {_WITH_MODEL_ERRORS}.", "Log age (yr)", "Draws", layers, remark=remark)


def age_and_extinction(study: Study) -> Chart | None:
    """Plot the posterior's draws of A(V) against those of log age."""
    if (fit := study.good_fit) is None:
        return None
    layers = (
        ChartLayer("dots", fit.draws["log_age"], fit.draws["extinction_av_mag"], "Draws"),
        ChartLayer("star", [fit.solution.log_age], [fit.solution.extinction_av_mag], _SHOWN, tone=3),
    )
    remark = _on_draws(study, {"the age": fit.log_age, "A(V)": fit.extinction_av_mag})
    return Chart(f"Draws {_WITH_MODEL_ERRORS}.", "Log age (yr)", "A(V) (mag)", layers, remark=remark)


def metallicity_and_distance(study: Study) -> Chart | None:
    """Plot the posterior's draws of the distance against those of [M/H]."""
    if (fit := study.good_fit) is None:
        return None
    layers = (
        ChartLayer("dots", fit.draws["metallicity"], distance_from_modulus_pc(fit.draws["modulus_mag"]), "Draws"),
        ChartLayer("star", [fit.solution.metallicity], [fit.solution.distance_pc], _SHOWN, tone=3),
    )
    remark = _on_draws(study, {"[M/H]": fit.metallicity})
    return Chart(f"Draws {_WITH_MODEL_ERRORS}.", "[M/H] (dex)", "Distance (pc)", layers, remark=remark)


def _on_draws(study: Study, estimates: dict[str, Estimate | None]) -> str:
    """Say which of these values the members do not measure, as a cloud of draws looks like a measurement."""
    sentences = [
        f"The members give only a limit on {name}." if estimate else f"The members do not measure {name}."
        for name, estimate in estimates.items()
        if estimate is None or estimate.is_limit
    ]
    return " ".join([*sentences, remarks.on_fixed_values(study)]).strip()


def mass_function(study: Study) -> Chart | None:
    """Plot the stars for each dex of mass that the slope was fitted to, and the other members beside them."""
    if study.masses is None or not len(study.masses.rows) or (found := study.mass_function) is None:
        return None
    mass_msun, caption = study.masses.mass_msun, "The listed members by the mass of the primary."
    if not found.slope or not len(found.mass_msun):
        layers = [_stars_per_dex(mass_msun, np.ones(len(mass_msun)), mass_msun.min(), mass_msun.max(), "Members")]
    else:
        line_msun = np.geomspace(found.lightest_msun, found.heaviest_msun)
        shape = line_msun ** (1 - found.slope.value)
        per_dex = shape * found.n_stars.sum() / np.trapezoid(shape, np.log10(line_msun))
        slope = f"Slope {found.slope.value:z.2f} ± {found.slope.error:.2f}".replace("-", "−")
        layers = [
            _stars_per_dex(found.mass_msun, found.n_stars, found.lightest_msun, found.heaviest_msun, "Counted"),
            ChartLayer("line", line_msun, per_dex, slope),
        ]
        if (lighter := mass_msun[mass_msun < found.lightest_msun]).size:
            rest = _stars_per_dex(lighter, np.ones(len(lighter)), lighter.min(), found.lightest_msun, "Not fitted")
            layers.append(replace(rest, tone=1))
        caption = (
            "Stars by the mass of the primary. Under the line, each counts by its probability, and for those that the"
            " file lacks. Lighter members are as listed, and may be incomplete."
        )
    remark = f"{remarks.on_slope(study)} {remarks.on_fixed_values(study)}".strip()
    return Chart(caption, "Mass (Msun)", "Stars per dex", tuple(layers), logarithmic=True, remark=remark)


def _stars_per_dex(
    mass_msun: np.ndarray, n_stars: np.ndarray, lightest_msun: float, heaviest_msun: float, label: str
) -> ChartLayer:
    """Count stars in whole bins between two masses, as a bin that reached beyond them would look too empty."""
    least, most = np.log10([lightest_msun, heaviest_msun * (1 + 1e-6)])
    edges = np.linspace(least, most, 2 + int((most - least) / _MASS_BIN_DEX))
    counts, width_dex = np.histogram(np.log10(mass_msun), edges, weights=n_stars)[0], edges[1] - edges[0]
    is_shown = counts >= _FEWEST_IN_BIN
    middles_msun, counts = 10 ** (edges[:-1] + width_dex / 2)[is_shown], counts[is_shown]
    error = np.minimum(np.sqrt(counts), LONGEST_ERROR_SHARE * counts) / width_dex
    return ChartLayer("points", middles_msun, counts / width_dex, label, error=error)
