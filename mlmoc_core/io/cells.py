"""Text cells to numbers, and back."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

NULL_WORDS = ("", "nan", "-nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---", "?", "\\n", "masked")


def without_nulls(cells: pa.Array) -> pa.Array:
    """Trimmed text, with every usual spelling of "no value" made null."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(NULL_WORDS)), None, cells)


def as_cells(column: pd.Series) -> pa.Array:
    """A column of any type as text, through `without_nulls`."""
    return without_nulls(pa.array(column.astype("str"), pa.string(), from_pandas=True))


def as_numbers(cells: pa.Array, decimal_comma: bool = False) -> pa.Array | None:
    """Integers if every cell is one, so that ids stay exact; else floats; else None."""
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
    """A pandas column in which missing values do not turn integers into floats."""
    return cells.to_pandas(types_mapper=NULLABLE.get if cells.null_count else None)


def csv_rows(frame: pd.DataFrame) -> bytes:
    """The rows, without a header, with commas between cells. Arrow writes them ten times faster than pandas."""
    columns = []
    for _, column in frame.items():
        if pd.api.types.is_bool_dtype(column):
            columns.append(pc.if_else(pa.array(column), "True", "False"))
        else:
            columns.append(pa.array(column if pd.api.types.is_numeric_dtype(column) else column.astype("str")))
    texts = (
        column for column in columns if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type))
    )
    # Arrow quotes every text or none.
    needs_quotes = any(pc.any(pc.match_substring_regex(column, r'[",\r\n]')).as_py() for column in texts)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    # Given a column that starts with an empty chunk, Arrow writes stray bytes from its memory.
    table = pa.table(columns, list(map(str, range(len(columns))))).combine_chunks()
    pyarrow.csv.write_csv(table, file := pa.BufferOutputStream(), options)
    return file.getvalue().to_pybytes()


NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}
