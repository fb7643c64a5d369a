import made
import numpy as np

from asrdnn.alignment.flat_start import train_mixtures
from asrdnn.alignment.forced import align
from asrdnn.features.cmvn import accumulate, normalise
from asrdnn.features.filterbank import cepstra_with_deltas
from asrdnn.features.framing import Framing
from asrdnn.folders.alignment_folder import read_inventory
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.tables import read_token_table


def test_a_flat_start_on_one_long_recording_finds_the_true_phones(timit, caplog):
    features, inventory = (
        FeatureSet.open(timit.feats / "train"),
        read_inventory(timit.ali / "train"),
    )
    text, states = read_token_table(timit.data / "train" / "text"), made.alignments(timit)
    words = [[[phone]] for key in features.keys for phone in text[key]]
    cepstra = np.vstack([cepstra_with_deltas(each) for each in features.statics()])
    cepstra = normalise(cepstra, accumulate(cepstra))
    mixtures = train_mixtures(inventory, {"joined": words}, lambda _: cepstra, False)
    found = align(inventory, words, mixtures.log_likelihoods(cepstra), False, Framing())
    truth = np.concatenate([states[key] for key in features.keys])
    assert (found.states // 3 == truth // 3).mean() > 0.65
    assert "cut 1 long recording" in caplog.text


def test_mixtures_of_one_state_a_phone_learn_past_spn_and_survive_saving(tmp_path):
    random, inventory = np.random.default_rng(0), Inventory.left_to_right(["sil", *"abc"], "sil", 1)
    centres = np.array([[-2, 0, 0], [1, 1, 0], [1, -1, 0], [1, 0, 1.5], [1, 0, -1.5]])
    said = {str(n): [0, *random.permutation([1, 2, 3, 4]), 0] for n in range(30)}
    truth = {key: np.repeat(own, random.integers(4, 9, 6)) for key, own in said.items()}
    frames = {k: centres[own] + random.normal(0, 0.2, (len(own), 3)) for k, own in truth.items()}
    words = {k: [[[[*inventory.phones, "spn"][n]]] for n in own[1:-1]] for k, own in said.items()}
    trained = train_mixtures(inventory, words, frames.get, True, Framing(320))
    trained.save(tmp_path / "mixtures")
    mixtures = Mixtures.load(tmp_path / "mixtures")
    for key, states in truth.items():
        scores = mixtures.log_likelihoods(frames[key])
        assert scores.shape == (len(states), 4)
        np.testing.assert_equal(scores.argmax(1)[states < 4], states[states < 4])
