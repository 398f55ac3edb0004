"""The cards of the page on the tidal tails."""

from typing import Any

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.panels.cards.card import Card, ChartCard
from mlmoc_app.panels.cards.cluster import Parameters
from mlmoc_app.panels.controls import Controls, Offer
from mlmoc_app.state.lanes import VOLUME
from mlmoc_app.state.link import origin_request
from mlmoc_app.widgets.markup import hint, tag
from mlmoc_app.widgets.stock import Text, row, show
from mlmoc_core import Clump, Request, Result, Study, count_stars, volume_request
from mlmoc_core.methods.error_aware.settings import TailSettings

_HOW = (
    "Many of a near cluster's stars have left it, and lie along its orbit. The error-aware method finds them in a"
    " volume around it. To try it without a network, open demo-tails."
)


def _settings(result: Result) -> Offer:
    idle = result.settings.idle_settings()
    return Offer([name for name in TailSettings.declarations() if name not in idle], {}, {})


class TailSearch(Card):
    """The switch and the verdict, and the way to the stars that tails need. Their number is shown before they come."""

    key, title = "tail_search", "Tidal tails"
    _offer: tuple[Clump | None, Request, int] | None = None

    def parts(self) -> list[Any]:
        self.verdict = Text()
        self.count = self.button("Get the volume around it…", "count-volume", self._count)
        self.fetch = self.button("", "fetch-volume", self._fetch)
        return [self.verdict, Controls(self.state, _settings), row(self.count, self.fetch), TaskBar(self.state, VOLUME)]

    def refresh(self, study: Study) -> None:
        result, tails = study.result, study.result.fit.tails
        self.verdict.write(tag("p", tails.verdict, id="tails-verdict") if tails else hint(_HOW))
        if self._offer and self._offer[0] is not result.location.target:
            self._offer = None
        can_fetch = result.detected and not result.stars.simulated and "volume" not in self.state.field.origin
        show(self.count, visible=can_fetch and not self._offer)
        show(
            self.fetch,
            visible=can_fetch and bool(self._offer),
            label=f"Download {self._offer[2]:,} stars" if self._offer else "",
        )

    def _count(self) -> None:
        result, origin, tap_url = self.state.result, self.state.field.origin, self.state.site.tap_url
        request = volume_request(result, origin_request(origin) if "target" in origin else None)

        def counted(n_stars: int) -> None:
            self._offer = result.location.target, request, n_stars
            self.refresh(self.state.measured)

        self.state.start(
            VOLUME, "Counting its stars", lambda w: count_stars(request, tap_url, w), counted, may_download=True
        )

    def _fetch(self) -> None:
        if self._offer:
            self.tools.opener.fetch_volume(self._offer[1])


class TailParameters(Parameters):
    key, title, topic = "tail_parameters", "The parts", "tails"
    remark = "Counts and masses are of the listed stars. A length holds 90% of a tail's members."
    lacking = "Tails have not been looked for."


class _TailChart(ChartCard):
    needs, waits_for_fit, height_px = "tails", True, 300


class FromAbove(_TailChart):
    key, title = "tails_above", "From above"


class FromSide(_TailChart):
    key, title = "tails_side", "From the side"


class Velocities(_TailChart):
    key, title = "tails_velocities", "Velocities"


class Density(_TailChart):
    key, title, columns = "tails_density", "Along the tails", 2


class Sequence(_TailChart):
    key, title = "tails_sequence", "The parts' sequences"
    lacking = "No member has a G and a colour."
