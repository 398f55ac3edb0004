"""The axes that a field is drawn on, and the part of each that shows its cluster."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.analysis.study import Study
from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.pipeline.groups import Diagram
from mlmoc_core.pipeline.result import Result

# Each colour's label, and its weights on G, BP and RP.
COLOURS = {"bp_rp": ("BP − RP", (0, 1, -1)), "g_rp": ("G − RP", (1, 0, -1)), "bp_g": ("BP − G", (-1, 1, 0))}
_BANDS = ("phot_g_mean_mag", "phot_bp_mean_mag", "phot_rp_mean_mag")
_SKY, _MOTION = ("east", "north"), ("pmra", "pmdec")


class _Frame(NamedTuple):
    """The share of the stars left out at each end of an axis, and the margin added, as a share of its length."""

    tail: float
    margin: float


# All these shares were chosen by eye.
_FIELD_FRAME = _Frame(0.02, 0.15)
_MEMBER_FRAMES = {
    **dict.fromkeys(_SKY, _Frame(0.005, 0.4)),
    **dict.fromkeys(_MOTION, _Frame(0.01, 0.6)),
    "colour": _Frame(0.0, 0.06),
    "magnitude": _Frame(0.0, 0.06),
}
# Faint stars spread a histogram's wings over a hundred times its peak, so it shows four sigmas of the members each way.
PEAK_FRAME = _Frame(0.16, 1.5)
_EDGE_MARGIN, _WINDOW_MARGIN = 0.02, 0.15
_FEWEST_FRAMED, _MOST_FRAMED = 5, 20_000


class AxisRange(NamedTuple):
    """A range of values on one axis of a plot."""

    low: float
    high: float

    def padded(self, share: float) -> "AxisRange":
        """Widen the range by this share of its length at each end."""
        margin = share * max(self.high - self.low, 1e-3)
        return AxisRange(self.low - margin, self.high + margin)

    def joined(self, other: "AxisRange") -> "AxisRange":
        """Give the shortest range that holds both this range and the other."""
        return AxisRange(min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True, eq=False)
class Axis:
    """A plot's axis, with a value for each row of the star table. A flipped one rises to the left, or downward.

    On a logarithmic one, the values and their ranges are logarithms to base 10.
    """

    label: str
    values: np.ndarray
    flipped: bool = False
    logarithmic: bool = False

    def in_its_unit(self, values: ArrayLike) -> np.ndarray:
        """Turn places on the axis into the numbers that they stand for."""
        return 10.0 ** np.asarray(values) if self.logarithmic else np.asarray(values)

    def span(self, rows: np.ndarray, tail: float = 0.0) -> AxisRange:
        """Give the range of these rows' values, leaving out the share ``tail`` at each end."""
        values = self.values[rows]
        values = values[np.isfinite(values)]
        if not len(values):
            return AxisRange(0, 1)
        ends = np.quantile(values, [tail, 1 - tail]) if tail else (values.min(), values.max())
        return AxisRange(*map(float, ends))


@dataclass(frozen=True)
class DiagramAxes:
    """The colour and the magnitude that a colour-magnitude diagram shows. ``modulus_mag`` is 0 for apparent G."""

    colour: str
    modulus_mag: float

    @classmethod
    def of(cls, study: Study) -> "DiagramAxes":
        """Choose the axes that the settings ask for, as far as the file and the result allow."""
        stars, settings = study.result.stars, study.result.settings
        colour = settings.colour if all(map(stars.has, _BANDS)) else Diagram().colour
        modulus_mag = study.distance.modulus_mag if settings.absolute_magnitude and study.distance else None
        return cls(colour, round(modulus_mag or 0.0, 2))

    def place(self, magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn rows of G, BP and RP into the diagram's colour and magnitude."""
        terms = [weight * band for weight, band in zip(COLOURS[self.colour][1], magnitudes, strict=True) if weight]
        return terms[0] + terms[1], magnitudes[0] - self.modulus_mag

    def axes(self, stars: Stars) -> dict[str, Axis]:
        """Make the colour axis and the magnitude axis, with the values of every star."""
        colour, magnitude = self.place(np.array([stars[band] for band in _BANDS]))
        label = f"Absolute G = G − {self.modulus_mag:.2f} (mag)" if self.modulus_mag else "G (mag)"
        return {
            "colour": Axis(f"{COLOURS[self.colour][0]} (mag)", stars["bp_rp"] if self.colour == "bp_rp" else colour),
            "magnitude": Axis(label, magnitude, flipped=True),
        }


def astrometric_axes(stars: Stars) -> dict[str, Axis]:
    """Make the axes of proper motion, of parallax, and of the sky as offsets from the middle of the field."""
    centre = stars.centre
    east_deg, north_deg = centre.offsets_deg(stars["ra"], stars["dec"]).T
    return {
        "east": Axis(f"East of RA {centre.ra_deg:.2f} (deg)", east_deg, flipped=True),
        "north": Axis(f"North of Dec {centre.dec_deg:+.2f} (deg)".replace("-", "−"), north_deg),
        "pmra": Axis("pmra (mas/yr)", stars["pmra"]),
        "pmdec": Axis("pmdec (mas/yr)", stars["pmdec"]),
        "parallax": Axis("Parallax (mas)", stars["parallax"]),
    }


def field_spans(stars: Stars, axes: dict[str, Axis]) -> dict[str, AxisRange]:
    """Give the range of each axis that shows most of the field's stars, and all of its sky."""
    usable = stars.usable_rows
    some = usable[:: 1 + len(usable) // _MOST_FRAMED]
    spans = {name: axis.span(some, _FIELD_FRAME.tail).padded(_FIELD_FRAME.margin) for name, axis in axes.items()}
    return spans | {name: axes[name].span(some).padded(_EDGE_MARGIN) for name in _SKY}


def framing(result: Result, axes: dict[str, Axis], field: dict[str, AxisRange] | None = None) -> dict[str, AxisRange]:
    """Give the range of each axis that shows every member with some field around them, or else the field.

    The parallax's range is for a histogram, and shows the members' peak. ``field`` is the `field_spans`, if known.
    """
    field, members, box = field or field_spans(result.stars, axes), result.member_rows, result.fit.box
    spans, can_frame = dict(field), len(members) >= _FEWEST_FRAMED
    if can_frame:
        spans |= {
            name: axes[name].span(members, tail).padded(margin) for name, (tail, margin) in _MEMBER_FRAMES.items()
        }
        for name in _SKY:
            spans[name] = AxisRange(max(spans[name].low, field[name].low), min(spans[name].high, field[name].high))
    if box is not None:
        for name, low, high in zip(KINEMATICS, box.low.tolist(), box.high.tolist(), strict=True):
            spans[name] = AxisRange(low, high).padded(_WINDOW_MARGIN)
    for name, axis in axes.items():
        if np.isfinite(axis.values[members]).any():
            spans[name] = spans[name].joined(axis.span(members).padded(_EDGE_MARGIN))
    if can_frame:
        spans["parallax"] = axes["parallax"].span(members, PEAK_FRAME.tail).padded(PEAK_FRAME.margin)
    return spans
