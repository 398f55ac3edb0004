"""A group of stars that the search found, measured from its ball."""

from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.gaia.sighting import Sighting
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.search.ball import FEWEST_STARS, Ball
from mlmoc_core.search.sample import SearchSample
from mlmoc_core.search.verdict import Evidence, weigh
from mlmoc_core.sky.geometry import SkyPoint, median_position
from mlmoc_core.support.robust import median_and_dispersion

# In three dimensions, 99% of a normal distribution lies within this many standard deviations.
CLIP_SIGMAS = 3.3
_CLIP_ROUNDS = 3
# Clipping may take in stars from this many radii of the ball.
_BALL_RADII = 2.0
# A clump's circle is where it stands out most, and its stars reach this many times as far.
_OWN_SKY_RADII = 2.0
# Gaia's calibration floor, in mas/yr and mas.
_LEAST_SPREAD = 0.01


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
    evidence : Evidence
        Its ``sigma`` is the significance.
    rows : numpy.ndarray
        The bright stars that define it. They are a start for the methods, not a member list.
    neighbours : tuple of SkyPoint
        The centres of the clusters that move like it, which only the sky tells apart from it.
    """

    mean: np.ndarray
    spread: np.ndarray
    centre: SkyPoint
    radius_deg: float
    half_radius_deg: float
    evidence: Evidence
    rows: np.ndarray
    neighbours: tuple[SkyPoint, ...] = ()

    def as_sighting(self, faintest_mag: float) -> Sighting:
        """Record the clump as plain numbers, given the faintest G of the stars that it was found among."""
        astrometry = self.centre.ra_deg, self.centre.dec_deg, tuple(self.mean), tuple(self.spread)
        radii_deg = self.radius_deg, self.half_radius_deg
        return Sighting(*astrometry, *radii_deg, len(self.rows), faintest_mag, self.evidence.sigma)

    @classmethod
    def sighted(cls, stars: Stars, sighting: Sighting) -> "Clump":
        """Rebuild a clump from its stored record, with those of these stars that lie in it."""
        rows = stars.usable_down_to(sighting.faintest_mag)
        rows = rows[sighting.centre.separation_deg(*stars.positions_deg(rows)) <= sighting.radius_deg]
        values = np.array(sighting.mean), np.array(sighting.spread), sighting.centre, sighting.radius_deg
        clump = cls(*values, sighting.half_radius_deg, Evidence(sighting.sigma, sighting.sigma, 0.0), rows)
        return replace(clump, rows=rows[clump.sigmas(stars.kinematics(rows, at=clump.centre)) <= CLIP_SIGMAS])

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

    def holds(self, stars: Stars, rows: np.ndarray) -> np.ndarray:
        """Say which of these rows move as the clump does, and lie in or near its circle."""
        near = self.centre.separation_deg(*stars.positions_deg(rows)) <= _OWN_SKY_RADII * self.radius_deg
        return near & (self.sigmas(stars.kinematics(rows, at=self.centre)) <= CLIP_SIGMAS)

    def is_own_side(self, ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
        """Say which positions are at least as near to this clump as to any of its `neighbours`."""
        own = np.ones(np.shape(ra_deg), bool)
        for neighbour in self.neighbours:
            own &= self.centre.separation_deg(ra_deg, dec_deg) <= neighbour.separation_deg(ra_deg, dec_deg)
        return own

    def own_side(self, stars: Stars, rows: np.ndarray) -> np.ndarray:
        """Keep the rows that are at least as near to this clump as to any of its `neighbours`."""
        return rows[self.is_own_side(*stars.positions_deg(rows))]


def measure(
    sample: SearchSample, ball: Ball, among: np.ndarray, pointed_at: bool = False, n_searched: int = 0
) -> Clump | None:
    """Measure a clump from a ball's stars by sigma clipping, or give None if the ball holds too few.

    Parameters
    ----------
    among
        A mask of the stars of the sample that may belong to it.
    pointed_at
        Whether the user, or a catalogue, gave its motion.
    n_searched
        The number of stars searched, which sets the trials factor. By default it is the size of the sample.
    """
    stars = sample.stars
    near = np.flatnonzero(among & ball.covers(sample) & ball.holds(sample.kinematics, _BALL_RADII))
    held = ball.holds(sample.kinematics[near])
    if held.sum() < FEWEST_STARS:
        return None
    kinematics = stars.kinematics(sample.rows[near], at=ball.centre)
    for _ in range(_CLIP_ROUNDS):
        mean, spread = median_and_dispersion(kinematics[held])
        spread = np.maximum(spread, _LEAST_SPREAD)
        clipped = (((kinematics - mean) / spread) ** 2).sum(axis=1) <= CLIP_SIGMAS**2
        held = clipped if clipped.sum() >= FEWEST_STARS else held
    rows = sample.rows[near[held]]
    centre = median_position(*stars.positions_deg(rows))
    half_radius_deg = float(np.median(centre.separation_deg(*stars.positions_deg(rows))))
    evidence = weigh(ball, n_searched or len(sample), pointed_at)
    return Clump(mean, spread, centre, ball.sky_radius_deg, half_radius_deg, evidence, rows)
