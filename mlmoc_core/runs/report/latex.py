"""A report as LaTeX: a file for each table, one for the methods, and a main file that brings all together."""

import re
import unicodedata
from collections.abc import Iterable

from mlmoc_core.analysis.quantities.row import Row
from mlmoc_core.export.credits import GAIA_CREDITS_URL
from mlmoc_core.export.latex import as_mathematics, escaped, with_symbols
from mlmoc_core.runs.report.drawing import PlannedFigure
from mlmoc_core.runs.report.paper import Paper
from mlmoc_core.runs.report.tables import PaperTable, TableLine

# All of these packages come with the smallest LaTeX. The text is as wide as a journal's page.
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[textwidth=7.1in,vmargin=0.8in]{geometry}
\usepackage{array,graphicx,longtable,url}
\setlength{\emergencystretch}{4em}"""
_TYPE = r"\footnotesize\setlength{\tabcolsep}{2.5pt}\renewcommand{\arraystretch}{1.4}"
_WIDTH = r"\setlength{\LTleft}{0pt}\setlength{\LTright}{0pt}\setlength{\LTcapwidth}{\linewidth}"
_NAME_COLUMN = r">{\raggedright\arraybackslash}p{1.15in}"
# A word of more letters than this may not fit the column of names, so a line may break anywhere in it.
_LONGEST_WORD, _MAY_BREAK = 12, r"\penalty100{}"


def latex_files(paper: Paper) -> dict[str, str]:
    """Write the text of each LaTeX file of a report, by its name."""
    tables = {f"table_{table.name}.tex": _table(table) for table in paper.tables}
    remarks = [f"{each.label}: {each.values['remark']}" for each in paper.sample if "remark" in each.values]
    main = [
        _PREAMBLE,
        rf"\title{{{escaped(paper.title)}}}\author{{}}\date{{}}",
        r"\begin{document}\maketitle",
        _section("The sample", [" ".join(paper.account), " ".join(paper.run_notes), *remarks]),
        r"\input{methods}",
        r"\clearpage",
        *(rf"\input{{{name}}}" for name in tables),
        r"\clearpage",
        *map(_figure, paper.figures),
        r"\end{document}",
    ]
    references = "\n".join(rf"\noindent {escaped(f'{each}, {each.reference}')}\par" for each in paper.citations)
    methods = [
        _section("Methods", paper.methods),
        _section("Comparison with a catalogue", [paper.comparison]),
        _section("Acknowledgement", [paper.acknowledgement]),
        f"\\section*{{References}}\n{{\\small\n{references}}}" if references else "",
    ]
    return {"report.tex": "\n".join([*main, ""]), "methods.tex": "\n".join([*methods, ""]), **tables}


def _section(heading: str, paragraphs: Iterable[str]) -> str:
    text = "\n\n".join(map(_prose, filter(None, paragraphs)))
    return f"\\section*{{{heading}}}\n{text}\n" if text else ""


def _prose(text: str) -> str:
    """Escape a paragraph. Its address stays whole, and units and proper motions are set as in a journal."""
    text = escaped(text).replace(escaped(f"{GAIA_CREDITS_URL}."), rf"\url{{{GAIA_CREDITS_URL}}}.")
    return re.sub(r"(?<= )(pmra|pmdec|mas/yr)(?= )", lambda word: with_symbols(word[0]), text.replace("al. ", r"al.\ "))


def _figure(figure: PlannedFigure) -> str:
    # A further page keeps the number of its figure.
    caption = rf"\caption{{{_prose(figure.caption)}}}" if figure.caption else r"\par Figure \thefigure, continued."
    size = r"width=\linewidth,height=0.9\textheight,keepaspectratio"
    # Each is set at once, as LaTeX can hold only so many floats.
    return (
        rf"\noindent\begin{{minipage}}{{\linewidth}}\centering\expandafter\def\csname @captype\endcsname{{figure}}"
        f"\n\\includegraphics[{size}]{{{figure.name}.pdf}}\n{caption}\n\\end{{minipage}}\\par\\bigskip"
    )


def _table(table: PaperTable) -> str:
    """Write a ``longtable``, which repeats its heading on each page. It needs the packages array and longtable."""
    units = (f"({with_symbols(escaped(column.unit))})" if column.unit else "" for column in table.columns)
    heading = [
        r"\hline\hline",
        " & ".join(["No.", "Cluster", *(column.latex for column in table.columns)]) + r" \\",
        " & ".join(["", "", *units]) + r" \\ \hline",
    ]
    notes = " ".join(rf"$^\mathrm{{{sign}}}$~{escaped(note)}" for sign, note in table.notes.items())
    lines = [
        rf"{{{_TYPE}{_WIDTH}",
        rf"\begin{{longtable}}{{@{{\extracolsep{{\fill}}}}r{_NAME_COLUMN}{'r' * len(table.columns)}@{{}}}}",
        rf"\caption{{{_prose(table.caption)}}}\label{{tab:{table.name}}} \\",
        *heading,
        r"\endfirsthead",
        r"\caption[]{Continued.} \\",
        *heading,
        r"\endhead",
        r"\hline",
        # The notes take no width of their own, which would stretch a column.
        rf"\multicolumn{{2}}{{@{{}}l}}{{\rlap{{\parbox[t]{{\linewidth}}{{{notes}}}}}}} \\" if notes else "",
        r"\endfoot",
        *map(_line, table.lines),
        r"\end{longtable}}",
    ]
    return "\n".join([*filter(None, lines), ""])


def _line(line: TableLine) -> str:
    words = unicodedata.normalize("NFC", line.cluster.label).split()
    name = " ".join(
        _MAY_BREAK.join(map(escaped, word)) if len(word) > _LONGEST_WORD else escaped(word) for word in words
    )
    letters = rf"$^\mathrm{{{line.letters}}}$" if line.letters else ""
    return " & ".join([str(line.cluster.number), name + letters, *map(_cell, line.cells)]) + r" \\"


def _cell(cell: Row | None) -> str:
    if cell is None:
        return "--"
    return f"${as_mathematics(cell)}{f'^{cell.reason}' if cell.reason else ''}$"
