"""What each published catalogue of clusters is called, and what to cite for it."""

from dataclasses import dataclass

from mlmoc_core.support.citations import Citation

HUNT_REFFERT = Citation("Hunt & Reffert 2024", "A&A, 686, A42 (the catalogue of clusters)")
PERREN = Citation("Perren et al. 2023", "MNRAS, 526, 4107 (the Unified Cluster Catalogue)")
VASILIEV_BAUMGARDT = Citation("Vasiliev & Baumgardt 2021", "MNRAS, 505, 5978 (the globular clusters)")


@dataclass(frozen=True)
class Credit:
    """The names by which a catalogue is credited, and its paper.

    Attributes
    ----------
    label : str
        Says which catalogue it is in a table's cell, and in a saved analysis.
    heading : str
        A short form, for a column of its values.
    phrase : str
        The form for a sentence, such as "the catalogue of Hunt & Reffert 2024".
    citation : Citation or None
        None for a user's own table.
    """

    label: str
    heading: str
    phrase: str
    citation: Citation | None


HUNT_REFFERT_CREDIT = Credit(HUNT_REFFERT.name, "Hunt & Reffert", f"the catalogue of {HUNT_REFFERT}", HUNT_REFFERT)
UCC_CREDIT = Credit("Unified Cluster Catalogue", "UCC", f"the Unified Cluster Catalogue ({PERREN})", PERREN)
GLOBULARS_CREDIT = Credit(
    VASILIEV_BAUMGARDT.name, "Vasiliev & Baumgardt", f"the catalogue of {VASILIEV_BAUMGARDT}", VASILIEV_BAUMGARDT
)
_BY_LABEL = {credit.label: credit for credit in (HUNT_REFFERT_CREDIT, UCC_CREDIT, GLOBULARS_CREDIT)}


def credit_for(label: str) -> Credit:
    """Give the credit for the catalogue with this label. An unknown label is the name of a user's own file."""
    return _BY_LABEL.get(label) or Credit(label, "Own table", f"the table {label}", None)
