"""The report's tables as plain data, with a row for each cluster. LaTeX and HTML both show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase

from mlmoc_core.analysis.estimate import Estimate
from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.analysis.quantities.row import Row
from mlmoc_core.export.parameters import row_of
from mlmoc_core.runs.report.sample import ReportedCluster, Sample

FIXED_SIGN = "*"
_SIGNS = "Errors are 68% intervals, < and > mark limits, and a dash marks a value that the data do not give."


@dataclass(frozen=True)
class TableColumn:
    """A column of a table: the key of its quantity in the catalogue, and its heading for LaTeX and for HTML."""

    key: str
    latex: str
    html: str
    unit: str = ""


@dataclass(frozen=True)
class TableLine:
    """A cluster's row of a table: the letters of the notes on it, and a cell for each column, or None for no value."""

    cluster: ReportedCluster
    letters: str
    cells: Sequence[Row | None]


@dataclass(frozen=True)
class PaperTable:
    """A table with a row for each cluster. ``name`` is that of its file, and ``notes`` has the text of each sign."""

    name: str
    caption: str
    columns: Sequence[TableColumn]
    lines: Sequence[TableLine]
    notes: dict[str, str]


MEMBERS = TableColumn("n_members", "$N$", "N")
PMRA = TableColumn("pmra", r"$\mu_{\alpha*}$", "μ<sub>α*</sub>", "mas/yr")
PMDEC = TableColumn("pmdec", r"$\mu_\delta$", "μ<sub>δ</sub>", "mas/yr")
PARALLAX = TableColumn("parallax", r"$\varpi$", "ϖ", "mas")
LOG_AGE = TableColumn("log_age", r"$\log t$", "log t", "yr")
EXTINCTION = TableColumn("extinction_av_mag", "$A_V$", "A<sub>V</sub>", "mag")
MASS = TableColumn("mass_msun", "$M$", "M", "Msun")
_ASTROMETRY = (
    TableColumn("ra", "RA", "RA", "deg"),
    TableColumn("dec", "Dec", "Dec", "deg"),
    PMRA,
    PMDEC,
    PARALLAX,
    TableColumn("distance_pc", "$d$", "d", "pc"),
    TableColumn("radial_velocity", r"$v_\mathrm{r}$", "v<sub>r</sub>", "km/s"),
)
_STRUCTURE = (
    TableColumn("significance_sigma", "Signif.", "Signif.", "σ"),
    MEMBERS,
    TableColumn("half_number_radius_arcmin", "$r_{50}$", "r<sub>50</sub>", "arcmin"),
    TableColumn("cluster_radius_arcmin", "$r_{95}$", "r<sub>95</sub>", "arcmin"),
    TableColumn("core_radius_arcmin", r"$r_\mathrm{c}$", "r<sub>c</sub>", "arcmin"),
    TableColumn("tidal_radius_arcmin", r"$r_\mathrm{t}$", "r<sub>t</sub>", "arcmin"),
    TableColumn("contamination", "Contam.", "Contam.", "%"),
)
# Only ML-MOC gives this column.
_ANNULUS = TableColumn("contamination_annulus", "Annulus", "Annulus", "%")
_ON_THE_ANNULUS = (
    " The last column checks it by the members in an equal area just beyond the tidal radius, where the field reaches"
    " that far."
)
_POPULATION = (
    LOG_AGE,
    EXTINCTION,
    TableColumn("metallicity", "{[M/H]}", "[M/H]", "dex"),
    TableColumn("isochrone_distance_pc", r"$d_\mathrm{iso}$", "d<sub>iso</sub>", "pc"),
    MASS,
    TableColumn("is_bound", "Bound", "Bound"),
    TableColumn("galactocentric_radius_pc", r"$R_\mathrm{GC}$", "R<sub>GC</sub>", "pc"),
    TableColumn("z_pc", "$Z$", "Z", "pc"),
)
TABLE_KEYS = tuple(column.key for column in (*_ASTROMETRY, *_STRUCTURE, _ANNULUS, *_POPULATION))
COMPARED = (PMRA, PMDEC, PARALLAX, LOG_AGE, EXTINCTION, MASS)


def cluster_tables(sample: Sample, catalogue: str) -> list[PaperTable]:
    """Make the tables of astrometry, structure and population, and of the named catalogue's values if it gave any."""
    has_annulus = any(_ANNULUS.key in each.values for each in sample)
    tables = [
        _table(
            "astrometry",
            "The clusters' centres (ICRS), mean proper motions and parallaxes, distances from the parallax, and radial"
            " velocities. Only the distance is corrected for the parallax zero point, and only its interval includes"
            f" the systematic floor. {_SIGNS}",
            _ASTROMETRY,
            sample,
            _cell,
        ),
        _table(
            "structure",
            "The clusters' significance, number of members, radii that hold 50% and 95% of them, and King core and"
            " tidal radii. Contamination is the share of field stars that the probabilities predict."
            f"{_ON_THE_ANNULUS if has_annulus else ''} {_SIGNS}",
            (*_STRUCTURE, _ANNULUS) if has_annulus else _STRUCTURE,
            sample,
            _cell,
        ),
        _table(
            "population",
            "The clusters' age, extinction, metallicity and distance from the isochrone fit, their total mass, whether"
            f" they are bound, and their Galactocentric radius and height above the plane. {_SIGNS}",
            _POPULATION,
            sample,
            _cell,
        ),
    ]
    compared = [column for column in COMPARED if any(f"published_{column.key}" in each.values for each in sample)]
    if compared:
        columns = [each for column in compared for each in (column, replace(column, key=f"published_{column.key}"))]
        columns[1::2] = [replace(column, latex="Cat.", html="Cat.", unit="") for column in columns[1::2]]
        known = [each for each in sample if any(column.key in each.values for column in columns[1::2])]
        caption = (
            f"Our values, each followed by that of {catalogue} (Cat.), for the clusters that it names. Our errors are"
            " in the tables above."
        )
        tables.append(_table("comparison", caption, columns, known, _bare_cell, letters_of=sample))
    return tables


def _table(
    name: str,
    caption: str,
    columns: Sequence[TableColumn],
    sample: Sample,
    cell_of: Callable[[ReportedCluster, str], Row | None],
    letters_of: Sample = (),
) -> PaperTable:
    """Make one table. A note has one letter in all tables, as the whole sample ``letters_of`` gives them out."""
    sentences = dict.fromkeys(text for each in letters_of or sample for text in each.flags.values())
    letters = dict(zip(sentences, ascii_lowercase, strict=False))
    lines, notes = [], dict[str, str]()
    for each in sample:
        own = {letters[text]: text for text in each.flags.values()}
        lines.append(TableLine(each, ",".join(sorted(own)), [cell_of(each, column.key) for column in columns]))
        notes |= own
    notes = dict(sorted(notes.items()))
    if any(cell and cell.reason for line in lines for cell in line.cells):
        notes[FIXED_SIGN] = "Held fixed, and not fitted."
    return PaperTable(name, caption, columns, lines, notes)


def _cell(cluster: ReportedCluster, key: str) -> Row | None:
    """Write one value with its errors. The ``reason`` of a value that was held fixed is the `FIXED_SIGN`."""
    if key not in QUANTITIES:  # the significance belongs to the verdict
        return Row("", "", f"{cluster.values[key]:.1f}") if key in cluster.values else None
    return _text(key, cluster.estimate(key))


def _bare_cell(cluster: ReportedCluster, key: str) -> Row | None:
    """Write one of our values without its errors, or a catalogue's value with as many decimals as ours."""
    own_key = key.removeprefix("published_")
    if key != own_key:
        return _text(own_key, Estimate(float(cluster.values[key]))) if key in cluster.values else None
    cell = _cell(cluster, key)
    return cell and replace(cell, plus="", minus="")


def _text(key: str, estimate: Estimate | None) -> Row | None:
    if estimate is None:
        return None
    # A column has one unit; and a count alone is written as a whole number with commas.
    quantity = replace(QUANTITIES[key], larger_unit=None)
    if key != MEMBERS.key and not isinstance(estimate.value, bool):
        estimate = estimate.converted(float)
    return replace(row_of(quantity, estimate), reason=FIXED_SIGN * estimate.is_fixed)
