"""The built-in kinds of evidence. Like a method's ``__init__``, this loads no scientific library."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mlmoc_core.methods.error_aware.evidence.interface import Evidence, Weighing
from mlmoc_core.support.declarations import setting

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Colours(Evidence):
    """A star's place in the colour-magnitude diagram."""

    use_photometry: bool = setting(False, "Use photometry", "Count colours as evidence.")
    label = "colour"
    methods_text = (
        "Each star's odds were multiplied by the density of its colour among the other members over that among field"
        " stars, so the colour-magnitude diagram is no independent check."
    )

    def factor(self, weighing: Weighing) -> np.ndarray:
        from mlmoc_core.methods.error_aware.evidence.photometry import colour_factor

        return colour_factor(weighing)


@dataclass(frozen=True)
class _Spectra(Evidence):
    use_velocities: bool = setting(False, "Use velocities", "Count radial velocities and [Fe/H].")


@dataclass(frozen=True)
class RadialVelocities(_Spectra):
    """A star's radial velocity."""

    label = "radial velocity"
    methods_text = (
        "The odds of each star with a radial velocity were multiplied by its density among the members, allowing for"
        " binaries, over that among field stars, so radial velocities are no independent check."
    )

    def factor(self, weighing: Weighing) -> np.ndarray:
        from mlmoc_core.methods.error_aware.evidence.spectra import velocity_factor

        return velocity_factor(weighing)


@dataclass(frozen=True)
class Metallicities(_Spectra):
    """A star's [Fe/H]."""

    label = "[Fe/H]"
    methods_text = "Where a star has an [Fe/H], that counted likewise, so its spread is no independent check."

    def factor(self, weighing: Weighing) -> np.ndarray:
        from mlmoc_core.methods.error_aware.evidence.spectra import metallicity_factor

        return metallicity_factor(weighing)
