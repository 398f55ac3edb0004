"""The checks that need no long run: probabilities, radial velocities, and another list of members."""

from functools import partial
from typing import Any

import panel as pn

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.panels.cards.card import Card, ChartCard
from mlmoc_app.state.lanes import COMPARE
from mlmoc_app.state.wording import in_the_pages_words
from mlmoc_app.widgets.markup import hint, joined, tag
from mlmoc_app.widgets.stock import Text, file_button, number_text, row, show, widget
from mlmoc_core import Study
from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.export.extras import comparison_export
from mlmoc_core.io.typed import probability
from mlmoc_core.methods.registry import METHODS


class Probabilities(ChartCard):
    key, title = "probabilities", "Histogram of probabilities"

    def why_none(self, study: Study) -> str:
        return f"No star has been given a score. {in_the_pages_words(study.result.verdict)}"


class VelocitiesCard(ChartCard):
    key, title = "velocities", "Radial velocities"
    needs = "velocities"


class Compare(Card):
    key, title = "compare", "Compare"

    def parts(self) -> list[Any]:
        references = self.tools.references
        methods = [
            self.button(method.label, f"with-{name}", partial(references.compare_with_method, name))
            for name, method in METHODS.items()
        ]
        self.least = widget(pn.widgets.TextInput, "least", "inline", "typed", label="from P =", width=120)
        self.on_input(self.least, lambda text: references.take_members_from(probability(text)))
        self.ends = [
            self.button("Download (CSV)", "export", self._export),
            self.button("Stop comparing", "stop", references.stop_comparing),
        ]
        self.text = Text()
        return [
            Text(hint("With a method at its defaults, or with this list while you change the settings:")),
            row(*methods, self.button("Keep this list", "keep", references.keep_this_list)),
            Text(hint("With a published list, your own, or a settings file:")),
            row(
                self.button("Hunt & Reffert", "published", references.compare_with_published),
                file_button("A file…", COMPARE),
                self.least,
            ),
            row(*self.ends),
            self.text,
            TaskBar(self.state, COMPARE),
        ]

    def refresh(self, study: Study) -> None:
        comparison, said = self.state.comparison, []
        if comparison:
            said = [
                tag("p", tag("b", f"With {comparison.other.name}."), comparison.describe(), id="comparison"),
                hint(*comparison.other.notes, "The page of stars shows all three kinds."),
            ]
        self.text.write(joined(said))
        for button in self.ends:
            show(button, disabled=comparison is None)
        self.show_inputs()

    def show_inputs(self) -> None:
        """Show the probability from which the other list's stars count as members, where it gives any."""
        grades = self.state.reference.grades if self.state.reference else None
        show(self.least, value=number_text(grades.least if grades else None), disabled=grades is None)

    def _export(self) -> None:
        if other := self.state.reference:
            self.state.make_download(
                "comparison.csv", lambda study: comparison_export(Comparison(study, other)).to_bytes("csv")
            )
