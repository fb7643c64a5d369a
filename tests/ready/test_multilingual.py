import numpy as np
from praatio import textgrid

from asrdnn import Recognizer
from asrdnn.model.description import Description
from asrdnn.model.ready import model_folder


def test_it_is_small_and_has_the_states_of_english():
    folder = model_folder("multilingual")
    assert sum(path.stat().st_size for path in folder.iterdir()) < 5_000_000
    own = Description.read(folder)
    assert own.encoder.source.revision
    assert own.inventory == Description.read(model_folder("english")).inventory


def test_phone_times_of_real_words_in_bemba(downloaded, test_data, tmp_path):
    downloaded(Description.read(model_folder("multilingual")).encoder.source.name)
    recognizer, misses = Recognizer.load("multilingual"), []
    for path in sorted((test_data / "corpora" / "voxangeles" / "bem").glob("*.TextGrid"))[:6]:
        truth = textgrid.openTextgrid(path, False).getTier("phones").entries
        lexicon = tmp_path / f"{path.stem}.txt"
        lexicon.write_text(f"word\t{' '.join(each.label for each in truth)}\n", "utf-8")
        found = recognizer.align(path.with_suffix(".flac"), "word", lexicon=lexicon).phones
        spoken = [each for each in found if each.label != "sil"]
        misses += [a.start - b.start for a, b in zip(spoken, truth, strict=True)]
    assert np.abs(misses).mean() < 0.015
