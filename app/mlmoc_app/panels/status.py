"""The strip at the top: the verdict, the counts and the notes, and the way to the other pages."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import panel as pn
import param
from markupsafe import Markup

from mlmoc_app.state.state import State
from mlmoc_app.state.wording import in_the_pages_words
from mlmoc_app.widgets.markup import joined, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, show, widget
from mlmoc_core import Study
from mlmoc_core.analysis.quantities.quantity import TOPICS
from mlmoc_core.analysis.quantities.row import Row
from mlmoc_core.export.parameters import parameter_rows

_QUICK_TOPICS = [topic for topic in TOPICS if topic != "population"]


class Status(Part):
    """``pages`` has the title of each by its name, and ``notes_page`` names the one that has the notes in full."""

    def __init__(self, state: State, pages: Mapping[str, str] | None = None, notes_page: str = "") -> None:
        super().__init__(state)
        self._headline, self._notes = Text("", "headline", look="status"), Text("", "notes", look="status")
        parts: list[object] = [self._headline, self._notes]
        self._to_notes = self.button("", "to-notes", partial(setattr, state, "page", notes_page), "link", visible=False)
        options = {title: name for name, title in (pages or {}).items()}
        self.pages = widget(pn.widgets.RadioButtonGroup, "pages", "tabs", look="button", options=options)
        if pages:
            self.on_input(self.pages, partial(setattr, state, "page"))
            parts += [self._to_notes, self.pages]
            self._show_page()
        self._has_pages = bool(pages)
        self.layout = frame(*parts, name="status", look="strip", sizing_mode="stretch_width")
        self._show()

    @param.depends("state.page", watch=True)
    def _show_page(self) -> None:
        show(self.pages, value=self.state.page)

    @param.depends("state.measured", "state.fitted", watch=True)
    def _show(self) -> None:
        study = self.state.measured
        self._headline.write(joined([_headline(study, self.state.fitted, self._has_pages), _steps(study)]))
        self._show_staleness()

    @param.depends("state.is_refitting", watch=True)
    def _show_staleness(self) -> None:
        """Strike out the results of a fit that is behind the settings, and leave out its notes."""
        is_stale, notes = self.state.is_refitting and self.state.fitted is not None, self.state.notes
        show(self._headline, css_classes=["headline", "stale"] if is_stale else ["headline"])
        kind = "warn one-line" if self._has_pages else "warn"
        self._notes.write(tag("p", *notes, kind=kind, title=" ".join(notes)))
        show(self._to_notes, label=f"{len(notes)} note{'s' if notes[1:] else ''}", visible=bool(notes))


def _headline(study: Study, fitted: Study | None, has_pages: bool) -> Markup:
    result = study.result
    figures = [tag("div", tag("dt", "Members"), tag("dd", f"{result.n_members:,}", id="n-members"))]
    if result.means:
        values = {
            f"{row.label} ({row.unit})": row.statistical_text for row in parameter_rows(study, True, _QUICK_TOPICS)
        }
        values["RA, Dec (deg)"] = f"{result.means.centre.ra_deg:.3f}, {result.means.centre.dec_deg:+.3f}"
        figures += [tag("div", tag("dt", label), tag("dd", text)) for label, text in values.items()]
        figures += _of_the_fit(fitted) if result.detected else []
    name = tag("p", study.title, kind="field-name one-line")
    text = result.verdict
    if has_pages and (tails := result.fit.tails):  # its page gives the reason, which here would take five lines
        text = text.replace(tails.verdict, f"{tails.outcome}.")
    verdict = tag("p", in_the_pages_words(text), kind="verdict found" if result.detected else "verdict")
    return tag("div", tag("div", name, verdict), tag("dl", *figures), kind="headline")


def _of_the_fit(fitted: Study | None) -> list[Markup]:
    """Show the age and whether the cluster is bound."""
    rows = [Row("Age", "", "…")] if fitted is None else parameter_rows(fitted, True, ["population"])
    if fitted and fitted.isochrone_fit and fitted.isochrone_fit.fault:
        rows = [replace(row, value="poor fit") if row.label == "Age" else row for row in rows]
    return [_figure(row) for row in rows]


def _figure(row: Row) -> Markup:
    label = f"{row.label} ({row.unit})" if row.unit else row.label
    return tag("div", tag("dt", label), tag("dd", row.statistical_text), kind="fitted", title=row.reason)


def _steps(study: Study) -> Markup:
    steps = (
        tag("li", step.label, tag("i", "skipped") if step.skipped else tag("b", f"{step.n_stars:,}"))
        for step in study.result.steps
    )
    return tag("ol", *steps, **{"aria-label": "Stars left after each step"})
