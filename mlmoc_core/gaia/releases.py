"""What differs between Gaia data releases."""

from dataclasses import dataclass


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


_DR2_EXTRAS = (("gaiadr2.ruwe", "ruwe"), ("external.gaiadr2_geometric_distance", "r_est"))
_DR3_EXTRAS = (("external.gaiaedr3_distance", "r_med_geo"),)
RELEASES = {
    "DR3": Release("gaiadr3.gaia_source", _DR3_EXTRAS, 2016.0, -0.017, 0.010, 0.025, True),
    "EDR3": Release("gaiaedr3.gaia_source", _DR3_EXTRAS, 2016.0, -0.017, 0.010, 0.025, True),
    "DR2": Release("gaiadr2.gaia_source", _DR2_EXTRAS, 2015.5, -0.029, 0.043, 0.066),
}
DEFAULT_RELEASE = "DR3"
# Simulated stars have no zero point and no systematic errors.
IDEAL = Release("", (), 2016.0, 0.0, 0.0, 0.0)
