import numpy as np
import pytest

from mlmoc_core import MlmocError, Watch
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.runs.search.areas import read_area, rectangles_over
from mlmoc_core.sky.galaxy import from_galactic_deg
from mlmoc_core.sky.geometry import ra_dec_deg

EVERYWHERE = ra_dec_deg(np.random.default_rng(0).normal(size=(200_000, 3)))


def area(text):
    return read_area(text, Watch())


@pytest.mark.parametrize("text", ["L = 116 : 120, B = −2 : 1", "l=116..120 b=1..-2", " l=116:120  b=-2.:+1"])
def test_a_box_as_people_type_it(text):
    assert area(text) == area("l=116:120 b=-2:1")


def test_a_box_across_longitude_zero():
    box = area("l=358:2 b=-1:1")
    assert box == area("l=-2:2 b=-1:1") == area(box.as_text())
    assert box.area_deg2 == pytest.approx(8, rel=1e-3)
    assert box.holds(*from_galactic_deg([359, 1, 3, 180, 0], [0, 0, 0, 0, 2])).tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("text", ["l=215.69 b=31.92 r=0.5", "M67 r=30arcmin", "132.85 11.81 radius=0.5"])
def test_a_cone_by_any_centre(text):
    cone = area(text)
    assert (cone.centre.ra_deg, cone.centre.dec_deg, cone.radius_deg) == pytest.approx((132.85, 11.82, 0.5), abs=0.03)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("M67", "is no region"),
        ("l=1 b=2", "is no region"),
        ("l=1:2 b=2 r=1", "is no region"),
        ("ra=1 dec=2 r=1", "is no region"),
        ("l=1:1 b=2:3", "no area"),
        ("l=1:2 b=80:95", "between -90 and 90"),
        ("l=1 b=2 r=0", "above 0"),
        ("l=1 b=2 r=wide", "number of degrees"),
    ],
)
def test_what_is_no_area_is_refused_with_the_cause(text, cause):
    with pytest.raises(MlmocError, match=cause):
        area(text)


@pytest.mark.parametrize("text", ["0 90 r=4", "359.5 -20 r=4", "l=355:5 b=-3:3", "l=0:360 b=86:90"])
def test_each_star_of_an_area_is_in_one_rectangle_and_its_cone(text):
    ra, dec = (each[area(text).holds(*EVERYWHERE)] for each in EVERYWHERE)
    times = np.zeros(len(ra), int)
    for each in rectangles_over(area(text), "DR3", QueryCuts()):
        inside = (each.ra_range_deg[0] <= ra) & (ra < each.ra_range_deg[1])
        inside &= (each.dec_range_deg[0] <= dec) & (dec < each.dec_range_deg[1])
        times += inside & (each.centre.separation_deg(ra, dec) <= each.radius_deg)
    assert len(times) > 100
    assert (times == 1).all()
