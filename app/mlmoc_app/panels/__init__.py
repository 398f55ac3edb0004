"""The HTML parts of the page: each fills one slot from a template, and answers the controls in it."""

from mlmoc_app.panels import charts, cluster, compare, downloads, opening, stars, status, trials
from mlmoc_app.panels.base import Part
from mlmoc_app.panels.controls import control_sections
from mlmoc_app.state.opener import Opener
from mlmoc_app.state.session import Session


def all_parts(session: Session, opener: Opener) -> list[Part]:
    """Cards appear in their tabs in this order."""
    cards = (
        *(cluster.Notes, cluster.Parameters, cluster.Found, charts.Profile, cluster.Isochrone),
        *(charts.Luminosity, charts.Segregation),
        *(charts.Probabilities, charts.Velocities, compare.Compare, trials.Stability, trials.Recovery),
        *(trials.Scan, trials.Umap, downloads.Tables, downloads.Paper, downloads.Keep),
    )
    return [
        *control_sections(session),
        *(kind(session) for kind in (status.Status, status.Legend, stars.Selection, *cards)),
        *(kind(session, opener) for kind in (opening.Search, opening.Files, opening.Batch, status.Activity)),
    ]
