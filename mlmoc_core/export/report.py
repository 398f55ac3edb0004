"""One HTML file with everything about a result. It loads nothing from elsewhere."""

import base64
import platform
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from mlmoc_core.analysis.comparison import Comparison
from mlmoc_core.analysis.study import Study
from mlmoc_core.exploring.plots import parts_of
from mlmoc_core.export import remarks
from mlmoc_core.export.charts.members import CHARTS
from mlmoc_core.export.credits import GAIA_CREDITS_URL
from mlmoc_core.export.parameters import known_by, parameter_rows
from mlmoc_core.export.prose import citations, methods_paragraph
from mlmoc_core.export.summary import summarise
from mlmoc_core.models.isochrones import built_in_isochrones
from mlmoc_core.pipeline.result import Result

_LIBRARIES = ("mlmoc", "numpy", "scipy", "pandas", "astropy", "scikit-learn", "hdbscan", "matplotlib")


def report_bytes(subject: Result | Study, comparison: Comparison | None = None) -> bytes:
    """Make the HTML page on one cluster, with its figures, parameters, settings, methods and what to cite."""
    from mlmoc_core.export.figures import figure_files  # Matplotlib is slow to load
    from mlmoc_core.export.paper.overview import has_diagram

    study = Study.of(subject)
    own_views = {f"view_{n}": f"{text}." for n, text in enumerate(parts_of(study.result.settings.plots), start=1)}
    environment = Environment(loader=PackageLoader("mlmoc_core.export"), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.html").render(
        study=study,
        result=study.result,
        summary=summarise(study),
        parameters=parameter_rows(study),
        known_by=known_by(study),
        ranges=remarks.on_ranges(study),
        on_fit=f"{remarks.on_rejection(study)} {remarks.on_fixed_values(study)}".strip(),
        has_diagram=has_diagram(study),
        isochrones=_isochrones_used(study),
        images={name: base64.b64encode(data).decode() for name, data in figure_files(study, "png").items()},
        captions=own_views | {name: chart.caption for name, make in CHARTS.items() if (chart := make(study))},
        comparison=comparison,
        paragraph=methods_paragraph(study),
        citations=citations(study, comparison),
        gaia_credits_url=GAIA_CREDITS_URL,
        versions={"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    )
    return page.encode()


def _isochrones_used(study: Study) -> str:
    """Name the family of the isochrones behind the age and the masses, and say where they came from."""
    if study.isochrone_fit is None:
        return "none were fitted"
    grid = study.isochrone_fit.priors.isochrones
    origin = "built into mlmoc" if grid.name == built_in_isochrones().name else f"from the file {grid.name}"
    return f"{grid.family}, {origin}"
