"""Each reader that the project wrote gives the right value, or the product's own error."""

import random
import string

import numpy as np
import pytest
from annotated import textgrid
from hypothesis import given, settings
from hypothesis import strategies as st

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
from asrdnn.transcripts.formats import read_document

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
TOKENS = st.text(string.ascii_lowercase + "éɪ語_-", min_size=1, max_size=5)
VALID = [
    (read_document, b"0 100 h#\n100 250 aa\n"),
    (read_document, b"#\n0.1 125 pau\n0.25 125 aa\n"),
    (read_document, b"A\tAnn\t0.5\t1\tshe\nB\tBob\t1\t2\thad\n"),
    (read_document, b"[0:01.5] ANN: she\nBob (0:02): had\n[3.0s -> 4.0s] it\n"),
    (read_document, b"WEBVTT\n\n0:01.0 --> 0:02.0\n<v A>she\n\n2\n0:01.5 --> 0:03.0\n<c>had\n"),
    (read_document, textgrid({"a": [(1, 2, "she")]}).encode()),
    (
        read_document,
        b'<ANNOTATION_DOCUMENT><TIME_ORDER><TIME_SLOT TIME_SLOT_ID="1" TIME_VALUE="5"/>'
        b'</TIME_ORDER><TIER TIER_ID="a"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="1" '
        b'TIME_SLOT_REF1="1" TIME_SLOT_REF2="1"/></ANNOTATION></TIER></ANNOTATION_DOCUMENT>',
    ),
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


def damaged(content, seed):
    dice = random.Random(seed)
    for _ in range(dice.randint(1, 3)):
        marks = bytes(dice.choices(b"0123456789 \t\n-.:[]{}&*#e", k=dice.randint(0, 12)))
        junk = dice.choice([dice.randbytes(dice.randint(0, 4)), marks, marks[:1]])
        at = dice.randint(0, len(content))
        content = content[:at] + junk + content[at + dice.choice([0, 1, 4, 9999]) :]
    return content


def refusals(read, path, content):
    """How many damaged copies get the product's own error. Any other error fails the test."""
    refused = 0
    for seed in range(120):
        path.write_bytes(damaged(content, seed))
        try:
            read(path)
        except AsrdnnError:
            refused += 1
    return refused


@pytest.mark.parametrize(("read", "content"), VALID, ids=[read.__name__ for read, _ in VALID])
def test_a_damaged_file_raises_nothing_else(path, read, content):
    path.write_bytes(content)
    assert read(path)
    assert refusals(read, path, content) > 0


def test_a_damaged_binary_model_raises_nothing_else(path, reference):
    content = (reference / "mono" / "final.mdl").read_bytes()[:3000]
    assert refusals(read_transition_model, path, content) > 0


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
    path = path.with_suffix(".PHN")
    path.write_text("\r\n".join("{}\t{} {}".format(*label) for label in labels))
    assert read_document(path).intervals == labels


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
