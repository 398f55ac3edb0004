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
    """The action of --isochrones, whose value none is another way to write --no-fit-isochrone."""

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


def add_catalogue_flag(parser: argparse.ArgumentParser) -> None:
    """Add ``--catalogue``, which gives a list of files, or None if it is not used."""
    parser.add_argument(
        "--catalogue",
        action="append",
        metavar="FILE",
        help="known clusters: Hunt & Reffert's, the Unified Cluster Catalogue or the globular clusters;"
        f" {VIZIER} fetches the first; if repeated, the first that knows a cluster names it",
    )


def add_reference_flags(parser: argparse.ArgumentParser) -> None:
    add_isochrones_flag(parser)
    add_catalogue_flag(parser)


def isochrones_from(args: argparse.Namespace, stored: "Stored | None" = None) -> "Isochrones | None":
    """Load the isochrones that the flag names; else those of a saved analysis; else None, for the built-in ones."""
    from mlmoc_core import read_isochrones

    if args.isochrones is None:
        return stored.isochrones if stored else None
    if args.fit_isochrone is False:
        raise MlmocError("--isochrones has no effect with --no-fit-isochrone.")
    return read_isochrones(args.isochrones)


def catalogue_from(args: argparse.Namespace, stored: "Stored | None" = None) -> "Catalogue | None":
    """Load the catalogues that the flag names; else those of a saved analysis; else Hunt & Reffert's, if cached."""
    from mlmoc_core.io.archive.catalogues import cached_hunt_reffert, read_catalogue

    if args.catalogue is None:
        return (stored and stored.catalogue) or cached_hunt_reffert()
    return read_catalogue(*args.catalogue, watch=watch_from(args))
