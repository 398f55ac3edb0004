"""A methods paragraph written from the settings in use, and what to cite for it."""

from mlmoc_core.gaia.constants import VERSION
from mlmoc_core.methods.error_aware.method import estimated_errors
from mlmoc_core.pipeline.result import Result
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.analysis.study import Study

REFERENCES = {
    "Gaia Collaboration 2016": "A&A, 595, A1 (the mission)",
    "Gaia Collaboration 2018": "A&A, 616, A1 (DR2)",
    "Gaia Collaboration 2021": "A&A, 649, A1 (EDR3)",
    "Gaia Collaboration 2023": "A&A, 674, A1 (DR3)",
    "Agarwal et al. 2021": "MNRAS, 502, 2582 (ML-MOC)",
    "Campello et al. 2013": "Lecture Notes in Computer Science, 7819, 160 (HDBSCAN)",
    "McInnes et al. 2017": "JOSS, 2, 205 (the hdbscan package)",
    "Lindegren et al. 2018": "A&A, 616, A2 (DR2 astrometry)",
    "Lindegren et al. 2021": "A&A, 649, A4 (parallax zero point)",
    "Vasiliev & Baumgardt 2021": "MNRAS, 505, 5978 (systematic floors)",
    "Bailer-Jones et al. 2018": "AJ, 156, 58 (distances)",
    "Bailer-Jones et al. 2021": "AJ, 161, 147 (distances)",
    "King 1962": "AJ, 67, 471 (density profile)",
    "Bressan et al. 2012": "MNRAS, 427, 127 (PARSEC)",
    "Wang & Chen 2019": "ApJ, 877, 116 (extinction law)",
}
_WINDOWS = "windows of {pm_window_mas_yr:.3g} mas/yr and {parallax_window_mas:.3g} mas"
_RELEASE_YEARS = {"DR2": 2018, "EDR3": 2021, "DR3": 2023}


def methods_paragraph(study: Study) -> str:
    result = study.result
    sentences = [_data(result), *_selection(result), *_measurements(study)]
    return " ".join(filter(None, sentences))


def citations(paragraph: str) -> list[str]:
    return [f"{name}, {where}" for name, where in REFERENCES.items() if name in paragraph]


def _data(result: Result) -> str:
    stars = result.stars
    source = "Gaia [name the release] sources (Gaia Collaboration 2016)"
    if (release := result.settings.diagram.gaia_release or stars.release) in _RELEASE_YEARS:
        source = f"Gaia {release} sources (Gaia Collaboration 2016; Gaia Collaboration {_RELEASE_YEARS[release]})"
    text = (
        f"We used {len(stars.usable_rows):,} {'simulated stars' if stars.simulated else source} with five-parameter"
        f" astrometry, within {stars.radius_deg:.2f}° of RA {stars.centre.ra_deg:.3f}°,"
        f" Dec {stars.centre.dec_deg:+.3f}°."
    )
    skipped = ("In ", "With moderate")
    cuts = [step.label for step in result.fit.steps if not step.skipped and not step.label.startswith(skipped)]
    return text + f" The cuts were: {'; '.join(cuts)}." * bool(cuts)


def _error_aware(result: Result) -> str:
    estimated = estimated_errors(result.stars)
    guess = "typical of its G" if result.stars.has("phot_g_mean_mag") else "the same for every star"
    errors = "each star's errors"
    if len(estimated) == len(KINEMATICS):
        errors = f"errors that the file did not give, and that we took to be {guess}"
    elif estimated:
        errors = f"the errors that the file gave, with those of {' and '.join(estimated)} estimated"
    position = (
        "position on the sky was ignored"
        if result.settings.thresholds.ignore_position
        else "the prior falls with radius"
    )
    text = (
        "a mixture in proper motion and parallax. The cluster is a Student-t distribution about one space velocity and"
        f" distance, widened by {errors}; the field is a kernel density in bands of G; and {position}."
    )
    if _used_photometry(result):
        text += (
            " Each star's odds were multiplied by the density of its colour among the other members over that among"
            " field stars, so the colour-magnitude diagram is no independent check."
        )
    return f"{text} Candidates lie in {_WINDOWS.format(**result.chosen)}."


def _used_photometry(result: Result) -> bool:
    return result.fit.reasons is not None and result.fit.reasons.colour_factor is not None


def _mlmoc(result: Result) -> str:
    start = "its nearest-neighbour estimate" if result.settings.mlmoc.locator == "knn" else "the located cluster"
    return (
        "ML-MOC (Agarwal et al. 2021): a two-component Gaussian mixture in proper motion and parallax, within"
        f" {_WINDOWS.format(**result.chosen)} around {start}."
    )


def _hdbscan(result: Result) -> str:
    features, used = result.settings.features, result.chosen
    inputs = "proper motion and parallax"
    if features.sky_weight:
        inputs = f"proper motion, parallax and, at a weight of {features.sky_weight:g}, position"
    return (
        f"HDBSCAN (Campello et al. 2013; McInnes et al. 2017) on {inputs}, with {features.scaling} scaling,"
        f" min_cluster_size {used['min_cluster_size']}, min_samples {used['min_samples']}, {used['selection']}"
        f" selection and epsilon {used['epsilon']:g}."
    )


def _selection(result: Result) -> list[str]:
    added, removed = map(len, result.edited_rows)
    by_hand = f"By hand, we added {added} and removed {removed}." if added or removed else ""
    if result.fit.probability is None or not result.n_members:
        return [f"We searched them with mlmoc {VERSION}.", by_hand, result.verdict]
    levels = result.levels
    method = {"error-aware": _error_aware, "mlmoc": _mlmoc, "hdbscan": _hdbscan}[result.method](result)
    rule = f"Members have a {result.score_name.lower()}{',' * (',' in result.score_name)} of at least {levels.member:g}"
    if levels.moderate is not None:
        rule += f", or at least {levels.moderate:g} with a parallax in the range of the stars above {levels.secure:g}"
    found = (
        f"The cluster has a significance of {result.significance_sigma:.1f}σ in a joint search of proper motion,"
        " parallax and position"
    )
    return [
        f"Membership was decided with mlmoc {VERSION}, using {method}",
        f"{rule}.",
        by_hand,
        f"{found}, and {result.n_members:,} members." if result.detected else result.verdict,
    ]


def _measurements(study: Study) -> list[str]:
    result, distance, overlay = study.result, study.distance, study.overlay
    if result.means is None or distance is None:
        return []
    dr2 = result.release_name == "DR2"
    zero_point = "each star's zero point" if distance.per_star else f"a zero point of {distance.zero_point_mas:.3f} mas"
    corrected = (
        f", after subtracting {zero_point} (Lindegren et al. {2018 if dr2 else 2021}); its interval includes a"
        f" systematic floor of {result.release.parallax_floor_mas:.3f} mas"
        f" ({'Lindegren et al. 2018' if dr2 else 'Vasiliev & Baumgardt 2021'})"
    )
    sentences = [
        f"The centre is from mean shift, and mean values are weighted averages over the {len(result.means.rows):,} most"
        " reliable members.",
        f"The distance is from their mean parallax{corrected * (not result.stars.simulated)}.",
        f"We also give their mean geometric distance (Bailer-Jones et al. {2018 if dr2 else 2021})."
        * bool(distance.bailer_jones_pc),
        "Core and tidal radii are from a Poisson fit of the profile of King 1962, over a flat background."
        * bool(study.king),
        "The half-number and cluster radii hold 50% and 95% of the members.",
        "Contamination and completeness are sums of membership probabilities from a mixture that allows for errors."
        if study.contamination
        else "",
    ]
    if overlay:
        sentences.append(
            f"The PARSEC isochrone (Bressan et al. 2012) has log age {overlay.track.log_age:.2f}, [M/H]"
            f" {overlay.track.metallicity:+.2f}, A(V) {overlay.extinction_av_mag:.2f} mag (Wang & Chen 2019) and a"
            f" distance of {overlay.distance_pc:.0f} pc; it took no part in the selection."
        )
    return sentences
