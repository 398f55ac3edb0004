"""Everything that can be measured from a result, each on first use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlmoc_core.analysis.ages.fit import IsochroneFit
from mlmoc_core.analysis.ages.members import at_mean_distance_mag, fit_members
from mlmoc_core.analysis.ages.overlay import Overlay, line_of
from mlmoc_core.analysis.ages.quantities import notes_on_fit
from mlmoc_core.analysis.binaries import Binaries, find_binaries
from mlmoc_core.analysis.boundness import Boundness, boundness_of, notes_on_boundness
from mlmoc_core.analysis.census import Census, MassFunction, TotalMass
from mlmoc_core.analysis.crossmatch import Match, identify_members
from mlmoc_core.analysis.dispersion import velocity_dispersion
from mlmoc_core.analysis.distance import Distance, calibration_notes, cluster_distance
from mlmoc_core.analysis.dynamics import jacobi_radius
from mlmoc_core.analysis.elongation import Elongation, cluster_elongation
from mlmoc_core.analysis.galactic_motion import GalacticMotion, galactic_motion
from mlmoc_core.analysis.king import King, fit_king
from mlmoc_core.analysis.masses import MemberMasses, star_masses
from mlmoc_core.analysis.orbit import Orbit, integrate_orbit
from mlmoc_core.analysis.place import Place, galactic_place
from mlmoc_core.analysis.profile import Rings, member_rings
from mlmoc_core.analysis.quality import (
    Quality,
    annulus_contamination,
    contamination,
    expected_quality,
    member_probability,
)
from mlmoc_core.analysis.quantity import Estimate
from mlmoc_core.analysis.radii import Radii, cluster_radii
from mlmoc_core.analysis.relative import Relative, relative_to_cluster
from mlmoc_core.analysis.segregation import Segregation, mass_segregation
from mlmoc_core.analysis.sequence import PhotometricFlags, photometric_flags
from mlmoc_core.analysis.shortfall import share_dropped_by_threshold, shortfall_of, why_binaries_are_lacking
from mlmoc_core.analysis.sizes import Sizes, cluster_sizes
from mlmoc_core.analysis.stragglers import Stragglers, find_stragglers
from mlmoc_core.analysis.velocities import Velocities, radial_velocities
from mlmoc_core.gaia.releases import DEFAULT_RELEASE
from mlmoc_core.gaia.stars import safe_stem
from mlmoc_core.io.catalogue import Catalogue
from mlmoc_core.models.isochrones import Isochrones, built_in_isochrones
from mlmoc_core.pipeline.groups import Population
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Watch


@dataclass(frozen=True, eq=False)
class Study:
    """A result, and the cluster's parameters. Each is None where there are too few members, or a column is missing.

    Parameters
    ----------
    result : Result
    isochrones : Isochrones, optional
        From `read_isochrones`, to fit in place of the built-in ones.
    catalogue : Catalogue, optional
        From `hunt_reffert`, to name what was found.
    """

    result: Result
    isochrones: Isochrones | None = None
    catalogue: Catalogue | None = None

    @classmethod
    def of(cls, subject: "Result | Study") -> "Study":
        """A `Study` as it is, or a new one of a `Result`."""
        return subject if isinstance(subject, Study) else cls(subject)

    @cached_property
    def match(self) -> Match | None:
        """The catalogue's entry that the members agree with. One that is only near does not count."""
        return identify_members(self.catalogue, self.result) if self.catalogue else None

    @property
    def published(self) -> Mapping[str, float]:
        """The `match`'s log_age, extinction_av_mag and mass_msun, where it has them. A simulation has its own truth."""
        return self.match.published.properties if self.match and not self.result.stars.simulated else {}

    @property
    def name(self) -> str:
        """The cluster's name where there is a `match`, and else the field's."""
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
        """All the `notes` but the isochrone's, which is slow to fit."""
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
        return tuple(notes)

    @property
    def means(self) -> Means:
        """The result's mean values. Raises `MlmocError` if there are no members."""
        if self.result.means is None:
            raise MlmocError("There are no members to measure.")
        return self.result.means

    @cached_property
    def distance(self) -> Distance | None:
        """From the mean parallax. Its ``distance_pc`` is an `Estimate` in parsecs."""
        result = self.result
        return cluster_distance(result.stars, result.means, result.release) if result.means else None

    @cached_property
    def best_distance(self) -> Distance | None:
        """That of the isochrone fit, which includes the parallax; else `distance`. Sizes, place and orbit use it."""
        fitted_pc = self.isochrone_fit.distance_pc if self.isochrone_fit else None
        return self.distance.moved_to(fitted_pc) if self.distance and fitted_pc else self.distance

    @cached_property
    def velocities(self) -> Velocities | None:
        """The members' radial velocities, and their mean in km/s."""
        result = self.result
        return radial_velocities(result.stars, result.member_rows, result.means) if result.means else None

    @cached_property
    def rings(self) -> Rings | None:
        """The density profile, as counts in rings."""
        return member_rings(self.result)

    @cached_property
    def _dropped_share(self) -> float:
        return share_dropped_by_threshold(self.result, self.means)

    @cached_property
    def radii(self) -> Radii | None:
        """The radii in arcmin that hold half and 95% of the members, and whether they are lower limits."""
        result = self.result
        if result.centre is None or self.rings is None:
            return None
        rows, probability = result.member_rows, member_probability(result)
        return cluster_radii(
            60 * result.centre.separation_deg(*result.stars.positions_deg(rows)),
            result.stars["phot_g_mean_mag"][rows],
            np.ones(len(rows)) if probability is None else probability,
            self.rings,
            self._dropped_share,
        )

    @cached_property
    def king(self) -> King | None:
        """King's core and tidal radii in arcmin. None also where crowding has emptied the core."""
        return fit_king(self.rings) if self.rings and self.radii and not self.radii.core_is_emptied else None

    @cached_property
    def sizes(self) -> Sizes | None:
        """The radii in parsecs that hold half and 95% of the members."""
        if self.radii is None or self.best_distance is None or self.best_distance.distance_pc is None:
            return None
        apart_deg = self.means.centre.separation_deg(*self.result.stars.positions_deg(self.result.member_rows))
        return cluster_sizes(self.radii, 60 * apart_deg, self.best_distance.distance_pc)

    @cached_property
    def place(self) -> Place | None:
        """Galactocentric X, Y, Z and radius in parsecs. None also where the distance has no upper bound."""
        return galactic_place(self.means.centre, self.best_distance.distance_pc) if self.best_distance else None

    @cached_property
    def galactic_motion(self) -> GalacticMotion | None:
        """The velocity through the Galaxy, with ``uvw_km_s``. None also where the distance is poorly known."""
        if self.best_distance is None:
            return None
        return galactic_motion(self.means, self.best_distance, self.velocities, self.result.release)

    @cached_property
    def orbit_direction_deg(self) -> Estimate | None:
        """The position angle of a detected cluster's motion around the Galaxy."""
        return self.galactic_motion.direction_deg if self.result.detected and self.galactic_motion else None

    @cached_property
    def orbit(self) -> Orbit | None:
        """The orbit of a detected cluster whose distance and radial velocity are well known."""
        return integrate_orbit(self.galactic_motion) if self.result.detected and self.galactic_motion else None

    @cached_property
    def dispersion(self) -> Estimate | None:
        """A detected cluster's intrinsic velocity dispersion along one axis in km/s, or its upper limit."""
        result = self.result
        if not result.detected or self.best_distance is None:
            return None
        return velocity_dispersion(result, self.means, self.best_distance)

    @cached_property
    def elongation(self) -> Elongation | None:
        """A detected cluster's axis ratio and direction. None unless it is significantly stretched."""
        if not self.result.detected or self.radii is None or self.rings is None:
            return None
        return cluster_elongation(self.result, self.radii, self.rings, self.orbit_direction_deg)

    @cached_property
    def relative(self) -> Relative | None:
        """Each member's position in parsecs and motion in km/s, relative to a detected cluster."""
        result, motion = self.result, self.galactic_motion
        if not result.detected or self.best_distance is None or motion is None:
            return None
        return relative_to_cluster(
            result.stars, result.member_rows, self.means, self.best_distance, motion, self.orbit_direction_deg
        )

    @cached_property
    def quality(self) -> Quality | None:
        """The purity and completeness to expect of the list, as fractions."""
        return expected_quality(self.result)

    @cached_property
    def contamination(self) -> Estimate | None:
        """The fraction of the members that are field stars: one less the expected purity."""
        return contamination(self.result)

    @cached_property
    def annulus_contamination(self) -> Estimate | None:
        """The ML-MOC paper's own check of that fraction, which holds only for a method that is blind to position."""
        if self.result.method_class.uses_position or self.rings is None or self.king is None:
            return None
        return annulus_contamination(self.rings, self.king)

    @cached_property
    def photometric_flags(self) -> PhotometricFlags | None:
        """The members that lie off the sequence, have unreliable colours, or look like white dwarfs."""
        modulus_mag = self.distance.modulus_mag if self.distance else None
        return photometric_flags(self.result.stars, self.result.member_rows, modulus_mag)

    @cached_property
    def segregation(self) -> Segregation | None:
        """How the bright and the faint members are spread in radius."""
        return mass_segregation(self.result)

    def fit_isochrones(self, watch: Watch | None = None) -> IsochroneFit | None:
        """Work out the `isochrone_fit`, in a way that can be cancelled.

        Parameters
        ----------
        watch : Watch, optional

        Returns
        -------
        IsochroneFit or None
        """
        if not (self.result.detected and self.result.settings.group(Population).fit_isochrone and self.distance):
            return None
        return fit_members(self.result, self.means, self.distance, self.isochrones or built_in_isochrones(), watch)

    @cached_property
    def isochrone_fit(self) -> IsochroneFit | None:
        """A detected cluster's ``log_age``, ``extinction_av_mag`` and ``metallicity``, or the ``fault`` of the fit."""
        return self.fit_isochrones()

    @property
    def _good_fit(self) -> IsochroneFit | None:
        return None if self.isochrone_fit is None or self.isochrone_fit.fault else self.isochrone_fit

    @cached_property
    def binaries(self) -> Binaries | None:
        """The binary fraction, and the members that are likely pairs."""
        fit = self._good_fit
        return (
            find_binaries(fit, why_binaries_are_lacking(self.result, self.means, fit, self._dropped_share))
            if fit
            else None
        )

    @cached_property
    def stragglers(self) -> Stragglers | None:
        """The candidates for blue stragglers. None also for a cluster that is too young to show any."""
        flags = self.photometric_flags
        return find_stragglers(self._good_fit, flags.unreliable_colour) if self._good_fit and flags else None

    @cached_property
    def masses(self) -> MemberMasses | None:
        """Each member's ``mass_msun`` and ``error_msun``. Blue stragglers and white dwarfs have none."""
        if self._good_fit is None or self.photometric_flags is None or self.distance is None:
            return None
        stragglers = self.stragglers.candidates if self.stragglers else np.array([], int)
        rows = np.setdiff1d(self.result.member_rows, np.r_[self.photometric_flags.white_dwarf_candidate, stragglers])
        g_mag = at_mean_distance_mag(self.result, rows, self.means, self.distance)
        return star_masses(self._good_fit, rows, g_mag, self.binaries)

    @cached_property
    def _census(self) -> Census | None:
        if self._good_fit is None or self.distance is None:
            return None
        shortfall = shortfall_of(self.result, self.means, self._good_fit, self._dropped_share)
        g_mag = at_mean_distance_mag(self.result, shortfall.rows, self.means, self.distance)
        return Census(self._good_fit, self.binaries, shortfall, g_mag)

    @cached_property
    def mass_function(self) -> MassFunction | None:
        """Its slope, and the range of masses that this holds for."""
        return self._census.mass_function() if self._census else None

    @cached_property
    def total_mass(self) -> TotalMass | None:
        """Its ``mass_msun`` is an `Estimate` that includes the unseen stars and companions."""
        return self._census.total_mass(self.radii) if self._census else None

    @cached_property
    def jacobi_radius_pc(self) -> Estimate | None:
        """The radius beyond which the Galaxy's tide takes stars away."""
        return jacobi_radius(self.total_mass, self.place.radius_pc) if self.total_mass and self.place else None

    @cached_property
    def boundness(self) -> Boundness | None:
        """Whether the cluster ``is_bound``, with its bound mass, half-mass radius and virial ratio. It needs a mass."""
        total, distance_pc = self.total_mass, self.best_distance and self.best_distance.distance_pc
        if not (total and total.shares.any() and distance_pc and self.place and self.rings and self.radii):
            return None
        apart_arcmin = 60 * self.means.centre.separation_deg(*self.result.stars.positions_deg(total.rows))
        radius_pc = self.place.radius_pc.value
        return boundness_of(total, apart_arcmin, self.rings, self.radii, distance_pc, radius_pc, self.dispersion)

    @cached_property
    def overlay(self) -> Overlay | None:
        """The isochrone for the colour-magnitude diagram. A poor one is left off, unless the user has placed it."""
        fit = self.isochrone_fit
        if fit is None or (fit.fault and not fit.priors.fixed.is_any):
            return None
        solution, no_rows = fit.solution, np.array([], int)
        candidates = (found.candidates if found else no_rows for found in (self.stragglers, self.binaries))
        return Overlay(
            solution.track,
            solution.log_age if fit.fault or (fit.log_age and not fit.log_age.is_limit) else None,
            solution.extinction_av_mag,
            solution.distance_pc,
            line_of(solution),
            fit.at_edge,
            *candidates,
        )
