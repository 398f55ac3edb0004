"""Order the stages, and cache each on the settings that it and its parents read."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import TypeVar

from mlmoc_core.detection.locate import Location, locate, survey
from mlmoc_core.detection.settings import Search
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.methods.cuts import apply_cuts, cuts_in_use
from mlmoc_core.methods.error_aware import ErrorAware
from mlmoc_core.methods.fit import Fit
from mlmoc_core.methods.limits import Limits
from mlmoc_core.methods.method import Method
from mlmoc_core.methods.settings import Cuts, LimitSettings
from mlmoc_core.methods.task import Task
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.support.processes import run_apart, run_here
from mlmoc_core.support.threads import one_thread

AnyMethod = TypeVar("AnyMethod", bound=Method)


class Pipeline:
    """A runner for one field, which on each new run redoes only the stages whose settings have changed.

    Parameters
    ----------
    stars : Stars
        The field.
    use_processes : bool
        Whether steps that hold Python's lock, as HDBSCAN's do, run in helper processes. A server needs that.
    """

    def __init__(self, stars: Stars, use_processes: bool = False) -> None:
        self.stars, self.use_processes = stars, use_processes
        self._survey = lru_cache(2)(partial(survey, stars))
        self._locate = lru_cache(4)(partial(locate, stars))
        self._select = lru_cache(4)(partial(apply_cuts, stars))
        self._fit = lru_cache(6)(lambda method, task: method.fit(task))
        self._methods: dict[type[Method], Method] = {}
        self._as_release = lru_cache(2)(lambda release: Pipeline(replace(stars, release=release), use_processes))

    def run(self, settings: Settings | None = None) -> Result:
        """Find the cluster and its members.

        Parameters
        ----------
        settings : Settings, optional
            By default those of a saved analysis, or else the defaults.

        Returns
        -------
        Result

        Raises
        ------
        MlmocError
            If a setting is given that the method cannot use.
        """
        settings = settings or Settings.saved_with(self.stars) or Settings()
        settings.check()
        if (other := self.for_release(settings)) is not self:
            return other.run(settings)
        task = self.task(settings)
        with one_thread():
            fit = self._fit(self.method(settings.method_class), task)
        return Result(self.stars, settings, task.location, fit, partial(self._reference, task, fit))

    def for_release(self, settings: Settings) -> "Pipeline":
        """Give this pipeline or, where the settings choose another release, one whose stars are of that release."""
        return self if settings.gaia_release in (None, self.stars.release) else self._as_release(settings.gaia_release)

    def task(self, settings: Settings) -> Task:
        """Prepare the inputs of the method that these settings name: the search's outcome, and the stars to fit."""
        if (other := self.for_release(settings)) is not self:
            return other.task(settings)
        search, method = settings.group(Search), settings.method_class
        location = Location()
        if method.searches:
            with one_thread():
                location = self._locate(self._survey(search.detector), search)
        return Task(
            self.stars,
            location,
            self._select(cuts_in_use(settings.group(Cuts), method.default_cuts)),
            Limits.given(settings.group(LimitSettings)),
            (search, *map(settings.group, method.settings)),
        )

    def method(self, kind: type[AnyMethod]) -> AnyMethod:
        """Give this field's one instance of a `Method` class."""
        if kind not in self._methods:
            self._methods[kind] = kind(self.stars, run_apart if self.use_processes else run_here)
        return self._methods[kind]  # type: ignore[return-value]

    def branch(self) -> "Pipeline":
        """Make a pipeline that shares this one's search, but has a cache of fits of its own."""
        branch = Pipeline(self.stars, self.use_processes)
        branch._survey, branch._locate = self._survey, self._locate
        branch._as_release = lru_cache(2)(lambda release: self._as_release(release).branch())
        return branch

    def _reference(self, task: Task, fit: Fit) -> Fit:
        if fit.unbounded or fit.cluster is None:
            return fit.unbounded or Fit()
        with one_thread():
            return self.method(ErrorAware).unbounded_fit(fit.cluster, task)


def find_members(stars: Stars, settings: Settings | None = None) -> Result:
    """Find the cluster in a field, if it has one, and its members.

    Parameters
    ----------
    stars : Stars
        The field.
    settings : Settings, optional
        By default those of a saved analysis, or else the defaults. Use a `Pipeline` to try many.

    Returns
    -------
    Result
        Its ``verdict`` says whether there is a cluster.
    """
    return Pipeline(stars).run(settings)
