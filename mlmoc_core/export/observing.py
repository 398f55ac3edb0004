"""Some stars as a list of targets for a telescope: where each will be, and whether another star is close."""

import datetime

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.meanings import own_meanings
from mlmoc_core.export.members import Export
from mlmoc_core.gaia.stars import UNITS, Stars
from mlmoc_core.io.formats.writers import provenance
from mlmoc_core.io.meanings import (
    GAIA_MEANINGS,
    J2000_EPOCH_YR,
    Annotations,
    Meaning,
    input_meanings,
    position_epoch_yr,
    with_main,
)
from mlmoc_core.pipeline.result import Result
from mlmoc_core.sky.geometry import ARCSEC_PER_RAD, ra_dec_deg
from mlmoc_core.support.errors import MlmocError

# A neighbour can spill into a fibre or a slit from this near, and matters if it is less than this much fainter.
NEIGHBOUR_ARCSEC, NEIGHBOUR_MAG = 5.0, 2.0
_MOST_NEIGHBOURS = 12
# Gaia's motions hold as straight lines over these years.
_YEARS = (1900, 2100)
_J2000, _DAYS_PER_YR = datetime.date(2000, 1, 1), 365.25
_COPIED = ("pmra", "pmdec", "parallax", "phot_g_mean_mag", "bp_rp")
_MEANINGS = {
    "ra_hms": Meaning("", "The same right ascension, in hours"),
    "dec_dms": Meaning("", "The same declination, in sexagesimal degrees"),
    "epoch_yr": Meaning("time.epoch", "The Julian year of the position; the input's for a star with no motion"),
    "bright_neighbour": Meaning(
        "meta.code",
        f"True if a star within {NEIGHBOUR_ARCSEC:g} arcsec is less than {NEIGHBOUR_MAG:g} mag fainter; empty if the"
        " input is so cut that it could lack one",
    ),
    "neighbour_arcsec": Meaning("pos.angDistance", "The angle to the brightest such neighbour"),
    "neighbour_g_mag": Meaning("phot.mag;em.opt", "The G of that neighbour"),
}
_UNITS = UNITS | {"epoch_yr": "yr", "neighbour_arcsec": "arcsec", "neighbour_g_mag": "mag"}


def target_list(
    subject: Result | Study, rows: ArrayLike | None = None, date: str | datetime.date | None = None
) -> Export:
    """List some stars for observing, brightest first, with positions moved to a date and a flag for a bright neighbour.

    Parameters
    ----------
    subject : Result or Study
    rows : numpy.ndarray, optional
        Row numbers in the input, as `select` gives them. By default the members.
    date : str or datetime.date, optional
        Such as ``"2027-03-14"``. By default it is today.

    Returns
    -------
    Export
        Its ``frame`` is the table, and its ``write(path)`` writes that.
    """
    study, epoch_yr = Study.of(subject), epoch_of(date)
    result, stars = study.result, study.result.stars
    own_yr, rows = (
        position_epoch_yr(stars, result.release),
        result.member_rows if rows is None else stars.rows_from(rows),
    )
    rows = rows[np.isfinite(stars["ra"][rows] + stars["dec"][rows])]
    rows = rows[np.argsort(stars["phot_g_mean_mag"][rows], kind="stable")]
    ra_deg, dec_deg = ra_dec_deg(stars.directions(rows, epoch_yr - own_yr))
    columns = {} if stars.source_id is None else {"source_id": stars.source_id.array[rows]}
    columns |= {"ra": ra_deg, "dec": dec_deg, **_sexagesimal(ra_deg, dec_deg)}
    columns["epoch_yr"] = np.where(np.isnan(stars["pmra"][rows] + stars["pmdec"][rows]), own_yr, epoch_yr)
    columns |= {name: stars[name][rows] for name in _COPIED}
    columns |= {"probability": result.probability[rows], "member": result.member[rows]}
    columns |= _neighbours(stars, rows, epoch_yr - own_yr, is_whole_field=result.method_class.searches)
    meanings, of_input = GAIA_MEANINGS | own_meanings(result.method_class) | _MEANINGS, input_meanings(stars)
    units = dict(_UNITS)
    for name in (name for each in stars.joins for name in each.names.values()):
        key = f"{name}_input" if name in columns else name
        columns[key], meanings[key] = stars.table[name].array[rows], of_input[name]
        units[key] = stars.table_units.get(name, "")
    meanings = with_main({name: meanings[name] for name in columns}, {name: name for name in columns})
    annotations = Annotations(study.file_stem, f"Targets in {study.title}", epoch_yr, meanings)
    return Export(
        pd.DataFrame(columns), {name: units.get(name, "") for name in columns}, provenance(stars), annotations
    )


def epoch_of(date: str | datetime.date | None) -> float:
    """Give the Julian year of a date, or of today."""
    try:
        day = datetime.date.fromisoformat(str(date or datetime.date.today()).strip()[:10])
    except ValueError:
        raise MlmocError(f"{str(date)[:40]!r} is not a date. Write it as 2027-03-14.") from None
    if not _YEARS[0] <= day.year <= _YEARS[1]:
        raise MlmocError(f"The date of the positions lies between the years {_YEARS[0]} and {_YEARS[1]}.")
    return round(J2000_EPOCH_YR + (day - _J2000).days / _DAYS_PER_YR, 3)


def _sexagesimal(ra_deg: np.ndarray, dec_deg: np.ndarray) -> dict[str, ArrayLike]:
    from astropy.coordinates import Angle  # slow to load

    ra = Angle(ra_deg, "deg").to_string("hourangle", sep=":", pad=True, precision=3)
    dec = Angle(dec_deg, "deg").to_string("deg", sep=":", pad=True, precision=2, alwayssign=True)
    return {"ra_hms": pd.array(ra, "str"), "dec_dms": pd.array(dec, "str")}


def _neighbours(stars: Stars, rows: np.ndarray, years: float, is_whole_field: bool) -> dict[str, ArrayLike]:
    """Find each row's brightest close neighbour. Finding none proves nothing where the input has lost stars."""
    g_mag, others = stars["phot_g_mean_mag"], np.flatnonzero(np.isfinite(stars["ra"] + stars["dec"]) & ~stars.repeated)
    reach_rad, tree = NEIGHBOUR_ARCSEC / ARCSEC_PER_RAD, KDTree(stars.directions(others, years), balanced_tree=False)
    apart_rad, near = tree.query(stars.directions(rows, years), _MOST_NEIGHBOURS, distance_upper_bound=reach_rad)
    near_mag = np.r_[g_mag[others], np.nan][near]
    near_mag = np.where((apart_rad > 0) & (near_mag < g_mag[rows, None] + NEIGHBOUR_MAG), near_mag, np.inf)
    brightest = np.arange(len(rows)), near_mag.argmin(axis=1)
    has_one, selection = np.isfinite(near_mag[brightest]), stars.selection
    is_sure = is_whole_field and not selection.has_lost_bright_stars
    is_sure &= g_mag[rows] + NEIGHBOUR_MAG <= selection.g_mag.allowed[1]
    return {
        "bright_neighbour": pd.arrays.BooleanArray(has_one, ~has_one & ~is_sure),
        "neighbour_arcsec": np.where(has_one, ARCSEC_PER_RAD * apart_rad[brightest], np.nan).round(2),
        "neighbour_g_mag": np.where(has_one, near_mag[brightest], np.nan),
    }
