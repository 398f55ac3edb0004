"""``mlmoc batch``."""

import argparse
import sys
from functools import partial
from pathlib import Path

import mlmoc_core
from mlmoc_app.cli.reference_flags import add_catalogue_flag, add_isochrones_flag
from mlmoc_app.cli.setting_flags import add_setting_flags, checked_settings_from, settings_from
from mlmoc_app.cli.target_flags import FOR_DOWNLOADS, REQUEST_FLAGS, add_join_flags, add_target_flags, request_from
from mlmoc_app.cli.terminal import refuse_given, report, say
from mlmoc_core import MlmocError
from mlmoc_core.io.formats.names import FORMATS
from mlmoc_core.pipeline.groups import DRAWING_SETTINGS, Views
from mlmoc_core.runs.targets import Target

USAGE = "TARGETS... --out DIR"
_MOST = 1024
# Those who know these flags of mlmoc run are pointed to mlmoc report.
_FOR_A_PAPER = ("latex", "figures", "report", "mrt")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="run again to resume")
    parser.add_argument("--format", choices=FORMATS, default="csv", help="of the member tables [csv]")
    add_catalogue_flag(parser)
    add_isochrones_flag(parser)
    for flag in _FOR_A_PAPER:
        parser.add_argument(f"--{flag}", help=argparse.SUPPRESS)
    add_worker_flags(parser)
    add_target_flags(parser, nargs="+", also=", or a table of targets")
    add_join_flags(parser)
    add_setting_flags(parser)


def add_worker_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=_count, metavar="N", help="local processes [one for each core, up to 8]")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a running Dask scheduler to use instead")
    parser.add_argument("--downloads", type=_count, metavar="N", help="archive queries at once [2]")


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= _MOST:
        raise argparse.ArgumentTypeError(f"give a whole number from 1 to {_MOST}")
    return int(text)


def main(args: argparse.Namespace) -> None:
    from mlmoc_core.runs.batch.table import is_table_of_targets

    requests = [request_from(args, text) for text in args.target]
    targets = [Target(request) for request in requests]
    has_table = any(map(is_table_of_targets, targets))
    _refuse_idle_flags(args, targets, has_table)
    try:
        table = mlmoc_core.run_batch(
            requests,
            args.out,
            partial(settings_from if has_table else checked_settings_from, args),  # a row may choose another method
            catalogues=args.catalogue,
            isochrones=args.isochrones,
            workers=args.workers,
            scheduler=args.scheduler,
            file_format=args.format,
            columns=dict(args.column),
            joins=args.join,
            join_radius_arcsec=args.join_radius,
            tap_url=args.tap_url,
            report=report,
            **{name: value for name in ("downloads", "deadline_s") if (value := getattr(args, name))},
        )
    except KeyboardInterrupt:
        print(f"Stopped. What was finished is kept in {args.out}. Run the same command to resume.", file=sys.stderr)
        raise
    failed = table[table["status"] == "failed"]
    say([f"{len(table) - len(failed):,} of {len(table):,} targets are done. See {args.out / 'catalogue.csv'}."])
    if len(failed):
        raise MlmocError(f"{len(failed):,} failed. The first is {failed['target'].iloc[0]}: {failed['error'].iloc[0]}")


def _refuse_idle_flags(args: argparse.Namespace, targets: list[Target], has_table: bool) -> None:
    refuse_given(args, _FOR_A_PAPER, f"to one cluster. After the batch, use mlmoc report {args.out} --out FOLDER")
    refuse_given(args, [*DRAWING_SETTINGS, *Views.declarations()], "where a diagram is drawn, and a batch draws none")
    if args.scheduler:
        refuse_given(args, ["workers"], "without --scheduler")
    if not has_table and not any(target.is_remote for target in targets):
        refuse_given(args, [*REQUEST_FLAGS, "tap_url", "deadline_s", "downloads"], FOR_DOWNLOADS)
    if not args.join and not any(target.path for target in targets):
        refuse_given(args, ["column"], "to files")
