"""Find the members, and write what is asked for."""

import argparse
from pathlib import Path

from mlmoc_app.cli.reference_flags import add_reference_flags, catalogue_from, isochrones_from
from mlmoc_app.cli.setting_flags import add_setting_flags, settings_from
from mlmoc_app.cli.target_flags import add_target_flags, open_target
from mlmoc_app.cli.terminal import check_outputs, report, say
from mlmoc_core import (
    MlmocError,
    Pipeline,
    Result,
    Settings,
    Study,
    Watch,
    compare,
    embed,
    found_in,
    published_members,
    read_member_list,
    recovery,
    save_analysis,
    scan,
    send_members,
    stability,
    write_members,
    write_report,
    write_summary,
)
from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.crossmatch import identify_members
from mlmoc_core.support.atomic import write_atomically
from mlmoc_core.export import extras
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.export.parameters import latex_table, parameter_rows
from mlmoc_core.io.writers import FORMATS, format_of
from mlmoc_core.pipeline.settings import METHODS
from mlmoc_core.io.files import read_file, settings_from_bytes
from mlmoc_core.gaia.stars import KINEMATICS

USAGE = "TARGET"
_TABLES = {
    "out": "the members",
    "all_clusters": "the members of every cluster in the field",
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
    "save": ("FILE.mlmoc", "the analysis: stars, settings and hand edits"),
}
_MOST_LISTED = 12


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs", f"A TABLE ends in .{', .'.join(FORMATS)}.")
    outputs = {name: ("TABLE", about) for name, about in _TABLES.items()} | _DOCUMENTS
    for name, (kind, about) in outputs.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar=kind, help=about)
    group.add_argument("--all", action="store_true", help="--out gets every input row, not the members alone")
    group.add_argument("--figures", type=Path, metavar="DIR", help="the four-panel figure and each diagnostic")
    group.add_argument("--figure-format", choices=("pdf", "png"), default="pdf")
    group.add_argument("--samp", action="store_true", help="send the members to TOPCAT or Aladin")
    parser.add_argument("--compare", metavar="WITH", help="a method, a settings .toml, a member list, or vizier")
    parser.add_argument("--compare-from", type=float, default=0, metavar="P", help="that list's least probability [0]")
    add_reference_flags(parser)
    add_target_flags(parser)
    add_setting_flags(parser)


def main(args: argparse.Namespace) -> None:
    for path in filter(None, (getattr(args, name) for name in _TABLES)):
        format_of(path)
    inputs = [args.target, args.settings, args.compare, args.isochrones, args.catalogue]
    check_outputs([getattr(args, name) for name in (*_TABLES, *_DOCUMENTS)], inputs)
    if args.comparison and not args.compare:
        raise MlmocError("--comparison needs --compare, to say what with.")
    settings_from(args)  # a bad setting is refused before a download

    pipeline = Pipeline(open_target(args))
    result = pipeline.run(settings_from(args, pipeline.stars.saved_settings))
    study = Study(result, isochrones_from(args), catalogue_from(args))
    comparison = _comparison(args, pipeline, result) if args.compare else None
    _write(args, study, comparison)
    say(_as_lines(study, comparison))
    _trials(args, pipeline, result)
    if args.samp:
        say([f"Sent to {', '.join(send_members(study))}."])


def _comparison(args: argparse.Namespace, pipeline: Pipeline, result: Result) -> Comparison:
    if args.compare in METHODS:
        return compare(result, pipeline.run(result.settings.defaults_of(args.compare)))
    if args.compare == "vizier":
        return compare(result, published_members(result, args.compare_from, Watch(report)))
    if (path := Path(args.compare)).suffix.lower() == ".toml":
        return compare(result, pipeline.run(settings_from_bytes(read_file(path), path.name, Settings())))
    return compare(result, read_member_list(path, args.compare_from))


def _write(args: argparse.Namespace, study: Study, comparison: Comparison | None) -> None:
    if args.out:
        write_members(study, args.out, all_stars=args.all)
    if args.summary:
        write_summary(study, args.summary)
    if args.save:
        save_analysis(study.result, args.save)
    if args.comparison and comparison:
        extras.comparison_export(comparison).write(args.comparison)
    if args.report:
        write_report(study, args.report, comparison)
    if args.figures:
        from mlmoc_core.export.figures import write_figures  # Matplotlib is slow to load

        write_figures(study, args.figures, args.figure_format)
    if args.latex:
        write_atomically(args.latex, latex_table(study).encode())
    if args.mrt:
        write_atomically(args.mrt, mrt_bytes(study))


def _trials(args: argparse.Namespace, pipeline: Pipeline, result: Result) -> None:
    settings, watch = result.settings, Watch(report, deadline_s=float("inf"))
    if args.all_clusters:
        extras.all_clusters_export(pipeline, result).write(args.all_clusters)
    if args.stability:
        extras.plain_export(result, stability(pipeline, settings, watch)).write(args.stability)
    if args.test_field:
        extras.plain_export(result, recovery(pipeline, settings, watch)).write(args.test_field)
    if args.scan:
        scanned = scan(pipeline, settings, watch)
        extras.scan_export(result, scanned).write(args.scan)
        say([scanned.grid.to_string()])
    if args.umap:
        extras.embedding_export(result, embed(pipeline, settings, watch)).write(args.umap)


def _as_lines(study: Study, comparison: Comparison | None) -> list[str]:
    result = study.result
    lines = [f"{result.stars.name}: {result.verdict}"]
    lines += [f"  {row.label:<28}{row.text} {row.unit}".rstrip() for row in parameter_rows(study)]
    if study.catalogue and (match := identify_members(study.catalogue, result)):
        lines.append(f"It is {match.published.label} of Hunt & Reffert, {match.separation_deg:.3f} deg away:")
        values = zip(KINEMATICS, match.measured, match.published.mean, match.residual, strict=True)
        lines += ["  {:<10}median {:9.3f}   published {:9.3f}   residual {:+.3f}".format(*row) for row in values]
    if result.method == "hdbscan":
        lines.append("Groups:")
        lines += [f"  {found.describe()}" for found in found_in(result, study.catalogue)[:_MOST_LISTED]]
    lines += ["Stars left:", *(f"  {s.n_stars:>10,}  {s.label}{' (skipped)' * bool(s.skipped)}" for s in result.steps)]
    if comparison:
        lines.append(" ".join([f"Against {comparison.other.name}.", comparison.describe(), *comparison.other.notes]))
    return [*lines, *(f"Note: {note}" for note in study.notes)]
