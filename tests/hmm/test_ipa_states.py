import numpy as np
import pytest

from asrdnn.alignment.forced import align
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.hmm.ipa_states import heard_as, ipa_inventory, letters, mixed
from asrdnn.model.description import Description
from asrdnn.model.ready import model_folder

MODEL = Description.read(model_folder("english")).inventory
CHART = (
    "pbtdʈɖcɟkɡqɢʔmɱnɳɲŋɴʙrʀⱱɾɽɸβfvθðszʃʒʂʐçʝxɣχʁħʕhɦɬɮʋɹɻjɰlɭʎʟ"
    "ʘǀǃǂǁɓɗʄɠʛʍwɥʜʢʡɕʑɺɧiyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒ"
)


def nearest(segment):
    """The phone that has the largest share in each state. English's own diphthongs win a tie."""
    return [max(reversed(state), key=state.get)[0] for state in heard_as(segment)]


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ("ˈaː˧˥", "a"),
        ("ẽ́", "e"),
        ("ə5", "ə"),
        ("kʷʼː", "k"),
        ("k'", "k"),
        ("t̪ʰ", "t"),
        ("t͡ʃʰ", "tʃ"),
        ("t͜ʃ", "tʃ"),
        ("ʧ", "tʃ"),
        ("č", "tʃ"),
        ("ç", "ç"),
        ("c\u0327ʲ", "ç"),
        ("ᵑɡ", "ŋɡ"),
        ("ˈⁿdz", "ndz"),
        ("dⁿ", "d"),
        ("ᵑǃ", "ŋǃ"),
        ("ɐ̃w̃", "ɐw"),
        ("ə˞", "ɚ"),
        ("ʲ", "j"),
        ("˥˩", ""),
        ("ː", ""),
    ],
)
def test_marks_are_left_out_of_a_segments_letters(segment, expected):
    assert letters(segment) == expected


def test_a_complex_segment_passes_through_its_parts():
    assert nearest("t͡s") == ["t", "t", "s", "s"]
    assert nearest("ᵐb") == ["m", "m", "b", "b"]
    assert nearest("iau") == ["iy", "iy", "aa", "uw", "uw"]
    assert all(state["ch", n] == 1 for state, n in zip(heard_as("tɕ"), (0, 1, 1, 2), strict=True))


def test_every_letter_of_the_chart_has_three_states_and_none_is_silence():
    inventory, shares = ipa_inventory(MODEL, CHART)
    assert {len(inventory.states[letter]) for letter in CHART} == {3}
    assert (shares.max(0) == 1).all()
    assert shares[MODEL.states["sil"]].sum() == 3


def test_a_segment_without_a_letter_is_refused():
    with pytest.raises(AsrdnnError, match="no letter of the IPA"):
        ipa_inventory(MODEL, ["a", "˥"])


def test_a_word_is_aligned_though_the_model_hears_other_phones_of_the_same_manner():
    heard = ["sil", "ng", "ae", "k", "sh", "ih", "sil"]
    states = np.repeat([state for phone in heard for state in MODEL.states[phone]], 4)
    log_posteriors = np.where(np.arange(MODEL.size) == states[:, None], 0, -200).astype("f4")
    word = ["m", "oː", "t͡s", "y"]
    inventory, shares = ipa_inventory(MODEL, word)
    found = align(inventory, [[word]], mixed(log_posteriors, shares), True, STANDARD_FRAMING)
    assert np.flatnonzero(found.labels >= 0).tolist() == [0, 12, 24, 36, 60, 72]
