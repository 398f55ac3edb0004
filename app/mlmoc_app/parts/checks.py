"""Cards that test a member list."""

import holoviews as hv
import numpy as np

from mlmoc_app.parts.card import MeasuredCard
from mlmoc_app.views.theme import palette
from mlmoc_core import MlmocError, Result


class Probabilities(MeasuredCard):
    name, tab, title, starts_open = "probabilities", "checks", "Histogram of probabilities", True

    def measure(self, result: Result) -> Result:
        if result.fit.probability is None:
            raise MlmocError("No star has been given a probability.")
        return result

    def draw(self, found: Result) -> hv.Overlay:
        colours, thresholds = palette(self.session.dark), found.settings.thresholds
        counts, edges = np.histogram(found.probability[found.fit.rows], 20, (0, 1))
        bars = hv.Histogram((edges, counts), kdims="Probability", vdims="Stars").opts(
            color=colours.member, line_color=None
        )
        lines = hv.VLines([thresholds.moderate_probability, thresholds.member_probability], "Probability")
        return bars * lines.opts(color=colours.window, line_dash="dashed", line_width=1.5)
