"""``mlmoc serve``."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import mlmoc_core
from mlmoc_app.cli.reference_flags import add_reference_flags, catalogue_from, isochrones_from
from mlmoc_app.cli.setting_flags import add_setting_flags, checked_settings_from, settings_from
from mlmoc_app.cli.target_flags import REQUEST_FLAGS, add_join_flags, add_target_flags, opened, target_from, watch_from
from mlmoc_app.cli.terminal import refuse_given, report
from mlmoc_core import MlmocError, Progress, Settings
from mlmoc_core.pipeline.settings import declarations
from mlmoc_core.runs.targets import DEMO
from mlmoc_core.support.digests import content_of
from mlmoc_core.support.watch import DEADLINE_S

if TYPE_CHECKING:
    from mlmoc_core import Stars
    from mlmoc_core.runs.catalogue import RunCatalogue

USAGE = "[TARGET]"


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
    add_target_flags(parser, nargs="?", also=", or the folder of a search or a batch")
    add_join_flags(parser)
    add_setting_flags(parser)


def main(args: argparse.Namespace) -> None:
    from mlmoc_app.state.link import LinkedJoin, request_origin, with_joins_in
    from mlmoc_app.state.memory import MemoryLimit
    from mlmoc_app.state.site import Listening, Site
    from mlmoc_core.exploring.plots import check_views
    from mlmoc_core.runs.opening import holds_a_run, open_run

    run, own_isochrones, warning = None, None, ""
    if holds_a_run(Path(args.target)):  # any other folder may be named after its cluster
        its_own = "to one target: those of a batch or a search keep the settings that they were run with"
        refuse_given(
            args, [*declarations(), "preset", "settings", "column", "join", "join_radius", *REQUEST_FLAGS], its_own
        )
        run = open_run(Path(args.target))
        if args.isochrones:
            run = replace(run, isochrone_files={})
        if first := _first_that_opens(run, args):
            cluster, stars = first
            settings, origin = run.entry(cluster).settings, {"entry": cluster}
            own_isochrones, warning = run.isochrones(cluster)
        else:  # the map is still worth seeing, and a page needs some stars
            stars, settings, origin = mlmoc_core.simulate_field(), Settings(), {"target": DEMO}
            if len(run.table):
                warning = "No target of this folder could be opened, so a simulated field is shown in their place."
    else:
        if (target := target_from(args)).is_remote:
            checked_settings_from(args, None)  # a bad setting is refused before a download
        target, stars = opened(args, target, settings_from(args))
        settings = checked_settings_from(args, Settings.saved_with(stars))
        path = target.path
        origin = request_origin(target.request) if path is None else {"file": path.name}
        origin |= {"content": content_of(path)} if path and path.is_file() else {}
        origin = with_joins_in(origin, list(map(LinkedJoin.of, stars.joins))) if target.joins else origin
        check_views(settings, stars)
    stored = mlmoc_core.stored_in(stars)
    listening = Listening(args.address, args.port, tuple(args.allow_host), args.users)
    site = Site(
        mlmoc_core.Pipeline(stars, use_processes=True),
        settings,
        origin,
        listening.is_shared,
        MemoryLimit(args.memory_gb),
        args.tap_url,
        own_isochrones or isochrones_from(args, stored),
        catalogue_from(args, stored),
        run,
        args.deadline_s or DEADLINE_S,
        warning,
        asks_for_login=args.users is not None,
    )
    from mlmoc_app.server.serve import serve  # the UI libraries take seconds to load, so errors come first

    serve(site, listening, open_browser=not args.no_browser)


def _first_that_opens(run: "RunCatalogue", args: argparse.Namespace) -> "tuple[str, Stars] | None":
    """Files may have been moved since a batch ran, and downloads may have left the cache."""
    failed = {""}
    for cluster, entry in run.entries.items():
        if entry.source in failed:  # each try of the archive could last until the deadline
            continue
        try:
            return cluster, entry.open(watch_from(args))
        except MlmocError as error:
            report(Progress(f"{cluster}: {error}"))
            failed.add(entry.source)
    return None
