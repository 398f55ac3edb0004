"""The colour-magnitude diagram as evidence of membership, with no isochrone.

The constants were tuned on simulated clusters planted among real field stars.
"""

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from mlmoc_core.methods.error_aware.evidence.interface import Weighing

# This share of members is taken to lie anywhere that field stars do. It keeps blue stragglers and white dwarfs.
_OFF_SEQUENCE_SHARE = 0.08
# The ratio of densities is itself uncertain. Raising it to this power tempers it as averaging over that would.
_TEMPERING = 0.9

# The kernel is this tall. Its width in colour grows as stars fade, from the first G to the second.
_KERNEL_HEIGHT_MAG = 0.35
_KERNEL_WIDTHS_MAG = (0.05, 0.25)
_WIDENING_G_MAG = (17.0, 21.0)
# The kernel leans along the members' ridge. No main sequence reddens faster than this with G.
_STEEPEST_RIDGE = 0.6
_RIDGE_HEIGHT_MAG = 0.6

# The members' density is shrunk towards the field's by this many pseudo-counts, and the field's towards a flat one.
_PSEUDO_MEMBERS = 3.0
_PSEUDO_FIELD_STARS = 3.0
_FLAT_RANGE_MAG = 3.0

# The grid has this many cells to a kernel's height and width, and covers this many widths on each side of the ridge.
_CELLS_PER_KERNEL = 3
_GRID_WIDTHS = 60


def colour_factor(weighing: Weighing) -> np.ndarray:
    """Give the factor by which each star's colour multiplies its odds. It is NaN for a star without G or BP - RP."""
    colour, factor = weighing.stars["bp_rp"][weighing.rows], np.full(len(weighing.rows), np.nan)
    known = np.flatnonzero(np.isfinite(weighing.g_mag + colour))
    if weighing.member[known].any():
        ratio = density_ratio(weighing.g_mag[known], colour[known], weighing.member[known], weighing.field[known])
        factor[known] = ((1 - _OFF_SEQUENCE_SHARE) * ratio + _OFF_SEQUENCE_SHARE) ** _TEMPERING
    return factor


def density_ratio(g_mag: np.ndarray, colour: np.ndarray, member: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Divide the density of each star's colour, at its G, among the other members by that among other field stars."""
    row = (g_mag - g_mag.min()) / _KERNEL_HEIGHT_MAG * _CELLS_PER_KERNEL
    width_mag = np.interp(g_mag, _WIDENING_G_MAG, _KERNEL_WIDTHS_MAG)
    widths_off = np.clip((colour - _ridge(row, colour, member)) / width_mag, -_GRID_WIDTHS, _GRID_WIDTHS)
    cells = np.rint([row, (widths_off + _GRID_WIDTHS) * _CELLS_PER_KERNEL]).astype(int)

    near, level = _neighbours(cells, field)
    in_field = (near / width_mag + _PSEUDO_FIELD_STARS / _FLAT_RANGE_MAG) / (level + _PSEUDO_FIELD_STARS)
    near, level = _neighbours(cells, member)
    return (near / width_mag / in_field + _PSEUDO_MEMBERS) / (level + _PSEUDO_MEMBERS)


def _ridge(row: np.ndarray, colour: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Trace the members' mean colour at each star's G, straightened where giants bend it back."""
    cell, mag_per_cell = np.rint(row).astype(int), _KERNEL_HEIGHT_MAG / _CELLS_PER_KERNEL
    weight = member**2 + 1e-6  # sure members count most
    sums, counts = (
        gaussian_filter1d(np.bincount(cell, each), _RIDGE_HEIGHT_MAG / mag_per_cell, mode="constant")
        for each in (weight * colour, weight)
    )
    steps = np.clip(np.diff(sums / np.maximum(counts, 1e-12)), 0, _STEEPEST_RIDGE * mag_per_cell)
    ridge = np.interp(row, np.arange(len(counts)), np.r_[0, np.cumsum(steps)])
    return ridge + np.average(colour - ridge, weights=weight)


def _neighbours(cells: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum the other stars' weights under each star's kernel, per width in colour, and at its G in any colour."""
    shape = cells[0].max() + 1, 2 * _GRID_WIDTHS * _CELLS_PER_KERNEL + 1
    grid = np.bincount(np.ravel_multi_index(cells, shape), weight, np.prod(shape)).reshape(shape)
    kernel_cells = _CELLS_PER_KERNEL * np.sqrt(2 * np.pi)  # SciPy's kernels sum to 1, and these should peak at 1
    near = gaussian_filter(grid, _CELLS_PER_KERNEL, mode="constant")[*cells] * kernel_cells**2
    level = gaussian_filter1d(grid.sum(axis=1), _CELLS_PER_KERNEL, mode="constant")[cells[0]] * kernel_cells
    return np.maximum(near - weight, 0) / np.sqrt(2 * np.pi), np.maximum(level - weight, 0)
