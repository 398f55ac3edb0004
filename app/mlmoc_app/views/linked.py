"""The four views of a field, and their legend."""

from typing import Any

import numpy as np
import panel as pn
import param
from markupsafe import Markup

from mlmoc_app.views.painting import MOST_DRAWN
from mlmoc_app.views.parallax import ParallaxHistogram
from mlmoc_app.views.planes import ColourMagnitude, Motion, Sky
from mlmoc_app.views.points import MOST_MARKED, Points
from mlmoc_app.views.theme import FLAG_MARKS, group_colour, palette
from mlmoc_app.widgets.markup import joined, sign, tag
from mlmoc_app.widgets.part import Part
from mlmoc_app.widgets.stock import Text, frame
from mlmoc_core import Result, Study
from mlmoc_core.analysis.groups import noise_share
from mlmoc_core.analysis.sequence import FLAG_LABELS

_GROUPS_IN_LEGEND = 5
_LONGEST_NAME = 30


class LinkedViews(Part):
    def __init__(self, points: Points) -> None:
        super().__init__(points.state)
        self.views: dict[str, Any] = {
            "Sky": Sky(points),
            "Proper motion": Motion(points),
            "Parallax": ParallaxHistogram(points.scene),
            "Colour–magnitude": ColourMagnitude(points),
        }
        tiles = [
            pn.Column(
                Text(tag("h2", title), "title"),
                view,
                css_classes=["tile", view.figure.name],
                sizing_mode="stretch_both",
            )
            for title, view in self.views.items()
        ]
        grid = frame(*tiles, Legend(points), name="views", look="views", sizing_mode="stretch_both")
        # The grid's own style would keep it from being hidden.
        self.layout = pn.Column(grid, css_classes=["four-views"], sizing_mode="stretch_both")


class Legend(Part):
    def __init__(self, points: Points) -> None:
        super().__init__(points.state)
        self._scene, self.layout = points.scene, Text("", "legend")
        self._show()

    @param.depends(
        "state.measured",
        "state.fitted",
        "state.reference",
        "state.dark",
        "state.selected",
        "state.pointing",
        watch=True,
    )
    def _show(self) -> None:
        study = self.state.study
        result, stars = study.result, study.result.stars
        entries = [*self._colours(result), *self._marks(study)]
        if result.n_members > MOST_DRAWN:
            entries.append(tag("span", f"The likeliest {MOST_DRAWN:,} are drawn."))
        n_others = len(self.state.selected) - np.isin(self._scene.painting.rows, self.state.selected).sum()
        if n_others > MOST_MARKED:
            entries.append(sign("●", palette(self.state.dark).selected, f"a sample of {n_others:,} more selected"))
        if self.state.pointing:
            entries = [
                tag("span", "Click a clump in Sky or Proper motion, to look for the cluster there.", kind="warn")
            ]
        elif not (stars.has("bp_rp") and stars.has("phot_g_mean_mag")):
            entries.append(tag("span", "The file lacks G or BP − RP, so that view is empty.", kind="warn"))
        elif len(entries) < 3:
            entries.append(tag("span", "Drag to select, scroll to zoom."))
        self.layout.write(tag("p", joined(entries), kind="key"))

    def _colours(self, result: Result) -> list[Markup]:
        dark, colours, fit = self.state.dark, palette(self.state.dark), result.fit
        if comparison := self.state.comparison:
            names = ("both", "only ours", f"only {comparison.other.name[:_LONGEST_NAME]}")
            kinds = zip(names, self._scene.painting.kinds, strict=True)
            return [sign("●", colour, f"{name} {len(rows):,}") for name, (colour, rows) in kinds]
        if fit.groups:
            groups = [
                sign("●", group_colour(rank, dark), f"group {g.label}{' (chosen)' if g is fit.target_group else ''}")
                for rank, g in enumerate(fit.groups)
                if rank < _GROUPS_IN_LEGEND or g is fit.target_group
            ]
            return [*groups, sign("●", colours.candidate, f"noise {noise_share(result):.0%}")]
        if not result.n_members:
            return []
        scale = tag(
            "span", kind="scale", style=f"background: linear-gradient(90deg, {', '.join(colours.probability[::6])})"
        )
        return [tag("span", result.score_name, "0", scale, "1"), sign("●", colours.candidate, "not a member")]

    def _marks(self, study: Study) -> list[Markup]:
        result, colour, flags = study.result, palette(self.state.dark).window, study.photometric_flags
        marks = [sign("▲", "", "moderate member")] if result.levels.moderate is not None and result.n_members else []
        for rows, mark, text in zip(result.edited_rows, "■▼", ("added by hand", "removed by hand"), strict=True):
            if len(rows):
                marks.append(sign(mark, colour, text))
        if (overlay := self.state.fitted and self.state.fitted.overlay) and len(overlay.blue_stragglers):
            marks.append(sign("○", colour, "blue straggler candidate"))
        flagged = flags.by_first_flag() if flags else {}
        return marks + [
            sign(FLAG_MARKS[name][1], colour, FLAG_LABELS[name]) for name, rows in flagged.items() if len(rows)
        ]
