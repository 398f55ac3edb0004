"""What to ask the Gaia archive for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mlmoc_core.gaia.releases import DEFAULT_RELEASE
from mlmoc_core.support.declarations import SettingGroup, setting

# In place of a file, this word asks for Hunt & Reffert's tables from VizieR.
VIZIER = "vizier"


@dataclass(frozen=True)
class QueryCuts(SettingGroup):
    """The cuts that the archive applies to a download. None means no cut."""

    max_g_mag: float | None = setting(None, "Faintest G", "Fetch only stars brighter than this G.", "mag", (3, 25))
    min_parallax_mas: float | None = setting(
        None, "Least parallax", "Fetch only stars with a larger parallax.", "mas", (-100, 1000)
    )
    max_parallax_mas: float | None = setting(
        None, "Largest parallax", "Fetch only stars with a smaller parallax.", "mas", (-100, 1000)
    )
    min_parallax_over_error: float | None = setting(
        None, "Least parallax over error", "Fetch only stars with a better parallax.", "", (-100, 1000)
    )
    max_ruwe: float | None = setting(None, "Largest RUWE", "Fetch only stars with a smaller RUWE.", "", (0.5, 100))


@dataclass(frozen=True)
class Request:
    """A request for a field from the Gaia archive.

    Parameters
    ----------
    target : str
        A name, or RA and Dec.
    radius_deg : float, optional
        The radius of the cone, in degrees. By default it is the cluster's usual radius.
    release : str
        ``"DR3"``, ``"EDR3"``, ``"DR2"``, ``"DR4"``, or a table's name.
    cuts : mapping
        Any of ``max_g_mag``, ``min_parallax_mas``, ``max_parallax_mas``, ``min_parallax_over_error`` and ``max_ruwe``.
        They replace the cluster's usual cuts one by one, and None removes one.
    volume : tuple of float, optional
        A cluster's RA, Dec, pmra, pmdec, parallax and radial velocity, as `volume_request` gives them. The stars that
        its tidal tails need are then fetched in place of a cone, and ``target`` only names them.
    """

    target: str
    radius_deg: float | None = None
    release: str = DEFAULT_RELEASE
    cuts: Mapping[str, float | None] = field(default_factory=dict)
    volume: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.volume is not None:  # JSON gives it back as a list
            object.__setattr__(self, "volume", tuple(self.volume))
