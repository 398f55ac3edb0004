"""The diagnostic plots of the members, and the list of every `Chart`."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mlmoc_core.analysis.study import Study
from mlmoc_core.export.charts import orbit as orbit_charts
from mlmoc_core.export.charts import population as population_charts
from mlmoc_core.export.charts import tails as tail_charts
from mlmoc_core.export.charts.chart import LONGEST_ERROR_SHARE, Chart, ChartLayer, histogram
from mlmoc_core.io.joins.matching import NOTED_RADII
from mlmoc_core.pipeline.settings import declarations

# Stars with a lower score would dwarf the rest of the histogram.
_LEAST_SCORE, _SCORE_BARS = 0.01, 20
# The King fit is drawn from this share of the first ring's radius.
_FIRST_RADIUS_SHARE = 0.7
# Velocities and [Fe/H] are shown out to this many times the gap that holds this share of them, and at least this far.
_SHARED_BARS, _SHARED_GAPS, _SHARED_SHARE, _LEAST_REACH_KM_S, _LEAST_REACH_DEX = 30, 4, 0.8, 5, 0.2
_SEPARATION_BARS = 45
_BAR_MAG = 0.5


def probabilities(study: Study) -> Chart | None:
    """Plot a histogram of the membership scores, with the thresholds."""
    result = study.result
    if result.fit.probability is None:
        return None
    scores, levels = result.score[result.fit.rows], result.levels
    thresholds = [level for level in (levels.moderate, levels.member) if level]
    rules = ChartLayer("rules", thresholds, label="Threshold" if thresholds else "", tone=1)
    n_low = (scores < _LEAST_SCORE).sum()
    caption = f"{result.score_name}, without the {n_low:,} stars below {_LEAST_SCORE:g}."
    bars = histogram(scores[scores >= _LEAST_SCORE], np.linspace(0, 1, _SCORE_BARS + 1))
    return Chart(caption, result.score_name, "Stars", (bars, rules))


def density_profile(study: Study) -> Chart | None:
    """Plot the surface density against radius, with the King fit."""
    if (thin := study.rings) is None:
        return None
    rings = thin.widened()
    if not (seen := rings.counts > 0).any():
        return None
    density, error = rings.density_per_arcmin2[seen], rings.error_per_arcmin2[seen]
    error = np.minimum(error, LONGEST_ERROR_SHARE * density)
    layers = [ChartLayer("points", rings.radii_arcmin[seen], density, "Stars", error=error)]
    caption = "Surface density with Poisson errors"
    if study.king:
        shown = thin.radii_arcmin > _FIRST_RADIUS_SHARE * rings.radii_arcmin[0]
        layers.append(
            ChartLayer("line", thin.radii_arcmin[shown], study.king.density_per_arcmin2[shown], "King fit", 1)
        )
        caption += ", and a King profile over a flat background"
    return Chart(f"{caption}.", "Radius (arcmin)", "Stars per arcmin²", tuple(layers), logarithmic=True)


def radial_velocities(study: Study) -> Chart | None:
    """Plot a histogram of the members' radial velocities."""
    if (velocities := study.velocities) is None:
        return None
    values = velocities.at_centre_km_s
    layers = _around_mean(values, velocities.mean_km_s, velocities.agrees, _LEAST_REACH_KM_S)
    caption = (
        f"Of {len(values):,} members with a radial velocity, {velocities.agreeing_share:.0%} agree with the cluster's."
        " The others, many of them binaries, are flagged and kept. The end bars hold all stars beyond them."
    )
    return Chart(caption, "Radial velocity (km/s)", "Members", layers)


def metallicities(study: Study) -> Chart | None:
    """Plot a histogram of the members' [Fe/H] from spectra."""
    if (found := study.spectroscopic_metallicity) is None:
        return None
    layers = _around_mean(study.result.stars["fe_h"][found.rows], found.fe_h.value, found.agrees, _LEAST_REACH_DEX)
    caption = (
        f"Of {len(found.rows):,} members with an [Fe/H], {found.agrees.mean():.0%} agree with the cluster's. The end"
        " bars hold all stars beyond them."
    )
    return Chart(caption, "[Fe/H] (dex)", "Members", layers)


def _around_mean(values: np.ndarray, mean: float, agrees: np.ndarray, least_reach: float) -> tuple[ChartLayer, ...]:
    """Make the bars of values that members share, with those of the outliers in front."""
    reach = max(_SHARED_GAPS * np.quantile(np.abs(values - mean), _SHARED_SHARE), least_reach)
    edges = mean + np.linspace(-reach, reach, _SHARED_BARS + 1)
    clipped = np.clip(values, edges[0], edges[-1])
    return histogram(clipped, edges, "Agree"), histogram(clipped[~agrees], edges, "Outliers", 1)


def separations(study: Study) -> Chart | None:
    """Plot how far the rows of the last joined table that has positions lie from their nearest stars."""
    if not (joins := [each for each in study.result.stars.joins if len(each.matching.nearest_arcsec)]):
        return None
    matching = joins[-1].matching
    edges = np.linspace(0, NOTED_RADII * matching.radius_arcsec, _SEPARATION_BARS + 1)
    layers = histogram(matching.nearest_arcsec, edges), ChartLayer("rules", [matching.radius_arcsec], (), "Radius", 1)
    caption = (
        f"From each row of {joins[-1].name} to its nearest star. True matches fall off well inside the radius, and"
        " chance ones rise with it."
    )
    return Chart(caption, "Separation (arcsec)", "Rows", layers)


def luminosity_function(study: Study) -> Chart | None:
    """Plot a histogram of the members' G."""
    g_mag = study.result.stars["phot_g_mean_mag"][study.result.member_rows]
    g_mag = g_mag[np.isfinite(g_mag)]
    if not len(g_mag):
        return None
    bars = histogram(g_mag, np.arange(np.floor(g_mag.min()), g_mag.max() + _BAR_MAG + 1e-9, _BAR_MAG))
    return Chart("Members in each half magnitude, with no correction for those missed.", "G (mag)", "Members", (bars,))


def segregation(study: Study) -> Chart | None:
    """Plot the share of the bright and of the faint members inside each radius."""
    if (found := study.segregation) is None:
        return None
    layers = (
        ChartLayer("line", found.bright_arcmin, found.shares, f"G ≤ {found.split_mag:.1f}"),
        ChartLayer("dashes", found.faint_arcmin, found.shares, f"G > {found.split_mag:.1f}", 1),
    )
    caption = (
        "The brighter and the fainter half of the members, counted from motion and parallax alone. Heavy stars"
        " sink to the centre of an old cluster."
    )
    return Chart(caption, "Radius (arcmin)", "Share inside", layers)


def recovery(table: pd.DataFrame) -> Chart | None:
    """Plot the recovery and contamination of planted clusters against G, or give None if no star has a G."""
    if (table := table.dropna(subset="g_mag")).empty:
        return None
    layers = tuple(
        ChartLayer(kind, table["g_mag"], table[name].fillna(0), name.capitalize(), tone)
        for tone, name in enumerate(("recovered", "contamination"))
        for kind in ("line", "points")
    )
    return Chart("Simulated members planted in this field, and found again.", "G (mag)", "Share", layers)


def stability(table: pd.DataFrame) -> dict[str, Chart]:
    """Plot the number of members against each setting that a stability trial varied."""
    n_as_run, charts = table["n_members"].iloc[0], {}
    for name, runs in table[1:].groupby("setting", sort=False):
        declared, values = declarations()[str(name)], runs["value"].to_numpy()
        layers = (
            ChartLayer("dashes", values[[0, -1]], [n_as_run] * 2, "As run", tone=1),
            *(ChartLayer(kind, values, runs["n_members"], "Rerun") for kind in ("line", "points")),
        )
        caption = f"Members against the {declared.label.lower()}."
        charts[str(name)] = Chart(caption, f"{declared.label} ({declared.unit})", "Members", layers)
    return charts


CHARTS: dict[str, Callable[[Study], Chart | None]] = {
    "probabilities": probabilities,
    "profile": density_profile,
    "velocities": radial_velocities,
    "metallicities": metallicities,
    "separations": separations,
    "luminosity": luminosity_function,
    "segregation": segregation,
    "isochrone": population_charts.isochrone,
    "age_posterior": population_charts.age_posterior,
    "age_extinction": population_charts.age_and_extinction,
    "metallicity_distance": population_charts.metallicity_and_distance,
    "mass_function": population_charts.mass_function,
    "orbit_above": orbit_charts.orbit_from_above,
    "orbit_side": orbit_charts.orbit_from_side,
    "tails": orbit_charts.tails,
    "tails_above": tail_charts.from_above,
    "tails_side": tail_charts.from_side,
    "tails_velocities": tail_charts.velocities,
    "tails_density": tail_charts.density,
    "tails_sequence": tail_charts.sequence,
}
