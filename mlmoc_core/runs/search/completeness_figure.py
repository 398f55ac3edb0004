"""The figure of a search's completeness."""

from typing import Any

import numpy as np
import pandas as pd

from mlmoc_core.analysis.planes import AxisRange
from mlmoc_core.export.paper.layers import TONES
from mlmoc_core.export.paper.sheet import PAGE_IN, Scale, Sheet

# Each panel of the figure: its quantity, its label, and the quantity by which it has several lines, if any.
_PANELS = (("distance_pc", "Distance (pc)", "mass_msun"), ("mass_msun", "Mass (Msun)", ""), ("log_age", "log age", ""))
CAPTION = (
    "The share of simulated clusters that the search recovered, (a) by distance for four ranges of mass, (b) by mass"
    " and (c) by age. Bars are 68% Wilson intervals."
)


def draw_completeness(table: pd.DataFrame, sheet: Sheet) -> None:
    """Fill a sheet with a `completeness_table`, by distance, by mass and by age."""
    keys = [key for key, *_ in _PANELS]
    for key, label, split_by in _PANELS:
        is_log = key != "log_age"
        x = Scale(label, AxisRange(table[f"{key}_from"].min(), table[f"{key}_to"].max()), logarithmic=is_log)
        panel = sheet.add_panel(x, Scale("Share recovered", AxisRange(-0.04, 1.04)))
        is_divided = table[[f"{each}_from" for each in keys]].notna()
        rows = table[(is_divided == [each in (key, split_by) for each in keys]).all(axis=1) & (table["n_injected"] > 0)]
        lines = rows.groupby([f"{split_by}_from", f"{split_by}_to"]) if split_by else [((), rows)]
        for number, (ends, line) in enumerate(lines):
            low, high = line[f"{key}_from"], line[f"{key}_to"]
            middle = np.sqrt(low * high) * (1 + 0.04 * number) if is_log else (low + high) / 2
            style: dict[str, Any] = {"color": TONES[number] if split_by else "black", "linewidth": 0.8}
            panel.vlines(middle, line["completeness_low"], line["completeness_high"], **style)
            (drawn,) = panel.plot(middle, line["completeness"], marker="osD^"[number], markersize=3, **style)
            if split_by:
                sheet.key["{:g} to {:g} Msun".format(*ends)] = drawn
    sheet.arrange("Simulated clusters", "", 1, len(_PANELS))


def completeness_pdf(table: pd.DataFrame) -> bytes:
    """Draw the completeness a journal's page wide."""
    with Sheet.in_style(PAGE_IN) as sheet:
        draw_completeness(table, sheet)
        return sheet.to_bytes("pdf")
