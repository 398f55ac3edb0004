"""The radii that describe a member list, and whether the field or crowding has cut them short."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.profile import Rings
from mlmoc_core.search.evidence import binomial_excess

# The cluster radius holds this share of the members.
CLUSTER_SHARE = 0.95
# Each radius is only a lower limit if the field lacks more than this share of the cluster.
_MOST_MISSING_FOR_CLUSTER_RADIUS = 0.05
_MOST_MISSING_FOR_HALF_RADIUS = 0.1
# The density at the edge of the field is measured beyond this share of its radius.
_EDGE_SHARE = 0.75

# A core is emptied if a circle is this many times less dense than the ring out to twice its radius.
_HOLLOW_RATIO = 1.3
_HOLLOW_EVIDENCE = 6.0
# Circles are tried up to the half-number radius.
_CORE_RADII_PER_HALF_RADIUS = np.geomspace(0.1, 0.7, 8)
# It is also emptied if the innermost members are this dense, and this share of them are of the brighter half.
_CORE_SHARE, _CROWDED_PER_ARCMIN2, _MOST_BRIGHT_SHARE = 0.15, 60.0, 0.65


@dataclass(frozen=True)
class Radii:
    """Of the listed members, around their centre.

    Attributes
    ----------
    half_number_arcmin, cluster_arcmin
        They hold half of the members, and 95%.
    missing_share
        Of the cluster, a low estimate of the part that lies outside the sky that was searched.
    core_is_emptied
        Whether the centre lacks stars, as where Gaia could not tell them apart.
    """

    half_number_arcmin: float
    cluster_arcmin: float
    missing_share: float
    core_is_emptied: bool

    @property
    def half_number_is_lower_limit(self) -> bool:
        return self.missing_share > _MOST_MISSING_FOR_HALF_RADIUS

    @property
    def cluster_is_lower_limit(self) -> bool:
        return self.missing_share > _MOST_MISSING_FOR_CLUSTER_RADIUS

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.cluster_is_lower_limit:
            which = "its radii are lower limits" if self.half_number_is_lower_limit else "its radius is a lower limit"
            notes.append(f"The cluster overflows the field, or the field or a limit cuts it, so {which}.")
        if self.core_is_emptied:
            notes.append(
                "The core lacks stars, as when crowding hides them from Gaia. King radii would be wrong and are left"
                " out, and the half-number radius is too large."
            )
        return tuple(notes)


def cluster_radii(apart_arcmin: np.ndarray, g_mag: np.ndarray, probability: np.ndarray, rings: Rings) -> Radii:
    """From each member's distance from the centre, G and probability. ``rings`` say what sky was searched."""
    half_arcmin = float(np.median(apart_arcmin))
    cluster_arcmin = float(np.quantile(apart_arcmin, CLUSTER_SHARE, method="inverted_cdf"))
    emptied = is_hollow(apart_arcmin) or _lacks_faint_stars(apart_arcmin, g_mag)
    return Radii(
        half_arcmin, max(cluster_arcmin, half_arcmin), _missing_share(apart_arcmin, probability, rings), emptied
    )


def _missing_share(apart_arcmin: np.ndarray, probability: np.ndarray, rings: Rings) -> float:
    """Fill the gaps in each ring at its own density, and go on beyond the last as steeply as a Plummer sphere does."""
    edge_arcmin = rings.edges_arcmin[-1]
    counts = np.histogram(np.minimum(apart_arcmin, edge_arcmin), rings.edges_arcmin, weights=probability)[0]
    outer = rings.edges_arcmin[1:] > _EDGE_SHARE * edge_arcmin
    # A density that falls as the fourth power of the radius leaves this many stars outside.
    beyond = counts[outer].sum() / rings.areas_arcmin2[outer].sum() * np.pi * (_EDGE_SHARE * edge_arcmin) ** 2
    whole = (counts / rings.covered).sum() + beyond
    return float(1 - counts.sum() / whole) if whole > 0 else 0.0


def _lacks_faint_stars(apart_arcmin: np.ndarray, g_mag: np.ndarray) -> bool:
    """Crowding takes the faint stars first. In a core too thin for that, their lack is mass segregation."""
    faint, core_arcmin = g_mag > np.median(np.nan_to_num(g_mag)), np.quantile(apart_arcmin, _CORE_SHARE)
    core = faint[apart_arcmin <= core_arcmin]
    if len(core) < _CROWDED_PER_ARCMIN2 * np.pi * core_arcmin**2 or not faint.any():
        return False
    return bool(binomial_excess((~core).sum(), len(core), _MOST_BRIGHT_SHARE) > _HOLLOW_EVIDENCE)


def is_hollow(apart: np.ndarray) -> bool:
    """Whether stars at these distances from a centre are significantly sparser there than a little farther out."""
    radii = _CORE_RADII_PER_HALF_RADIUS * np.median(apart)
    inside, to_twice = np.searchsorted(np.sort(apart), [radii, 2 * radii])
    ring_weight = 3 * _HOLLOW_RATIO  # the ring has three times the circle's area
    return bool(binomial_excess(to_twice - inside, to_twice, ring_weight / (1 + ring_weight)).max() > _HOLLOW_EVIDENCE)
