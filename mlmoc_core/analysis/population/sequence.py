"""Members whose photometry is odd. They are flagged and kept."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.gaia.typical_errors import FAINTEST_RELIABLE_BP_MAG, typical_bp_mag
from mlmoc_core.methods.cuts import PHOTOMETRY
from mlmoc_core.support.robust import SIGMA_PER_MAD

# Vega zero points of G, BP and RP, and the usual flux excess (BP + RP) / G for three ranges of colour: polynomials
# in BP - RP, whose scatter grows with G (Riello et al. 2021, tables 2 and 3, and equation 18).
_ZERO_POINTS_MAG = (25.6874, 25.3385, 24.7479)
_EXCESS_COLOUR_EDGES_MAG = (0.5, 4.0)
_USUAL_EXCESS = ((1.154360, 0.033772, 0.032277), (1.162004, 0.011464, 0.049255, -0.005879), (1.057572, 0.140537))
_EXCESS_SCATTER = (0.0059898, 8.817481e-12, 7.618399)
_EXCESS_SIGMAS = 5.0
# A smaller excess spoils no colour, and may only come from another release's passbands or a file's rounding.
_LEAST_EXCESS = 0.08

# White dwarfs lie below this line in absolute G and colour (Gentile Fusillo et al. 2021), faint and blue.
_WHITE_DWARF_LINE = (6.0, 5.0)
_BRIGHTEST_WHITE_DWARF_MAG = 9.0
_REDDEST_WHITE_DWARF_MAG = 1.3

# The ridge is the median colour of runs of this many members, where they span no more than this in G.
_RUN_RANGE = (9, 41)
_MEMBERS_PER_RUN_STAR = 15
_TALLEST_RUN_MAG = 2.0
# A star is off the ridge beyond this many of its standard deviations, and at least this much in colour.
_OFF_SIGMAS, _LEAST_OFF_MAG = 4.0, 0.25
# Bad colours widen the ridge at the faint end. No real sequence is wider than this there, unless it is so throughout.
_MOST_OFF_MAG, _MOST_WIDENING = 0.35, 1.25
_NARROW_QUANTILE = 0.25
# No main sequence reddens by more than this in a magnitude of G.
_STEEPEST_SEQUENCE = 0.45
# Two equal stars are this much brighter than one.
_BINARY_MAG = 0.75
# Colours fainter than this in G are too blue to show a turn-off.
_FAINTEST_TURN_OFF_MAG = 19.7
# The turn-off is within this of the bluest colour, and the sequence reddens by less than this in a magnitude below it.
_TURN_OFF_COLOUR_MAG, _STEEPEST_TURN_OFF = 0.06, 0.25
# Up to this far below the turn-off, a red star may be a giant.
_GIANTS_BELOW_TURN_OFF_MAG = 1.0


@dataclass(frozen=True, eq=False)
class PhotometricFlags:
    """The members whose photometry is odd, as rows of the star table.

    Attributes
    ----------
    off_sequence
        Those far in colour from the members' own main sequence. White dwarfs and stars above the turn-off are exempt.
    unreliable_colour
        Those too faint in BP, or with light in BP and RP that G lacks, as from a neighbour.
    white_dwarf_candidate
        Those that lie where white dwarfs do at the cluster's distance, by a colour that is reliable.
    """

    off_sequence: np.ndarray
    unreliable_colour: np.ndarray
    white_dwarf_candidate: np.ndarray

    def by_first_flag(self) -> dict[str, np.ndarray]:
        """Give the rows for each key of `FLAG_LABELS`, with each star once, so that a plot gives it one mark.

        A colour that is unreliable explains why its star is off the sequence, so that flag comes first.
        """
        return vars(self) | {"off_sequence": np.setdiff1d(self.off_sequence, self.unreliable_colour)}

    def labels_of(self, row: int) -> list[str]:
        """List the labels of the flags that one star has."""
        return [label for name, label in FLAG_LABELS.items() if row in getattr(self, name)]


FLAG_LABELS = {
    "off_sequence": "off the sequence",
    "unreliable_colour": "unreliable BP or RP",
    "white_dwarf_candidate": "white dwarf candidate",
}


def require_photometry(stars: Stars) -> None:
    """Raise `LeftOut` if the file lacks G or BP - RP."""
    if lacking := [label for label, column in PHOTOMETRY.items() if not stars.has(column)]:
        raise LeftOut(f"the file has no {' and no '.join(lacking)}")


def photometric_flags(stars: Stars, rows: np.ndarray, modulus_mag: float | None) -> PhotometricFlags:
    """Flag these members, at this distance modulus if it is known. It is left out if the file lacks G or BP - RP."""
    require_photometry(stars)
    rows = rows[np.isfinite(stars["phot_g_mean_mag"][rows] + stars["bp_rp"][rows])]
    g_mag, colour = stars["phot_g_mean_mag"][rows], stars["bp_rp"][rows]
    white_dwarf, unreliable = np.zeros(len(rows), bool), _is_unreliable(stars, rows)
    if modulus_mag is not None:
        white_dwarf = is_white_dwarf(g_mag - modulus_mag, colour) & ~unreliable
    off_sequence = _is_off_sequence(g_mag[~white_dwarf], colour[~white_dwarf])
    return PhotometricFlags(rows[~white_dwarf][off_sequence], rows[unreliable], rows[white_dwarf])


def is_white_dwarf(absolute_mag: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Say which stars lie where white dwarfs do, by their absolute G and their BP - RP."""
    faint_enough = absolute_mag > np.maximum(polyval(colour, _WHITE_DWARF_LINE), _BRIGHTEST_WHITE_DWARF_MAG)
    return faint_enough & (colour < _REDDEST_WHITE_DWARF_MAG)


def _is_unreliable(stars: Stars, rows: np.ndarray) -> np.ndarray:
    g_mag, bp_mag, rp_mag = (stars[f"phot_{band}_mean_mag"][rows] for band in ("g", "bp", "rp"))
    colour = stars["bp_rp"][rows]
    too_faint = np.where(np.isnan(bp_mag), typical_bp_mag(g_mag, colour), bp_mag) > FAINTEST_RELIABLE_BP_MAG

    g, bp, rp = (
        10 ** (0.4 * (zero - mag)) for zero, mag in zip(_ZERO_POINTS_MAG, (g_mag, bp_mag, rp_mag), strict=True)
    )
    usual = np.choose(np.digitize(colour, _EXCESS_COLOUR_EDGES_MAG), [polyval(colour, c) for c in _USUAL_EXCESS])
    floor, factor, power = _EXCESS_SCATTER
    tolerance = np.maximum(_EXCESS_SIGMAS * (floor + factor * np.abs(g_mag) ** power), _LEAST_EXCESS)
    return too_faint | (np.abs((bp + rp) / g - usual) > tolerance)


def _turn_off(run_mag: np.ndarray, run_colour: np.ndarray) -> int:
    """Find the run where the sequence turns red, above its bluest. One with a jump below it is a horizontal branch."""
    jump_mag = np.interp(run_mag + 1, run_mag, run_colour) - run_colour
    colour = np.where((run_mag < _FAINTEST_TURN_OFF_MAG) & (jump_mag < _STEEPEST_TURN_OFF), run_colour, np.inf)
    top = bluest = int(colour.argmin())
    while top > 0 and colour[top - 1] <= colour[bluest] + _TURN_OFF_COLOUR_MAG:
        top -= 1
    return top


def _is_off_sequence(g_mag: np.ndarray, colour: np.ndarray) -> np.ndarray:
    order = np.lexsort([colour, g_mag])
    size = int(np.clip(len(order) / _MEMBERS_PER_RUN_STAR, *_RUN_RANGE))
    if len(order) < 2 * size:
        return np.zeros(len(order), bool)
    runs = order[np.linspace(0, len(order) - size, 2 * len(order) // size).astype(int)[:, None] + np.arange(size)]
    runs = runs[np.ptp(g_mag[runs], axis=1) <= _TALLEST_RUN_MAG]
    if len(runs) < 2:
        return np.zeros(len(order), bool)

    # Below the turn-off a main sequence only reddens. Where the medians turn blue again, the colours are bad.
    run_mag, run_colour = np.median(g_mag[runs], axis=1), np.median(colour[runs], axis=1)
    top = _turn_off(run_mag, run_colour)
    runs, run_mag, ridge = runs[top:], run_mag[top:], np.maximum.accumulate(run_colour[top:])
    off_mag = colour - np.interp(g_mag, run_mag, ridge)
    widths_mag = _OFF_SIGMAS * SIGMA_PER_MAD * np.median(np.abs(off_mag[runs]), axis=1)
    most_mag = max(_MOST_OFF_MAG, _MOST_WIDENING * np.quantile(widths_mag, _NARROW_QUANTILE))
    tolerance_mag = np.clip(np.interp(g_mag, run_mag, widths_mag), _LEAST_OFF_MAG, most_mag)

    too_blue = (off_mag < -tolerance_mag) & (g_mag > run_mag[0])
    too_red = colour > np.interp(g_mag + _BINARY_MAG, run_mag, ridge) + tolerance_mag
    # Beyond the last run the sequence goes on reddening by an unknown amount.
    too_red &= off_mag > tolerance_mag + _STEEPEST_SEQUENCE * np.maximum(g_mag - run_mag[-1], 0)
    return too_blue | (too_red & (g_mag > run_mag[0] + _GIANTS_BELOW_TURN_OFF_MAG))
