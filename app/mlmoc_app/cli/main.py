"""The ``mlmoc`` command."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import mlmoc_core
from mlmoc_core import ColumnError, MlmocError
from mlmoc_core.support.errors import shortage_behind

# Each has a module of its name, with USAGE, add_flags and main. Only the one that is typed is loaded.
COMMANDS = {
    "serve": "Open the dashboard.",
    "run": "Find the members, and write what is asked for.",
    "fetch": "Download a field.",
    "batch": "Work through many targets, on several processes or a Dask cluster.",
    "search": "Find every cluster in a region of the sky.",
    "mark": "Note what you think of a cluster that a search or a batch found.",
    "report": "Write the tables, figures and methods of a paper on the clusters of a search or a batch.",
}
# The garbage collector waits for this many new objects. A run is soon over, so it can wait longer than a server.
_OBJECTS_PER_COLLECTION, _OBJECTS_PER_COLLECTION_IN_RUN = 100_000, 500_000
# Just under the largest block, 32 MiB, from which Linux's allocator learns to keep freed memory.
_REUSED_BYTES = 30_000_000
_INTERRUPTED = 130  # as shells report Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="mlmoc", description="Find open clusters in Gaia data, and measure them.")
    parser.add_argument("--version", action="version", version=f"mlmoc {mlmoc_core.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, about in COMMANDS.items():
        command = commands.add_parser(name, help=about, description=about)
        if name in words[:1]:
            module = import_module(f"mlmoc_app.cli.{name}")
            command.usage = f"%(prog)s {module.USAGE} [options]"
            command.set_defaults(command=module.main)
            module.add_flags(command)

    args = parser.parse_args(words)
    try:
        args.command(args)
    except MlmocError as error:
        cure = " Name a column with --column, as in --column ra=NAME." if isinstance(error, ColumnError) else ""
        print(f"mlmoc: {error}{cure}", file=sys.stderr)
        return 1
    except (MemoryError, OSError) as error:
        if not (shortage := shortage_behind(error)):
            raise
        print(f"mlmoc: {shortage}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def script() -> int:
    """`main` as a process of its own, which may be set up for a quick start and end."""
    # The fits use one thread, and starting the others takes longer than a fit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading the libraries makes half a million lasting objects. Searching them for garbage is a fifth of a run.
    is_run = sys.argv[1:2] == ["run"]
    gc.set_threshold(_OBJECTS_PER_COLLECTION_IN_RUN if is_run else _OBJECTS_PER_COLLECTION)
    if is_run:
        _reuse_freed_memory()
    status = main()
    gc.freeze()
    return status


def _reuse_freed_memory() -> None:
    """Spare the fits from asking the system afresh for the memory of each temporary array.

    On Linux, the allocator hands a large block back to the system unless it has already freed a larger one (see
    M_MMAP_THRESHOLD in ``man mallopt``). So this makes one, which is never touched and is freed at once.
    """
    bytes(_REUSED_BYTES)
