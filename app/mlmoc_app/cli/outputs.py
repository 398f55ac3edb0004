"""What ``mlmoc run`` writes and prints."""

import argparse
from pathlib import Path

import mlmoc_core as mlmoc  # whose names load on first use, so an output that is not asked for costs nothing
from mlmoc_app.cli.reference_flags import STORED
from mlmoc_app.cli.target_flags import watch_from
from mlmoc_app.cli.terminal import report, say
from mlmoc_core import MlmocError, Pipeline, Progress, Settings, Study, Watch, compare, stored_in
from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.exploring.plots import own_views
from mlmoc_core.export.parameters import known_by, latex_table, parameter_rows
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.io.files import read_file
from mlmoc_core.io.request import VIZIER
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.pipeline.settings import settings_from_bytes
from mlmoc_core.support.atomic import write_atomically

_MOST_LISTED = 12


def write_outputs(args: argparse.Namespace, pipeline: Pipeline, study: Study) -> None:
    """Print the answer, and write each file that the flags ask for."""
    # What the user typed is worked out first, so that a slip in it leaves no file half made.
    own_views(study)
    explanations = [mlmoc.explain(study, star).describe() for star in args.explain or ()]
    rows = mlmoc.select(study, args.select) if args.select else None
    targets = mlmoc.target_list(study, rows, args.targets_date) if args.targets else None
    comparison = _comparison(args, pipeline, study)
    say([*_as_lines(study, comparison), *([] if rows is None else [f"Selected: {len(rows):,} stars."]), *explanations])
    if targets:
        targets.write(args.targets)
    if args.out:
        mlmoc.write_members(study, args.out, all_stars=args.all, rows=rows)
    if args.stored_members:
        mlmoc.write_stored_members(study.result.stars, args.stored_members)
    _write(args, study, comparison)
    _trials(args, pipeline, study)
    if args.samp:
        say([f"Sent to {', '.join(mlmoc.send_members(study))}."])


def _comparison(args: argparse.Namespace, pipeline: Pipeline, study: Study) -> Comparison | None:
    result = study.result
    stored = stored_in(result.stars)
    if not args.compare:
        return compare(study, stored.comparison) if stored and stored.comparison else None
    if args.compare == STORED:
        if stored is None:
            raise MlmocError(f"--compare {STORED} needs a saved analysis that has stored its member list.")
        return compare(study, stored.members)
    if args.compare in METHODS:
        return compare(study, pipeline.run(result.settings.defaults_of(args.compare)))
    if args.compare == VIZIER:
        return compare(study, mlmoc.published_members(result, args.compare_from or 0, watch_from(args)))
    if (path := Path(args.compare)).suffix.lower() == ".toml":
        return compare(study, pipeline.run(settings_from_bytes(read_file(path), path.name, Settings())))
    return compare(study, mlmoc.read_member_list(path, args.compare_from or 0))


def _write(args: argparse.Namespace, study: Study, comparison: Comparison | None) -> None:
    if args.summary:
        mlmoc.write_summary(study, args.summary)
    if args.save:
        mlmoc.save_analysis(study, args.save, comparison)
    if args.comparison and comparison:
        mlmoc.export.extras.comparison_export(comparison).write(args.comparison)
    if args.report:
        mlmoc.write_report(study, args.report, comparison)
    if args.figures:
        mlmoc.export.figures.write_figures(study, args.figures, args.figure_format or "pdf")
    if args.latex:
        write_atomically(args.latex, latex_table(study).encode())
    if args.mrt and not study.result.n_members:
        report(Progress(f"There are no members, and CDS's format needs a row, so {args.mrt} is not written."))
    elif args.mrt:
        write_atomically(args.mrt, mlmoc.export.mrt.mrt_bytes(study))


def _trials(args: argparse.Namespace, pipeline: Pipeline, study: Study) -> None:
    settings, watch = study.result.settings, Watch(report, deadline_s=float("inf"))
    if args.all_clusters:
        mlmoc.export.extras.all_clusters_export(pipeline, study).write(args.all_clusters)
    if args.stability:
        mlmoc.export.extras.plain_export(study, mlmoc.stability(pipeline, settings, watch)).write(args.stability)
    if args.test_field:
        mlmoc.export.extras.plain_export(study, mlmoc.recovery(pipeline, settings, watch)).write(args.test_field)
    if args.scan:
        scanned = mlmoc.scan(pipeline, settings, watch)
        mlmoc.export.extras.scan_export(study, scanned).write(args.scan)
        say([scanned.grid.to_string()])
    if args.umap:
        mlmoc.export.extras.embedding_export(study, mlmoc.embed(pipeline, settings, watch)).write(args.umap)


def _as_lines(study: Study, comparison: Comparison | None) -> list[str]:
    result = study.result
    lines = [f"{study.title}: {result.verdict}"]
    for row in parameter_rows(study):
        known = f"   ({known_by(study)}: {row.known})" if row.known else ""
        reason = f"   ({row.reason})" if row.reason else ""
        lines.append(f"  {row.label:<30}{row.text} {row.unit}".rstrip() + known + reason)
    if match := study.match:
        entry = match.published
        lines.append(f"It is {entry.label_and_kind} in {entry.named_by.phrase}, {match.separation_deg:.3f} deg away:")
        values = zip(KINEMATICS, match.measured, entry.mean, match.residual, strict=True)
        lines += ["  {:<10}median {:9.3f}   published {:9.3f}   residual {:+.3f}".format(*row) for row in values]
    listed = study.found[:_MOST_LISTED]
    if result.method_class.makes_groups or len(listed) > 1:
        lines.append("Groups:" if result.method_class.makes_groups else "Clusters:")
        lines += [f"  {found.describe()}" for found in listed]
    lines += [
        "Stars left:",
        *(f"  {s.n_stars:>10,}  {s.label}{' (skipped)' if s.skipped else ''}" for s in result.steps),
    ]
    if (saved := result.stars.saved) and (described := saved.describe(result.member_rows)) not in study.notes:
        lines.append(described)
    if comparison:
        lines.append(" ".join([f"Against {comparison.other.name}.", comparison.describe(), *comparison.other.notes]))
    return [*lines, *(f"Note: {note}" for note in study.notes)]
