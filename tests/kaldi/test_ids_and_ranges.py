import numpy as np
import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.alignments import AlignmentFiles, import_alignments
from asrdnn.kaldi.archives import find_features, read_feature, write_archive
from asrdnn.kaldi.tables import match_ids

MATRIX = np.arange(40, dtype=np.float32).reshape(10, 4)


def feature(folder, ending, key="faem0_si1392"):
    offset = write_archive(folder / "f [1].ark", [("other", -MATRIX), ("u", MATRIX)])["u"]
    (folder / "feats.scp").write_text(f"FAEM0_SI1392 f [1].ark:{offset}{ending}\n")
    return read_feature(key, find_features(folder / "feats.scp", [key])[key])


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("", MATRIX),
        ("[2:4]", MATRIX[2:5]),
        ("[:,1:2]", MATRIX[:, 1:3]),
        ("[3:3,:]", MATRIX[3:4]),
        ("[8:12,0:0]", MATRIX[8:, :1]),
    ],
)
def test_ranges_include_both_ends_as_kaldis_do(tmp_path, ending, expected):
    np.testing.assert_equal(feature(tmp_path, ending), expected)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("[0:13]", "0:13 does not lie in its 10 rows"),
        ("[4:2]", "4:2 does not lie"),
        ("[:,0:4]", "its 4 columns"),
        ("[10:11]", "empty"),
        ("[0-9]", r"rows such as \[0:99\]"),
    ],
)
def test_a_bad_range_is_refused(tmp_path, ending, message):
    with pytest.raises(AsrdnnError, match=message):
        feature(tmp_path, ending)


def test_a_missing_id_is_shown_beside_one_that_is_there(tmp_path):
    with pytest.raises(AsrdnnError, match=r"(?s)such as FAEM0_SI1392.*ann-1 is not there"):
        feature(tmp_path, "", "ann-1")


def test_ids_match_only_where_there_is_no_doubt():
    theirs, ours = ["ANN_1", "b", "B", "C-1", "c_1", "D"], ["ann-1", "b", "c-1", "d", "D"]
    assert match_ids(theirs, ours) == {"ANN_1": "ann-1", "b": "b", "D": "D"}


@pytest.mark.parametrize(("kind", "line"), [("states", "0 1 2"), ("ctm", "1 0 0.05 a")])
def test_alignments_with_kaldis_upper_case_ids(tmp_path, kind, line):
    (tmp_path / "ali").write_text(f"FAEM0_SI1392 {line}\nMARC0_SX108 {line}\n")
    inventory = Inventory.left_to_right(["a", "sil"], "sil")
    files = AlignmentFiles(kind, [tmp_path / "ali"], None)
    _, found = import_alignments(files, inventory, {"faem0_si1392": 3})
    np.testing.assert_equal(found, {"faem0_si1392": [0, 1, 2]})
