"""Read VOTables, from a file or a server, with the status that the server left in them."""

import io
from dataclasses import replace
from xml.parsers import expat

from astropy.io import votable

from mlmoc_core.io.raw import RawTable, check_size, from_astropy, releases_at
from mlmoc_core.support.errors import MlmocError


def read_votable(data: bytes) -> list[RawTable]:
    """Read every table in a VOTable. One that ends in a server's error is refused."""
    check_size(rows=data.count(b"<TR>"))
    _refuse_links(data)
    document = votable.parse(io.BytesIO(data), verify="ignore")
    remarks = [*document.iter_info(), *(p for p in document.iter_fields_and_params() if hasattr(p, "value"))]
    statuses = {str(remark.value): remark for remark in remarks if remark.name == "QUERY_STATUS"}
    if "ERROR" in statuses:
        reason = " ".join((getattr(statuses["ERROR"], "content", None) or "no reason given").split())[:160]
        raise MlmocError(f"The server reported an error, so any rows in the reply are incomplete: {reason}")
    # ESA's archive writes the query as an INFO's text, and leaves its value empty.
    metadata = {remark.name: remark.value or getattr(remark, "content", None) for remark in reversed(remarks)}
    tables = [from_astropy(table.to_table(use_names_over_ids=True)) for table in document.iter_tables()]
    tables = [replace(table, overflow="OVERFLOW" in statuses).described_by(metadata) for table in tables]
    at_epoch = next((at[0] for frame in document.iter_coosys() if len(at := releases_at(frame.epoch)) == 1), None)
    return [replace(table, release=table.release or at_epoch) for table in tables]


def _refuse_links(data: bytes) -> None:
    """Refuse a VOTable that names a path or a URL for its data. astropy would open it, even for an upload."""

    def refuse(*_: object) -> None:
        raise MlmocError("The VOTable points to data kept elsewhere. Save it with its rows inside.")

    def on_element(name: str, attributes: dict[str, str]) -> None:
        if name.endswith("STREAM") and any(key.endswith("href") for key in attributes):
            refuse()

    if b"STREAM" in data or b"<!ENTITY" in data:
        parser = expat.ParserCreate()
        parser.StartElementHandler = on_element
        parser.EntityDeclHandler = refuse
        parser.Parse(data, True)
