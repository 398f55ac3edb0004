"""A UMAP picture of what HDBSCAN clusters. It never affects membership."""

import io
import multiprocessing
import re
import warnings
from dataclasses import dataclass
from multiprocessing.connection import Connection

import numpy as np

from mlmoc_core.support.errors import MlmocError
from mlmoc_core.pipeline.stages import Pipeline
from mlmoc_core.support.processes import die_with_parent
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.support.watch import Progress, Watch

_NEIGHBOURS, _MIN_DISTANCE, _SEED = 30, 0.0, 42
MOST_STARS = 30_000


@dataclass(frozen=True, eq=False)
class Embedding:
    """``xy`` has a row for each row of the star table, with NaN for stars that were left out."""

    xy: np.ndarray


def embed(pipeline: Pipeline, settings: Settings, watch: Watch | None = None) -> Embedding:
    """Of the stars that pass HDBSCAN's cuts, or the brightest `MOST_STARS` of them.

    It runs in another process, so a script must call this under ``if __name__ == "__main__":``.
    """
    watch, stars, points = watch or Watch(), pipeline.stars, pipeline.hdbscan_points(settings)
    if len(points.rows) <= _NEIGHBOURS:
        raise MlmocError(f"UMAP needs more than {_NEIGHBOURS} stars.")
    kept = np.sort(np.argsort(stars["phot_g_mean_mag"][points.rows], kind="stable")[:MOST_STARS])
    xy = np.full((len(stars), 2), np.nan)
    xy[points.rows[kept]] = _in_another_process(points.features[kept], watch)
    return Embedding(xy)


def _in_another_process(features: np.ndarray, watch: Watch) -> np.ndarray:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(features, theirs), daemon=True)
    watch.advance(Progress("Starting UMAP, which first compiles for a minute or so"))
    process.start()
    theirs.close()
    try:
        while True:
            watch.check()
            if ours.poll(0.2):
                if not isinstance(message := ours.recv(), Progress):
                    process.join(5)  # to let it free its locks
                    return message
                watch.report(message)
    except EOFError:
        raise MlmocError("UMAP stopped without an answer. The terminal may say why.") from None
    finally:
        process.kill()
        process.join()


class _Epochs(io.StringIO):
    """Stands in for the terminal that UMAP writes its progress bar to."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe

    def write(self, text: str) -> int:
        if counts := re.search(r"(\d+)/(\d+)", text):
            self._pipe.send(Progress("Laying out the stars", int(counts[1]) / int(counts[2])))
        return len(text)


def _work(features: np.ndarray, pipe: Connection) -> None:
    die_with_parent()
    warnings.simplefilter("ignore")
    from umap import UMAP

    pipe.send(Progress("Finding each star's neighbours"))
    bar = {"file": _Epochs(pipe), "disable": False, "mininterval": 0.5}
    pipe.send(UMAP(_NEIGHBOURS, min_dist=_MIN_DISTANCE, random_state=_SEED, tqdm_kwds=bar).fit_transform(features))
