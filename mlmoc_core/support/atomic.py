"""Write a file whole or not at all, and never over an input."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from mlmoc_core.support.errors import MlmocError


def write_atomically(path: Path, data: bytes, make_folder: bool = False) -> None:
    """Write bytes to a file through a temporary one, so that a failure leaves whatever was there before."""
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


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Raise `MlmocError`, before any work is done, if an output lacks its folder or would overwrite another file."""
    taken = {Path(path).expanduser().resolve() for path in inputs if path}
    for path in filter(None, outputs):
        resolved = path.expanduser().resolve()
        if resolved in taken:
            raise MlmocError(f"Writing {path} would overwrite an input or another output. Choose another name.")
        if not resolved.parent.is_dir():
            raise MlmocError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        taken.add(resolved)
