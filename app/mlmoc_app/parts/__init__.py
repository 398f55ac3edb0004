"""The HTML parts of the page: each fills one slot from a template, and answers the controls in it."""

from mlmoc_app.parts.base import Part
from mlmoc_app.parts.checks import Probabilities
from mlmoc_app.parts.controls import control_sections
from mlmoc_app.parts.downloads import Downloads
from mlmoc_app.parts.opening import Opening
from mlmoc_app.parts.search import Search
from mlmoc_app.parts.stars import Selection
from mlmoc_app.parts.status import Activity, Legend, Notes, Status
from mlmoc_app.session import Session


def all_parts(session: Session) -> list[Part]:
    """Cards appear in their tabs in this order."""
    kinds = (Search, Opening, Status, Legend, Selection, Notes, Probabilities, Downloads, Activity)
    return [*control_sections(session), *(kind(session) for kind in kinds)]
