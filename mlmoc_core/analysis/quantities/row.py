"""A quantity written out as text, for one row of a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """A quantity as text. ``plus`` and ``minus`` are the errors, and ``systematic`` stands apart from them.

    ``known`` is the same quantity as a catalogue gives it, or as it was simulated. ``reason`` says why it is only a
    limit, or why its value is left out.
    """

    label: str
    unit: str
    value: str
    plus: str = ""
    minus: str = ""
    systematic: str = ""
    known: str = ""
    reason: str = ""

    @property
    def statistical_text(self) -> str:
        """The value with its statistical errors."""
        if not self.plus:
            return self.value
        return f"{self.value} ± {self.plus}" if self.plus == self.minus else f"{self.value} +{self.plus} −{self.minus}"

    @property
    def text(self) -> str:
        """The value with all its errors."""
        return f"{self.statistical_text} ± {self.systematic} sys" if self.systematic else self.statistical_text
