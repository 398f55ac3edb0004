import pytest

from tests.browser.driver import CHROMIUM, Dashboard, chromium, served
from tests.conftest import needs


@pytest.fixture(scope="package")
def browser():
    needs(CHROMIUM, "Chromium on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def m67_url(data):
    with served(data / "fields" / "m67.csv") as (url, _):
        yield url


@pytest.fixture
def open_page(browser):
    """Opens tabs, and checks at the end that none met a script error or called another host."""
    opened = []

    def open_page(url, **options):
        opened.append(Dashboard(browser, url, **options))
        return opened[-1]

    yield open_page
    for dashboard in opened:
        dashboard.close()
        assert dashboard.errors == []
        assert dashboard.hosts <= {"127.0.0.1", None}


@pytest.fixture
def m67(open_page, m67_url):
    return open_page(m67_url)
