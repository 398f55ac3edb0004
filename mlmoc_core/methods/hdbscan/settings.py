"""HDBSCAN's own settings."""

from dataclasses import dataclass

from mlmoc_core.support.declarations import SettingGroup, setting


@dataclass(frozen=True)
class Features(SettingGroup):
    """The settings of the features that HDBSCAN is given. A change in one builds its tree anew."""

    sky_weight: float = setting(
        0.1, "Weight of position", "Against motion and parallax. Zero leaves the sky out.", "", (0, 2), 0.05
    )
    scaling: str = setting(
        "robust",
        "Scaling",
        "robust: medians and quartiles, on a flat map. standard: the paper's means and deviations, on RA and Dec.",
        choices=("robust", "standard"),
    )


@dataclass(frozen=True)
class Clustering(SettingGroup):
    """The settings of how HDBSCAN finds groups. Only a change in ``min_samples`` builds its tree anew."""

    min_cluster_size: int | None = setting(
        None, "Smallest group", "min_cluster_size: fewer stars are not a group.", "", (5, 1_000_000), 1, whole=True
    )
    min_samples: int | None = setting(
        None, "Smoothing", "min_samples: density is measured over this many stars.", "", (1, 200), 1, whole=True
    )
    selection: str | None = setting(
        None, "Selection", "eom takes the most lasting groups, leaf the smallest.", choices=("eom", "leaf")
    )
    epsilon: float | None = setting(
        None, "Epsilon", "Groups closer than this, in scaled units, are joined.", "", (0, 100), 0.005
    )


@dataclass(frozen=True)
class StrengthThreshold(SettingGroup):
    """The threshold that turns HDBSCAN's strengths into members."""

    min_strength: float | None = setting(
        None, "Strength threshold", "HDBSCAN's weaker members are left out. Strength is no probability.", "", (0, 1)
    )
