"""The cluster's parameters as rows of text, for the page, the terminal, the report and LaTeX."""

import math
import re
import unicodedata
from dataclasses import dataclass

from mlmoc_core.analysis.contamination import Share
from mlmoc_core.analysis.interval import Interval
from mlmoc_core.analysis.quality import expected_quality
from mlmoc_core.analysis.study import Study


@dataclass(frozen=True)
class Row:
    """``plus`` and ``minus`` are the errors. ``systematic`` stands apart from them."""

    label: str
    unit: str
    value: str
    plus: str = ""
    minus: str = ""
    systematic: str = ""

    @property
    def statistical_text(self) -> str:
        errors = f" ± {self.plus}" if self.plus == self.minus else f" +{self.plus} −{self.minus}"
        return self.value + errors * bool(self.plus)

    @property
    def text(self) -> str:
        return self.statistical_text + f" ± {self.systematic} sys" * bool(self.systematic)


def parameter_rows(study: Study) -> list[Row]:
    """Only what could be measured."""
    result, means, release = study.result, study.result.means, study.result.release
    if means is None or study.distance is None or result.radii is None:
        return []
    added, removed = map(len, result.edited_rows)
    rows = [
        Row("Members", "", f"{result.n_members:,}"),
        *[Row("Added, removed by hand", "", f"{added:,}, {removed:,}")] * bool(added or removed),
        Row("Centre, RA", "deg", f"{means.centre.ra_deg:.3f}"),
        Row("Centre, Dec", "deg", f"{means.centre.dec_deg:+.3f}"),
        _measured("Mean pmra", "mas/yr", means.pmra_mas_yr, means.pmra_error_mas_yr, release.pm_floor_mas_yr),
        _measured("Mean pmdec", "mas/yr", means.pmdec_mas_yr, means.pmdec_error_mas_yr, release.pm_floor_mas_yr),
        _measured("Mean parallax", "mas", means.parallax_mas, means.parallax_error_mas, release.parallax_floor_mas),
    ]
    for axis, (name, unit) in enumerate((("pmra", "mas/yr"), ("pmdec", "mas/yr"), ("parallax", "mas"))):
        rows.append(Row(f"Median, spread of {name}", unit, f"{means.median[axis]:.3f}, {means.dispersion[axis]:.3f}"))

    distance, velocities, radii, king = study.distance, study.velocities, result.radii, study.king
    rows.append(Row("Parallax zero point", "mas", f"{distance.zero_point_mas:.3f}"))
    if distance.distance_pc:
        rows.append(_bounded("Distance", "pc", distance.distance_pc))
    if distance.bailer_jones_pc:
        rows.append(Row("Bailer-Jones distance", "pc", f"{distance.bailer_jones_pc:.0f}"))
    if velocities:
        digits = _digits(velocities.error_km_s)
        error = f"{velocities.error_km_s:.{digits}f}"
        rows.append(Row("Radial velocity", "km/s", f"{velocities.mean_km_s:.{digits}f}", error, error))

    rows.append(_radius("Half-number radius", radii.half_number_arcmin, radii.half_number_is_lower_limit))
    rows.append(_radius("Cluster radius (95%)", radii.cluster_arcmin, radii.cluster_is_lower_limit))
    if king:
        rows.append(_bounded("King core radius", "arcmin", king.core_radius_arcmin))
        tidal, label = king.tidal_radius_arcmin, "King tidal radius"
        rows.append(
            _bounded(label, "arcmin", tidal) if tidal else Row(label, "arcmin", f"> {king.tidal_limit_arcmin:.0f}")
        )
    if study.contamination:
        rows.append(_percent("Contamination", study.contamination))
    if quality := expected_quality(result):
        rows.append(Row("Completeness in the file", "%", f"{100 * quality.completeness:.0f}"))
    return rows


def _radius(label: str, radius_arcmin: float, is_lower_limit: bool) -> Row:
    return Row(label, "arcmin", f"> {radius_arcmin:.1f}" if is_lower_limit else f"{radius_arcmin:.1f}")


def _measured(label: str, unit: str, value: float, error: float, systematic: float) -> Row:
    text = f"{max(error, 0.001):.3f}"
    return Row(label, unit, f"{value:.3f}", text, text, f"{systematic:.3f}" if systematic else "")


def _digits(error: float) -> int:
    """Decimals that show an error to two figures, or to one where it starts with 3 or more."""
    return int(min(max(0, math.ceil(-math.log10(max(error, 1e-3) / 3))), 3))


def _bounded(label: str, unit: str, interval: Interval) -> Row:
    value, digits = interval.value, _digits(interval.value - interval.low)
    if interval.high is None:
        return Row(label, unit, f"> {interval.low:.0f}")
    return Row(label, unit, *(f"{x:.{digits}f}" for x in (value, interval.high - value, value - interval.low)))


def _percent(label: str, share: Share) -> Row:
    error = f"{max(100 * share.error, 0.1):.1f}"
    return Row(label, "%", f"{100 * share.value:.1f}", error, error)


_LATEX_WORDS = {
    "pmra": r"$\mu_{\alpha*}$",
    "pmdec": r"$\mu_\delta$",
    "mas/yr": r"mas\,yr$^{-1}$",
    "km/s": r"km\,s$^{-1}$",
}
_LATEX_SIGNS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "ο": "o",  # noqa: RUF001
}


def latex_table(study: Study) -> str:
    """A ``table`` that needs no package."""

    def words(text: str) -> str:
        return re.sub("|".join(_LATEX_WORDS), lambda word: _LATEX_WORDS[word[0]], _escaped(text))

    def number(row: Row) -> str:
        errors = rf" \pm {row.plus}" if row.plus == row.minus else f"^{{+{row.plus}}}_{{-{row.minus}}}"
        value = re.sub(r",(?=\d)", "{,}", row.value).replace(", ", r",\ ")
        return f"${value}{errors * bool(row.plus)}" + rf" \pm {row.systematic}" * bool(row.systematic) + "$"

    result = study.result
    caption = f"Parameters of {'the simulated cluster in ' * result.stars.simulated}{result.stars.name}."
    caption += " A second error is systematic. Spreads are 1.4826 median absolute deviations."
    caption += f" {result.verdict}" * (not result.detected)
    body = [rf"{words(row.label)} & {number(row)} & {words(row.unit)} \\" for row in parameter_rows(study)]
    head = [r"\begin{table}", r"\centering", rf"\caption{{{_escaped(caption)}}}", r"\begin{tabular}{lrl}", r"\hline"]
    foot = [r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join([*head, r"Parameter & Value & Unit \\", r"\hline", *body, *foot])


def _escaped(text: str) -> str:
    return "".join(map(_escaped_sign, " ".join(text.split())))


def _escaped_sign(sign: str) -> str:
    """pdfLaTeX stops at most characters beyond Latin-1, and clusters such as α Per have Greek names."""
    if sign in _LATEX_SIGNS:
        return _LATEX_SIGNS[sign]
    if "α" <= sign <= "ω":
        return rf"$\{unicodedata.name(sign).split()[-1].lower().replace('lamda', 'lambda')}$"
    if sign in "&%$#_{}":
        return "\\" + sign
    accented = sign <= "ÿ" and len(unicodedata.normalize("NFD", sign)) > 1
    return sign if accented or " " <= sign <= "~" else "?"
