import json
import time

import psutil
from playwright.sync_api import expect

from mlmoc_app.cli.main import main
from mlmoc_core import Settings, find_members
from tests.browser.driver import served
from tests.conftest import free_port
from tests.scripted import scripted


def test_a_link_reproduces_the_view_and_a_bad_one_is_a_sentence(ui, open_page, cluster_url):
    ui.type("max_g_mag", 16.5)
    assert open_page(ui.page.url).n_members == ui.n_members
    bad = open_page(f"{cluster_url}#max_g_mag=<b>")
    expect(bad.error).to_contain_text("not '<b>'")
    assert bad.n_members > ui.n_members


def test_an_upload_outlives_the_server_and_stays_in_its_own_browser(open_page, file):
    port = free_port()
    with served(port=port) as (url, _):
        mine = open_page(url)
        mine.upload(file)
        mine.click_row()
        mine.click(".remove")
        members = mine.n_members
        other = open_page(mine.page.url)
        expect(other.error).to_contain_text("this browser does not hold")
        expect(other.page.locator(".field-name")).to_contain_text("Simulated")
        other.upload(file)
        assert other.n_members == members
    expect(mine.page.locator("#offline")).to_be_visible()
    with served(port=port):
        expect(mine.page.locator("#offline")).to_be_hidden()
        expect(mine.page.locator(".field-name")).to_contain_text("mine.csv")
        assert mine.n_members == members


def test_a_page_that_was_slow_to_load_works(open_page, cluster_url, file):
    def hold_back_a_script(page):
        # Bokeh by itself forgets a page that has not connected within 15 s.
        page.route("**/panel.min.js*", lambda route: (time.sleep(20), route.continue_()))

    slow = open_page(cluster_url, before=hold_back_a_script)
    slow.upload(file)
    expect(slow.page.locator(".field-name")).to_contain_text("mine.csv")


def test_a_dropped_connection_loses_nothing(open_page, cluster_url, file):
    keep_socket = "WebSocket = class extends WebSocket { constructor(...all) { super(...all); window.line = this; } }"
    mine = open_page(cluster_url, before=lambda page: page.add_init_script(keep_socket))
    mine.upload(file)
    mine.type("max_g_mag", 17)
    members = mine.n_members
    with mine.page.expect_navigation():
        mine.page.evaluate("line.close(4000)")
    mine.wait_for_start()
    expect(mine.page.locator(".field-name")).to_contain_text("mine.csv")
    assert mine.n_members == members


def test_a_saved_analysis_opens_with_the_same_members(ui, open_page, cluster_url, tmp_path):
    ui.type("radius_arcmin", 20)
    ui.click_row()
    ui.click(".remove")
    ui.open_page("Export")
    saved, members = ui.download(".analysis", tmp_path), ui.download(".download", tmp_path)
    other = open_page(cluster_url)
    other.upload(saved)
    assert other.n_members == ui.n_members
    assert main(["run", str(saved), "--out", str(tmp_path / "run.csv")]) == 0
    assert (tmp_path / "run.csv").read_bytes() == members.read_bytes()


def test_several_tabs_get_their_own_results(open_page, small, file):
    with served(file) as (url, _):
        limits = [14, 15.5, 17, 18.5]
        tabs = [open_page(url) for _ in limits]
        for tab, limit in zip(tabs, limits, strict=True):
            tab.start_typing("max_g_mag", str(limit))
        for tab, limit in zip(tabs, limits, strict=True):
            expected = find_members(small, Settings().updated({"max_g_mag": limit})).n_members
            expect(tab.page.locator("#n-members")).to_have_text(str(expected))


def test_a_shared_server_asks_for_a_login_and_lists_no_ones_downloads(browser, small, file, tmp_path, cache_folder):
    (users := tmp_path / "users.json").write_text(json.dumps({"tester": "a long password"}))
    with scripted(small.table) as archive, served(file, "--users", users, "--tap-url", archive.url) as (url, _):
        assert main(["fetch", "M67", "--out", str(tmp_path / "cluster.csv"), "--tap-url", archive.url]) == 0
        with browser.new_page() as page:
            page.goto(url)
            for password in ("wrong", "a long password"):
                expect(page.locator(".verdict")).to_have_count(0)
                page.fill("[name=username]", "tester")
                page.fill("[name=password]", password)
                page.click("button")
            expect(page.locator(".verdict")).to_contain_text("Cluster found")
            page.click(".options button")
            expect(page.locator(".option-radius")).to_be_visible()
            expect(page.locator(".kept button")).to_have_count(0)


def test_a_path_from_the_browser_is_not_read(open_page, cluster_url, file):
    for key in ("file", "entry"):
        page = open_page(f"{cluster_url}#{key}={file}")
        expect(page.error).to_be_visible()
        expect(page.page.locator(".field-name")).to_contain_text("cluster.csv")


def test_a_server_with_helper_processes_stops_cleanly(file, open_page, capfd):
    with served(file, "--method", "hdbscan") as (url, server):
        assert open_page(url).n_members
        helpers = psutil.Process(server.pid).children()
        server.terminate()
        assert server.wait(30) == 0
    assert helpers
    assert all(helper.status() == psutil.STATUS_ZOMBIE for helper in psutil.wait_procs(helpers, 10)[1])
    assert "Traceback" not in capfd.readouterr().err
