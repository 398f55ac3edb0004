"""A request to the Gaia archive, and its ADQL."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mlmoc_core.gaia.releases import DEFAULT_RELEASE, RELEASES
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError

MAX_RADIUS_DEG = 45.0

# Whichever of these columns the table has are fetched, so one that a release renames is here under each name.
COLUMNS = (
    "source_id", "ref_epoch", "ra", "dec", "parallax", "parallax_error", "pmra", "pmra_error", "pmdec", "pmdec_error",
    "parallax_pmra_corr", "parallax_pmdec_corr", "pmra_pmdec_corr", "ruwe", "phot_g_mean_mag", "phot_bp_mean_mag",
    "phot_rp_mean_mag", "bp_rp", "phot_g_mean_flux", "phot_g_mean_flux_error", "phot_g_mean_flux_over_error",
    "phot_bp_mean_flux_over_error", "phot_rp_mean_flux_over_error", "radial_velocity", "radial_velocity_error",
    "dr2_radial_velocity", "dr2_radial_velocity_error", "astrometric_params_solved", "nu_eff_used_in_astrometry",
    "pseudocolour", "astrometric_params", "tentative_parallax_bias", "rv_template_teff", "grvs_mag",
)  # fmt: skip

# Each cut has a column, and a condition in ADQL.
_CONDITIONS = {
    "max_g_mag": ("phot_g_mean_mag", "{column} < {value}"),
    "min_parallax_mas": ("parallax", "{column} > {value}"),
    "max_parallax_mas": ("parallax", "{column} < {value}"),
    "min_parallax_over_error": ("parallax_error", "g.parallax > {value} * {column}"),
    "max_ruwe": ("ruwe", "{column} < {value}"),
}


def adql_number(value: float) -> str:
    """Write a number for ADQL with every digit and no exponent, as AIP's parser rejects 1e-05."""
    return np.format_float_positional(float(value), trim="0")


@dataclass(frozen=True)
class Cone:
    """A cone of a Gaia release, with cuts. Only checked numbers and a checked table name reach its query.

    Attributes
    ----------
    release
        "DR3", "EDR3", "DR2", "DR4", or the name of a table with Gaia's column names.
    may_shrink
        The radius is mlmoc's own choice, to be reduced if the cone holds too many stars.
    """

    centre: SkyPoint
    radius_deg: float
    release: str = DEFAULT_RELEASE
    cuts: QueryCuts = field(default_factory=QueryCuts)
    may_shrink: bool = False
    widest_deg = MAX_RADIUS_DEG

    def __post_init__(self) -> None:
        if not 0 < self.radius_deg <= self.widest_deg:
            raise MlmocError(f"The radius must be above 0 and at most {self.widest_deg:g} degrees.")
        if self.release.upper() in RELEASES:
            object.__setattr__(self, "release", self.release.upper())
        elif not re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*){1,2}", self.release, re.ASCII):
            choices = ", ".join(RELEASES)
            raise MlmocError(f"The release must be {choices} or a table's name, such as gaiadr3.gaia_source_lite.")

    @property
    def table(self) -> str:
        return RELEASES[self.release].table if self.release in RELEASES else self.release

    @property
    def extra_columns(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        return RELEASES[self.release].extra_columns if self.release in RELEASES else ()

    @property
    def cut_columns(self) -> set[str]:
        return {_CONDITIONS[name][0] for name, value in vars(self.cuts).items() if value is not None}

    def conditions(self) -> list[str]:
        """Write the conditions that say where the stars are."""
        circle = ", ".join(map(adql_number, (self.centre.ra_deg, self.centre.dec_deg, self.radius_deg)))
        return [f"1 = CONTAINS(POINT('ICRS', g.ra, g.dec), CIRCLE('ICRS', {circle}))"]

    def adql(self, columns: Sequence[str] | None, joined: Mapping[str, str]) -> str:
        """Write the query for these columns or, with None, for the number of rows.

        ``joined`` gives the table of each further column. Every column is named with its table, as AIP requires.
        """
        if columns is None:
            joined = {column: table for column, table in joined.items() if column in self.cut_columns}
        aliases = {column: f"x{number}" for number, column in enumerate(joined)}

        def qualified(column: str) -> str:
            return f"{aliases.get(column, 'g')}.{column}"

        select = "COUNT(*) AS n_rows" if columns is None else ", ".join(map(qualified, [*columns, *joined]))
        lines = [f"SELECT {select}", f"FROM {self.table} AS g"]
        for column, alias in aliases.items():
            lines.append(f"LEFT OUTER JOIN {joined[column]} AS {alias} ON {alias}.source_id = g.source_id")
        lines.append("WHERE " + "\nAND ".join(self.conditions()))
        for name, value in vars(self.cuts).items():
            if value is not None:
                column, condition = _CONDITIONS[name]
                lines.append("AND " + condition.format(column=qualified(column), value=adql_number(value)))
        return "\n".join(lines)


@dataclass(frozen=True)
class Rectangle(Cone):
    """The part of a cone within ranges of RA and Dec. The high ends are left out, so that two share no star."""

    ra_range_deg: tuple[float, float] = (0, 360)
    dec_range_deg: tuple[float, float] = (-90, 91)

    def adql(self, columns: Sequence[str] | None, joined: Mapping[str, str]) -> str:
        ranges = zip(("ra", "dec"), (self.ra_range_deg, self.dec_range_deg), strict=True)
        lines = (
            f"AND g.{name} >= {adql_number(low)} AND g.{name} < {adql_number(high)}" for name, (low, high) in ranges
        )
        return "\n".join([super().adql(columns, joined), *lines])
