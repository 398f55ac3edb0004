import pandas as pd
from playwright.sync_api import expect

from mlmoc_app.server.transfers import MAX_UPLOAD_BYTES
from mlmoc_core import find_members


def test_an_upload_replaces_the_field_and_its_limits(m67, data, field, tmp_path):
    m67.type("radius_arcmin", 5)
    m67.upload(data / "fields" / "pleiades.fits")
    assert m67.n_members == find_members(field("pleiades.fits")).n_members
    left, right, *_ = m67.zoom_of("motion")
    assert left < 20 < right
    m67.open_card("export")
    m67.page.select_option("[data-action=format]", "parquet")
    table = pd.read_parquet(m67.download("[data-action=all_stars]", tmp_path))
    assert (len(table), table["member"].sum()) == (len(field("pleiades.fits")), m67.n_members)


def test_a_dropped_file_opens_and_its_name_stays_text(m67, small):
    name = "<img src=x onerror=fail()>.csv"
    drop = """([text, name]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    m67.page.evaluate(drop, [small.table.to_csv(index=False), name])
    expect(m67.page.locator(".field-name")).to_contain_text(name)
    assert m67.n_members == find_members(small).n_members


def test_bad_files_are_refused_and_the_last_result_stays(m67, tmp_path):
    members = m67.n_members
    (empty := tmp_path / "empty.csv").touch()
    m67.upload(empty)
    expect(m67.page.locator("[data-part=activity] .error")).to_contain_text("Cannot use empty.csv. It is empty.")
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    m67.page.set_input_files("#open-file", huge)
    expect(m67.page.locator("[data-part=activity] .error")).to_contain_text("larger than 500 MB")
    assert m67.n_members == members


def test_unknown_columns_can_be_mapped(m67, small, tmp_path):
    small.table.rename(columns={"ra": "alpha", "dec": "<b>delta"}).to_csv(path := tmp_path / "mine.csv", index=False)
    m67.upload(path)
    m67.page.select_option("#column-ra", "alpha")
    m67.page.select_option("#column-dec", "<b>delta")
    m67.click("text=Use these columns")
    expect(m67.page.locator(".field-name")).to_contain_text("mine.csv")
    assert m67.n_members == find_members(small).n_members


def test_an_empty_field_says_so(m67, data):
    m67.upload(data / "fields" / "empty_high_latitude.csv")
    expect(m67.page.locator(".verdict")).to_contain_text("No significant cluster")
    assert m67.n_members == 0
