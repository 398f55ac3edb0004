import pytest

from mlmoc_core import read_stars, simulate_field
from tests.browser.driver import CHROMIUM, Dashboard, chromium, served
from tests.conftest import needs
from tests.simulated import cluster_table


@pytest.fixture(scope="package")
def browser():
    needs(CHROMIUM, "Chromium on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def cluster_file(tmp_path_factory):
    cluster_table().to_csv(path := tmp_path_factory.mktemp("field") / "cluster.csv", index=False)
    return path


@pytest.fixture(scope="package")
def stars(cluster_file):
    return read_stars(cluster_file)


@pytest.fixture
def file(small, tmp_path):
    small.table.to_csv(path := tmp_path / "mine.csv", index=False)
    return path


@pytest.fixture
def empty_file(tmp_path):
    simulate_field([], n_field_stars=3000, seed=2).table.to_csv(path := tmp_path / "no_cluster.csv", index=False)
    return path


@pytest.fixture(scope="package")
def cluster_url(cluster_file):
    with served(cluster_file) as (url, _):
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
def ui(open_page, cluster_url):
    """A fresh tab on the simulated cluster."""
    return open_page(cluster_url)
