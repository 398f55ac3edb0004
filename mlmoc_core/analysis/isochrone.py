"""An isochrone on the colour-magnitude diagram, and the stars that lie off it. It never changes membership."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.models.extinction import EXTINCTION_LAW, EXTINCTION_PER_AV
from mlmoc_core.models.isochrones import Isochrones, Track
from mlmoc_core.pipeline.groups import Diagram
from mlmoc_core.sky.geometry import distance_modulus_mag
from mlmoc_core.support.citations import Citation

_PARSEC = Citation("Bressan et al. 2012", "MNRAS, 427, 127 (PARSEC)")
ISOCHRONE_CITATIONS = (_PARSEC, EXTINCTION_LAW)

_REDDENING_PER_AV = EXTINCTION_PER_AV[1] - EXTINCTION_PER_AV[2]
_EXTINCTIONS_MAG = np.r_[np.arange(0, 1, 0.05), np.arange(1, 5.01, 0.1)]
# Each isochrone is drawn as an image with these cells, blurred by about the errors of the models.
_COLOUR_CELL_MAG, _MAGNITUDE_CELL_MAG = 0.02, 0.08
_COLOURS, _MAGNITUDES = np.arange(-1, 4, _COLOUR_CELL_MAG), np.arange(-10, 12, _MAGNITUDE_CELL_MAG)
_BLUR_CELLS = (1.5, 1.5)
_POINTS_PER_MODEL = 8
# Binaries are copies of the image this many cells brighter, each with this weight.
_BINARY_CELLS, _BINARY_WEIGHT = (3, 5, 7, 9), 0.04
# The chance for each cell of a star that lies anywhere: 5% over two magnitudes of colour.
_STRAY_CHANCE = 0.05 / 100
# Models of the lower main sequence are too poor, and its stars too many, to help.
_FAINTEST_ABSOLUTE_MAG = 8.0
_MOST_PER_MAG = 60
_FEWEST_STARS = 10
# A step this large along a track is a jump between phases, and is not drawn.
_JUMP_MAG = 1.2

# A blue straggler is this much bluer than the turn-off, and at most this much fainter.
_STRAGGLER_COLOUR_MAG, _STRAGGLER_FAINTEST_MAG = 0.08, 0.5
# Binaries are sought from this far below the turn-off, among stars this near the track, and lie this far above it.
_BELOW_TURN_OFF_MAG, _NEAR_TRACK_MAG = 1.0, 1.5
_BINARY_MAG = (0.35, 1.0)
# The single stars' ridge is this quantile of the heights above the track.
_RIDGE_QUANTILE = 0.4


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
        return np.insert(magnitudes, np.flatnonzero(np.abs(np.diff(magnitudes[0])) > _JUMP_MAG) + 1, np.nan, axis=1)

    @property
    def methods_text(self) -> str:
        """A sentence for the methods paragraph."""
        return (
            f"The PARSEC isochrone ({_PARSEC}) has log age {self.track.log_age:.2f}, [M/H]"
            f" {self.track.metallicity:+.2f}, A(V) {self.extinction_av_mag:.2f} mag ({EXTINCTION_LAW}) and a distance"
            f" of {self.distance_pc:.0f} pc; it took no part in the selection."
        )

    @property
    def warning(self) -> str:
        """A note if the fit is on the edge of the grid; else empty."""
        if not self.at_edge:
            return ""
        quantities = " and ".join(self.at_edge)
        return f"The isochrone fit is on the edge of the grid in {quantities}, so the truth may lie beyond it."


@dataclass(frozen=True, eq=False)
class StartingFit:
    """The best isochrone at the distance from the parallaxes. It is a start for the eye, with no errors."""

    track: Track
    extinction_av_mag: float
    distance_pc: float
    at_edge: tuple[str, ...]


def starting_fit(colour: np.ndarray, g_mag: np.ndarray, grid: Isochrones, distance_pc: float) -> StartingFit | None:
    """The track and extinction that make the members' colours likeliest, given their magnitudes."""
    absolute_mag = g_mag - distance_modulus_mag(distance_pc)
    usable = np.isfinite(colour) & (absolute_mag < _FAINTEST_ABSOLUTE_MAG)
    if usable.sum() < _FEWEST_STARS:
        return None
    colour, absolute_mag = colour[usable], absolute_mag[usable]
    _, level, counts = np.unique(np.floor(absolute_mag), return_inverse=True, return_counts=True)
    weights = np.minimum(_MOST_PER_MAG / counts, 1)[level]
    cells = [
        (absolute_mag - EXTINCTION_PER_AV[0] * _EXTINCTIONS_MAG[:, None] - _MAGNITUDES[0]) / _MAGNITUDE_CELL_MAG - 0.5,
        (colour - _REDDENING_PER_AV * _EXTINCTIONS_MAG[:, None] - _COLOURS[0]) / _COLOUR_CELL_MAG - 0.5,
    ]
    scores = np.array(
        [np.log(map_coordinates(_colour_chances(t), cells, order=1) + _STRAY_CHANCE) @ weights for t in grid.tracks]
    )
    best, extinction = np.unravel_index(scores.argmax(), scores.shape)
    track = grid.tracks[best]
    ends = {
        "age": len(grid.log_ages) > 1 and track.log_age in grid.log_ages[[0, -1]],
        "metallicity": len(grid.metallicities) > 1 and track.metallicity in grid.metallicities[[0, -1]],
        "extinction": extinction == len(_EXTINCTIONS_MAG) - 1,
    }
    at_edge = tuple(name for name, is_end in ends.items() if is_end)
    return StartingFit(track, round(float(_EXTINCTIONS_MAG[extinction]), 2), distance_pc, at_edge)


def _colour_chances(track: Track) -> np.ndarray:
    """For each absolute magnitude, the chance of each colour, with a share of binaries above the track."""
    steps = np.linspace(0, len(track.stars_below) - 1, _POINTS_PER_MODEL * len(track.stars_below))
    g_mag, bp_mag, rp_mag, below = (
        np.interp(steps, np.arange(len(v)), v) for v in (*track.magnitudes, track.stars_below)
    )
    # The root keeps brief phases from counting for nothing.
    weights = (
        np.sqrt(
            np.abs(np.gradient(below))
            * np.hypot(np.gradient(g_mag), _MAGNITUDE_CELL_MAG / _COLOUR_CELL_MAG * np.gradient(bp_mag - rp_mag))
        )
        + 1e-12
    )
    single = np.histogram2d(g_mag, bp_mag - rp_mag, [_MAGNITUDES, _COLOURS], weights=weights)[0]
    image = gaussian_filter(
        single + sum(_BINARY_WEIGHT * np.roll(single, -cells, axis=0) for cells in _BINARY_CELLS), _BLUR_CELLS
    )
    return image / np.maximum(image.sum(axis=1, keepdims=True), 1e-30)


def overlay(stars: Stars, rows: np.ndarray, grid: Isochrones, start: StartingFit, settings: Diagram) -> Overlay:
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
    blue = (colour < track_colour[0] - _STRAGGLER_COLOUR_MAG) & (magnitude < track_mag[0] + _STRAGGLER_FAINTEST_MAG)

    above_mag = np.interp(colour, np.maximum.accumulate(track_colour), track_mag, left=np.nan, right=np.nan) - magnitude
    dwarf = (magnitude > track_mag[0] + _BELOW_TURN_OFF_MAG) & (np.abs(above_mag) < _NEAR_TRACK_MAG)
    for level in np.unique(np.floor(magnitude[dwarf])):  # the members' own ridge corrects the model's
        alike = dwarf & (np.floor(magnitude) == level)
        above_mag[alike] -= np.quantile(above_mag[alike], _RIDGE_QUANTILE) if alike.sum() >= _FEWEST_STARS else 0
    binary = dwarf & (above_mag > _BINARY_MAG[0]) & (above_mag < _BINARY_MAG[1])
    return Overlay(track, extinction_mag, distance_pc, at_edge, rows[blue], rows[binary])


def _apparent(track: Track, extinction_av_mag: float, distance_pc: float) -> np.ndarray:
    return (
        track.magnitudes + distance_modulus_mag(distance_pc) + extinction_av_mag * np.array(EXTINCTION_PER_AV)[:, None]
    )
