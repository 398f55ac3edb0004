"""The table of drawn stars that the four views share, which is what links their selections."""

from collections.abc import Collection, Sequence

import numpy as np
import param
from bokeh.models import ColumnDataSource, CustomJSTransform, LinearColorMapper
from bokeh.transform import transform

from mlmoc_app.state.state import NO_ROWS, State
from mlmoc_app.views.painting import COLOURED, Painting
from mlmoc_app.views.scene import Scene
from mlmoc_app.views.theme import FLAG_MARKS
from mlmoc_assets import script
from mlmoc_core import Stars, Tier
from mlmoc_core.analysis.planes import Axis
from mlmoc_core.analysis.population.sequence import PhotometricFlags

# Of the selected stars that are only in the image of the field, this many are marked. More would slow the canvas.
MOST_MARKED = 2000
_AXES = ("east", "north", "pmra", "pmdec", "parallax", "colour", "magnitude", "umap_1", "umap_2")
_MARKS = {
    Tier.REMOVED: ("inverted_triangle", 7),
    COLOURED: ("circle", 2.8),
    Tier.FIELD: ("circle", 2.2),
    Tier.MODERATE: ("triangle", 7),
    Tier.HIGH: ("circle", 3.6),
    Tier.ADDED: ("square", 7),
}


class Points(param.Parameterized):
    """``source`` has the stars of the scene's painting, and ``marked`` the selected ones that are not among them.

    Attributes
    ----------
    key, axes, precision
        The name of the source, the scene's axes that it has as columns, and their type.
    """

    state: param.Parameter[State] = param.Parameter()
    key, precision = "points", "float32"
    axes: tuple[str, ...] = _AXES

    def __init__(self, state: State, scene: Scene | None = None) -> None:
        super().__init__(state=state)
        self.scene = scene or Scene(state)
        names = (*self.axes, "id_high", "id_low", "ra", "dec", "probability", "mark", "shade", "flag")
        self.source = ColumnDataSource({name: [] for name in names}, name=self.key)
        marked: dict[str, list] = {name: [] for name in (*self.axes, "size")}
        self.marked = ColumnDataSource(marked, name=self.key.replace("points", "marked"))
        self._mapper = LinearColorMapper(["grey"], low=-0.5, high=0.5)
        markers, sizes = (
            _looked_up("mark", table) for table in zip(*(_MARKS[tier] for tier in sorted(_MARKS)), strict=True)
        )
        self.flag_marker = _looked_up("flag", [None, *(marker for marker, _ in FLAG_MARKS.values())])
        self.style = {"marker": markers, "size": sizes, "fill_color": transform("shade", self._mapper)}
        self.rows, self._marked_rows = NO_ROWS, NO_ROWS
        self._axes: dict[str, Axis] = {}
        self.source.selected.on_change("indices", lambda attr, old, new: None if new else state.later(self._deselect))
        self._show()

    @param.depends(
        *(f"state.{name}" for name in ("study", "reference", "trials", "dark", "selected", "hidden_marks")), watch=True
    )
    def _show(self) -> None:
        """Only the columns that have changed are sent."""
        result = self.state.result
        painting, axes = self.painting(), {name: axis for name, axis in self.scene.axes.items() if name in self.axes}
        rows, on_other_axes = painting.rows, axes != self._axes
        self._mapper.update(palette=painting.colours, high=len(painting.colours) - 0.5)
        columns = {
            "probability": result.score[rows].astype("float32"),
            "mark": painting.mark.astype("int8"),
            "shade": painting.shade.astype("uint8"),
            "flag": _flag_numbers(self.state.study.photometric_flags, rows, self.state.hidden_marks),
        }
        if on_other_axes or not np.array_equal(rows, self.rows):
            self.rows, self._axes = rows, axes
            self.source.data = columns | self._places(rows) | _identities(result.stars, rows)
        elif changed := {
            n: c for n, c in columns.items() if not np.array_equal(c, self.source.data[n], equal_nan=True)
        }:
            self.source.data.update(changed)
        self._show_selection(on_other_axes)

    def painting(self) -> Painting:
        return self.scene.painting

    def _places(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """An axis that the scene lacks is all zeros, at a byte each."""
        axes, absent = self._axes, np.zeros(len(rows), "int8")
        return {name: axes[name].values[rows].astype(self.precision) if name in axes else absent for name in self.axes}

    def _show_selection(self, on_other_axes: bool) -> None:
        selected = self.state.selected if self._axes else NO_ROWS
        indices = np.flatnonzero(np.isin(self.rows, selected)).tolist()
        if set(indices) != set(self.source.selected.indices):
            self.source.selected.indices = indices
        others = np.setdiff1d(selected, self.rows, assume_unique=True)
        others = others[:: 1 + (len(others) - 1) // MOST_MARKED] if len(others) else others
        if (on_other_axes and len(others)) or not np.array_equal(others, self._marked_rows):
            self._marked_rows, size = others, 7 if len(selected) == 1 else 3
            self.marked.data = self._places(others) | {"size": np.full(len(others), size, "int8")}

    def _deselect(self) -> None:
        """Follow Escape over a plot, which leaves no point selected though the state has some."""
        if not self.source.selected.indices and np.isin(self.rows, self.state.selected).any():
            self.state.pick(NO_ROWS)


def _looked_up(column: str, table: Sequence[object]) -> object:
    """The browser takes an entry of the table for each number in the column. The numbers start at -1."""
    return transform(column, CustomJSTransform(args={"table": list(table)}, v_func=script("callbacks/look_up")))


def _flag_numbers(flags: PhotometricFlags | None, rows: np.ndarray, hidden: Collection[str]) -> np.ndarray:
    """Give the place of each star's flag in `FLAG_MARKS`, or -1 where it has none to show."""
    numbers = np.full(len(rows), -1, "int8")
    for name, flagged in (flags.by_first_flag() if flags else {}).items():
        if name not in hidden:
            numbers[np.isin(rows, flagged)] = list(FLAG_MARKS).index(name)
    return numbers


def _identities(stars: Stars, rows: np.ndarray) -> dict[str, np.ndarray]:
    """JavaScript would round a 19-digit number, so an id goes as two halves. Zero is none."""
    ids = (
        np.zeros(len(rows), "int64")
        if stars.source_id is None
        else stars.source_id.iloc[rows].to_numpy("int64", na_value=0)
    )
    high, low = np.divmod(ids, 2**32)
    return {
        "id_high": high.astype("int32"),
        "id_low": low.astype("uint32"),
        "ra": stars["ra"][rows],
        "dec": stars["dec"][rows],
    }
