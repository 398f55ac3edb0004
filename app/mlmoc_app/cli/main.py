"""The ``mlmoc`` command."""

import argparse
import sys
from collections.abc import Sequence

from mlmoc_app.cli import batch, fetch, run, serve
from mlmoc_core import ColumnError, MlmocError, __version__


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mlmoc", description="Find the members of an open cluster in a Gaia field.")
    parser.add_argument("--version", action="version", version=f"mlmoc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (serve, run, fetch, batch):
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=about, description=about, usage=f"%(prog)s {module.USAGE} [options]")
        command.set_defaults(command=module.main)
        module.add_flags(command)

    args = parser.parse_args(argv)
    try:
        args.command(args)
    except MlmocError as error:
        cure = " Name a column with --column, as in --column ra=NAME." if isinstance(error, ColumnError) else ""
        print(f"mlmoc: {error}{cure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
