"""Other tables and other columns, in Chromium."""

import numpy as np

from tests.browser.driver import served

_DROP = """([text, x]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "rotation.csv"));
    for (const kind of ["dragover", "drop"]) dispatchEvent(new DragEvent(kind, { dataTransfer, clientX: x }));
}"""


def test_period_against_colour_takes_three_clicks_and_outlasts_a_reload(open_page, data):
    with served(data / "fields" / "ngc2516.csv") as (url, _):
        ui = open_page(url)
        assert not ui.page.is_visible(".tools")
        ui.page.evaluate(_DROP, [(data / "reference" / "ngc2516_rotation.csv").read_text(), 1300])
        ui.page.wait_for_selector(".tools")
        ui.settle()
        assert ui.page.get_by_text("match 1,345 stars").is_visible()

        ui.page.select_option(".plot-y select", "period")  # one click opens the list, and one chooses
        ui.click(".add-view")
        ui.page.select_option(".table-column select", "period")
        ui.settle()
        ui.reload()
        ui.wait_for_image("own-1 image")
        colour, days = (np.array(ui.model("own-1 points", f"[...m.data.own_1_{axis}]")) for axis in "xy")
        assert len(days) > 800
        assert np.median(days[abs(colour - 0.85) < 0.05]) < 4 < 7 < np.median(days[abs(colour - 1.5) < 0.1])

        ui.drag("own-1", [(0.8, 5), (2, 5), (2, 15), (0.8, 15)])
        assert ui.n_selected > 200
        assert all(5 <= float(row.split()[-1]) <= 15 for row in ui.rows.all_inner_texts())
        ui.click(".own-1 .close-view")
        assert "plots" not in ui.link
