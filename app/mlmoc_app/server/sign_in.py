"""Sign-ins that the server remembers, so that Sign out ends one for good.

Panel's own cookie only names the user, and signing out only asks the browser to drop it, so a copy would go on working.
Each sign-in therefore gets a second cookie with a random key, which counts only while the server holds that key.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlencode
from weakref import WeakSet

import panel as pn
from bokeh.document import Document
from panel.auth import BasicAuthProvider, BasicLoginHandler, LogoutHandler
from tornado.web import RequestHandler
from tornado.websocket import WebSocketHandler

from mlmoc_assets import FOLDER

_COOKIE = "mlmoc_sign_in"


@dataclass
class _SignIn:
    """One user in one browser: their open websockets, and what to call to stop each of their tabs."""

    user: str
    sockets: WeakSet[WebSocketHandler] = field(default_factory=WeakSet)
    stops: set[Callable[[], None]] = field(default_factory=set)


# The sign-ins that have not ended, by the key in their cookie.
_current: dict[str, _SignIn] = {}


class SignIns(BasicAuthProvider):
    """Panel's basic authentication, for these names and passwords, in which a sign-in can be ended."""

    def __init__(self, users: dict[str, str]) -> None:
        self.users = users
        templates = FOLDER / "templates"
        super().__init__(login_template=templates / "login.html", logout_template=templates / "logout.html")

    @property
    def get_user(self) -> Callable[[RequestHandler], str | None]:
        """The function that gives the user of a request for a page or a websocket, or None to refuse it."""
        user_by_panel = super().get_user

        def get_user(handler: RequestHandler) -> str | None:
            sign_in = _current.get(handler.get_cookie(_COOKIE, ""))
            if sign_in is None or user_by_panel(handler) != sign_in.user:
                return None
            if isinstance(handler, WebSocketHandler):
                sign_in.sockets.add(handler)
            return sign_in.user

        return get_user

    @property
    def login_handler(self) -> type[RequestHandler]:
        _ = super().login_handler  # which gives Panel's handler, and so ours, the template
        return _Login

    @property
    def logout_handler(self) -> type[RequestHandler]:
        _ = super().logout_handler  # likewise
        return _Logout


class _Login(BasicLoginHandler):
    def post(self) -> None:
        """Check the password here, as Panel's own check knows only the users of a provider that Panel has made."""
        user, password = self.get_argument("username", ""), self.get_argument("password", "")
        known = self.application.auth_provider.users.get(user)  # type: ignore[attr-defined]
        if known is None or not secrets.compare_digest(password.encode(), known.encode()):
            self.redirect("login?" + urlencode({"error": "Invalid username or password!"}))
            return
        _end_sign_in_of(self)  # the browser is about to lose that key, and could then never sign it out
        _current[key := secrets.token_urlsafe()] = _SignIn(user)
        self.set_cookie(_COOKIE, key, expires_days=pn.config.oauth_expiry, httponly=True, samesite="Lax")
        self.set_current_user(user)
        self.redirect("./")  # there is one page, and the browser keeps the link that follows its "#"


class _Logout(LogoutHandler):
    def get(self) -> None:
        _end_sign_in_of(self)
        self.clear_cookie(_COOKIE)
        super().get()


def _end_sign_in_of(handler: RequestHandler) -> None:
    """Forget the sign-in that a request comes with, if any, and cut off its tabs."""
    if (sign_in := _current.pop(handler.get_cookie(_COOKIE, ""), None)) is None:
        return
    for socket in sign_in.sockets:
        # Tornado goes on reading a closed websocket for some seconds, until the other end agrees.
        socket.on_message = lambda message: None  # type: ignore[method-assign]
        socket.close()
    for stop in sign_in.stops:
        stop()


def stop_at_sign_out(document: Document, stop_transfers: Callable[[], None]) -> None:
    """Tie a new tab to the sign-in that opened it. When that ends, its transfers stop and its session is given up."""

    def stop() -> None:
        stop_transfers()
        if session := document.session_context.session:
            session.request_expiration()

    if (sign_in := _current.get(pn.state.cookies.get(_COOKIE, ""))) is None:  # it ended while the page was being made
        stop()
        return
    sign_in.stops.add(stop)
    document.on_session_destroyed(lambda _: sign_in.stops.discard(stop))
