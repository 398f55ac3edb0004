"""Everything that can be measured from a result, each on first use."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mlmoc_core.analysis.contamination import Share, by_annulus, by_probabilities
from mlmoc_core.analysis.distance import Distance
from mlmoc_core.analysis.isochrone import Overlay, Start, best_start, overlay
from mlmoc_core.analysis.king import King, fit_king
from mlmoc_core.analysis.segregation import Segregation, mass_segregation
from mlmoc_core.analysis.velocities import Velocities, radial_velocities
from mlmoc_core.gaia.releases import DEFAULT_RELEASE
from mlmoc_core.pipeline.result import Result
from mlmoc_core.io.catalogue import Catalogue
from mlmoc_core.models.isochrones import Isochrones


@dataclass(frozen=True, eq=False)
class Study:
    """A result and its parameters. Each is None where there are too few members, or the file lacks a column.

    Attributes
    ----------
    isochrones
        From `read_isochrones`, for `overlay`.
    catalogue
        From `hunt_reffert`, to name what was found.
    """

    result: Result
    isochrones: Isochrones | None = None
    catalogue: Catalogue | None = None

    @classmethod
    def of(cls, subject: "Result | Study") -> "Study":
        return subject if isinstance(subject, Study) else cls(subject)

    @property
    def notes(self) -> tuple[str, ...]:
        """The result's notes, and those on its parameters."""
        result, notes = self.result, []
        if self.distance and not (
            result.stars.simulated or result.stars.release or result.settings.diagram.gaia_release
        ):
            notes.append(
                f"The file does not say its release, so the distance uses the zero point of {DEFAULT_RELEASE}."
            )
        if self.overlay and self.overlay.warning:
            notes.append(self.overlay.warning)
        return (*result.notes, *notes)

    @property
    def distance(self) -> Distance | None:
        return self.result.distance

    @cached_property
    def velocities(self) -> Velocities | None:
        result = self.result
        return radial_velocities(result.stars, result.member_rows, result.means) if result.means else None

    @cached_property
    def king(self) -> King | None:
        rings, radii = self.result.rings, self.result.radii
        return fit_king(rings) if rings and radii and not radii.core_is_emptied else None

    @cached_property
    def contamination(self) -> Share | None:
        """The share of the members that are field stars: one less the expected purity."""
        probability = self.result.member_probability
        return None if probability is None else by_probabilities(probability)

    @cached_property
    def annulus_contamination(self) -> Share | None:
        """The ML-MOC paper's own check, which holds only for that method, as it alone is blind to position."""
        result = self.result
        return by_annulus(result.rings, self.king) if result.method == "mlmoc" and result.rings and self.king else None

    @cached_property
    def segregation(self) -> Segregation | None:
        return mass_segregation(self.result)

    @cached_property
    def overlay(self) -> Overlay | None:
        result, distance_pc = self.result, self.distance.distance_pc if self.distance else None
        if self.isochrones is None or distance_pc is None:
            return None
        rows = result.member_rows
        photometry = np.array([result.stars[name][rows] for name in ("bp_rp", "phot_g_mean_mag")])
        start = _start(photometry.tobytes(), self.isochrones, float(f"{distance_pc.value:.4g}"))
        return overlay(result.stars, rows, self.isochrones, start, result.settings.diagram) if start else None


@lru_cache(4)
def _start(photometry: bytes, grid: Isochrones, distance_pc: float) -> Start | None:
    """Kept, so that the isochrone's own sliders do not fit it again."""
    colour, g_mag = np.frombuffer(photometry).reshape(2, -1)
    return best_start(colour, g_mag, grid, distance_pc)
