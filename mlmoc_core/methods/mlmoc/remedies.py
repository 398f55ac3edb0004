"""Apply the ML-MOC paper's remedies for a hard field (section 4.5, appendix A) automatically."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.detection.clump import Clump
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.fit import FEWEST_SAMPLE_STARS, Box
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.mlmoc.mixture import TwoGaussians
from mlmoc_core.methods.mlmoc.settings import MlmocSettings

# (radius in radii of the located clump, faintest G). A smaller radius costs fewer members, so it comes first.
# These, and the constants below, were tuned on the real and planted fields of docs/accuracy.md.
_LIMITS_TRIED = (
    (np.inf, np.inf), (6, np.inf), (4, np.inf), (3, np.inf), (2, np.inf), (2, 19), (2, 18), (1.3, 18), (1.3, 17),
)  # fmt: skip
# A component is the located clump if it is no wider and no farther off than this, in the clump's spreads.
_WIDEST_COMPONENT, _FARTHEST_SPREADS, _LEAST_SPREAD = 2.5, 1.5, 0.03
# A file may hold no field if this share of it is inside the windows, and it is this many of the clump's spreads wide.
_FIELDLESS_SHARE, _WIDEST_FIELDLESS = 0.9, 1.8
# Stars beyond this many radii of the clump are the control, if they number this share of those inside the limits.
_FAR_RADII, _LEAST_CONTROL_SHARE = 3.0, 0.1
# Limits are tightened until this share, at most, of the stars that are likelier members than not look like field.
TOLERABLE_CONTAMINATION, LIKELY = 0.2, 0.5


@dataclass(frozen=True, eq=False)
class Attempt:
    """A mixture fitted inside one pair of limits. ``contamination`` is a rough share, and 0 where it is unknown."""

    limits: Limits
    rows: np.ndarray
    probability: np.ndarray
    separated: bool
    contamination: float


def is_the_clump(component: tuple[np.ndarray, np.ndarray], start: np.ndarray) -> bool:
    """Say whether a component's mean and spread have stayed on these likely members, and not spread into the field."""
    (mean, width), spread = component, np.maximum(start.std(axis=0), _LEAST_SPREAD)
    stayed = (np.abs(mean - start.mean(axis=0)) <= _FARTHEST_SPREADS * spread).all()
    return bool(stayed and np.prod(width / spread) <= _WIDEST_COMPONENT**3)


def _holds_no_field(mixture: TwoGaussians, sample: np.ndarray, start: np.ndarray) -> bool:
    """Say whether the wider component, or the sample as a whole, is hardly wider than the likely members."""
    widening = np.prod(sample.std(axis=0) / np.maximum(start.std(axis=0), _LEAST_SPREAD))
    return is_the_clump(mixture.field, start) or bool(widening <= _WIDEST_FIELDLESS**3)


def tighten_limits(
    stars: Stars, rows: np.ndarray, box: Box, clump: Clump, given: Limits, settings: MlmocSettings
) -> Attempt | None:
    """Find the loosest limits at which the cluster stands clear of the field, or failing that the best of them.

    Limits that the user has set are kept. It gives None if no attempt has enough stars to fit.
    """
    apart_deg = clump.centre.separation_deg(*stars.positions_deg(rows))
    far = apart_deg > max(_FAR_RADII * clump.radius_deg, np.median(apart_deg))
    boxed = box.holds(stars.kinematics(rows))
    sample, start = stars.kinematics(rows[boxed]), stars.kinematics(clump.rows)
    if settings.remedies:
        motion = stars.space_motion(clump.rows, clump.centre)
        sample, start = stars.without_perspective(rows[boxed], motion), stars.without_perspective(clump.rows, motion)

    attempts: dict[int, Attempt] = {}
    for radii, g_mag in _LIMITS_TRIED if settings.remedies else _LIMITS_TRIED[:1]:
        radius_deg = given.radius_deg if given.has_radius else round(radii * clump.radius_deg * 60, 1) / 60
        limits = Limits(radius_deg, given.max_g_mag if given.has_magnitude else g_mag)
        kept = limits.keep(stars, rows, apart_deg)
        if (count := int(kept[boxed].sum())) in attempts or count < FEWEST_SAMPLE_STARS:
            continue
        mixture = TwoGaussians(sample[kept[boxed]], start, settings.seed)
        probability = mixture.probability(sample)
        if settings.remedies and boxed.mean() > _FIELDLESS_SHARE and _holds_no_field(mixture, sample, start):
            # With no field in the file, the second component can only be made of members.
            return Attempt(limits, rows[kept & boxed], np.ones(count), True, 0.0)

        # Stars far from the cluster show how often the mixture takes a field star for a member.
        control = far & Limits(np.inf, limits.max_g_mag).keep(stars, rows, apart_deg)
        chosen = probability >= LIKELY
        contamination = 0.0
        if control.sum() > _LEAST_CONTROL_SHARE * kept.sum():
            contamination = (
                chosen[control[boxed]].sum() / control.sum() * kept.sum() / max(chosen[kept[boxed]].sum(), 1)
            )
        separated = is_the_clump(mixture.cluster, start)
        attempt = Attempt(limits, rows[kept & boxed], probability[kept[boxed]], separated, contamination)
        if separated and contamination <= TOLERABLE_CONTAMINATION:
            return attempt
        attempts[count] = attempt
    return min(attempts.values(), key=lambda attempt: (not attempt.separated, attempt.contamination), default=None)
