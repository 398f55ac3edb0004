"""The methods section of a report, true of what each row was run with, and what to cite for it."""

from collections.abc import Iterator, Sequence

from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.detection.settings import PRIORS
from mlmoc_core.export.credits import GAIA_CREDITS_URL
from mlmoc_core.gaia.releases import MISSION, RELEASES
from mlmoc_core.io.catalogues.credit import HUNT_REFFERT, credit_for
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.methods.settings import Cuts, ProbabilityThresholds
from mlmoc_core.models.extinction import EXTINCTION_LAW
from mlmoc_core.models.isochrones import MODEL_CITATIONS
from mlmoc_core.pipeline.settings import Settings, declarations
from mlmoc_core.runs.report.sample import ReportedCluster, Sample, grouped, named
from mlmoc_core.runs.report.tables import TABLE_KEYS
from mlmoc_core.support.citations import Citation

# `Method.methods_text` needs the fit, which a run does not store. These hold for any fit of each built-in method.
_METHODS = {
    "error-aware": (
        "a mixture in proper motion and parallax, in which the cluster is a Student-t distribution about one space"
        " velocity and distance, widened by each star's errors (estimated, where the input had none), and the field is"
        " a kernel density in bands of G"
    ),
    "mlmoc": "ML-MOC, a two-component Gaussian mixture in proper motion and parallax",
    "hdbscan": "the density-based clustering of HDBSCAN",
    "listed": "the input's own list of members, which was not tested against a field",
}
# Likewise for the quantities whose own sentence needs a `Study`.
_MEASUREMENTS = {
    "ra": "Centres are from mean shift, and mean values are weighted averages over the most reliable members.",
    "mass_msun": (
        "Total masses are from the members, with the stars too faint to be seen added from a mass function with the"
        " break of Kroupa 2001. Companions are included, and stellar remnants are not."
    ),
    "contamination_annulus": "The check on contamination in an annulus follows Agarwal et al. 2021.",
}
# A setting with more values than this is said to differ from row to row, and clusters.csv has them all.
_MOST_VALUES = 4


def methods_paragraphs(sample: Sample, how_found: str, catalogue: str) -> list[str]:
    """Describe the data, the selection, the settings, the measurements and the isochrone fits."""
    paragraphs = [
        [*_data(sample), how_found],
        [*_membership(sample), *_settings(sample), _matching(catalogue)],
        [*_distances(sample), *_measurements(sample)],
        _isochrones(sample),
    ]
    return [text for sentences in paragraphs if (text := " ".join(filter(None, sentences)))]


def acknowledgement(sample: Sample) -> str:
    """Credit the Gaia mission, unless every star is simulated."""
    if all(each.is_simulated for each in sample):
        return ""
    return (
        "The data are from the Gaia mission of the European Space Agency (ESA), processed by the Gaia Data Processing"
        " and Analysis Consortium (DPAC). A paper that uses them should carry ESA's acknowledgement, in the words given"
        f" at {GAIA_CREDITS_URL}."
    )


def catalogues_of(sample: Sample) -> dict[str, Citation | None]:
    """List the catalogues that the rows were checked against, each with its paper if mlmoc knows it."""
    labels = [label for each in sample for label in each.values.get("catalogues_checked", "").split("; ") if label]
    if any("name" in each.values and "named_by" not in each.values for each in sample):
        labels.append(HUNT_REFFERT.name)  # the only one that early batches could use
    return {label: credit_for(label).citation for label in labels}


def cited_in(paragraphs: Sequence[str], sample: Sample) -> list[Citation]:
    """List, in alphabetical order, the papers that these paragraphs name."""
    known = [MISSION, *(release.citation for release in RELEASES.values()), *catalogues_of(sample).values()]
    known += [paper for method in METHODS.values() for paper in method.citations]
    known += [paper for quantity in QUANTITIES.values() for paper in quantity.citations]
    text = " ".join(paragraphs)
    return sorted({paper.name: paper for paper in known if paper and paper.name in text}.values(), key=str)


def _papers(*citations: Citation | None) -> str:
    """Put papers in brackets, after a space; or give empty text if there are none."""
    names = dict.fromkeys(str(each) for each in citations if each)
    return f" ({'; '.join(names)})" if names else ""


def _data(sample: Sample) -> Iterator[str]:
    sources = grouped(sample, lambda each: ["simulated" if each.is_simulated else each.stated_release])
    for source, some in sources.items():
        if source == "simulated":
            yield f"For {named(some, sample)}, the stars are simulated, and are not observations."
        elif source:
            papers = _papers(MISSION, RELEASES[source].citation)
            yield f"For {named(some, sample)}, the stars are from Gaia {source}{papers}."
        else:
            yield (
                f"For {named(some, sample)}, the input does not state its Gaia release{_papers(MISSION)}, so it was"
                f" calibrated as {some[0].release}{_papers(RELEASES[some[0].release].citation)}."
            )


def _membership(sample: Sample) -> Iterator[str]:
    versions = " and ".join(grouped(sample, lambda each: [each.values["mlmoc_version"]]))
    yield f"We used mlmoc {versions}, on the stars with five-parameter astrometry."
    for method, some in grouped(sample, lambda each: [each.settings.method_class]).items():
        how = _METHODS.get(method.name, f"the method {method.label}")
        yield f"For {named(some, sample)}, membership is from {how}{_papers(*method.citations)}."
    for rule, some in grouped(sample, lambda each: _thresholds(each.settings)).items():
        yield f"{'Members' if len(some) == len(sample) else f'In {named(some, sample)}, members'} have {rule}."
    for sentence, some in grouped(sample, lambda each: _variants(each.settings)).items():
        yield f"For {named(some, sample)}, {sentence}."


def _thresholds(settings: Settings) -> Iterator[str]:
    """State the least probability of a member, for a method whose settings alone fix it."""
    method = settings.method_class
    if method.searches and issubclass(method.thresholds, ProbabilityThresholds):
        rule = f"a probability of at least {settings.member_probability or method.default_levels.member:g}"
        if moderate := settings.moderate_probability or method.default_levels.moderate:
            rule += f", or at least {moderate:g} with a parallax in the range of the stars above"
            rule += f" {settings.secure_probability:g}"
        yield rule


def _variants(settings: Settings) -> Iterator[str]:
    """State what else went into the probabilities, where that bears on how a figure may be read."""
    if "ignore_position" not in settings.idle_settings():
        yield "position on the sky was ignored" if settings.ignore_position else "the prior falls with radius"
    if settings.use_photometry:
        yield "colours counted towards membership, so the colour-magnitude diagram is no independent check"


def settings_in_use(cluster: ReportedCluster) -> dict[str, str]:
    """Give as text each setting of a row that is not the default, and each cut that its method makes unasked."""
    settings, usual_cuts = cluster.settings, cluster.settings.method_class.default_cuts
    values = {name: getattr(usual_cuts, name) for name in Cuts.declarations()}
    for name, declaration in declarations().items():
        if (value := getattr(settings, name)) != declaration.default:
            values[name] = value
    return {name: _as_text(value) for name, value in values.items() if value is not None and name != "method"}


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return f"{len(value):,} by hand"
    return f"{value:.10g}" if isinstance(value, float) else str(value).lower()


def _settings(sample: Sample) -> Iterator[str]:
    in_use = {each: settings_in_use(each) for each in sample}
    if pointed := [each for each in sample if in_use[each].keys() & set(PRIORS)]:
        yield f"For {named(pointed, sample)}, the fit was told near which position, motion or parallax to look."
    stated = []
    for name, having in grouped(sample, lambda each: sorted(in_use[each].keys() - set(PRIORS))).items():
        values = grouped(having, lambda each: [in_use[each][name]])  # noqa: B023
        if len(values) > _MOST_VALUES:
            stated.append(f"{name}, with {len(values):,} values, for {named(having, sample)}")
        else:
            stated += [f"{name} = {value} for {named(some, sample)}" for value, some in values.items()]
    if stated:
        yield f"The cuts, and the settings that differ from mlmoc's defaults, were: {'; '.join(stated)}."
    yield f"All {'other ' * bool(stated)}settings had their defaults."


def _matching(catalogue: str) -> str:
    if not catalogue:
        return ""
    return f"Clusters were named by matching their position, proper motion, parallax and size with {catalogue}."


def _distances(sample: Sample) -> Iterator[str]:
    yield "Distances are from the mean parallax."
    calibrations = grouped(sample, lambda each: [] if each.is_simulated else [_calibration(each.release)])
    for text, some in calibrations.items():
        yield f"For {named(some, sample)}, {text}"


def _calibration(name: str) -> str:
    release = RELEASES[name]
    is_star_by_star = release.has_zero_point_model or release.parallax_bias_column
    zero_point = f"by {release.parallax_zero_point_mas:g} mas".replace("-", "−")
    borrowed = f", borrowed from {release.floors_borrowed_from}" if release.floors_borrowed_from else ""
    return (
        f"it is corrected for a zero point{_papers(release.zero_point_citation)}:"
        f" {'star by star where the input allows, and else ' * bool(is_star_by_star)}{zero_point}. Their means have"
        f" further systematic errors of {release.parallax_floor_mas:.3f} mas and {release.pm_floor_mas_yr:.3f}"
        f" mas/yr{borrowed}{_papers(release.floor_citation)}."
    )


def _measurements(sample: Sample) -> Iterator[str]:
    for key in TABLE_KEYS:
        text = _MEASUREMENTS.get(key, QUANTITIES[key].methods_text if key in QUANTITIES else "")
        if text and isinstance(text, str) and any(each.estimate(key) for each in sample):
            yield text


def _isochrones(sample: Sample) -> list[str]:
    if not (fitted := [each for each in sample if each.isochrone]):
        return ["No isochrone fit is reported, so there are no ages, extinctions or masses."]
    sentences = [
        f"We fitted {family} isochrones{_papers(*MODEL_CITATIONS.get(family, ()))} to {named(some, sample)}."
        for family, some in grouped(fitted, lambda each: [_family(each)]).items()
    ]
    sentences.append(
        f"The fit has an extinction that depends on colour{_papers(EXTINCTION_LAW)}, and allows for binaries,"
        " differential reddening, blue stragglers and field stars. Where they were not held fixed, the distance has"
        " the parallax as its prior, and the metallicity a known value or else the usual one in that part of the disc."
        " The intervals include an allowance for the errors of the models, and limits hold at 95%. The fit took no part"
        " in the selection."
    )
    faults = grouped(fitted, lambda each: filter(None, [each.isochrone.get("fault")]))
    return sentences + [f"The fit is rejected for {named(some, sample)}: {fault}." for fault, some in faults.items()]


def _family(cluster: ReportedCluster) -> str:
    return cluster.isochrone.get("models") or (cluster.grid.family if cluster.grid else "a file's")
