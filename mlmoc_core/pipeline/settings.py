"""All the settings of a run, as one flat list of names."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import tomli_w

from mlmoc_core.detection.settings import PRIORS, Search
from mlmoc_core.methods.method import Method
from mlmoc_core.methods.registry import DEFAULT_METHOD, METHODS
from mlmoc_core.methods.settings import Cuts, LimitSettings, Windows
from mlmoc_core.pipeline.groups import DRAWING_SETTINGS, Diagram, Edits, KnownMotion, Population, Views
from mlmoc_core.pipeline.version_1 import from_version_1
from mlmoc_core.support.declarations import AUTOMATIC, AnyGroup, Declaration, SettingGroup, Value
from mlmoc_core.support.decoding import decoded
from mlmoc_core.support.errors import MlmocError, naming

if TYPE_CHECKING:
    from mlmoc_core.gaia.stars import Stars

FORMAT_VERSION = 2
PRESETS = ("default", "paper")
COMMON_GROUPS: tuple[type[SettingGroup], ...] = (
    Search,
    LimitSettings,
    Cuts,
    Edits,
    Diagram,
    Views,
    Population,
    KnownMotion,
)

_CUTS = Cuts.declarations().keys()
# These settings suit one cluster alone, and are dropped when another field is opened.
_OF_ONE_FIELD = {*PRIORS, *Windows.declarations(), *LimitSettings.declarations(), *Edits.declarations()}
_OF_ONE_FIELD |= Diagram.declarations().keys() - set(DRAWING_SETTINGS)
_OF_ONE_FIELD |= Population.declarations().keys() - {"fit_isochrone"} | {"tails_age_myr"}
_OF_ONE_FIELD |= {*Views.declarations(), *KnownMotion.declarations()}


def declarations() -> Mapping[str, Declaration]:
    """Give the declaration of every setting of every known method, by name."""
    methods = tuple((method.name, (method.thresholds, *method.settings)) for method in METHODS.values())
    return _declarations(methods)  # type: ignore[arg-type]


def own_settings(method: type[Method]) -> list[str]:
    """List the names of the settings that a method declares."""
    return list(dict.fromkeys(name for group in (method.thresholds, *method.settings) for name in group.declarations()))


@cache
def _declarations(methods: tuple[tuple[str, tuple[type[SettingGroup], ...]], ...]) -> dict[str, Declaration]:
    choices = tuple(name for name, _ in methods)
    found = {"method": Declaration(DEFAULT_METHOD, "Method", "How membership is decided.", choices=choices)}
    for group in (*COMMON_GROUPS, *(group for _, groups in methods for group in groups)):
        for name, declaration in group.declarations().items():
            if found.setdefault(name, declaration) != declaration:
                raise ValueError(f"Two different settings are named {name}.")
    return found


class Settings:
    """The settings of a run. They never change in place.

    Each is an attribute, and the manual's page of settings lists them all. A cut applies to every method. A setting
    that the chosen method cannot use is refused when the run starts. When the method changes, the old one's settings
    are kept aside, and come back with it.

    Parameters
    ----------
    **values
        Settings by name, in the units that their names end in. The others have their defaults.

    Examples
    --------
    >>> settings = Settings(max_g_mag=18)
    >>> settings.updated({"method": "hdbscan"}).max_g_mag
    18.0
    """

    # The values that are not defaults. One whose key is like "hdbscan.max_ruwe" holds for that method only.
    _values: dict[str, Value]

    def __init__(self, **values: object) -> None:
        vars(self)["_values"] = self._of({}).updated(values)._values

    @classmethod
    def _of(cls, values: Mapping[str, Value]) -> "Settings":
        settings = object.__new__(cls)
        vars(settings)["_values"] = {key: value for key, value in values.items() if value != _declared(key).default}
        return settings

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in declarations():
            raise AttributeError(f"There is no setting {name!r}.")
        values, method = self._values, self._values.get("method", DEFAULT_METHOD)
        return values.get(name, values.get(f"{method}.{name}", declarations()[name].default))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Settings never change in place. Use updated() to get a changed copy.")

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *declarations()]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self._values == other._values

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{key}={value!r}' for key, value in self._values.items())})"

    @classmethod
    def preset(cls, name: str) -> "Settings":
        """Give a named set of settings to start from.

        Parameters
        ----------
        name : str
            ``"default"``; or ``"paper"`` for ML-MOC, or for HDBSCAN if that is then chosen, just as its paper words it.

        Returns
        -------
        Settings
        """
        if name not in PRESETS:
            raise MlmocError(f"There is no preset {name!r}. Choose {' or '.join(PRESETS)}.")
        if name == "default":
            return cls()
        published = [method for method in METHODS.values() if method.paper_settings]
        values = {f"{method.name}.{key}": value for method in published for key, value in method.paper_settings.items()}
        return cls(method=published[0].name).updated(values)

    @classmethod
    def saved_with(cls, stars: "Stars") -> "Settings | None":
        """Give the settings of the saved analysis that these stars were read from, or None for any other stars."""
        return None if stars.saved is None else cls().updated_from_toml(stars.saved.settings_toml)

    @property
    def method_class(self) -> type[Method]:
        """The `Method` that the setting ``method`` names."""
        return METHODS[self.method]

    def group(self, kind: type[AnyGroup]) -> AnyGroup:
        """Give the values of one `SettingGroup` class, as an instance of it."""
        return kind(**{name: getattr(self, name) for name in kind.declarations()})

    def updated(self, changes: Mapping[str, object]) -> "Settings":
        """Make a copy with some settings changed.

        Parameters
        ----------
        changes : mapping
            Such as ``{"max_g_mag": 18}``. None or ``"auto"`` lets mlmoc choose again.

        Returns
        -------
        Settings

        Raises
        ------
        MlmocError
            If a name is unknown, or a value is not allowed.
        """
        changes = {key: _declared(key).checked(key, value) for key, value in changes.items()}
        values, method = dict(self._values), changes.get("method", self.method)
        for key in changes:
            for owner in METHODS if key in _CUTS else [method]:
                values.pop(f"{owner}.{key}", None)
        values |= changes

        was_idle, idle = self.idle_settings(), self._of(values).idle_settings()
        for name in (values.keys() & idle.keys()) - was_idle.keys() - changes.keys():
            values[f"{self.method}.{name}"] = values.pop(name)
        for name in declarations().keys() - idle.keys() - _CUTS:
            if (key := f"{method}.{name}") in values:
                values.setdefault(name, values.pop(key))
        settings = self._of(values)
        settings.group(Edits)  # refuses a star that is both added and removed
        return settings

    def idle_settings(self) -> dict[str, str]:
        """Name the settings that have no effect with this method and these values, and say when each would have one."""
        owners: dict[str, list[str]] = {}
        for method in METHODS.values():
            for name in own_settings(method):
                owners.setdefault(name, []).append(method.name)
        idle = {
            name: f"with the method {' or '.join(them)}" for name, them in owners.items() if self.method not in them
        }
        if not self.method_class.searches:
            idle |= dict.fromkeys(Search.declarations(), "with a method that searches a field for its cluster")
        common = self.group(Population).idle_settings() | self.group(KnownMotion).idle_settings()
        return self.method_class.idle_settings(self) | common | idle

    def check(self) -> None:
        """Raise `MlmocError`, naming the setting, if one is set that can have no effect."""
        for name, condition in self.idle_settings().items():
            if name in self._values:
                raise MlmocError(f"The setting {name} has no effect here: it applies only {condition}.")

    def with_idle_kept_for(self, methods: Iterable[str]) -> "Settings":
        """Make a copy in which settings with no effect now are kept aside for those of these methods that use them."""
        values, idle = dict(self._values), self.idle_settings().keys() & self._values.keys()
        for method in methods:
            for name in idle.intersection(own_settings(METHODS[method])):
                values[f"{method}.{name}"] = self._values[name]
                values.pop(name, None)
        return self._of(values)

    def pointed_at(
        self,
        pmra_mas_yr: float | None = None,
        pmdec_mas_yr: float | None = None,
        parallax_mas: float | None = None,
        ra_deg: float | None = None,
        dec_deg: float | None = None,
    ) -> "Settings":
        """Make a copy that looks for the cluster near these values, in place of any given before.

        Parameters
        ----------
        pmra_mas_yr, pmdec_mas_yr : float, optional
            Proper motion in mas/yr.
        parallax_mas : float, optional
            Parallax in mas.
        ra_deg, dec_deg : float, optional
            ICRS position in degrees. Give both or neither.

        Returns
        -------
        Settings
        """
        return self.updated(dict(zip(PRIORS, (pmra_mas_yr, pmdec_mas_yr, parallax_mas, ra_deg, dec_deg), strict=True)))

    def defaults_of(self, method: str) -> "Settings":
        """Give the default settings of the named method, keeping these settings of the search."""
        defaults = Settings(method=method)
        return defaults.updated(vars(self.group(Search))) if defaults.method_class.searches else defaults

    def for_another_field(self) -> "Settings":
        """Make a copy without the values that suit one cluster: where to look, windows, limits, edits, isochrone."""
        return self._of({key: value for key, value in self._values.items() if _name_in(key) not in _OF_ONE_FIELD})

    def as_dict(self) -> dict[str, Value]:
        """Give every setting by name, with None for one that mlmoc chooses."""
        return {name: getattr(self, name) for name in declarations()}

    def changes(self) -> dict[str, Value]:
        """Give the values that are not defaults, for `updated`. A key like ``hdbscan.max_ruwe`` is for that method."""
        return dict(sorted(self._values.items()))

    def to_toml(self) -> str:
        """Write a settings file's text. It names all that apply, so that its meaning outlasts a change of default."""
        only: dict[str, dict[str, Value]] = {}
        for key, value in self.changes().items():
            if "." in key:
                only.setdefault(key.rpartition(".")[0], {})[_name_in(key)] = value
        left_out = (self.idle_settings().keys() | only.get(self.method, {}).keys()) - self._values.keys()
        values = {name: value for name, value in self.as_dict().items() if name not in left_out}
        values = {name: AUTOMATIC if value is None else value for name, value in values.items()}
        return tomli_w.dumps({"format_version": FORMAT_VERSION, **values, "only": only})

    def updated_from_toml(self, text: str) -> "Settings":
        """Make a copy with the settings that the text of a settings file names, of this or any earlier version."""
        try:
            values = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise MlmocError(f"The settings are not valid TOML: {error}.") from error
        version, only = values.pop("format_version", FORMAT_VERSION), values.pop("only", None)
        if only is None:
            return self.updated_from_stored(values, version)
        if not (isinstance(only, dict) and all(isinstance(own, dict) for own in only.values())):
            raise MlmocError("In the settings, only holds a table for each method, such as [only.hdbscan].")
        values |= {f"{method}.{name}": value for method, own in only.items() for name, value in own.items()}
        return Settings().updated_from_stored(values, version)  # mlmoc wrote it, so it leaves nothing open

    def updated_from_texts(self, texts: Mapping[str, str], version: object = FORMAT_VERSION) -> "Settings":
        """Make a copy with settings given as text, as in a link of this format version or in a table of targets."""
        return self.updated_from_stored({key: _declared(key).parsed(text) for key, text in texts.items()}, version)

    def updated_from_stored(self, values: Mapping[str, object], version: object) -> "Settings":
        """Make a copy with values that were stored in this format version, each with the meaning that it had then."""
        if version == FORMAT_VERSION:
            return self.updated(values)
        if version == 1:
            return self.updated(from_version_1(values)).with_idle_kept_for(METHODS)
        raise MlmocError(f"The settings have format version {version!r}, which this mlmoc cannot read. Upgrade it.")


def settings_from_bytes(data: bytes, name: str, base: Settings) -> Settings:
    """Update ``base`` with the settings in the bytes of a TOML file, whose name is used in any error."""
    with naming(name):
        return base.updated_from_toml(decoded(data))


def _name_in(key: str) -> str:
    return key.rpartition(".")[2]


def _declared(key: str) -> Declaration:
    owner, _, name = key.rpartition(".")
    if name in declarations() and (not owner or (owner in METHODS and name != "method")):
        return declarations()[name]
    close = difflib.get_close_matches(key, declarations(), n=1)
    raise MlmocError(f"There is no setting {key!r}." + (f" Did you mean {close[0]}?" if close else ""))
