"""How a setting is declared and checked."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from mlmoc_core.support.errors import MlmocError

AUTOMATIC = "auto"

Value = bool | int | float | str | tuple[str, ...] | None


@dataclass(frozen=True)
class Declaration:
    """What a setting means and may be. A default of None means that mlmoc chooses the value."""

    default: Value
    label: str
    help: str
    unit: str = ""
    bounds: tuple[float, float] | None = None
    step: float = 0.01
    choices: tuple[str, ...] = ()
    whole: bool = False

    def checked(self, name: str, value: object) -> Value:
        if self.default is None and (value is None or value == AUTOMATIC):
            return None
        if isinstance(self.default, bool):
            if isinstance(value, bool):
                return value
            allowed = "true or false"
        elif isinstance(self.default, tuple):
            if isinstance(value, list | tuple) and all(isinstance(item, str | Integral) for item in value):
                return tuple(sorted({str(item) for item in value}))
            allowed = "a list of stars"
        elif self.bounds is None:
            if isinstance(value, str) and value in self.choices:
                return value
            allowed = " or ".join(self.choices)
        else:
            low, high = self.bounds
            if isinstance(value, Real) and not isinstance(value, bool) and low <= value <= high:  # type: ignore[operator]
                number = float(value)
                if not self.whole or number.is_integer():
                    return int(number) if self.whole else number
            allowed = f"a {'whole ' * self.whole}number from {low:g} to {high:g} {self.unit}".strip()
            allowed += f", or {AUTOMATIC}" * (self.default is None)
        raise MlmocError(f"The setting {name} must be {allowed}, not {repr(value)[:40]}.")

    def parsed(self, text: str) -> object:
        """A value as a link or a table's cell gives it. `checked` still has to pass it."""
        word = text.strip().lower()
        if isinstance(self.default, tuple):
            return [item.strip() for item in text.split(",") if item.strip()]
        if isinstance(self.default, bool):
            return {"true": True, "false": False}.get(word, text)
        try:
            return float(word)
        except ValueError:
            return next((choice for choice in (*self.choices, AUTOMATIC) if choice.lower() == word), text)


def as_text(value: Value) -> str:
    """The inverse of `Declaration.parsed`."""
    return ",".join(value) if isinstance(value, tuple) else AUTOMATIC if value is None else str(value)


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
    declaration = Declaration(default, label, help, unit, bounds, step, choices, whole)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True)
class Group:
    """Settings that one stage reads. Values are checked on construction."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.checked(name, getattr(self, name)))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {item.name: item.metadata["declaration"] for item in fields(cls)}
