import zipfile

from playwright.sync_api import expect

from tests.simulated import catalogue


def test_a_catalogue_names_the_page_and_the_downloads(ui, stars, tmp_path):
    catalogue(stars).assign(Type="m").to_csv(path := tmp_path / "published.csv", index=False)
    ui.open_page("Cluster")
    ui.upload(path, "catalogue")
    expect(ui.page.locator(".card-found")).to_contain_text("Type: moving group.")
    expect(ui.page.locator(".field-name")).to_have_text("Mock 1 (moving group) in cluster.csv")
    ui.open_page("Export")
    assert ui.download(".members", tmp_path).name == "Mock_1_members.csv"
    figures = zipfile.ZipFile(ui.download(".figures-pdf", tmp_path))
    assert "Mock_1_overview.pdf" in figures.namelist()
