"""Papers that a result rests on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Citation:
    """A paper to cite, which reads as its ``name`` when it is put into a sentence.

    Attributes
    ----------
    name : str
        Authors and year, such as ``"King 1962"``.
    reference : str
        Journal, volume and page, and in brackets what it is cited for.
    """

    name: str
    reference: str

    def __str__(self) -> str:
        return self.name
