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
    """The settings for measuring and drawing the members. None of them changes who is a member."""

    gaia_release: str | None = setting(
        None, "Gaia release", "Sets the parallax zero point. DR3 unless the file tells.", choices=tuple(RELEASES)
    )
    colour: str = setting(
        "bp_rp", "Colour", "The others need G, BP and RP in the file.", choices=("bp_rp", "g_rp", "bp_g")
    )
    absolute_magnitude: bool = setting(False, "Absolute magnitude", "At the cluster's distance, with dust left in.")


@dataclass(frozen=True)
class Population(SettingGroup):
    """The settings of the isochrone fit. A value that is set is held fixed, and the others are fitted again."""

    fit_isochrone: bool = setting(True, "Fit isochrones", "Without them there is no age, extinction or mass.")
    log_age: float | None = setting(None, "Age", "Log of years.", "dex", (5, 10.5))
    extinction_av_mag: float | None = setting(None, "Extinction", "The members' commonest A(V).", "mag", (0, 15))
    metallicity: float | None = setting(None, "Metallicity", "[M/H].", "dex", (-3, 1))
    isochrone_distance_pc: float | None = setting(
        None, "Distance", "Of the isochrone. Unless it is set, the parallax is its prior.", "pc", (10, 100_000), 1
    )
    differential_av_mag: float | None = setting(
        None, "Differential reddening", "The spread of A(V) between members.", "mag", (0, 2)
    )
    binary_fraction: float | None = setting(
        None, "Binary fraction", "The share of systems with a mass ratio above 0.6.", "", (0, 1)
    )
    known_metallicity: float | None = setting(
        None, "Known [Fe/H]", "A prior, in place of the members' spectra or the disc's usual value.", "dex", (-3, 1)
    )
    known_metallicity_error: float = setting(0.05, "Its error", "One sigma.", "dex", (0.005, 1), 0.005)

    def idle_settings(self) -> dict[str, str]:
        """Name the settings of this group that others leave with no effect, and say when each would have one."""
        if not self.fit_isochrone:
            return dict.fromkeys(self.declarations().keys() - {"fit_isochrone"}, "where isochrones are fitted")
        if self.metallicity is not None:
            return dict.fromkeys(("known_metallicity", "known_metallicity_error"), "where metallicity is not fixed")
        return {"known_metallicity_error": "with a known_metallicity"} if self.known_metallicity is None else {}


@dataclass(frozen=True)
class KnownMotion(SettingGroup):
    """The settings that give the cluster a radial velocity from elsewhere, for its space velocity and its orbit."""

    known_radial_velocity: float | None = setting(
        None, "Known radial velocity", "In place of the members' or a catalogue's, for the orbit.", "km/s", (-600, 600)
    )
    known_radial_velocity_error: float = setting(1.0, "Its error", "One sigma.", "km/s", (0.01, 50))

    def idle_settings(self) -> dict[str, str]:
        """Name the settings of this group that others leave with no effect, and say when each would have one."""
        is_known = self.known_radial_velocity is not None
        return {} if is_known else {"known_radial_velocity_error": "with a known_radial_velocity"}


@dataclass(frozen=True)
class Views(SettingGroup):
    """The settings that say which columns to show. Each takes columns' names, or expressions of them."""

    colour_by: str = setting("", "Colour by", "A column, in place of the probability: RV, or log period.")
    plots: str = setting("", "Views", "Further views, with ; between them: period vs G - Ks; RV for a histogram.")
    table_columns: str = setting("", "Table", "The columns of the page's table, with ; between them.")


DRAWING_SETTINGS = ("colour", "absolute_magnitude")
