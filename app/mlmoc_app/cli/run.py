"""``mlmoc run``: its flags, and the checks on them. `outputs` does the work."""

import argparse
from pathlib import Path

from mlmoc_app.cli.reference_flags import STORED, add_reference_flags, catalogue_from, isochrones_from
from mlmoc_app.cli.setting_flags import add_setting_flags, checked_settings_from, settings_from
from mlmoc_app.cli.target_flags import FOR_DOWNLOADS, add_join_flags, add_target_flags, opened, target_from
from mlmoc_app.cli.terminal import flag_for, refuse_given, say
from mlmoc_core import MlmocError, Settings
from mlmoc_core.io.formats.names import FORMATS, format_of
from mlmoc_core.io.request import VIZIER
from mlmoc_core.methods.hdbscan import Hdbscan
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.pipeline.groups import DRAWING_SETTINGS
from mlmoc_core.runs.targets import Target
from mlmoc_core.support.atomic import check_outputs

USAGE = "TARGET"
_TABLES = {
    "out": "the members",
    "targets": "the members as a list to observe, with a flag for a bright neighbour",
    "all_clusters": "the members of every cluster in the field",
    "stored_members": "the members as a saved analysis stored them",
    "comparison": "the stars on either list of --compare",
    "stability": "the count and the means as the limits and windows vary",
    "test_field": "recovery and contamination of simulated clusters planted in this field",
    "scan": "each star's share of the runs in a scan of HDBSCAN's parameters",
    "umap": "each star's place in a UMAP embedding",
}
_DOCUMENTS = {
    "summary": ("FILE.json", "the verdict and the parameters"),
    "report": ("FILE.html", "everything, in one page"),
    "latex": ("FILE.tex", "the parameters as a table"),
    "mrt": ("FILE.txt", "the members as a machine-readable table for CDS"),
    "save": ("FILE.mlmoc", "the analysis: stars, settings, hand edits and members"),
}


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs", f"A TABLE ends in .{', .'.join(FORMATS)}.")
    outputs = {name: ("TABLE", about) for name, about in _TABLES.items()} | _DOCUMENTS
    for name, (kind, about) in outputs.items():
        group.add_argument(flag_for(name), type=Path, metavar=kind, help=about)
    group.add_argument(
        "--all", action="store_true", default=None, help="--out gets every input row, not the members alone"
    )
    group.add_argument("--select", metavar="CONDITION", help='the stars of --out and --targets: "member and G < 15"')
    group.add_argument("--targets-date", metavar="YYYY-MM-DD", help="the date that positions are moved to [today]")
    group.add_argument("--figures", type=Path, metavar="DIR", help="the four-panel figure and each diagnostic")
    group.add_argument("--figure-format", choices=("pdf", "png"), help="[pdf]")
    group.add_argument("--samp", action="store_true", help="send the members to TOPCAT or Aladin")
    parser.add_argument(
        "--explain",
        action="append",
        metavar="STAR",
        help="an id, or RA and Dec in quotes: why it has its probability, or which cluster of a folder it is in",
    )
    parser.add_argument("--compare", metavar="WITH", help="a method, a settings .toml, a member list, vizier or stored")
    parser.add_argument("--compare-from", type=float, metavar="P", help="that list's least probability [0]")
    add_reference_flags(parser)
    add_target_flags(parser)
    add_join_flags(parser)
    add_setting_flags(parser)


def main(args: argparse.Namespace) -> None:
    if args.explain and Path(args.target).is_dir() and _answers_from_folder(args):
        return
    for path in filter(None, (getattr(args, name) for name in _TABLES)):
        format_of(path)
    inputs = [args.target, args.settings, args.compare, args.isochrones, *(args.catalogue or ()), *args.join]
    check_outputs([getattr(args, name) for name in (*_TABLES, *_DOCUMENTS)], inputs)
    target, also_for = target_from(args), [Hdbscan.name] if args.scan or args.umap else []
    _refuse_idle_flags(args, target)
    if target.is_remote:
        checked_settings_from(args, None, also_for)  # a bad setting is refused before a download
        isochrones_from(args)

    from mlmoc_app.cli.outputs import write_outputs
    from mlmoc_core import Pipeline, Study, stored_in

    pipeline = Pipeline(opened(args, target, settings_from(args))[1])
    stored = stored_in(pipeline.stars)
    isochrones = isochrones_from(args, stored)
    result = pipeline.run(checked_settings_from(args, Settings.saved_with(pipeline.stars), also_for))
    write_outputs(args, pipeline, Study(result, isochrones, catalogue_from(args, stored)))


def _answers_from_folder(args: argparse.Namespace) -> bool:
    """If the target is the folder of a search or a batch, say which cluster each star is in."""
    from mlmoc_core.exploring.finding import NamedStar
    from mlmoc_core.runs.opening import holds_a_run, open_run

    if not holds_a_run(Path(args.target)):
        return False
    others = [name for name, value in vars(args).items() if value and name not in ("command", "target", "explain")]
    refuse_given(args, others, "to one field, and this is the folder of a search or a batch")
    run = open_run(args.target)
    say(run.describe_clusters_with(star, run.clusters_with(star)) for star in list(map(NamedStar.typed, args.explain)))
    return True


def _refuse_idle_flags(args: argparse.Namespace, target: Target) -> None:
    if args.comparison and not args.compare:
        raise MlmocError("--comparison needs --compare, to say what with.")
    if not args.compare or args.compare in (*METHODS, STORED) or args.compare.lower().endswith(".toml"):
        refuse_given(args, ["compare_from"], "where --compare names a member list")
    if args.compare_from is not None and not 0 <= args.compare_from <= 1:
        raise MlmocError("--compare-from is a probability, from 0 to 1.")
    if not args.out:
        refuse_given(args, ["all"], "with --out")
    if not args.targets:
        refuse_given(args, ["targets_date"], "with --targets")
    if not (args.out or args.targets):
        refuse_given(args, ["select"], "with --out or --targets")
    if args.select:
        refuse_given(args, ["all"], "without --select")
    if not args.save:
        refuse_given(args, ["table_columns"], "to the dashboard, and with --save")
    if not args.figures:
        refuse_given(args, ["figure_format"], "with --figures")
    if not (args.figures or args.report or args.save):
        refuse_given(args, [*DRAWING_SETTINGS, "colour_by", "plots"], "with --figures, --report or --save")
    if not target.is_remote:
        asks_vizier = VIZIER in (args.compare, *(args.catalogue or ()))
        refuse_given(args, ["tap_url"] if asks_vizier else ["tap_url", "deadline_s"], FOR_DOWNLOADS)
