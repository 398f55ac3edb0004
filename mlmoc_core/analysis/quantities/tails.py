"""A cluster's tidal tails and corona, as quantities. Unless tails were looked for, all are None and have no reason."""

import math
from collections.abc import Callable

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.left_out import LeftOut
from mlmoc_core.analysis.quantities.quantity import Quantity, on_topic
from mlmoc_core.analysis.structure.tails import BOUND, CORONA, LEADING, TRAILING, TailParts
from mlmoc_core.analysis.study import Study
from mlmoc_core.methods.tail_fit import COLOURS, TAILS_FROM_RADII, VELOCITIES, TailFit

_PART_NAMES = {BOUND: "Bound part", CORONA: "Corona", LEADING: "Leading tail", TRAILING: "Trailing tail"}
_HOW = (
    "Members within the Jacobi radius, in three dimensions, are called bound; those more than"
    f" {TAILS_FROM_RADII:g} times as far ahead or behind are in the tails; and the rest are the corona. The cluster's"
    " own parameters are those of the fit without tails."
)

Measured = Estimate | float | None


def _of_parts(measure: Callable[[TailParts, Study], Measured]) -> Callable[[Study], Measured]:
    """Measure something of the parts, unless the file gives no verdict on tails. The verdict then says why."""
    return lambda study: measure(study.need(Study.tails), study) if _verdict(study) else None


def _verdict(study: Study) -> TailFit | None:
    return tails if (tails := study.result.fit.tails) and not tails.obstacle else None


def _sigma(study: Study) -> float | None:
    if (tails := study.result.fit.tails) and tails.obstacle:
        raise LeftOut(tails.obstacle)
    return tails.sigma if tails else None


def _sigma_without(kind: str) -> Callable[[Study], Measured]:
    return lambda study: tails.sigma_without.get(kind) if (tails := _verdict(study)) else None


def _both_tails(parts: TailParts, _: Study) -> Estimate:
    if not parts.fit.is_found:
        return Estimate(round(parts.fit.most_stars), is_upper_limit=True, reason="no tails were found")
    counts = parts.count(LEADING), parts.count(TRAILING)
    total, error = sum(each.value for each in counts), math.hypot(*(each.error or 0 for each in counts))
    return Estimate(total, max(total - error, 0), total + error)


def _in_part(part: str) -> list[Quantity]:
    def mass(parts: TailParts, study: Study) -> Estimate:
        masses = study.need(Study.masses_with_tails)
        return parts.mass_msun(part, masses.rows, masses.mass_msun)

    name = _PART_NAMES[part]
    return [
        Quantity(f"n_{part}", f"{name}, members", "", _of_parts(lambda p, _: p.count(part)), "error", 0),
        Quantity(f"{part}_listed_mass_msun", f"{name}, listed mass", "Msun", _of_parts(mass), "error", 0),
    ]


def _length(part: str) -> Quantity:
    measure = _of_parts(lambda parts, _: parts.length_pc(part))
    return Quantity(f"{part}_length_pc", f"{_PART_NAMES[part]}, length", "pc", measure, "range", 0)


QUANTITIES = on_topic(
    "tails",
    Quantity("tails_found", "Tails found", "", lambda s: t.is_found if (t := _verdict(s)) else None, in_tables=False),
    Quantity("tails_sigma", "Tails' significance", "σ", _sigma, decimals=1),
    Quantity("tails_sigma_without_colours", "Without colours", "σ", _sigma_without(COLOURS), decimals=1),
    Quantity(
        "tails_sigma_without_velocities", "Without radial velocities", "σ", _sigma_without(VELOCITIES), decimals=1
    ),
    Quantity("n_in_tails", "Members in both tails", "", _of_parts(_both_tails), "range", 0, methods_text=_HOW),
    *(quantity for part in _PART_NAMES for quantity in _in_part(part)),
    *map(_length, (LEADING, TRAILING)),
    Quantity(
        "tails_asymmetry_sigma",
        "Leading less trailing",
        "σ",
        _of_parts(lambda parts, study: parts.asymmetry_sigma(study.result.selection_after_cuts.g_mag.most)),
        decimals=1,
    ),
)
