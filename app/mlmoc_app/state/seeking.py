"""Go to a star that the user names: in the open field, or in whichever cluster of the map has it."""

from collections.abc import Callable
from functools import partial

import param

from mlmoc_app.state.map_state import MapState
from mlmoc_app.state.opener import Opener
from mlmoc_app.state.state import MAP_PAGE, State
from mlmoc_core import MlmocError
from mlmoc_core.exploring.finding import NamedStar


class Seeker(param.Parameterized):
    state: param.Parameter[State] = param.Parameter()

    def __init__(self, map_state: MapState, opener: Opener) -> None:
        super().__init__(state=map_state.state)
        self._map, self._opener = map_state, opener
        # The cluster that is being opened for a star.
        self._opening: tuple[str, NamedStar] | None = None

    def go_to(self, star: NamedStar, otherwise: Callable[[], None] | None = None) -> None:
        """``otherwise`` is called if the star is nowhere, in place of an error."""
        state, run, result = self.state, self._map.run, self.state.result

        def look(is_on_map: bool) -> Callable[[], None]:
            row = None if is_on_map else star.row_in(result.stars)
            if run and (row is None or not result.member[row]) and len(found := run.clusters_with(star)):
                return partial(self._open, found["cluster"].iloc[0], star)
            if row is not None:
                return partial(state.go_to, row)
            if otherwise:
                return otherwise
            raise MlmocError(run.describe_clusters_with(star, found) if run else star.why_not_in(result.stars))

        state.submit("pick", partial(look, state.page == MAP_PAGE), lambda then: then(), "Looking for the star")

    def _open(self, cluster: str, star: NamedStar) -> None:
        self._opening = cluster, star
        self._opener.entry(cluster)

    @param.depends("state.field", watch=True)
    def _opened(self) -> None:
        opening, self._opening, field = self._opening, None, self.state.field
        if opening and field.origin.get("entry") == opening[0] and (row := opening[1].row_in(field.stars)) is not None:
            self.state.go_to(row)
