"""A request to the Gaia archive, and its ADQL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from mlmoc_core.gaia.releases import DEFAULT_RELEASE, RELEASES
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError

MAX_RADIUS_DEG = 45.0

# Those that the table has are fetched.
COLUMNS = (
    "source_id", "ref_epoch", "ra", "dec", "parallax", "parallax_error", "pmra", "pmra_error", "pmdec", "pmdec_error",
    "parallax_pmra_corr", "parallax_pmdec_corr", "pmra_pmdec_corr", "ruwe", "phot_g_mean_mag", "phot_bp_mean_mag",
    "phot_rp_mean_mag", "bp_rp", "phot_g_mean_flux", "phot_g_mean_flux_error", "phot_g_mean_flux_over_error",
    "phot_bp_mean_flux_over_error", "phot_rp_mean_flux_over_error", "radial_velocity", "radial_velocity_error",
    "dr2_radial_velocity", "dr2_radial_velocity_error", "astrometric_params_solved", "nu_eff_used_in_astrometry",
    "pseudocolour",
)  # fmt: skip


_CONDITIONS = {
    "max_g_mag": ("phot_g_mean_mag", "g.phot_g_mean_mag < {!r}"),
    "min_parallax_mas": ("parallax", "g.parallax > {!r}"),
    "max_parallax_mas": ("parallax", "g.parallax < {!r}"),
    "min_parallax_over_error": ("parallax_error", "g.parallax > {!r} * g.parallax_error"),
    "max_ruwe": ("ruwe", "ruwe < {!r}"),
}


@dataclass(frozen=True)
class Cone:
    """Only checked numbers and a checked table name reach the query.

    Attributes
    ----------
    release
        "DR3", "EDR3", "DR2", or the name of a table with Gaia's column names.
    may_shrink
        The radius is mlmoc's own choice, to be reduced if the cone holds too many stars.
    """

    centre: SkyPoint
    radius_deg: float
    release: str = DEFAULT_RELEASE
    cuts: QueryCuts = field(default_factory=QueryCuts)
    may_shrink: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.radius_deg <= MAX_RADIUS_DEG:
            raise MlmocError(f"The radius must be above 0 and at most {MAX_RADIUS_DEG:g} degrees.")
        if self.release.upper() in RELEASES:
            object.__setattr__(self, "release", self.release.upper())
        elif not re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*){1,2}", self.release, re.ASCII):
            choices = ", ".join(RELEASES)
            raise MlmocError(f"The release must be {choices} or a table's name, such as gaiadr3.gaia_source_lite.")

    @property
    def table(self) -> str:
        return RELEASES[self.release].table if self.release in RELEASES else self.release

    @property
    def extra_tables(self) -> tuple[tuple[str, str], ...]:
        return RELEASES[self.release].extra_tables if self.release in RELEASES else ()

    @property
    def cut_columns(self) -> set[str]:
        return {_CONDITIONS[name][0] for name, value in vars(self.cuts).items() if value is not None}

    def adql(self, columns: Sequence[str] | None, extras: Sequence[tuple[str, str]]) -> str:
        """The query for these columns and joined tables or, with None, for the number of rows."""
        if columns is None:
            select, extras = ["COUNT(*) AS n_rows"], [extra for extra in extras if extra[1] in self.cut_columns]
        else:
            select = [*(f"g.{name}" for name in columns), *(f"x{n}.{name}" for n, (_, name) in enumerate(extras))]
        joins = (
            f"LEFT OUTER JOIN {table} AS x{n} ON x{n}.source_id = g.source_id" for n, (table, _) in enumerate(extras)
        )
        circle = ", ".join(repr(float(value)) for value in (self.centre.ra_deg, self.centre.dec_deg, self.radius_deg))
        cuts = (_CONDITIONS[name][1].format(value) for name, value in vars(self.cuts).items() if value is not None)
        return "\n".join(
            [
                f"SELECT {', '.join(select)}",
                f"FROM {self.table} AS g",
                *joins,
                f"WHERE 1 = CONTAINS(POINT('ICRS', g.ra, g.dec), CIRCLE('ICRS', {circle}))",
                *(f"AND {cut}" for cut in cuts),
            ]
        )
