"""The purity and completeness of a member list, and its counts of flagged stars, as quantities."""

from mlmoc_core.analysis.population.sequence import FLAG_LABELS
from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.study import Study

_HOW = "Contamination and completeness are sums of membership probabilities from a mixture that allows for errors."


def _n_flagged(name: str) -> Quantity:
    def measure(study: Study) -> int:
        return len(getattr(study.need(Study.photometric_flags), name))

    return Quantity(f"n_{name}", f"Flagged: {FLAG_LABELS[name]}", "", measure, in_tables=False)


QUANTITIES = (
    Quantity(
        "contamination",
        "Contamination",
        "%",
        lambda s: s.need(Study.contamination),
        "error",
        decimals=1,
        methods_text=_HOW,
    ),
    Quantity("contamination_annulus", "Annulus check", "%", lambda s: s.annulus_contamination, in_tables=False),
    Quantity("expected_purity", "Purity", "%", lambda s: 1 - s.need(Study.contamination).value, in_tables=False),
    Quantity(
        "expected_completeness",
        "Completeness in the file",
        "%",
        lambda s: s.need(Study.quality).completeness,
        decimals=0,
    ),
    *map(_n_flagged, FLAG_LABELS),
)
