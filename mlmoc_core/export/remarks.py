"""What must be said beside a figure or a number: that a fit was rejected or fixed, and what range a value is for."""

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.analysis.study import Study
from mlmoc_core.models.population import LEAST_MASS_RATIO


def on_rejection(study: Study) -> str:
    """Say in a sentence that the isochrone fit was rejected, and why. The text is empty if it was not."""
    fit = study.isochrone_fit
    if fit is None or not fit.fault:
        return ""
    return f"The isochrone fit is rejected, and gives no age, extinction or mass: {fit.fault}."


def on_fixed_values(study: Study) -> str:
    """List in a sentence the values that the isochrone fit was given. The text is empty if there are none."""
    if (fit := study.isochrone_fit) is None:
        return ""
    held = fit.solution
    texts = {
        "log_age": f"log age {held.log_age:.2f}",
        "extinction_av_mag": f"A(V) {held.extinction_av_mag:.2f} mag",
        "differential_av_mag": f"spread of A(V) {held.differential_av_mag:.2f} mag",
        "metallicity": f"[M/H] {held.metallicity:+.2f}".replace("-", "−"),
        "modulus_mag": f"distance {held.distance_pc:,.0f} pc",
        "binary_fraction": f"binary fraction {held.binary_fraction:.2f}",
    }
    fixed = [text for name, text in texts.items() if getattr(fit.priors.fixed, name) is not None]
    return f"Fixed, not fitted: {', '.join(fixed)}." if fixed else ""


def on_fixed_values_in_use(study: Study) -> str:
    """List the fixed values unless the fit was rejected, as the place and the orbit then take nothing from it."""
    return "" if on_rejection(study) else on_fixed_values(study)


def on_fit(study: Study) -> str:
    """Say what the isochrone on a diagram stands for: its fitted and its fixed values, or that it was rejected."""
    return f"{on_rejection(study) or _on_fitted_values(study)} {on_fixed_values(study)}".strip()


def _on_fitted_values(study: Study) -> str:
    if (fit := study.isochrone_fit) is None:
        return ""
    estimates = {"log age {}": fit.log_age, "A(V) {} mag": fit.extinction_av_mag}
    fitted = [form.format(_value_or_limit(each)) for form, each in estimates.items() if each and not each.is_fixed]
    sentences = [f"Fitted: {', '.join(fitted)}."] if fitted else []
    if fit.log_age is None or fit.log_age.is_limit:
        sentences.append("The age is not measured, so the isochrone is one of many that fit.")
    return " ".join(sentences)


def _value_or_limit(estimate: Estimate) -> str:
    sign = "< " if estimate.is_upper_limit else "> " if estimate.is_lower_limit else ""
    return f"{sign}{estimate.value:.2f}"


def on_slope(study: Study) -> str:
    """Say which masses the slope of the mass function is for. The text is empty if there is no slope."""
    if (counted := study.mass_function) is None or counted.slope is None:
        return ""
    masses = f"{counted.lightest_msun:.2f} to {counted.heaviest_msun:.2f} solar masses"
    return f"Slope for primaries of {masses}; Salpeter's is 2.35."


def on_ranges(study: Study) -> dict[str, str]:
    """Say which stars were measured, for each value that depends on that. The keys are the quantities' labels."""
    ranges: dict[str, str] = {}
    if study.king and study.rings:
        g_mag = study.result.stars["phot_g_mean_mag"][study.result.without_tails.member_rows]
        g_mag = g_mag[np.isfinite(g_mag)]
        stars = f"members of G = {g_mag.min():.1f} to {g_mag.max():.1f}" if len(g_mag) else "members of unknown G"
        fitted = f"For {stars}, fitted from the centre out to {study.rings.edges_arcmin[-1]:.1f} arcmin."
        ranges |= dict.fromkeys(("core_radius_arcmin", "tidal_radius_arcmin"), fitted)
    if slope := on_slope(study):
        ranges["mass_function_slope"] = slope
    if (pairs := study.binaries) and pairs.fraction and not pairs.fraction.is_fixed:
        ranges["binary_fraction"] = (
            f"For mass ratios above {LEAST_MASS_RATIO:g}, among the {len(pairs.rows):,} members of"
            f" G = {pairs.brightest_mag:.1f} to {pairs.faintest_mag:.1f}, whose primaries have"
            f" {np.nanmin(pairs.primary_mass_msun):.2f} to {np.nanmax(pairs.primary_mass_msun):.2f} solar masses."
        )
    return {QUANTITIES[key].label: text for key, text in ranges.items()}
