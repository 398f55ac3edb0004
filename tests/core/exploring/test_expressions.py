"""Expressions of columns, conditions, and the views that are made of them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlmoc_core import MlmocError, Settings, Study, evaluate, find_members, join, select
from mlmoc_core.exploring.columns import Columns
from mlmoc_core.exploring.plots import Colouring, Plot, without_lost_views
from mlmoc_core.export.figures import figure_files
from tests.seeded import seeded

BIG = 604914880000000128
JOINED = {
    "Ksmag": [9.0, 10.0, np.nan],
    "(B-V)_0; x vs y": [0.5, 0.0, -1.0],
    "kind": ["SB1", "single", None],
    "code": [BIG, BIG + 1, BIG + 2],
    "$x^$": [1.0, 2.0, 3.0],
}


@pytest.fixture(scope="module")
def study(small):
    return Study(find_members(join(small, pd.DataFrame({"source_id": small.source_id[:3], **JOINED}))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ks", [9, 10, np.nan]),
        ("2 × ksmag − 1", [17, 19, np.nan]),
        ("-Ks^2", [-81, -100, np.nan]),
        ("(B-V)_0; x vs y", [0.5, 0, -1]),
        ("sqrt(`(B-V)_0; x vs y` * 8)", [2, 0, np.nan]),
        ("1 / `(B-V)_0; x vs y` + G - phot_g_mean_mag", [2, np.nan, -1]),
    ],
)
def test_expressions(study, text, expected):
    np.testing.assert_allclose(
        Plot.of(f"`{text}`" if text[0] == "(" else text, Columns.of(study)).x.values[:3], expected
    )


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("8 < Ks <= 9", [0]),
        ("not Ks > 9.5", [0]),
        ("Ks != 9", [1]),
        ("Ks = 9 || kind == 'single'", [0, 1]),
        ("Ks > 0 AND NOT kind = 'SB1'", [1]),
        (f"code == {BIG + 1}", [1]),
        ("has(code) & !has(Ks)", [2]),
    ],
)
def test_a_star_that_lacks_a_value_meets_no_condition_on_it(study, condition, rows):
    assert select(study, condition).tolist() == rows


def test_mlmocs_own_columns_can_be_named_even_where_they_are_not_measured(study):
    assert select(study, "member and tier == 'high'").tolist() == sorted(study.result.member_rows)
    assert evaluate(study, "mass_msun").count() > 100
    assert len(select(study, "part == 'leading' or along_tail_pc > 0")) == 0


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "G.real",
        "G[0]",
        "(lambda: 1)()",
        "[G]",
        "G if G else G",
        "exit()",
        "f'{G}'",
        "G" * 201,
    ],
)
def test_python_is_refused(study, text):
    with pytest.raises(MlmocError):
        evaluate(study, text)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("paralax > 1", "Did you mean parallax"),
        ("G", "not true or false"),
        ("kind > 3", "kind is text"),
        ("G >", "Cannot read"),
    ],
)
def test_a_slip_is_named(study, condition, message):
    with pytest.raises(MlmocError, match=message):
        select(study, condition)


@seeded(300)
@given(
    st.lists(
        st.sampled_from([*"G()+-*/^<=!&`'9e.,\0 ", "kind", " not ", "log10(", "member", "code", "9" * 30]), max_size=8
    )
)
def test_any_text_gives_a_column_or_a_sentence(study, pieces):
    try:
        assert len(evaluate(study, "".join(pieces))) == len(study.result.stars)
    except MlmocError as error:
        assert str(error).endswith((".", "?"))


def test_a_view_has_y_first_with_magnitudes_downward_and_logarithms_on_request(study):
    plot = Plot.of("G vs log `(B-V)_0; x vs y`", Columns.of(study))
    assert (plot.y.label, plot.y.flipped, plot.x.logarithmic) == ("G (mag)", True, True)
    np.testing.assert_allclose(plot.x.in_its_unit(plot.x.values[:3]), [0.5, np.nan, np.nan])


def test_text_colours_by_kind(study):
    colouring = Colouring.of("kind", Columns.of(study), study.result.member_rows)
    assert [colouring.kinds[int(place)] for place in colouring.axis.values[:2]] == ["SB1", "single"]
    assert np.isnan(colouring.axis.values[2:]).all()


def test_views_that_need_a_join_go_with_it(small):
    settings = Settings(colour_by="Ks", plots="G vs Ks; log parallax", table_columns="kind; mass_msun")
    assert without_lost_views(settings, small) == Settings(plots="log parallax", table_columns="mass_msun")


def test_views_are_figures_whatever_their_columns_are_called_or_hold(study):
    settings = Settings(colour_by="`$x^$`", plots="`$x^$` vs log Ks; along_tail_pc; 1 vs 1", fit_isochrone=False)
    files = figure_files(find_members(study.result.stars, settings), "pdf")
    assert all(files[name].startswith(b"%PDF") for name in ("overview", "view_1", "view_2", "view_3"))
