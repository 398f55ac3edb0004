"""The values that a catalogue gives for the cluster that was found, as quantities."""

from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.io.catalogues.catalogue import PUBLISHED_KEYS


def _published(key: str) -> Quantity:
    label = f"Hunt & Reffert's {key}"
    return Quantity(f"published_{key}", label, "", lambda study: study.published.get(key), in_tables=False)


QUANTITIES = tuple(map(_published, PUBLISHED_KEYS))
