"""How pure and how complete a member list is."""

from dataclasses import dataclass

from mlmoc_core.result import Result
from mlmoc_core.simulate import TRUTH_COLUMN


@dataclass(frozen=True)
class Quality:
    """The share of the list that belongs to the cluster, and the share of the cluster's stars that it holds."""

    purity: float
    completeness: float


def expected_quality(result: Result) -> Quality | None:
    """From the probabilities, of the stars inside the radius and the magnitude limit. For the error-aware method."""
    if not result.fit.reasons or not result.n_members:
        return None
    held = float(result.probability[result.member_rows].sum(where=result.probability[result.member_rows] > 0))
    return Quality(held / result.n_members, held / result.reference.probability.sum())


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
