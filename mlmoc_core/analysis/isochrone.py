"""An isochrone on the colour-magnitude diagram, and the stars that lie off it. It never changes membership."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from mlmoc_core.gaia.constants import EXTINCTION_PER_AV
from mlmoc_core.pipeline.settings import Diagram
from mlmoc_core.models.isochrones import Isochrones, Track
from mlmoc_core.gaia.stars import Stars

_REDDENING_PER_AV = EXTINCTION_PER_AV[1] - EXTINCTION_PER_AV[2]
_EXTINCTIONS_MAG = np.r_[np.arange(0, 1, 0.05), np.arange(1, 5.01, 0.1)]
_COLOURS, _MAGNITUDES = np.arange(-1, 4, 0.02), np.arange(-10, 12, 0.08)
_BLUR_CELLS = (1.5, 1.5)
_STRAY_SHARE = 0.05
# Models of the lower main sequence are too poor, and its stars too many, to help.
_FAINTEST_ABSOLUTE_MAG = 8.0
_MOST_PER_MAG = 60
_FEWEST_STARS = 10
_BINARY_MAG = (0.35, 1.0)


@dataclass(frozen=True, eq=False)
class Overlay:
    """One isochrone of a grid, as it would be seen.

    Attributes
    ----------
    at_edge
        The quantities whose best fit lies on the edge of what was tried, so that the truth may lie beyond.
    blue_stragglers, binaries
        Rows of the members that are candidates.
    """

    track: Track
    extinction_av_mag: float
    distance_pc: float
    at_edge: tuple[str, ...]
    blue_stragglers: np.ndarray
    binaries: np.ndarray

    @property
    def magnitudes(self) -> np.ndarray:
        """G, BP and RP along the track, with NaN where it jumps, as after the helium flash."""
        magnitudes = _apparent(self.track, self.extinction_av_mag, self.distance_pc)
        return np.insert(magnitudes, np.flatnonzero(np.abs(np.diff(magnitudes[0])) > 1.2) + 1, np.nan, axis=1)

    @property
    def warning(self) -> str:
        if not self.at_edge:
            return ""
        quantities = " and ".join(self.at_edge)
        return f"The isochrone fit is on the edge of the grid in {quantities}, so the truth may lie beyond it."


@dataclass(frozen=True, eq=False)
class Start:
    """The best isochrone at the distance from the parallaxes. It is a start for the eye, with no errors."""

    track: Track
    extinction_av_mag: float
    distance_pc: float
    at_edge: tuple[str, ...]


def best_start(colour: np.ndarray, g_mag: np.ndarray, grid: Isochrones, distance_pc: float) -> Start | None:
    """The track and extinction that make the members' colours likeliest, given their magnitudes."""
    absolute_mag = g_mag - _modulus_mag(distance_pc)
    usable = np.isfinite(colour) & (absolute_mag < _FAINTEST_ABSOLUTE_MAG)
    if usable.sum() < _FEWEST_STARS:
        return None
    colour, absolute_mag = colour[usable], absolute_mag[usable]
    _, level, counts = np.unique(np.floor(absolute_mag), return_inverse=True, return_counts=True)
    weights = np.minimum(_MOST_PER_MAG / counts, 1)[level]
    cells = [
        (absolute_mag - EXTINCTION_PER_AV[0] * _EXTINCTIONS_MAG[:, None] - _MAGNITUDES[0]) / 0.08 - 0.5,
        (colour - _REDDENING_PER_AV * _EXTINCTIONS_MAG[:, None] - _COLOURS[0]) / 0.02 - 0.5,
    ]
    scores = np.array(
        [
            np.log(map_coordinates(_colour_chances(t), cells, order=1) + _STRAY_SHARE / 100) @ weights
            for t in grid.tracks
        ]
    )
    best, extinction = np.unravel_index(scores.argmax(), scores.shape)
    track = grid.tracks[best]
    ends = {
        "age": len(grid.log_ages) > 1 and track.log_age in grid.log_ages[[0, -1]],
        "metallicity": len(grid.metallicities) > 1 and track.metallicity in grid.metallicities[[0, -1]],
        "extinction": extinction == len(_EXTINCTIONS_MAG) - 1,
    }
    at_edge = tuple(name for name, is_end in ends.items() if is_end)
    return Start(track, round(float(_EXTINCTIONS_MAG[extinction]), 2), distance_pc, at_edge)


def _colour_chances(track: Track) -> np.ndarray:
    """For each absolute magnitude, the chance of each colour, with a share of binaries above the track."""
    steps = np.linspace(0, len(track.stars_below) - 1, 8 * len(track.stars_below))
    g_mag, bp_mag, rp_mag, below = (
        np.interp(steps, np.arange(len(v)), v) for v in (*track.magnitudes, track.stars_below)
    )
    # The root keeps brief phases from counting for nothing.
    weights = (
        np.sqrt(np.abs(np.gradient(below)) * np.hypot(np.gradient(g_mag), 4 * np.gradient(bp_mag - rp_mag))) + 1e-12
    )
    single = np.histogram2d(g_mag, bp_mag - rp_mag, [_MAGNITUDES, _COLOURS], weights=weights)[0]
    image = gaussian_filter(single + sum(0.04 * np.roll(single, -cells, axis=0) for cells in (3, 5, 7, 9)), _BLUR_CELLS)
    return image / np.maximum(image.sum(axis=1, keepdims=True), 1e-30)


def overlay(stars: Stars, rows: np.ndarray, grid: Isochrones, start: Start, settings: Diagram) -> Overlay:
    """The start, with whatever the user has set in place of its values. Age and metallicity snap to the grid."""

    def given(value: float | None, fitted: float) -> float:
        return fitted if value is None else value

    track = grid.nearest(
        given(settings.log_age, start.track.log_age), given(settings.metallicity, start.track.metallicity)
    )
    extinction_mag = given(settings.extinction_av_mag, start.extinction_av_mag)
    distance_pc = given(settings.isochrone_distance_pc, start.distance_pc)
    set_by_hand = {
        "age": settings.log_age,
        "metallicity": settings.metallicity,
        "extinction": settings.extinction_av_mag,
    }
    at_edge = tuple(name for name in start.at_edge if set_by_hand[name] is None)

    g_mag, bp_mag, rp_mag = _apparent(track, extinction_mag, distance_pc)[:, track.on_main_sequence]
    turn_off = int((bp_mag - rp_mag).argmin())
    track_colour, track_mag = (bp_mag - rp_mag)[turn_off::-1], g_mag[turn_off::-1]
    colour, magnitude = stars["bp_rp"][rows], stars["phot_g_mean_mag"][rows]
    blue = (colour < track_colour[0] - 0.08) & (magnitude < track_mag[0] + 0.5)

    above_mag = np.interp(colour, np.maximum.accumulate(track_colour), track_mag, left=np.nan, right=np.nan) - magnitude
    dwarf = (magnitude > track_mag[0] + 1) & (np.abs(above_mag) < 1.5)
    for level in np.unique(np.floor(magnitude[dwarf])):  # the members' own ridge corrects the model's
        alike = dwarf & (np.floor(magnitude) == level)
        above_mag[alike] -= np.quantile(above_mag[alike], 0.4) if alike.sum() >= _FEWEST_STARS else 0
    binary = dwarf & (above_mag > _BINARY_MAG[0]) & (above_mag < _BINARY_MAG[1])
    return Overlay(track, extinction_mag, distance_pc, at_edge, rows[blue], rows[binary])


def _modulus_mag(distance_pc: float) -> float:
    return float(5 * np.log10(distance_pc / 10))


def _apparent(track: Track, extinction_av_mag: float, distance_pc: float) -> np.ndarray:
    return track.magnitudes + _modulus_mag(distance_pc) + extinction_av_mag * np.array(EXTINCTION_PER_AV)[:, None]
