"""The planes that a field is drawn in, and the part of each that shows its cluster."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlmoc_core.result import Result
from mlmoc_core.stars import Stars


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


def field_axes(stars: Stars) -> dict[str, Axis]:
    """east, north, pmra, pmdec, parallax, colour and magnitude."""
    centre = stars.centre
    east_deg, north_deg = centre.offsets_deg(stars["ra"], stars["dec"]).T
    return {
        "east": Axis(f"East of RA {centre.ra_deg:.2f} (deg)", east_deg, flipped=True),
        "north": Axis(f"North of Dec {centre.dec_deg:+.2f} (deg)", north_deg),
        "pmra": Axis("pmra (mas/yr)", stars["pmra"]),
        "pmdec": Axis("pmdec (mas/yr)", stars["pmdec"]),
        "parallax": Axis("Parallax (mas)", stars["parallax"]),
        "colour": Axis("BP − RP (mag)", stars["bp_rp"]),
        "magnitude": Axis("G (mag)", stars["phot_g_mean_mag"], flipped=True),
    }


def framing(result: Result, axes: dict[str, Axis]) -> dict[str, Span]:
    """The range of each axis that shows the members with some field around them, or else the field."""
    everyone, members, box = result.stars.usable_rows, result.member_rows, result.fit.box
    spans = {name: axis.span(everyone, 0.02).padded(0.15) for name, axis in axes.items()}
    spans |= {name: axes[name].span(everyone).padded(0.02) for name in ("east", "north")}
    if len(members) >= 5:
        for name in ("east", "north"):
            (low, high), whole = axes[name].span(members, 0.005).padded(0.4), spans[name]
            spans[name] = Span(max(low, whole.low), min(high, whole.high))
        spans["colour"] = axes["colour"].span(members, 0.002).padded(0.15)
        spans["magnitude"] = axes["magnitude"].span(members).padded(0.06)
    if box is not None:
        for name, low, high in zip(("pmra", "pmdec", "parallax"), box.low.tolist(), box.high.tolist(), strict=True):
            spans[name] = Span(low, high).padded(0.3)
    return spans
