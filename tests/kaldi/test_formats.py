import gzip
import struct
import tracemalloc

import made
import numpy as np
import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.archives import read_int_vectors, read_matrices, write_archive
from asrdnn.kaldi.model import read_transition_model
from asrdnn.textfiles import read_bytes


@pytest.mark.parametrize("model", ["final.mdl", "trans_model.txt"])
def test_transition_ids_give_what_ali_to_pdf_gives(reference, model):
    pdf_of = read_transition_model(reference / "mono" / model).pdf_of_transition
    ours = {
        key: pdf_of[ids] for key, ids in read_int_vectors(reference / "mono" / "ali.1.gz").items()
    }
    assert len(ours) == 80
    np.testing.assert_equal(ours, read_int_vectors(reference / "mono" / "ali_to_pdf.txt.gz"))


@pytest.mark.parametrize(
    ("ours", "kaldis"),
    [
        ("fbank_compressed.ark", "fbank_decompressed_by_kaldi.ark"),
        ("cmvn_per_utt.txt", "cmvn_per_utt.ark"),
    ],
)
def test_compressed_and_text_matrices(reference, ours, kaldis):
    found, expected = (read_matrices(reference / "feats" / name) for name in (ours, kaldis))
    assert list(found) == ["faem0_si2022", "marc0_sx108"]
    for key, matrix in expected.items():
        np.testing.assert_allclose(found[key], matrix, rtol=1e-5, atol=1e-4)


def test_kaldi_reads_our_vectors(program, tmp_path):
    write_archive(tmp_path / "ali.ark", [("a", np.array([3, 182])), ("b", np.array([0]))])
    done = made.run([program("copy-int-vector"), "ark:ali.ark", "ark,t:-"], cwd=tmp_path)
    assert done.stdout.split() == ["a", "3", "182", "b", "0"]


def test_text_vectors_as_an_editor_saves_them(tmp_path):
    (tmp_path / "ali").write_bytes(b"\xef\xbb\xbfa\t1 2 \r\n\r\nb [ 3 ]\r\nc\r\nd 4")
    np.testing.assert_equal(
        read_int_vectors(tmp_path / "ali"), {"a": [1, 2], "b": [3], "c": [], "d": [4]}
    )


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_int_vectors, b"a 1\na 2\n", "duplicate key a"),
        (read_int_vectors, b"a PKL\x80\x04.", "PKL"),
        (read_int_vectors, b"a \0B" + struct.pack("<bi", 4, 2**31 - 1), "truncated"),
        (read_matrices, b"a PKL\x80\x04.", "PKL"),
        (read_matrices, b"a \0BFM " + struct.pack("<bibi", 4, 9000, 4, 9000), "truncated"),
        (read_matrices, b"a \0BFM " + struct.pack("<bibi", 4, 2**30, 4, 2**30), "past the limit"),
        (read_matrices, b"a [\n 1 2\n", "truncated"),
    ],
)
def test_a_bad_archive_is_refused_in_little_memory(tmp_path, read, content, message):
    (tmp_path / "ark").write_bytes(content)
    tracemalloc.start()
    with pytest.raises(AsrdnnError, match=message):
        read(tmp_path / "ark")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


@pytest.mark.parametrize(
    ("cut", "limit", "message"), [(None, 1000, "past the limit"), (-9, 9000, "ended before")]
)
def test_gzip_that_is_too_large_or_cut_off(tmp_path, cut, limit, message):
    (tmp_path / "a.gz").write_bytes(gzip.compress(bytes(5000))[:cut])
    with pytest.raises(AsrdnnError, match=message):
        read_bytes(tmp_path / "a.gz", limit)
