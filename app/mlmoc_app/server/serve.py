"""Start the dashboard."""

import gc
import ipaddress
import json
import logging
import multiprocessing
import secrets
import signal
import socket
import warnings
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.settings import settings as bokeh_settings
from panel.io.server import get_server
from threadpoolctl import threadpool_limits
from tornado.web import StaticFileHandler

from mlmoc_app.server import transfers
from mlmoc_app.server.page import PageMaker
from mlmoc_app.server.sign_in import SignIns
from mlmoc_app.state.site import Listening, Site
from mlmoc_assets import FOLDER
from mlmoc_core import MlmocError
from mlmoc_core.io.files import read_file

_TIDY_AFTER_S = 3.0
_TIME_TO_LOAD_S = 300


def serve(site: Site, listening: Listening, open_browser: bool) -> None:
    """Serve until interrupted."""
    address, port = listening.address, _free_port(listening.address, listening.port)
    login: dict[str, Any] = {}
    if listening.users_file:
        login = {"auth_provider": SignIns(_users(listening.users_file)), "cookie_secret": secrets.token_urlsafe()}
    threadpool_limits(1)
    # Bokeh warns of each message that was on its way when a tab closed.
    logging.getLogger("bokeh.server.views.ws").setLevel(logging.ERROR)
    # And of the first click on a widget that was added after the page had loaded, which is no fault.
    warnings.filterwarnings("ignore", "reference already known")
    pn.extension("tabulator")
    bokeh_settings.perform_document_validation = False  # every tab would wait while it checks each new one
    tidying = None

    def tab_closed() -> None:
        """Several often close together, and one tidying serves them all."""
        nonlocal tidying
        if tidying is not None:
            server.io_loop.remove_timeout(tidying)
        tidying = server.io_loop.call_later(_TIDY_AFTER_S, site.memory.give_back)

    pages = PageMaker(site, tab_closed)
    # The libraries' objects last for good. Searching them for garbage would stall a slider for a quarter of a second.
    gc.freeze()
    pages.make_spare()

    def new_tab() -> pn.Template | pn.pane.Str:
        try:
            site.memory.check()
        except MlmocError as error:
            return pn.pane.Str(str(error))
        return pages.page_for(pn.state.curdoc)

    own_names = ["localhost", "127.0.0.1"]
    if not _is_everywhere(address):
        own_names.append(address)
    server = get_server(
        {"/": new_tab},
        port=port,
        address=address,
        websocket_origin=[*(f"{name}:{port}" for name in own_names), *listening.allowed_hosts],
        title="mlmoc",
        location=False,
        liveness="health",
        extra_patterns=[transfers.ROUTE, (r"/assets/(.*)", StaticFileHandler, {"path": FOLDER / "static"})],
        check_unused_sessions_milliseconds=3000,
        # A page that outlives its session gets another, whose address for uploads it does not know.
        unused_session_lifetime_milliseconds=1000 * _TIME_TO_LOAD_S,
        session_token_expiration=_TIME_TO_LOAD_S,
        **login,
    )
    server.start()
    print(f"mlmoc is at http://{own_names[-1]}:{port}  (Ctrl+C stops it)", flush=True)
    if open_browser:
        server.io_loop.add_callback(server.show, "/")
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGINT))  # so that `docker stop` is as clean as Ctrl+C
    server.io_loop.start()
    for helper in multiprocessing.active_children():
        helper.terminate()


def _users(path: Path) -> dict[str, str]:
    try:
        users = json.loads(read_file(path))
    except ValueError:
        users = None
    if not (isinstance(users, dict) and users and all(isinstance(word, str) and word for word in users.values())):
        raise MlmocError(f'Cannot use {path.name}. Write it as JSON, like {{"name": "password"}}.')
    return users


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
