"""Command-line flags for the published data that a result is held against."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from mlmoc_app.cli.target_flags import watch_from

if TYPE_CHECKING:
    from mlmoc_core.analysis.stored import Stored
    from mlmoc_core.io.catalogue import Catalogue
    from mlmoc_core.models.isochrones import Isochrones

VIZIER, STORED = "vizier", "stored"


def add_reference_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--isochrones", metavar="FILE", help="a PARSEC CMD table, remembered for later runs; none does without"
    )
    parser.add_argument(
        "--catalogue", metavar="FILE", help=f"Hunt & Reffert's clusters, to name what is found; {VIZIER} fetches them"
    )


def isochrones_from(args: argparse.Namespace, stored: "Stored | None" = None) -> "Isochrones | None":
    """As the flag says; else those of a saved analysis; else the remembered ones."""
    from mlmoc_core.io.files import read_file
    from mlmoc_core.models.isochrones import isochrones_from_bytes, remember_isochrones, remembered_isochrones

    if args.isochrones in (None, "none"):
        return None if args.isochrones else (stored and stored.isochrones) or remembered_isochrones()
    data, name = read_file(Path(args.isochrones)), Path(args.isochrones).name
    isochrones = isochrones_from_bytes(data, name)
    remember_isochrones(data, name)
    return isochrones


def catalogue_from(args: argparse.Namespace, stored: "Stored | None" = None) -> "Catalogue | None":
    """As the flag says; else that of a saved analysis; else the cached one."""
    from mlmoc_core.io.catalogue import cached_hunt_reffert, hunt_reffert

    if args.catalogue is None:
        return (stored and stored.catalogue) or cached_hunt_reffert()
    return hunt_reffert(None if args.catalogue == VIZIER else args.catalogue, watch_from(args))
