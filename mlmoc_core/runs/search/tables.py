"""The rows of a search's catalogue and of its near-misses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mlmoc_core.detection.clump import Clump, clumps_json
from mlmoc_core.detection.evidence import TrialsFactor
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.runs.naming import Names, Shape
from mlmoc_core.runs.search.cutouts import Cutout
from mlmoc_core.runs.search.results import CUTOUT_COLUMNS, UNLISTED_COLUMNS
from mlmoc_core.sky.galaxy import galactic_l_b_deg
from mlmoc_core.sky.geometry import SkyPoint

_FIRST_COLUMNS = ["cluster", "name", "status", "significance_sigma", "expected_false", "population_sigma"]
_FIRST_COLUMNS += ["is_bound", "nearest", "n_members"]
# These of a summary's values are the same in every row, or are of the cut-out field and not of the region.
_LEFT_OUT = {"input", "cluster_name", "detected", "verdict", "noise_share", "n_added", "n_removed", "half_radius_deg"}
_LEFT_OUT |= {"cutout"}
_MISS_COLUMNS = ["cluster", "name", "status", "reason", "significance_sigma", "expected_false", "n_stars", "ra", "dec"]


@dataclass(frozen=True, eq=False)
class Cluster:
    """A significant clump, and the ``values`` that were measured in its ``cutout``."""

    label: str
    cutout: Cutout
    values: dict[str, Any]

    @property
    def shape(self) -> Shape:
        """The place, motion and size of the cluster's members."""
        values, own = self.values, self.cutout.clumps[0]
        median = tuple(values[f"{name}_median"] for name in KINEMATICS)
        half_radius_deg = values["half_radius_deg"] or own.half_radius_deg
        return Shape(SkyPoint(values["ra"], values["dec"]), median, half_radius_deg, self.cutout.radius_deg)


@dataclass(frozen=True)
class NearMiss:
    """A clump that is not in the catalogue, and why."""

    label: str
    clump: Clump
    reason: str

    @property
    def shape(self) -> Shape:
        """The place, motion and size of the clump, whose circle may hold only the core."""
        own = self.clump
        return Shape(own.centre, tuple(own.mean), own.half_radius_deg, own.radius_deg)


def labels_of(clumps: Sequence[Clump]) -> list[str]:
    """Label clumps by Galactic longitude and latitude, as in G119.80-01.38. A second one at a place ends in _2."""
    labels, seen = [], Counter[str]()
    for clump in clumps:
        seen[label := "G{:06.2f}{:+06.2f}".format(*galactic_l_b_deg(clump.centre))] += 1
        labels.append(label if seen[label] == 1 else f"{label}_{seen[label]}")
    return labels


def _significance(clump: Clump, trials: TrialsFactor) -> dict[str, float]:
    return {
        "significance_sigma": trials.region_sigma(clump.evidence.sigma),
        "expected_false": trials.expected_false(clump.evidence.sigma),
        "field_significance_sigma": clump.evidence.sigma,
    }


def cluster_table(clusters: Sequence[Cluster], names: Names, trials: TrialsFactor) -> pd.DataFrame:
    """Make a row for each cluster, the most significant first, with the `CUTOUT_COLUMNS` last."""
    rows = []
    for number, cluster in enumerate(clusters):
        cutout, named = cluster.cutout, names.columns(number, bool(cluster.values["is_beyond_galaxy"]))
        measured = {key: value for key, value in cluster.values.items() if key not in _LEFT_OUT}
        where = clumps_json(cutout.clumps), cutout.radius_deg, cutout.least_parallax_mas
        row = dict.fromkeys(_FIRST_COLUMNS) | named | measured | named | _significance(cutout.clumps[0], trials)
        rows.append(row | {"cluster": cluster.label} | dict(zip(CUTOUT_COLUMNS, where, strict=True)))
    table = pd.DataFrame(rows, columns=None if rows else [*_FIRST_COLUMNS, *UNLISTED_COLUMNS])
    return table.sort_values("significance_sigma", ascending=False, kind="stable", ignore_index=True).convert_dtypes()


def near_miss_table(misses: Sequence[NearMiss], names: Names, trials: TrialsFactor) -> pd.DataFrame:
    """Make a row for each near-miss. They are not fitted, so the values are those of the stars that located them."""
    rows = []
    for number, miss in enumerate(misses):
        own = miss.clump
        row = {
            "cluster": miss.label,
            "reason": miss.reason,
            "n_stars": own.n_stars,
            "ra": own.centre.ra_deg,
            "dec": own.centre.dec_deg,
        }
        rows.append(
            row | dict(zip(KINEMATICS, own.mean, strict=True)) | names.columns(number) | _significance(own, trials)
        )
    columns = [*_MISS_COLUMNS, *KINEMATICS, "field_significance_sigma", "other_names", "near", "catalogues_checked"]
    return pd.DataFrame(rows, columns=columns)
