"""Read isochrones as the web services of PARSEC, MIST and BaSTI write them, or as a spreadsheet saves those."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mlmoc_core.gaia.releases import RELEASES
from mlmoc_core.io.files import read_file
from mlmoc_core.io.formats.packed import unpacked
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.models.stages import Stage, at_like_stages
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError, naming

MAX_BYTES = 100_000_000
_FEWEST_DWARFS = 10
# No star is this old, and no isochrone is as young as this many years.
_OLDEST_LOG_AGE = 11.0
_BANDS = ["g_mag", "bp_mag", "rp_mag"]
# A run of lines that start with a number and have no word in them, and of empty lines.
_ROWS = re.compile(r"(?m)^[ \t]*[-+]?\.?\d[-+.\de \t]*$(?:\n[-+.\de \t]*$)*")
_LEAST_COLUMNS = 5
# A line outside those runs that has several decimals in a row is a row with something wrong in it.
_SPOILT_ROW = re.compile(r"(?m)^(?!\s*#\s).*?(?:\s-?\d+\.\d+){3}")
# How PARSEC and BaSTI name the release above their rows: "Photometric system: Gaia EDR3", "Gaia's DR2 G, G_BP and
# G_RP", or "transformations - GAIA-DR3-NEW".
_STATED_RELEASE = re.compile(r"(?:photometric system|transformations).*?gaia(?:'s)?[-_ ]*(e?dr\d)")
# Column names are within this many characters of the start.
_LONGEST_HEADING = 100_000


@dataclass(frozen=True)
class _Layout:
    """The layout of the files of one family of isochrones.

    Attributes
    ----------
    columns
        The names that each column may have, best first.
    last_of_stage
        The last value of the column ``progress`` in each `Stage`. Later stars are too brief to matter.
    completed
        Adds what the file says above its rows, and not in them.
    """

    columns: Mapping[str, tuple[str, ...]]
    last_of_stage: tuple[int, ...]
    completed: Callable[[pd.DataFrame, str], pd.DataFrame] = lambda table, heading: table


@dataclass(frozen=True)
class _Block:
    """One run of rows in a file, with the family of its models and, if it says, the release of its passbands."""

    family: str
    passbands: str | None
    rows: pd.DataFrame


def _with_log_ages(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    """Take the logarithm of any ages in years, which MIST gives where they were asked for on a linear scale."""
    is_in_years = table["log_age"] > _OLDEST_LOG_AGE
    return table.assign(log_age=np.log10(table["log_age"].where(is_in_years)).fillna(table["log_age"]))


def _with_basti_heading(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    stated = re.search(r"\[m/h\]\s*=\s*(-?\d*\.?\d+).*age\s+\(myr\)\s*=\s*(\d*\.?\d+)", heading)
    if stated is None:
        raise MlmocError("It lacks the line of a BaSTI file that gives [M/H] and the age.")
    if (count := re.search(r"np\s*=\s*(\d+)", heading)) and int(count[1]) != len(table):
        raise MlmocError(f"An isochrone in it has {len(table):,} rows, and its heading says {int(count[1]):,}.")
    log_age = np.log10(max(float(stated[2]), 1e-6) * 1e6)
    return table.assign(metallicity=float(stated[1]), log_age=log_age, progress=np.arange(len(table)) + 1)


_LAYOUTS = {
    # The bright blue passband of DR2 stands in where a file has two.
    "PARSEC": _Layout(
        {
            "metallicity": ("mh",),
            "log_age": ("logage",),
            "mass_msun": ("mini",),
            "progress": ("label",),
            "g_mag": ("gmag", "g_fsbmag"),
            "bp_mag": ("g_bpmag", "g_bpbrmag", "g_bp_fsbmag"),
            "rp_mag": ("g_rpmag", "g_rp_fsbmag"),
        },
        (1, 2, 3, 6, 7),
    ),
    # MIST marks no end of the subgiant branch. Its points are at like stages, so any one between will do.
    "MIST": _Layout(
        {
            "metallicity": ("[fe/h]_init",),
            "log_age": ("log10_isochrone_age_yr", "isochrone_age_yr"),
            "mass_msun": ("initial_mass",),
            "progress": ("eep",),
            "g_mag": ("gaia_g_edr3", "gaia_g_dr2rev"),
            "bp_mag": ("gaia_bp_edr3", "gaia_bp_dr2rev"),
            "rp_mag": ("gaia_rp_edr3", "gaia_rp_dr2rev"),
        },
        (454, 490, 605, 707, 807),
        _with_log_ages,
    ),
    # In BaSTI the number of a row tells its stage.
    "BaSTI": _Layout(
        {"mass_msun": ("m/mo(ini)",), "g_mag": ("g",), "bp_mag": ("g_bp",), "rp_mag": ("g_rp",)},
        (420, 490, 1290, 1950, 2100),
        _with_basti_heading,
    ),
}


def read_isochrones(path: str | Path) -> Isochrones:
    """Read a grid of isochrones, to fit in place of the built-in one.

    Parameters
    ----------
    path : str or pathlib.Path
        A PARSEC, MIST or BaSTI table in Gaia's bands and without extinction. Several of one family may be joined end
        to end.

    Returns
    -------
    Isochrones
        For a `Study`.
    """
    return isochrones_from_bytes(read_file(Path(path)), Path(path).name)


def isochrones_from_bytes(data: bytes, name: str) -> Isochrones:
    """Read a grid of isochrones from a file that is already in memory, as `read_isochrones` does."""
    with naming(name):
        if len(data := unpacked(data)) > MAX_BYTES:
            raise MlmocError(f"It is larger than {MAX_BYTES / 1e6:g} MB, the limit for isochrones.")
        blocks = list(_blocks(text := _with_spaces(decoded(data).lower())))
        families = {block.family for block in blocks}
        if len(families) > 1:
            raise MlmocError(f"It mixes {' and '.join(sorted(families))} isochrones. Give one family at a time.")
        if not families:
            if _header_in(text[:_LONGEST_HEADING]):
                raise MlmocError("It has column names, but no rows.")
            raise MlmocError(
                "It is not a PARSEC, MIST or BaSTI table with initial masses, stages of evolution, and Gaia's G, BP"
                " and RP."
            )
        passbands = {block.passbands for block in blocks if block.passbands}
        if len(passbands) > 1:
            raise MlmocError(f"It mixes the bands of {' and '.join(sorted(passbands))}. Give one release's at a time.")
        rows = pd.concat([block.rows for block in blocks])
        return isochrones_from_rows(name, families.pop(), rows, min(passbands, default=None))


def isochrones_from_rows(name: str, family: str, table: pd.DataFrame, passbands: str | None = None) -> Isochrones:
    """Make a grid of isochrones from a table with a row for each model star and the columns of a `_Layout`."""
    table = table.assign(stage=np.searchsorted(_LAYOUTS[family].last_of_stage, table["progress"]))
    table = table[table["stage"] <= max(Stage)].round({"metallicity": 3, "log_age": 3}).drop_duplicates()
    if (table["mass_msun"] <= 0).any():
        raise MlmocError("An initial mass in it is not above zero.")
    points = {}
    for key, stars in table.groupby(["metallicity", "log_age"]):
        stars = stars.sort_values("mass_msun", kind="stable")
        if (stars["stage"] == Stage.DWARF).sum() >= _FEWEST_DWARFS:
            columns = (stars[names].to_numpy().T for names in ("mass_msun", _BANDS, "stage"))
            points[key] = at_like_stages(*columns)
    if not points:
        raise MlmocError("It holds no isochrone with a main sequence.")
    return Isochrones.of(name, family, points, passbands)


def _with_spaces(text: str) -> str:
    """Put spaces between the cells. Where something other than commas parts them, a comma is a decimal point."""
    text = re.sub(r"\r\n?", "\n", text).replace("−", "-")
    if re.search(r"\d\"?[;\t|]\"?-?\d+,\d", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    return text.translate(str.maketrans(',;|"\xa0', "     "))


def _blocks(text: str) -> Iterator[_Block]:
    """Read each run of numbers. A run with no column names above it keeps the last ones."""
    end, header = 0, None
    for rows in _ROWS.finditer(text):
        if len(rows[0].split("\n", 1)[0].split()) < _LEAST_COLUMNS:  # a year in a title, or a page number
            continue
        heading, end = text[end : rows.start()], rows.end()
        if (dimmed := re.search(r"\bav\s*=\s*(\d*\.?\d+)", heading)) and float(dimmed[1]) > 0:
            raise MlmocError("Its magnitudes already include extinction. Ask for the table with Av = 0.")
        if header and _SPOILT_ROW.search(heading):
            raise _damaged()
        if header := _header_in(heading) or header:
            family, names, columns = header
            table = _numbers(rows[0], len(names))[[*columns.values()]].set_axis([*columns], axis=1)
            passbands = _passbands(heading, names[columns["bp_mag"]])
            yield _Block(family, passbands, _LAYOUTS[family].completed(table, heading))


def _passbands(heading: str, bp_column: str) -> str | None:
    """Find the release whose passbands a table is in, from the name of its BP column or else the text above it."""
    if bp_column == "g_bpbrmag":  # only DR2 has one blue passband for bright stars and another for faint ones
        return "DR2"
    stated = re.search(r"_(e?dr\d)", bp_column) or _STATED_RELEASE.search(heading)
    if stated is None:
        return None
    release = stated[1].upper()
    return RELEASES[release].passbands if release in RELEASES else release


def _header_in(heading: str) -> tuple[str, list[str], dict[str, int]] | None:
    """Find a line of column names in this text, and give their family, the names, and each needed one's place."""
    lines = heading.splitlines()
    for number, line in reversed(list(enumerate(lines))):
        names = line.replace("#", " ").split()
        for family, layout in _LAYOUTS.items():
            found = {key: [name for name in options if name in names] for key, options in layout.columns.items()}
            if all(found.values()):
                if any(map(_SPOILT_ROW.search, lines[number + 1 :])):
                    raise _damaged()
                return family, names, {key: names.index(options[0]) for key, options in found.items()}
    return None


def _numbers(rows: str, n_columns: int) -> pd.DataFrame:
    try:
        table = pd.read_csv(io.StringIO(rows), sep=r"\s+", header=None, dtype=float)
    except ValueError as error:
        raise _damaged() from error
    if table.shape[1] == n_columns + 1 and table[0].is_unique:  # the row numbers that pandas and R write
        table = table.drop(columns=0).set_axis(range(n_columns), axis=1)
    if table.shape[1] != n_columns or not np.isfinite(table).all(axis=None):
        raise _damaged()
    return table


def _damaged() -> MlmocError:
    return MlmocError("A row of it is not all numbers, one for each column.")
