import numpy as np
import pytest

from mlmoc_app.views import painting
from mlmoc_app.views.points import MOST_MARKED
from mlmoc_core import Settings, SimulatedCluster, simulate_field
from tests.app.rig import Rig


@pytest.mark.parametrize("title", ["Sky", "Proper motion", "Parallax", "Colour–magnitude"])
def test_a_click_explains_a_star_in_every_view(rig, title):
    view, star = rig.view(title), rig.state.result.member_rows[7]
    rig.lay_out(view)
    names = ["parallax"] if title == "Parallax" else [view.x, view.y]
    rig.do(view.clicked, *(view.scene.axes[name].values[star] for name in names))
    assert (rig.state.selected.tolist(), rig.state.settings) == ([star], Settings())


def test_looking_elsewhere_is_a_tool_that_lasts_for_one_click(rig):
    switch = rig.page.sidebar.method
    rig.enter(switch.point, True)
    rig.do(rig.view("Proper motion").clicked, -8.0, 0.0)
    assert rig.state.settings == Settings().pointed_at(-8, 0)
    assert not switch.point.value
    rig.enter(switch.point, True)
    rig.do(rig.view("Sky").clicked, 0.0, 0.0)
    assert rig.state.settings.prior_ra_deg == pytest.approx(rig.state.field.stars.centre.ra_deg, abs=1e-3)
    rig.click(switch.unpoint)
    assert rig.state.settings == Settings()


def test_a_box_selects_every_star_that_it_holds():
    stars = simulate_field([SimulatedCluster(200)], n_field_stars=30_000)
    rig = Rig(stars)
    rig.box(rig.view("Colour–magnitude"), (0.5, 2.5), (15, 20))
    inside = stars.is_usable & (abs(stars["bp_rp"] - 1.5) < 1) & (abs(stars["phot_g_mean_mag"] - 17.5) < 2.5)
    assert 0 < rig.state.result.member[inside].sum() < 3 * MOST_MARKED < inside.sum()
    assert np.array_equal(rig.state.selected, np.flatnonzero(inside))
    assert len(rig.page.stars.table.table.value) == inside.sum()


def test_shift_adds_to_a_selection(rig, small):
    view = rig.view("Colour–magnitude")
    rig.box(view, (-1, 5), (5, 14))
    rig.box(view, (-1, 5), (19, 25), shift=True)
    assert np.array_equal(rig.state.selected, np.flatnonzero(abs(small["phot_g_mean_mag"] - 16.5) > 2.5))


def test_the_histogram_has_every_star_of_hdbscans_other_groups(monkeypatch):
    monkeypatch.setattr(painting, "_MOST_IN_OTHER_GROUPS", 50)
    clusters = [SimulatedCluster(300, -7, -3, 1.2), SimulatedCluster(300, 1.5, -8, 1.2, offset_east_deg=0.4)]
    rig = Rig(simulate_field(clusters, n_field_stars=1500), settings=Settings(method="hdbscan"))
    result, histogram = rig.state.result, rig.view("Parallax")
    (stacks,), (bars,) = (histogram.figure.select(name=f"parallax {kind}") for kind in ("stacks", "bars"))
    other = next(rank for rank, group in enumerate(result.fit.groups) if group is not result.fit.target_group)
    parallax_mas = result.stars["parallax"][result.fit.groups[other].rows]
    n_in_sight = ((parallax_mas > bars.data["left"][0]) & (parallax_mas < bars.data["right"][-1])).sum()
    its_own = np.array(stacks.data["colour"]) == histogram.scene.painting.colours[other]
    assert (stacks.data["top"] - stacks.data["bottom"])[its_own].sum() == n_in_sight > 100


def test_the_frame_grows_to_hold_a_new_member_unless_the_user_has_zoomed(rig, small):
    view = rig.view("Proper motion")
    rig.lay_out(view)
    (frame,), (seen,) = (view.figure.select(name=f"motion {kind}") for kind in ("frame", "seen"))
    moves = frame.data["moves"][0]
    for star, framed, n_moves in ((small["pmra"].argmax(), True, 1), (small["pmdec"].argmax(), False, 1)):
        seen.data = {**seen.data, "framed": [framed] * 2}
        rig.do(rig.state.use, rig.state.result.moving([star], True))
        assert frame.data["moves"][0] == moves + n_moves
    assert frame.data["x"][1] > small["pmra"].max()


def test_the_legend_switches_each_kind_of_mark_off_and_on(rig):
    rig.do(rig.state.use, rig.state.result.moving(rig.state.result.member_rows[:1], False))
    views, points = rig.page.views, rig.view("Sky").points

    def drawn():
        plots = [view.figure for view in views.views.values()]
        marks = [each.visible for plot in plots for each in (*plot.renderers, *plot.center)]
        sizes = [len(each.data_source.data.get("x", ())) for each in plots[-1].renderers]
        return marks, sizes, len(points.rows), points.source.data["flag"].tolist()

    switches, before = views.legend.switches, drawn()
    assert {"members", "others", "removed", "field", "windows", "isochrone", "unreliable_colour"} <= {
        *views.legend.keys.values()
    }
    at_first = switches.value
    for key in switches.values:
        rig.enter(switches, list({*at_first} ^ {key}))
        assert drawn() != before, key
        rig.enter(switches, at_first)
        assert drawn() == before


def test_a_first_click_on_a_star_of_the_image_selects_it():
    rig = Rig(stars := simulate_field([SimulatedCluster(200)], n_field_stars=5000))
    rig.do(rig.state.pick, rig.state.result.member_rows[:1])
    rig.do(rig.state.pick, star := np.setdiff1d(stars.usable_rows, rig.view("Sky").points.rows)[:1])
    assert rig.state.selected.tolist() == star.tolist()
