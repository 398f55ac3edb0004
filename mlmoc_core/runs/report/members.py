"""The members of all the clusters, as one machine-readable table for a journal or CDS.

astropy's writer takes over a minute for the members of 500 clusters, so the columns are laid out here.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlmoc_core.export.mrt import MEASURED, SCORE_DECIMALS, decimals_given, free_label, writable
from mlmoc_core.gaia.stars import UNITS
from mlmoc_core.io.meanings import GAIA_MEANINGS
from mlmoc_core.runs.catalogue import LISTED_COLUMNS, MEMBER_COLUMNS
from mlmoc_core.runs.report.choice import counted
from mlmoc_core.runs.report.sample import Sample, grouped, named

MEMBERS_FILE = "members.mrt"
_WIDTH = 80
_SIMULATED = "sim"


@dataclass(frozen=True, eq=False)
class _Field:
    """A column of the file. ``kind`` is A for text, I for whole numbers, and F for those with ``decimals``."""

    label: str
    about: str
    cells: pd.Series
    kind: str
    decimals: int = 0
    unit: str = ""


def members_mrt(sample: Sample, warnings: Sequence[str]) -> bytes:
    """Write a line for each member of each row of the sample, in the AAS and CDS standard. It must have a member."""
    members = pd.concat([each.members for each in sample], ignore_index=True)
    sizes = [len(each.members) for each in sample]

    def for_each_star(cells: Sequence[object]) -> pd.Series:
        return pd.Series(cells).repeat(sizes)

    releases = [_SIMULATED if each.is_simulated else each.stated_release for each in sample]
    scores = grouped(sample, lambda each: [each.settings.method_class.score_description])
    fields = [
        _Field("Seq", "Number of the cluster in the tables", for_each_star([each.number for each in sample]), "I"),
        _Field("Cluster", "Name of the cluster", for_each_star([_ascii(each.label) for each in sample]), "A"),
        _Field("Release", f"Gaia release, if stated; {_SIMULATED} if simulated", for_each_star(releases), "A"),
        _Field("Source", "Source identifier in that release", members["source_id"], "I"),
        *(
            _Field(label, GAIA_MEANINGS[key].description, members[key], "F", decimals, UNITS[key])
            for key, (label, decimals) in MEASURED.items()
            if key in MEMBER_COLUMNS
        ),
        _Field(
            "Prob", next(iter(scores)) if len(scores) == 1 else "Score", members["probability"], "F", SCORE_DECIMALS
        ),
    ]
    for name in members.columns.drop(list(LISTED_COLUMNS)):
        fields.append(_joined_field(free_label(name, [each.label for each in fields]), members[name]))
    notes = ["Values are as in the input, with positions at its epoch and parallaxes not corrected.", *warnings]
    if len(scores) > 1:
        notes += [f"Prob, for {named(some, sample)}: {about}." for about, some in scores.items()]
    simulated = " (simulated)" * all(each.is_simulated for each in sample)
    return _laid_out(f"Members of {counted(len(sample), 'cluster')}{simulated}", fields, notes)


def _joined_field(label: str, cells: pd.Series) -> _Field:
    about, cells = "From a joined table, in its units", writable(cells.convert_dtypes())
    if pd.api.types.is_float_dtype(cells):
        return _Field(label, about, cells, "F", decimals_given(cells.dropna().to_numpy()))
    if pd.api.types.is_numeric_dtype(cells):
        return _Field(label, about, cells.astype("Int64"), "I")
    return _Field(label, about, cells, "A")


def _laid_out(title: str, fields: Sequence[_Field], notes: Sequence[str]) -> bytes:
    rule, start, descriptions, columns = "-" * _WIDTH, 1, [], []
    for field in fields:
        if (is_missing := field.cells.isna().to_numpy()).all():
            continue
        form = f"{{:.{field.decimals}f}}" if field.kind == "F" else "{}"
        texts = np.full(len(is_missing), "", object)
        texts[~is_missing] = list(map(form.format, field.cells.dropna().tolist()))
        width = max(map(len, texts))
        columns.append([text.ljust(width) if field.kind == "A" else text.rjust(width) for text in texts])
        code = f"{field.kind}{width}" + f".{field.decimals}" * (field.kind == "F")
        about = "? " * bool(is_missing.any()) + field.about
        descriptions.append(
            f"{start:4}-{start + width - 1:3} {code:6} {field.unit or '---':7} {field.label:8} {_ascii(about)}"
        )
        start += width + 1
    head = ["Title:", "Authors:", f"Table: {title}", "=" * _WIDTH, f"Byte-by-byte Description of file: {MEMBERS_FILE}"]
    head += [rule, "   Bytes Format Units   Label    Explanations", rule, *descriptions, rule]
    for number, note in enumerate(notes, start=1):
        head.append(textwrap.fill(f"Note (G{number}): {_ascii(note)}", _WIDTH, subsequent_indent="    "))
    return "\n".join([*head, rule, *map(" ".join, zip(*columns, strict=True)), ""]).encode("ascii")


def _ascii(text: str) -> str:
    """Write text on one line in ASCII, as the standard asks. Other letters are escaped, so that names stay distinct."""
    return " ".join(text.split()).encode("ascii", errors="backslashreplace").decode()
