"""Command-line flags for the published data that a result is held against."""

import argparse
from typing import TYPE_CHECKING

from mlmoc_app.cli.target_flags import watch_from
from mlmoc_core import MlmocError
from mlmoc_core.io.request import VIZIER

if TYPE_CHECKING:
    from mlmoc_core.analysis.stored import Stored
    from mlmoc_core.io.catalogues.catalogue import Catalogue
    from mlmoc_core.models.isochrones import Isochrones

STORED, NONE = "stored", "none"


class _IsochronesFlag(argparse.Action):
    """Its word for no isochrones is another way to write --no-fit-isochrone."""

    def __call__(self, parser: object, args: argparse.Namespace, value: object, flag: str | None = None) -> None:
        if value == NONE:
            args.fit_isochrone = False
        else:
            args.isochrones = value


def add_isochrones_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--isochrones",
        metavar="FILE",
        action=_IsochronesFlag,
        help=f"a PARSEC, MIST or BaSTI table in place of the built-in one; {NONE} fits none",
    )


def add_reference_flags(parser: argparse.ArgumentParser) -> None:
    add_isochrones_flag(parser)
    parser.add_argument(
        "--catalogue", metavar="FILE", help=f"Hunt & Reffert's clusters, to name what is found; {VIZIER} fetches them"
    )


def isochrones_from(args: argparse.Namespace, stored: "Stored | None" = None) -> "Isochrones | None":
    """As the flag says; else those of a saved analysis; else None, for the built-in ones."""
    from mlmoc_core import read_isochrones

    if args.isochrones is None:
        return stored.isochrones if stored else None
    if args.fit_isochrone is False:
        raise MlmocError("--isochrones has no effect with --no-fit-isochrone.")
    return read_isochrones(args.isochrones)


def catalogue_from(args: argparse.Namespace, stored: "Stored | None" = None) -> "Catalogue | None":
    """As the flag says; else that of a saved analysis; else the cached one."""
    from mlmoc_core.io.archive.catalogues import cached_hunt_reffert, hunt_reffert

    if args.catalogue is None:
        return (stored and stored.catalogue) or cached_hunt_reffert()
    return hunt_reffert(None if args.catalogue == VIZIER else args.catalogue, watch_from(args))
