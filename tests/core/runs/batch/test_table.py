import pytest

from mlmoc_core import MlmocError, Request, Settings
from mlmoc_core.runs.batch.jobs import jobs_for
from mlmoc_core.runs.targets import Target


@pytest.fixture
def labels(tmp_path):
    def labels(text, encoding="utf-8"):
        (table := tmp_path / "targets.csv").write_bytes(text.encode(encoding))
        return [job.label for job in jobs_for([Target(Request(str(table)))], lambda saved: Settings())]

    return labels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf_8_keeps_its_letters(labels, encoding):
    assert labels("target\nα Per\nannée.csv\n", encoding) == ["α Per", "année.csv"]


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("cp1252", r"not UTF-8 \(line 3\)"), ("utf-16", "perhaps UTF-16"), ("utf-16-be", "perhaps UTF-16")],
)
def test_another_encoding_is_refused_by_name(labels, encoding, cause):
    with pytest.raises(MlmocError, match=cause):
        labels("target\nM67\nannée.csv\n", encoding)


@pytest.mark.parametrize(
    "text",
    [
        "```csv\ntarget\nM67\nM44\n```\n",
        "target,radius\nM67,1\ntarget,radius\nM44,2\n",
        "target,notes\nM67,old\N{LINE SEPARATOR}rich\nM44,\n",
        'target, notes\r"M67" , "old,\rrich"\rM44, 5" wide\r',
    ],
)
def test_only_targets_become_jobs(labels, text):
    assert labels(text) == ["M67", "M44"]


def test_a_position_with_a_comma_is_not_a_decimal(labels):
    assert labels("target;radius\n132,11;0,5\n") == ["132,11"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('target,notes\nM67,"old\nM44,near\n', "quotation mark is never closed"),
        ("target,radius,Radius\nM67,1,2\n", "two columns called radius"),
    ],
)
def test_a_table_that_would_lose_cells_is_refused(labels, text, cause):
    with pytest.raises(MlmocError, match=cause):
        labels(text)
