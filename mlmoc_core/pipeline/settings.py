"""Every setting, declared once with its unit, bounds and help, for sliders, flags, files and docs.

Settings are grouped by the stage that reads them. Names are unique across groups, so users see one flat list.
"""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import tomli_w

from mlmoc_core.support.declarations import AUTOMATIC, Declaration, Group, Value, setting
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.gaia.releases import RELEASES

FORMAT_VERSION = 1
METHODS = {"error-aware": "Error-aware", "mlmoc": "ML-MOC", "hdbscan": "HDBSCAN"}


@dataclass(frozen=True)
class Method(Group):
    method: str = setting("error-aware", "Method", "How membership is decided.", choices=tuple(METHODS))


@dataclass(frozen=True)
class Search(Group):
    """Where to look for the cluster, and how much evidence to ask for."""

    prior_pmra_mas_yr: float | None = setting(
        None, "Look near pmra", "Take the cluster near this proper motion in RA.", "mas/yr", (-2000, 2000)
    )
    prior_pmdec_mas_yr: float | None = setting(
        None, "Look near pmdec", "Take the cluster near this proper motion in Dec.", "mas/yr", (-2000, 2000)
    )
    prior_parallax_mas: float | None = setting(
        None, "Look near parallax", "Take the cluster near this parallax.", "mas", (-1, 200)
    )
    prior_ra_deg: float | None = setting(None, "Look near RA", "Take the cluster at this RA.", "deg", (0, 360))
    prior_dec_deg: float | None = setting(None, "Look near Dec", "Take the cluster at this Dec.", "deg", (-90, 90))
    search_g_mag: float = setting(
        18.0, "Search limit", "The cluster is looked for among stars brighter than this G.", "mag", (8, 22), 0.25
    )
    min_significance_sigma: float = setting(
        3.0, "Least significance", "With weaker evidence than this, there is no cluster.", "σ", (1, 20), 0.25
    )

    @property
    def pointed(self) -> bool:
        """Whether the user has said where to look."""
        return any(getattr(self, name) is not None for name in _PRIORS)


_PRIORS = ("prior_pmra_mas_yr", "prior_pmdec_mas_yr", "prior_parallax_mas", "prior_ra_deg", "prior_dec_deg")


@dataclass(frozen=True)
class Cuts(Group):
    """The ML-MOC paper's quality cuts (section 3.1)."""

    require_photometry: bool = setting(True, "Need G, BP and RP", "Leave out stars that lack one of the three bands.")
    min_parallax_mas: float = setting(
        0.0, "Least parallax", "Leave out stars with a smaller parallax.", "mas", (-10, 100), 0.1
    )
    max_g_error_mag: float = setting(
        0.005, "Largest error of G", "Leave out stars with noisier photometry.", "mag", (0.0001, 1), 0.001
    )


@dataclass(frozen=True)
class Windows(Group):
    """Which stars around the cluster may be listed."""

    pm_window_mas_yr: float | None = setting(
        None, "Proper-motion window", "Full width of the box around the cluster.", "mas/yr", (0.2, 500), 0.1
    )
    parallax_window_mas: float | None = setting(
        None, "Parallax window", "Full width of the range around the cluster.", "mas", (0.05, 100), 0.05
    )
    max_g_mag: float | None = setting(None, "Magnitude limit", "Fainter stars are left out.", "mag", (6, 23), 0.05)
    radius_arcmin: float | None = setting(
        None, "Radius", "Stars farther from the cluster's centre are left out.", "arcmin", (0.2, 10_800), 0.5
    )


@dataclass(frozen=True)
class Mlmoc(Group):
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


@dataclass(frozen=True)
class Features(Group):
    """What HDBSCAN is given. A change here builds its tree anew."""

    sky_weight: float = setting(
        0.1, "Weight of position", "Against motion and parallax. Zero leaves the sky out.", "", (0, 2), 0.05
    )
    scaling: str = setting(
        "robust",
        "Scaling",
        "robust: medians and quartiles, on a flat map. standard: the paper's means and deviations, on RA and Dec.",
        choices=("robust", "standard"),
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
class Hdbscan(Group):
    """How HDBSCAN finds groups. Only ``min_samples`` builds its tree anew."""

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
class Thresholds(Group):
    """From probabilities to members (section 3.3 of the ML-MOC paper). No change here refits anything."""

    member_probability: float | None = setting(
        None, "Member threshold", "Stars at or above this are members.", "", (0.01, 1)
    )
    moderate_probability: float | None = setting(
        None, "Moderate threshold", "From here up, stars join if their parallax is in the secure range.", "", (0.01, 1)
    )
    secure_probability: float = setting(
        0.8, "Secure threshold", "Stars at or above this set the secure parallax range.", "", (0.01, 1)
    )
    min_strength: float | None = setting(
        None, "Strength threshold", "HDBSCAN's weaker members are left out. Strength is no probability.", "", (0, 1)
    )
    ignore_position: bool = setting(
        False, "Ignore position", "Judge by motion and parallax alone, for tidal tails and escapers."
    )
    use_photometry: bool = setting(
        False, "Use photometry", "Count the colour-magnitude diagram as evidence. It is then no independent check."
    )


@dataclass(frozen=True)
class Edits(Group):
    """Stars moved by hand. Each is named by its source_id or, where it has none, as "RA Dec"."""

    added: tuple[str, ...] = setting((), "Added", "Stars to list as members, whatever the method says.")
    removed: tuple[str, ...] = setting((), "Removed", "Stars to leave out, whatever the method says.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if both := set(self.added) & set(self.removed):
            raise MlmocError(f"The star {min(both)} is both added and removed.")


@dataclass(frozen=True)
class Diagram(Group):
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


_PAPER: dict[str, Value] = {
    "method": "mlmoc", "locator": "knn", "remedies": False,
    "scaling": "standard", "sky_weight": 1, "min_parallax_over_error": 5, "max_ruwe": 1.4, "parallax_from_mas": 1,
    "parallax_to_mas": 4, "min_cluster_size": 80, "min_samples": 20, "selection": "eom", "epsilon": 0,
    "min_strength": 0,
}  # fmt: skip
PRESETS = {"default": {}, "paper": _PAPER}


@dataclass(frozen=True)
class Settings:
    """All settings. Start from ``Settings()`` or ``Settings.preset("paper")``, and change them with `updated`."""

    choice: Method = Method()
    search: Search = Search()
    cuts: Cuts = Cuts()
    windows: Windows = Windows()
    mlmoc: Mlmoc = Mlmoc()
    features: Features = Features()
    hdbscan: Hdbscan = Hdbscan()
    thresholds: Thresholds = Thresholds()
    edits: Edits = Edits()
    diagram: Diagram = Diagram()

    @property
    def uses_photometry(self) -> bool:
        return self.thresholds.use_photometry and self.choice.method == "error-aware"

    @classmethod
    def preset(cls, name: str) -> "Settings":
        """``"default"``, or ``"paper"`` for ML-MOC, or HDBSCAN if that is then chosen, just as worded."""
        if name not in PRESETS:
            raise MlmocError(f"There is no preset {name!r}. Choose {' or '.join(PRESETS)}.")
        return cls().updated(PRESETS[name])

    def updated(self, changes: Mapping[str, object]) -> "Settings":
        """A copy with these settings changed, such as ``{"max_g_mag": 18}``. None or "auto" restores a choice."""
        for name in changes.keys() - DECLARATIONS.keys():
            close = difflib.get_close_matches(name, DECLARATIONS, n=1)
            raise MlmocError(f"There is no setting {name!r}." + (f" Did you mean {close[0]}?" if close else ""))
        groups = {
            key: replace(group, **{name: changes[name] for name in group.declarations() if name in changes})
            for key, group in vars(self).items()
        }
        return Settings(**groups)

    def updated_from_texts(self, texts: Mapping[str, str]) -> "Settings":
        return self.updated({n: DECLARATIONS[n].parsed(t) if n in DECLARATIONS else t for n, t in texts.items()})

    def pointed_at(
        self,
        pmra_mas_yr: float | None = None,
        pmdec_mas_yr: float | None = None,
        parallax_mas: float | None = None,
        ra_deg: float | None = None,
        dec_deg: float | None = None,
    ) -> "Settings":
        """A copy that looks for the cluster near these values, in place of any given before."""
        return self.updated(dict(zip(_PRIORS, (pmra_mas_yr, pmdec_mas_yr, parallax_mas, ra_deg, dec_deg), strict=True)))

    def defaults_of(self, method: str) -> "Settings":
        """A method's default settings, looking where these do."""
        return Settings(choice=Method(method), search=self.search)

    def for_another_field(self) -> "Settings":
        """A copy without the values that suit one cluster alone: where to look, the windows, edits and isochrone."""
        diagram = Diagram(colour=self.diagram.colour, absolute_magnitude=self.diagram.absolute_magnitude)
        return replace(self.pointed_at(), windows=Windows(), edits=Edits(), diagram=diagram)

    def as_dict(self) -> dict[str, Value]:
        return {name: value for group in vars(self).values() for name, value in vars(group).items()}

    def to_toml(self) -> str:
        """Every setting, so that the file keeps its meaning if a default changes."""
        values = {name: AUTOMATIC if value is None else value for name, value in self.as_dict().items()}
        return tomli_w.dumps({"format_version": FORMAT_VERSION, **values})

    def updated_from_toml(self, text: str) -> "Settings":
        """A copy with the settings that a TOML text names."""
        try:
            values = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise MlmocError(f"The settings are not valid TOML: {error}.") from error
        if (version := values.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise MlmocError(f"The settings have format version {version!r}, which this mlmoc cannot read. Upgrade it.")
        return self.updated(values)


DECLARATIONS: dict[str, Declaration] = {
    name: declaration for group in vars(Settings()).values() for name, declaration in group.declarations().items()
}
