"""Turn what a file says of its own stars' membership into a `Fit`."""

import numpy as np

from mlmoc_core.io.columns.membership import probability_column, verdict_column
from mlmoc_core.methods.fit import Fit, Listing, Step
from mlmoc_core.methods.task import Task
from mlmoc_core.sky.geometry import median_position
from mlmoc_core.support.errors import naming


def fit_as_listed(task: Task, likely_probability: float) -> Fit:
    """Read the file's own probabilities, for the rows that pass the cuts and the limits.

    The radius is measured from the stars at or above ``likely_probability``, so a threshold does not move the circle.
    """
    stars = task.stars
    with naming(stars.name):
        verdicts, stated = verdict_column(stars.unjoined.table), probability_column(stars.unjoined.table)

    probability = np.ones(len(stars))
    if verdicts:
        probability = np.where(verdicts.decided, verdicts.member, np.nan)
    if stated:
        # A verdict stands in for a missing probability, as that of a star which was added by hand.
        probability = np.where(np.isnan(stated.probability), probability if verdicts else np.nan, stated.probability)

    likely = verdicts.member if verdicts else probability >= likely_probability
    central = stars.usable_rows[likely[stars.usable_rows]]
    centre = median_position(*stars.positions_deg(central if len(central) else stars.usable_rows))
    rows, steps = task.rows_around(centre)
    if (unjudged := np.isnan(probability[rows])).any():
        rows = rows[~unjudged]
        steps += (Step("With a probability" if stated else "With a verdict", len(rows), is_cut=False),)

    listing = Listing(
        probability_column=stated.name if stated else "",
        verdict_column=verdicts.name if verdicts else "",
        called_member=verdicts.member[rows] if verdicts else None,
    )
    notes = (_what_was_followed(listing),)
    return Fit(rows, probability[rows], steps, centre=centre, chosen=task.limits.chosen, notes=notes, listing=listing)


def _what_was_followed(listing: Listing) -> str:
    verdicts, probabilities = listing.verdict_column, listing.probability_column
    if verdicts and probabilities:
        return (
            f"The file's column {verdicts} says who is a member, and its column {probabilities} gives their"
            " probabilities. Set member_probability to keep only the likelier ones."
        )
    if verdicts:
        return f"The file's column {verdicts} says who is a member."
    if probabilities:
        return f"The probabilities are those of the file's column {probabilities}."
    return "No column of probabilities or verdicts was recognised, so every row counts as listed."
