"""The record of a cluster that the search of a region detected, which is stored with the field cut out around it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mlmoc_core.sky.geometry import SkyPoint, carry_matrices
from mlmoc_core.support.errors import MlmocError


@dataclass(frozen=True)
class Sighting:
    """A clump that the search of a region detected, as plain numbers that can be stored.

    Attributes
    ----------
    mean, spread
        The median and the dispersion of pmra and pmdec in mas/yr, and of parallax in mas.
    n_stars, faintest_mag
        It was measured on this many stars, down to this G.
    sigma
        Its local significance, before the trials factor for the whole region.
    """

    ra_deg: float
    dec_deg: float
    mean: tuple[float, ...]
    spread: tuple[float, ...]
    radius_deg: float
    half_radius_deg: float
    n_stars: int
    faintest_mag: float
    sigma: float

    def __post_init__(self) -> None:
        for name in ("mean", "spread"):  # JSON gives lists
            pmra, pmdec, parallax = map(float, getattr(self, name))
            object.__setattr__(self, name, (pmra, pmdec, parallax))

    @property
    def centre(self) -> SkyPoint:
        """The clump's median position."""
        return SkyPoint(self.ra_deg, self.dec_deg)

    def mean_at(self, point: SkyPoint) -> np.ndarray:
        """Give the clump's ``mean``, with its proper motion parallel-transported to another point of the sky."""
        (turn,) = carry_matrices(np.array([self.ra_deg]), np.array([self.dec_deg]), point)
        return np.r_[turn @ self.mean[:2], self.mean[2]]


def sightings_json(sightings: Iterable[Sighting]) -> str:
    """Write sightings as JSON text that `sightings_from` reads back."""
    return json.dumps([vars(each) for each in sightings])


def sightings_from(text: str) -> tuple[Sighting, ...]:
    """Read sightings from JSON text, or raise `MlmocError` if it is damaged."""
    try:
        return tuple(Sighting(**fields) for fields in json.loads(text))
    except (ValueError, TypeError) as error:
        raise MlmocError("Its record of a search's clusters, under the key SIGHTED, is damaged.") from error
