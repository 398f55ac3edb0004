"""The command ``mlmoc report``, which writes a paper's tables and figures from a batch or a search."""

import argparse
from pathlib import Path

import mlmoc_core
from mlmoc_app.cli.terminal import report, say
from mlmoc_core import Watch

USAGE = "DIR --out FOLDER"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="of a search or a batch")
    parser.add_argument("--out", type=Path, metavar="FOLDER", required=True, help="an earlier report there is replaced")
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help='keep the rows that meet it, as in "n_members>=50", "status=known" or "name~NGC"; may be repeated',
    )
    parser.add_argument("--clusters", nargs="+", action="extend", metavar="NAME", help="only these, in this order")
    parser.add_argument(
        "--marks",
        nargs="+",
        action="extend",
        metavar="MARK",
        help="which of real, doubtful, false and unmarked to keep [all but false]",
    )


def main(args: argparse.Namespace) -> None:
    watch = Watch(report, deadline_s=float("inf"))
    account = mlmoc_core.write_report(
        args.folder, args.out, clusters=args.clusters, where=args.where, marks=args.marks, watch=watch
    )
    say([*account, f"Open {args.out / 'report.html'}, or run pdflatex twice on report.tex in that folder."])
