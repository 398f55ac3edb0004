"""Open the dashboard."""

import argparse
from pathlib import Path

from mlmoc_core.batch.folder import Folder
from mlmoc_app.cli.reference_flags import add_reference_flags, catalogue_from, isochrones_from
from mlmoc_app.cli.setting_flags import add_setting_flags, settings_from
from mlmoc_app.cli.target_flags import add_target_flags, open_target, target_from
from mlmoc_app.state.link import request_origin
from mlmoc_app.state.memory import MemoryLimit
from mlmoc_app.state.site import Listening, Site
from mlmoc_core import Pipeline
from mlmoc_core.support.processes import ProcessPool

USAGE = "[TARGET]"
_MOST_PROCESSES = 4


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5006, metavar="N", help="0 takes any free port [5006]")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    group = parser.add_argument_group("sharing")
    group.add_argument("--address", default="127.0.0.1", help="the interface to listen on [127.0.0.1]")
    group.add_argument(
        "--allow-host", action="append", default=[], metavar="HOST:PORT", help="another name that browsers may use"
    )
    group.add_argument("--users", type=Path, metavar="FILE.json", help='ask for a login: {"name": "password"}')
    group.add_argument("--memory-gb", type=float, metavar="X", help="take no more work above this [60%% of all]")
    add_reference_flags(parser)
    add_target_flags(parser, nargs="?", also=", or the folder of a batch")
    add_setting_flags(parser)


def main(args: argparse.Namespace) -> None:
    batch, target = None, target_from(args, args.target)
    if (folder := Folder(Path(args.target))).holds_a_batch:  # any other folder may be named after its cluster
        batch = folder.finished()
        stars, settings, origin = batch[0].job.target.open(), batch[0].job.settings, {"entry": batch[0].job.stem}
    else:
        settings_from(args)  # a bad setting is refused before a download
        stars = open_target(args)
        settings = settings_from(args, stars.saved_settings)
        origin = request_origin(target.request) if target.path is None else {"file": stars.name}
    listening = Listening(args.address, args.port, tuple(args.allow_host), args.users)
    site = Site(
        Pipeline(stars, ProcessPool(_MOST_PROCESSES)),
        settings,
        origin,
        listening.is_shared,
        MemoryLimit(args.memory_gb),
        args.tap_url,
        isochrones_from(args),
        catalogue_from(args),
        batch or (),
    )
    from mlmoc_app.server.serve import serve  # the UI libraries take seconds to load, and the other commands need none

    serve(site, listening, open_browser=not args.no_browser)
