"""A group of stars that the detector found: how it is measured, and how it is stored."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mlmoc_core.detection.evidence import ScanEvidence
from mlmoc_core.detection.sample import KINEMATICS, SKY, Neighbourhood, SearchSample, lengths, middle_of
from mlmoc_core.detection.settings import DEFAULT_SEARCH_G_MAG
from mlmoc_core.detection.window import FEWEST_STARS, ScanWindow
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.robust import SIGMA_PER_MAD

# In three dimensions, 99% of a normal distribution lies within this many standard deviations.
CLIP_SIGMAS = 3.3
# Clipping takes this many rounds, and may take in stars from this many radii of the ball.
_CLIP_ROUNDS, _BALL_RADII = 3, 2.0
# Gaia's calibration floor, in mas/yr and mas.
_LEAST_SPREAD = 0.01
# Gaia's zero point and its variation take a distant cluster's parallax no lower than this.
_LEAST_PARALLAX_MAS = -0.1


@dataclass(frozen=True, eq=False)
class Clump:
    """A group of stars with like motions and parallaxes, as `find_clusters` gives it.

    Attributes
    ----------
    mean, spread : numpy.ndarray
        Median and robust standard deviation of pmra and pmdec in mas/yr, and of parallax in mas.
    centre : SkyPoint
        Its ``ra_deg`` and ``dec_deg`` are the median position.
    radius_deg, half_radius_deg : float
        The radius of the circle where it stands out most, and the median distance of ``rows`` from the centre.
    evidence : ScanEvidence
        Its ``sigma`` is the significance.
    n_stars, faintest_mag : int, float
        It was measured on this many stars, down to this G.
    rows : numpy.ndarray
        Those stars. They are a start for the methods, not a member list.
    neighbours : tuple of SkyPoint
        The centres of the clusters that move like it, which only the sky tells apart from it.
    """

    mean: np.ndarray
    spread: np.ndarray
    centre: SkyPoint
    radius_deg: float
    half_radius_deg: float
    evidence: ScanEvidence
    n_stars: int
    faintest_mag: float = DEFAULT_SEARCH_G_MAG
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    neighbours: tuple[SkyPoint, ...] = ()

    def describe(self) -> str:
        """Describe the clump's motion, parallax and position, as part of a sentence."""
        pmra, pmdec, parallax = self.mean
        return (
            f"proper motion ({pmra:.2f}, {pmdec:.2f}) mas/yr, parallax {parallax:.2f} mas,"
            f" RA {self.centre.ra_deg:.2f}, Dec {self.centre.dec_deg:.2f}"
        )

    def sigmas(self, kinematics: np.ndarray) -> np.ndarray:
        """Measure how many of the clump's standard deviations each row of pmra, pmdec and parallax is from its mean."""
        return np.sqrt((((kinematics - self.mean) / self.spread) ** 2).sum(axis=-1))

    def among(self, stars: Stars) -> "Clump":
        """Give a stored clump its ``rows``, which are those of these stars that lie in it."""
        rows = stars.usable_down_to(self.faintest_mag)
        rows = rows[np.abs(stars["dec"][rows] - self.centre.dec_deg) <= self.radius_deg]  # which is far quicker
        rows = rows[self.centre.separation_deg(*stars.positions_deg(rows)) <= self.radius_deg]
        return replace(self, rows=rows[self.sigmas(stars.kinematics(rows, at=self.centre)) <= CLIP_SIGMAS])

    def is_own_side(self, ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
        """Say which positions are at least as near to this clump as to any of its `neighbours`."""
        own = np.ones(np.shape(ra_deg), bool)
        for neighbour in self.neighbours:
            own &= self.centre.separation_deg(ra_deg, dec_deg) <= neighbour.separation_deg(ra_deg, dec_deg)
        return own

    def own_side(self, stars: Stars, rows: np.ndarray) -> np.ndarray:
        """Keep the rows that are at least as near to this clump as to any of its `neighbours`."""
        return rows[self.is_own_side(*stars.positions_deg(rows))]


class ClumpTable:
    """Many clumps as arrays, so that one clump can be compared with them all at once."""

    def __init__(self, clumps: Sequence[Clump]) -> None:
        self.clumps = clumps
        rows = [np.concatenate([_phase_space_of(each), [each.radius_deg], each.spread]) for each in clumps]
        self._vectors, self._radii_deg, self._spreads = np.split(np.reshape(rows, (-1, 11)).T.copy(), [7, 8])

    def where(self, is_wanted: np.ndarray) -> list[Clump]:
        """List the clumps that a mask marks."""
        return [self.clumps[number] for number in np.flatnonzero(is_wanted).tolist()]

    def within(self, point: SkyPoint, radius_deg: float) -> list[Clump]:
        """List the clumps that are centred in a cone."""
        return self.where(np.degrees(lengths(self._vectors[:3] - point.axes[2][:, None])) < radius_deg)

    def gaps_from(self, clump: Clump) -> tuple[np.ndarray, np.ndarray]:
        """Measure each clump's distance from one: on the sky over their two radii, and else over their two spreads."""
        gaps, spreads = self._vectors - _phase_space_of(clump)[:, None], self._spreads + clump.spread[:, None]
        in_spreads = np.hypot(2 * lengths(gaps[3:6]) / (spreads[0] + spreads[1]), gaps[6] / spreads[2])
        return np.degrees(lengths(gaps[:3])) / (self._radii_deg[0] + clump.radius_deg), in_spreads


def _phase_space_of(clump: Clump) -> np.ndarray:
    axes = clump.centre.axes
    return np.concatenate([axes[2], clump.mean[:2] @ axes[:2], clump.mean[2:]])


def measure(sample: SearchSample, around: Neighbourhood, window: ScanWindow) -> Clump | None:
    """Measure a clump from a window's stars by sigma clipping, or give None if they are too few or are impossible."""
    near = np.flatnonzero(window.holds(around.points, (1, _BALL_RADII, _BALL_RADII)))
    if (held := window.holds(around.points[:, near])).sum() < FEWEST_STARS:
        return None
    centre = around.origin.unprojected(middle_of(around.points[SKY, near[held]]))
    clump = clipped(sample, around.places[near], held, centre, float(window.sizes[0]), window.evidence)
    is_spoilt = clump.mean[2] + 2 * clump.spread[2] / np.sqrt(clump.n_stars) < _LEAST_PARALLAX_MAS  # by crowding
    return None if is_spoilt else clump


def clipped(
    sample: SearchSample,
    places: np.ndarray,
    held: np.ndarray,
    centre: SkyPoint,
    radius_deg: float,
    evidence: ScanEvidence,
) -> Clump:
    """Make a clump of the stars at these indices by sigma clipping, starting from those that a mask has ``held``."""
    points = sample.points(centre, places).astype(float)
    for _ in range(_CLIP_ROUNDS):
        mean = middle_of(points[KINEMATICS, held])
        gaps = np.abs(points[KINEMATICS] - mean[:, None])
        spread = np.maximum(SIGMA_PER_MAD * middle_of(gaps[:, held]), _LEAST_SPREAD)
        inside = lengths(gaps / spread[:, None]) <= CLIP_SIGMAS
        held = inside if inside.sum() >= FEWEST_STARS else held
    rows, half_radius_deg = sample.rows[places[held]], float(middle_of(lengths(points[SKY, held])))
    return Clump(mean, spread, centre, radius_deg, half_radius_deg, evidence, len(rows), sample.faintest_mag, rows)


def clumps_json(clumps: Iterable[Clump]) -> str:
    """Write clumps, without their rows, as JSON text that `clumps_from` reads back."""
    return json.dumps(
        [
            vars(each.centre)
            | {"mean": each.mean.tolist(), "spread": each.spread.tolist(), "sigma": each.evidence.sigma}
            | {name: getattr(each, name) for name in ("radius_deg", "half_radius_deg", "n_stars", "faintest_mag")}
            for each in clumps
        ]
    )


def clumps_from(text: str) -> list[Clump]:
    """Read clumps from JSON text, or raise `MlmocError` if it is damaged."""
    try:
        return [
            Clump(
                np.array(each["mean"], float).reshape(3),
                np.array(each["spread"], float).reshape(3),
                SkyPoint(float(each["ra_deg"]), float(each["dec_deg"])),
                float(each["radius_deg"]),
                float(each["half_radius_deg"]),
                ScanEvidence(float(each["sigma"])),
                int(each["n_stars"]),
                float(each["faintest_mag"]),
            )
            for each in json.loads(text or "[]")
        ]
    except (ValueError, TypeError, KeyError) as error:
        raise MlmocError("Its record of a search's clusters, under the key SIGHTED, is damaged.") from error
