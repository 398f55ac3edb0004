"""Everything that can be measured from a result, each on first use."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.kinematics.dispersion import velocity_dispersion
from mlmoc_core.analysis.kinematics.distance import BEYOND_GALAXY_NOTE, Distance, calibration_notes, cluster_distance
from mlmoc_core.analysis.kinematics.galactic_motion import (
    AdoptedVelocity,
    GalacticMotion,
    adopted_velocity,
    galactic_motion,
)
from mlmoc_core.analysis.kinematics.line_of_sight import line_of_sight_dispersion
from mlmoc_core.analysis.kinematics.orbit import Orbit, integrate_orbit
from mlmoc_core.analysis.kinematics.place import GalacticPosition, galactic_place
from mlmoc_core.analysis.kinematics.relative import Relative, relative_to_cluster
from mlmoc_core.analysis.kinematics.velocities import Velocities, radial_velocities
from mlmoc_core.analysis.left_out import LeftOut, Measurements, measurement
from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.population.ages.members import at_mean_distance_mag, fit_members
from mlmoc_core.analysis.population.ages.notes import notes_on_fit
from mlmoc_core.analysis.population.ages.overlay import Overlay, line_of
from mlmoc_core.analysis.population.binaries import Binaries, find_binaries
from mlmoc_core.analysis.population.boundness import Boundness, boundness_of, notes_on_boundness
from mlmoc_core.analysis.population.census import Census, MassFunction, TotalMass
from mlmoc_core.analysis.population.dynamics import jacobi_radius, relaxation_time
from mlmoc_core.analysis.population.masses import MemberMasses, star_masses
from mlmoc_core.analysis.population.metallicity import Metallicity, spectroscopic_metallicity
from mlmoc_core.analysis.population.sequence import PhotometricFlags, is_white_dwarf, photometric_flags
from mlmoc_core.analysis.population.shortfall import shortfall_of, why_binaries_are_lacking
from mlmoc_core.analysis.population.stragglers import Stragglers, find_stragglers
from mlmoc_core.analysis.structure.elongation import Elongation, cluster_elongation
from mlmoc_core.analysis.structure.king import King, fit_king
from mlmoc_core.analysis.structure.profile import Rings, member_rings
from mlmoc_core.analysis.structure.radii import EMPTIED_CORE, Radii, cluster_radii
from mlmoc_core.analysis.structure.segregation import Segregation, mass_segregation
from mlmoc_core.analysis.structure.sizes import Sizes, cluster_sizes
from mlmoc_core.analysis.structure.tails import TailParts, tail_parts
from mlmoc_core.analysis.threshold import share_dropped_by_threshold
from mlmoc_core.analysis.validation.crossmatch import Match, identify_members
from mlmoc_core.analysis.validation.groups import Found, found_in
from mlmoc_core.analysis.validation.quality import (
    Quality,
    annulus_contamination,
    contamination,
    expected_quality,
    member_probability,
)
from mlmoc_core.gaia.releases import DEFAULT_RELEASE
from mlmoc_core.gaia.stars import safe_stem
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.io.catalogues.credit import Credit
from mlmoc_core.models.isochrones import Isochrones, built_in_isochrones
from mlmoc_core.pipeline.groups import KnownMotion, Population, Views
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch


@dataclass(frozen=True, eq=False)
class Study(Measurements):
    """The parameters of a result's cluster. Each is None where it cannot be measured, and `why_no` says why.

    Parameters
    ----------
    result : Result
    isochrones : Isochrones, optional
        From `read_isochrones`, to fit in place of the built-in ones.
    catalogue : Catalogue, optional
        From `read_catalogue`, to name what was found.
    """

    result: Result
    isochrones: Isochrones | None = None
    catalogue: Catalogue | None = None

    @classmethod
    def of(cls, subject: "Result | Study") -> "Study":
        """Give a `Study` as it is, or make a new one of a `Result`."""
        return subject if isinstance(subject, Study) else cls(subject)

    def with_views(self, views: Views) -> "Study":
        """Make a copy with other settings of what to show. It keeps all that has been measured, as they change none."""
        study, result = copy(self), copy(self.result)
        vars(result).pop("without_tails", None)  # it may be the old result itself
        vars(result)["settings"], vars(study)["result"] = result.settings.updated(vars(views)), result
        return study

    @cached_property
    def match(self) -> Match | None:
        """The catalogue's entry that the members agree with. One that is only near does not count."""
        return identify_members(self.catalogue, self.result) if self.catalogue else None

    @cached_property
    def found(self) -> list[Found]:
        """Every cluster or group in the field, as `found_in` lists them."""
        return found_in(self.result, self.catalogue)

    @property
    def published(self) -> Mapping[str, float]:
        """The published log_age, extinction_av_mag and mass_msun of the `match`. A simulated cluster has none."""
        return self.match.published.properties if self.match and not self.result.stars.simulated else {}

    @property
    def published_by(self) -> Credit | None:
        """The catalogue that the `published` values are from, which need not be the one that gave the name."""
        return self.match.published.published_by if self.match and self.published else None

    @property
    def name(self) -> str:
        """The cluster's name if it has a `match` in the catalogue, and else the field's."""
        if self.match is None:
            return self.result.stars.name
        # The default simulation copies M67, and must not pass for it.
        return f"Simulated {self.match.published.label}" if self.result.stars.simulated else self.match.published.label

    @property
    def name_and_kind(self) -> str:
        """The `name`, with a match's type where the catalogue gives one: "NGC 188 (open cluster)"."""
        return f"{self.name} ({self.match.published.kind})" if self.match and self.match.published.kind else self.name

    @property
    def title(self) -> str:
        """The `name_and_kind`, with the field that it is from: "NGC 188 (open cluster) in ngc188.csv"."""
        return f"{self.name_and_kind} in {self.result.stars.name}" if self.match else self.name

    @property
    def file_stem(self) -> str:
        """The `name`, fit to start the name of a file."""
        return safe_stem(self.name)

    @property
    def notes(self) -> tuple[str, ...]:
        """The result's notes, and those on its parameters."""
        return (*self.quick_notes, *self.fit_notes)

    @property
    def fit_notes(self) -> tuple[str, ...]:
        """The `notes` that wait for the isochrone fit: those on the fit, the mass and whether it binds the stars."""
        notes = notes_on_fit(self.isochrone_fit, self.result) if self.isochrone_fit else []
        if self.total_mass and self.total_mass.mass_msun.is_lower_limit:
            notes.append(f"The mass is a lower limit, as {self.total_mass.mass_msun.reason}.")
        return (*notes, *notes_on_boundness(self.boundness, self.dispersion))

    @property
    def quick_notes(self) -> tuple[str, ...]:
        """The `notes` that do not wait for the isochrone fit, which is slow."""
        result, stars = self.result, self.result.stars
        notes = [*result.notes, *(self.radii.notes if self.radii else ())]
        if self.distance and not (stars.simulated or stars.release or result.settings.gaia_release):
            notes.append(
                f"The file does not say its release, so the distance uses the zero point of {DEFAULT_RELEASE}."
            )
            if stars.has("tentative_parallax_bias"):
                notes.append("It has DR4's tentative_parallax_bias. Set gaia_release to DR4 to subtract that instead.")
        if self.distance:
            notes += calibration_notes(self.distance, result.release, result.release_name)
            notes += [BEYOND_GALAXY_NOTE] * self.distance.is_beyond_galaxy
        return tuple(notes)

    @property
    def _own(self) -> Result:
        """The result without the stars of any tails, which the cluster's own parameters are measured on."""
        return self.result.without_tails

    @property
    def means(self) -> Means:
        """The result's mean values. Raises `MlmocError` if there are no members."""
        if self.result.means is None:
            raise MlmocError("There are no members to measure.")
        return self.result.means

    @measurement
    def member_rows(self) -> np.ndarray | None:
        """The members' rows of the input, without any that only a search for tails lists. It is None with none."""
        if not self._own.n_members:
            raise LeftOut("there are no members")
        return self._own.member_rows

    def _need_a_cluster(self) -> None:
        """Raise `LeftOut` unless the members are those of a detected cluster."""
        self.need(Study.member_rows)
        if not self._own.detected:
            raise LeftOut("the members are not those of a confirmed cluster")

    def _apart_arcmin(self, rows: np.ndarray) -> np.ndarray:
        """Measure how far these rows lie from the members' centre."""
        return 60 * self.means.centre.separation_deg(*self.result.stars.positions_deg(rows))

    @measurement
    def distance(self) -> Distance | None:
        """The distance from the mean parallax. Its ``distance_pc`` is an `Estimate` in parsecs."""
        self.need(Study.member_rows)
        return cluster_distance(self.result.stars, self.means, self.result.release)

    @measurement
    def best_distance(self) -> Distance | None:
        """The distance that sizes, place and orbit use: from the isochrone and parallax together, or `distance`."""
        distance = self.need(Study.distance)
        fitted_pc = self.isochrone_fit.distance_pc if self.isochrone_fit else None
        return distance.moved_to(fitted_pc) if fitted_pc else distance

    @measurement
    def best_distance_pc(self) -> Estimate | None:
        """The `best_distance` in parsecs. It is None if the parallax is not above zero."""
        return self.need(Study.best_distance).known_pc()

    @measurement
    def velocities(self) -> Velocities | None:
        """The members' radial velocities, and their mean in km/s."""
        return radial_velocities(self.result.stars, self.need(Study.member_rows), self.means)

    @measurement
    def adopted_velocity(self) -> AdoptedVelocity | None:
        """The radial velocity that the orbit uses: one that was given, or the members', or the catalogue's."""
        self.need(Study.member_rows)
        published = self.match.published if self.match and not self.result.stars.simulated else None
        own = self.velocities or self.why_no("velocities")
        return adopted_velocity(self.result.settings.group(KnownMotion), own, published)

    @measurement
    def line_of_sight_dispersion(self) -> Estimate | None:
        """A detected cluster's intrinsic dispersion of radial velocities in km/s, or its upper limit."""
        self._need_a_cluster()
        return line_of_sight_dispersion(self.result.stars, self.need(Study.velocities), self.means)

    @measurement
    def spectroscopic_metallicity(self) -> Metallicity | None:
        """The mean of the members' [Fe/H]. Its ``fe_h`` is an `Estimate` in dex."""
        return spectroscopic_metallicity(self.result.stars, self.need(Study.member_rows))

    @measurement
    def rings(self) -> Rings | None:
        """The density profile, as counts in rings."""
        self.need(Study.member_rows)
        return member_rings(self._own, self.means.centre)

    @cached_property
    def _dropped_share(self) -> float:
        return share_dropped_by_threshold(self._own, self.means)

    @measurement
    def radii(self) -> Radii | None:
        """The radii in arcmin that hold half and 95% of the members, and whether they are lower limits."""
        rows, probability = self.need(Study.member_rows), member_probability(self._own)
        return cluster_radii(
            self._apart_arcmin(rows),
            self.result.stars["phot_g_mean_mag"][rows],
            np.ones(len(rows)) if probability is None else probability,
            self.need(Study.rings),
            self._dropped_share,
        )

    @measurement
    def king(self) -> King | None:
        """King's core and tidal radii in arcmin. It is None with too few stars, or if crowding emptied the core."""
        if self.need(Study.radii).core_is_emptied:
            raise LeftOut(EMPTIED_CORE)
        return fit_king(self.need(Study.rings))

    @measurement
    def sizes(self) -> Sizes | None:
        """The radii in parsecs that hold half and 95% of the members."""
        radii, distance_pc = self.need(Study.radii), self.need(Study.best_distance_pc)
        return cluster_sizes(radii, self._apart_arcmin(self._own.member_rows), distance_pc)

    @measurement
    def place(self) -> GalacticPosition | None:
        """The Galactocentric X, Y, Z and radius in parsecs. They need a distance that has an upper bound."""
        distance_pc = self.need(Study.best_distance_pc)
        return galactic_place(self.means.centre, distance_pc)

    @measurement
    def galactic_motion(self) -> GalacticMotion | None:
        """The velocity through the Galaxy, with ``uvw_km_s``. It is None where the distance is poorly known."""
        distance = self.need(Study.best_distance)
        radial_km_s = self.adopted_velocity.km_s if self.adopted_velocity else None
        return galactic_motion(self.means, distance, radial_km_s, self.result.release)

    @measurement
    def uvw_km_s(self) -> tuple[Estimate, ...] | None:
        """U, V and W relative to the Sun. They need a good distance, and an `adopted_velocity`."""
        motion = self.need(Study.galactic_motion)
        self.need(Study.adopted_velocity)
        return motion.uvw_km_s

    @measurement
    def orbit_direction_deg(self) -> Estimate | None:
        """The position angle of a detected cluster's motion around the Galaxy."""
        self._need_a_cluster()
        return self.need(Study.galactic_motion).need(GalacticMotion.direction_deg)

    @measurement
    def orbit(self) -> Orbit | None:
        """The orbit of a detected cluster whose distance and radial velocity are well known."""
        self._need_a_cluster()
        self.need(Study.uvw_km_s)
        return integrate_orbit(self.need(Study.galactic_motion))

    @measurement
    def dispersion(self) -> Estimate | None:
        """A detected cluster's intrinsic velocity dispersion along one axis in km/s, or its upper limit."""
        self._need_a_cluster()
        return velocity_dispersion(self._own, self.means, self.need(Study.best_distance))

    @measurement
    def elongation(self) -> Elongation | None:
        """A detected cluster's axis ratio and direction. It is None unless the stretch is significant."""
        self._need_a_cluster()
        radii, rings = self.need(Study.radii), self.need(Study.rings)
        return cluster_elongation(self._own, radii, rings, self.orbit_direction_deg)

    @measurement
    def relative(self) -> Relative | None:
        """Each member's position in parsecs and motion in km/s, relative to a detected cluster."""
        self._need_a_cluster()
        result, distance, motion = self._own, self.need(Study.best_distance), self.need(Study.galactic_motion)
        return relative_to_cluster(
            result.stars, result.member_rows, self.means, distance, motion, self.orbit_direction_deg
        )

    @measurement
    def quality(self) -> Quality | None:
        """The purity and completeness to expect of the list, as fractions."""
        self._need_a_cluster()
        return expected_quality(self.result)

    @measurement
    def contamination(self) -> Estimate | None:
        """The fraction of the members that are field stars: one less the expected purity."""
        self._need_a_cluster()
        return contamination(self.result, self.means.centre)

    @cached_property
    def annulus_contamination(self) -> Estimate | None:
        """The contamination by the ML-MOC paper's annulus check, which needs a method that is blind to position."""
        if self.result.method_class.uses_position or self.rings is None or self.king is None:
            return None
        return annulus_contamination(self.rings, self.king)

    @measurement
    def photometric_flags(self) -> PhotometricFlags | None:
        """The members that lie off the sequence, have unreliable colours, or look like white dwarfs."""
        modulus_mag = self.distance.modulus_mag if self.distance else None
        return photometric_flags(self.result.stars, self._own.member_rows, modulus_mag)

    @measurement
    def segregation(self) -> Segregation | None:
        """A detected cluster's mass segregation: how its bright and its faint members are spread in radius."""
        self._need_a_cluster()
        return mass_segregation(self._own)

    def fit_isochrones(self, watch: Watch | None = None) -> IsochroneFit | None:
        """Work out the `isochrone_fit`, in a way that can be cancelled.

        Parameters
        ----------
        watch : Watch, optional

        Returns
        -------
        IsochroneFit or None
        """
        with suppress(LeftOut):
            return self._fit_isochrones(watch)
        return None

    def _fit_isochrones(self, watch: Watch | None = None) -> IsochroneFit:
        self._need_a_cluster()
        if not self.result.settings.group(Population).fit_isochrone:
            raise LeftOut("the isochrone fit is switched off")
        isochrones = self.isochrones or built_in_isochrones()
        fe_h = self.spectroscopic_metallicity.fe_h if self.spectroscopic_metallicity else None
        return fit_members(self._own, self.means, self.need(Study.distance), isochrones, fe_h, watch)

    @measurement
    def isochrone_fit(self) -> IsochroneFit | None:
        """A detected cluster's ``log_age``, ``extinction_av_mag`` and ``metallicity``, or the ``fault`` of the fit."""
        return self._fit_isochrones()

    @measurement
    def good_fit(self) -> IsochroneFit | None:
        """The `isochrone_fit`, unless it is poor. Masses, binaries and blue stragglers need it."""
        if (fit := self.need(Study.isochrone_fit)).fault:
            raise LeftOut(f"the isochrone fit is poor: {fit.fault}")
        return fit

    @measurement
    def binaries(self) -> Binaries | None:
        """The binary fraction, and the members that are likely pairs."""
        fit = self.need(Study.good_fit)
        return find_binaries(fit, why_binaries_are_lacking(self._own, self.means, fit, self._dropped_share))

    @measurement
    def stragglers(self) -> Stragglers | None:
        """The candidates for blue stragglers. It is None for a cluster that is too young to show any."""
        return find_stragglers(self.need(Study.good_fit), self.need(Study.photometric_flags).unreliable_colour)

    @measurement
    def masses(self) -> MemberMasses | None:
        """Each member's ``mass_msun`` and ``error_msun``. Blue stragglers and white dwarfs have none."""
        fit, flags = self.need(Study.good_fit), self.need(Study.photometric_flags)
        stragglers = self.stragglers.candidates if self.stragglers else np.array([], int)
        rows = np.setdiff1d(self._own.member_rows, np.r_[flags.white_dwarf_candidate, stragglers])
        g_mag = at_mean_distance_mag(self._own, rows, self.means, self.need(Study.distance))
        return star_masses(fit, rows, g_mag, self.binaries)

    @measurement
    def _census(self) -> Census | None:
        fit = self.need(Study.good_fit)
        shortfall = shortfall_of(self._own, self.means, fit, self._dropped_share)
        g_mag = at_mean_distance_mag(self._own, shortfall.rows, self.means, self.need(Study.distance))
        return Census(fit, self.binaries, shortfall, g_mag)

    @measurement
    def mass_function(self) -> MassFunction | None:
        """The slope of the mass function, and the range of masses that it holds for."""
        return self.need(Study._census).mass_function()

    @measurement
    def total_mass(self) -> TotalMass | None:
        """The cluster's whole mass. Its ``mass_msun`` is an `Estimate` that includes unseen stars and companions."""
        return self.need(Study._census).total_mass(self.radii)

    @measurement
    def jacobi_radius_pc(self) -> Estimate | None:
        """The radius beyond which the Galaxy's tide takes stars away."""
        return jacobi_radius(self.need(Study.total_mass), self.need(Study.place).radius_pc)

    @measurement
    def boundness(self) -> Boundness | None:
        """Whether the cluster ``is_bound``, with its bound mass, half-mass radius and virial ratio. It needs a mass."""
        total = self.need(Study.total_mass)
        return boundness_of(
            total,
            self._apart_arcmin(total.rows),
            self.need(Study.rings),
            self.need(Study.radii),
            self.need(Study.best_distance_pc),
            self.need(Study.place).radius_pc.value,
            self.dispersion,
        )

    @measurement
    def relaxation_time_myr(self) -> Estimate | None:
        """The time in which the stars of a bound cluster share their energy, at its half-mass radius."""
        if (boundness := self.need(Study.boundness)).is_bound is False:
            raise LeftOut("the stars are not bound")
        return relaxation_time(self.need(Study.total_mass), boundness.half_mass_radius_pc)

    @measurement
    def tails(self) -> TailParts | None:
        """Where tails were looked for: each member's ``part``, and its place and velocity in space."""
        return tail_parts(self.result, self.jacobi_radius_pc if self.result.fit.tails else None)

    @measurement
    def masses_with_tails(self) -> MemberMasses | None:
        """The `masses` of all the members. Those in the tails are taken at their own distances."""
        own = self.need(Study.masses)
        if self.tails is None:
            return own
        is_new = self.tails.is_member & ~self._own.member[self.tails.rows]
        rows, g_mag, modulus_mag = (
            self.tails.rows[is_new],
            self.tails.g_mag[is_new],
            self.need(Study.distance).modulus_mag,
        )
        kept = ~is_white_dwarf(g_mag - (modulus_mag or 0), self.result.stars["bp_rp"][rows])
        return own.among(self.result.member).joined(
            star_masses(self.need(Study.good_fit), rows[kept], g_mag[kept], None)
        )

    @cached_property
    def overlay(self) -> Overlay | None:
        """The isochrone for the colour-magnitude diagram. A poor one is left off, unless the user has placed it."""
        fit = self.isochrone_fit
        if fit is None or (fit.fault and not fit.priors.fixed.is_any):
            return None
        solution, no_rows = fit.solution, np.array([], int)
        candidates = (found.candidates if found else no_rows for found in (self.stragglers, self.binaries))
        return Overlay(
            solution.isochrone,
            solution.log_age if fit.fault or (fit.log_age and not fit.log_age.is_limit) else None,
            solution.extinction_av_mag,
            solution.distance_pc,
            line_of(solution),
            fit.at_edge,
            *candidates,
        )
