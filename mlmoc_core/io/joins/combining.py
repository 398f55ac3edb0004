"""Make one row of the several that a table has for a star, such as its repeated observations."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from mlmoc_core.io.columns.matching import error_column_of

_BETWEEN_TEXTS = "; "


def combined(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Give each star one row, which is labelled by its number in ``rows``.

    A column beside which another is named as its error gets the weighted mean, and that its error. Other decimals get
    the mean, whole numbers their middle value, and text all its different values. A flag is true if any is.
    """
    table = table.set_axis(rows)
    is_repeated = table.index.duplicated(keep=False)
    if not is_repeated.any():
        return table
    several = table[is_repeated]
    numeric = [name for name, cells in table.items() if is_numeric_dtype(cells) and not is_bool_dtype(cells)]
    pairs = {name: error for name in numeric if (error := error_column_of(name, numeric))}
    columns = {}
    for name, error in pairs.items():
        columns[name], columns[error] = _weighted_mean(several[name].astype(float), several[error].astype(float))
    columns |= {name: _plainly_combined(cells) for name, cells in several.items() if name not in columns}
    once = table[~is_repeated].astype(dict.fromkeys([*pairs, *pairs.values()], float))
    return pd.concat([once, pd.DataFrame(columns)[list(table)]])


def _weighted_mean(values: pd.Series, errors: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Average each star's values by their errors, and widen the mean's error if they scatter more, as a binary's do.

    A value with no error is given the largest that the star's others have. If none has one, the mean has none.
    """

    def total(terms: pd.Series) -> pd.Series:
        return terms.groupby(level=0).sum()

    errors = errors.where((errors > 0) & values.notna())
    errors = errors.fillna(errors.groupby(level=0).transform("max"))
    weights = (errors.fillna(1.0) ** -2).where(values.notna())
    mean = total(weights * values) / total(weights)
    chi2 = total(weights * (values - mean.reindex(values.index)) ** 2)
    excess = (chi2 / (total(values.notna()) - 1).clip(lower=1)).clip(lower=1)
    return mean, np.sqrt(excess / total(weights)).where(total(errors.notna()) > 0)


def _plainly_combined(cells: pd.Series) -> pd.Series:
    stars = cells.groupby(level=0)
    if is_bool_dtype(cells):
        return stars.max()
    if is_float_dtype(cells):
        return stars.mean()
    in_order = cells.dropna().sort_values()
    if is_numeric_dtype(cells):  # a mean would spoil an id or a code
        stars = in_order.groupby(level=0)
        return in_order[stars.cumcount() == (stars.transform("size") - 1) // 2].convert_dtypes()
    texts = pa.table({"star": in_order.index, "text": pa.array(in_order.astype("str"), pa.string())})
    lists = texts.group_by("star", use_threads=False).aggregate([("text", "distinct")])
    return pd.Series(pc.binary_join(lists["text_distinct"], _BETWEEN_TEXTS), lists["star"].to_numpy(), "str")
