"""The ``mlmoc`` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from mlmoc_app.flags import add_setting_flags, settings_from
from mlmoc_app.wording import mean_values
from mlmoc_core import (
    ColumnError,
    MlmocError,
    Result,
    Stars,
    __version__,
    find_members,
    read_stars,
    simulate_field,
    write_members,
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
    _add_target(serve, optional=True)
    add_setting_flags(serve)

    run = commands.add_parser("run", help="find the members and write them", usage="%(prog)s TARGET [options]")
    run.set_defaults(command=_run)
    run.add_argument("--out", type=Path, metavar="FILE", help=f"write the members: .{', .'.join(FORMATS)}")
    run.add_argument("--all", action="store_true", help="write every input row, not the members alone")
    run.add_argument("--summary", type=Path, metavar="FILE.json", help="write the verdict and mean values")
    _add_target(run)
    add_setting_flags(run)
    return parser


def _add_target(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "target", nargs="?" if optional else None, default="demo", metavar="TARGET", help="a file, or demo (simulated)"
    )
    parser.add_argument(
        "--column", type=column_pair, action="append", default=[], metavar="ra=NAME", help="a column with another name"
    )


def column_pair(text: str) -> tuple[str, str]:
    quantity, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write it as ra=NAME, not {text!r}")
    return quantity.strip().lower(), column.strip()


def _stars(args: argparse.Namespace) -> Stars:
    return simulate_field() if args.target == "demo" else read_stars(args.target, dict(args.column))


def _serve(args: argparse.Namespace) -> None:
    settings, stars = settings_from(args), _stars(args)
    from mlmoc_app.server import serve  # the UI libraries take seconds to load, and `run` needs none

    serve(stars, settings, args.address, args.port, args.allow_host, open_browser=not args.no_browser)


def _run(args: argparse.Namespace) -> None:
    if args.out:
        format_of(args.out)
    _check_outputs([args.out, args.summary], [Path(args.target), args.settings])
    settings = settings_from(args)
    result = find_members(_stars(args), settings)
    if args.out:
        write_members(result, args.out, all_stars=args.all)
    if args.summary:
        write_summary(result, args.summary)
    print(_as_text(result))


def _check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    taken = {path.expanduser().resolve() for path in inputs if path}
    for path in filter(None, outputs):
        resolved = path.expanduser().resolve()
        if resolved in taken:
            raise MlmocError(f"Writing {path} would overwrite an input or another output. Choose another name.")
        if not resolved.parent.is_dir():
            raise MlmocError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        taken.add(resolved)


def _as_text(result: Result) -> str:
    rows = [("Members", f"{result.n_members:,}"), *((label, f"{v} {unit}") for label, v, unit in mean_values(result))]
    lines = [f"{result.stars.name}: {result.verdict}", *(f"  {label:<10}{value}" for label, value in rows)]
    lines += ["Stars left:", *(f"  {s.n_stars:>10,}  {s.label}{' (skipped)' * bool(s.skipped)}" for s in result.steps)]
    text = "\n".join([*lines, *(f"Note: {note}" for note in result.notes)])
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, errors="replace").decode(encoding)
