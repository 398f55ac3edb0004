"""What differs between Gaia data releases."""

from dataclasses import dataclass, replace

from mlmoc_core.support.citations import Citation

MISSION = Citation("Gaia Collaboration 2016", "A&A, 595, A1 (the mission)")


@dataclass(frozen=True)
class Release:
    """One Gaia data release: its tables in the archive, and its calibration constants.

    Attributes
    ----------
    extra_columns
        Columns that are kept in other tables, to be joined on source_id, each with every name that a server has for
        its table.
    passbands
        The release that defined the G, BP and RP of this one's magnitudes.
    parallax_zero_point_mas
        The mean over quasars (Lindegren et al. 2018, 2021).
    parallax_floor_mas, pm_floor_mas_yr
        Errors that do not average away within a cluster (Lindegren et al. 2018; Vasiliev & Baumgardt 2021).
    has_zero_point_model
        Whether each star's zero point follows from the model of Lindegren et al. (2021).
    parallax_bias_column
        Where the catalogue itself gives each star's zero point.
    floors_borrowed_from
        The release whose floors stand in for this one's. Whatever uses them must say so.
    """

    table: str
    extra_columns: tuple[tuple[str, tuple[str, ...]], ...]
    epoch_yr: float
    parallax_zero_point_mas: float
    parallax_floor_mas: float
    pm_floor_mas_yr: float
    passbands: str = "EDR3"
    has_zero_point_model: bool = False
    parallax_bias_column: str | None = None
    floors_borrowed_from: str | None = None
    citation: Citation | None = None
    zero_point_citation: Citation | None = None
    floor_citation: Citation | None = None
    distance_citation: Citation | None = None


_DR2_ASTROMETRY = Citation("Lindegren et al. 2018", "A&A, 616, A2 (DR2 astrometry)")
_DR2 = Release(
    table="gaiadr2.gaia_source",
    extra_columns=(
        ("ruwe", ("gaiadr2.ruwe",)),
        (
            "r_est",
            (
                "external.gaiadr2_geometric_distance",  # at ESA
                "gaiadr2_complements.geometric_distance",  # at ARI
                "gaiadr2_contrib.geometric_distance",  # at AIP
            ),
        ),
    ),
    epoch_yr=2015.5,
    parallax_zero_point_mas=-0.029,
    parallax_floor_mas=0.043,
    pm_floor_mas_yr=0.066,
    passbands="DR2",
    citation=Citation("Gaia Collaboration 2018", "A&A, 616, A1 (DR2)"),
    zero_point_citation=_DR2_ASTROMETRY,
    floor_citation=_DR2_ASTROMETRY,
    distance_citation=Citation("Bailer-Jones et al. 2018", "AJ, 156, 58 (distances)"),
)
_EDR3 = Release(
    table="gaiaedr3.gaia_source",
    extra_columns=(("r_med_geo", ("external.gaiaedr3_distance", "gaiaedr3_complements.distances")),),  # ESA, ARI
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
# From ESA's draft data model. mlmoc knows of no paper to cite, no mean zero point and no floors for it.
_DR4 = Release(
    table="gaiadr4.gaia_source",
    extra_columns=(),
    epoch_yr=2017.5,
    parallax_zero_point_mas=0.0,
    parallax_floor_mas=_DR3.parallax_floor_mas,
    pm_floor_mas_yr=_DR3.pm_floor_mas_yr,
    passbands="DR4",
    parallax_bias_column="tentative_parallax_bias",
    floors_borrowed_from="DR3",
    floor_citation=_DR3.floor_citation,
)
RELEASES = {"DR3": _DR3, "EDR3": _EDR3, "DR2": _DR2, "DR4": _DR4}
DEFAULT_RELEASE = "DR3"
# Simulated stars have no zero point and no systematic errors.
IDEAL = Release("", (), 2016.0, 0.0, 0.0, 0.0)


def release_or_default(name: str | None) -> Release:
    """Give the release of this name, or the default one where the name is not known."""
    return RELEASES.get(name or "", RELEASES[DEFAULT_RELEASE])
