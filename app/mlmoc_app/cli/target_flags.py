"""Command-line flags that say which stars to work on."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from mlmoc_app.cli.terminal import flag_for, refuse_given, report
from mlmoc_core import Request, Settings, Watch
from mlmoc_core.gaia.releases import DEFAULT_RELEASE, RELEASES
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.io.typed import query_cut, radius_deg
from mlmoc_core.runs.joins import join_files
from mlmoc_core.runs.targets import DEMO, Target
from mlmoc_core.support.watch import DEADLINE_S

if TYPE_CHECKING:
    from mlmoc_core import Stars

# The flags that say what to download.
REQUEST_FLAGS = ("radius", "release", *(f"query_{name}" for name in QueryCuts.declarations()))
FOR_DOWNLOADS = "to downloads"


def add_target_flags(parser: argparse.ArgumentParser, nargs: str | None = None, also: str = "") -> None:
    about = "a file, a cluster's name, RA and Dec in quotes, or demo or demo-tails (simulated)" + also
    parser.add_argument("target", nargs=nargs, default=DEMO, metavar="TARGET", help=about)
    about_cuts = "A cut of none removes one that a built-in cluster comes with."
    add_source_flags(parser, about_cuts, "of the cone; 30arcmin works too [1.5 tidal radii]")


def add_join_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "other data", "Name a joined column with --column radial_velocity=RV or fe_h=NAME."
    )
    group.add_argument(
        "--join",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a table with ids or positions; repeatable",
    )
    group.add_argument("--join-radius", type=float, metavar="ARCSEC", help="of a match by position [1]")


def add_source_flags(parser: argparse.ArgumentParser, about_cuts: str, about_radius: str) -> None:
    parser.add_argument(
        "--column",
        type=column_pair,
        action="append",
        default=[],
        metavar="ra=NAME",
        help="a column with another name; ruwe= leaves that one unused",
    )
    group = parser.add_argument_group("downloads", about_cuts)
    group.add_argument("--radius", metavar="DEG", help=about_radius)
    group.add_argument("--release", help=f"{', '.join(RELEASES)} or a table [{DEFAULT_RELEASE}]")
    for name, declaration in QueryCuts.declarations().items():
        group.add_argument(flag_for(f"query_{name}"), metavar="X", help=declaration.help)
    group.add_argument("--tap-url", metavar="URL", help="a TAP server to use in place of ESA's and its mirrors")
    group.add_argument("--deadline-s", type=seconds, metavar="S", help=f"give a download up after [{DEADLINE_S:g}]")


def column_pair(text: str) -> tuple[str, str]:
    quantity, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write it as ra=NAME, not {text!r}")
    return quantity.strip().lower(), column.strip()


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return float(text)


def request_from(args: argparse.Namespace, text: str) -> Request:
    cuts = {name: query_cut(cut) for name in QueryCuts.declarations() if (cut := getattr(args, f"query_{name}"))}
    return Request(text, radius_deg(args.radius or ""), args.release or DEFAULT_RELEASE, cuts)


def target_from(args: argparse.Namespace) -> Target:
    """The one target of a command. Flags that only another kind of target could use are refused."""
    joins = join_files(getattr(args, "join", ()), getattr(args, "join_radius", None))
    target = Target(request_from(args, args.target), dict(args.column), args.tap_url, joins)
    if target.path is None and not joins:
        refuse_given(args, ["column"], "to files")
    if not target.is_remote:
        cure = "A file takes --radius-arcmin, --max-g-mag, --max-ruwe and --gaia-release"
        refuse_given(args, REQUEST_FLAGS, f"{FOR_DOWNLOADS}. {cure}")
    return target


def opened(args: argparse.Namespace, target: Target, settings: Settings) -> "tuple[Target, Stars]":
    """Open the stars that some settings need. Tails need a volume around a named cluster, or take a folder of files."""
    target = target.for_settings(settings, watch_from(args))
    return target, target.open(watch_from(args), may_be_folder=settings.tails)


def watch_from(args: argparse.Namespace) -> Watch:
    """For one download."""
    return Watch(report, args.deadline_s or DEADLINE_S)
