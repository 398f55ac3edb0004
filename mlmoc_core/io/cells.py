"""Turn cells of text into numbers, and tables into rows of CSV."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

NULL_WORDS = ("", "nan", "-nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---", "?", "\\n", "masked")
_INTEGERS = (pd.Int8Dtype(), pd.Int16Dtype(), pd.Int32Dtype(), pd.Int64Dtype(), pd.UInt64Dtype())
_NULLABLE = {pa.from_numpy_dtype(kind.numpy_dtype): kind for kind in (pd.BooleanDtype(), *_INTEGERS)}


def without_nulls(cells: pa.Array) -> pa.Array:
    """Trim each cell, and make every usual spelling of "no value" a null."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(NULL_WORDS)), None, cells)


def as_cells(column: pd.Series) -> pa.Array:
    """Turn a column of any type into trimmed text, with nulls where it has no value."""
    return without_nulls(pa.array(column.astype("str"), pa.string(), from_pandas=True))


def as_numbers(cells: pa.Array, decimal_comma: bool = False) -> pa.Array | None:
    """Parse cells as integers if all are, so that ids stay exact, or else as floats. Give None if any is no number."""
    cells = pc.utf8_ltrim(pc.replace_substring(cells, "\N{MINUS SIGN}", "-"), "+")
    if decimal_comma and not pc.any(pc.match_substring(cells, ".")).as_py():
        cells = pc.replace_substring(cells, ",", ".")
    for kind in (pa.int64(), pa.float64()):
        try:
            pc.cast(cells[:100], kind)  # most failures show here, at little cost
            return pc.cast(cells, kind)
        except pa.ArrowInvalid:
            continue
    return None


def as_series(cells: pa.Array) -> pd.Series:
    """Turn an Arrow column into a pandas one, in which missing values do not turn integers into floats."""
    return cells.to_pandas(types_mapper=_NULLABLE.get if cells.null_count else None)


def csv_rows(frame: pd.DataFrame) -> bytes:
    """Write a table's rows as CSV, without a header. Arrow does that ten times faster than pandas."""
    columns = []
    for _, column in frame.items():
        if pd.api.types.is_bool_dtype(column):
            columns.append(pc.if_else(pa.array(column), "True", "False"))
        else:
            columns.append(pa.array(column if pd.api.types.is_numeric_dtype(column) else column.astype("str")))
    texts = (column for column in columns if not pa.types.is_primitive(column.type))
    # Arrow quotes every text or none.
    needs_quotes = any(pc.any(pc.match_substring_regex(column, r'[",\r\n]')).as_py() for column in texts)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    # Given a column that starts with an empty chunk, Arrow writes stray bytes from its memory.
    table = pa.table(columns, list(map(str, range(len(columns))))).combine_chunks()
    pyarrow.csv.write_csv(table, file := pa.BufferOutputStream(), options)
    return file.getvalue().to_pybytes()
