"""Work out from their names which of a table's columns holds which Gaia quantity."""

import re
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from mlmoc_core.gaia.joined import SPECTROSCOPIC
from mlmoc_core.gaia.stars import KINEMATICS, REQUIRED, UNITS
from mlmoc_core.support.errors import ColumnError


def _errors_of(*names: str) -> tuple[str, ...]:
    forms = ("e_{}", "{}_error", "{}_err", "err_{}", "error_{}", "sigma_{}", "{}_sigma", "{}_unc")
    return tuple(form.format(name) for name in names for form in forms)


def _ids_of(*releases: str) -> tuple[str, ...]:
    forms = ("Gaia{}", "gaia_{}_source_id", "{}_source_id", "source_id_{}", "gaia_{}_id")
    return tuple(form.format(release) for release in releases for form in forms)


# Gaia's names for a radial velocity, and then those of VizieR, Gaia-ESO, APOGEE, GALAH and RAVE.
_VELOCITIES = ("RV", "dr2_radial_velocity", "RVDR2", "HRV", "VRAD", "VHELIO_AVG", "Vhelio", "rv_galah", "hrv_sparv")
# Other names for each column, best first. Letter case and punctuation do not count.
_ALIASES: dict[str, tuple[str, ...]] = {
    "source_id": ("Source", *_ids_of("DR4", "DR3", "EDR3"), "gaia_id", "gaia_source_id", *_ids_of("DR2")),
    "designation": ("DR3Name", "EDR3Name", "DR2Name"),
    # The J2000 columns are at epoch 2000 or come from another catalogue, so they are the last choice.
    "ra": ("RA_ICRS", "RAdeg", "right_ascension", "RAJ2000"),
    "dec": ("DE_ICRS", "DEC_ICRS", "DEdeg", "dec_deg", "DE", "declination", "DEJ2000", "DECJ2000"),
    "parallax": ("Plx", "parallax_mas"),
    "pmra": ("pm_ra_cosdec", "pmra_mas_yr"),
    "pmdec": ("pmDE", "pmdec_mas_yr"),
    "parallax_error": _errors_of("Plx", "parallax"),
    "pmra_error": _errors_of("pmRA"),
    "pmdec_error": _errors_of("pmDE", "pmdec"),
    "parallax_pmra_corr": ("PlxpmRAcor",),
    "parallax_pmdec_corr": ("PlxpmDEcor",),
    "pmra_pmdec_corr": ("pmRApmDEcor",),
    "phot_g_mean_mag": ("Gmag", "Gaia_G", "Gaia_Gmag", "phot_g_mag", "mag_G", "G"),
    "phot_bp_mean_mag": ("BPmag", "G_BP", "G_BPmag", "Gaia_BP", "Gaia_BPmag", "phot_bp_mag", "mag_BP", "BP"),
    "phot_rp_mean_mag": ("RPmag", "G_RP", "G_RPmag", "Gaia_RP", "Gaia_RPmag", "phot_rp_mag", "mag_RP", "RP"),
    "bp_rp": ("G_BP-G_RP", "BPmag-RPmag", "BP-RP_mag"),
    "phot_g_mean_mag_error": _errors_of("Gmag", "G"),
    "phot_g_mean_flux": ("FG",),
    "phot_g_mean_flux_error": ("e_FG",),
    "phot_g_mean_flux_over_error": ("RFG",),
    "radial_velocity": _VELOCITIES,
    "radial_velocity_error": (*_errors_of("RV", "radial_velocity", *_VELOCITIES[1:]), "VERR"),
    "fe_h": (),
    "fe_h_error": _errors_of("fe_h"),
    "rv_template_teff": ("Tefftemp", "RVtempTeff"),
    "grvs_mag": ("GRVSmag",),
    "astrometric_params_solved": ("astrometric_params", "Solved"),
    "nu_eff_used_in_astrometry": ("nueff",),
    "pseudocolour": ("pscol",),
    "r_med_geo": ("rgeo", "r_est"),
}
MAPPABLE = ("source_id", "designation", *UNITS)
# In a table of Gaia's, VizieR's [Fe/H] is from the colours, and is often off by 0.3 dex. So a field's must be named.
_TAKEN_UNASKED = tuple(name for name in MAPPABLE if not name.startswith("fe_h"))

# Two rival columns for one of these would give two different member lists.
_DECISIVE = (*KINEMATICS, "phot_g_mean_mag")
# Other surveys have a g band too, so these names yield to any other.
_UNSURE = {"g", "magg"}
# A unit in brackets ends a name. An abundance, such as [Fe/H], is no unit.
_BRACKETED_END = re.compile(r"\s*[(\[](?!(?i:\w+/(?:H|Fe))\])([^()\[\]]*)[)\]]$")


def plain_name(name: str) -> str:
    """Strip a column's name of its letter case, its punctuation and any unit in brackets."""
    return re.sub(r"[^a-z0-9]", "", _BRACKETED_END.sub("", name.strip()).lower())


_KNOWN = {
    plain_name(alias): (name, rank)
    for name in MAPPABLE
    for rank, alias in reversed(list(enumerate((name, *_ALIASES.get(name, ())))))
}


def gaia_names(names: Iterable[str]) -> set[str]:
    """Give the Gaia quantities that these column names stand for."""
    return {_KNOWN[plain][0] for plain in map(plain_name, names) if plain in _KNOWN}


def units_in_names(names: Iterable[str]) -> dict[str, str]:
    """Read the unit from each column name that has one, such as ``pmra [mas/yr]``."""
    ends = {name: _BRACKETED_END.search(name) for name in names}
    return {name: end[1] for name, end in ends.items() if end and end[1] and not end[1].isdigit()}


def error_column_of(column: str, available: Iterable[str]) -> str | None:
    """Find the column that is named as the error of another, such as e_RV beside RV."""
    wanted = set(map(plain_name, _errors_of(plain_name(column))))
    return next((other for other in available if other != column and plain_name(other) in wanted), None)


def match_columns(
    frame: pd.DataFrame,
    given: Mapping[str, str] | None = None,
    required: Iterable[str] = REQUIRED,
    among: Collection[str] = _TAKEN_UNASKED,
) -> dict[str, str]:
    """Find the frame's column for each Gaia name ``among`` these. ``given`` overrides the names, and "" means none."""
    available = list(frame.columns)
    given = {name: _given_column(name, column, available) for name, column in (given or {}).items()}
    chosen = {name: column for name, column in given.items() if column}
    rivals: dict[str, list[tuple[int, bool, str]]] = {}
    for column in available:
        name, rank = _KNOWN.get(plain_name(column), ("", 0))
        if name in among and name not in given and column not in chosen.values():
            rivals.setdefault(name, []).append((rank, column != name, column))

    ambiguous = []
    for name, found in rivals.items():
        best, *others = [column for *_, column in sorted(found) if frame[column].notna().any()] or [found[0][-1]]
        others = [other for other in others if plain_name(other) not in _UNSURE - {plain_name(best)}]
        if name in _DECISIVE and any(not frame[best].equals(frame[other]) for other in others):
            ambiguous.append((name, [best, *others]))
        else:
            chosen[name] = best
    for name in SPECTROSCOPIC.keys() & chosen.keys():  # a table may have those of several surveys
        if f"{name}_error" not in given and (error := error_column_of(chosen[name], available)):
            chosen[f"{name}_error"] = error
    if ambiguous:
        name, columns = ambiguous[0]
        message = f"The columns {' and '.join(columns)} could each be {name}, and they differ."
        raise ColumnError(message, available, chosen)
    if missing := [name for name in required if name not in chosen]:
        shown = ", ".join(column[:40] for column in available[:12]) + (", …" if len(available) > 12 else "")
        raise ColumnError(f"It has no column for {', '.join(missing)}. Its columns are: {shown}.", available, chosen)
    if len(set(chosen.values())) < len(chosen):
        raise ColumnError("One column is named for two different quantities.", available, chosen)
    return chosen


def _given_column(name: str, column: str, available: list[str]) -> str:
    if name not in MAPPABLE:
        raise ColumnError(f"{name!r} is not a quantity that mlmoc reads. It reads: {', '.join(MAPPABLE)}.", available)
    if not column:
        return ""
    found = [column] if column in available else [other for other in available if other.lower() == column.lower()]
    if len(found) != 1:
        raise ColumnError(f"It has no column {column!r} to use as {name}.", available)
    return found[0]
