"""List the files under a folder of stars, and tell each by its content, wherever it has been moved to."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlmoc_core.io.archive.cache import cache_folder
from mlmoc_core.io.sifting import OWN_RESULT
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.support.digests import digest_of
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Watch

# The folders in which a search and a batch keep their work, each with a file that it always holds.
_WORK_FOLDERS = {"search_work": "lock", "records": "order"}
# What the HATS standard and LSDB put beside a catalogue's partitions. The thumbnail is a sample of their rows.
_HATS_DESCRIPTION = re.compile(
    r"(hats\.|collection\.)?properties|partition_info\.csv|(point_map|skymap(\.\d+)?)\.fits|_(common_)?metadata"
    r"|(per_(partition|pixel)_statistics|data_thumbnail)\.parquet"
)
_HATS_TYPE = re.compile(rb"(?m)^dataproduct_type *= *(\w+)")
# The checksum of a larger file is kept in the cache, so that resuming does not read the input again.
_LARGE_FILE_BYTES = 20_000_000


def files_under(folder: Path, output: Path) -> Iterator[tuple[Path, str]]:
    """List each file under a folder, with empty text, and each file or folder that is passed over, with the reason.

    Links are followed, but no folder is entered twice. The search's own ``output`` is not listed at all.
    """
    if reason := _why_not_the_stars_of_hats(folder):
        raise MlmocError(f"Cannot use {folder.name}. {reason}")
    entered = set(folder.parents)

    def walk(here: Path, in_hats: bool) -> Iterator[tuple[Path, str]]:
        entered.add(here.resolve())
        in_hats = in_hats or bool(_hats_type(here)) or (here / "collection.properties").is_file()
        # Links come last, so that a file is known by its own name.
        for path in sorted(here.iterdir(), key=lambda path: (path.is_symlink(), path.name)):
            try:
                if reason := _why_passed_over(path, in_hats):
                    yield path, reason
                elif not path.is_dir():
                    yield path, ""
                elif path.resolve() in entered:
                    yield path, "It leads back to a folder that is already listed, or that holds this one."
                elif path.resolve() != output:
                    yield from walk(path, in_hats)
            except OSError as error:
                yield path, f"It cannot be opened: {error.strerror}."

    try:
        yield from walk(folder, False)
    except OSError as error:
        raise MlmocError(f"Cannot use {folder.name}. {error.strerror}.") from error


def _why_passed_over(path: Path, in_hats: bool) -> str:
    """Say why a file or a folder is not even opened, or give empty text if it is."""
    if in_hats and _HATS_DESCRIPTION.fullmatch(path.name):
        return "It describes a HATS catalogue."
    if path.name.startswith((".", "_")):
        return f"Its name starts with {path.name[0]!r}, which hides it."
    if path.is_dir():
        is_work = path.name in _WORK_FOLDERS and (path / _WORK_FOLDERS[path.name]).exists()
        return OWN_RESULT if is_work else _why_not_the_stars_of_hats(path)
    if not path.is_file():
        return "It is not a regular file." if path.exists() else "It is a link that leads nowhere."
    return "" if path.stat().st_size else "It is empty."


def _hats_type(folder: Path) -> str:
    """Read the type of a HATS catalogue, such as object, margin or index, or give empty text for any other folder."""
    for path in filter(Path.is_file, (folder / "hats.properties", folder / "properties")):
        if found := _HATS_TYPE.search(path.read_bytes()):
            return found[1].decode()
    return ""


def _why_not_the_stars_of_hats(folder: Path) -> str:
    """Say so if a folder is a HATS margin cache, index or other companion, which repeats its catalogue's stars."""
    if (kind := _hats_type(folder)) in ("margin", "index", "association", "map"):
        return f"It is the {kind} of a HATS catalogue, and not the catalogue itself."
    return ""


def content_digest(path: Path, watch: Watch) -> str:
    """Give the SHA-256 of a whole file. Raises `OSError` if the file cannot be read.

    A large file is read again only if the file system says that it has been touched. Its change time tells that even
    where a program has put its date back.
    """
    watch.check()
    status = path.stat()
    stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    memo = cache_folder() / "checksums" / f"{hashlib.sha256(bytes(path.resolve())).hexdigest()[:24]}.json"
    if is_large := status.st_size > _LARGE_FILE_BYTES:
        with suppress(OSError, ValueError):
            earlier_stamp, earlier_digest = json.loads(memo.read_bytes())
            if earlier_stamp == stamp:
                return earlier_digest
        watch.advance(Progress(f"Taking the checksum of {path.name}"))
    if (digest := digest_of(path)) is None:
        raise OSError(0, "It cannot be read")
    if is_large:
        with suppress(MlmocError):
            write_atomically(memo, json.dumps([stamp, digest]).encode(), make_folder=True)
    return digest
