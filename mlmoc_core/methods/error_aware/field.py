"""The field's part of the mixture: how densely non-members lie near the cluster, in each band of G.

The constants were tuned on simulated clusters planted among real field stars.
"""

import math

import numpy as np

from mlmoc_core.methods.error_aware.file_cuts import FileCuts

# The grid of a band reaches this many of the cluster's standard deviations in that band.
REACH = 9.0
_CELLS = 18
_CELL = 2 * REACH / _CELLS
_MIDDLES = np.linspace(-REACH, REACH, _CELLS + 1)[1:] - _CELL / 2
# Where errors are unknown, the cells widen outwards at this rate, so that the same grid reaches 33 standard deviations.
_STRETCH = 0.35
# The field thins outwards too. So before any star is counted, a cell is taken to hold this power of its width.
_STARS_PER_WIDTH_POWER = 0.6

# Widths of the kernels, in those standard deviations. Each point uses the narrowest that holds enough stars.
_WIDTHS = np.array([1.1, 1.7, 2.8, 5.0, 12.0])
_STARS_PER_KERNEL = 18.0
# The next wider kernel is blended in over a factor e around that number of stars.
_BLENDED_STARS = (_STARS_PER_KERNEL * math.exp(-0.5), _STARS_PER_KERNEL * math.exp(0.5))
# The pilot estimate is smoothed along one axis at a time, where there are stars enough for a narrower kernel.
_PILOT_WIDTH = 0.8
# No kernel is narrower than this share of the coldest field's spread, or it would mould itself to the cluster.
_WIDTH_PER_COLDEST_FIELD = 0.6
# Each correction to the density is regularised by this many pseudo-counts, which agree with the density as it stands.
_PSEUDO_STARS = 3.0
_PSEUDO_STARS_SECOND_PASS = 5.0
# Even a cell that the file's cuts have emptied keeps this share, so that nothing is divided by zero.
_LEAST_OPEN = 1e-3


def _kernels(widths: np.ndarray) -> np.ndarray:
    heights = np.exp(-0.5 * ((_MIDDLES - _MIDDLES[:, None]) / widths[:, None, None]) ** 2)
    # Products of smaller heights are subnormal numbers, which a processor is many times slower with.
    return np.where(heights > 1e-8, heights, 0).astype("float32")


_KERNELS = _kernels(_WIDTHS)


def on_grid(sigmas: np.ndarray, is_stretched: np.ndarray) -> np.ndarray:
    """Turn 3 x n offsets, in standard deviations, into places on a grid that is even or, for some stars, stretched."""
    return np.where(is_stretched, np.arcsinh(_STRETCH * sigmas) / _STRETCH, sigmas) if is_stretched.any() else sigmas


def off_grid(places: np.ndarray | float, is_stretched: np.ndarray) -> np.ndarray:
    """Turn places on the grid back into offsets in standard deviations."""
    return np.where(is_stretched, np.sinh(_STRETCH * places) / _STRETCH, places)


def unit_widths(places: np.ndarray, is_stretched: np.ndarray) -> np.ndarray:
    """Give the length, in standard deviations, of the unit that `FieldDensity` counts stars in at these places."""
    return _widening(places, is_stretched) ** (1 - _STARS_PER_WIDTH_POWER)


def _widening(places: np.ndarray, is_stretched: np.ndarray) -> np.ndarray:
    """Give the factor by which the grid's cells are wider at these places than at its middle."""
    return np.where(is_stretched, np.cosh(_STRETCH * places), 1.0)


class FieldDensity:
    """An adaptive kernel density in pmra, pmdec and parallax, which corrects a pilot: the product of the marginals.

    Parameters
    ----------
    sigmas
        3 x n offsets from the cluster, as `on_grid` gives them, of the stars within `REACH`.
    band
        Each star's band.
    places
        The indices of the stars at which the density is wanted.
    open_share
        The output of `open_shares`, so that a cut in parallax or motion does not pass for empty space.
    coldest_sigmas
        In each band, the least spread of a field population's motions, in the cluster's standard deviations.
    """

    def __init__(
        self,
        sigmas: np.ndarray,
        band: np.ndarray,
        places: np.ndarray,
        open_share: np.ndarray,
        coldest_sigmas: np.ndarray,
    ) -> None:
        self._open = open_share
        position = np.clip((sigmas + REACH) / _CELL - 0.5, 0, _CELLS - 1.001)
        self._cell = np.ravel_multi_index((band, *np.rint(position).astype(int)), open_share.shape)
        self._around = _surrounding_cells(position[:, places], band[places], open_share.shape)
        least_width = np.maximum(_WIDTH_PER_COLDEST_FIELD * coldest_sigmas, _PILOT_WIDTH)
        self._pilot_kernels = _kernels(least_width)
        # A kernel fades out as it goes from that width to 0.6 of it.
        self._allowed = np.clip(1 + 2 * np.log(_WIDTHS[:, None] / least_width), 0, 1).astype("float32")

    def at_places(self, weight: np.ndarray) -> np.ndarray:
        """Estimate the field stars per cubed unit (see `unit_widths`), given each star's chance of being one."""
        counts = np.bincount(self._cell, weight, self._open.size).reshape(self._open.shape).astype("float32")
        held, density = _smoothed(counts), self._pilot(counts)
        # Smoothing flattens peaks and slopes. A second pass, over what the first got wrong, restores them.
        for pseudo_stars in (_PSEUDO_STARS, _PSEUDO_STARS_SECOND_PASS):
            correction = _smoothed(self._open * density)
            correction += pseudo_stars
            np.divide(held + pseudo_stars, correction, out=correction)
            density = np.multiply(correction, density, out=correction)

        # Blend the two widths between which a kernel comes to hold enough stars.
        cells, corners, shares = self._around
        held, log_densities = (each.reshape(len(_WIDTHS), -1).take(cells, axis=1) for each in (held, density))
        allowed = self._allowed[:-1, cells // _CELLS**3]
        enough = np.log(np.clip(held[:-1], *_BLENDED_STARS) / _BLENDED_STARS[0]) * allowed
        *narrower, log_density = np.log(log_densities)
        for share, log_narrower in zip(enough[::-1], narrower[::-1], strict=True):
            log_density += share * (log_narrower - log_density)
        return np.exp((log_density[corners] * shares).sum(axis=0)) / _CELL**3

    def _pilot(self, counts: np.ndarray) -> np.ndarray:
        """Estimate the stars per cell as if the axes were independent, which follows a peak too sparse for a kernel."""
        pilot, total = np.ones_like(counts), counts.sum(axis=(1, 2, 3))[:, None] + 1
        for axis, other_axes in (("x", (2, 3)), ("y", (1, 3)), ("z", (1, 2))):
            seen, expected = (np.einsum(f"bxyz->b{axis}", each) for each in (counts, self._open * pilot))
            expected *= total / expected.sum(axis=1, keepdims=True)
            seen, expected = (np.einsum("bij,bj->bi", self._pilot_kernels, each) for each in (seen, expected))
            pilot *= np.expand_dims((seen + _PSEUDO_STARS) / (expected + _PSEUDO_STARS), other_axes)
        return pilot * (total[..., None, None] / (self._open * pilot).sum(axis=(1, 2, 3), keepdims=True))


def _surrounding_cells(position: np.ndarray, band: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Prepare a linear interpolation at these positions, which needs only a small part of the grid.

    It gives the cells that are needed, which of those surround each position (as 8 x n), and the weight of each.
    """
    lower = position.astype(int)
    x, y, z = np.stack([1 - (position - lower), position - lower], axis=1)
    shares = (x[:, None, None] * y[:, None] * z).reshape(8, -1)
    steps = np.ravel_multi_index(tuple(np.indices((2, 2, 2)).reshape(3, 8, 1)), shape[1:])
    corners = np.ravel_multi_index((band, *lower), shape) + steps
    is_needed = np.zeros(math.prod(shape), bool)
    is_needed[corners] = True
    cells, number = np.flatnonzero(is_needed), np.zeros(len(is_needed), int)
    number[cells] = np.arange(len(cells))
    return cells, number[corners], shares


def open_shares(
    cuts: FileCuts, predicted: np.ndarray, scale: np.ndarray, error_mas: np.ndarray, is_stretched: np.ndarray
) -> np.ndarray:
    """Compute how much of each cell the file's cuts leave, as bands x cells³. A stretched cell counts for more.

    Parameters
    ----------
    predicted
        3 x n: the cluster's pmra, pmdec and parallax at the places of some stars. Their range blurs the cuts.
    scale
        3 x bands: the cluster's standard deviations.
    error_mas
        Each band's usual error of parallax.
    is_stretched
        Whether each band's grid is stretched.
    """
    middles, widening = off_grid(_MIDDLES, is_stretched[:, None]), _widening(_MIDDLES, is_stretched[:, None])
    widths, size = _CELL * widening, widening**_STARS_PER_WIDTH_POWER
    pmra, pmdec, parallax = predicted.mean(axis=1)[:, None, None] + scale[..., None] * middles
    motions = np.array(np.broadcast_arrays(pmra[:, :, None], pmdec[:, None, :]))
    room_mas_yr = cuts.room_mas_yr(motions.reshape(2, -1)).min(axis=0).reshape(motions.shape[1:])
    room_mas_yr += predicted[:2].std(axis=1).mean()
    room_mas = np.minimum(parallax - cuts.lowest_parallax_mas(error_mas)[:, None], cuts.most_parallax_mas - parallax)
    cell_mas_yr = np.maximum(widths[:, :, None], widths[:, None, :]) * scale[:2].mean(axis=0)[:, None, None]
    in_motion = np.clip(room_mas_yr / cell_mas_yr + 0.5, _LEAST_OPEN, 1) * size[:, :, None] * size[:, None, :]
    in_parallax = np.clip(room_mas / (widths * scale[2, :, None]) + 0.5, _LEAST_OPEN, 1) * size
    return (in_motion[..., None] * in_parallax[:, None, None, :]).astype("float32")


def _smoothed(grids: np.ndarray) -> np.ndarray:
    """Sum the grids under each kernel, as widths x bands x cells³. Matrix products beat a filter at this size."""
    for _ in range(3):  # each product smooths along the first axis, and moves it to the end
        grids = grids.reshape(*grids.shape[:-3], _CELLS, _CELLS**2).swapaxes(-1, -2) @ _KERNELS[:, None]
        grids = grids.reshape(len(_WIDTHS), -1, _CELLS, _CELLS, _CELLS)
    return grids
