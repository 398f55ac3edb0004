"""A methods paragraph written from the settings in use, and what to cite for it."""

from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.analysis.study import Study
from mlmoc_core.export import remarks
from mlmoc_core.export.credits import uses_hunt_reffert
from mlmoc_core.gaia.releases import MISSION, RELEASES
from mlmoc_core.io.catalogues.credit import HUNT_REFFERT
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.version import VERSION


def methods_paragraph(study: Study) -> str:
    """Describe the data, the selection and each measurement, as a paper would state them."""
    measured = [each.sentence(study) for each in QUANTITIES.values() if each.estimate(study)]
    chosen = [*_data(study.result), *_selection(study.result), _identity(study)]
    return " ".join(filter(None, [*chosen, *measured, remarks.on_rejection(study)]))


def citations(study: Study, comparison: Comparison | None = None) -> list[Citation]:
    """List the papers that the method rests on or the `methods_paragraph` names, and any catalogue in use."""
    method, paragraph = study.result.method_class, methods_paragraph(study)
    known = [MISSION, *(release.citation for release in RELEASES.values() if release.citation), *method.citations]
    known += [each for quantity in QUANTITIES.values() for each in quantity.citations]
    cited = [each for each in dict.fromkeys(known) if each.name in paragraph or each in method.citations]
    cited += [credit.citation for credit in (study.catalogue.credits if study.catalogue else ()) if credit.citation]
    return list(dict.fromkeys([*cited, HUNT_REFFERT] if uses_hunt_reffert(study, comparison) else cited))


def _identity(study: Study) -> str:
    if study.match is None:
        return ""
    return (
        f"In position, proper motion, parallax and size the members match {study.match.published.label_and_kind} in"
        f" {study.match.published.named_by.phrase}."
    )


def _data(result: Result) -> list[str]:
    stars, source = result.stars, f"Gaia [name the release] sources ({MISSION})"
    if stars.simulated:
        source = "simulated stars"
    elif stars.release in RELEASES:
        cited = "; ".join(str(each) for each in (MISSION, RELEASES[stars.release].citation) if each)
        source = f"Gaia {stars.release} sources ({cited})"
    sentences = [
        f"We used {len(stars.usable_rows):,} {source} with five-parameter astrometry, within {stars.radius_deg:.2f}° of"
        f" RA {stars.centre.ra_deg:.3f}°, Dec {stars.centre.dec_deg:+.3f}°."
    ]
    sentences += [*result.selection_notes, *(each.describe() for each in stars.joins)]
    if cuts := [step.label for step in result.fit.steps if step.is_cut and not step.skipped]:
        sentences.append(f"The cuts were: {'; '.join(cuts)}.")
    return sentences


def _selection(result: Result) -> list[str]:
    added, removed = map(len, result.edited_rows)
    by_hand = f"By hand, we added {added} and removed {removed}." if added or removed else ""
    method = result.method_class
    if not method.searches:
        return _as_listed(result, by_hand)
    if result.fit.probability is None or not result.n_members:
        return [f"We searched them with mlmoc {VERSION}.", by_hand, result.verdict]

    outcome = (
        f"The cluster has a significance of {result.significance_sigma:.1f}σ in a joint search of proper motion,"
        f" parallax and position, and {result.n_members:,} members."
    )
    using = method.methods_text(result.stars, result.fit, result.settings)
    return [
        f"Membership was decided with mlmoc {VERSION}, using {using}",
        _thresholds(result),
        by_hand,
        outcome if result.detected else result.verdict,
    ]


def _as_listed(result: Result, by_hand: str) -> list[str]:
    if not result.detected:
        return [f"We read them as a list of members with mlmoc {VERSION}.", by_hand, result.verdict]
    using = result.method_class.methods_text(result.stars, result.fit, result.settings)
    return [
        f"Membership was taken from the input table, using {using}",
        _thresholds(result) if result.has_threshold else "",
        by_hand,
        f"We measured these {result.n_members:,} members with mlmoc {VERSION}, and did not test them against a field.",
    ]


def _thresholds(result: Result) -> str:
    levels = result.levels
    score = f"{result.score_name.lower()}," if levels.ignores_position else result.score_name.lower()
    rule = f"Members have a {score} of at least {levels.member:g}"
    if levels.moderate is not None:
        rule += f", or at least {levels.moderate:g} with a parallax in the range of the stars above {levels.secure:g}"
    return f"{rule}."
