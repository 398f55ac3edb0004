"""Find the separator and the header of a text table, whether it lists stars, targets or marks."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlmoc_core.io.cells import NULL_WORDS
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError

NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# The last rows give the table's width, and the header is among the first rows of that width.
_LAST_ROWS, _FIRST_ROWS = 50, 40


@dataclass(frozen=True)
class Header:
    """The line of a text table that names its columns. ``line`` counts from 0."""

    separator: str
    names: list[str]
    line: int


def split_line(line: str, separator: str) -> list[str]:
    """Split one line into its cells, without their quotation marks and padding."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:  # a cell longer than any header
        return []


def is_comment(line: str) -> bool:
    """Tell whether a line starts with ``#``."""
    return line.lstrip().startswith("#")


def count_words(cells: list[str]) -> int:
    """Count the distinct cells that are neither numbers nor empty."""
    return len({cell for cell in cells if cell.strip(",;|").lower() not in NULL_WORDS and not NUMBER.fullmatch(cell)})


def find_header(
    lines: Sequence[str], known: Callable[[list[str]], set[str]], enough: int, separators: str = ",\t;|"
) -> Header | None:
    """Find the line that names the most known columns, or else has the most words, among those as wide as the rows.

    ``known`` picks the expected column names from a line's cells. A line with ``enough`` of them may have any width.
    """
    last_rows = [line for line in lines if line.strip() and not is_comment(line)][-_LAST_ROWS:]
    scored = []
    for separator in separators if last_rows else "":
        width, n_rows = Counter(len(split_line(row, separator)) for row in last_rows).most_common(1)[0][0], 0
        for number, line in enumerate(lines):
            is_row = not is_comment(line)
            names = split_line(line if is_row else line.lstrip("# "), separator)
            n_known, fits = len(known(names)), len(names) == width
            if (fits and width > 1) or (n_known >= enough and is_row):
                score = (fits and n_known >= enough, n_known, is_row, count_words(names))
                scored.append((score, Header(separator if len(names) > 1 else separators[0], names, number)))
            if (n_rows := n_rows + (fits and is_row)) > _FIRST_ROWS:
                break
    return max(scored, key=lambda each: each[0])[1] if scored else None


def read_rows(data: bytes, needed: Sequence[str]) -> tuple[str, Header, list[list[str]]]:
    """Read a small table that a person keeps, as the text above its header, the header, and its rows of text.

    The ``needed`` columns are named in lower case. Empty rows and repeats of the header are left out.
    """
    if b"\0" in data:
        raise MlmocError("Its text is not UTF-8, but perhaps UTF-16. Save it as UTF-8.")
    # Unlike str.splitlines, this breaks at line ends only, and not at other characters that a remark may hold.
    lines = io.StringIO(decoded(data), newline=None).readlines()
    if (header := header_naming(lines, needed)) is None:
        raise MlmocError(f"It must have the columns {' and '.join(needed)}, and no line of it names them.")
    unpadded = (re.sub(r'(?<!")" +(?=[,;|\t]|$)', '"', line) for line in lines[header.line + 1 :])
    try:  # strictly, as an open quotation mark would otherwise swallow every later row
        reader = csv.reader(unpadded, delimiter=header.separator, skipinitialspace=True, strict=True)
        rows = [[cell.strip() for cell in row] for row in reader]
    except csv.Error:
        raise MlmocError("A quotation mark is never closed, or does not end its cell.") from None
    width = len(header.names)
    if wide := [row for row in rows if any(row[width:]) and not is_comment(row[0])]:
        raise MlmocError(f"The row of {wide[0][0]!r} has more cells than the header. Quote a cell with a comma in it.")
    rows = [row + [""] * (width - len(row)) for row in rows if any(row) and row != header.names]
    return "".join(lines[: header.line]), header, rows


def header_naming(lines: Sequence[str], needed: Sequence[str]) -> Header | None:
    """Find the header that has all the ``needed`` columns, in any letter case, or give None if there is none."""
    header = find_header(lines, lambda cells: set(map(str.lower, cells)) & set(needed), len(needed))
    return header if header and set(needed) <= set(map(str.lower, header.names)) else None
