"""Order the stages, and cache each on the settings that it and its parents read."""

from concurrent.futures import Executor
from functools import lru_cache, partial

from mlmoc_core.methods.error_aware.method import bounded, fit_error_aware, fitted_radius_deg
from mlmoc_core.methods.error_aware.photometry import with_photometry
from mlmoc_core.methods.fit import Fit
from mlmoc_core.methods.hdbscan.features import Points
from mlmoc_core.methods.hdbscan.method import Clusterer
from mlmoc_core.methods.mlmoc.method import fit_mlmoc
from mlmoc_core.pipeline.result import Result
from mlmoc_core.search.clump import Clump
from mlmoc_core.search.locate import Location, locate
from mlmoc_core.search.survey import survey
from mlmoc_core.pipeline.settings import Search, Settings
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.support.threads import one_thread


class Pipeline:
    """Runs one field again and again, redoing only the stages whose settings have changed.

    Parameters
    ----------
    executor
        Where HDBSCAN runs. It holds Python's lock, so a server passes a pool of processes.
    """

    def __init__(self, stars: Stars, executor: Executor | None = None) -> None:
        self.stars, self.executor = stars, executor
        self._survey = lru_cache(2)(partial(survey, stars))
        self._locate = lru_cache(4)(partial(locate, stars))
        self._error_aware = lru_cache(3)(partial(fit_error_aware, stars))
        self._fitted_radius_deg = lru_cache(4)(partial(fitted_radius_deg, stars))
        self._with_photometry = lru_cache(2)(partial(with_photometry, stars))
        self._bounded = lru_cache(3)(partial(bounded, stars))
        self._mlmoc = lru_cache(4)(partial(fit_mlmoc, stars))
        self._hdbscan = Clusterer(stars, executor)

    def run(self, settings: Settings | None = None) -> Result:
        """With no settings: those of a saved analysis, or else the defaults."""
        settings = settings or self.stars.saved_settings or Settings()
        with one_thread():
            location = self._location(settings.search)
            fit = self._fit(location, settings)
        return Result(self.stars, settings, location, fit, partial(self._unbounded, fit.cluster, location, settings))

    def branch(self) -> "Pipeline":
        """One that shares the search for clusters, but whose runs do not push this one's fits out of the cache."""
        branch = Pipeline(self.stars, self.executor)
        branch._survey, branch._locate = self._survey, self._locate
        return branch

    def hdbscan_points(self, settings: Settings) -> Points:
        return self._hdbscan.points(self._location(settings.search), settings)

    def _location(self, search: Search) -> Location:
        return self._locate(self._survey(search.search_g_mag, search.min_significance_sigma), search)

    def _fit(self, location: Location, settings: Settings) -> Fit:
        if settings.choice.method == "mlmoc":
            return self._mlmoc(location, settings.search, settings.cuts, settings.windows, settings.mlmoc)
        if settings.choice.method == "hdbscan":
            return self._hdbscan.fit(location, settings)
        return self._bounded(self._unbounded(location.target, location, settings), settings.windows)

    def _unbounded(self, clump: Clump | None, location: Location, settings: Settings) -> Fit:
        """The error-aware fit before any window or limit, by which every method's list is judged."""
        if clump is None:
            return Fit()
        radius_deg = max(self._fitted_radius_deg(clump), (settings.windows.radius_arcmin or 0) / 60)
        with one_thread():
            fit = self._error_aware(clump, location.clusters, radius_deg)
        return self._with_photometry(fit) if settings.uses_photometry else fit


def find_members(stars: Stars, settings: Settings | None = None) -> Result:
    """Find the cluster in a field, if it has one, and its members. Use `Pipeline` to try many settings."""
    return Pipeline(stars).run(settings)
