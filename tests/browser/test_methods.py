import pandas as pd
from playwright.sync_api import expect

from mlmoc_app.views.theme import FLAG_MARKS
from mlmoc_core import Settings, Study, compare, find_members
from tests.simulated import CLUSTER_NAME, catalogue


def run(stars, **changes):
    return find_members(stars, Settings().updated(changes))


def test_the_method_switch_an_hdbscan_slider_and_choosing_a_group(ui, stars, tmp_path):
    ui.choose_method("ML-MOC")
    assert ui.n_members == run(stars, method="mlmoc").n_members
    ui.choose_method("HDBSCAN")
    expect(ui.page.locator("#n-members")).to_have_text(f"{run(stars, method='hdbscan').n_members:,}")
    size = ui.slide("min_cluster_size", 0.3)
    expected = run(stars, method="hdbscan", min_cluster_size=size)
    assert ui.n_members == expected.n_members
    expect(ui.page.locator(".legend")).to_contain_text("noise")

    ui.open_page("Cluster")
    catalogue(stars).to_csv(path := tmp_path / "clusters.csv", index=False)
    ui.upload(path, "catalogue")
    expect(ui.page.locator(".group.chosen")).to_contain_text(CLUSTER_NAME)
    ui.page.get_by_role("button", name="Choose").first.click()
    ui.settle()
    expect(ui.page.locator(".verdict")).to_contain_text("Unconfirmed")
    expect(ui.page.locator(".group.chosen")).to_contain_text("not validated")
    assert ui.n_members == len(expected.fit.groups[1].rows)


def test_a_comparison_is_counted_drawn_and_exported(ui, stars, tmp_path):
    ui.open_page("Checks")
    ui.click(".with-mlmoc")
    ours = run(stars)
    expected = compare(ours, run(stars, method="mlmoc"))
    counts = [len(expected.both), len(expected.only_ours), len(expected.only_theirs)]
    expect(ui.page.locator("#comparison")).to_contain_text(expected.describe())
    drawn = pd.DataFrame({name: ui.column(name) for name in ("mark", "shade")})
    assert drawn.query("mark != 1").groupby("shade").size().tolist() == counts
    table = pd.read_csv(ui.download(".card-compare .export", tmp_path))
    assert table.groupby("listed_by").size().tolist() == counts

    is_true = stars.table["simulated_cluster"] == 1
    stars.table[is_true][["ra", "dec"]].to_csv(path := tmp_path / "published.csv", index=False)
    ui.upload(path, "compare")
    expect(ui.page.locator(".card-compare")).to_contain_text("Matched by position")
    expect(ui.page.locator("#comparison")).to_contain_text(f"In both: {(ours.member & is_true).sum():,}")


def test_a_cell_of_the_scan_applies_its_values(ui):
    ui.open_page("Checks")
    ui.click(".card-scan .start")
    cell = ui.page.locator(".cell").nth(8)
    count = int(cell.locator("button").inner_text())
    cell.click()
    ui.settle()
    expect(ui.page.locator("#n-members")).to_have_text(f"{count:,}")
    assert f"cell-{ui.entry('min_cluster_size').input_value()}-" in cell.get_attribute("class")


def test_umap_runs_apart_and_is_linked(ui, small, tmp_path):
    small.table.to_csv(path := tmp_path / "small.csv", index=False)
    ui.upload(path)
    members = ui.n_members
    ui.open_page("Checks")
    ui.button(".card-umap .start").click()
    ui.start_typing("member_probability", "0.999")
    expect(ui.page.locator("#n-members")).not_to_have_text(str(members))
    expect(ui.page.locator(".card-umap .task")).to_be_visible()
    expect(ui.button(".card-umap .export")).to_be_enabled(timeout=600_000)
    ui.click(".control-member_probability .restore")
    assert ui.n_members == members

    ui.page.locator(".embedding").scroll_into_view_if_needed()
    points = pd.DataFrame({name: ui.column(name) for name in ("umap_1", "umap_2", "mark")})
    (left, right), (low, high) = (
        points.query("mark == 3")[name].quantile([0.15, 0.85]) for name in ("umap_1", "umap_2")
    )
    ui.drag("embedding", [(left, low), (right, low), (right, high), (left, high), (left, low)])
    assert len(ui.selected) > 0.2 * members
    assert (points["mark"][ui.selected] == 3).mean() > 0.7


def test_the_two_probabilities_and_the_reasons_for_one_star(ui, stars):
    expect(ui.page.locator("#expected")).to_contain_text("% pure")
    ui.tick("ignore_position")
    assert ui.n_members == run(stars, ignore_position=True).n_members != run(stars).n_members
    ui.click_row()
    expect(ui.page.locator("#star")).to_contain_text("σ from the cluster in pmra")
    assert "sim-coo?Coord=13" in ui.page.get_attribute("#star a", "href")


def test_the_photometry_switch_is_live_and_odd_colours_are_marked(ui, stars):
    flagged = Study(run(stars)).photometric_flags.by_first_flag()
    ui.page.get_by_role("button", name="unreliable BP or RP").click()
    ui.settle()
    assert len(flagged["unreliable_colour"]) > 0
    assert [ui.column("flag").count(number) for number in range(3)] == [len(flagged[name]) for name in FLAG_MARKS]
    expect(ui.page.locator(".legend")).to_contain_text("white dwarf candidate")
    ui.tick("use_photometry")
    assert ui.n_members == run(stars, use_photometry=True).n_members != run(stars).n_members
    ui.choose_method("ML-MOC")  # which has other entries, and must switch none off
    ui.choose_method("Error-aware")
    expect(ui.page.locator(".legend button:not(.bk-active)").filter(has_not_text="…")).to_have_text(["likely binary"])
    ui.click_row()
    expect(ui.page.locator("#star")).to_contain_text("Its colour multiplies them")


def test_a_field_is_not_taken_as_listed_but_a_list_is(ui, stars, tmp_path):
    ui.choose_method("Listed")
    expect(ui.page.locator(".verdict")).to_contain_text("Not one cluster")
    expect(ui.button(".point")).to_be_disabled()
    expect(ui.button(".fold-search")).to_be_hidden()
    members = stars.table[run(stars).member]
    members.to_csv(path := tmp_path / "list.csv", index=False)
    ui.upload(path)
    expect(ui.page.locator(".verdict")).to_contain_text("Members as listed")
    assert ui.n_members == len(members)
    ui.open_page("Cluster")
    expect(ui.page.locator(".group.chosen")).to_contain_text("not tested")
