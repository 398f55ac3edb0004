"""Find columns that are probably photometry or errors, but whose names are not sure enough to use unasked."""

import re
from collections.abc import Mapping

import pandas as pd

from mlmoc_core.gaia.stars import KINEMATICS

LOOKALIKE_NOTE_START = "Columns with unknown names are not used"
_ERROR = r"(^e|^d|^s|err|sig|unc|std|e$)"
_NO_MAGNITUDE = rf"{_ERROR}|flux|excess|obs|abs"
# For each quantity: what the words of a name must hold, what they must not, and the range of the median value.
_LOOKS = {
    "phot_g_mean_mag": (r"\b(g|gmag|magg)\b", rf"{_NO_MAGNITUDE}|[br]p", (3, 22)),
    "phot_bp_mean_mag": (r"bp", rf"{_NO_MAGNITUDE}|rp", (3, 23)),
    "phot_rp_mean_mag": (r"rp", rf"{_NO_MAGNITUDE}|bp", (2, 22)),
    "bp_rp": (r"bp.*rp|colou?r", rf"{_NO_MAGNITUDE}|pseudo", (-0.5, 5)),
    "parallax_error": (rf"(?=.*(plx|para|varpi)).*{_ERROR}", r"over|corr|ratio", (0.003, 3)),
    "pmra_error": (rf"(?=.*(pm|mu) ?(ra|a)).*{_ERROR}", r"over|corr|ratio", (0.003, 5)),
    "pmdec_error": (rf"(?=.*(pm|mu) ?d).*{_ERROR}", r"over|corr|ratio", (0.003, 5)),
}


def lookalikes(frame: pd.DataFrame, matched: Mapping[str, str], present: set[str]) -> dict[str, str]:
    """Find an unused column that looks, by name and values, like each magnitude or error that is not ``present``."""
    wanted = [name for name in _LOOKS if name not in present]
    if "bp_rp" in present:
        wanted = [name for name in wanted if name == "phot_g_mean_mag" or name.removesuffix("_error") in KINEMATICS]
    found: dict[str, str] = {}
    for name in wanted:
        holds, lacks, (least, most) = _LOOKS[name]
        for column in frame.columns.difference([*matched.values(), *found.values()], sort=False):
            words = " ".join(re.findall(r"[a-z]+", column.lower()))
            if not re.search(holds, words) or re.search(lacks, words):
                continue
            if pd.api.types.is_float_dtype(frame[column]) and least <= frame[column].astype(float).median() <= most:
                found[name] = column
                break
    return found


def lookalike_note(found: Mapping[str, str]) -> str:
    """Tell the user which unused columns look like which quantities, and how to use them."""
    likenesses = ", ".join(f"{column[:40]} looks like {name}" for name, column in found.items())
    flags = " ".join(f"--column {name}={column[:40]}" for name, column in found.items())
    return f"{LOOKALIKE_NOTE_START}: {likenesses}. To use them, map the columns: {flags}"
