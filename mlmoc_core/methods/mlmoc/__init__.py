"""ML-MOC: nearest neighbours, windows and a two-component Gaussian mixture (Agarwal et al. 2021, section 3)."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING

from mlmoc_core.methods.method import Levels, Method
from mlmoc_core.methods.mlmoc.settings import MlmocSettings
from mlmoc_core.methods.settings import Cuts, ProbabilityThresholds, Windows
from mlmoc_core.support.citations import Citation
from mlmoc_core.support.declarations import HasGroups

if TYPE_CHECKING:
    from mlmoc_core.gaia.stars import Stars
    from mlmoc_core.methods.fit import Fit
    from mlmoc_core.methods.task import Task

_PAPER = Citation("Agarwal et al. 2021", "MNRAS, 502, 2582 (ML-MOC)")


class Mlmoc(Method):
    """The method of the ML-MOC paper, with its cuts (section 3.1) and thresholds (section 3.3)."""

    name, label = "mlmoc", "ML-MOC"
    settings = (Windows, MlmocSettings)
    main_settings = (*ProbabilityThresholds.declarations(), *Windows.declarations())
    default_cuts = Cuts(require_photometry=True, min_parallax_mas=0.0, max_g_error_mag=0.005)
    default_levels = Levels(member=0.6, moderate=0.2)
    paper_settings = MappingProxyType({"locator": "knn", "remedies": False})
    uses_position = False
    citations = (_PAPER,)

    def fit(self, task: Task) -> Fit:
        from mlmoc_core.methods.mlmoc.fitting import fit_mlmoc

        return fit_mlmoc(task)

    @classmethod
    def idle_settings(cls, settings: HasGroups) -> dict[str, str]:
        if settings.group(MlmocSettings).locator == "knn":
            return {"remedies": "with the locator joint"}
        return dict.fromkeys(("knn_neighbours", "knn_radius_arcmin", "seed"), "with the locator knn")

    @classmethod
    def methods_text(cls, stars: Stars, fit: Fit, settings: HasGroups) -> str:
        by_knn = settings.group(MlmocSettings).locator == "knn"
        start = "its nearest-neighbour estimate" if by_knn else "the located cluster"
        return (
            f"ML-MOC ({_PAPER}): a two-component Gaussian mixture in proper motion and parallax, within"
            f" {fit.box.describe() if fit.box else 'windows'} around {start}."
        )
