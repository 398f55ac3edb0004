"""What a sign-in can still do after Sign out, against a server of the test's own, with no browser."""

import asyncio
import json
import re
from dataclasses import dataclass
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

import pytest
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from tests.browser.driver import served

pytestmark = pytest.mark.slow
USERS = {"first": "a long password", "second": "another one"}
# A message of Bokeh's protocol is a header, its metadata and its content.
PULL_DOCUMENT = (json.dumps({"msgid": "1", "msgtype": "PULL-DOC-REQ"}), "{}", "{}")


@pytest.fixture(scope="module")
def host(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    small.table.to_csv(folder / "field.csv", index=False)
    (folder / "users.json").write_text(json.dumps(USERS))
    with served(folder / "field.csv", "--users", folder / "users.json") as (url, _):
        yield urlsplit(url).netloc


@dataclass
class Visitor:
    """A browser that keeps its cookies even when it is told to drop them."""

    host: str
    cookies: dict

    @classmethod
    def signed_in(cls, host, name, password=None, cookies=()):
        form = urlencode({"username": name, "password": password or USERS[name]})
        reply, _ = cls(host, dict(cookies)).ask("/login", form)
        given = SimpleCookie("; ".join(line.partition(";")[0] for line in reply.headers.get_all("Set-Cookie", [])))
        return cls(host, {name: cookie.coded_value for name, cookie in given.items() if cookie.value})

    @property
    def headers(self):
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}

    def ask(self, path, body=None):
        connection = HTTPConnection(self.host, timeout=60)
        form = {"Content-Type": "application/x-www-form-urlencoded"} if body else {}
        connection.request("POST" if body else "GET", path, body, self.headers | form)
        with connection.getresponse() as reply:
            return reply, reply.read().decode()

    def page_token(self):
        """The token of a new page, or None if the server asks for a sign-in."""
        reply, page = self.ask("/")
        if reply.status == 302 and "login" in reply.headers["Location"]:
            return None
        return re.search(r'"token":\s*"([^"]+)"', page)[1]

    def connect(self, token):
        request = HTTPRequest(f"ws://{self.host}/ws", headers=self.headers)
        return websocket_connect(request, subprotocols=["bokeh", token], max_message_size=10**8)

    async def open_tab(self):
        """The websocket of a new tab, and its address for files."""
        socket = await self.connect(self.page_token())
        await read_until(socket, "ACK")
        return socket, f"/{await files_address(socket)}ticket"


async def read_until(socket, pattern):
    """The first match in what the server sends; None if it hangs up before that."""
    while (message := await asyncio.wait_for(socket.read_message(), 60)) is not None:
        if isinstance(message, str) and (found := re.search(pattern, message)):
            return found[0]
    return None


async def files_address(socket):
    for part in PULL_DOCUMENT:
        await socket.write_message(part)
    return await read_until(socket, r"files/[\w-]+/")


def test_signing_out_ends_that_sign_in_and_its_tabs_and_no_other(host):
    async def visit():
        leaving, elsewhere, other = (Visitor.signed_in(host, name) for name in ("first", "first", "second"))
        (socket, files), *staying = [await each.open_tab() for each in (leaving, elsewhere, other)]
        unused_token = leaving.page_token()
        assert leaving.ask(files, "a=1")[0].status == 200

        assert "You have signed out" in leaving.ask("/logout")[1]
        assert leaving.page_token() is None
        assert leaving.ask(files, "a=1")[0].status == 404
        assert await read_until(socket, "never sent") is None
        with pytest.raises(HTTPClientError, match="403"):
            await leaving.connect(unused_token)

        for visitor, (socket, files) in zip((elsewhere, other), staying, strict=True):
            assert await files_address(socket) in files
            assert visitor.ask(files, "a=1")[0].status == 200
            socket.close()
        assert other.page_token()
        assert Visitor.signed_in(host, "first", cookies=leaving.cookies).page_token()
        assert leaving.page_token() is None
        assert Visitor(host, other.cookies | {"user": leaving.cookies["user"]}).page_token() is None

    asyncio.run(visit())


def test_a_new_sign_in_ends_the_one_that_it_replaces_and_a_wrong_password_does_not(host):
    before = Visitor.signed_in(host, "first")
    assert Visitor.signed_in(host, "first", "wrong", before.cookies).page_token() is None
    assert before.page_token()
    assert Visitor.signed_in(host, "first", cookies=before.cookies).page_token()
    assert before.page_token() is None
