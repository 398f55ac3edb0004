"""The ``mlmoc`` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from mlmoc_app.flags import add_setting_flags, settings_from
from mlmoc_app.site import Site
from mlmoc_app.target_flags import add_target_flags, open_target
from mlmoc_app.wording import mean_values
from mlmoc_core import (
    ColumnError,
    MlmocError,
    Pipeline,
    Result,
    __version__,
    find_members,
    write_members,
    write_stars,
    write_summary,
)
from mlmoc_core.export.writers import FORMATS, format_of


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        args.command(args)
    except MlmocError as error:
        cure = " Name a column with --column, as in --column ra=NAME." if isinstance(error, ColumnError) else ""
        print(f"mlmoc: {error}{cure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mlmoc", description="Find the members of an open cluster in a Gaia field.")
    parser.add_argument("--version", action="version", version=f"mlmoc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="open the dashboard", usage="%(prog)s [TARGET] [options]")
    serve.set_defaults(command=_serve)
    serve.add_argument("--port", type=int, default=5006, metavar="N", help="0 takes any free port [5006]")
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")
    serve.add_argument("--address", default="127.0.0.1", help="the interface to listen on [127.0.0.1]")
    serve.add_argument(
        "--allow-host", action="append", default=[], metavar="HOST:PORT", help="another name that browsers may use"
    )
    add_target_flags(serve, nargs="?")
    add_setting_flags(serve)

    run = commands.add_parser("run", help="find the members and write them", usage="%(prog)s TARGET [options]")
    run.set_defaults(command=_run)
    run.add_argument("--out", type=Path, metavar="FILE", help=f"write the members: .{', .'.join(FORMATS)}")
    run.add_argument("--all", action="store_true", help="write every input row, not the members alone")
    run.add_argument("--summary", type=Path, metavar="FILE.json", help="write the verdict and mean values")
    add_target_flags(run)
    add_setting_flags(run)

    fetch = commands.add_parser("fetch", help="download a field", usage="%(prog)s TARGET --out FILE [options]")
    fetch.set_defaults(command=_fetch)
    fetch.add_argument("--out", type=Path, metavar="FILE", required=True, help=f".{', .'.join(FORMATS)}")
    add_target_flags(fetch)
    return parser


def _serve(args: argparse.Namespace) -> None:
    settings, stars = settings_from(args), open_target(args)
    from mlmoc_app.server import serve  # the UI libraries take seconds to load, and `run` needs none

    site = Site(Pipeline(stars), settings, args.tap_url)
    serve(site, args.address, args.port, args.allow_host, open_browser=not args.no_browser)


def _fetch(args: argparse.Namespace) -> None:
    format_of(args.out)
    _check_outputs([args.out], [Path(args.target)])
    stars = open_target(args)
    write_stars(stars, args.out)
    _print([f"{stars.name}: {len(stars):,} stars.", *filter(None, [stars.query]), *(f"Note: {n}" for n in stars.notes)])


def _run(args: argparse.Namespace) -> None:
    if args.out:
        format_of(args.out)
    _check_outputs([args.out, args.summary], [Path(args.target), args.settings])
    settings = settings_from(args)
    result = find_members(open_target(args), settings)
    if args.out:
        write_members(result, args.out, all_stars=args.all)
    if args.summary:
        write_summary(result, args.summary)
    _print(_as_lines(result))


def _check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    taken = {path.expanduser().resolve() for path in inputs if path}
    for path in filter(None, outputs):
        resolved = path.expanduser().resolve()
        if resolved in taken:
            raise MlmocError(f"Writing {path} would overwrite an input or another output. Choose another name.")
        if not resolved.parent.is_dir():
            raise MlmocError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        taken.add(resolved)


def _as_lines(result: Result) -> list[str]:
    rows = [("Members", f"{result.n_members:,}"), *((label, f"{v} {unit}") for label, v, unit in mean_values(result))]
    lines = [f"{result.stars.name}: {result.verdict}", *(f"  {label:<10}{value}" for label, value in rows)]
    lines += ["Stars left:", *(f"  {s.n_stars:>10,}  {s.label}{' (skipped)' * bool(s.skipped)}" for s in result.steps)]
    return [*lines, *(f"Note: {note}" for note in result.notes)]


def _print(lines: list[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, errors="replace").decode(encoding))
