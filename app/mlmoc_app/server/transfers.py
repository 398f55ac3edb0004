"""Files in and out over plain HTTP, as the page's websocket is too slow for large ones."""

import secrets
from weakref import WeakValueDictionary

from tornado.web import HTTPError, RequestHandler, stream_request_body

from mlmoc_app.state.memory import MemoryLimit

MAX_UPLOAD_BYTES = 500_000_000
_CHUNK_BYTES = 1 << 22

_open: WeakValueDictionary[str, "Transfers"] = WeakValueDictionary()


class Transfers:
    """One page's address for uploads and downloads. Only that page knows the token in it."""

    def __init__(self, memory: MemoryLimit) -> None:
        self.memory = memory
        self.received: dict[str, bytes] = {}
        self.offered: dict[str, bytes] = {}
        self._token = secrets.token_urlsafe()
        self.url = f"files/{self._token}/"
        _open[self._token] = self

    def offer(self, data: bytes) -> str:
        """The URL at which these bytes can be fetched, once."""
        key = secrets.token_urlsafe(8)
        self.offered[key] = data
        return self.url + key

    def take(self, ticket: str) -> bytes | None:
        """What was uploaded under this ticket, once."""
        return self.received.pop(ticket, None)

    def close(self) -> None:
        _open.pop(self._token, None)
        self.received.clear()
        self.offered.clear()


@stream_request_body
class _Handler(RequestHandler):
    def prepare(self) -> None:
        if (transfers := _open.get(self.path_args[0])) is None:
            raise HTTPError(404)
        if (size_bytes := int(self.request.headers.get("Content-Length", 0))) > MAX_UPLOAD_BYTES:
            raise HTTPError(413)
        if size_bytes and not transfers.memory.has_room(2 * size_bytes):
            raise HTTPError(507)
        self.request.connection.set_max_body_size(MAX_UPLOAD_BYTES)  # type: ignore[union-attr]
        self._transfers = transfers
        self._chunks: list[bytes] = []

    def data_received(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def post(self, token: str, ticket: str) -> None:
        self._transfers.received[ticket], self._chunks = b"".join(self._chunks), []

    async def get(self, token: str, key: str) -> None:
        if (data := self._transfers.offered.pop(key, None)) is None:
            raise HTTPError(404)
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", "attachment")
        self.set_header("Content-Length", len(data))
        for start in range(0, len(data), _CHUNK_BYTES):
            self.write(data[start : start + _CHUNK_BYTES])
            await self.flush()


ROUTE = (r"/files/([\w-]+)/([\w-]+)", _Handler)
