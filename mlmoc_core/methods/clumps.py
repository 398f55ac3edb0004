"""Search proper motion, parallax and the sky together for clumps of stars."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.methods.evidence import binomial_excess, coldness, concentration, reach_mas_yr

FEWEST_STARS = 6

# Parallax counts double in distances, as a cluster is about half as wide in mas as in mas/yr.
_METRIC = np.array([1.0, 1.0, 2.0])
_NEIGHBOURS = (6, 12, 24, 48, 72)
# Proposals need only roughly nearest neighbours, which are quicker to find.
_SLACK = 0.6
_PM_STEPS, _PARALLAX_STEPS, _SKY_RADII = np.linspace(0, 1, 11), np.linspace(0, 1, 6), np.geomspace(0.004, 0.8, 20)
_SKY_SHARES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


@dataclass(frozen=True, eq=False)
class Ball:
    """A disc in proper motion times an interval in parallax, and the circle of sky where its stars gather.

    ``concentration`` and ``coldness`` are the log-likelihood ratios of `evidence`. ``contrast`` is the odds of
    lying in the circle for a star in the ball, over the odds for any other star.
    """

    mean: np.ndarray
    pm_radius_mas_yr: float
    parallax_reach_mas: float
    offset_deg: np.ndarray
    sky_radius_deg: float
    concentration: float
    contrast: float
    coldness: float

    def holds(self, kinematics: np.ndarray, scale: float = 1.0) -> np.ndarray:
        pmra, pmdec, parallax = (column - mean for column, mean in zip(kinematics.T, self.mean, strict=True))
        near = pmra**2 + pmdec**2 <= (scale * self.pm_radius_mas_yr) ** 2
        return near & (np.abs(parallax) <= scale * self.parallax_reach_mas)

    def covers(self, offsets_deg: np.ndarray, scale: float = 1.0) -> np.ndarray:
        east, north = offsets_deg[:, 0] - self.offset_deg[0], offsets_deg[:, 1] - self.offset_deg[1]
        return east**2 + north**2 <= (scale * self.sky_radius_deg) ** 2


class ClumpSearch:
    """Stars propose clumps around themselves, and the best proposals are refined.

    Parameters
    ----------
    kinematics
        pmra, pmdec and parallax of at least twice `FEWEST_STARS`.
    offsets_deg
        Their positions on a flat map of the field.
    """

    def __init__(self, kinematics: np.ndarray, offsets_deg: np.ndarray) -> None:
        self.kinematics, self.offsets_deg = kinematics, offsets_deg
        self.field_radius_deg = max(float(np.hypot(*offsets_deg.T).max()), 1e-4)
        self.remaining = np.ones(len(kinematics), bool)
        self._reach = reach_mas_yr(kinematics[:, :2])

    def balls(self, seeds: np.ndarray) -> Iterator[Ball]:
        """Clumps that start from these stars, the most promising first.

        Stars that the caller clears from `remaining` take no part in later clumps.
        """
        # A clump worth finding has many stars, so every third may propose it.
        count = int(np.clip(len(seeds) / 3, 1500, 20_000))
        seeds = seeds[np.linspace(0, len(seeds) - 1, min(count, len(seeds))).astype(int)]
        sizes = np.array([size for size in _NEIGHBOURS if size < len(self.kinematics)])
        scaled = self.kinematics * _METRIC
        distances, neighbours = KDTree(scaled, balanced_tree=False).query(scaled[seeds], sizes[-1] + 1, _SLACK)
        places = (self.offsets_deg @ [1, 1j]).astype("complex64")
        apart_deg = np.abs(places[neighbours] - places[seeds, None])

        radii_deg, shares = self._circles(seeds)
        inside = (apart_deg[:, None, 1:] <= radii_deg.astype("float32")[:, :, None]).astype("float32")
        hits = inside @ (np.arange(sizes[-1])[:, None] < sizes).astype("float32")
        scores = binomial_excess(hits, sizes, shares[:, None]).reshape(len(seeds), -1)
        circle, size = np.unravel_index(scores.argmax(axis=1), hits.shape[1:])
        gathering = scores.max(axis=1)
        # A star whose neighbours are close in km/s may be in a cluster that fills the field.
        chill = np.maximum(self.kinematics[seeds, 2], 0) / np.maximum(distances[:, sizes[:3][-1]], 1e-9)

        untried = np.ones(len(seeds), bool)
        for turn in range(len(seeds)):
            untried &= self.remaining[seeds]
            if not untried.any() or self.remaining.sum() < 2 * FEWEST_STARS:
                return
            by_chill = turn % 3 == 1
            best = np.where(untried, chill if by_chill else gathering, -1).argmax()
            friends = neighbours[best, : sizes[size[best]] + 1]
            together = apart_deg[best, : len(friends)] <= radii_deg[best, circle[best]]
            ball = self._refine(neighbours[best, : sizes[:3][-1]] if by_chill else friends[together])
            untried &= ~(ball.holds(self.kinematics[seeds], 1.5) & ball.covers(self.offsets_deg[seeds], 2))
            untried &= ~np.isin(seeds, friends)
            untried[best] = False
            yield ball

    def _circles(self, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Radii around each seed that hold set shares of all stars, measured on thinned copies of the field."""
        total = len(self.offsets_deg)
        shares = np.array([share for share in _SKY_SHARES if share * total >= 3])
        radii_deg = []
        for share in shares:
            count = min(10, int(share * total))
            thinned = self.offsets_deg[np.linspace(0, total - 1, round(count / share)).astype(int)]
            radii_deg.append(KDTree(thinned).query(self.offsets_deg[seeds], [count], _SLACK)[0][:, 0])
        return np.column_stack(radii_deg), shares

    def _refine(self, start: np.ndarray) -> Ball:
        """Move to the middle of the stars held, fit the three sizes, and repeat."""
        kinematics, offsets_deg = self.kinematics[self.remaining], self.offsets_deg[self.remaining]
        centre = np.median(self.kinematics[start], axis=0), np.median(self.offsets_deg[start], axis=0)
        steps: list[Ball] = []
        held = np.array([])
        while len(steps) < 5:
            steps.append(ball := self._fit(kinematics, offsets_deg, *centre))
            previous, held = held, np.flatnonzero(ball.holds(kinematics) & ball.covers(offsets_deg))
            if len(held) < 3 or np.array_equal(held, previous):
                break
            centre = np.median(kinematics[held], axis=0), np.median(offsets_deg[held], axis=0)
        return max(steps, key=lambda step: step.concentration + step.coldness)

    def ball_at(self, mean: np.ndarray, offset_deg: np.ndarray, widest_deg: float = np.inf) -> Ball:
        """The clump with just this centre, and at most this radius on the sky."""
        return self._fit(
            self.kinematics[self.remaining], self.offsets_deg[self.remaining], mean, offset_deg, widest_deg
        )

    def _fit(
        self,
        kinematics: np.ndarray,
        offsets_deg: np.ndarray,
        mean: np.ndarray,
        offset_deg: np.ndarray,
        widest_deg: float = np.inf,
    ) -> Ball:
        """The sizes, around this centre, that give the strongest evidence."""
        # The largest sizes fit the Hyades. Any larger, and a gradient in the field would count as a cluster.
        parallax_mas = max(mean[2], 0)
        pm_radii = 0.08 * (max(0.8, 2.2 * parallax_mas) / 0.08) ** _PM_STEPS
        reaches = 0.06 * (max(0.3, 0.25 * parallax_mas) / 0.06) ** _PARALLAX_STEPS
        sky_radii = np.minimum(_SKY_RADII * self.field_radius_deg, widest_deg)

        apart_deg = np.sqrt((offsets_deg[:, 0] - offset_deg[0]) ** 2 + (offsets_deg[:, 1] - offset_deg[1]) ** 2)
        sky_bin = np.searchsorted(sky_radii, apart_deg)
        slab = np.flatnonzero(np.abs(kinematics[:, 2] - mean[2]) <= reaches[-1])
        pm_gap, parallax_gap = np.hypot(*(kinematics[slab, :2] - mean[:2]).T), np.abs(kinematics[slab, 2] - mean[2])
        bins = (np.searchsorted(pm_radii, pm_gap), np.searchsorted(reaches, parallax_gap), sky_bin[slab])
        shape = (len(pm_radii) + 1, len(reaches), len(sky_radii) + 1)
        counts = np.bincount(np.ravel_multi_index(bins, shape), minlength=np.prod(shape))
        counts = counts.reshape(shape).cumsum(0).cumsum(1).cumsum(2)[:-1]
        in_circle = np.bincount(sky_bin, minlength=shape[2]).cumsum()[:-1]
        both, in_ball = counts[..., :-1], counts[..., -1:]
        evidence = concentration(both, in_ball, in_circle, len(kinematics)) * (both >= FEWEST_STARS)
        i, j, k = np.unravel_index(evidence.argmax(), evidence.shape)
        inside = np.array([both[i, j, k], in_circle[k] - both[i, j, k]]) + 0.5
        outside = np.array([in_ball[i, j, 0], len(kinematics) - in_ball[i, j, 0]]) + 1 - inside
        contrast = float(np.divide(*(inside / outside)))

        cold, cold_radius = coldness(kinematics[slab, :2], mean[:2], parallax_mas, self._reach)
        pm_radius, reach, sky_radius = float(pm_radii[i]), float(reaches[j]), float(sky_radii[k])
        peak = pm_gap <= cold_radius
        if cold > evidence[i, j, k] and 2 * both[i, j, k] < peak.sum():  # the sky says too little to size the ball
            pm_radius, reach = cold_radius, max(3 * np.median(parallax_gap[peak]), reaches[0])
            sky_radius = min(np.quantile(apart_deg[slab[peak]], 0.8), widest_deg)
        return Ball(mean, pm_radius, reach, offset_deg, sky_radius, float(evidence[i, j, k]), contrast, cold)
