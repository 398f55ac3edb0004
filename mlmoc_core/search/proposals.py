"""Where to look first: each of many stars proposes a clump from its nearest neighbours in motion and parallax."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.search.ball import BULK_SHARE, FEWEST_STARS, Ball, in_widest_ball, refined_ball
from mlmoc_core.search.evidence import binomial_excess
from mlmoc_core.search.sample import SearchSample, widest_circle_deg

# Parallax counts double in distances, as a cluster is about half as wide in mas as in mas/yr.
_METRIC = np.array([1.0, 1.0, 2.0])
_NEIGHBOURS = (6, 12, 24, 48)
# The distance of this neighbour measures how dense a star's surroundings are in motion and parallax.
_DENSITY_NEIGHBOURS = 24
# Proposals need only roughly nearest neighbours, which are quicker to find.
_NEIGHBOUR_SLACK = 1.5

# A clump worth finding has many stars, so every third may propose it.
_STARS_PER_SEED = 3
_SEED_RANGE = (1000, 20_000)

# The circles of sky tried around a seed hold these shares of all the stars.
_SKY_SHARES = np.array([0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3])
_FEWEST_IN_CIRCLE = 3
# Their radii are measured on a copy of the field that is thinned until this many stars are inside.
_STARS_PER_RADIUS, _RADIUS_SLACK = 10, 0.6

# Seeds within this many radii of a ball, and of its circle, would only propose it again.
_SPENT_BALL_RADII, _SPENT_SKY_RADII = 1.5, 2.0
# One proposal in this many is the coldest, as a cluster that fills the field shows no concentration on the sky.
_TURNS_PER_COLD_PROPOSAL = 3


def proposed_balls(sample: SearchSample, seeds: np.ndarray) -> Iterator[Ball]:
    """Yield fitted balls that start from the stars at these indices of the sample, the most promising first.

    Stars that the caller marks as claimed take no part in later balls.
    """
    count = min(int(np.clip(len(seeds) / _STARS_PER_SEED, *_SEED_RANGE)), len(seeds))
    seeds = seeds[np.linspace(0, len(seeds) - 1, count).astype(int)]
    sizes = np.array([size for size in _NEIGHBOURS if size < len(sample)])
    scaled = sample.kinematics * _METRIC
    distances, neighbours = KDTree(scaled, balanced_tree=False).query(scaled[seeds], sizes[-1] + 1, _NEIGHBOUR_SLACK)
    scores, tried, in_circle = _scan_seeds(sample, seeds, neighbours, sizes)
    n_close = min(_DENSITY_NEIGHBOURS, sizes[-1])
    coldness = np.maximum(sample.kinematics[seeds, 2], 0) / np.maximum(distances[:, n_close], 1e-9)

    def starts() -> Iterator[tuple[int, np.ndarray]]:
        # A cluster that is most of the file is no more concentrated than the file is, and if distant is not cold.
        densest = int(distances[:, -1].argmin())
        share = in_widest_ball(sample.kinematics, sample.kinematics[seeds[densest]]).mean()
        if share >= BULK_SHARE * sample.precise_share:
            yield densest, neighbours[densest]
        for turn in range(len(seeds)):
            if turn % _TURNS_PER_COLD_PROPOSAL == 1:
                best = int(np.where(untried, coldness, -1).argmax())
                yield best, neighbours[best, :n_close]
            else:
                best = int(np.where(untried, scores, -1).argmax())
                yield best, neighbours[best, in_circle[best]]

    untried = sample.unclaimed[seeds]
    for seed, start in starts():
        if not untried.any() or sample.unclaimed.sum() < 2 * FEWEST_STARS:
            return
        ball = refined_ball(sample, start)
        yield ball
        untried &= ~(
            ball.holds(sample.kinematics[seeds], _SPENT_BALL_RADII) & ball.covers(sample, _SPENT_SKY_RADII)[seeds]
        )
        untried &= sample.unclaimed[seeds] & ~np.isin(seeds, neighbours[seed, : tried[seed] + 1])


def _scan_seeds(
    sample: SearchSample, seeds: np.ndarray, neighbours: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Score how strongly each seed's neighbours concentrate around it on the sky, at the best size and circle.

    It gives the log-likelihood ratio, the number of neighbours that gave it, and a mask of those in the circle.
    """
    # Single precision is quicker, and exact enough once the middle of the field is subtracted.
    x, y, z = np.degrees(sample.directions - sample.directions.mean(axis=0)).astype("float32").T.copy()
    apart_deg2 = np.sum([(axis[neighbours] - axis[seeds, None]) ** 2 for axis in (x, y, z)], axis=0)
    radii_deg, shares = _circles(np.column_stack([x, y, z]), seeds)
    widest_deg = widest_circle_deg(sample.kinematics[seeds, 2])[:, None]
    shares = shares * np.minimum(widest_deg / np.maximum(radii_deg, 1e-9), 1) ** 2
    radii_deg2 = (np.minimum(radii_deg, widest_deg) ** 2).astype("float32")

    inside = apart_deg2[:, None] <= radii_deg2[:, :, None]
    hits = np.stack([np.einsum("ijk->ij", inside[..., 1 : size + 1].view("uint8")) for size in sizes], axis=-1)
    scores = binomial_excess(hits, sizes, shares[..., None]).reshape(len(seeds), -1)
    circle, size = np.unravel_index(scores.argmax(axis=1), hits.shape[1:])
    in_circle = inside[np.arange(len(seeds)), circle] & (np.arange(sizes[-1] + 1) <= sizes[size, None])
    return scores.max(axis=1), sizes[size], in_circle


def _circles(points_deg: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the radii around each seed that hold set shares of all the stars, and give those shares too."""
    total = len(points_deg)
    shares = _SKY_SHARES[_SKY_SHARES * total >= _FEWEST_IN_CIRCLE]
    # Three radii are measured, and the others lie between them.
    measured, log_radii = np.unique(shares[[0, len(shares) // 2, -1]]), []
    for share in measured:
        count = min(_STARS_PER_RADIUS, int(share * total))
        thinned = points_deg[np.linspace(0, total - 1, round(count / share)).astype(int)]
        tree = KDTree(thinned, balanced_tree=False)
        log_radii.append(np.log(tree.query(points_deg[seeds], [count], _RADIUS_SLACK)[0][:, 0] + 1e-9))
    blend = np.array([np.interp(np.log(shares), np.log(measured), row) for row in np.eye(len(measured))])
    return np.exp(np.column_stack(log_radii) @ blend), shares
