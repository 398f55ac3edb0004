"""The field's part of the mixture: how densely non-members lie near the cluster, in each band of G."""

import numpy as np
from scipy.ndimage import map_coordinates

from mlmoc_core.methods.error_aware.file_cuts import FileCuts

# The grid of a band reaches this many of the cluster's standard deviations in that band.
REACH = 9.0
_CELLS = 18
_CELL = 2 * REACH / _CELLS
_WIDTHS = (1.1, 1.7, 2.8, 5.0, 12.0)
_STARS_PER_KERNEL = 18.0
_PRIOR_STARS = 1.0
_STEADY_STARS = 5.0
import os
_WIDTH_PER_COLDEST = float(os.environ.get("W",0.6))
_LEAST_OPEN = 1e-3

_EDGES = np.linspace(-REACH, REACH, _CELLS + 1)
_KERNELS = np.exp(-0.5 * ((_EDGES[1:] - _EDGES[1:, None]) / np.array(_WIDTHS)[:, None, None]) ** 2).astype("float32")


class FieldDensity:
    """A kernel estimate whose width, for each star, is the least that holds enough field stars.

    Parameters
    ----------
    residual
        3 x n offsets from the cluster, of the stars within `REACH`.
    band
        Each star's band.
    scale
        3 x bands: the cluster's standard deviations.
    open_share
        Bands x cells³: how much of each cell the file's cuts leave, so that a cut does not pass for empty space.
    """

    def __init__(self, residual: np.ndarray, band: np.ndarray, scale: np.ndarray, open_share: np.ndarray, coldest_mas_yr: float) -> None:
        least_width = _WIDTH_PER_COLDEST * coldest_mas_yr / scale[:2].mean(axis=0)
        self._allowed = np.clip(np.log(np.array(_WIDTHS)[:, None] / (least_width + 1e-9)) * 2 + 1, 0, 1)[..., None, None, None]
        self._shape = (scale.shape[1], _CELLS, _CELLS, _CELLS)
        self._band, self._volume = band, scale.prod(axis=0) * _CELL**3
        self._place = np.clip((residual / scale[:, band] + REACH) / _CELL - 0.5, 0, _CELLS - 1.001)
        self._cell = np.ravel_multi_index((band, *np.rint(self._place).astype(int)), self._shape)
        self._open = open_share
        self._exposure = _smoothed(self._open)

    def at(self, places: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Field stars per (mas/yr)² mas at these of the stars, given each star's chance of being one."""
        counts = np.bincount(self._cell, weight, int(np.prod(self._shape))).reshape(self._shape).astype("float32")
        held = _smoothed(counts)
        rough = (held + _PRIOR_STARS) / self._exposure
        # Smoothing flattens peaks and slopes. A second pass, over what the first got wrong, restores them.
        expected = _smoothed(self._open * rough)
        density = rough * (held + _STEADY_STARS) / (expected + _STEADY_STARS)

        # Blend the two widths between which a kernel comes to hold enough stars.
        enough = np.clip(np.log(np.maximum(held, 1e-3) / _STARS_PER_KERNEL) + 0.5, 0, 1) * self._allowed
        log_density = np.log(density[-1])
        for narrower in range(len(_WIDTHS) - 2, -1, -1):
            log_density += enough[narrower] * (np.log(density[narrower]) - log_density)
        band = self._band[places]
        return np.exp(map_coordinates(log_density, [band, *self._place[:, places]], order=1)) / self._volume[band]


def open_shares(cuts: FileCuts, middle: np.ndarray, scale: np.ndarray, blur: np.ndarray, error_mas: np.ndarray) -> np.ndarray:
    """For `FieldDensity`, on grids around this pmra, pmdec and parallax.

    ``blur`` widens the cuts on each axis, and ``error_mas`` is each band's usual error of parallax.
    """
    pmra, pmdec, parallax = middle[:, None, None] + scale[..., None] * (_EDGES[1:] - _CELL / 2)
    motions = np.array(np.broadcast_arrays(pmra[:, :, None], pmdec[:, None, :]))
    room_mas_yr = cuts.room_mas_yr(motions.reshape(2, -1)).min(axis=0).reshape(motions.shape[1:]) + blur[:2].mean()
    lowest_mas = cuts.lowest_parallax_mas(error_mas)[:, None]
    room_mas = np.minimum(parallax - lowest_mas, cuts.most_parallax_mas - parallax) + blur[2]
    in_motion = np.clip(room_mas_yr / (_CELL * scale[:2].mean(axis=0)[:, None, None]) + 0.5, _LEAST_OPEN, 1)
    in_parallax = np.clip(room_mas / (_CELL * scale[2, :, None]) + 0.5, _LEAST_OPEN, 1)
    return (in_motion[..., None] * in_parallax[:, None, None, :]).astype("float32")


def _smoothed(grids: np.ndarray) -> np.ndarray:
    """Sums under each kernel, as widths x bands x cells³. Matrix products beat a filter on grids this small."""
    n_widths = len(_WIDTHS)
    grids = grids.reshape(n_widths if grids.ndim == 5 else 1, -1, _CELLS) @ _KERNELS
    grids = _KERNELS[:, None] @ grids.reshape(n_widths, -1, _CELLS, _CELLS)
    grids = _KERNELS[:, None] @ grids.reshape(n_widths, -1, _CELLS, _CELLS**2)
    return grids.reshape(n_widths, -1, _CELLS, _CELLS, _CELLS)
