"""Each member's mass, from its place on the fitted isochrone."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.ages.fit import IsochroneFit
from mlmoc_core.analysis.binaries import Binaries
from mlmoc_core.models.stages import N_DWARF_POINTS
from mlmoc_core.pipeline.result import Result


@dataclass(frozen=True, eq=False)
class MemberMasses:
    """Rows of the star table, and the initial mass of each star or, in a likely pair, of its primary."""

    rows: np.ndarray
    mass_msun: np.ndarray


def member_masses(result: Result, fit: IsochroneFit, binaries: Binaries | None, odd_rows: np.ndarray) -> MemberMasses:
    """A dwarf's is from its G alone, as faint colours are poor.

    The ``odd_rows`` get none, and nor does a star above the turn-off that the isochrone does not explain.
    """
    photometry, solution, origins = fit.photometry, fit.solution, fit.origins
    mass_msun = np.full(len(result.stars), np.nan)
    g_mag = result.stars["phot_g_mean_mag"].copy()
    g_mag[photometry.rows] = photometry.g_mag
    dwarfs = result.member_rows[g_mag[result.member_rows] > solution.turn_off[1]]
    on_isochrone = origins.on_isochrone > 0.5
    rows = np.union1d(dwarfs, photometry.rows[on_isochrone])
    mass_msun[rows] = solution.dwarf_mass_msun(g_mag[rows])

    # Stars evolve so fast after the main sequence that all the giants have nearly one mass.
    evolved_counts = solution.counts[0, N_DWARF_POINTS:] + 1e-30
    evolved_msun = np.average(10 ** solution.track.log_mass[N_DWARF_POINTS:], weights=evolved_counts)
    mass_msun[photometry.rows[on_isochrone & (origins.evolved > origins.dwarfs)]] = evolved_msun
    if binaries:
        mass_msun[binaries.rows] = binaries.primary_mass_msun
    rows = np.setdiff1d(np.flatnonzero(np.isfinite(mass_msun)), odd_rows)
    return MemberMasses(rows, mass_msun[rows])
