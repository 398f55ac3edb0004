"""What differs between Gaia data releases."""

from dataclasses import dataclass, replace

from mlmoc_core.support.citations import Citation

MISSION = Citation("Gaia Collaboration 2016", "A&A, 595, A1 (the mission)")


@dataclass(frozen=True)
class Release:
    """Archive tables and calibration constants.

    Attributes
    ----------
    extra_tables
        Tables to join on source_id where a server has them, with the column to take from each.
    parallax_zero_point_mas
        The mean over quasars (Lindegren et al. 2018, 2021).
    parallax_floor_mas, pm_floor_mas_yr
        Errors that do not average away within a cluster (Lindegren et al. 2018; Vasiliev & Baumgardt 2021).
    """

    table: str
    extra_tables: tuple[tuple[str, str], ...]
    epoch_yr: float
    parallax_zero_point_mas: float
    parallax_floor_mas: float
    pm_floor_mas_yr: float
    has_zero_point_model: bool = False
    citation: Citation | None = None
    zero_point_citation: Citation | None = None
    floor_citation: Citation | None = None
    distance_citation: Citation | None = None


_DR2_ASTROMETRY = Citation("Lindegren et al. 2018", "A&A, 616, A2 (DR2 astrometry)")
_DR2 = Release(
    table="gaiadr2.gaia_source",
    extra_tables=(("gaiadr2.ruwe", "ruwe"), ("external.gaiadr2_geometric_distance", "r_est")),
    epoch_yr=2015.5,
    parallax_zero_point_mas=-0.029,
    parallax_floor_mas=0.043,
    pm_floor_mas_yr=0.066,
    citation=Citation("Gaia Collaboration 2018", "A&A, 616, A1 (DR2)"),
    zero_point_citation=_DR2_ASTROMETRY,
    floor_citation=_DR2_ASTROMETRY,
    distance_citation=Citation("Bailer-Jones et al. 2018", "AJ, 156, 58 (distances)"),
)
_EDR3 = Release(
    table="gaiaedr3.gaia_source",
    extra_tables=(("external.gaiaedr3_distance", "r_med_geo"),),
    epoch_yr=2016.0,
    parallax_zero_point_mas=-0.017,
    parallax_floor_mas=0.010,
    pm_floor_mas_yr=0.025,
    has_zero_point_model=True,
    citation=Citation("Gaia Collaboration 2021", "A&A, 649, A1 (EDR3)"),
    zero_point_citation=Citation("Lindegren et al. 2021", "A&A, 649, A4 (parallax zero point)"),
    floor_citation=Citation("Vasiliev & Baumgardt 2021", "MNRAS, 505, 5978 (systematic floors)"),
    distance_citation=Citation("Bailer-Jones et al. 2021", "AJ, 161, 147 (distances)"),
)
# DR3 has the astrometry and photometry of EDR3.
_DR3 = replace(_EDR3, table="gaiadr3.gaia_source", citation=Citation("Gaia Collaboration 2023", "A&A, 674, A1 (DR3)"))
RELEASES = {"DR3": _DR3, "EDR3": _EDR3, "DR2": _DR2}
DEFAULT_RELEASE = "DR3"
# Simulated stars have no zero point and no systematic errors.
IDEAL = Release("", (), 2016.0, 0.0, 0.0, 0.0)
