"""Which stars are drawn as points, with what marks and colours, and the legend that says so."""

from dataclasses import dataclass

import numpy as np

from mlmoc_app.session import Session
from mlmoc_app.views.theme import palette
from mlmoc_core import Result, Tier

# Beyond these, the canvas slows down. The rest stay in the image beneath.
_MOST_CANDIDATES = 2000
_MOST_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class Painting:
    """``mark`` is a `Tier` and ``shade`` runs from 0 to 1 along ``colours``, for each of ``rows``."""

    rows: np.ndarray
    mark: np.ndarray
    shade: np.ndarray
    colours: tuple[str, ...]


@dataclass(frozen=True)
class Legend:
    scale: str
    colours: tuple[str, ...]
    candidate: str
    has_moderate: bool


def paint(session: Session, result: Result) -> Painting:
    rows = _drawn_rows(result)
    mark = np.maximum(result.tier[rows], Tier.FIELD)
    return Painting(rows, mark, result.probability[rows], palette(session.dark).probability)


def legend(session: Session, result: Result) -> Legend | None:
    colours = palette(session.dark)
    if not result.n_members:
        return None
    return Legend("Probability", colours.probability, colours.candidate, bool((result.tier == Tier.MODERATE).any()))


def _drawn_rows(result: Result) -> np.ndarray:
    """Every star that a threshold could make a member, and the next likeliest; else the brightest. Likeliest first."""
    fit, stars = result.fit, result.stars
    if fit.probability is None:
        rows = stars.usable_rows
        return rows[np.argsort(stars["phot_g_mean_mag"][rows], kind="stable")[:_MOST_CANDIDATES]]
    count = min(int((fit.probability >= 0.01).sum()) + _MOST_CANDIDATES, _MOST_POINTS)
    return fit.rows[np.argsort(-fit.probability, kind="stable")[:count]]
