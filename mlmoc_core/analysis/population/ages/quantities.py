"""The isochrone fit's values as quantities, and what the methods paragraph and the notes say of it."""

from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.quantities.quantity import Quantity, on_topic, why_no
from mlmoc_core.models.extinction import EXTINCTION_LAW
from mlmoc_core.models.isochrones import MODEL_CITATIONS, Isochrones
from mlmoc_core.models.population import KROUPA
from mlmoc_core.pipeline.groups import Population
from mlmoc_core.pipeline.result import Result

if TYPE_CHECKING:
    from mlmoc_core.analysis.study import Study

_MYR_PER_GYR = 1000.0
# A(V) over E(B − V), for the usual dust of the Milky Way, which the extinction law assumes.
_R_V = 3.1
_WORDS = {
    "log_age": "log age",
    "metallicity": "[M/H]",
    "modulus_mag": "the distance modulus",
    "extinction_av_mag": "A(V)",
    "differential_av_mag": "the differential reddening",
    "binary_fraction": "the binary fraction",
}


def notes_on_fit(fit: IsochroneFit, result: Result) -> list[str]:
    """What the user should know of it."""
    notes, given, grid = [], result.settings.group(Population), fit.priors.isochrones
    if fit.fault:
        notes.append(f"The isochrone fit is poor, so there is no age or mass: {fit.fault}.")
    elif fit.age_is_hidden:
        outcome = "the age is only an upper limit" if fit.log_age else "there is no age"
        notes.append(f"As {fit.why_age_is_hidden}, {outcome}.")
    if fit.at_edge:
        names = " and ".join(fit.at_edge)
        notes.append(f"The isochrone fit is on the edge of the grid in {names}, so the truth may lie beyond it.")
    for name, nodes in (("log_age", grid.log_ages), ("metallicity", grid.metallicities)):
        asked, held = getattr(given, name), getattr(fit.priors.fixed, name)
        if asked is None and held is not None:
            notes.append(
                f"The isochrones have one {_WORDS[name]} only, {held:.2f}, so that is assumed and not measured."
            )
        elif asked != held:
            notes.append(
                f"The isochrones have {_WORDS[name]} {nodes[0]:.2f} to {nodes[-1]:.2f}, so it is held at {held:.2f}."
            )
    return notes + _notes_on_passbands(grid, result)


def _notes_on_passbands(grid: Isochrones, result: Result) -> list[str]:
    """Warn unless the isochrones are known to be in the passbands of the stars' release."""
    of_stars = result.release.passbands
    if grid.passbands == of_stars:
        return []
    if grid.passbands is None:
        return [
            f"The isochrones do not say which release's bands they are in. The stars are in {result.release_name}'s,"
            " and any other can shift A(V) and the age."
        ]
    # Only the difference between DR2 and EDR3 has been measured.
    is_measured = {grid.passbands, of_stars} == {"DR2", "EDR3"}
    shift = "A(V) by some 0.05 mag" if is_measured else "A(V) and the age by amounts that the errors leave out"
    return [
        f"The isochrones are in {grid.passbands}'s bands and the stars in {result.release_name}'s, which can shift"
        f" {shift}."
    ]


def _how(study: "Study") -> str:
    if (fit := study.isochrone_fit) is None:
        return ""
    priors, family, photometry = fit.priors, fit.priors.isochrones.family, fit.photometry
    metallicity = f"[M/H] = {priors.metallicity:+.2f} ± {priors.metallicity_error:.2f}"
    source = "a known" if priors.metallicity_is_known else "the usual value in that part of the disc,"
    used = {"the parallax": priors.fixed.modulus_mag, f"{source} {metallicity}": priors.fixed.metallicity}
    held = [f"{_WORDS[name]} at {value:.2f}" for name, value in vars(priors.fixed).items() if value is not None]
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


def _age_myr(study: "Study") -> Estimate | None:
    log_age = study.isochrone_fit.log_age if study.isochrone_fit else None
    return log_age and log_age.converted(lambda end: 10 ** (end - 6))


def _reddening_mag(study: "Study") -> Estimate | None:
    av_mag = study.isochrone_fit.extinction_av_mag if study.isochrone_fit else None
    return av_mag and av_mag.converted(lambda end: end / _R_V)


def _of_fit(key: str, label: str, unit: str, name: str = "", decimals: int | None = 2) -> Quantity:
    def measure(study: "Study") -> Estimate | None:
        return getattr(study.isochrone_fit, name or key, None)

    return Quantity(key, label, unit, measure, "range", decimals, reason=why_no(f"good_fit.{name or key}"))


QUANTITIES = on_topic(
    "population",
    Quantity(
        "age_myr",
        "Age",
        "Myr",
        _age_myr,
        "range",
        in_headline=True,
        larger_unit=("Gyr", _MYR_PER_GYR),
        reason=why_no("good_fit.log_age"),
    ),
    _of_fit("log_age", "Log age", "dex"),
    # Every fit that is not poor has an A(V), so its methods are told here.
    replace(
        _of_fit("extinction_av_mag", "Extinction A(V)", "mag"),
        methods_text=_how,
        citations=(*chain(*MODEL_CITATIONS.values()), EXTINCTION_LAW, KROUPA),
    ),
    Quantity(
        "reddening_ebv_mag",
        "Reddening E(B−V)",
        "mag",
        _reddening_mag,
        "range",
        decimals=3,
        methods_text=f"E(B−V) is A(V) / {_R_V}.",
        reason=why_no("good_fit"),
    ),
    _of_fit("differential_av_mag", "Spread of A(V)", "mag"),
    _of_fit("metallicity", "Metallicity [M/H]", "dex"),
    _of_fit("isochrone_distance_pc", "Distance with the isochrone", "pc", "distance_pc", None),
)
