"""The credits for data that a result rests on, beyond the papers that its methods paragraph names."""

import numpy as np

from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.study import Study
from mlmoc_core.analysis.validation.crossmatch import PUBLISHED_LIST_PREFIX
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.io.archive.names import BUILT_IN

# ESA words the acknowledgement and may change it, so the report points to the text and does not copy it.
GAIA_CREDITS_URL = "https://www.cosmos.esa.int/web/gaia-users/credits"
# These built-in targets take their radius from Hunt & Reffert. All their other values are from other papers.
SIZED_BY_HUNT_REFFERT = ("Blanco 1", "IC 4651", "NGC 752")


def uses_hunt_reffert(study: Study, comparison: Comparison | None = None) -> bool:
    """Say whether Hunt & Reffert named the clusters, placed or sized the field, or gave the list to compare with."""
    compared = comparison is not None and comparison.other.name.startswith(PUBLISHED_LIST_PREFIX)
    return study.catalogue is not None or compared or _chose_the_field(study.result.stars)


def _chose_the_field(stars: Stars) -> bool:
    """Say whether a field was placed or sized by Hunt & Reffert, as told by the published means that it keeps."""
    if stars.expected is None or stars.simulated:
        return False
    for place in BUILT_IN:
        if place.expected and np.allclose(place.expected, stars.expected):
            return place.name in SIZED_BY_HUNT_REFFERT
    return True
