"""Work through many targets, on several processes or a Dask cluster."""

import argparse
import os
from pathlib import Path

from mlmoc_core.batch.jobs import jobs_for
from mlmoc_app.cli.setting_flags import add_setting_flags, settings_from
from mlmoc_app.cli.target_flags import add_target_flags, target_from
from mlmoc_app.cli.terminal import report, say
from mlmoc_core import MlmocError
from mlmoc_core.io.writers import FORMATS

USAGE = "TARGETS... --out DIR"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="run again to resume")
    parser.add_argument("--format", choices=FORMATS, default="csv", help="of the member tables [csv]")
    parser.add_argument("--workers", type=_count, metavar="N", help="local processes [one for each core, up to 8]")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a running Dask scheduler to use instead")
    parser.add_argument("--downloads", type=_count, default=2, metavar="N", help="archive queries at once [2]")
    add_target_flags(parser, nargs="+", also=", or a table of targets")
    add_setting_flags(parser)


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 1024:
        raise argparse.ArgumentTypeError("give a whole number from 1 to 1024")
    return int(text)


def main(args: argparse.Namespace) -> None:
    from mlmoc_core.batch.runner import connect, run_batch  # Dask is slow to load

    jobs = jobs_for(
        [target_from(args, text) for text in args.target], lambda saved: settings_from(args, saved), args.format
    )
    workers = args.workers or min(os.cpu_count() or 1, 8)
    table = run_batch(jobs, args.out, lambda: connect(args.scheduler, workers), args.downloads, report)
    failed = table[table["status"] == "failed"]
    say([f"{len(table) - len(failed):,} of {len(table):,} targets are done. See {args.out / 'catalogue.csv'}."])
    if len(failed):
        raise MlmocError(f"{len(failed):,} failed. The first is {failed['target'].iloc[0]}: {failed['error'].iloc[0]}")
