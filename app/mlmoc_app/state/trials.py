"""Work that is long, and starts only when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mlmoc_app.state.state import State
from mlmoc_core import Pipeline, Settings, Study, Watch, embed, recovery, scan, stability
from mlmoc_core.export import extras
from mlmoc_core.export.members import Export
from mlmoc_core.trials.embedding import Embedding
from mlmoc_core.trials.scan import Scan


@dataclass(frozen=True)
class Trial:
    """``as_tables`` and ``from_tables`` let an outcome be kept over a reload."""

    title: str
    run: Callable[[Pipeline, Settings, Watch], Any]
    export: Callable[[Study, Any], Export] = extras.plain_export
    as_tables: Callable[[Any], list[pd.DataFrame]] = lambda table: [table]
    from_tables: Callable[..., Any] = lambda table: table


@dataclass(frozen=True, eq=False)
class TrialRun:
    outcome: Any
    settings: Settings


TRIALS = {
    "stability": Trial("Stability", stability),
    "recovery": Trial("Test this field", recovery),
    "scan": Trial(
        "Scan HDBSCAN's parameters",
        scan,
        extras.scan_export,
        lambda found: [found.cells, pd.DataFrame({"kept_share": found.kept_share})],
        lambda cells, stars: Scan(cells, stars["kept_share"].to_numpy(float)),
    ),
    "umap": Trial(
        "UMAP view",
        embed,
        extras.embedding_export,
        lambda found: [pd.DataFrame(found.xy, columns=["x", "y"])],
        lambda stars: Embedding(stars[["x", "y"]].to_numpy(float)),
    ),
}


def outcome_of(state: State, name: str) -> Any:
    """None if that trial has not run on this field."""
    return state.trials[name].outcome if name in state.trials else None


def start_trial(state: State, name: str) -> None:
    pipeline, settings = state.field.pipeline, state.settings

    def done(outcome: Any) -> None:
        state.trials = {**state.trials, name: TrialRun(outcome, settings)}

    state.start(name, "Starting", lambda watch: TRIALS[name].run(pipeline, settings, watch), done)


def download_trial(state: State, name: str) -> None:
    outcome = outcome_of(state, name)
    state.make_download(f"{name}.csv", lambda study: TRIALS[name].export(study, outcome).to_bytes("csv"))
