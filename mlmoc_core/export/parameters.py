"""The cluster's parameters as rows of text, for the page, the terminal, the report and LaTeX."""

import math
from collections.abc import Collection
from dataclasses import replace
from numbers import Integral

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.quantities.quantity import TOPICS, Quantity, Topic
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.analysis.quantities.row import Row
from mlmoc_core.analysis.study import Study
from mlmoc_core.analysis.validation.quality import true_values
from mlmoc_core.export.latex import tables_of
from mlmoc_core.pipeline.result import Result

LEFT_OUT = "–"
_MOST_DECIMALS = 3
# An error that starts with this digit or a higher one is shown to one figure, and any other to two.
_ONE_FIGURE_FROM = 3


def parameter_rows(study: Study, headline: bool = False, topics: Collection[Topic] = TOPICS) -> list[Row]:
    """List the quantities for a table or for the dashboard's headline that have a value, a limit or a reason.

    Without a good isochrone fit, the headline's rows say why for the whole population, and the rest are not listed.
    """
    shown = [
        each
        for each in QUANTITIES.values()
        if each.topic in topics
        and (each.in_headline if headline else each.in_tables)
        and (not each.needs_column or study.result.stars.has(each.needs_column))
    ]
    known = {**study.published, **true_values(study.result)} if "population" in topics else {}
    rows = []
    for quantity in shown:
        estimate = quantity.estimate(study)
        reason = quantity.reason_for(study, estimate)
        if estimate:
            rows.append(replace(row_of(quantity, estimate, known.get(quantity.key)), reason=reason))
        elif reason and (quantity.in_headline or quantity.topic != "population" or study.good_fit):
            rows.append(Row(quantity.label, "", LEFT_OUT, reason=reason))
    return rows


def known_by(study: Study) -> str:
    """Say where the ``known`` values of the parameters' rows come from, for a heading."""
    if study.result.stars.simulated:
        return "Truth"
    return study.published_by.heading if study.published_by else ""


def row_of(quantity: Quantity, estimate: Estimate, known: float | None = None) -> Row:
    """Write an estimate as text, with as many decimals as its quantity or its error calls for."""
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
    """Write the cluster's parameters as LaTeX tables for a paper.

    Parameters
    ----------
    subject : Result or Study

    Returns
    -------
    str
        LaTeX that needs no package. It has a ``table`` for each topic that has values: the members, their population,
        the place and motion in the Galaxy, and any tails. Each fits one column of a journal's page.
    """
    study = Study.of(subject)
    rows = {topic: [row for row in parameter_rows(study, topics=[topic]) if row.value != LEFT_OUT] for topic in TOPICS}
    return tables_of(study, rows, known_by(study))
