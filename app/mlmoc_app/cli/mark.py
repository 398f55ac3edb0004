"""``mlmoc mark``."""

import argparse

import mlmoc_core
from mlmoc_core import MlmocError

USAGE = "DIR CLUSTER [MARK]"
_NONE = "none"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="of a search or a batch")
    parser.add_argument("cluster", metavar="CLUSTER", help="as the map's table has it, or its name")
    parser.add_argument("mark", nargs="?", metavar="MARK", help=f"real, doubtful or false; {_NONE} removes it")
    parser.add_argument("--remark", metavar="TEXT", help="in your own words")


def main(args: argparse.Namespace) -> None:
    if args.mark is None and args.remark is None:
        raise MlmocError("Give a mark, or a --remark.")
    mlmoc_core.mark_cluster(args.folder, args.cluster, "" if args.mark == _NONE else args.mark, args.remark)
