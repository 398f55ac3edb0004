"""What the commands share: printing, and care for the user's files."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from mlmoc_core import MlmocError
from mlmoc_core.support.watch import Progress


def say(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print("\n".join(lines).encode(encoding, errors="replace").decode(encoding), flush=True)
    except BrokenPipeError:  # a reader such as `head` has had enough, but the files must still be written
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def report(progress: Progress) -> None:
    print(progress.text, file=sys.stderr)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse before any work is done."""
    taken = {Path(path).expanduser().resolve() for path in inputs if path}
    for path in filter(None, outputs):
        resolved = path.expanduser().resolve()
        if resolved in taken:
            raise MlmocError(f"Writing {path} would overwrite an input or another output. Choose another name.")
        if not resolved.parent.is_dir():
            raise MlmocError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        taken.add(resolved)
