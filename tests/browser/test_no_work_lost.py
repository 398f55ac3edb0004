import json

import pytest
from playwright.sync_api import expect

from mlmoc_core import find_members
from tests.browser.driver import served
from tests.conftest import free_port
from tests.simulated import CLUSTER_NAME, catalogue

PASSWORDS = {"first": "a long password", "second": "another long one"}


def remove_a_member(ui):
    ui.click_row()
    ui.click(".remove")
    return ui.n_members


def shows(ui, name, n_members):
    expect(ui.page.locator("html:not(.following) .field-name")).to_contain_text(name)
    expect(ui.page.locator("#n-members")).to_have_text(f"{n_members:,}")
    ui.settle()


def test_back_and_forward_return_to_the_work_also_after_a_reload(ui, file):
    first = remove_a_member(ui)
    ui.upload(file)
    second = remove_a_member(ui)
    for _ in range(2):
        ui.page.go_back()
        shows(ui, "cluster.csv", first)
        ui.page.go_forward()
        shows(ui, "mine.csv", second)
        ui.page.reload()
        ui.wait_for_start()


def test_a_reload_keeps_the_kept_list_the_catalogue_and_a_trial(ui, stars, tmp_path):
    catalogue(stars).to_csv(path := tmp_path / "published.csv", index=False)
    ui.open_page("Cluster")
    ui.upload(path, "catalogue")
    ui.open_page("Checks")
    ui.click(".keep")
    ui.click(".card-stability .start")
    ui.type("max_g_mag", 17)
    comparison = ui.page.inner_text("#comparison")
    ui.page.reload()
    ui.wait_for_start()
    expect(ui.page.locator(".field-name")).to_contain_text(CLUSTER_NAME)
    ui.open_page("Checks")
    expect(ui.page.locator("#comparison")).to_have_text(comparison)
    expect(ui.page.locator(".card-stability table")).to_have_count(4)


def test_refused_uploads_do_not_push_the_open_one_out_of_the_browser(ui, file, tmp_path):
    ui.upload(file)
    members = remove_a_member(ui)
    for number in range(11):
        (bad := tmp_path / f"{number}.csv").write_text(f"not stars {number}")
        ui.choose_file(bad)
        expect(ui.error).to_contain_text(bad.name)
    ui.page.reload()
    shows(ui, "mine.csv", members)


def test_an_upload_that_the_first_release_kept_still_opens(ui, small):
    keep = """(text) => new Promise((resolve) => {
        indexedDB.open("mlmoc", 1).onsuccess = ({target}) => {
            const files = target.result.transaction("uploads", "readwrite").objectStore("uploads");
            files.put(new File([text], "old.csv"), "abc").onsuccess = resolve;
        };
    })"""
    ui.page.evaluate(keep, small.table.to_csv(index=False))
    ui.page.evaluate("location.hash = 'v=1&upload=abc&file=old.csv'")
    shows(ui, "old.csv", find_members(small).n_members)


def test_a_slow_upload_does_not_replace_a_later_one(ui, file, empty_file, small):
    held = []
    ui.page.route("**/files/**", lambda route: held.append(route), times=1)
    ui.choose_file(empty_file)
    expect(ui.page.locator(".task")).to_contain_text("Uploading no_cluster.csv")
    with ui.page.expect_event("requestfailed"):
        ui.upload(file)
    assert len(held) == 1
    shows(ui, "mine.csv", find_members(small).n_members)


def sign_in(page, name, password=None):
    page.fill("[name=username]", name)
    page.fill("[name=password]", password or PASSWORDS[name])
    page.click("button")


@pytest.fixture
def shared(tmp_path):
    """Starts a server that asks for a login, at the same address each time."""
    (users := tmp_path / "users.json").write_text(json.dumps(PASSWORDS))
    port = free_port()
    return lambda: served("--users", users, port=port)


def test_signing_in_keeps_the_link_and_the_work_also_after_a_restart(open_page, shared, file):
    def with_a_slip(page):
        sign_in(page, "first", "wrong")
        expect(page.locator(".warn")).to_contain_text("Invalid")
        sign_in(page, "first")

    with shared() as (url, _):
        ui = open_page(f"{url}#max_g_mag=17", arrived=with_a_slip)
        expect(ui.entry("max_g_mag")).to_have_value("17")
        ui.upload(file)
        members = remove_a_member(ui)
        ui.open_page("Checks")
        ui.click(".keep")
    with shared():
        sign_in(ui.page, "first")
        shows(ui, "mine.csv", members)
        expect(ui.page.locator(".legend")).to_contain_text("the kept list")


def test_the_next_person_cannot_open_an_upload_and_signing_out_removes_it(open_page, shared, file):
    with shared() as (url, _):
        ui = open_page(url, arrived=lambda page: sign_in(page, "first"))
        ui.upload(file)
        link, page = ui.page.url, ui.page

        def comes_back_as(name):
            page.goto("about:blank")
            page.goto(link)
            sign_in(page, name)

        page.context.clear_cookies()  # as when the server restarts, with no signing out
        comes_back_as("second")
        expect(ui.error).to_contain_text("this browser does not hold")
        page.context.clear_cookies()
        comes_back_as("first")
        expect(page.locator(".field-name")).to_contain_text("mine.csv")

        other_tab = page.context.new_page()
        other_tab.goto(link)
        expect(other_tab.locator(".field-name")).to_contain_text("mine.csv")
        with_copy = open_page(url, storage_state={"cookies": page.context.cookies()}).page
        page.get_by_text("Sign out").click()
        expect(with_copy.locator("[name=password]")).to_be_visible()
        for each in (page, other_tab):
            expect(each.locator("#forgotten")).to_be_visible()
        comes_back_as("first")
        expect(ui.error).to_contain_text("this browser does not hold")
