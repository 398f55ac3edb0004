"""Which of the archive's servers to ask first."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress

from mlmoc_core.io.archive.cache import cache_folder
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.errors import MlmocError

# A mirror is preferred for this long: enough for a batch, yet ESA is asked again once its busy spell is over.
REMEMBER_S = 3600.0
_FILE_NAME, _FORMAT_VERSION = "server.json", 1


def in_order(urls: Sequence[str]) -> list[str]:
    """Sort the servers so that the one that lately answered is first. A damaged record of it is ignored."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((cache_folder() / _FILE_NAME).read_bytes())
        if record["version"] == _FORMAT_VERSION and 0 <= time.time() - record["time_s"] < REMEMBER_S:
            return sorted(urls, key=lambda url: url != record["url"])
    return list(urls)


def remember(url: str) -> None:
    """Note, for later runs too, that this server answered when another did not."""
    record = {"version": _FORMAT_VERSION, "url": url, "time_s": time.time()}
    with suppress(MlmocError):  # with no record, the next download is only slower
        write_atomically(cache_folder() / _FILE_NAME, json.dumps(record).encode(), make_folder=True)
