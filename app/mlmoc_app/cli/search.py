"""``mlmoc search``."""

import argparse
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import mlmoc_core
from mlmoc_app.cli.batch import add_worker_flags
from mlmoc_app.cli.reference_flags import add_catalogue_flag, add_isochrones_flag
from mlmoc_app.cli.target_flags import FOR_DOWNLOADS, add_source_flags, request_from
from mlmoc_app.cli.terminal import flag_for, refuse_given, report, say
from mlmoc_core import Detector, MlmocError, Progress, Watch
from mlmoc_core.runs.targets import DEMO

if TYPE_CHECKING:
    from mlmoc_core import SkySearch

USAGE = "REGION --out DIR"
_REPORT_EVERY_S = 5.0
_CLUSTERS_SHOWN = 12


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "region",
        nargs="+",
        metavar="REGION",
        help="a file, a folder of files, demo (simulated); or, from the archive, a Galactic box such as"
        " l=116:120 b=-2:1, or a cone such as l=120 b=-1 r=2 or M67 r=2",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="run again to resume")
    add_catalogue_flag(parser)
    parser.add_argument("--false-clusters", type=float, metavar="N", help="to allow in the whole region [0.05 at most]")
    parser.add_argument(
        "--inject", type=int, metavar="N", help="plant N simulated clusters, to measure completeness [as last time]"
    )
    group = parser.add_argument_group("parameters of the detector")
    for name, declaration in Detector.declarations().items():
        group.add_argument(
            flag_for(name), type=float, metavar="X", help=f"{declaration.help} [{declaration.default:g}]"
        )
    parser.add_argument(
        "--no-ages", dest="fit_isochrone", action="store_false", help="fit no isochrones, which saves time"
    )
    add_isochrones_flag(parser)
    add_worker_flags(parser)
    add_source_flags(parser, "A region is fetched down to G = 20.5, unless a cut says otherwise.", "of a cone")


class _Reporter:
    """Prints the start and the end of each stage, and its progress now and then."""

    def __init__(self) -> None:
        self._stage, self._printed_s = "", 0.0

    def __call__(self, progress: Progress) -> None:
        stage, now_s = progress.text.partition(":")[0], time.monotonic()
        if stage != self._stage or progress.share in (None, 1) or now_s - self._printed_s > _REPORT_EVERY_S:
            self._stage, self._printed_s = stage, now_s
            report(progress)


def main(args: argparse.Namespace) -> None:
    text = " ".join(args.region)
    if len(args.region) > 1 and all(Path(word).exists() for word in args.region):
        raise MlmocError("Give one file, or the folder that holds them all.")
    if args.scheduler:
        refuse_given(args, ["workers"], "without --scheduler")
    if text == DEMO or Path(text).exists():
        refuse_given(args, ["downloads", "deadline_s"], FOR_DOWNLOADS)
    optional = ("false_clusters", "inject", "downloads", "deadline_s")
    try:
        found = mlmoc_core.search_sky(
            request_from(args, text),
            args.out,
            catalogues=args.catalogue,
            detector=Detector(
                **{name: given for name in Detector.declarations() if (given := vars(args)[name]) is not None}
            ),
            with_ages=args.fit_isochrone,
            isochrones=args.isochrones,
            workers=args.workers,
            scheduler=args.scheduler,
            columns=dict(args.column),
            tap_url=args.tap_url,
            watch=Watch(_Reporter(), float("inf")),
            **{name: value for name in optional if (value := getattr(args, name)) is not None},
        )
    except KeyboardInterrupt:
        print(f"Stopped. What was finished is kept in {args.out}. Run the same command to resume.", file=sys.stderr)
        raise
    say([*_told(found), f"See {args.out / 'catalogue.csv'}, or the map: mlmoc serve {args.out}"])
    if failures := found.summary["failures"]:
        label, error = next(iter(failures.items()))
        raise MlmocError(f"{len(failures):,} tasks failed; run again to retry them. The first is {label}: {error}")


def _told(found: "SkySearch") -> list[str]:
    from mlmoc_core.runs.marks import note_on, read_marks
    from mlmoc_core.runs.search.completeness import in_words
    from mlmoc_core.runs.search.folder import SET_ASIDE
    from mlmoc_core.runs.search.wording import clusters_as_text, headline, notes_on

    lines = [headline(found.summary), *clusters_as_text(found.catalogue, _CLUSTERS_SHOWN), *notes_on(found.summary)]
    if (completeness := found.completeness) is not None:
        lines.append(f"{in_words(completeness)} See completeness.csv and completeness.pdf.")
    lines.append(note_on(read_marks(found.folder), found.catalogue["cluster"]))
    if (set_aside := found.folder / SET_ASIDE).exists():
        lines.append(f"Earlier results that may have been edited are in {set_aside}.")
    return list(filter(None, lines))
