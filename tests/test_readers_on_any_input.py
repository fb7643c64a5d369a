"""Each reader that the project wrote gives the right value, or the product's own error."""

import string
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrdnn.corpus.timit import read_labels
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.config import load_config
from asrdnn.kaldi.archives import read_int_vectors, read_matrices, write_archive
from asrdnn.kaldi.model import read_transition_model
from asrdnn.kaldi.tables import format_table, read_table, read_token_table
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lm.arpa import read_arpa
from asrdnn.phones import timit_phones
from asrdnn.transcripts.ctm import read_ctm

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)
TOKENS = st.text(string.ascii_lowercase + "éɪ語_-", min_size=1, max_size=5)
VALID = [
    (read_labels, b"0 100 h#\n100 250 aa\n"),
    (read_table, b"a one\nb two three\n"),
    (read_lexicon, b"a\t0.5\tAH0\nb(2) B IY1 # c\n"),
    (read_ctm, b"u 1 0.00 0.10 sil\nu 1 0.10 0.25 aa 0.9\n"),
    (read_arpa, b"\\data\\\n\\1-grams:\n-1 a -0.5\n-1 </s>\n\\2-grams:\n-0.1 a a\n\\end\\\n"),
    (read_int_vectors, b"a 1 2\nb \0B\4\1\0\0\0\4\7\0\0\0"),
    (
        read_matrices,
        b"a [\n 1 2 ]\nb \0BFM \4\1\0\0\0\4\1\0\0\0\0\0\x80?c \0BCM "
        + bytes(8)
        + b"\1\0\0\0" * 2
        + bytes(9),
    ),
    (
        read_transition_model,
        b"<ForPhones> 1 </ForPhones> <State> 0 <Transition> 0 1 <Triples> 1 1 0 0 <LogProbs>",
    ),
    (load_config, b"extends: small\nseed: 2\nmodel: {units: 8}\ndecode:\n  lm_weights: [1, 2]\n"),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("readers") / "file"


def damaged(data, content):
    junk = st.binary(max_size=4) | st.text("0123456789 \t\n-.:[]{}&*#e", max_size=12).map(
        str.encode
    )
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content = (
            content[:at]
            + data.draw(junk)
            + content[at + data.draw(st.sampled_from([0, 1, 4, 9999])) :]
        )
    return content


@pytest.mark.parametrize(("read", "content"), VALID, ids=[read.__name__ for read, _ in VALID])
@seeded
@given(data=st.data())
def test_a_damaged_file_raises_nothing_else(path, read, content, data):
    path.write_bytes(content)
    assert read(path)
    path.write_bytes(damaged(data, content))
    with suppress(AsrdnnError):
        assert read(path) is not None


@seeded
@given(data=st.data())
def test_a_damaged_binary_model_raises_nothing_else(path, reference, data):
    path.write_bytes(damaged(data, (reference / "mono" / "final.mdl").read_bytes()[:3000]))
    with suppress(AsrdnnError):
        assert read_transition_model(path).pdfs > 0


@seeded
@given(
    st.dictionaries(TOKENS, st.lists(TOKENS)),
    st.sampled_from(["\n", "\r\n", " \n\n"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_a_table_survives_any_editor(path, table, newline, mark):
    path.write_bytes((mark + format_table(table).replace("\n", newline)).encode())
    assert read_token_table(path) == table


@seeded
@given(st.dictionaries(TOKENS, st.lists(st.integers(-(2**31), 2**31 - 1))))
def test_vectors_come_back(path, vectors):
    write_archive(path, ((key, np.array(values, np.int64)) for key, values in vectors.items()))
    assert {key: values.tolist() for key, values in read_int_vectors(path).items()} == vectors


@seeded
@given(st.lists(st.tuples(st.integers(1, 9999), st.sampled_from(timit_phones())), min_size=1))
def test_labels_come_back(path, phones):
    ends = np.cumsum([length for length, _ in phones]).tolist()
    labels = [(end - length, end, phone) for end, (length, phone) in zip(ends, phones, strict=True)]
    path.write_text("\r\n".join("{}\t{} {}".format(*label) for label in labels))
    assert read_labels(path) == labels


@seeded
@given(
    st.dictionaries(
        TOKENS, st.lists(TOKENS | st.sampled_from(["1", ".5", "#"]), min_size=1), min_size=1
    )
)
def test_a_lexicon_that_we_wrote_comes_back(path, words):
    lexicon = Lexicon({word: [phones] for word, phones in words.items()})
    path.write_text(lexicon.text(), "utf-8")
    assert read_lexicon(path) == lexicon
