"""A request to the Gaia archive for the stars in a sphere around a cluster that move about as it does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mlmoc_core.io.archive.cone import Cone, adql_number
from mlmoc_core.io.archive.names import ResolvedTarget
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.sky.galaxy import along_icrs_axes, galactocentric_position_pc, without_solar_reflex_km_s
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR, SpaceMotion
from mlmoc_core.support.errors import MlmocError

RADIUS_PC = 250.0
# This is a little wider than the window in which the field of tails is measured.
WINDOW_KM_S = 12.0
# A smaller parallax does not say that a star is in the sphere.
USUAL_CUTS = QueryCuts(min_parallax_over_error=5.0)
_PARALLAX_RANGE_MAS = (0.3, 200.0)

# The components of the unit vectors at a star, in ADQL.
_COS_RA, _SIN_RA, _COS_DEC, _SIN_DEC = (
    f"{trig}(RADIANS(g.{name}))" for name in ("ra", "dec") for trig in ("COS", "SIN")
)
_OUTWARD = (f"{_COS_DEC} * {_COS_RA}", f"{_COS_DEC} * {_SIN_RA}", _SIN_DEC)
_EAST = (f"(0 - {_SIN_RA})", _COS_RA)
_NORTH = (f"(0 - {_SIN_DEC} * {_COS_RA})", f"(0 - {_SIN_DEC} * {_SIN_RA})", _COS_DEC)


@dataclass(frozen=True)
class Volume(Cone):
    """The part of a cone, or of the whole sky, that holds a cluster's tails and their field.

    Attributes
    ----------
    motion
        The cluster's pmra and pmdec in mas/yr, parallax in mas and radial velocity in km/s.
    """

    motion: tuple[float, ...] = ()
    widest_deg = 180.0

    @classmethod
    def around(cls, cluster: Sequence[float], release: str, cuts: QueryCuts) -> "Volume":
        """Make the volume around a cluster that has this RA, Dec, pmra, pmdec, parallax and radial velocity."""
        least_mas, most_mas = _PARALLAX_RANGE_MAS
        if (
            len(cluster) != 6
            or not np.isfinite(cluster).all()
            or abs(cluster[1]) > 90
            or not least_mas <= cluster[4] <= most_mas
        ):
            raise MlmocError(
                "A volume needs its cluster's RA, Dec, pmra, pmdec, parallax and radial velocity, with a parallax from"
                f" {least_mas:g} to {most_mas:g} mas."
            )
        ra_deg, dec_deg, *motion = map(float, cluster)
        sine = RADIUS_PC * motion[2] / 1000
        radius_deg = round(float(np.degrees(np.arcsin(sine))) + 0.01, 2) if sine < 0.999 else 180.0
        return cls(SkyPoint(ra_deg % 360, dec_deg), radius_deg, release, cuts, motion=tuple(motion))

    def place(self, name: str) -> ResolvedTarget:
        """Describe the cluster, so that it is the one that is chosen among the stars."""
        pmra, pmdec, parallax, _ = self.motion
        note = (
            f"These are the stars within {RADIUS_PC:g} pc of the cluster whose motion across the sky is within"
            f" {WINDOW_KM_S:g} km/s of a member's."
        )
        return ResolvedTarget(
            f"Around {name}", self.centre, self.radius_deg, expected=(pmra, pmdec, parallax), notes=(note,)
        )

    def conditions(self) -> list[str]:
        """Write the sphere and the window in motion. Each is multiplied by the parallax, so that none divides by it."""
        distance_pc = 1000 / self.motion[2]
        place_pc = self.centre.axes[2] * distance_pc
        velocity_km_s = SpaceMotion.seen_as(self.centre, np.array(self.motion[:3]), self.motion[3]).velocity_km_s
        # A member's velocity turns with its angle around the Galaxy, which is `per_pc` times its offset.
        pole, from_centre_pc = along_icrs_axes(
            np.array([[0, 0, 1], galactocentric_position_pc(self.centre, distance_pc)])
        )
        ahead = np.cross(pole, from_centre_pc)
        per_pc, turning_km_s = ahead / (ahead @ ahead), np.cross(pole, without_solar_reflex_km_s(velocity_km_s))
        at_sun_km_s = velocity_km_s - turning_km_s * (per_pc @ place_pc)

        gaps = (
            f"POWER({KM_S_PER_AU_YR} * g.{name} - g.parallax * {_dot(at_sun_km_s, axis)}"
            f" - {_dot(1000 * per_pc, _OUTWARD)} * {_dot(turning_km_s, axis)}, 2)"
            for name, axis in (("pmra", _EAST), ("pmdec", _NORTH))
        )
        return [
            *(super().conditions() if self.radius_deg < 90 else ()),
            f"g.parallax > {adql_number(round(1000 / (distance_pc + RADIUS_PC), 4) - 1e-4)}",
            f"1000000 + ({adql_number(round(distance_pc**2 - RADIUS_PC**2, 2))}) * g.parallax * g.parallax"
            f" < g.parallax * {_dot(2000 * place_pc, _OUTWARD)}",
            f"{' + '.join(gaps)} < POWER({WINDOW_KM_S} * g.parallax, 2)",
        ]


def _dot(vector: np.ndarray, components: Iterable[str]) -> str:
    """Write a scalar product. A vector with no third component, as that to the east, may leave it out."""
    terms = (f"({adql_number(round(value, 6))}) * {each}" for value, each in zip(vector, components, strict=False))
    return f"({' + '.join(terms)})"
