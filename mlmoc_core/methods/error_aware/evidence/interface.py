"""What a kind of evidence is given, and what it must give back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from mlmoc_core.support.declarations import SettingGroup

if TYPE_CHECKING:
    import numpy as np

    from mlmoc_core.gaia.stars import Stars


@dataclass(frozen=True, eq=False)
class Weighing:
    """The stars that a kind of `Evidence` is asked about, with what is so far believed of them.

    Attributes
    ----------
    stars : Stars
        The whole field, with any joined columns in its ``table``.
    rows : numpy.ndarray
        The rows to judge. Each array below has a value for each of them.
    member, field : numpy.ndarray
        How much each star counts as an example of a member, and of a field star at the cluster's distance.
    g_mag : numpy.ndarray
        Its G. For a star in the tails, it is the G that it would have at the cluster's distance.
    """

    stars: Stars
    rows: np.ndarray
    member: np.ndarray
    field: np.ndarray
    g_mag: np.ndarray


@dataclass(frozen=True)
class Evidence(SettingGroup, ABC):
    """A kind of evidence for the error-aware method. Subclass it, and pass the class to `register_evidence`.

    It is a `SettingGroup`, whose first setting is the switch that makes it count.

    Attributes
    ----------
    label : str
        What a star has, as in "Its colour multiplies its odds by 3".
    methods_text : str
        A sentence for the methods paragraph.
    """

    label: ClassVar[str]
    methods_text: ClassVar[str]

    @abstractmethod
    def factor(self, weighing: Weighing) -> np.ndarray:
        """Give how much likelier each star's data are for a member than for a field star.

        Parameters
        ----------
        weighing : Weighing

        Returns
        -------
        numpy.ndarray
            A number above 0 for each of its ``rows``, or NaN for a star of which this evidence says nothing.
        """

    @classmethod
    def switch(cls) -> str:
        """Give the name of the setting that makes this evidence count."""
        return next(iter(cls.declarations()))

    @property
    def is_on(self) -> bool:
        """Whether this evidence is to count."""
        return bool(getattr(self, self.switch()))
