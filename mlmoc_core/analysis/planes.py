"""The axes that a field is drawn on, and the part of each that shows its cluster."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.settings import Diagram
from mlmoc_core.gaia.stars import Stars

# Each colour's label, and its weights on G, BP and RP.
COLOURS = {"bp_rp": ("BP − RP", (0, 1, -1)), "g_rp": ("G − RP", (1, 0, -1)), "bp_g": ("BP − G", (-1, 1, 0))}
_BANDS = ("phot_g_mean_mag", "phot_bp_mean_mag", "phot_rp_mean_mag")


class Span(NamedTuple):
    low: float
    high: float

    def padded(self, share: float) -> "Span":
        margin = share * max(self.high - self.low, 1e-3)
        return Span(self.low - margin, self.high + margin)


@dataclass(frozen=True, eq=False)
class Axis:
    """One value for each row of the star table. A flipped axis rises to the left, or downward."""

    label: str
    values: np.ndarray
    flipped: bool = False

    def span(self, rows: np.ndarray, tail: float = 0.0) -> Span:
        """The range of these rows, without this share at each end."""
        values = self.values[rows]
        values = values[np.isfinite(values)]
        return Span(*np.quantile(values, [tail, 1 - tail]).tolist()) if len(values) else Span(0, 1)


@dataclass(frozen=True)
class DiagramAxes:
    """What the colour-magnitude diagram shows. ``modulus_mag`` is 0 for apparent magnitudes."""

    colour: str
    modulus_mag: float

    @classmethod
    def of(cls, result: Result) -> "DiagramAxes":
        """As the settings ask, where the file and the result allow."""
        stars, settings = result.stars, result.settings.diagram
        colour = settings.colour if all(map(stars.has, _BANDS)) else Diagram().colour
        modulus_mag = result.distance.modulus_mag if settings.absolute_magnitude and result.distance else None
        return cls(colour, round(modulus_mag or 0.0, 2))

    def place(self, magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where rows of G, BP and RP lie on the diagram."""
        terms = [weight * band for weight, band in zip(COLOURS[self.colour][1], magnitudes, strict=True) if weight]
        return terms[0] + terms[1], magnitudes[0] - self.modulus_mag

    def axes(self, stars: Stars) -> dict[str, Axis]:
        colour, magnitude = self.place(np.array([stars[band] for band in _BANDS]))
        label = f"Absolute G = G − {self.modulus_mag:.2f} (mag)" if self.modulus_mag else "G (mag)"
        return {
            "colour": Axis(f"{COLOURS[self.colour][0]} (mag)", stars["bp_rp"] if self.colour == "bp_rp" else colour),
            "magnitude": Axis(label, magnitude, flipped=True),
        }


def astrometric_axes(stars: Stars) -> dict[str, Axis]:
    centre = stars.centre
    east_deg, north_deg = centre.offsets_deg(stars["ra"], stars["dec"]).T
    return {
        "east": Axis(f"East of RA {centre.ra_deg:.2f} (deg)", east_deg, flipped=True),
        "north": Axis(f"North of Dec {centre.dec_deg:+.2f} (deg)", north_deg),
        "pmra": Axis("pmra (mas/yr)", stars["pmra"]),
        "pmdec": Axis("pmdec (mas/yr)", stars["pmdec"]),
        "parallax": Axis("Parallax (mas)", stars["parallax"]),
    }


def framing(result: Result, axes: dict[str, Axis]) -> dict[str, Span]:
    """The range of each axis that shows the members with some field around them, or else the field."""
    usable, members, box = result.stars.usable_rows, result.member_rows, result.fit.box
    everyone = usable[:: 1 + len(usable) // 20_000]
    spans = {name: axis.span(everyone, 0.02).padded(0.15) for name, axis in axes.items()}
    spans |= {name: axes[name].span(everyone).padded(0.02) for name in ("east", "north")}
    if len(members) >= 5:
        for name in ("east", "north"):
            (low, high), whole = axes[name].span(members, 0.005).padded(0.4), spans[name]
            spans[name] = Span(max(low, whole.low), min(high, whole.high))
        spans["colour"] = axes["colour"].span(members, 0.004).padded(0.15)
        spans["magnitude"] = axes["magnitude"].span(members).padded(0.06)
        spans |= {name: axes[name].span(members, 0.01).padded(0.6) for name in ("pmra", "pmdec", "parallax")}
    if box is not None:
        for name, low, high in zip(("pmra", "pmdec", "parallax"), box.low.tolist(), box.high.tolist(), strict=True):
            spans[name] = Span(low, high).padded(0.1 if result.method == "error-aware" else 0.3)
    return spans
