"""A cluster's distance from its members' parallaxes."""

from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.gaia.releases import Release
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.pipeline.means import Means
from mlmoc_core.sky.geometry import distance_modulus_mag, unit_vectors

_ECLIPTIC_POLE = unit_vectors(270.0, 66.56071)
# The model of Lindegren et al. (2021) holds in this range of G, for solutions with five and with six parameters.
_MODEL_RANGE_MAG = (6, 21)
_FIVE_PARAMETERS, _SIX_PARAMETERS = 31, 95

# The farthest open clusters are at about 15 kpc, and the Magellanic Clouds at 50 and 60.
_GALAXY_REACH_PC = 25_000
BEYOND_GALAXY = "beyond the Galaxy"
BEYOND_GALAXY_NOTE = (
    f"Its parallax puts it beyond {_GALAXY_REACH_PC / 1000:g} kpc, so it is no open cluster of the Galaxy. It may be a"
    " satellite galaxy, a cluster in one, or a remote globular cluster."
)


@dataclass(frozen=True)
class Distance:
    """A cluster's distance, and the corrected mean parallax that it comes from.

    Attributes
    ----------
    parallax_mas, parallax_error_mas
        The weighted mean after the zero-point correction, and its statistical error.
    zero_point_mas
        The mean zero point that was subtracted: star by star if ``per_star``, and else one constant.
    distance_pc
        The distance, with the systematic floor in its interval. None if the parallax is not above zero.
    bailer_jones_pc
        The mean of the file's own distances, where it has them.
    n_without_own : int
        How many of the stars had no zero point of their own, and took the release's constant.
    is_beyond_galaxy : bool
        Whether even its least distance is beyond any open cluster of the Galaxy.
    """

    parallax_mas: float
    parallax_error_mas: float
    zero_point_mas: float
    per_star: bool
    distance_pc: Estimate | None
    bailer_jones_pc: float | None
    n_without_own: int = 0
    is_beyond_galaxy: bool = False

    @property
    def modulus_mag(self) -> float | None:
        """The distance modulus, which is apparent less absolute magnitude with no allowance for dust."""
        return None if self.distance_pc is None else float(distance_modulus_mag(self.distance_pc.value))

    def known_pc(self) -> Estimate:
        """Give ``distance_pc``, or raise `LeftOut` if there is none."""
        if self.distance_pc is None:
            raise LeftOut("the mean parallax is not above zero")
        return self.distance_pc

    def moved_to(self, distance_pc: Estimate) -> "Distance":
        """Give a copy with a better distance, and the parallax that goes with that. A fixed distance has no error."""
        if distance_pc.is_fixed:
            distance_pc = replace(distance_pc, low=distance_pc.value, high=distance_pc.value)
        return replace(self, parallax_mas=1000 / distance_pc.value, distance_pc=distance_pc)


def cluster_distance(stars: Stars, means: Means, release: Release) -> Distance:
    """Find a cluster's distance from its mean parallax, less the same stars' mean zero point."""
    rows = means.rows
    own_mas = _own_zero_points_mas(stars, rows, release)
    known = np.isfinite(own_mas)
    zero_points_mas = np.where(known, own_mas, release.parallax_zero_point_mas)
    zero_point_mas = float(np.average(zero_points_mas, weights=means.parallax_weights))
    mean_mas, error_mas = means.parallax_mas - zero_point_mas, means.parallax_error_mas

    total_mas, distance_pc = float(np.hypot(error_mas, release.parallax_floor_mas)), None
    if mean_mas > 0:
        farthest_pc = 1000 / (mean_mas - total_mas) if mean_mas > total_mas else None
        reason = (
            "" if farthest_pc else "the mean parallax is smaller than its error, so the distance has no upper bound"
        )
        distance_pc = Estimate(1000 / mean_mas, 1000 / (mean_mas + total_mas), farthest_pc, reason=reason)
    published_pc = stars["r_med_geo"][rows]
    bailer_jones_pc = float(np.nanmean(published_pc)) if np.isfinite(published_pc).any() else None
    per_star, n_without_own = bool(known.any()), int((~known).sum())
    is_beyond = bool(mean_mas + total_mas < 1000 / _GALAXY_REACH_PC)
    return Distance(
        mean_mas, error_mas, zero_point_mas, per_star, distance_pc, bailer_jones_pc, n_without_own, is_beyond
    )


def interval_pc(distance_pc: Estimate) -> tuple[float, float]:
    """Give the nearest and the farthest that a distance may be, or raise `LeftOut` if it has no upper bound."""
    if distance_pc.low is None or distance_pc.high is None:
        raise LeftOut(distance_pc.reason)
    return distance_pc.low, distance_pc.high


def calibration_notes(distance: Distance, release: Release, name: str) -> list[str]:
    """Say which calibrations the release called ``name`` lacks for this distance, and what was done instead."""
    notes, column = [], release.parallax_bias_column
    if column and not distance.per_star:
        notes.append(f"The members have no {column}, so no zero point is applied to their {name} parallaxes.")
    elif column and distance.n_without_own:
        notes.append(f"Members in the means with no {column}, and so no zero point: {distance.n_without_own:,}.")
    if lender := release.floors_borrowed_from:
        notes.append(
            f"mlmoc has no systematic floors for {name}, so the errors use {lender}'s:"
            f" {release.parallax_floor_mas:.3f} mas and {release.pm_floor_mas_yr:.3f} mas/yr."
        )
    return notes


def _own_zero_points_mas(stars: Stars, rows: np.ndarray, release: Release) -> np.ndarray:
    """Give each star's own parallax zero point, from the file or from the release's model, or NaN if it has none."""
    if release.parallax_bias_column:
        return stars[release.parallax_bias_column][rows]
    return _modelled_zero_points_mas(stars, rows) if release.has_zero_point_model else np.full(len(rows), np.nan)


def _modelled_zero_points_mas(stars: Stars, rows: np.ndarray) -> np.ndarray:
    """Give the zero points of Lindegren et al. (2021), with NaN for a star that lacks inputs or is out of range."""
    names = ("phot_g_mean_mag", "nu_eff_used_in_astrometry", "pseudocolour", "astrometric_params_solved")
    g_mag, nu_eff, pseudocolour, solved = (stars[name][rows] for name in names)
    valid = ((solved == _FIVE_PARAMETERS) & np.isfinite(nu_eff)) | (
        (solved == _SIX_PARAMETERS) & np.isfinite(pseudocolour)
    )
    valid &= (g_mag > _MODEL_RANGE_MAG[0]) & (g_mag < _MODEL_RANGE_MAG[1])
    zero_points_mas = np.full(len(rows), np.nan)
    if valid.any():
        latitude_deg = np.degrees(np.arcsin(unit_vectors(*stars.positions_deg(rows)) @ _ECLIPTIC_POLE))
        inputs = (values[valid] for values in (g_mag, nu_eff, pseudocolour, latitude_deg, solved))
        zero_points_mas[valid] = _model().get_zpt(*inputs, _warnings=False)
    return zero_points_mas


@cache
def _model() -> ModuleType:
    from zero_point import zpt

    zpt.load_tables()
    return zpt
