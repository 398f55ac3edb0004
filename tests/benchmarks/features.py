"""Every feature, through the command line and through Python, on a small and a large field."""

import subprocess
import time
from functools import partial

import mlmoc_core as mlmoc
from tests.browser.driver import MLMOC

# Unlike any field that a constant was tuned on: southern, young and far off centre in motion.
_CLUSTER = mlmoc.SimulatedCluster(900, 4.2, -7.5, 1.9, -8, 0.8, 9, 70)
_FIELDS = {"small": (3000, 0.7), "large": (500_000, 2.5)}


def _features(file, folder):
    """For each feature: its flags after `mlmoc run FILE`, and the same from a study of the field in memory."""

    def with_method(name):
        return lambda study, pipeline: pipeline.run(mlmoc.Settings(method=name))

    def trial(function):
        return lambda study, pipeline: function(pipeline, study.result.settings)

    def writes(function, name):
        return lambda study, pipeline: function(study, folder / name)

    features = {
        "members": ([], lambda study, pipeline: mlmoc.find_members(mlmoc.read_stars(file))),
        "ML-MOC": (["--method", "mlmoc"], with_method("mlmoc")),
        "HDBSCAN": (["--method", "hdbscan"], with_method("hdbscan")),
        "photometry": (["--use-photometry"], lambda _, pipeline: pipeline.run(mlmoc.Settings(use_photometry=True))),
        "summary": (["--summary", folder / "s.json"], writes(mlmoc.write_summary, "s.json")),
        "report": (["--report", folder / "r.html"], writes(mlmoc.write_report, "r.html")),
        "figures": (["--figures", folder / "figures"], writes(mlmoc.export.figures.write_figures, "figures")),
        "LaTeX": (["--latex", folder / "p.tex"], lambda study, _: mlmoc.export.parameters.latex_table(study)),
        "CDS table": (["--mrt", folder / "m.txt"], lambda study, _: mlmoc.export.mrt.mrt_bytes(study)),
        "save": (
            ["--save", folder / "a.mlmoc"],
            lambda study, _: mlmoc.save_analysis(study.result, folder / "a.mlmoc"),
        ),
        "compare": (
            ["--compare", folder / "list.csv"],
            lambda study, _: mlmoc.compare(study.result, mlmoc.read_member_list(folder / "list.csv")).describe(),
        ),
        "join": (
            ["--join", folder / "survey.csv", "--use-velocities"],
            lambda study, _: mlmoc.join(study.result.stars, folder / "survey.csv"),
        ),
        "targets": (["--targets", folder / "t.csv"], lambda study, _: mlmoc.target_list(study).write(folder / "t.csv")),
        "all clusters": (
            ["--all-clusters", folder / "c.csv"],
            lambda study, pipeline: mlmoc.export.extras.all_clusters_export(pipeline, study.result),
        ),
        "stability": (["--stability", folder / "t.csv"], trial(mlmoc.stability)),
        "test field": (["--test-field", folder / "t.csv"], trial(mlmoc.recovery)),
        "scan": (["--scan", folder / "t.csv"], trial(mlmoc.scan)),
        "UMAP": (["--umap", folder / "t.csv"], trial(mlmoc.embed)),
    }
    for extension in ("csv", "ecsv", "fits", "vot", "parquet"):
        write_all = partial(mlmoc.write_members, all_stars=True)
        features[f"every row, {extension}"] = (
            ["--all", "--out", folder / f"o.{extension}"],
            writes(write_all, f"o.{extension}"),
        )
    return features


def _seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def every_feature(options):
    """Seconds: `mlmoc run` from start to finish; and in Python, once the field is read and fitted"""
    rows = {}
    for size, (n_stars, radius_deg) in _FIELDS.items():
        stars = mlmoc.simulate_field(
            [_CLUSTER], n_field_stars=n_stars, ra_deg=250, dec_deg=-40, radius_deg=radius_deg, seed=77
        )
        mlmoc.write_stars(stars, file := options.folder / f"{size}.csv")
        mlmoc.write_members(mlmoc.find_members(stars), options.folder / "list.csv")
        mlmoc.simulate_survey(stars, faint_limit_mag=17).to_csv(options.folder / "survey.csv", index=False)
        for name, (flags, in_python) in _features(file, options.folder).items():
            if name in options.skip:
                continue
            call = partial(subprocess.run, [MLMOC, "run", file, *flags], check=True, capture_output=True)
            pipeline = mlmoc.Pipeline(stars)
            row = rows.setdefault(name, {"feature": name})
            row[f"{size}, command"] = _seconds(call)
            row[f"{size}, Python"] = _seconds(partial(in_python, mlmoc.Study(pipeline.run()), pipeline))
    return rows.values()
