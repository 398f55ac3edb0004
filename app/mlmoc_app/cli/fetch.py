"""Download a field."""

import argparse
from pathlib import Path

from mlmoc_app.cli.target_flags import add_target_flags, open_target
from mlmoc_app.cli.terminal import check_outputs, say
from mlmoc_core import write_stars
from mlmoc_core.io.writers import FORMATS, format_of

USAGE = "TARGET --out FILE"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help=f".{', .'.join(FORMATS)}")
    add_target_flags(parser)


def main(args: argparse.Namespace) -> None:
    format_of(args.out)
    check_outputs([args.out], [args.target])
    stars = open_target(args)
    write_stars(stars, args.out)
    say([f"{stars.name}: {len(stars):,} stars.", *filter(None, [stars.query]), *(f"Note: {n}" for n in stars.notes)])
