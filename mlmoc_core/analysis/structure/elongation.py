"""Whether a cluster is stretched on the sky, and which way."""

import math
from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.structure.profile import Rings
from mlmoc_core.analysis.structure.radii import Radii
from mlmoc_core.pipeline.result import Result

_FEWEST_STARS = 50
# The shape is measured in a circle that the field wholly covers. In half-number radii, that must be this wide, or the
# edge may have moved the centre; and it is no wider than this, where field stars take over.
_NARROWEST_APERTURE, _WIDEST_APERTURE = 1.5, 6.0
# A core is flat, and so says little of the shape. Stars count less inside this many half-number radii.
_CORE_PER_HALF_RADIUS = 0.5
# A round cluster passes for a stretched one this often, as at three sigmas.
_FALSE_ALARM_CHANCE = 0.0027
# The field's own stars are a control. Their unevenness counts against the members' if chance makes it this rarely.
_UNEVEN_FIELD_CHANCE = 0.05
# A seam between two files is too thin for the footprint to see. It is sought in this many directions among this many
# stars, as a gap this many times wider than the mean of this many gaps to either side of it.
_SEAM_DIRECTIONS, _SEAM_STARS, _SEAM_WIDTH, _SEAM_NEIGHBOURS = 180, 3000, 25, 25
# Steps in the logarithm of the axis ratio are no longer than the first of these, and end at the second.
_LONGEST_STEP, _LAST_STEP, _MOST_STEPS = 0.2, 1e-3, 100


@dataclass(frozen=True)
class Elongation:
    """The ellipse that the members' contours of density follow.

    Attributes
    ----------
    axis_ratio
        The minor axis over the major, with a 68% interval.
    position_angle_deg
        The direction of the major axis, from north through east, between 0 and 180.
    angle_to_orbit_deg
        The angle from that axis to the orbit on the sky, from 0 to 90. None where the orbit's direction is unknown.
    """

    axis_ratio: Estimate
    position_angle_deg: Estimate
    angle_to_orbit_deg: Estimate | None


@dataclass(frozen=True)
class _Quadrupole:
    """The weighted quadrupole moment of points at position angles θ.

    Attributes
    ----------
    moment, weight
        The weighted sum of exp(2iθ), and the sum of the weights.
    variance
        The variance of the moment's real or imaginary part, for round points.
    response
        How much the moment grows with the logarithm of the axis ratio.
    """

    moment: complex
    weight: float
    variance: float
    response: float


def cluster_elongation(result: Result, radii: Radii, rings: Rings, orbit_deg: Estimate | None) -> Elongation:
    """Measure a cluster's elongation, unless chance, the field's outline or a gap in it could have made it.

    ``orbit_deg`` is the position angle of the orbit.
    """
    half_arcmin, stars, centre = radii.half_number_arcmin, result.stars, result.centre
    n_whole_rings = int(np.cumprod(np.isclose(rings.covered, 1)).sum())
    aperture_arcmin = min(rings.edges_arcmin[n_whole_rings], _WIDEST_APERTURE * half_arcmin)
    if radii.half_number_is_lower_limit:
        raise LeftOut(radii.limit_reason)
    if centre is None or aperture_arcmin <= _NARROWEST_APERTURE * half_arcmin:
        raise LeftOut(f"no circle that is wide enough to show the shape lies wholly within {rings.boundary}")

    def in_aperture(rows: np.ndarray) -> np.ndarray:
        """Give these rows inside the aperture, in its units, as complex numbers whose arguments are position angles."""
        rows = rows[60 * centre.separation_deg(*stars.positions_deg(rows)) < aperture_arcmin]
        east, north = 60 * centre.offsets_deg(*stars.positions_deg(rows)).T / aperture_arcmin
        return north + 1j * east

    members, core = in_aperture(result.member_rows), _CORE_PER_HALF_RADIUS * half_arcmin / aperture_arcmin
    if len(members) < _FEWEST_STARS:
        raise LeftOut(
            f"a shape needs {_FEWEST_STARS} members within {aperture_arcmin:.1f}′, and there are {len(members)}"
        )
    if _chance_if_round(members, core) > _FALSE_ALARM_CHANCE:
        raise LeftOut("the cluster is not significantly stretched")
    field = in_aperture(stars.usable_rows[~result.member[stars.usable_rows]])
    if _field_explains(members, field, core):
        raise LeftOut("the field stars are stretched alike, as by dust or by Gaia's scanning")
    if _has_seam(np.r_[members, field]):
        raise LeftOut("a strip with no stars crosses the cluster")
    if (fitted := _fit_stretch(members, core)) is None:
        raise LeftOut("no one ellipse fits the members")
    return _as_ellipse(*fitted, orbit_deg)


def _chance_if_round(points: np.ndarray, core: float, expected: complex = 0j) -> float:
    """Give the p-value of Rayleigh's test, which holds for any round profile.

    ``expected`` is the mean exp(2iθ) that needs no stretch.
    """
    quadrupole = _quadrupole(points, core)
    return math.exp(-(abs(quadrupole.moment - expected * quadrupole.weight) ** 2) / (2 * quadrupole.variance))


def _field_explains(members: np.ndarray, field: np.ndarray, core: float) -> bool:
    """Say whether dust or Gaia's scanning has stretched the field alike, so that too little is the cluster's own."""
    if len(field) < _FEWEST_STARS or _chance_if_round(field, core) > _UNEVEN_FIELD_CHANCE:
        return False
    control = _quadrupole(field, core)
    return _chance_if_round(members, core, control.moment / control.weight) > _FALSE_ALARM_CHANCE


def _has_seam(points: np.ndarray) -> bool:
    """Say whether a straight strip across the aperture has no star of any kind."""
    points, side = points[:: 1 + len(points) // _SEAM_STARS], _SEAM_NEIGHBOURS
    turns = np.exp(1j * np.linspace(0, np.pi, _SEAM_DIRECTIONS, endpoint=False))
    across = np.sort(np.outer(turns, points).real, axis=1)
    gaps = np.diff(across, axis=1)[:, side:-side]
    usual_gaps = (across[:, 2 * side + 1 :] - across[:, : -2 * side - 1] - gaps) / (2 * side)
    return bool((gaps > _SEAM_WIDTH * usual_gaps).any())


def _as_ellipse(stretch: complex, error: float, orbit_deg: Estimate | None) -> Elongation:
    # Noise lengthens a vector on average.
    log_ratio = math.sqrt(abs(stretch) ** 2 - error**2)
    axis_ratio = Estimate(math.exp(-log_ratio), math.exp(-log_ratio - error), min(math.exp(error - log_ratio), 1.0))
    angle_deg = float(np.degrees(np.angle(stretch)) / 2 % 180)
    angle_error_deg = math.degrees(error / (2 * math.sinh(abs(stretch))))
    to_orbit_deg = None
    if orbit_deg:
        between_deg = abs((angle_deg - orbit_deg.value + 90) % 180 - 90)
        to_orbit_deg = Estimate(between_deg, error=math.hypot(angle_error_deg, orbit_deg.error or 0))
    return Elongation(axis_ratio, Estimate(angle_deg, error=angle_error_deg), to_orbit_deg)


def _fit_stretch(points: np.ndarray, core: float) -> tuple[complex, float] | None:
    """Find the stretch that leaves the points round when undone, and its error, or None if they fix none.

    Its size is the logarithm of the axis ratio, and its argument is twice the position angle. It is undone by widening
    the minor axis, so the stars that count lie in an ellipse that never leaves the aperture.
    """
    stretch = 0j
    for _ in range(_MOST_STEPS):
        major_axis = np.exp(0.5j * np.angle(stretch))
        turned = points / major_axis
        rounded = (turned.real + 1j * turned.imag * math.exp(abs(stretch))) * major_axis
        left = _quadrupole(rounded, core)
        if left.response <= 0:
            return None
        step, error = left.moment / left.response, math.sqrt(left.variance) / left.response
        if abs(step) < _LAST_STEP:
            return (complex(stretch), float(error)) if abs(stretch) > error else None
        stretch += step / 2 * min(1, _LONGEST_STEP / abs(step))  # half steps do not overshoot
    return None


def _quadrupole(points: np.ndarray, core: float) -> _Quadrupole:
    """Measure the points' quadrupole moment, with weights that fall to zero at the centre and the aperture's edge."""
    points = points[np.abs(points) < 1]
    radius2 = np.abs(points) ** 2
    outside_core = radius2 / (radius2 + core**2)
    weights = outside_core * (1 - radius2)
    slopes = 2 * weights * (1 - outside_core) - 2 * outside_core * radius2  # against the logarithm of the radius
    moment = weights @ np.exp(2j * np.angle(points))
    return _Quadrupole(moment, weights.sum(), weights @ weights / 2, (weights / 2 + slopes / 4).sum())
