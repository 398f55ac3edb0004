"""The settings that several methods share."""

from dataclasses import dataclass

from mlmoc_core.support.declarations import SettingGroup, setting


@dataclass(frozen=True)
class Cuts(SettingGroup):
    """Quality cuts. One that is set applies to every method; one that is not is left to the method's default."""

    require_photometry: bool | None = setting(
        None, "Need G, BP and RP", "Leave out stars that lack one of the three bands."
    )
    min_parallax_mas: float | None = setting(
        None, "Least parallax", "Leave out stars with a smaller parallax.", "mas", (-10, 100), 0.1
    )
    max_g_error_mag: float | None = setting(
        None, "Largest error of G", "Leave out stars with noisier photometry.", "mag", (0.0001, 1), 0.001
    )
    min_parallax_over_error: float | None = setting(
        None, "Least parallax over error", "Leave out stars with a worse parallax.", "", (0, 1000), 0.5
    )
    max_ruwe: float | None = setting(None, "Largest RUWE", "Leave out stars with a worse fit.", "", (0.5, 100), 0.05)
    parallax_from_mas: float | None = setting(
        None, "Parallax from", "Leave out stars with a smaller parallax.", "mas", (-10, 1000), 0.1
    )
    parallax_to_mas: float | None = setting(
        None, "Parallax to", "Leave out stars with a larger parallax.", "mas", (-10, 1000), 0.1
    )


@dataclass(frozen=True)
class LimitSettings(SettingGroup):
    """The magnitude limit and the radius, which every method obeys."""

    max_g_mag: float | None = setting(None, "Magnitude limit", "Fainter stars are left out.", "mag", (6, 23), 0.05)
    radius_arcmin: float | None = setting(
        None, "Radius", "Stars farther from the cluster's centre are left out.", "arcmin", (0.2, 10_800), 0.5
    )


@dataclass(frozen=True)
class Windows(SettingGroup):
    """The box in proper motion and parallax, around the cluster, that members lie in."""

    pm_window_mas_yr: float | None = setting(
        None, "Proper-motion window", "Full width of the box around the cluster.", "mas/yr", (0.2, 20_000), 0.1
    )
    parallax_window_mas: float | None = setting(
        None, "Parallax window", "Full width of the range around the cluster.", "mas", (0.05, 2000), 0.05
    )


@dataclass(frozen=True)
class ProbabilityThresholds(SettingGroup):
    """The thresholds that turn probabilities into members (section 3.3 of the ML-MOC paper)."""

    member_probability: float | None = setting(
        None, "Member threshold", "Stars at or above this are members.", "", (0.01, 1)
    )
    moderate_probability: float | None = setting(
        None, "Moderate threshold", "From here up, stars join if their parallax is in the secure range.", "", (0.01, 1)
    )
    secure_probability: float = setting(
        0.8, "Secure threshold", "Stars at or above this set the secure parallax range.", "", (0.01, 1)
    )
