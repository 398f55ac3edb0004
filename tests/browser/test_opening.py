import pandas as pd
from playwright.sync_api import expect

from mlmoc_app.server.transfers import MAX_UPLOAD_BYTES
from mlmoc_core import Settings, SimulatedCluster, compare, find_members, save_analysis, simulate_field, write_stars


def test_an_upload_replaces_the_field_and_its_limits(ui, tmp_path):
    pleiades_like = SimulatedCluster(600, 20.0, -45.5, 7.4, 6, core_radius_arcmin=30, tidal_radius_arcmin=240)
    near = simulate_field([pleiades_like], n_field_stars=5000, ra_deg=56.6, dec_deg=24.1, radius_deg=3)
    write_stars(near, path := tmp_path / "near.fits")
    ui.type("radius_arcmin", 5)
    ui.upload(path)
    assert ui.n_members == find_members(near).n_members
    left, right, *_ = ui.zoom_of("motion")
    assert left < 20 < right
    ui.open_page("Export")
    ui.page.select_option(".format select", label="Parquet")
    table = pd.read_parquet(ui.download(".all-stars", tmp_path))
    assert (len(table), table["member"].sum()) == (len(near), ui.n_members)


def test_a_dropped_file_opens_and_its_name_stays_text(ui, small):
    name = "<img src=x onerror=fail()>.csv"
    drop = """([text, name]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    ui.page.evaluate(drop, [small.table.to_csv(index=False), name])
    expect(ui.page.locator(".field-name")).to_contain_text(name)
    assert ui.n_members == find_members(small).n_members


def test_bad_files_are_refused_and_the_last_result_stays(ui, tmp_path):
    members = ui.n_members
    (empty := tmp_path / "empty.csv").touch()
    ui.upload(empty)
    expect(ui.error).to_contain_text("Cannot use empty.csv. It is empty.")
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    ui.choose_file(huge)
    expect(ui.error).to_contain_text("larger than 500 MB")
    assert ui.n_members == members


def test_unknown_columns_can_be_mapped(ui, small, tmp_path):
    small.table.rename(columns={"ra": "alpha", "dec": "<b>delta"}).to_csv(path := tmp_path / "mine.csv", index=False)
    ui.upload(path)
    ui.page.select_option(".column-ra select", "alpha")
    ui.page.select_option(".column-dec select", "<b>delta")
    ui.click(".use-columns")
    expect(ui.page.locator(".field-name")).to_contain_text("mine.csv")
    assert ui.n_members == find_members(small).n_members


def test_an_empty_field_says_so(ui, empty_file):
    ui.upload(empty_file)
    expect(ui.page.locator(".verdict")).to_contain_text("No significant cluster")
    assert ui.n_members == 0


def test_a_column_that_looks_like_g_is_offered(ui, small, tmp_path):
    small.table.rename(columns={"phot_g_mean_mag": "g_corrected"}).to_csv(path := tmp_path / "mine.csv", index=False)
    ui.upload(path)
    ui.open_page("Cluster")
    expect(offer := ui.button(".use-lookalikes")).to_have_text("Use g_corrected as phot_g_mean_mag")
    ui.click(".use-lookalikes")
    expect(offer).to_be_hidden()
    assert ui.n_members == find_members(small).n_members


def test_a_saved_analysis_brings_its_comparison_and_its_stored_list(ui, small, tmp_path):
    result = find_members(small)
    save_analysis(result, path := tmp_path / "a.mlmoc", compare(result, find_members(small, Settings(method="mlmoc"))))
    ui.upload(path)
    ui.open_page("Checks")
    expect(ui.page.locator("#comparison")).to_contain_text("With ML-MOC")
    ui.type("max_g_mag", 16)
    ui.open_page("Export")
    expect(ui.page.locator("#stored")).to_contain_text(f"0 new, {result.n_members - ui.n_members} dropped")
    assert len(pd.read_csv(ui.download(".stored", tmp_path))) == result.n_members
