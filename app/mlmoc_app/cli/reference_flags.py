"""Command-line flags for the published data that a result is held against."""

import argparse
from pathlib import Path

from mlmoc_app.cli.terminal import report
from mlmoc_core import Watch, hunt_reffert
from mlmoc_core.io.catalogue import Catalogue, cached_hunt_reffert
from mlmoc_core.io.files import read_file
from mlmoc_core.models.isochrones import Isochrones, isochrones_from_bytes, remember_isochrones, remembered_isochrones


def add_reference_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--isochrones", metavar="FILE", help="a PARSEC CMD table, remembered for later runs; none does without"
    )
    parser.add_argument(
        "--catalogue", metavar="FILE", help="Hunt & Reffert's clusters, to name what is found; vizier fetches them"
    )


def isochrones_from(args: argparse.Namespace) -> Isochrones | None:
    if args.isochrones in (None, "none"):
        return None if args.isochrones else remembered_isochrones()
    data, name = read_file(Path(args.isochrones)), Path(args.isochrones).name
    isochrones = isochrones_from_bytes(data, name)
    remember_isochrones(data, name)
    return isochrones


def catalogue_from(args: argparse.Namespace) -> Catalogue | None:
    if args.catalogue is None:
        return cached_hunt_reffert()
    return hunt_reffert(None if args.catalogue == "vizier" else args.catalogue, Watch(report))
