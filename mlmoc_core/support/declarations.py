"""How a setting is declared and checked."""

from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, Protocol, TypeVar

from mlmoc_core.support.errors import MlmocError

AUTOMATIC = "auto"
_LONGEST_SHOWN, _LONGEST_TEXT = 40, 1000

Value = bool | int | float | str | tuple[str, ...] | None


@dataclass(frozen=True)
class Declaration:
    """A setting's default, its description and the values that it may take. `setting` explains the fields."""

    default: Value
    label: str
    help: str
    unit: str = ""
    bounds: tuple[float, float] | None = None
    step: float = 0.01
    choices: tuple[str, ...] = ()
    whole: bool = False

    @property
    def is_list(self) -> bool:
        """Whether the setting is a list of stars."""
        return isinstance(self.default, tuple)

    @property
    def is_text(self) -> bool:
        """Whether the setting is free text."""
        return isinstance(self.default, str) and not self.choices

    @property
    def is_switch(self) -> bool:
        """Whether the setting is a switch, which is either true or false."""
        return not (self.bounds or self.choices or self.is_list or self.is_text)

    @property
    def allowed(self) -> str:
        """The values that the setting may take, in words."""
        if self.is_list:
            return "a list of stars"
        if self.is_text:
            return f"one line of at most {_LONGEST_TEXT:,} characters"
        if self.bounds is None:
            text = " or ".join(self.choices or ("true", "false"))
        else:
            kind = "a whole number" if self.whole else "a number"
            text = f"{kind} from {self.bounds[0]:g} to {self.bounds[1]:g} {self.unit}".strip()
        return f"{text}, or {AUTOMATIC}" if self.default is None else text

    def checked(self, name: str, value: Any) -> Value:
        """Convert a value to the setting's type, or raise `MlmocError` naming the setting if it is not allowed."""
        if self.default is None and (value is None or value == AUTOMATIC):
            return None
        if self.is_switch and isinstance(value, bool):
            return value
        if self.is_list and isinstance(value, list | tuple) and all(isinstance(each, str | Integral) for each in value):
            return tuple(sorted({str(each) for each in value}))
        if self.is_text and isinstance(value, str) and value.isprintable() and len(value) <= _LONGEST_TEXT:
            return value.strip()
        if isinstance(value, str) and value in self.choices:
            return value
        if self.bounds and isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            if self.bounds[0] <= number <= self.bounds[1] and (number.is_integer() or not self.whole):
                return int(number) if self.whole else number
        raise MlmocError(f"The setting {name} must be {self.allowed}, not {repr(value)[:_LONGEST_SHOWN]}.")

    def parsed(self, text: str) -> object:
        """Read a value from the text of a link or a table's cell, without checking that it is allowed."""
        word = text.strip().lower()
        if self.is_list:
            return [item.strip() for item in text.split(",") if item.strip()]
        if self.is_text:
            return text
        if self.is_switch:
            return {"true": True, "false": False, AUTOMATIC: AUTOMATIC}.get(word, text)
        try:
            return float(word)
        except ValueError:
            return next((choice for choice in (*self.choices, AUTOMATIC) if choice.lower() == word), text)


def as_text(value: Value) -> str:
    """Write a setting's value as text that `Declaration.parsed` reads back."""
    if value is None:
        return AUTOMATIC
    return ",".join(value) if isinstance(value, tuple) else str(value)


def setting(
    default: Value,
    label: str,
    help: str,
    unit: str = "",
    bounds: tuple[float, float] | None = None,
    step: float = 0.01,
    choices: tuple[str, ...] = (),
    whole: bool = False,
) -> Any:
    """Declare a field of a `SettingGroup`. Its flag, its control and its row in the manual all come from this.

    Parameters
    ----------
    default
        None means that mlmoc chooses the value. A tuple makes it a list of stars, and text with no ``choices``
        makes it free text.
    label, help
        A few words that name the setting, and a sentence that explains it.
    unit
        The unit as it is shown, such as ``"mas/yr"``.
    bounds, step, whole
        For a number: its least and greatest value, a slider's step, and whether it must be an integer.
    choices
        For a choice of words. With neither these nor ``bounds``, the setting is true or false.

    Returns
    -------
    dataclasses.Field
    """
    declaration = Declaration(default, label, help, unit, bounds, step, choices, whole)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True)
class SettingGroup:
    """Settings that one stage reads: a frozen dataclass of `setting` fields, checked on construction."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.checked(name, getattr(self, name)))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """Give the declaration of each setting in the group, by name."""
        return dict(_declared_in(cls))  # type: ignore[arg-type]


@cache
def _declared_in(group: type) -> dict[str, Declaration]:
    return {item.name: item.metadata["declaration"] for item in fields(group)}


AnyGroup = TypeVar("AnyGroup", bound=SettingGroup)


class HasGroups(Protocol):
    """Anything that holds groups of settings. It stands for `Settings` in the layers that cannot import it."""

    def group(self, kind: type[AnyGroup]) -> AnyGroup:
        """Give the values of one group of settings, as an instance of its class."""
