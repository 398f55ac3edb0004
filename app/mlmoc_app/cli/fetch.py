"""``mlmoc fetch``."""

import argparse
from pathlib import Path

import mlmoc_core
from mlmoc_app.cli.target_flags import FOR_DOWNLOADS, add_target_flags, opened, target_from
from mlmoc_app.cli.terminal import refuse_given, say
from mlmoc_core.io.formats.names import FORMATS, format_of
from mlmoc_core.support.atomic import check_outputs

USAGE = "TARGET --out FILE"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help=f".{', .'.join(FORMATS)}")
    parser.add_argument("--tails", action="store_true", default=None, help="the volume that a cluster's tails need")
    add_target_flags(parser)


def main(args: argparse.Namespace) -> None:
    format_of(args.out)
    check_outputs([args.out], [args.target])
    if not (target := target_from(args)).is_remote:
        refuse_given(args, ["tap_url", "deadline_s", "tails"], FOR_DOWNLOADS)
    _, stars = opened(args, target, mlmoc_core.Settings(tails=bool(args.tails)))
    mlmoc_core.write_stars(stars, args.out)
    say([f"{stars.name}: {len(stars):,} stars.", *filter(None, [stars.query]), *(f"Note: {n}" for n in stars.notes)])
