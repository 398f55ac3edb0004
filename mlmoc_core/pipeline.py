"""Order the stages, and cache each on the settings that it and its parents read."""

from functools import cache, lru_cache, partial

from threadpoolctl import ThreadpoolController

from mlmoc_core.methods.locate import locate
from mlmoc_core.methods.mlmoc.method import fit_mlmoc
from mlmoc_core.result import Result
from mlmoc_core.settings import Settings
from mlmoc_core.stars import Stars


class Pipeline:
    """Runs one field again and again, redoing only the stages whose settings have changed."""

    def __init__(self, stars: Stars) -> None:
        self.stars = stars
        self._locate = lru_cache(4)(partial(locate, stars))
        self._fit_mlmoc = lru_cache(8)(partial(fit_mlmoc, stars))

    def run(self, settings: Settings | None = None) -> Result:
        settings = settings or Settings()
        # The fits are small, and threads make them many times slower.
        with _thread_pools().limit(limits=1):
            location = self._locate(settings.search)
            fit = self._fit_mlmoc(location, settings.search, settings.cuts, settings.windows, settings.mlmoc)
        return Result(self.stars, settings, location, fit)


def find_members(stars: Stars, settings: Settings | None = None) -> Result:
    """Find the cluster in a field, if it has one, and its members. Use `Pipeline` to try many settings."""
    return Pipeline(stars).run(settings)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
