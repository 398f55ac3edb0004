"""How pure and how complete a member list is."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.pipeline.result import Result
from mlmoc_core.models.simulate import TRUTH_COLUMN


@dataclass(frozen=True)
class Quality:
    """The share of the list that belongs to the cluster, and the share of the cluster's stars that it holds."""

    purity: float
    completeness: float


def expected_quality(result: Result) -> Quality | None:
    """By the error-aware probabilities, whatever the method. None without a cluster.

    Completeness is of all the cluster's stars in the file, those that a cut, a window or a limit left out included.
    """
    if (probability := result.member_probability) is None or result.reference.probability is None:
        return None
    held = float(probability.sum())
    return Quality(held / result.n_members, held / max(float(np.sum(result.reference.probability)), 1e-9))


def true_quality(result: Result) -> Quality | None:
    """Of a simulated field, against the cluster that most of the members came from."""
    table = result.stars.table
    if not result.stars.simulated or TRUTH_COLUMN not in table:
        return None
    origins = table[TRUTH_COLUMN].iloc[result.member_rows]
    if (counts := origins[origins > 0].value_counts()).empty:
        return None
    held = int(counts.iloc[0])
    return Quality(held / result.n_members, held / int((table[TRUTH_COLUMN] == counts.index[0]).sum()))
