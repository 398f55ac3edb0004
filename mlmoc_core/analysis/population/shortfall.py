"""Which of a cluster's stars its file lacks, given the file's selection function. A count must allow for these."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.analysis.threshold import dropping
from mlmoc_core.analysis.validation.quality import member_weights
from mlmoc_core.gaia.selection import SelectionFunction
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors, typical_errors
from mlmoc_core.methods.fit import NOTABLE_LOSS
from mlmoc_core.pipeline.means import Means
from mlmoc_core.pipeline.result import Result

# A star with a lower probability is not counted at all.
_NEGLIGIBLE = 0.01
# Most stars of one G have errors below this many times the typical one.
_ERROR_MARGIN = 1.15
# The G at which a cut on the errors starts to take members is sought among these, which span Gaia's range.
_G_GRID_MAG = np.arange(3, 21.5, 0.05)
# A cut in RUWE takes this share of the members for each mas of parallax, up to the second: 3% of M67, and a quarter of
# the Pleiades.
_RUWE_LOSS_PER_MAS, _MOST_RUWE_LOSS = 0.035, 0.25
# A file in which this share of the stars are members is a list.
_LIST_SHARE = 0.8
# A list that lacks its turn-off, or this share of its stars at the bright end, was chosen by more than membership.
_MOST_CUT_OFF_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Shortfall:
    """The stars that may belong to a cluster, and what is known of those that are missing.

    Attributes
    ----------
    rows, probability
        Every star of the file that may be a member, whatever the threshold, in rising order; and its probability.
    survival
        The chance that a member with each one's errors passes the file's cuts in proper motion and parallax.
    ruwe_loss
        The share of the members that the file's cut in RUWE has probably taken.
    complete_to_mag
        The G beyond which the file thins out, or a cut on the errors takes members.
    dropped_share
        Of the stars of a list that look like members, the share that its threshold drops.
    n_lost
        How many members the cuts in proper motion and parallax have taken; 0 if they are too few to matter.
    picking
        How the file shows that it is a list of only some of the members, as part of a sentence; empty if it does not.
    """

    rows: np.ndarray
    probability: np.ndarray
    survival: np.ndarray
    ruwe_loss: float
    complete_to_mag: float
    dropped_share: float
    n_lost: float
    picking: str


def shortfall_of(result: Result, means: Means, fit: IsochroneFit, dropped_share: float) -> Shortfall:
    """Count every star by its error-aware probability, so that no threshold or cut of the user's lowers a mass."""
    probability, survival, reference = np.zeros(len(result.stars)), np.ones(len(result.stars)), result.reference
    if reference.probability is not None and reference.reasons is not None:
        probability[reference.rows], survival[reference.rows] = reference.probability, reference.reasons.survival
    probability[result.member_rows], probability[result.edited_rows[1]] = member_weights(result), 0
    rows = np.flatnonzero(probability > _NEGLIGIBLE)
    selection = result.selection
    # An old cluster has few light stars, so the counts of a list may turn over and still be complete.
    complete_to_mag = np.inf if _is_list(result) and not selection.fades_out else selection.complete_to_mag
    return Shortfall(
        rows,
        probability[rows],
        survival[rows],
        ruwe_loss(selection, means),
        min(complete_to_mag, _precise_to_mag(result, means)),
        dropped_share,
        reference.n_lost_to_file_cuts,
        why_picked(result, fit),
    )


def _is_list(result: Result) -> bool:
    return result.n_members > _LIST_SHARE * len(result.selection.rows)


def why_picked(result: Result, fit: IsochroneFit) -> str:
    """Say how a list shows that its stars were chosen by more than their membership; empty if it does not."""
    lacks_many = fit.age_is_hidden or fit.n_cut_off > _MOST_CUT_OFF_SHARE * len(fit.photometry.rows)
    return "the list leaves out its bright stars, and so may leave out others" * (lacks_many and _is_list(result))


def _precise_to_mag(result: Result, means: Means) -> float:
    """Find the G beyond which a cut on the errors takes members. It is infinite if the file has no such cut."""
    selection, stars = result.selection, result.stars
    allowed = np.array([selection.greatest_errors.get(name, np.inf) for name in KINEMATICS])
    if selection.least_parallax_over_error:  # a parallax that comes out one error too small must still pass
        allowed[2] = min(allowed[2], means.parallax_mas / (selection.least_parallax_over_error + 1))
    g_mag = stars["phot_g_mean_mag"][means.rows]
    if np.isinf(allowed).all() or not np.isfinite(g_mag).any():
        return np.inf
    # Gaia scanned some parts of the sky more often than others. The brighter members, which no cut has thinned, tell.
    rows = means.rows[g_mag <= np.nanmedian(g_mag)]
    ratios = stated_or_typical_errors(stars, rows) / typical_errors(stars["phot_g_mean_mag"][rows], stars.release)
    errors = _ERROR_MARGIN * np.median(ratios, axis=0) * typical_errors(_G_GRID_MAG, stars.release)
    return float(_G_GRID_MAG[(errors <= allowed).all(axis=1)].max(initial=_G_GRID_MAG[0]))


def ruwe_loss(selection: SelectionFunction, means: Means) -> float:
    """Estimate the share of the members that a cut in RUWE takes. They are binaries, whose wobble shows if near."""
    return 0.0 if selection.greatest_ruwe is None else min(_RUWE_LOSS_PER_MAS * means.parallax_mas, _MOST_RUWE_LOSS)


def why_binaries_are_lacking(result: Result, means: Means, fit: IsochroneFit, dropped_share: float) -> str:
    """Say how the members were chosen in a way that leaves out binaries; empty if they were not."""
    if ruwe_loss(result.selection_after_cuts, means) > NOTABLE_LOSS:
        return "a cut in RUWE leaves out binaries"
    return why_picked(result, fit) or dropping(dropped_share)
