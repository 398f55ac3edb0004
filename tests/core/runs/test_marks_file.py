"""marks.csv as people and spreadsheets save it."""

import pytest

from mlmoc_core import MlmocError
from mlmoc_core.runs.marks import read_marks, write_mark

MARKS = {"A": {"mark": "real", "remark": "rich, old"}, "B": {"mark": "false", "remark": ""}}


@pytest.mark.parametrize(
    "text",
    [
        'cluster,mark,remark\nA,real,"rich, old"\nB,false,\n',
        'My marks, by cluster\n\ncluster,mark,remark\nA,real,"rich, old"\nB,false\n',
        "\N{BYTE ORDER MARK}sep=;\r\nCluster;MARK;Remark\r\nA;Real;rich, old\r\n;;\r\n\r\nB;FALSE;\r\n",
        "remark\tseen by\tmark\tcluster\nrich, old\tme\treal\tA\n\t\tfalse\tB\n\tyou\t\tC\n",
        "cluster | mark | remark\nA | real | rich, old\nB | false |\n",
    ],
)
def test_any_layout_gives_the_same_marks_and_takes_another(tmp_path, text):
    (tmp_path / "marks.csv").write_bytes(text.encode())
    assert read_marks(tmp_path).to_dict("index") == MARKS
    written = write_mark(tmp_path, "=D", "doubtful", '=1; "a" | b, c')
    expected = MARKS | {"=D": {"mark": "doubtful", "remark": '=1; "a" | b, c'}}
    assert written.to_dict("index") == read_marks(tmp_path).to_dict("index") == expected


def test_a_new_mark_keeps_all_that_the_user_added(tmp_path):
    (path := tmp_path / "marks.csv").write_text("Spring\nCluster;Mark;Seen;\nA;real;=B1;x\nB;real;;\n;;ask Ana;\n")
    write_mark(tmp_path, "A", "", None)
    write_mark(tmp_path, "B", "", None)
    write_mark(tmp_path, "C", "false", "thin")
    assert path.read_text() == "Spring\nCluster;Mark;Seen;;remark\nA;;=B1;x;\n;;ask Ana;;\nC;false;;;thin\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"A,real,\n", "must have the columns cluster and mark"),
        (b"cluster,mark,Mark\nA,real,false\n", "two columns called mark"),
        (b"cluster,mark,remark\nA,real,rich, old\n", "row of 'A' has more cells"),
        (b'cluster,mark,remark\nA,real,"rich\nB,false,\n', "never closed"),
        ("cluster,mark,remark\nA,real,é\n".encode("cp1252"), r"not UTF-8 \(line 2\)"),
        ("cluster,mark,remark\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_cannot_be_understood_is_not_written_over(tmp_path, data, cause):
    (path := tmp_path / "marks.csv").write_bytes(data)
    with pytest.raises(MlmocError, match=cause):
        write_mark(tmp_path, "B", "real", None)
    assert path.read_bytes() == data
