"""A cluster's mass, binaries and blue stragglers, and what that mass implies, as quantities."""

from mlmoc_core.analysis.estimate import joined_reasons
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.population.boundness import LEAST_BOUND_MSUN, VIRIAL_FACTOR
from mlmoc_core.analysis.quantities.quantity import Quantity, on_topic
from mlmoc_core.analysis.study import Study
from mlmoc_core.io.catalogues.catalogue import HUNT_REFFERT
from mlmoc_core.models.population import KROUPA, LEAST_MASS_RATIO, LIGHTEST_MSUN
from mlmoc_core.support.citations import Citation

_SPITZER = Citation("Spitzer & Hart 1971", "ApJ, 164, 399 (relaxation time)")
_COULOMB = Citation("Giersz & Heggie 1994", "MNRAS, 268, 257 (the Coulomb logarithm)")


def _how_mass(study: Study) -> str:
    total = study.need(Study.total_mass)
    return (
        f"The mass is from the members that the file holds down to G = {total.complete_mag:.1f}, which have"
        f" {total.seen_share:.0%} of it. The rest follows a mass function with the break of {KROUPA} down to"
        f" {LIGHTEST_MSUN:g} solar masses, with a slope between that one's and the measured one. Companions are"
        " included, and stellar remnants are not."
    )


def _how_slope(study: Study) -> str:
    found = study.need(Study.mass_function)
    return (
        f"The slope of the mass function, for which Salpeter's is 2.35, is that of primaries from"
        f" {found.lightest_msun:.2f} to {found.heaviest_msun:.2f} solar masses."
    )


def _end_of_slope(name: str, label: str) -> Quantity:
    def measure(study: Study) -> float | None:
        return getattr(study.mass_function, name) if study.mass_function and study.mass_function.slope else None

    return Quantity(f"mass_function_{name}", label, "Msun", measure, in_tables=False)


def _is_bound(study: Study) -> bool | None:
    if study.total_mass is None:
        raise LeftOut(f"there is no mass to judge by, as {study.why_no('total_mass')}")
    return study.need(Study.boundness).is_bound


def _why_no_virial_ratio(study: Study) -> str:
    if study.dispersion is None:
        return f"there is no velocity dispersion, as {study.why_no('dispersion')}"
    radius_pc, mass_msun = study.need(Study.boundness).half_mass_radius_pc, study.need(Study.total_mass).mass_msun
    return f"it rests on limits that point both ways, as {joined_reasons(study.dispersion, radius_pc, mass_msun)}"


def _how_binaries(study: Study) -> str:
    if study.result.settings.binary_fraction is not None:
        return ""
    binaries = study.need(Study.binaries)
    return (
        f"The binary fraction is of systems with a mass ratio above {LEAST_MASS_RATIO:g}, among the"
        f" {len(binaries.rows):,} members from G = {binaries.brightest_mag:.1f} to {binaries.faintest_mag:.1f}, for an"
        " even spread of mass ratios and a single-star ridge fitted to those members."
    )


def _end_of_binary_search(key: str, label: str, name: str) -> Quantity:
    return Quantity(key, label, "mag", lambda s: getattr(s.binaries, name) if s.binaries else None, in_tables=False)


def _n_stragglers(study: Study) -> int:
    if not (stragglers := study.need(Study.stragglers)).is_whole:
        hidden_stars = study.need(Study.good_fit).window.hidden_stars
        raise LeftOut(f"they would be among {hidden_stars}, which the fit takes to be cut off")
    return len(stragglers.candidates)


QUANTITIES = on_topic(
    "population",
    Quantity(
        "mass_msun",
        "Total mass",
        "Msun",
        lambda s: s.need(Study.total_mass).mass_msun,
        "range",
        methods_text=_how_mass,
        citations=(KROUPA,),
    ),
    Quantity(
        "mass_function_slope",
        "Mass function slope",
        "",
        lambda s: s.need(Study.mass_function).slope,
        "error",
        methods_text=_how_slope,
        reason=lambda s: s.need(Study.mass_function).reason,
    ),
    _end_of_slope("lightest_msun", "Slope from"),
    _end_of_slope("heaviest_msun", "Slope to"),
    Quantity(
        "is_bound",
        "Bound",
        "",
        _is_bound,
        in_headline=True,
        methods_text=f"We call a cluster bound if at least {LEAST_BOUND_MSUN:g} solar masses lie within the Jacobi"
        f" radius of that same mass, on the sky ({HUNT_REFFERT}).",
        citations=(HUNT_REFFERT,),
        reason=lambda s: s.need(Study.boundness).reason,
    ),
    Quantity("bound_mass_msun", "Bound mass", "Msun", lambda s: s.need(Study.boundness).bound_mass_msun, "range"),
    Quantity(
        "half_mass_radius_pc", "Half-mass radius", "pc", lambda s: s.need(Study.boundness).half_mass_radius_pc, "range"
    ),
    Quantity(
        "virial_ratio",
        "Virial ratio",
        "",
        lambda s: s.need(Study.boundness).virial_ratio,
        "range",
        methods_text=f"The virial ratio is {VIRIAL_FACTOR:g} σ² r / (G M), for the projected half-mass radius. It is 1"
        " in equilibrium, and binaries raise it.",
        reason=_why_no_virial_ratio,
    ),
    Quantity(
        "binary_fraction",
        f"Binaries, q above {LEAST_MASS_RATIO:g}",
        "%",
        lambda s: s.need(Study.binaries).fraction,
        "range",
        decimals=0,
        methods_text=_how_binaries,
        reason=lambda s: s.need(Study.binaries).reason,
    ),
    Quantity(
        "binary_least_mass_ratio",
        "Their least mass ratio",
        "",
        lambda s: LEAST_MASS_RATIO if s.binaries else None,
        in_tables=False,
    ),
    _end_of_binary_search("binary_brightest_g_mag", "Binaries sought from G", "brightest_mag"),
    _end_of_binary_search("binary_faintest_g_mag", "Binaries sought to G", "faintest_mag"),
    Quantity("n_blue_stragglers", "Blue straggler candidates", "", _n_stragglers),
    Quantity(
        "jacobi_radius_pc",
        "Jacobi radius",
        "pc",
        lambda s: s.need(Study.jacobi_radius_pc),
        "range",
        methods_text="The Jacobi radius is for that mass on a circular orbit.",
    ),
    Quantity(
        "relaxation_time_myr",
        "Relaxation time",
        "Myr",
        lambda s: s.need(Study.relaxation_time_myr),
        "range",
        methods_text=f"The half-mass relaxation time follows {_SPITZER}, with the Coulomb logarithm of {_COULOMB}.",
        citations=(_SPITZER, _COULOMB),
    ),
)
