"""The rows of parameters as LaTeX tables. All of them would overrun a page, so each topic has a table of its own."""

import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence

from mlmoc_core.analysis.quantities.quantity import Topic
from mlmoc_core.analysis.quantities.row import Row
from mlmoc_core.analysis.study import Study
from mlmoc_core.export import remarks

LATEX_SYMBOLS = {
    "pmra": r"$\mu_{\alpha*}$",
    "pmdec": r"$\mu_\delta$",
    "mas/yr": r"mas$\,$yr$^{-1}$",
    "km/s": r"km$\,$s$^{-1}$",
    "Msun": r"$M_\odot$",
}
# Small type and narrow gaps make a table fit a journal's column. The rows are spread so that errors do not touch.
_TYPE = r"\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.2}"
# In a word of more letters than this, such as a file's name, a line may end short after each piece of this many.
_LONGEST_WORD, _PIECE_LETTERS, _MAY_BREAK = 30, 15, r"\hfil\allowbreak\hfilneg{}"
# LaTeX needs no package for these: ASCII with or without a common accent, Greek, curly quotes, and some other signs.
_PLAIN_LETTER = re.compile(
    "[ -~][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]?|[\u0391-\u03a9α-ω\u2018\u2019“”ßæÆøØłŁ°±×−–—≤≥′²]"
)
_UNKNOWN_LETTER = r"{\bfseries ?}"


def tables_of(study: Study, rows: Mapping[Topic, Sequence[Row]], known_by: str) -> str:
    """Write a table for each topic that has rows. The first is always written, as its caption has the verdict.

    ``known_by`` says whose the ``known`` values of the rows are.
    """
    ranges = remarks.on_ranges(study)
    return "\n".join(
        _table(caption, rows[topic], ranges, known_by)
        for topic, caption in _captions(study).items()
        if rows[topic] or topic == "membership"
    )


def with_symbols(text: str) -> str:
    """Write names such as pmra and units such as km/s as mathematics, which LaTeX and Matplotlib both read."""
    return re.sub("|".join(LATEX_SYMBOLS), lambda word: LATEX_SYMBOLS[word[0]], text)


def _captions(study: Study) -> dict[Topic, str]:
    result, fixed = study.result, remarks.on_fixed_values_in_use(study)
    simulated = "the simulated cluster in " if result.stars.simulated and not study.match else ""
    verdict = result.verdict if result.caveat else ""
    errors = "Errors are 68% intervals, and a second is systematic. Spreads are 1.4826 median absolute deviations."
    return {
        "membership": f"Parameters of {simulated}{study.title}. {errors} {verdict} {remarks.on_rejection(study)}",
        "population": f"The stellar population of {simulated}{study.name}. {verdict} {fixed}",
        "galaxy": f"The place and motion in the Galaxy of {simulated}{study.name}. {verdict} {fixed}",
        "tails": f"The tidal tails and corona of {simulated}{study.name}. Masses are those of the listed stars.",
    }


def _table(caption: str, rows: Sequence[Row], ranges: Mapping[str, str], known_by: str) -> str:
    """Write one ``table``, with notes on the range that a value is for and on why one is only a limit."""
    letters: dict[str, str] = {}
    # On two lines, the heading of the known values is no wider than they are.
    whose = r"\\".join(escaped(known_by).rsplit(" ", 1))
    cells = [["Parameter", "Value", "Unit", rf"\shortstack[r]{{\strut {whose}}}"]]
    for row in rows:
        notes = filter(None, [ranges.get(row.label), row.reason and f"A limit, as {row.reason}."])
        marks = ",".join(letters.setdefault(note, chr(ord("a") + len(letters))) for note in notes)
        label = _words(row.label) + (rf"$^\mathrm{{{marks}}}$" if marks else "")
        cells.append([label, f"${as_mathematics(row)}$", _words(row.unit), row.known and f"${row.known}$"])
    columns = "lrlr" if any(row.known for row in rows) else "lrl"
    names, *body = (" & ".join(line[: len(columns)]) + r" \\" for line in cells)
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{escaped(caption)}}}", r"\smallskip", _TYPE]
    lines += [rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", r"\hline", names, r"\hline", *body, r"\hline"]
    lines.append(r"\end{tabular}\par\smallskip\raggedright")
    lines += [rf"$^\mathrm{{{letter}}}$ {_words(note)}\par" for note, letter in letters.items()]
    return "\n".join([*lines, r"\end{table}", ""])


def _words(text: str) -> str:
    # After the \\ that ends a row, LaTeX would take a bracket for the start of an option.
    return re.sub(r"^\[", "{[}", with_symbols(escaped(text)))


def as_mathematics(row: Row) -> str:
    """Write a row's value and errors for LaTeX's math mode."""
    text = rf"\mathrm{{{row.value}}}" if row.value.isalpha() else row.value.replace(",", "{,}")
    if row.plus:
        text += rf" \pm {row.plus}" if row.plus == row.minus else f"^{{+{row.plus}}}_{{-{row.minus}}}"
    return rf"{text} \pm {row.systematic}" if row.systematic else text


def escaped(text: str) -> str:
    """Write any text so that LaTeX prints it as it is, on lines that can be broken."""
    words = []
    for word in unicodedata.normalize("NFC", text).split():
        pieces = textwrap.wrap(word, _PIECE_LETTERS) if len(word) > _LONGEST_WORD else [word]
        words.append(_MAY_BREAK.join("".join(map(_letter, piece)) for piece in pieces))
    return " ".join(words)


def _letter(letter: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex  # slow to load

    if not _PLAIN_LETTER.fullmatch(unicodedata.normalize("NFD", letter)):
        return _UNKNOWN_LETTER
    return unicode_to_latex(letter, unknown_char_policy="replace", unknown_char_warning=False)
