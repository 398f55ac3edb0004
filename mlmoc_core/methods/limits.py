"""The magnitude limit and the radius, which every method obeys."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.fit import Fit, Step
from mlmoc_core.methods.settings import LimitSettings
from mlmoc_core.sky.geometry import SkyPoint


@dataclass(frozen=True)
class Limits:
    """The largest radius and the faintest G that a member may have. Each is infinite if there is no such limit."""

    radius_deg: float
    max_g_mag: float

    @classmethod
    def given(cls, settings: LimitSettings) -> "Limits":
        """Take the limits that the user set."""
        return cls((settings.radius_arcmin or np.inf) / 60, settings.max_g_mag or np.inf)

    @classmethod
    def used_by(cls, fit: Fit) -> "Limits":
        """Take the limits that a fit used, whether the user or the method chose them."""
        return cls(float(fit.chosen.get("radius_arcmin", np.inf)) / 60, float(fit.chosen.get("max_g_mag", np.inf)))

    def keep(self, stars: Stars, rows: np.ndarray, apart_deg: np.ndarray) -> np.ndarray:
        """Mark the rows that are within both limits, given their distances from the centre."""
        return (apart_deg <= self.radius_deg) & self._bright_enough(stars, rows)

    def _bright_enough(self, stars: Stars, rows: np.ndarray) -> np.ndarray:
        """Mark the rows that are within the magnitude limit, or have no G."""
        return ~(stars["phot_g_mean_mag"][rows] > self.max_g_mag)

    def apply(self, stars: Stars, rows: np.ndarray, centre: SkyPoint) -> tuple[np.ndarray, tuple[Step, ...]]:
        """Keep the rows that are within the limits around a centre, and count the stars left after each limit."""
        steps = []
        if self.has_radius:
            rows = rows[centre.separation_deg(*stars.positions_deg(rows)) <= self.radius_deg]
            steps.append(Step(f"Within {self.radius_deg * 60:g}′", len(rows)))
        if self.has_magnitude:
            rows = rows[self._bright_enough(stars, rows)]
            skipped = "" if stars.has("phot_g_mean_mag") else "the file has no G"
            steps.append(Step(f"G ≤ {self.max_g_mag:g}", len(rows), skipped))
        return rows, tuple(steps)

    @property
    def has_radius(self) -> bool:
        """Whether there is a limit on the radius."""
        return bool(np.isfinite(self.radius_deg))

    @property
    def has_magnitude(self) -> bool:
        """Whether there is a limit on G."""
        return bool(np.isfinite(self.max_g_mag))

    @property
    def chosen(self) -> dict[str, float]:
        """The limits that are finite, by the names of their settings."""
        values = {"radius_arcmin": self.radius_deg * 60, "max_g_mag": self.max_g_mag}
        return {name: value for name, value in values.items() if np.isfinite(value)}
