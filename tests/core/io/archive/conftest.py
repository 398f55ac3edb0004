import re
import socket

import pytest
from requests.adapters import HTTPAdapter

from tests.scripted import scripted


@pytest.fixture
def server(small, cache_folder):
    with scripted(small.table) as script:
        yield script


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def reroute(monkeypatch):
    """Send what is meant for a public service to this URL."""
    send = HTTPAdapter.send

    def reroute(url):
        def rerouted(adapter, request, **options):
            request.url = re.sub(r"^https://[^/]+", url, request.url)
            return send(adapter, request, **options)

        monkeypatch.setattr(HTTPAdapter, "send", rerouted)

    return reroute
