"""Which of the archive's servers to ask first."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mlmoc_core.io.archive.cache import cache_folder
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError

# Long enough for a batch or a sitting, and short enough to return to ESA once its busy spell is over.
REMEMBER_S = 3600.0
_FORMAT_VERSION = 1


def in_order(urls: Sequence[str]) -> list[str]:
    """These servers, with the one that lately answered first. A damaged record is as good as none."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(_path().read_bytes())
        if record["version"] == _FORMAT_VERSION and 0 <= time.time() - record["time_s"] < REMEMBER_S:
            return sorted(urls, key=lambda url: url != record["url"])
    return list(urls)


def remember(url: str) -> None:
    """Note, for later runs too, that this server answered when another did not."""
    record = {"version": _FORMAT_VERSION, "url": url, "time_s": time.time()}
    with suppress(MlmocError):  # with no record, the next download is only slower
        write_atomically(_path(), json.dumps(record).encode(), make_folder=True)


def _path() -> Path:
    return cache_folder() / "server.json"
