"""Start the dashboard."""

import ipaddress
import socket
import threading
from collections.abc import Sequence
from dataclasses import replace

import holoviews as hv
import panel as pn
from panel.io.server import get_server
from threadpoolctl import threadpool_limits
from tornado.web import StaticFileHandler

from mlmoc_app import transfers
from mlmoc_app.page import Page
from mlmoc_app.site import Site
from mlmoc_app.views.backdrop import warm_up
from mlmoc_assets import FOLDER
from mlmoc_core import MlmocError


def serve(site: Site, address: str, port: int, allow_hosts: Sequence[str], open_browser: bool) -> None:
    """Serve until interrupted."""
    threadpool_limits(1)
    hv.extension("bokeh")
    site = replace(site, shared=bool(allow_hosts) or address not in ("127.0.0.1", "localhost"))
    site.pipeline.run(site.settings)
    threading.Thread(target=warm_up, daemon=True).start()

    port = _free_port(address, port)
    own_names = ["localhost", "127.0.0.1"] + [address] * (not _is_everywhere(address))
    server = get_server(
        {"/": lambda: Page(pn.state.curdoc, site).template()},
        port=port,
        address=address,
        websocket_origin=[*(f"{name}:{port}" for name in own_names), *allow_hosts],
        title="mlmoc",
        liveness="health",
        extra_patterns=[transfers.ROUTE, (r"/assets/(.*)", StaticFileHandler, {"path": FOLDER / "static"})],
    )
    server.start()
    print(f"mlmoc is at http://{own_names[-1]}:{port}  (Ctrl+C stops it)", flush=True)
    if open_browser:
        server.io_loop.add_callback(server.show, "/")
    server.io_loop.start()


def _is_everywhere(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_unspecified
    except ValueError:  # a host name
        return False


def _free_port(address: str, port: int) -> int:
    try:
        with socket.create_server((address, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or "there is no such port"
        raise MlmocError(f"Cannot listen on {address}:{port}: {reason.split(' (')[0]}. Try another --port.") from error
