"""The cluster's parameters as rows of text, for the page, the terminal, the report and LaTeX."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Integral

from mlmoc_core.analysis.quality import true_values
from mlmoc_core.analysis.quantity import TOPICS, Estimate, Quantity, Topic
from mlmoc_core.analysis.registry import QUANTITIES
from mlmoc_core.analysis.study import Study
from mlmoc_core.pipeline.result import Result

LEFT_OUT = "–"
_MOST_DECIMALS = 3
# An error that starts with this digit or a higher one is shown to one figure, and any other to two.
_ONE_FIGURE_FROM = 3
LATEX_SYMBOLS = {
    "pmra": r"$\mu_{\alpha*}$",
    "pmdec": r"$\mu_\delta$",
    "mas/yr": r"mas$\,$yr$^{-1}$",
    "km/s": r"km$\,$s$^{-1}$",
    "Msun": r"$M_\odot$",
}


@dataclass(frozen=True)
class Row:
    """A quantity as text. ``plus`` and ``minus`` are the errors, and ``systematic`` stands apart from them.

    ``known`` is the same quantity as a catalogue gives it, or as it was simulated. ``reason`` says why it is only a
    limit, or why its value is `LEFT_OUT`.
    """

    label: str
    unit: str
    value: str
    plus: str = ""
    minus: str = ""
    systematic: str = ""
    known: str = ""
    reason: str = ""

    @property
    def statistical_text(self) -> str:
        """The value with its statistical errors."""
        if not self.plus:
            return self.value
        return f"{self.value} ± {self.plus}" if self.plus == self.minus else f"{self.value} +{self.plus} −{self.minus}"

    @property
    def text(self) -> str:
        """The value with all its errors."""
        return f"{self.statistical_text} ± {self.systematic} sys" if self.systematic else self.statistical_text


def parameter_rows(study: Study, headline: bool = False, topics: Collection[Topic] = TOPICS) -> list[Row]:
    """List the quantities for a table or for the dashboard's headline that have a value, a limit or a reason.

    Without a good isochrone fit, the headline's rows say why for the whole population, and the rest are not listed.
    """
    shown = [
        each
        for each in QUANTITIES.values()
        if each.topic in topics and (each.in_headline if headline else each.in_tables)
    ]
    known = {**study.published, **true_values(study.result)} if "population" in topics else {}
    rows = []
    for quantity in shown:
        estimate = quantity.estimate(study)
        reason = quantity.reason_for(study, estimate)
        if estimate:
            rows.append(replace(_row(quantity, estimate, known.get(quantity.key)), reason=reason))
        elif reason and (quantity.in_headline or quantity.topic != "population" or study.good_fit):
            rows.append(Row(quantity.label, "", LEFT_OUT, reason=reason))
    return rows


def known_by(study: Study) -> str:
    """Whose the ``known`` values of the rows are."""
    return "Truth" if study.result.stars.simulated else "Hunt & Reffert"


def _row(quantity: Quantity, estimate: Estimate, known: float | None = None) -> Row:
    value, label, unit = estimate.value, quantity.label + (", fixed" if estimate.is_fixed else ""), quantity.unit
    if isinstance(value, bool):
        return Row(label, unit, "yes" if value else "no")
    scale = 100.0 if unit == "%" else 1.0
    if quantity.larger_unit and value >= quantity.larger_unit[1]:
        unit, scale = quantity.larger_unit[0], 1 / quantity.larger_unit[1]
    minus = estimate.error if estimate.low is None else value - estimate.low
    plus = estimate.error if estimate.high is None else estimate.high - value
    if (decimals := quantity.decimals) is None:
        decimals = _decimals_for(scale * (minus or abs(value) / 10))

    def text(number: float) -> str:
        return f"{number:,}" if isinstance(number, Integral) else f"{scale * number:.{decimals}f}"

    row = Row(label, unit, text(value), known="" if known is None else text(known))
    if estimate.is_upper_limit:
        return replace(row, value=f"< {text(value)}")
    if estimate.is_lower_limit or (estimate.low is not None and estimate.high is None):
        return replace(row, value=f"> {text(value if estimate.low is None else estimate.low)}")
    if plus is not None and minus is not None:
        least = 0.1**decimals / scale  # an error is never shown as zero
        row = replace(row, plus=text(max(plus, least)), minus=text(max(minus, least)))
    return replace(row, systematic=text(estimate.systematic)) if estimate.systematic else row


def _decimals_for(error: float) -> int:
    needed = math.ceil(-math.log10(max(error, 0.1**_MOST_DECIMALS) / _ONE_FIGURE_FROM))
    return min(max(needed, 0), _MOST_DECIMALS)


def latex_table(subject: Result | Study) -> str:
    """The cluster's parameters for a paper.

    Parameters
    ----------
    subject : Result or Study

    Returns
    -------
    str
        A LaTeX ``table`` that needs no package.
    """
    study = Study.of(subject)
    simulated = "the simulated cluster in " if study.result.stars.simulated and not study.match else ""
    caption = f"Parameters of {simulated}{study.title}."
    caption += " A second error is systematic. Spreads are 1.4826 median absolute deviations."
    if study.result.caveat:
        caption += f" {study.result.verdict}"
    rows = [row for row in parameter_rows(study) if row.value != LEFT_OUT]
    cells = [["Parameter", "Value", "Unit", _escaped(known_by(study))]]
    cells += [
        [_words(row.label), f"${_number(row)}$", _words(row.unit), row.known and f"${row.known}$"] for row in rows
    ]
    columns = "lrlr" if any(row.known for row in rows) else "lrl"
    names, *body = (" & ".join(line[: len(columns)]) + r" \\" for line in cells)
    head = [r"\begin{table}", r"\centering", rf"\caption{{{_escaped(caption)}}}", rf"\begin{{tabular}}{{{columns}}}"]
    foot = [r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join([*head, r"\hline", names, r"\hline", *body, *foot])


def with_symbols(text: str) -> str:
    """With names such as pmra and units such as km/s as mathematics, which LaTeX and Matplotlib both read."""
    return re.sub("|".join(LATEX_SYMBOLS), lambda word: LATEX_SYMBOLS[word[0]], text)


def _words(text: str) -> str:
    return with_symbols(_escaped(text))


def _number(row: Row) -> str:
    text = rf"\mathrm{{{row.value}}}" if row.value.isalpha() else row.value.replace(",", "{,}")
    if row.plus:
        text += rf" \pm {row.plus}" if row.plus == row.minus else f"^{{+{row.plus}}}_{{-{row.minus}}}"
    return rf"{text} \pm {row.systematic}" if row.systematic else text


def _escaped(text: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex  # slow to load

    return unicode_to_latex(" ".join(text.split()), unknown_char_policy="replace", unknown_char_warning=False)
