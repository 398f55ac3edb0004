"""The cards of the page on the cluster."""

from typing import Any

from markupsafe import Markup

from mlmoc_app.panels.cards.card import Card, ChartCard, MeasuredCard
from mlmoc_app.panels.controls import Controls, Offer
from mlmoc_app.widgets.markup import hint, joined, tag
from mlmoc_app.widgets.stock import Text, show
from mlmoc_core import Result, Study
from mlmoc_core.analysis.quantities.quantity import Topic
from mlmoc_core.analysis.quantities.row import Row
from mlmoc_core.export.parameters import known_by, parameter_rows

_LONGEST_NAME = 40


class Parameters(MeasuredCard):
    """The quantities of one ``topic``, above a ``remark``; or else, as there are no members, the text ``lacking``."""

    # Lengths and velocities use the distance of the isochrone fit.
    key, title, columns, waits_for_fit = "parameters", "Parameters", 2, True
    topic: Topic = "membership"
    remark = "Means are catalogue values; only the distance is corrected. Errors are 68% intervals."
    lacking = "There are no members to measure."

    def parts(self) -> list[Any]:
        self.text = Text()
        return [self.text]

    def measure(self, study: Study) -> tuple[list[Row], str]:
        return parameter_rows(study, topics=[self.topic]), known_by(study)

    def present(self, found: tuple[list[Row], str]) -> None:
        rows, whose = found
        entries = (_entry(row, whose) for row in rows)
        table = joined([tag("dl", *entries, kind="quantities"), hint(self.remark)])
        self.text.write(table if rows else hint(self.lacking))


def _entry(row: Row, whose: str) -> Markup:
    systematic = row.systematic and tag("span", f"± {row.systematic} sys", kind="help")
    known = row.known and tag("span", f"{whose}: {row.known}", kind="help known")
    reason = row.reason and tag("dd", row.reason, kind="help reason")
    name = tag("dt", row.label, tag("span", row.unit, kind="help"))
    return tag("div", name, tag("dd", row.statistical_text, systematic, known), reason)


def _release(result: Result) -> Offer:
    return Offer([] if result.stars.simulated else ["gaia_release"], {"gaia_release": result.release_name}, {})


class Notes(Card):
    key, title = "notes", "Notes"

    def parts(self) -> list[Any]:
        self.text, self._query = Text(), Text()
        self.use_lookalikes = self.button(
            "", "use-lookalikes", self.tools.opener.use_lookalikes, "wrapping", sizing_mode="stretch_width"
        )
        return [self.text, self.use_lookalikes, self._query, Controls(self.state, _release)]

    def refresh(self, study: Study) -> None:
        notes, stars = self.state.notes, study.result.stars
        self.text.write(tag("ul", *(tag("li", note) for note in notes)) if notes else hint("Nothing to note."))
        offer = ", ".join(f"{column[:_LONGEST_NAME]} as {name}" for name, column in stars.lookalikes.items())
        show(self.use_lookalikes, label=f"Use {offer}", visible=bool(offer))
        query = [hint("The query that fetched these stars:"), tag("pre", stars.query, id="query")]
        self._query.write(joined(query) if stars.query else "")


class Profile(ChartCard):
    key, title = "profile", "Density profile"
    lacking = "No member lies on the sky that was searched."


class Luminosity(ChartCard):
    key, title = "luminosity", "Luminosity function"
    lacking = "No member has a G."


class SegregationCard(ChartCard):
    key, title = "segregation", "Bright and faint members"
    needs = "segregation"
