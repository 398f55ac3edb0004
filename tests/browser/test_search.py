import pytest
from playwright.sync_api import expect

from mlmoc_core import find_members
from tests.browser.driver import served
from tests.scripted import scripted


@pytest.fixture(scope="module")
def archive(small):
    with scripted(small.table) as script, served("--tap-url", script.url) as (url, _):
        yield script, url


def find(dashboard, text):
    dashboard.page.fill(".target input", text)
    dashboard.page.press(".target input", "Enter")


def test_a_name_is_fetched_shown_with_its_query_and_listed(archive, open_page, small):
    dashboard = open_page(archive[1])
    page = dashboard.page
    expect(page.locator(".field-name")).to_contain_text("Simulated")
    find(dashboard, "ngc2682")
    expect(page.locator(".field-name")).to_contain_text("M67 (Gaia DR3)")
    assert dashboard.n_members == find_members(small).n_members
    dashboard.open_page("Cluster")
    expect(page.locator("#query")).to_contain_text("FROM gaiadr3.gaia_source")

    find(dashboard, "demo")
    expect(page.locator(".field-name")).to_contain_text("Simulated")
    asked = len(archive[0].requests)
    dashboard.click(".options")
    dashboard.click(".kept")
    expect(page.locator(".field-name")).to_contain_text("M67")
    assert len(archive[0].requests) == asked


def test_a_stalled_download_shows_its_size_and_can_be_cancelled(archive, open_page):
    dashboard = open_page(archive[1])
    archive[0].faults = ["stall"]
    find(dashboard, "132.85 11.81")
    expect(dashboard.page.locator(".busy")).to_contain_text("stars, about")
    dashboard.click(".cancel-open")
    expect(dashboard.page.locator(".field-name")).to_contain_text("Simulated")


def test_the_deadline_of_the_server_ends_a_search_that_stalls(open_page, small, cache_folder):
    with scripted(small.table) as script, served("--tap-url", script.url, "--deadline-s", 2) as (url, _):
        script.faults = ["stall"]
        dashboard = open_page(url)
        find(dashboard, "M67")
        expect(dashboard.error).to_contain_text("not done in 2 s")
        expect(dashboard.page.locator(".field-name")).to_contain_text("Simulated")
