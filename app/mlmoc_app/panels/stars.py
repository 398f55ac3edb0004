"""The selected stars: what they are, why, and moving them by hand."""

from typing import Any

import numpy as np

from mlmoc_app.panels.base import Part
from mlmoc_core import Result, Tier
from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.pipeline.edits import star_keys


class Selection(Part):
    name = "selection"

    def values(self, result: Result) -> dict[str, Any]:
        field = self.session.field
        rows = field.selected_rows if field.pipeline.stars.is_same_field(result.stars) else field.selected_rows[:0]
        return {
            "n_selected": len(rows),
            "n_members": int(result.member[rows].sum()),
            "any_edited": bool(np.isin(result.tier[rows], (Tier.ADDED, Tier.REMOVED)).any()),
            "star": self._star(result, int(rows[0])) if len(rows) == 1 else None,
        }

    def _star(self, result: Result, row: int) -> dict[str, Any]:
        fit, scan, unplaced = result.fit, self.session.field.scan, result.probability_no_position
        place = np.flatnonzero(fit.rows == row)
        reasons = fit.reasons if len(place) else None
        flags = self.session.study.photometric_flags if self.session.study else None
        return {
            "key": star_keys(result.stars, np.array([row]))[0],
            "tier": Tier(result.tier[row]).name.lower(),
            "probability": result.probability[row] if np.isfinite(result.probability[row]) else None,
            "unplaced": unplaced[row] if unplaced is not None and reasons else None,
            "sigmas": reasons and reasons.sigmas[place[0]].tolist(),
            "prior": reasons and reasons.prior[place[0]],
            "colour_factor": reasons.colour_factor[place[0]] if reasons and reasons.colour_factor is not None else None,
            "flags": flags.labels_of(row) if flags else [],
            "ruwe": result.stars["ruwe"][row] if result.stars["ruwe"][row] > HIGH_RUWE else None,
            "kept_share": scan and scan.kept_share[row],
        }

    def on_clear(self) -> None:
        self.session.field.selected_rows = self.session.field.selected_rows[:0]

    def on_edit(self, name: str) -> None:
        self.session.edit_selected({"add": True, "remove": False, "restore": None}[name])

    def on_undo(self) -> None:
        self.session.undo()
