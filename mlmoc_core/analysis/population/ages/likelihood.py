"""How likely the members' colours and magnitudes are, for a model's Hess diagram and every amount of dust at once."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.population.ages.coverage import BRIGHTEST_G_MAG, STEP_MAG
from mlmoc_core.analysis.population.ages.hess import HessGrid
from mlmoc_core.analysis.population.ages.photometry import Photometry
from mlmoc_core.models.extinction import dereddened, dust_density, extinction_mag

# Each star is looked up with its own A(V) in steps of this size, which move it by about one model error.
AV_STEP_MAG = 0.07
# Five colours, in errors from the measured one, stand for a normal distribution with these weights.
_ERROR_NODES, _ERROR_WEIGHTS = np.arange(-2, 3), np.array([1, 4, 6, 4, 1]) / 16
# A star's own A(V) is followed this many spreads from the commonest, and this far below zero, to mimic other scatter.
_REACH_SPREADS, _LEAST_OWN_AV_MAG = 3.8, -0.4
# The images reach this far past the stars, for the blur.
_MARGIN_MAG = 0.5
# Stars this much brighter than the brightest member are still expected, and missed.
_HEADROOM_MAG = 5.0
# Weights are looked up in a table with this step, as interpolating them would take longer than the rest.
_TABLE_STEP_MAG = 0.01
_TABLE_STEPS_PER_BIN = round(STEP_MAG / _TABLE_STEP_MAG)
# A model is first tried at every second A(V), with its usual spread. All the pairs are tried only within this margin
# of an A(V) that is not this much less likely, in the logarithm, than the best.
_AV_MARGIN_MAG, _HOPELESS_LOG_ODDS = 0.15, 10.0


@dataclass(frozen=True, eq=False)
class DustGrid:
    """Pairs of a commonest A(V) and of its spread between stars, with the log of each pair's prior."""

    av_mag: np.ndarray
    spread_mag: np.ndarray
    log_prior: np.ndarray


class Likelihood:
    """The likelihood of the members' photometry. It dereddens the stars, so one image serves all amounts of dust."""

    def __init__(self, photometry: Photometry, dust: DustGrid) -> None:
        self.dust, cells = dust, photometry.cells
        reach_mag = _REACH_SPREADS * dust.spread_mag + AV_STEP_MAG
        least_mag = max((dust.av_mag - reach_mag).min(), _LEAST_OWN_AV_MAG)
        own_av_mag = AV_STEP_MAG * np.arange(least_mag // AV_STEP_MAG, (dust.av_mag + reach_mag).max() / AV_STEP_MAG)
        self._own_av_shares = _shares_of(own_av_mag, dust)
        by_prior = np.argsort(-dust.log_prior, kind="stable")
        self._usual_pairs = by_prior[np.unique(dust.av_mag[by_prior], return_index=True)[1][::2]]

        colours = cells.colour[:, None] + _ERROR_NODES * cells.colour_error_mag[:, None]
        undone = np.array([dereddened(colours, cells.g_mag[:, None], av_mag) for av_mag in own_av_mag])
        colour, g_mag, stretch = (each.reshape(-1, len(_ERROR_NODES)) for each in undone.transpose(1, 2, 0, 3))
        brightest_mag = min(g_mag.min() - _MARGIN_MAG, cells.g_mag.min() - dust.av_mag.mean() - _HEADROOM_MAG)
        self.grid = HessGrid(brightest_mag, g_mag.max() + _MARGIN_MAG)

        self._strays, self._field = cells.stray_share * cells.stray_density, cells.field_density
        counted = np.repeat((1 - cells.stray_share) * photometry.weight_at(cells.g_mag), len(own_av_mag))
        self._read = self.grid.reader(colour, g_mag, counted[:, None] * stretch * _ERROR_WEIGHTS)
        self._weight = cells.weight.astype(np.float32)
        self._look_through_dust(photometry, own_av_mag)

        cuts = photometry.hidden_cuts
        kept = [
            np.ones(len(cells.g_mag)),
            cuts.kept_by_colour_cuts(cells.colour),
            cuts.kept_by_bright_cuts(cells.g_mag),
        ]
        self._cut_log_prior, self._cut_log_kept = cuts.log_prior, np.log(np.column_stack(kept))

    def __call__(self, images: np.ndarray, field_share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Score some models, with a row of each result for each image.

        Returns
        -------
        The log of the likelihood times the prior, for each pair of the `DustGrid` in a file with no hidden cut; and the
        log odds of each of the `HiddenCuts` against none, at the likeliest pair.
        """
        expected = (images @ self._cell_weight.T) @ self._own_av_shares + np.float32(1e-12)
        by_own_av = (self._read @ images.T).T.reshape(len(images), len(self._weight), -1)
        scores, explained = np.full(expected.shape, -np.inf), np.empty(by_own_av.shape[:2])
        for model, (densities, share) in enumerate(zip(by_own_av, field_share.tolist(), strict=True)):
            others = ((1 - share) * self._strays + share * self._field).astype(np.float32)
            shares = (1 - share) * self._own_av_shares / expected[model]
            rough = self._weight @ np.log(densities @ shares[:, self._usual_pairs] + others[:, None])
            hopeful_mag = self.dust.av_mag[self._usual_pairs[rough > rough.max() - _HOPELESS_LOG_ODDS]]
            tried = np.abs(self.dust.av_mag - hopeful_mag[[0, -1]].mean()) <= np.ptp(hopeful_mag) / 2 + _AV_MARGIN_MAG
            density = densities @ shares[:, tried] + others[:, None]
            scores[model, tried] = self._weight @ np.log(density) + self.dust.log_prior[tried]
            explained[model] = self._weight * (1 - others / density[:, scores[model, tried].argmax()])
        return scores, self._log_cut_odds(images, scores.argmax(axis=1), explained)

    def _log_cut_odds(self, images: np.ndarray, pairs: np.ndarray, explained: np.ndarray) -> np.ndarray:
        """Weigh the hidden cuts. ``explained`` is the weight of each cell of stars that each model accounts for.

        A cut makes each of those stars less likely, as far as it would have taken it. It also makes them all likelier,
        as they no longer share the model's weight with the stars that it hides.
        """
        by_g, after_colour_cuts = np.empty((len(images), len(self._bin_kept))), []
        for model, own_av in enumerate(self._own_av_shares.argmax(axis=0)[pairs]):
            weights = images[model] * self._cell_weight[own_av]
            by_g[model] = np.bincount(self._bin_of_cell[own_av], weights, by_g.shape[1])
            after_colour_cuts.append(weights.reshape(len(self.grid.g_mag), -1).sum(axis=0) @ self._colour_kept[own_av])
        kept = np.column_stack([by_g.sum(axis=1), after_colour_cuts, by_g @ self._bin_kept]) + 1e-30
        gain = -explained.sum(axis=1, keepdims=True) * np.log(kept / kept[:, :1])
        return self._cut_log_prior + explained @ self._cut_log_kept + gain

    def _look_through_dust(self, photometry: Photometry, own_av_mag: np.ndarray) -> None:
        """Work out, in a row for each amount of dust, where each cell's stars are seen and what they count."""
        window, cuts = photometry.window, photometry.hidden_cuts
        in_g, in_bp, in_rp = extinction_mag(self.grid.colours, own_av_mag[:, None])
        seen_colour, seen_mag = self.grid.colours + in_bp - in_rp, self.grid.g_mag[:, None] + in_g[:, None]
        table_mag = np.arange(BRIGHTEST_G_MAG - 1, window.faintest_mag + 1, _TABLE_STEP_MAG)
        places = np.clip((seen_mag - table_mag[0]) / _TABLE_STEP_MAG + 0.5, 0, len(table_mag) - 1).astype(np.intp)
        weight = (photometry.weight_at(table_mag) * window.share_in_g(table_mag)).astype(np.float32).take(places)
        weight *= window.share_in_colour(seen_colour[:, None]).astype(np.float32)
        self._cell_weight = weight.reshape(-1, self.grid.n_cells)
        self._bin_of_cell = places.reshape(-1, self.grid.n_cells) // _TABLE_STEPS_PER_BIN
        self._bin_kept = cuts.kept_by_bright_cuts(table_mag[::_TABLE_STEPS_PER_BIN] + STEP_MAG / 2)
        self._colour_kept = cuts.kept_by_colour_cuts(seen_colour)


def _shares_of(own_av_mag: np.ndarray, dust: DustGrid) -> np.ndarray:
    """Give the share of the stars that have each A(V), with a column for each pair of the `DustGrid`."""
    spreads = (own_av_mag[:, None] - dust.av_mag) / np.maximum(dust.spread_mag, AV_STEP_MAG / 2)
    shares = dust_density(spreads)
    return (shares / shares.sum(axis=0)).astype(np.float32)
