"""Queries to VizieR and SIMBAD. Their libraries take a second to load, so they load on first use."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import pandas as pd

from mlmoc_core.io.formats.reading import read_tables
from mlmoc_core.io.raw import RawTable, from_astropy
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import OFFLINE_ADVICE, Progress, Stopped, Watch

T = TypeVar("T")

_TRIES = 3
_SIMBAD_LIMIT_S = 15.0


def vizier_table(
    catalogue: str, columns: Sequence[str], watch: Watch, optional: Sequence[str] = (), **constraints: str
) -> RawTable:
    """Fetch every matching row from VizieR, with those of the ``optional`` columns that the table has.

    astroquery's own cache is off, as it keeps the empty reply of an overloaded server.
    """
    from astroquery.vizier import Vizier

    def ask() -> RawTable:
        client = Vizier(columns=[*columns, *optional], row_limit=-1, timeout=(3, watch.silence_s))
        response = client.query_constraints_async(catalog=catalogue, cache=False, **constraints)
        response.raise_for_status()
        tables = read_tables(response.content)
        if not tables or tables[0].frame.empty or tables[0].overflow or not set(columns) <= set(tables[0].frame):
            raise MlmocError("Its reply was empty or cut short.")
        return tables[0]

    return _persist("VizieR", lambda: watch.call(ask), watch)


def simbad_object(name: str, watch: Watch) -> RawTable:
    """Look an object up in SIMBAD, and give a row for each of its names, with ``id``, ``ra`` and ``dec``."""
    from astroquery.simbad import SimbadClass

    # One query, as astroquery's own look-ups make three and hide a lack of network.
    quoted = name.replace("'", "''")
    adql = (
        "SELECT other.id, basic.ra, basic.dec FROM ident AS typed JOIN basic ON basic.oid = typed.oidref"
        f" JOIN ident AS other ON other.oidref = typed.oidref WHERE typed.id = '{quoted}'"
    )

    def ask() -> pd.DataFrame:
        return from_astropy(SimbadClass().tap.run_sync(adql).to_table()).frame.dropna()

    frame = _persist("SIMBAD", lambda: watch.call(ask, _SIMBAD_LIMIT_S), watch)
    if frame.empty:
        raise MlmocError(f"No object is known as {name!r}. Check the spelling, or give coordinates.")
    return RawTable(frame.reset_index(drop=True))


def _persist(service: str, ask: Callable[[], T], watch: Watch) -> T:
    from mlmoc_core.io.archive.tap import failure_reason, is_unreachable

    for attempt in range(_TRIES):
        watch.report(Progress(f"Asking {service} again" if attempt else f"Asking {service}"))
        watch.pause(watch.back_off_s * attempt)
        try:
            return ask()
        except Stopped:
            raise
        except Exception as error:  # astroquery passes on those of every library beneath it
            if is_unreachable(error) or isinstance(error, TimeoutError):
                raise MlmocError(f"Cannot reach {service}. {OFFLINE_ADVICE}") from error
            reason = failure_reason(error)
    raise MlmocError(f"{service} failed, and may be overloaded. {reason} Try again later.")
