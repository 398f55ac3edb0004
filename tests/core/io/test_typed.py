import pytest

from mlmoc_core import MlmocError
from mlmoc_core.io.typed import plain_number, query_cut, radius_deg


@pytest.mark.parametrize(("text", "number"), [("1,5", 1.5), (" −0,125 ", -0.125), ("1500,125", 1500.125), ("2.5", 2.5)])
def test_a_comma_marks_the_decimals(text, number):
    assert float(plain_number(text)) == query_cut(text) == number


@pytest.mark.parametrize("read", [plain_number, query_cut, radius_deg])
def test_a_comma_that_could_mark_the_thousands_is_refused(read):
    with pytest.raises(MlmocError, match=r"1,500 could mean 1500 or 1\.500"):
        read("1,500")
