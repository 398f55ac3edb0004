"""ML-MOC's own settings."""

from dataclasses import dataclass

from mlmoc_core.support.declarations import SettingGroup, setting


@dataclass(frozen=True)
class MlmocSettings(SettingGroup):
    """The ML-MOC paper's first two stages (sections 3.1 and 3.2)."""

    locator: str = setting(
        "joint",
        "Locator",
        "joint: motion, parallax and sky together, with a verdict. knn: the paper's estimate, which always answers.",
        choices=("joint", "knn"),
    )
    knn_neighbours: int = setting(20, "Neighbours", "k of the paper's kNN estimate.", "", (2, 200), 1, whole=True)
    knn_radius_arcmin: float = setting(
        10.0, "kNN radius", "The paper's estimate uses stars this close to the middle.", "arcmin", (0.5, 10_800), 0.5
    )
    widest_pm_window_mas_yr: float = setting(
        5.0, "Widest motion window", "The automatic window starts this wide.", "mas/yr", (0.2, 500), 0.1
    )
    narrowest_pm_window_mas_yr: float = setting(
        3.0, "Narrowest motion window", "The automatic window shrinks no further.", "mas/yr", (0.2, 500), 0.1
    )
    widest_parallax_window_mas: float = setting(
        2.5, "Widest parallax window", "The automatic window for near clusters.", "mas", (0.05, 100), 0.05
    )
    narrowest_parallax_window_mas: float = setting(
        0.4, "Narrowest parallax window", "The automatic window for distant clusters.", "mas", (0.05, 100), 0.05
    )
    parallax_window_ratio: float = setting(
        1.15, "Window per parallax", "Between those, the window starts at this times the parallax.", "", (0.1, 5), 0.05
    )
    window_tolerance: float = setting(
        0.02,
        "Window tolerance",
        "A window rests when its stars' mean is this near, in widths.",
        "",
        (0.001, 0.5),
        0.005,
    )
    window_shrink: float = setting(
        0.9, "Window shrink", "A window that does not rest is narrowed by this factor.", "", (0.5, 0.99)
    )
    remedies: bool = setting(
        True, "Automatic remedies", "Fit windows to the cluster, and tighten the limits until it leaves the field."
    )
    seed: int = setting(
        0, "Seed", "For the mixture's k-means start under the knn locator.", "", (0, 9999), 1, whole=True
    )
