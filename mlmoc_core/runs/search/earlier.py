"""What a folder holds of an earlier search. It is read from the results alone, as the work may have been deleted."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mlmoc_core.runs.store.stars import StarStore
from mlmoc_core.sky.geometry import SkyPoint, unit_vectors

# Two rows are one star if they are this close, which allows for rounding and for another release's epoch.
_SAME_STAR_DEG = 1 / 3600
# An input is of the same region as before if it holds this share of a sample of the members that were found there.
_N_SAMPLED, _HELD_SHARE = 30, 0.9
# A cluster is the one that was found before if they share this part of the smaller one's members.
_SHARED_MEMBERS = 0.5
_COLUMNS = ["cluster", "ra", "dec"]


def read_members(*files: Path) -> pd.DataFrame:
    """Read the cluster, ra and dec of the members in whichever of these Parquet files can be read."""
    tables = [pd.DataFrame({"cluster": pd.array([], "str"), "ra": [], "dec": []})]
    for file in files:
        with suppress(OSError, ValueError):
            tables.append(pd.read_parquet(file, columns=_COLUMNS))
    return pd.concat(tables, ignore_index=True)


def holds_members(store: StarStore, members: pd.DataFrame) -> bool:
    """Tell whether some stars include those of an earlier search's clusters, as a moved or a larger input does."""
    sample = members.sample(min(_N_SAMPLED, len(members)), random_state=0)
    patches = (store.patch(SkyPoint(ra, dec), _SAME_STAR_DEG, -np.inf, True) for _, ra, dec in sample.to_numpy())
    return sum(len(patch.positions_deg()[0]) > 0 for patch in patches) >= _HELD_SHARE * max(len(sample), 1)


def successors(before: pd.DataFrame, now: pd.DataFrame) -> dict[str, str]:
    """Give the present label of each earlier cluster that is still found, from the members of both searches.

    They are paired one to one, those that share the most stars first. So where two have merged, the lesser has none.
    """
    old, new = (KDTree(unit_vectors(each["ra"].to_numpy(), each["dec"].to_numpy())) for each in (before, now))
    same = old.sparse_distance_matrix(new, np.radians(_SAME_STAR_DEG), output_type="ndarray")
    pairs = Counter(zip(before["cluster"].to_numpy()[same["i"]], now["cluster"].to_numpy()[same["j"]], strict=True))
    n_before, n_now = before["cluster"].value_counts(), now["cluster"].value_counts()
    labels: dict[str, str] = {}
    for (was, has_become), n_shared in pairs.most_common():
        is_free = was not in labels and has_become not in labels.values()
        if is_free and n_shared >= _SHARED_MEMBERS * min(n_before[was], n_now[has_become]):
            labels[was] = has_become
    return labels


def new_labels(marked: Iterable[str], before: pd.DataFrame, now: pd.DataFrame) -> dict[str, str]:
    """Give the label under which each mark is to be kept: that of its cluster, or else one that no cluster has."""
    marked, earlier, following = list(marked), set(before["cluster"]), successors(before, now)
    labels = {label: following[label] for label in marked if label in following}
    # A mark that is of no earlier cluster was typed by hand, and keeps its label unless another mark needs that.
    taken = {*labels.values(), *(earlier & set(now["cluster"]))}
    for label in marked:
        if label not in labels:
            spare = label
            while spare in taken or (spare != label and spare in marked):
                spare += " (earlier)"
            labels[label] = spare
    return labels
