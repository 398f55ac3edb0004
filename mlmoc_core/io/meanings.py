"""What a table's columns mean, in words for a reader and as UCDs for programs such as Aladin and TOPCAT."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from mlmoc_core.gaia.releases import Release
from mlmoc_core.gaia.stars import Stars

# VizieR carries the positions in its RAJ2000 and _RAJ2000 columns back to this year.
J2000_EPOCH_YR = 2000.0


@dataclass(frozen=True)
class Meaning:
    """A column's meaning, as an IVOA UCD1+ and in words. ``at_epoch`` is set if it refers to the table's epoch."""

    ucd: str
    description: str
    at_epoch: bool = False


@dataclass(frozen=True)
class Annotations:
    """A VOTable's description of itself and its columns. ``epoch_yr`` is the Julian year of its ICRS positions."""

    name: str
    description: str
    epoch_yr: float
    columns: Mapping[str, Meaning]


# By Gaia archive name: the columns that mlmoc reads, and then a few that many files have.
GAIA_MEANINGS = {
    "source_id": Meaning("meta.id", "Source identifier, unique within one release"),
    "designation": Meaning("meta.id", "Source name, with its release"),
    "ra": Meaning("pos.eq.ra", "Right ascension (ICRS)", at_epoch=True),
    "dec": Meaning("pos.eq.dec", "Declination (ICRS)", at_epoch=True),
    "parallax": Meaning("pos.parallax.trig", "Parallax, with no zero-point correction", at_epoch=True),
    "pmra": Meaning("pos.pm;pos.eq.ra", "Proper motion in RA, times cos Dec", at_epoch=True),
    "pmdec": Meaning("pos.pm;pos.eq.dec", "Proper motion in Dec", at_epoch=True),
    "parallax_error": Meaning("stat.error;pos.parallax.trig", "Error of the parallax"),
    "pmra_error": Meaning("stat.error;pos.pm;pos.eq.ra", "Error of the proper motion in RA"),
    "pmdec_error": Meaning("stat.error;pos.pm;pos.eq.dec", "Error of the proper motion in Dec"),
    "parallax_pmra_corr": Meaning("stat.correlation", "Correlation of parallax and proper motion in RA"),
    "parallax_pmdec_corr": Meaning("stat.correlation", "Correlation of parallax and proper motion in Dec"),
    "pmra_pmdec_corr": Meaning("stat.correlation", "Correlation of the two proper motions"),
    "phot_g_mean_mag": Meaning("phot.mag;em.opt", "Gaia G magnitude"),
    "phot_bp_mean_mag": Meaning("phot.mag;em.opt.B", "Gaia BP magnitude"),
    "phot_rp_mean_mag": Meaning("phot.mag;em.opt.R", "Gaia RP magnitude"),
    "bp_rp": Meaning("phot.color;em.opt.B;em.opt.R", "Gaia BP-RP colour"),
    "phot_g_mean_mag_error": Meaning("stat.error;phot.mag;em.opt", "Error of the G magnitude"),
    "phot_g_mean_flux": Meaning("phot.flux;em.opt", "Mean flux in G"),
    "phot_g_mean_flux_error": Meaning("stat.error;phot.flux;em.opt", "Error of the flux in G"),
    "phot_g_mean_flux_over_error": Meaning("stat.snr;phot.flux;em.opt", "Flux in G, over its error"),
    "ruwe": Meaning("stat.fit.goodness", "Renormalised unit weight error"),
    "radial_velocity": Meaning("spect.dopplerVeloc.opt", "Radial velocity", at_epoch=True),
    "radial_velocity_error": Meaning("stat.error;spect.dopplerVeloc.opt", "Error of the radial velocity"),
    "fe_h": Meaning("phys.abund.Fe", "Iron abundance [Fe/H], from a spectrum"),
    "fe_h_error": Meaning("stat.error;phys.abund.Fe", "Error of [Fe/H]"),
    "rv_template_teff": Meaning("phys.temperature.effective", "Temperature of the radial velocity's template"),
    "grvs_mag": Meaning("phot.mag;em.opt.I", "Magnitude in the band of the Radial Velocity Spectrometer"),
    "astrometric_params_solved": Meaning("meta.code", "Which astrometric parameters were solved for, as bits"),
    "nu_eff_used_in_astrometry": Meaning("em.wavenumber", "Effective wavenumber given to the astrometric solution"),
    "pseudocolour": Meaning("em.wavenumber", "Effective wavenumber fitted by the astrometric solution"),
    "tentative_parallax_bias": Meaning("stat.error.sys;pos.parallax.trig", "Bias to subtract from the parallax"),
    "r_med_geo": Meaning("pos.distance", "Geometric distance of Bailer-Jones et al."),
    "ra_error": Meaning("stat.error;pos.eq.ra", "Error of the right ascension, times cos Dec"),
    "dec_error": Meaning("stat.error;pos.eq.dec", "Error of the declination"),
    "pm": Meaning("pos.pm", "Total proper motion"),
    "l": Meaning("pos.galactic.lon", "Galactic longitude"),
    "b": Meaning("pos.galactic.lat", "Galactic latitude"),
}
_UNKNOWN = Meaning("", "A column of the input, unchanged")
_BEST = Meaning("", "The most precise value among the input's and the joined tables', less any offset")


def input_meanings(stars: Stars) -> dict[str, Meaning]:
    """Give the meaning of every column of the input, under its own name there. None of them is marked as main."""
    gaia_name = {column: name for name, column in stars.columns.items()}
    # A column with a Gaia name is something else if the user chose another column for that quantity.
    gaia_name |= {name: name for name in GAIA_MEANINGS if name not in stars.columns and name not in gaia_name}
    meanings = {column: GAIA_MEANINGS.get(gaia_name.get(column, ""), _UNKNOWN) for column in stars.table}
    for column in stars.table.columns.difference(stars.unjoined.table.columns):
        meanings[column] = _BEST
    for each in stars.joins:
        meanings |= dict.fromkeys(each.names.values(), Meaning("", f"From the joined table {each.name}"))
    return meanings


def with_main(meanings: Mapping[str, Meaning], columns: Mapping[str, str]) -> dict[str, Meaning]:
    """Mark one RA, one Dec and one id as those for programs to use. ``columns`` has the column for each Gaia name."""
    main = columns.get("ra"), columns.get("dec"), columns.get("source_id", columns.get("designation"))
    return {name: replace(m, ucd=f"{m.ucd};meta.main") if name in main else m for name, m in meanings.items()}


def position_epoch_yr(stars: Stars, release: Release) -> float:
    """Give the epoch of the positions that mlmoc read: the release's, unless the input's column says J2000."""
    return J2000_EPOCH_YR if "j2000" in stars.columns.get("ra", "").lower() else release.epoch_yr


def field_annotations(stars: Stars, release: Release) -> Annotations:
    """Describe a field, as it was read or fetched, for the head of a VOTable."""
    columns = with_main(input_meanings(stars), stars.columns)
    return Annotations(stars.file_stem, f"The stars of {stars.name}", position_epoch_yr(stars, release), columns)
