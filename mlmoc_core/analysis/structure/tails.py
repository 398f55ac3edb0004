"""A cluster's members by part: the bound ones, the corona, and the leading and the trailing tail."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.methods.tail_fit import TAILS_FROM_RADII, TailFit
from mlmoc_core.models.tails import Progenitor
from mlmoc_core.pipeline.result import Result

BOUND, CORONA, LEADING, TRAILING = "bound", "corona", "leading", "trailing"

# A tail's length holds this share of its members. It is a lower limit from this share of the way to the file's edge.
_LENGTH_SHARE, _EDGE_SHARE = 0.9, 0.7
_FEWEST_FOR_LENGTH = 10
# The tails are compared on the stars that are bright enough to be seen at the distance of this share of both.
_SEEN_SHARE = 0.95
# Families of isochrones differ by about this share in a star's mass, which more stars do not average away.
_MODEL_SHARE = 0.035


@dataclass(frozen=True, eq=False)
class TailParts:
    """The members of a cluster whose tails were looked for, and the other stars that have a chance of being members.

    Attributes
    ----------
    rows, probability, is_member
        Those stars' rows of the input in rising order, their probabilities, and which of them are listed.
    part
        ``"bound"``, ``"corona"``, ``"leading"`` or ``"trailing"``.
    states
        n x 6: position in pc and velocity in km/s along Galactocentric X, Y and Z, less the cluster's. They are NaN for
        a star whose parallax is too poor to place it. Without a radial velocity, that part is the model's.
    along_pc
        How far each lies ahead of the cluster, around the Galaxy.
    g_mag
        The G that each would have at the cluster's distance.
    """

    fit: TailFit
    progenitor: Progenitor
    jacobi_radius_pc: float
    rows: np.ndarray
    probability: np.ndarray
    is_member: np.ndarray
    part: np.ndarray
    states: np.ndarray
    along_pc: np.ndarray
    g_mag: np.ndarray

    def _in(self, part: str) -> np.ndarray:
        if part in (LEADING, TRAILING) and not self.fit.is_found:
            raise LeftOut("no tails were found")
        return self.part == part

    def count(self, part: str) -> Estimate:
        """Count the members of a part. The error is the usual gap between that and its true number in the file."""
        inside = self._in(part)
        probability, n_listed = self.probability[inside], int(self.is_member[inside].sum())
        variance = probability @ (1 - probability) + (probability.sum() - n_listed) ** 2
        return Estimate(n_listed, error=float(np.sqrt(variance)))

    def mass_msun(self, part: str, rows: np.ndarray, masses_msun: np.ndarray) -> Estimate:
        """Add up the masses of a part's members, among these rows. Stars that the file lacks are not allowed for."""
        total_msun = float(masses_msun[np.isin(rows, self.rows[self._in(part) & self.is_member])].sum())
        count = self.count(part)
        return Estimate(
            total_msun, error=total_msun * float(np.hypot((count.error or 0) / max(count.value, 1), _MODEL_SHARE))
        )

    def length_pc(self, part: str) -> Estimate:
        """Measure how far along the orbit a tail reaches. Near the file's edge, that is a lower limit."""
        along_pc = np.abs(self.along_pc[self._in(part) & self.is_member])
        if len(along_pc) < _FEWEST_FOR_LENGTH:
            raise LeftOut(f"that tail has fewer than {_FEWEST_FOR_LENGTH} members")
        step = np.sqrt(_LENGTH_SHARE * (1 - _LENGTH_SHARE) / len(along_pc))
        length_pc, low_pc, high_pc = np.quantile(along_pc, _LENGTH_SHARE + step * np.array([0, -1, 1])).tolist()
        if length_pc > _EDGE_SHARE * self.fit.reach_pc[part == LEADING]:
            return Estimate(length_pc, is_lower_limit=True, reason="the tail goes on to the edge of the file")
        return Estimate(length_pc, low_pc, high_pc)

    def asymmetry_sigma(self, faintest_mag: float) -> float:
        """Say by how many sigmas the leading tail has more stars than the trailing one, in a file that ends at this G.

        They are compared over the length, and down to the luminosity, for which the file holds both alike.
        """
        leading, trailing = self._in(LEADING), self._in(TRAILING)
        fair = (leading | trailing) & (np.abs(self.along_pc) < min(self.fit.reach_pc))
        if not (fair & self.is_member).any():
            raise LeftOut("the file does not hold a stretch of both tails")
        dimming_mag = np.quantile(self.progenitor.dimming_mag(self.states[fair & self.is_member, :3]), _SEEN_SHARE)
        probability = self.probability * (fair & ~(self.g_mag + dimming_mag > faintest_mag))
        # Each star adds its Poisson variance, and that of whether it is a member.
        variance = probability @ (2 - probability)
        return float((probability[leading].sum() - probability[trailing].sum()) / np.sqrt(max(variance, 1)))


def tail_parts(result: Result, jacobi_radius_pc: Estimate | None) -> TailParts:
    """Sort a result's likely members into parts. Without a measured Jacobi radius, their number gives a rough one."""
    if (fit := result.fit.tails) is None:
        raise LeftOut("tails were not looked for")
    if (progenitor := fit.progenitor) is None or result.centre is None:
        raise LeftOut(fit.obstacle or "there are no members")
    rows = np.union1d(result.fit.rows[result.fit.candidates], result.member_rows)
    radius_pc = jacobi_radius_pc.value if jacobi_radius_pc else progenitor.jacobi_radius_pc
    states = fit.states_of(rows)
    along_pc = progenitor.along_orbit_pc(states[:, :3])
    on_sky_pc = np.radians(result.centre.separation_deg(*result.stars.positions_deg(rows))) * progenitor.distance_pc
    apart_pc = np.where(np.isnan(along_pc), on_sky_pc, np.linalg.norm(states[:, :3], axis=1))
    start_pc = TAILS_FROM_RADII * radius_pc if fit.is_found else np.inf
    part = np.select(
        [apart_pc <= radius_pc, along_pc > start_pc, along_pc < -start_pc], [BOUND, LEADING, TRAILING], CORONA
    )
    g_mag = result.stars["phot_g_mean_mag"][rows] - np.nan_to_num(progenitor.dimming_mag(states[:, :3]))
    probability = np.nan_to_num(result.probability[rows])
    return TailParts(fit, progenitor, radius_pc, rows, probability, result.member[rows], part, states, along_pc, g_mag)
