"""Everything that was found in a field: HDBSCAN's groups, or with another method the significant clusters."""

from dataclasses import dataclass

import numpy as np

from mlmoc_core.analysis.crossmatch import Match, identify
from mlmoc_core.result import Result
from mlmoc_core.settings import Settings
from mlmoc_core.sky import SkyPoint
from mlmoc_core.sources.catalogue import Catalogue


@dataclass(frozen=True, eq=False)
class Found:
    """A row of that list. A cluster's ``n_stars`` is unknown until it is fitted.

    Attributes
    ----------
    median, dispersion
        Of pmra and pmdec in mas/yr and parallax in mas.
    match
        Its entry in the catalogue, where one was given and has it.
    """

    label: int
    n_stars: int | None
    centre: SkyPoint
    median: np.ndarray
    dispersion: np.ndarray
    sigma: float | None
    validated: bool
    chosen: bool
    match: Match | None
    identity: str

    @property
    def distance_pc(self) -> float | None:
        """The inverse of the median parallax, uncorrected, as the HDBSCAN paper gives it."""
        return 1000 / float(self.median[2]) if self.median[2] > 0 else None

    def choose(self, settings: Settings) -> Settings:
        """Settings that make this the target."""
        pmra, pmdec, parallax = self.median.round(3).tolist()
        place = round(self.centre.ra_deg, 4), round(self.centre.dec_deg, 4)
        return settings.pointed_at(pmra, pmdec, max(parallax, -1), *place)

    def describe(self) -> str:
        pmra, pmdec, parallax = self.median
        status = "not tested" if self.sigma is None else f"{self.sigma:.1f}σ" + ", not validated" * (not self.validated)
        return (
            f"{self.label}{'*' * self.chosen}: {self.n_stars or 0:,} stars at ({pmra:.3f}, {pmdec:.3f}) mas/yr,"
            f" {parallax:.3f} mas; {status}" + f"; {self.identity}" * bool(self.identity)
        )


def found_in(result: Result, catalogue: Catalogue | None = None) -> list[Found]:
    def entry(
        label: int,
        n_stars: int | None,
        centre: SkyPoint,
        median: np.ndarray,
        dispersion: np.ndarray,
        sigma: float | None,
        validated: bool,
        chosen: bool,
    ) -> Found:
        match = identify(catalogue, centre, median) if catalogue else None
        identity = match.published.label if match else "candidate" if catalogue else ""
        return Found(label, n_stars, centre, median, dispersion, sigma, validated, chosen, match, identity)

    fit, location = result.fit, result.location
    if result.method == "hdbscan":
        return [
            entry(
                g.label, len(g.rows), g.centre, g.median, g.dispersion, g.sigma, bool(g.cluster), g is fit.target_group
            )
            for g in fit.groups
        ]
    return [
        entry(number, None, c.centre, c.mean, c.spread, c.evidence.sigma, True, c is location.target)
        for number, c in enumerate(location.clusters, start=1)
    ]


def noise_share(result: Result) -> float | None:
    """Of the stars that HDBSCAN was given, the share in no group."""
    if result.method != "hdbscan" or not len(result.fit.rows):
        return None
    return 1 - sum(len(group.rows) for group in result.fit.groups) / len(result.fit.rows)
