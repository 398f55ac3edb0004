"""The search box, which fetches a field from the archive, or goes to a star."""

from functools import partial
from typing import Any

import panel as pn
import param

from mlmoc_app.state.lanes import OPEN
from mlmoc_app.state.link import origin_request
from mlmoc_app.state.opener import Opener
from mlmoc_app.state.seeking import Seeker
from mlmoc_app.state.state import State
from mlmoc_app.widgets.markup import hint, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame, row, show, stack, widget
from mlmoc_core import MlmocError, Request
from mlmoc_core.exploring.finding import NamedStar
from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.io.archive.cache import Entry
from mlmoc_core.io.archive.fetch import downloads
from mlmoc_core.io.archive.names import BUILT_IN
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.runs.targets import DEMO, DEMO_WITH_TAILS

_PROMPT = "Cluster, star, or RA and Dec"
_LONGEST_TEXT, _MOST_SUGGESTED, _MOST_KEPT = 100, 6, 30
# Each name that needs no look-up, and what else it is called.
_PLACES = {place.name: ", ".join(place.aliases) for place in BUILT_IN} | {
    DEMO: "a simulated field",
    DEMO_WITH_TAILS: "simulated tidal tails",
}


class SearchBox(Part):
    def __init__(self, state: State, opener: Opener, seeker: Seeker) -> None:
        super().__init__(state)
        self._opener, self._seeker = opener, seeker
        self.target = widget(
            pn.widgets.TextInput,
            "target",
            "unlabelled",
            label=_PROMPT,
            placeholder=_PROMPT,
            max_length=_LONGEST_TEXT,
            width=210,
        )
        self.target.param.watch(lambda _: state.act(self._find), "enter_pressed")
        self.target.param.watch(lambda event: state.later(partial(self._suggest, event.new)), "value_input")
        self.toggle = widget(pn.widgets.Toggle, "options", look="button", label="Options")
        self.on_input(self.toggle, self._show_options)
        self.suggestions = frame(name="popover suggestions", look="floating", visible=False)
        self._popover = frame(name="popover", look="floating", visible=False)
        self.options: dict[str, Any] = {}
        self.kept = stack(name="kept", styles={"gap": "2px"})
        self.layout = row(
            self.target,
            self.button("Find", "find", self._find),
            self.toggle,
            self.suggestions,
            self._popover,
            styles={"gap": "6px", "position": "relative"},
            sizing_mode=None,
        )

    def _find(self, target: str = "") -> None:
        if not (target := target or (self.target.value or "").strip()):
            raise MlmocError("Type a cluster's name, or its RA and Dec.")
        options = {name: entry.value for name, entry in self.options.items()}
        fetch, star = partial(self._fetch, origin_request({"target": target} | options)), NamedStar.if_typed(target)
        # A position that is of no star at hand, or that comes with options, is the centre of a field to fetch.
        if star is None or (star.position and (self._popover.visible or any(options.values()))):
            fetch()
        else:
            self._seeker.go_to(star, fetch if star.position else None)

    def _fetch(self, request: Request) -> None:
        self._opener.fetch(request)
        self._show_options(False)

    @param.depends("state.field", watch=True)
    def _forget_options(self) -> None:
        """They were for the field that has now opened. Out of sight, they would cut the next one."""
        for entry in self.options.values():
            show(entry, value="")

    @param.depends("state.dismissed", watch=True)
    def _close(self) -> None:
        self._show_options(False)

    @param.depends("state.measured", "state.selected", "state.page", "state.tasks", watch=True)
    def _end_suggestions(self) -> None:
        show(self.suggestions, visible=False)

    def _suggest(self, typed: str) -> None:
        typed = _plain(typed)
        names = [name for name, aliases in _PLACES.items() if typed and typed in _plain(f"{name},{aliases}")]
        if names and not self._popover.visible and OPEN not in self.state.tasks:
            self.suggestions.objects = [
                self.button(
                    f"{name} ({_PLACES[name]})" if _PLACES[name] else name, "place", partial(self._find, name), "link"
                )
                for name in names[:_MOST_SUGGESTED]
            ]
            show(self.suggestions, visible=True)
        else:
            self._end_suggestions()

    def _show_options(self, shown: bool) -> None:
        if shown and not self.options:
            self._popover.objects = self._new_options()
        if shown and not self.state.site.shared:
            self.state.submit("kept", partial(downloads, self.state.site.tap_url), self._list_kept)
        show(self._popover, visible=shown)
        show(self.toggle, value=shown)
        self._end_suggestions()

    def _new_options(self) -> list[Any]:
        fields = {
            "radius": ("Radius (deg)", "1.5 tidal radii"),
            "release": (f"{', '.join(RELEASES)} or a table", "DR3"),
        }
        for name, about in QueryCuts.declarations().items():
            fields[f"query_{name}"] = f"{about.label} ({about.unit})" if about.unit else about.label, "as usual"
        for name, (label, usual) in fields.items():
            entry = widget(pn.widgets.TextInput, f"option-{name}", "inline", label=label, placeholder=usual, width=376)
            entry.param.watch(lambda _: self.state.act(self._find), "enter_pressed")
            self.options[name] = entry
        remark = (
            "They hold for the next field only. Near clusters, and the hard ones of the papers, come with cuts. Type"
            " none to remove one."
        )
        return [
            Text(tag("h2", "What to fetch from the Gaia archive")),
            *self.options.values(),
            Text(hint(remark)),
            self.kept,
        ]

    def _list_kept(self, kept: list[tuple[Request, Entry]]) -> None:
        buttons = [
            self.button(_described(request, entry), "reopen", partial(self._fetch, request), "link")
            for request, entry in kept[:_MOST_KEPT]
        ]
        self.kept.objects = [Text(tag("h2", "Downloaded, and usable offline")), *buttons] if kept else []


def _plain(name: str) -> str:
    return name.lower().replace(" ", "")


def _described(request: Request, entry: Entry) -> str:
    radius = f", {request.radius_deg:g}°" if request.radius_deg else ", volume" if request.volume else ""
    cut = ", cut" if request.cuts else ""
    return f"{request.target[:24]}: {request.release[:16]}{radius}{cut}, {entry.n_rows:,} stars, {entry.day}"
