"""The size of the list, and its mean position, motion and parallax, as quantities."""

from collections.abc import Iterator

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.quantities.quantity import Quantity
from mlmoc_core.analysis.study import Study
from mlmoc_core.gaia.stars import KINEMATICS, UNITS

# Gaia's systematic errors leave no meaning in a fourth decimal.
_DECIMALS = 3


def _how(study: Study) -> str:
    text = (
        f"The centre is from mean shift, and mean values are weighted averages over the {len(study.means.rows):,} most"
        " reliable members."
    )
    release = study.result.release
    if release.floors_borrowed_from:
        text += f" Their systematic errors are borrowed from {release.floors_borrowed_from} ({release.floor_citation})."
    return text


def _n_edited(study: Study, which: int) -> int | None:
    edited = study.result.edited_rows
    return len(edited[which]) if any(map(len, edited)) else None


def _mean(axis: int, name: str) -> Quantity:
    is_parallax = name == "parallax"

    def measure(study: Study) -> Estimate:
        release = study.result.release
        floor = release.parallax_floor_mas if is_parallax else release.pm_floor_mas_yr
        return Estimate(study.means.mean[axis], error=study.means.error[axis], systematic=floor)

    systematic_key = "parallax_systematic_error" if is_parallax else "pm_systematic_error"
    return Quantity(name, f"Mean {name}", UNITS[name], measure, "error", _DECIMALS, systematic_key, in_headline=True)


def _median_and_spread(axis: int, name: str) -> Iterator[Quantity]:
    yield Quantity(f"{name}_median", f"Median {name}", UNITS[name], lambda s: s.means.median[axis], decimals=_DECIMALS)
    yield Quantity(
        f"{name}_dispersion", f"Spread of {name}", UNITS[name], lambda s: s.means.dispersion[axis], decimals=_DECIMALS
    )


QUANTITIES = (
    Quantity("n_members", "Members", "", lambda s: s.result.n_members),
    Quantity("n_added", "Added by hand", "", lambda s: _n_edited(s, 0)),
    Quantity("n_removed", "Removed by hand", "", lambda s: _n_edited(s, 1)),
    Quantity("ra", "Centre, RA", "deg", lambda s: s.means.centre.ra_deg, decimals=_DECIMALS, methods_text=_how),
    Quantity("dec", "Centre, Dec", "deg", lambda s: s.means.centre.dec_deg, decimals=_DECIMALS),
    *(_mean(axis, name) for axis, name in enumerate(KINEMATICS)),
    *(each for axis, name in enumerate(KINEMATICS) for each in _median_and_spread(axis, name)),
    Quantity("n_reliable", "Members in the means", "", lambda s: len(s.means.rows), in_tables=False),
)
