"""A server on loopback that plays the Gaia archive, VizieR and SIMBAD, and misbehaves when told to."""

import io
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pandas as pd
from astropy.io import votable
from astropy.table import Table

from mlmoc_core.sky.geometry import SkyPoint

_JOB = """<job xmlns="http://www.ivoa.net/xml/UWS/v1.0" xmlns:xlink="http://www.w3.org/1999/xlink">
<jobId>1</jobId><phase>{}</phase><results><result id="result" xlink:href="/job/results/result"/></results></job>"""


def as_votable(frame, status="OK"):
    document = votable.from_table(Table.from_pandas(frame))
    document.resources[0].type = "results"
    document.to_xml(file := io.BytesIO(), tabledata_format="binary2")
    return file.getvalue().replace(b"</RESOURCE>", f'<INFO name="QUERY_STATUS" value="{status}"/></RESOURCE>'.encode())


class Script:
    """``faults`` befall the next requests for stars, one each. ``replies`` answer any path that holds their key."""

    def __init__(self, table):
        self.table, self.faults, self.row_limit, self.replies = table, [], None, {}
        self.requests, self.job_query, self.job_phase = [], "", "COMPLETED"
        self.ended = threading.Event()

    def rows(self, adql):
        rows = self.table
        if circle := re.search(r"CIRCLE\('ICRS', (\S+), (\S+), (\S+?)\)", adql):
            ra, dec, radius = map(float, circle.groups())
            rows = rows[SkyPoint(ra, dec).separation_deg(rows["ra"], rows["dec"]) <= radius]
        for column, comparison, value in re.findall(r"AND (?:g\.)?(\w+) ([<>]=?) (\S+)", adql):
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
        rows = script.rows(adql)
        if "gaia_source" not in adql:
            return self.send(as_votable(rows[:0], "ERROR"), 400)
        if "COUNT(*)" in adql or "TOP 1" in adql:
            return self.send(as_votable(rows[:1] if "TOP 1" in adql else pd.DataFrame({"n_rows": [len(rows)]})))
        fault = script.faults.pop(0) if script.faults else None
        rows = rows[re.findall(r"g\.(\w+)", adql.splitlines()[0])]
        if fault == "stall":
            return script.ended.wait()
        if fault in ("500", "web page"):
            return self.send(b"<html>Down for maintenance</html>", 500 if fault == "500" else 200)
        if fault == "rows then error":
            return self.send(as_votable(rows[:10], "ERROR"))
        # A short reply does not admit to it.
        return self.send(as_votable(rows[: 0 if fault == "no rows" else script.row_limit]), cut=fault == "cut")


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
