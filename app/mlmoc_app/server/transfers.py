"""Files in and out over plain HTTP, as the page's websocket is too slow for large ones."""

import secrets
from collections.abc import Callable
from pathlib import PurePosixPath
from weakref import WeakValueDictionary

from tornado.web import HTTPError, RequestHandler, stream_request_body

from mlmoc_app.state.memory import MemoryLimit
from mlmoc_app.state.opener import Upload
from mlmoc_core import MlmocError

MAX_UPLOAD_BYTES = 500_000_000
_CHUNK_BYTES = 1 << 22

_open: WeakValueDictionary[str, "Transfers"] = WeakValueDictionary()


class Transfers:
    """One page's address for uploads and downloads. Only that page knows the token in it."""

    def __init__(self, received: Callable[[str, Upload], None], memory: MemoryLimit) -> None:
        self.received, self.memory = received, memory
        self.offered: dict[str, bytes] = {}
        self._token = secrets.token_urlsafe()
        self.url = f"files/{self._token}/"
        _open[self._token] = self

    def offer(self, data: bytes) -> str:
        """The URL at which these bytes can be fetched, once."""
        key = secrets.token_urlsafe(8)
        self.offered[key] = data
        return self.url + key

    def close(self) -> None:
        _open.pop(self._token, None)
        self.offered.clear()


@stream_request_body
class _Handler(RequestHandler):
    def prepare(self) -> None:
        if (transfers := _open.get(self.path_args[0])) is None:
            raise HTTPError(404)
        if (size_bytes := int(self.request.headers.get("Content-Length", 0))) > MAX_UPLOAD_BYTES:
            raise HTTPError(413)
        try:
            if size_bytes:
                transfers.memory.check(2 * size_bytes)
        except MlmocError:
            raise HTTPError(507) from None
        self.request.connection.set_max_body_size(MAX_UPLOAD_BYTES)  # type: ignore[union-attr]
        self._transfers = transfers
        self._chunks: list[bytes] = []

    def data_received(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def post(self, token: str, part: str) -> None:
        name = PurePosixPath(self.get_query_argument("name", "")).name[:200] or "upload"
        data, self._chunks = b"".join(self._chunks), []
        self._transfers.received(part, Upload(name, data, self.get_query_argument("key", "")[:40]))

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
