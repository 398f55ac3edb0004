"""The formats that tables are written in. This module loads no library, so that ``--help`` can name them at once."""

from pathlib import Path

from mlmoc_core.support.errors import MlmocError

FORMATS = {"csv": "CSV", "ecsv": "ECSV", "fits": "FITS", "vot": "VOTable", "parquet": "Parquet"}
_OTHER_EXTENSIONS = {"fit": "fits", "xml": "vot", "votable": "vot", "pq": "parquet"}


def format_of(path: Path) -> str:
    """Give the key of `FORMATS` that a file's extension stands for."""
    extension = path.suffix.lower().lstrip(".")
    file_format = _OTHER_EXTENSIONS.get(extension, extension)
    if file_format not in FORMATS:
        raise MlmocError(f"Cannot tell a format from the name {path.name}. End it in .{', .'.join(FORMATS)}.")
    return file_format
