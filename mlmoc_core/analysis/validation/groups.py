"""Everything that was found in a field: HDBSCAN's groups, or with another method the significant clusters."""

from dataclasses import dataclass, replace

import numpy as np

from mlmoc_core.analysis.kinematics.distance import BEYOND_GALAXY, cluster_distance
from mlmoc_core.analysis.validation.crossmatch import Identities, Match, Shape
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.pipeline.means import cluster_means
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.settings import Settings, declarations
from mlmoc_core.sky.geometry import SkyPoint


@dataclass(frozen=True, eq=False)
class Found:
    """A cluster or a group in a field, as `found_in` lists it.

    The chosen one has the result's own values. The others are measured alike, but on the stars that located them.

    Attributes
    ----------
    label : int
    n_stars : int or None
        None for a cluster that has not been fitted.
    centre : SkyPoint
    mean, median, dispersion : numpy.ndarray
        Of pmra and pmdec in mas/yr, and parallax in mas.
    distance_pc : float or None
        After the zero point. None if the parallax is not above zero.
    sigma : float or None
        Its significance; None if it was not tested.
    validated, chosen : bool
        Whether it is a significant cluster, and whether it is the result's.
    match : Match or None
        Its entry in the catalogue, where one was given and has it.
    identity : str
        That entry's name; else "near" the name of one that only comes close; else "candidate". Empty with no
        catalogue.
    """

    label: int
    n_stars: int | None
    centre: SkyPoint
    mean: np.ndarray
    median: np.ndarray
    dispersion: np.ndarray
    distance_pc: float | None
    sigma: float | None
    validated: bool
    chosen: bool
    match: Match | None
    identity: str

    def choose(self, settings: Settings) -> Settings:
        """Copy these `Settings`, with this cluster as their target."""
        pmra, pmdec, parallax = self.median.round(3).tolist()
        parallax = float(np.clip(parallax, *declarations()["prior_parallax_mas"].bounds or ()))
        return settings.pointed_at(pmra, pmdec, parallax, round(self.centre.ra_deg, 4), round(self.centre.dec_deg, 4))

    def describe(self) -> str:
        """Describe the cluster in one line, for the terminal."""
        pmra, pmdec, parallax = self.mean
        status = "not tested"
        if self.sigma is not None:
            status = f"{self.sigma:.1f}σ" if self.validated else f"{self.sigma:.1f}σ, not validated"
        count = "" if self.n_stars is None else f"{self.n_stars:,} stars "
        text = (
            f"{self.label}{'*' if self.chosen else ''}: {count}at ({pmra:.3f}, {pmdec:.3f})"
            f" mas/yr, {parallax:.3f} mas; {status}"
        )
        identity = self.match.published.label_and_kind if self.match else self.identity
        return f"{text}; {identity}" if identity else text


def found_in(result: Result, catalogue: Catalogue | None = None) -> list[Found]:
    """List every cluster or group in a field.

    Parameters
    ----------
    result : Result
    catalogue : Catalogue, optional
        From `read_catalogue`, to name them.

    Returns
    -------
    list of Found
        The method's own groups if it makes any, and else the search's clusters. With no search, the list itself.
    """
    stars, found, shapes = result.stars, [], []
    for label, rows, centre, sigma, validated, chosen in _groups_of(result):
        n_stars = len(rows) if result.method_class.makes_groups else None
        if chosen and result.means:
            means, rows, n_stars = result.means, result.without_tails.member_rows, result.n_members
        else:
            means = cluster_means(stars, rows, np.ones(len(rows), bool), centre, stars.selection)
        distance = cluster_distance(stars, means, result.release)
        shapes += [Shape.of(stars, rows, means)] if catalogue else []
        found.append(
            Found(
                label=label,
                n_stars=n_stars,
                centre=means.centre,
                mean=means.mean,
                median=means.median,
                dispersion=means.dispersion,
                distance_pc=distance.distance_pc.value if distance.distance_pc else None,
                sigma=sigma,
                validated=validated,
                chosen=chosen,
                match=None,
                identity=BEYOND_GALAXY if distance.is_beyond_galaxy else "",
            )
        )
    if catalogue is None:
        return found
    identities = Identities(catalogue, shapes, next((n for n, each in enumerate(found) if each.chosen), None))
    return [_named(each, identities.match(number), identities.near(number)) for number, each in enumerate(found)]


def _groups_of(result: Result) -> list[tuple[int, np.ndarray, SkyPoint, float | None, bool, bool]]:
    """List each group's label, rows, centre and significance, and whether it is validated and is the chosen one."""
    fit, location = result.fit, result.location
    if result.method_class.makes_groups:
        return [(g.label, g.rows, g.centre, g.sigma, bool(g.cluster), g is fit.target_group) for g in fit.groups]
    if not result.method_class.searches:
        return [(1, result.member_rows, result.centre, None, False, True)] if result.detected and result.centre else []
    # The paper's ML-MOC may list another cluster than the located one, or none.
    chosen = fit.cluster if result.n_members else location.target
    return [(n, c.rows, c.centre, c.evidence.sigma, True, c is chosen) for n, c in enumerate(location.clusters, 1)]


def _named(found: Found, match: Match | None, near: str | None) -> Found:
    if match:
        return replace(found, match=match, identity=match.published.label)
    return replace(found, identity=found.identity or (f"near {near}" if near else "candidate"))


def noise_share(result: Result) -> float | None:
    """Give the share of the stars given to HDBSCAN that are in no group, or None for another method."""
    if not result.method_class.makes_groups or not len(result.fit.rows):
        return None
    return 1 - sum(len(group.rows) for group in result.fit.groups) / len(result.fit.rows)
