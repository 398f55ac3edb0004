"""Values as the terminal and the page both print them."""

from mlmoc_core import Result


def mean_values(result: Result) -> list[tuple[str, str, str]]:
    """Label, value and unit of each mean."""
    if (means := result.means) is None:
        return []
    return [
        ("pmra", with_error(means.pmra_mas_yr, means.pmra_error_mas_yr), "mas/yr"),
        ("pmdec", with_error(means.pmdec_mas_yr, means.pmdec_error_mas_yr), "mas/yr"),
        ("Parallax", with_error(means.parallax_mas, means.parallax_error_mas), "mas"),
        ("RA, Dec", f"{means.centre.ra_deg:.3f}, {means.centre.dec_deg:+.3f}", "deg"),
    ]


def with_error(value: float, error: float | None, digits: int = 3) -> str:
    return f"{value:.{digits}f}" + ("" if error is None else f" ± {error:.{digits}f}")
