"""A cluster's distance, velocity dispersions and what its spectra give, as quantities."""

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.dispersion import LIMIT_CONFIDENCE, REACH_PC
from mlmoc_core.analysis.kinematics.distance import Distance
from mlmoc_core.analysis.kinematics.velocities import LINE_SHIFT_KM_S
from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.study import Study
from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.gaia.releases import RELEASES, Release
from mlmoc_core.io.spectra import BLOMME
from mlmoc_core.sky.geometry import distance_modulus_mag


def _how_distance(study: Study) -> str:
    distance, release = study.distance, study.result.release
    if distance is None or study.result.stars.simulated:
        return "The distance is from their mean parallax."
    borrowed = f", borrowed from {release.floors_borrowed_from}" if release.floors_borrowed_from else ""
    return (
        f"The distance is from their mean parallax, {_how_corrected(distance, release)}; its interval includes a"
        f" systematic floor of {release.parallax_floor_mas:.3f} mas{borrowed} ({release.floor_citation})."
    )


def _how_corrected(distance: Distance, release: Release) -> str:
    if column := release.parallax_bias_column:
        if not distance.per_star:
            return "with no correction for a zero point"
        return f"after subtracting each star's {column}" + (" where it has one" if distance.n_without_own else "")
    zero_point = "each star's zero point" if distance.per_star else f"a zero point of {distance.zero_point_mas:.3f} mas"
    return f"after subtracting {zero_point} ({release.zero_point_citation})"


def _how_best_distance(study: Study) -> str:
    fitted = study.isochrone_fit.distance_pc if study.isochrone_fit else None
    source = "from the parallax"
    if fitted:
        source = "that we held fixed" if fitted.is_fixed else "from the parallax and the isochrone together"
    return f"The distance modulus, the sizes, the place and the velocities use the distance {source}."


def _how_bailer_jones(study: Study) -> str:
    citation = RELEASES[study.result.release_name].distance_citation
    return f"We also give their mean geometric distance ({citation or 'as in the input table'})."


def _mean_radial_velocity(study: Study) -> Estimate:
    velocities = study.need(Study.velocities)
    return Estimate(velocities.mean_km_s, error=velocities.error_km_s, systematic=LINE_SHIFT_KM_S)


def _how_radial_velocity(study: Study) -> str:
    if not (count := study.need(Study.velocities).n_corrected):
        return ""
    return f"We corrected the radial velocities of hot stars, {count:,} of the members, following {BLOMME}."


def _how_metallicity(study: Study) -> str:
    n_stars = len(study.need(Study.spectroscopic_metallicity).rows)
    return f"The spectroscopic [Fe/H] is the weighted mean of {n_stars:,} members', clipped at three sigmas."


def _how_dispersion(study: Study) -> str:
    members = f"members within {REACH_PC:g} pc of the centre"
    if study.result.stars.has("ruwe"):
        members += f" with RUWE up to {HIGH_RUWE:g}"
    text = (
        f"The velocity dispersion is from the proper motions of {members}, perpendicular to the cluster's own motion,"
        " allowing for outliers, for underestimated errors and for systematic errors."
    )
    if study.dispersion and study.dispersion.is_upper_limit:
        text += f" Those errors could explain all of the spread, so we give a {LIMIT_CONFIDENCE:.0%} upper limit."
    return text


_RELEASE_CITATIONS = tuple(
    citation
    for release in RELEASES.values()
    for citation in (release.zero_point_citation, release.floor_citation, release.distance_citation)
    if citation
)
QUANTITIES = (
    Quantity(
        "parallax_zero_point", "Parallax zero point", "mas", lambda s: s.need(Study.distance).zero_point_mas, decimals=3
    ),
    Quantity(
        "parallax_corrected",
        "Corrected parallax",
        "mas",
        lambda s: s.need(Study.distance).parallax_mas,
        in_tables=False,
    ),
    Quantity(
        "distance_pc",
        "Distance",
        "pc",
        lambda s: s.need(Study.distance).known_pc(),
        "range",
        methods_text=_how_distance,
        citations=_RELEASE_CITATIONS,
    ),
    Quantity(
        "is_beyond_galaxy", "Beyond the Galaxy", "", lambda s: s.need(Study.distance).is_beyond_galaxy, in_tables=False
    ),
    Quantity(
        "distance_modulus_mag",
        "Distance modulus",
        "mag",
        lambda s: s.need(Study.best_distance_pc).converted(lambda pc: float(distance_modulus_mag(pc))),
        "range",
        decimals=2,
        methods_text=_how_best_distance,
    ),
    Quantity(
        "bailer_jones_distance_pc",
        "Bailer-Jones distance",
        "pc",
        lambda s: s.need(Study.distance).bailer_jones_pc,
        decimals=0,
        methods_text=_how_bailer_jones,
        citations=_RELEASE_CITATIONS,
    ),
    Quantity(
        "radial_velocity",
        "Radial velocity",
        "km/s",
        _mean_radial_velocity,
        "error",
        systematic_key="radial_velocity_systematic_error",
        methods_text=_how_radial_velocity,
        citations=(BLOMME,),
    ),
    Quantity(
        "n_radial_velocities", "Members with one", "", lambda s: len(s.need(Study.velocities).rows), in_tables=False
    ),
    Quantity(
        "radial_velocity_agreement",
        "Of those, agreeing",
        "%",
        lambda s: s.need(Study.velocities).agreeing_share,
        in_tables=False,
    ),
    Quantity(
        "velocity_dispersion_km_s",
        "Velocity dispersion (1D)",
        "km/s",
        lambda s: s.need(Study.dispersion),
        "range",
        decimals=2,
        methods_text=_how_dispersion,
    ),
    Quantity(
        "line_of_sight_dispersion_km_s",
        "Dispersion, line of sight",
        "km/s",
        lambda s: s.need(Study.line_of_sight_dispersion),
        "range",
        decimals=2,
        methods_text=f"The dispersion along the line of sight is from the radial velocities within {REACH_PC:g} pc,"
        " allowing for their errors and for an unknown share of binaries.",
        needs_column="radial_velocity",
    ),
    Quantity(
        "spectroscopic_metallicity",
        "[Fe/H] from spectra",
        "dex",
        lambda s: s.need(Study.spectroscopic_metallicity).fe_h,
        "error",
        decimals=3,
        systematic_key="spectroscopic_metallicity_systematic_error",
        methods_text=_how_metallicity,
        needs_column="fe_h",
    ),
    Quantity(
        "n_metallicities",
        "Members with an [Fe/H]",
        "",
        lambda s: len(s.need(Study.spectroscopic_metallicity).rows),
        in_tables=False,
    ),
)
