"""The radii that describe a member list, and whether the field or crowding has cut them short."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.structure.profile import Rings
from mlmoc_core.analysis.threshold import dropping
from mlmoc_core.detection.evidence import binomial_excess
from mlmoc_core.pipeline.means import HOLLOW_EVIDENCE, is_hollow

# The cluster radius holds this share of the members.
CLUSTER_SHARE = 0.95
# Each radius is only a lower limit if the field lacks more than this share of the cluster.
_MOST_MISSING_FOR_CLUSTER_RADIUS = 0.05
_MOST_MISSING_FOR_HALF_RADIUS = 0.1
# Published lists stop short of up to this share. One that lacks more is no fair picture of its cluster.
_MOST_MISSING_FROM_LIST = 0.32
# The density at the edge of the field is measured beyond this share of its radius.
_EDGE_SHARE = 0.75

# A core that is not hollow is still emptied if the innermost members are this dense, and this share are bright.
_CORE_SHARE, _CROWDED_PER_ARCMIN2, _MOST_BRIGHT_SHARE = 0.15, 60.0, 0.65
# The reason that is given for whatever an emptied core spoils.
EMPTIED_CORE = "the core lacks stars, as when crowding hides them from Gaia"


@dataclass(frozen=True)
class Radii:
    """The radii of the listed members around their centre, and what may have cut them short.

    Attributes
    ----------
    half_number_arcmin, cluster_arcmin
        The radii that hold half of the members, and 95%.
    missing_share
        A low estimate of the share of the cluster that lies outside the sky that was searched.
    core_is_emptied
        Whether the centre lacks stars, as where Gaia could not tell them apart.
    boundary
        What hides most of that missing part, as the `Rings` name it.
    ends_with_list
        Whether the edge is one that the author of a list chose. The radii are then that list's, and are not limits.
    dropped_share
        Of the stars of a list that look like members, the share that its threshold drops.
    """

    half_number_arcmin: float
    cluster_arcmin: float
    missing_share: float
    core_is_emptied: bool
    boundary: str
    ends_with_list: bool = False
    dropped_share: float = 0.0

    @property
    def list_is_cut_short(self) -> bool:
        """Whether the radii are those of a list that stops well inside its cluster."""
        return self.ends_with_list and self.missing_share > _MOST_MISSING_FROM_LIST

    @property
    def _lacking_share(self) -> float:
        missing_share = 0 if self.ends_with_list and not self.list_is_cut_short else self.missing_share
        return max(missing_share, self.dropped_share if dropping(self.dropped_share) else 0)

    @property
    def half_number_is_lower_limit(self) -> bool:
        """Whether the members lack enough of the cluster to shrink the half-number radius."""
        return self._lacking_share > _MOST_MISSING_FOR_HALF_RADIUS

    @property
    def cluster_is_lower_limit(self) -> bool:
        """Whether the members lack enough of the cluster to shrink the cluster radius."""
        return self._lacking_share > _MOST_MISSING_FOR_CLUSTER_RADIUS

    @property
    def limit_reason(self) -> str:
        """The reason why a radius is a lower limit, as part of a sentence. It is empty if neither radius is one."""
        if not self.cluster_is_lower_limit:
            return ""
        if reason := dropping(self.dropped_share):
            return reason
        if self.list_is_cut_short:
            return "the list stops well inside the cluster"
        return f"the cluster overflows {self.boundary}"

    @property
    def half_number_estimate(self) -> Estimate:
        """The half-number radius in arcmin, as a value or as a lower limit with its reason."""
        return self._estimate(self.half_number_arcmin, self.half_number_is_lower_limit)

    @property
    def cluster_estimate(self) -> Estimate:
        """The cluster radius in arcmin, as a value or as a lower limit with its reason."""
        return self._estimate(self.cluster_arcmin, self.cluster_is_lower_limit)

    def _estimate(self, radius_arcmin: float, is_limit: bool) -> Estimate:
        return Estimate(radius_arcmin, is_lower_limit=is_limit, reason=self.limit_reason if is_limit else "")

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes that warn the user of radii that are limits, or are too small or too large."""
        notes = []
        if reason := self.limit_reason:
            which = "its radii are lower limits" if self.half_number_is_lower_limit else "its radius is a lower limit"
            notes.append(f"{reason.capitalize()}, so {which}.")
        elif self.ends_with_list and self.missing_share > _MOST_MISSING_FOR_CLUSTER_RADIUS:
            notes.append("The list ends before the cluster thins out. The radii are the list's, and may be too small.")
        if self.core_is_emptied:
            notes.append(
                "The core lacks stars, as when crowding hides them from Gaia. King radii would be wrong and are left"
                " out, and the half-number radius is too large."
            )
        return tuple(notes)


def cluster_radii(
    apart_arcmin: np.ndarray, g_mag: np.ndarray, probability: np.ndarray, rings: Rings, dropped_share: float
) -> Radii:
    """Measure the radii from each member's distance from the centre, G and probability, and the sky searched."""
    half_arcmin = float(np.median(apart_arcmin))
    cluster_arcmin = float(np.quantile(apart_arcmin, CLUSTER_SHARE, method="inverted_cdf"))
    emptied = is_hollow(apart_arcmin) or _lacks_faint_stars(apart_arcmin, g_mag)
    missing_share = _missing_share(apart_arcmin, probability, rings)
    cluster_arcmin = max(cluster_arcmin, half_arcmin)
    return Radii(
        half_arcmin, cluster_arcmin, missing_share, emptied, rings.boundary, rings.end_with_list, dropped_share
    )


def _missing_share(apart_arcmin: np.ndarray, probability: np.ndarray, rings: Rings) -> float:
    """Estimate the share of the cluster that lies outside the sky that was searched.

    The gaps in each ring are filled at its own density. Beyond the last, the density falls as a Plummer sphere's does.
    """
    edge_arcmin = rings.edges_arcmin[-1]
    counts = np.histogram(np.minimum(apart_arcmin, edge_arcmin), rings.edges_arcmin, weights=probability)[0]
    outer = rings.edges_arcmin[1:] > _EDGE_SHARE * edge_arcmin
    # A density that falls as the fourth power of the radius leaves this many stars outside.
    beyond = counts[outer].sum() / rings.areas_arcmin2[outer].sum() * np.pi * (_EDGE_SHARE * edge_arcmin) ** 2
    whole = (counts / rings.covered).sum() + beyond
    return float(1 - counts.sum() / whole) if whole > 0 else 0.0


def _lacks_faint_stars(apart_arcmin: np.ndarray, g_mag: np.ndarray) -> bool:
    """Say whether crowding has taken the core's faint stars. In a sparse core, their lack is mass segregation."""
    faint, core_arcmin = g_mag > np.median(np.nan_to_num(g_mag)), np.quantile(apart_arcmin, _CORE_SHARE)
    core = faint[apart_arcmin <= core_arcmin]
    if len(core) < _CROWDED_PER_ARCMIN2 * np.pi * core_arcmin**2 or not faint.any():
        return False
    return bool(binomial_excess((~core).sum(), len(core), _MOST_BRIGHT_SHARE) > HOLLOW_EVIDENCE)
