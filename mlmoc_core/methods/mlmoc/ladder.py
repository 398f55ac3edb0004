"""The paper's remedies for a hard field (section 4.5, appendix A), applied without a human."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, Box
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.mlmoc.mixture import Mixture
from mlmoc_core.sky.space_motion import SpaceMotion
from mlmoc_core.search.clump import Clump
from mlmoc_core.pipeline.settings import Mlmoc, Windows
from mlmoc_core.gaia.stars import Stars

# (radius in radii of the located clump, faintest G). A smaller radius costs fewer members, so it comes first.
_RUNGS = (
    (np.inf, np.inf), (6, np.inf), (4, np.inf), (3, np.inf), (2, np.inf), (2, 19), (2, 18), (1.3, 18), (1.3, 17),
)  # fmt: skip
# A component is the located clump if it is no wider and no farther off than this, in the clump's spreads.
_WIDEST_COMPONENT, _FARTHEST_SPREADS, _LEAST_SPREAD = 2.5, 1.5, 0.03
# A file may hold no field if this share of it is inside the windows, and it is this many of the clump's spreads wide.
_FIELDLESS_SHARE, _WIDEST_FIELDLESS = 0.9, 1.8
_FAR_RADII = 3.0
TOLERABLE_CONTAMINATION = 0.2


@dataclass(frozen=True, eq=False)
class Rung:
    """A mixture fitted inside one pair of limits. ``contamination`` is a rough share, and 0 where it is unknown."""

    limits: Limits
    rows: np.ndarray
    probability: np.ndarray
    separated: bool
    contamination: float


def is_the_clump(component: tuple[np.ndarray, np.ndarray], start: np.ndarray) -> bool:
    """Whether a component's mean and spread have stayed on these likely members, and not spread into the field."""
    (mean, width), spread = component, np.maximum(start.std(axis=0), _LEAST_SPREAD)
    stayed = (np.abs(mean - start.mean(axis=0)) <= _FARTHEST_SPREADS * spread).all()
    return bool(stayed and np.prod(width / spread) <= _WIDEST_COMPONENT**3)


def _holds_no_field(mixture: Mixture, sample: np.ndarray, start: np.ndarray) -> bool:
    """Whether the wider component, or the sample as a whole, is hardly wider than the likely members."""
    widening = np.prod(sample.std(axis=0) / np.maximum(start.std(axis=0), _LEAST_SPREAD))
    return is_the_clump(mixture.field, start) or bool(widening <= _WIDEST_FIELDLESS**3)


def step_down(stars: Stars, rows: np.ndarray, box: Box, clump: Clump, windows: Windows, settings: Mlmoc) -> Rung | None:
    """The loosest limits at which the cluster stands clear of the field, or failing that the best of them.

    Limits that the user has set are kept. None if no rung has enough stars to fit.
    """
    apart_deg = clump.centre.separation_deg(*stars.positions_deg(rows))
    far = apart_deg > max(_FAR_RADII * clump.radius_deg, np.median(apart_deg))
    boxed = box.holds(stars.kinematics(rows))
    sample, start = stars.kinematics(rows[boxed]), stars.kinematics(clump.rows)
    if settings.remedies:
        motion = SpaceMotion.fit(stars, clump.rows, clump.centre)
        sample, start = motion.seen_at_centre(stars, rows[boxed]), motion.seen_at_centre(stars, clump.rows)

    rungs: dict[int, Rung] = {}
    given = Limits.given(windows)
    for radii, g_mag in _RUNGS if settings.remedies else _RUNGS[:1]:
        radius_deg = given.radius_deg if windows.radius_arcmin else round(radii * clump.radius_deg * 60, 1) / 60
        limits = Limits(radius_deg, windows.max_g_mag or g_mag)
        kept = limits.keep(stars, rows, apart_deg)
        if (count := int(kept[boxed].sum())) in rungs or count < FEWEST_SAMPLE_STARS:
            continue
        mixture = Mixture(sample[kept[boxed]], start, settings.seed)
        probability = mixture.probability(sample)
        if settings.remedies and boxed.mean() > _FIELDLESS_SHARE and _holds_no_field(mixture, sample, start):
            # With no field in the file, the second component can only be made of members.
            return Rung(limits, rows[kept & boxed], np.ones(count), True, 0.0)

        # Stars far from the cluster show how often the mixture takes a field star for a member.
        control = far & Limits(np.inf, limits.max_g_mag).keep(stars, rows, apart_deg)
        chosen = probability >= 0.5
        contamination = 0.0
        if control.sum() > 0.1 * kept.sum():
            contamination = (
                chosen[control[boxed]].sum() / control.sum() * kept.sum() / max(chosen[kept[boxed]].sum(), 1)
            )
        separated = is_the_clump(mixture.cluster, start)
        rung = Rung(limits, rows[kept & boxed], probability[kept[boxed]], separated, contamination)
        if separated and contamination <= TOLERABLE_CONTAMINATION:
            return rung
        rungs[count] = rung
    return min(rungs.values(), key=lambda rung: (not rung.separated, rung.contamination), default=None)
