"""The isochrone fit's age, extinction, metallicity and distance, as quantities."""

from functools import cached_property
from itertools import chain

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.population.ages.notes import VALUE_NAMES
from mlmoc_core.analysis.quantities.quantity import Quantity, on_topic
from mlmoc_core.analysis.study import Study
from mlmoc_core.models.extinction import EXTINCTION_LAW
from mlmoc_core.models.isochrones import MODEL_CITATIONS
from mlmoc_core.models.population import KROUPA

_MYR_PER_GYR = 1000.0
# A(V) over E(B − V), for the usual dust of the Milky Way, which the extinction law assumes.
_R_V = 3.1


def _how_fitted(study: Study) -> str:
    fit = study.need(Study.isochrone_fit)
    priors, family, photometry = fit.priors, fit.priors.isochrones.family, fit.photometry
    metallicity = f"[M/H] = {priors.metallicity:+.2f} ± {priors.metallicity_error:.2f}"
    known = "the members' spectroscopic" if study.result.settings.known_metallicity is None else "a known"
    source = known if priors.metallicity_is_known else "the usual value in that part of the disc,"
    used = {"the parallax": priors.fixed.modulus_mag, f"{source} {metallicity}": priors.fixed.metallicity}
    held = [f"{VALUE_NAMES[name]} at {value:.2f}" for name, value in vars(priors.fixed).items() if value is not None]
    as_priors = [name for name, fixed in used.items() if fixed is None]
    papers = "; ".join(map(str, MODEL_CITATIONS[family]))
    sentences = [
        f"We fitted {family} isochrones ({papers}) to the {photometry.is_fitted.sum():,} members"
        f" brighter than G = {photometry.faintest_mag:.1f}, with extinction that depends on colour ({EXTINCTION_LAW}),"
        " and allowed for binaries, differential reddening, blue stragglers and field stars.",
        "The likelihood is conditioned on the range of G and colour that the file covers, and summed over the bright"
        " ends at which it could have been cut.",
        f"As priors we took {' and '.join(as_priors)}." if as_priors else "",
        f"We held {' and '.join(held)}." if held else "",
        "The intervals include an allowance for the errors of the models, and limits hold at 95%. The fit took no part"
        " in the selection.",
    ]
    return " ".join(filter(None, sentences))


def _log_age(study: Study) -> Estimate:
    return study.need(Study.good_fit).need(IsochroneFit.log_age)


def _av_mag(study: Study) -> Estimate:
    return study.need(Study.good_fit).need(IsochroneFit.extinction_av_mag)


def _of_fit(key: str, label: str, unit: str, value: cached_property[Estimate | None], decimals: int | None) -> Quantity:
    return Quantity(key, label, unit, lambda s: s.need(Study.good_fit).need(value), "range", decimals)


QUANTITIES = on_topic(
    "population",
    Quantity(
        "age_myr",
        "Age",
        "Myr",
        lambda s: _log_age(s).converted(lambda log_age: 10 ** (log_age - 6)),
        "range",
        in_headline=True,
        larger_unit=("Gyr", _MYR_PER_GYR),
    ),
    Quantity("log_age", "Log age", "dex", _log_age, "range", decimals=2),
    # Every fit that is not poor has an A(V), so its methods are told here.
    Quantity(
        "extinction_av_mag",
        "Extinction A(V)",
        "mag",
        _av_mag,
        "range",
        decimals=2,
        methods_text=_how_fitted,
        citations=(*chain(*MODEL_CITATIONS.values()), EXTINCTION_LAW, KROUPA),
    ),
    Quantity(
        "reddening_ebv_mag",
        "Reddening E(B−V)",
        "mag",
        lambda s: _av_mag(s).converted(lambda av_mag: av_mag / _R_V),
        "range",
        decimals=3,
        methods_text=f"E(B−V) is A(V) / {_R_V}.",
    ),
    _of_fit("differential_av_mag", "Spread of A(V)", "mag", IsochroneFit.differential_av_mag, decimals=2),
    _of_fit("metallicity", "Metallicity [M/H]", "dex", IsochroneFit.metallicity, decimals=2),
    _of_fit("isochrone_distance_pc", "Distance with the isochrone", "pc", IsochroneFit.distance_pc, decimals=None),
)
