"""The settings that come after any method: hand edits, and how the members are measured and drawn."""

from dataclasses import dataclass

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.support.declarations import SettingGroup, setting
from mlmoc_core.support.errors import MlmocError


@dataclass(frozen=True)
class Edits(SettingGroup):
    """Stars moved by hand. Each is named by its source_id or, where it has none, as "RA Dec"."""

    added: tuple[str, ...] = setting((), "Added", "Stars to list as members, whatever the method says.")
    removed: tuple[str, ...] = setting((), "Removed", "Stars to leave out, whatever the method says.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if both := set(self.added) & set(self.removed):
            raise MlmocError(f"The star {min(both)} is both added and removed.")


@dataclass(frozen=True)
class Diagram(SettingGroup):
    """How the members are measured and drawn. Nothing here changes who they are."""

    gaia_release: str | None = setting(
        None, "Gaia release", "Sets the parallax zero point. DR3 unless the file tells.", choices=tuple(RELEASES)
    )
    colour: str = setting(
        "bp_rp", "Colour", "The others need G, BP and RP in the file.", choices=("bp_rp", "g_rp", "bp_g")
    )
    absolute_magnitude: bool = setting(False, "Absolute magnitude", "At the cluster's distance, with dust left in.")
    log_age: float | None = setting(None, "Age", "Log of years. It snaps to the grid.", "dex", (5, 10.5))
    metallicity: float | None = setting(None, "Metallicity", "[M/H]. It snaps to the grid.", "dex", (-3, 1))
    extinction_av_mag: float | None = setting(None, "Extinction", "A(V) towards the cluster.", "mag", (0, 15))
    isochrone_distance_pc: float | None = setting(
        None, "Distance", "Of the isochrone. It starts at that from the parallaxes.", "pc", (10, 100_000), 1
    )


DRAWING_SETTINGS = ("colour", "absolute_magnitude")
ISOCHRONE_SETTINGS = ("log_age", "metallicity", "extinction_av_mag", "isochrone_distance_pc")
