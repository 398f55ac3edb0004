"""Command-line flags that say which stars to work on."""

import argparse

from mlmoc_app.cli.terminal import report
from mlmoc_core.io.typed import query_cut, radius_deg
from mlmoc_core import Request, Stars, Watch
from mlmoc_core.gaia.releases import DEFAULT_RELEASE, RELEASES
from mlmoc_core.io.remote.cone import QueryCuts
from mlmoc_core.batch.targets import DEMO, Target
from mlmoc_core.support.watch import DEADLINE_S


def add_target_flags(parser: argparse.ArgumentParser, nargs: str | None = None, also: str = "") -> None:
    about = "a file, a cluster's name, RA and Dec in quotes, or demo (simulated)" + also
    parser.add_argument("target", nargs=nargs, default=DEMO, metavar="TARGET", help=about)
    parser.add_argument(
        "--column", type=column_pair, action="append", default=[], metavar="ra=NAME", help="a column with another name"
    )
    group = parser.add_argument_group("downloads", "A cut of none removes one that a built-in cluster comes with.")
    group.add_argument("--radius", default="", metavar="DEG", help="of the cone; 30arcmin works too [1.5 tidal radii]")
    group.add_argument("--release", default=DEFAULT_RELEASE, help=f"{', '.join(RELEASES)} or a table [%(default)s]")
    for name, declaration in QueryCuts.declarations().items():
        group.add_argument(f"--query-{name.replace('_', '-')}", metavar="X", help=declaration.help)
    group.add_argument("--tap-url", metavar="URL", help="a TAP server to use in place of ESA's and its mirrors")
    group.add_argument("--deadline-s", type=float, default=DEADLINE_S, metavar="S", help="give up after [%(default)g]")


def column_pair(text: str) -> tuple[str, str]:
    quantity, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write it as ra=NAME, not {text!r}")
    return quantity.strip().lower(), column.strip()


def target_from(args: argparse.Namespace, text: str) -> Target:
    cuts = {name: query_cut(cut) for name in QueryCuts.declarations() if (cut := getattr(args, f"query_{name}"))}
    return Target(Request(text, radius_deg(args.radius), args.release, cuts), dict(args.column), args.tap_url)


def open_target(args: argparse.Namespace) -> Stars:
    watch = Watch(report, args.deadline_s)
    return target_from(args, args.target).open(watch)
