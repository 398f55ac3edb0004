"""A measured quantity, declared once for the summary, the terminal, the page, the report, LaTeX and the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, get_args

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.study import Study
from mlmoc_core.support.citations import Citation

Topic = Literal["membership", "population", "galaxy", "tails"]
TOPICS: tuple[Topic, ...] = get_args(Topic)


@dataclass(frozen=True)
class Quantity:
    """Something that is measured of a cluster. Pass it to `register_quantity`.

    Attributes
    ----------
    key : str
        Its name in the summary and in a batch's catalogue.
    label, unit : str
        Its name and its unit in tables. A fraction has the unit ``"%"``, and tables show it times 100.
    measure : callable
        Takes a `Study` that has members. Gives an `Estimate`, a plain value, or None if it cannot be measured.
        If it asks for a measurement that is missing, as in ``study.need(Study.king)``, it is left out for that reason.
    interval : {"", "error", "range"}
        Whether the summary also has ``KEY_error``, or ``KEY_low`` and ``KEY_high``. One that can be a limit needs
        ``"range"``: ``KEY`` is then None, and the limit is ``KEY_high`` if upper and ``KEY_low`` if lower, unless
        ``limit_key`` or ``limit_flag_key`` gives a lower limit another place.
    decimals : int, optional
        How many decimals tables show. By default they show as many as the error calls for.
    systematic_key : str
        Where the summary keeps the systematic error.
    limit_key : str
        Where the summary keeps a lower limit, with None under ``key``.
    limit_flag_key : str
        Where the summary says that the value under ``key`` is a lower limit.
    in_tables, in_headline : bool
        Whether it is in the table of parameters, and in the strip at the top of the dashboard.
    methods_text : str or callable
        A sentence for the methods paragraph, or a function of the `Study` that gives one.
    citations : tuple of Citation
        What to cite for it. With a ``methods_text``, only those that the sentence names are listed.
    topic : {"membership", "population", "galaxy", "tails"}
        Where the dashboard shows it. Those of the population wait for the isochrone fit, and come after the rest.
    larger_unit : tuple, optional
        A unit that tables change to, and its size in ``unit``, for a value that is at least that.
    reason : callable, optional
        Takes a `Study`, and says in part of a sentence why ``measure`` gave None, or a limit whose `Estimate` has
        no reason. It is asked only then.
    needs_column : str
        A column of `Stars`, such as ``"fe_h"``. For a field that lacks it, tables have no row that says so.
    """

    key: str
    label: str
    unit: str
    measure: Callable[[Study], Estimate | float | None]
    interval: Literal["", "error", "range"] = ""
    decimals: int | None = None
    systematic_key: str = ""
    limit_key: str = ""
    limit_flag_key: str = ""
    in_tables: bool = True
    in_headline: bool = False
    methods_text: str | Callable[[Study], str] = ""
    citations: tuple[Citation, ...] = ()
    topic: Topic = "membership"
    larger_unit: tuple[str, float] | None = None
    reason: Callable[[Study], str] | None = None
    needs_column: str = ""

    def estimate(self, study: Study) -> Estimate | None:
        """Measure the quantity for a `Study`, or give None if that has no members or it cannot be measured."""
        try:
            found = self.measure(study) if study.result.n_members else None
        except LeftOut:
            return None
        return found if found is None or isinstance(found, Estimate) else Estimate(found)

    def reason_for(self, study: Study, estimate: Estimate | None) -> str:
        """Say why this estimate is a limit or None. The text is empty for a value, and where no reason is known."""
        if estimate and (estimate.reason or not estimate.is_limit):
            return estimate.reason
        if not study.result.n_members:
            return ""
        try:
            self.measure(study)
        except LeftOut as left_out:
            return str(left_out)
        return self.reason(study) if self.reason else ""

    def summary_items(self, estimate: Estimate | None) -> dict[str, float | None]:
        """Give the quantity's keys in the summary, which are always the same, with their values for this estimate."""
        parts = {self.key: "value", self.systematic_key: "systematic", self.limit_flag_key: "is_lower_limit"}
        if self.interval == "error":
            parts[f"{self.key}_error"] = "error"
        elif self.interval == "range":
            parts |= {f"{self.key}_low": "low", f"{self.key}_high": "high"}
        items = {key: _plain(getattr(estimate, part, None)) for key, part in parts.items() if key}
        if self.limit_key:
            items[self.limit_key] = None
            if estimate and estimate.is_lower_limit:
                items[self.key], items[self.limit_key] = None, items[self.key]
        if estimate and (end := self._end_for_limit(estimate)):
            items |= {key: None for key, part in parts.items() if key and part in ("value", "error", "low", "high")}
            if self.interval == "range":
                items[f"{self.key}_{end}"] = _plain(estimate.value)
        return items

    def _end_for_limit(self, estimate: Estimate) -> str:
        """Name the end of the interval that holds a limit. It is empty for a value, or a limit with its own key."""
        if estimate.is_upper_limit:
            return "high"
        has_own_key = self.limit_key or self.limit_flag_key
        return "low" if estimate.is_lower_limit and self.interval == "range" and not has_own_key else ""

    def sentence(self, study: Study) -> str:
        """Say how the quantity was measured, for the methods paragraph. The text is empty if there is none."""
        if text := self.methods_text:
            try:
                return text if isinstance(text, str) else text(study)
            except LeftOut:
                return ""
        return f"{self.label} follows {'; '.join(map(str, self.citations))}." if self.citations else ""


def on_topic(topic: Topic, *quantities: Quantity) -> tuple[Quantity, ...]:
    """Give copies of these quantities that all have this ``topic``."""
    return tuple(replace(quantity, topic=topic) for quantity in quantities)


def _plain(value: float | None) -> float | None:
    """Turn a NumPy scalar into a Python number, which JSON can hold."""
    return value.item() if hasattr(value, "item") else value  # type: ignore[union-attr]
