"""The full-width pages beside that of the stars."""

from dataclasses import dataclass

import panel as pn
import param

from mlmoc_app.panels.cards import age, checks, cluster, downloads, found, joins, tails, trials
from mlmoc_app.panels.cards.card import Card, Tools
from mlmoc_app.state.state import MAP_PAGE, STARS_PAGE
from mlmoc_app.widgets.document import many_changes
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import frame, show

NOTES_PAGE = "cluster"


@dataclass(frozen=True)
class Page:
    """Its cards fill rows of three columns, in this order."""

    title: str
    cards: tuple[type[Card], ...]


PAGES = {
    NOTES_PAGE: Page(
        "Cluster",
        (
            *(cluster.Parameters, cluster.Notes),
            *(cluster.Profile, cluster.Luminosity, cluster.SegregationCard),
            found.FoundInField,
        ),
    ),
    "age": Page(
        "Age & orbit",
        (
            *(age.IsochroneFitCard, age.AgeAndMass),
            *(age.AgePosterior, age.AgeAndExtinction, age.MetallicityAndDistance),
            *(age.MassFunctionCard, age.InTheGalaxy),
            *(age.OrbitFromAbove, age.OrbitFromSide, age.Tails),
        ),
    ),
    "tails": Page(
        "Tails",
        (
            *(tails.TailSearch, tails.TailParameters),
            *(tails.FromAbove, tails.FromSide, tails.Velocities),
            *(tails.Density, tails.Sequence),
        ),
    ),
    "checks": Page(
        "Checks",
        (
            *(checks.Probabilities, checks.VelocitiesCard, checks.Compare),
            *(joins.Joined, joins.Separations, joins.Metallicities),
            *(trials.Recovery, trials.ScanCard, trials.UmapCard),
            trials.Stability,
        ),
    ),
    "export": Page("Export", (downloads.Tables, downloads.PaperDownloads, downloads.Keep, downloads.Targets)),
}


class Pages(Part):
    """A page is made when it is first shown, so that a new tab waits for none."""

    def __init__(self, tools: Tools) -> None:
        super().__init__(tools.state)
        self._tools = tools
        self.cards: dict[str, Card] = {}
        self._made: dict[str, pn.Column] = {}
        self.layout = frame(name="other-pages", look="pages", sizing_mode="stretch_both", visible=False)

    @property
    def titles(self) -> dict[str, str]:
        """Of every page, by name."""
        return {STARS_PAGE: "Stars", **{name: page.title for name, page in PAGES.items()}, MAP_PAGE: "Map"}

    @param.depends("state.page", watch=True)
    def _show(self) -> None:
        name = self.state.page
        for other, page in self._made.items():
            show(page, visible=other == name)
        show(self.layout, visible=name in PAGES)
        if name in PAGES and name not in self._made:
            cards = [kind(self._tools, name) for kind in PAGES[name].cards]
            self.cards |= {card.key: card for card in cards}
            grid = frame(*cards, name="cards", look="page-of-cards", sizing_mode="stretch_width")
            self._made[name] = pn.Column(grid, css_classes=["page", f"page-{name}"], sizing_mode="stretch_width")
            with many_changes():
                self.layout.append(self._made[name])
