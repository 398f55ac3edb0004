"""A server on loopback that plays the Gaia archive, VizieR and SIMBAD, and misbehaves when told to."""

import io
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pandas as pd
from astropy.io import votable
from astropy.table import Table

from mlmoc_core.sky.geometry import SkyPoint

_JOB = """<job xmlns="http://www.ivoa.net/xml/UWS/v1.0" xmlns:xlink="http://www.w3.org/1999/xlink">
<jobId>1</jobId><phase>{}</phase><results><result id="result" xlink:href="/job/results/result"/></results></job>"""


_STAR_TABLES = ("gaiadr3.gaia_source", "gaiaedr3.gaia_source", "gaiadr2.gaia_source")


def as_votable(frame, status="OK", message=""):
    document = votable.from_table(Table.from_pandas(frame))
    document.resources[0].type = "results"
    document.to_xml(file := io.BytesIO(), tabledata_format="binary2")
    info = f'<INFO name="QUERY_STATUS" value="{status}">{message}</INFO>'
    return file.getvalue().replace(b"</RESOURCE>", f"{info}</RESOURCE>".encode())


class Script:
    """What the server holds, and how it misbehaves.

    table, star_tables, side_tables
        The stars, the names that they go by, and other tables by name, for joins.
    faults, probe_faults
        Befall the next requests for stars, and the next questions about tables, one each.
    direct_fault, job_phase
        Befalls every direct query for stars; and the phase that every job stays in.
    most_rows_in_time, most_counted_in_time, time_out
        A query that sends or counts more rows than this meets the fault ``time_out``.
    delay_s
        How long every query for stars takes.
    lists_tables, is_aip
        Whether it has TAP_SCHEMA, and whether it rejects the ADQL that AIP's parser does.
    replies
        Answer any path that holds their key.
    """

    def __init__(self, table):
        self.table, self.star_tables, self.side_tables = table, list(_STAR_TABLES), {}
        self.faults, self.probe_faults, self.direct_fault, self.row_limit, self.replies = [], [], None, None, {}
        self.most_rows_in_time, self.most_counted_in_time, self.time_out = float("inf"), float("inf"), "stall"
        self.delay_s, self.lists_tables, self.is_aip = 0, True, False
        self.requests, self.job_query, self.job_phase = [], "", "COMPLETED"
        self.ended = threading.Event()

    @property
    def table_names(self):
        return [*self.star_tables, *self.side_tables]

    def refusal(self, adql):
        """The error that a server would give for this query, if any."""
        has_bare_column = "JOIN" in adql and re.search(r"AND \w+ ", adql)
        if self.is_aip and ("external." in adql or re.search(r"\de-\d", adql) or has_bare_column):
            return "Syntax error"
        known = [*self.table_names, *(["TAP_SCHEMA.tables"] if self.lists_tables else [])]
        unknown = [name for name in re.findall(r"(?:FROM|JOIN) (\S+)", adql) if name not in known]
        return f"Unknown table {unknown[0]}" if unknown else None

    def rows(self, adql):
        name = re.search(r"FROM (\S+)", adql)[1]
        if name == "TAP_SCHEMA.tables":
            schemas, bare = zip(*(each.split(".") for each in self.table_names), strict=True)
            return pd.DataFrame({"schema_name": schemas, "table_name": bare if self.is_aip else self.table_names})
        rows = self.side_tables.get(name, self.table)
        for joined in re.findall(r"JOIN (\S+)", adql):
            rows = rows.merge(self.side_tables[joined], "left", "source_id")
        if circle := re.search(r"CIRCLE\('ICRS', (\S+), (\S+), (\S+?)\)", adql):
            ra, dec, radius = map(float, circle.groups())
            rows = rows[SkyPoint(ra, dec).separation_deg(rows["ra"], rows["dec"]) <= radius]
        for column, comparison, value in re.findall(r"AND (?:\w+\.)?(\w+) ([<>]=?) (\S+)", adql):
            rows = rows.query(f"{column} {comparison} {value}")
        return rows


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, body, status=200, cut=False, **headers):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)

    def answer(self):
        script, path = self.server.script, self.path.split("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        adql = parse_qs(body).get("QUERY", [""])[0]
        script.requests.append((self.command, path, adql or body))
        if reply := next((reply for key, reply in script.replies.items() if key in path), None):
            self.send(reply)
        elif path.endswith("/async"):
            script.job_query = adql
            self.send(b"", 303, Location="/job")
        elif path.endswith(("/sync", "/result")):
            self.answer_query(script, adql or script.job_query)
        else:
            self.send(_JOB.format(script.job_phase).encode())

    do_GET = do_POST = do_DELETE = answer

    def answer_query(self, script, adql):
        is_probe, is_count = "TOP 1" in adql or "TAP_SCHEMA" in adql, "COUNT(*)" in adql
        fault = script.probe_faults.pop(0) if is_probe and script.probe_faults else None
        if refusal := script.refusal(adql):
            return self.send_rows(script.table[:0], fault) if fault else self.send_error_table(refusal)
        rows = script.rows(adql)
        if is_count:
            if not is_probe and len(rows) > script.most_counted_in_time:
                fault = script.time_out
            return self.send_rows(pd.DataFrame({"n_rows": [len(rows)]}), fault)
        if is_probe:
            return self.send_rows(rows[:1] if "TOP 1" in adql else rows, fault)

        if script.faults:
            fault = script.faults.pop(0)
        elif len(rows) > script.most_rows_in_time:
            fault = script.time_out
        elif self.path.endswith("/sync"):
            fault = script.direct_fault
        time.sleep(script.delay_s)
        # A short reply does not admit to it.
        return self.send_rows(rows[re.findall(r"\w\.(\w+)", adql.splitlines()[0])][: script.row_limit], fault)

    def send_error_table(self, message):
        self.send(as_votable(pd.DataFrame({"n": [0]})[:0], "ERROR", message), 400)

    def send_rows(self, rows, fault):
        if fault == "stall":
            self.server.script.ended.wait()
        elif fault in ("500", "504", "web page"):
            self.send(b"<html>Down for maintenance</html>", 200 if fault == "web page" else int(fault))
        elif fault == "statement timeout":
            self.send_error_table("ERROR: canceling statement due to statement timeout")
        elif fault == "rows then error":
            self.send(as_votable(rows[:10], "ERROR"))
        else:
            self.send(as_votable(rows[:0] if fault == "no rows" else rows), cut=fault == "cut")


@contextmanager
def scripted(table):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script = script = Script(table)
        script.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield script
        finally:
            script.ended.set()
            server.shutdown()
