"""The values that a catalogue gives for the cluster that was found, as quantities."""

from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.study import Study
from mlmoc_core.io.catalogues.catalogue import PUBLISHED_KEYS


def _published(key: str) -> Quantity:
    def measure(study: Study) -> float | None:
        return study.published.get(key)

    return Quantity(f"published_{key}", f"Hunt & Reffert's {key}", "", measure, in_tables=False)


QUANTITIES = tuple(map(_published, PUBLISHED_KEYS))
