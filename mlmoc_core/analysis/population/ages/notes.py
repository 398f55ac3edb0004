"""The notes that warn the user of an isochrone fit's faults and assumptions."""

from mlmoc_core.analysis.population.ages.fit import IsochroneFit
from mlmoc_core.models.isochrones import Isochrones
from mlmoc_core.pipeline.groups import Population
from mlmoc_core.pipeline.result import Result

# How a sentence names each value of `Fixed`.
VALUE_NAMES = {
    "log_age": "log age",
    "metallicity": "[M/H]",
    "modulus_mag": "the distance modulus",
    "extinction_av_mag": "A(V)",
    "differential_av_mag": "the differential reddening",
    "binary_fraction": "the binary fraction",
}


def notes_on_fit(fit: IsochroneFit, result: Result) -> list[str]:
    """List what the user should know of an isochrone fit: its fault, its limits, and what it had to assume."""
    notes, given, grid = [], result.settings.group(Population), fit.priors.isochrones
    if fit.fault:
        notes.append(f"The isochrone fit is poor, so there is no age or mass: {fit.fault}.")
    elif fit.age_is_hidden:
        outcome = "the age is only an upper limit" if fit.log_age else "there is no age"
        notes.append(f"As {fit.why_age_is_hidden}, {outcome}.")
    if fit.at_edge:
        names = " and ".join(fit.at_edge)
        notes.append(f"The isochrone fit is on the edge of the grid in {names}, so the truth may lie beyond it.")
    for name, nodes in (("log_age", grid.log_ages), ("metallicity", grid.metallicities)):
        label, asked, held = VALUE_NAMES[name], getattr(given, name), getattr(fit.priors.fixed, name)
        if asked is None and held is not None:
            notes.append(f"The isochrones have one {label} only, {held:.2f}, so that is assumed and not measured.")
        elif asked != held:
            notes.append(f"The isochrones have {label} {nodes[0]:.2f} to {nodes[-1]:.2f}, so it is held at {held:.2f}.")
    return notes + _notes_on_passbands(grid, result)


def _notes_on_passbands(grid: Isochrones, result: Result) -> list[str]:
    """Warn unless the isochrones are known to be in the passbands of the stars' release."""
    of_stars = result.release.passbands
    if grid.passbands == of_stars:
        return []
    if grid.passbands is None:
        return [
            f"The isochrones do not say which release's bands they are in. The stars are in {result.release_name}'s,"
            " and any other can shift A(V) and the age."
        ]
    # Only the difference between DR2 and EDR3 has been measured.
    is_measured = {grid.passbands, of_stars} == {"DR2", "EDR3"}
    shift = "A(V) by some 0.05 mag" if is_measured else "A(V) and the age by amounts that the errors leave out"
    return [
        f"The isochrones are in {grid.passbands}'s bands and the stars in {result.release_name}'s, which can shift"
        f" {shift}."
    ]
