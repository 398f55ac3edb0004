import pandas as pd
from playwright.sync_api import expect

from mlmoc_core import Settings, Study, compare, find_members


def run(field, **changes):
    return find_members(field("m67.csv"), Settings().updated(changes))


def test_the_method_switch_an_hdbscan_slider_and_choosing_a_group(m67, field, hunt_file):
    m67.click("[data-part=method] [data-name=mlmoc]")
    assert m67.n_members == run(field, method="mlmoc").n_members
    m67.click("[data-part=method] [data-name=hdbscan]")
    assert m67.n_members == run(field, method="hdbscan").n_members
    size = m67.slide("min_cluster_size", 0.3)
    expected = run(field, method="hdbscan", min_cluster_size=size)
    assert m67.n_members == expected.n_members
    expect(m67.page.locator(".legend")).to_contain_text("noise")

    m67.open_card("cluster", "found")
    m67.upload(hunt_file, "#catalogue-file")
    expect(m67.page.locator(".group.chosen")).to_contain_text("NGC 2682")
    m67.click(".group [data-action=choose]")
    expect(m67.page.locator(".verdict")).to_contain_text("Unconfirmed")
    expect(m67.page.locator(".group.chosen")).to_contain_text("not validated")
    assert m67.n_members == len(expected.fit.groups[1].rows)


def test_a_comparison_is_counted_drawn_and_exported(m67, field, data, tmp_path):
    m67.open_card("checks", "compare")
    m67.click("#card-compare [data-name=mlmoc]")
    ours = run(field)
    expected = compare(ours, run(field, method="mlmoc"))
    counts = [len(expected.both), len(expected.only_ours), len(expected.only_theirs)]
    expect(m67.page.locator("#comparison")).to_contain_text(expected.describe())
    drawn = pd.DataFrame({name: m67.column(name) for name in ("mark", "shade")})
    assert drawn.query("mark != 1").groupby("shade").size().tolist() == counts
    table = pd.read_csv(m67.download("#card-compare [data-action=export]", tmp_path))
    assert table.groupby("listed_by").size().tolist() == counts

    m67.upload(data / "reference" / "m67_cantat_gaudin2018.csv", "#compare-file")
    expect(m67.page.locator("#card-compare")).to_contain_text("Matched by position")


def test_a_cell_of_the_scan_applies_its_values(m67):
    m67.open_card("checks", "scan")
    m67.click("#card-scan [data-action=start]")
    cell = m67.page.locator(".heat button").nth(8)
    count = int(cell.inner_text())
    cell.click()
    m67.settle()
    assert m67.n_members == count
    assert cell.get_attribute("data-name").split()[0] == m67.page.input_value("#min_cluster_size")


def test_umap_runs_apart_and_is_linked(m67, small, tmp_path):
    small.table.to_csv(path := tmp_path / "small.csv", index=False)
    m67.upload(path)
    members = m67.n_members
    m67.open_card("checks", "umap")
    m67.page.click("#card-umap [data-action=start]")
    m67.page.fill("#member_probability", "0.999")
    m67.page.press("#member_probability", "Enter")
    expect(m67.page.locator("#n-members")).not_to_have_text(str(members))
    expect(m67.page.locator(".task")).to_be_visible()
    expect(m67.page.locator("#card-umap [data-action=export]")).to_be_visible(timeout=600_000)
    m67.click("#control-member_probability [data-action=restore]")
    assert m67.n_members == members

    m67.page.locator("#embedding").scroll_into_view_if_needed()
    points = pd.DataFrame({name: m67.column(name) for name in ("umap_1", "umap_2", "mark")})
    (left, right), (low, high) = (
        points.query("mark == 3")[name].quantile([0.15, 0.85]) for name in ("umap_1", "umap_2")
    )
    m67.drag("embedding", [(left, low), (right, low), (right, high), (left, high), (left, low)])
    assert len(m67.selected) > 0.2 * members
    assert (points["mark"][m67.selected] == 3).mean() > 0.7


def test_the_two_probabilities_and_the_reasons_for_one_star(m67, field):
    expect(m67.page.locator("#expected")).to_contain_text("% pure")
    m67.click("#ignore_position")
    assert m67.n_members == run(field, ignore_position=True).n_members != run(field).n_members
    m67.click("tr[data-index] td")
    expect(m67.page.locator("#star")).to_contain_text("σ from the cluster in pmra")
    assert "sim-coo?Coord=13" in m67.page.get_attribute("tr[data-index] a", "href")


def test_the_photometry_switch_is_live_and_odd_colours_are_marked(m67, field):
    flagged = Study(run(field)).photometric_flags.by_first_flag()
    assert m67.model("flagged", "m.data.marker.filter((each) => each == 'x').length") == len(flagged["off_sequence"])
    expect(m67.page.locator(".legend")).to_contain_text("white dwarf candidate")
    m67.click("#use_photometry")
    assert m67.n_members == run(field, use_photometry=True).n_members != run(field).n_members
    m67.click("tr[data-index] td")
    expect(m67.page.locator("#star")).to_contain_text("Its colour multiplies its odds")
