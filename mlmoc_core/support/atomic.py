"""Write a file whole or not at all."""

import uuid
from pathlib import Path

from mlmoc_core.support.errors import MlmocError


def write_atomically(path: Path, data: bytes, make_folder: bool = False) -> None:
    """If writing fails, whatever was at ``path`` is still there."""
    path = path.expanduser()
    try:
        if make_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            path.write_bytes(data)
            return
        target = path.resolve()
        partial = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise MlmocError(f"Cannot write {path}: {error.strerror}.") from error
