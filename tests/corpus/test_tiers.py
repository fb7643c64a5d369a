"""Long recordings with Praat's TextGrids or ELAN's files."""

import re
from pathlib import Path

import made
import numpy as np
import pytest
from annotated import AUDIO, LEXICON, recordings, textgrid, three_sets
from pympi.Elan import Eaf

from asrdnn.errors import AsrdnnError
from asrdnn.folders.data import DataDir
from asrdnn.transcripts.formats import read_document

SENTENCES = [(0.2, 1.2, "She had."), (1.8, 2.8, 'He "shed".')]
SAID = ["sh iy hh ae d", "hh iy sh eh d"]
WORDS = [(0.5, 0.7, "she"), (0.7, 1.0, "had")]
PHONES = [(0.5, 0.6, "ʃ"), (0.6, 0.7, "i"), (0.7, 0.8, "h"), (0.8, 0.9, "æ"), (0.9, 1.0, "d")]


def grids(tiers, seconds=AUDIO):
    grid = textgrid(tiers, seconds)
    return three_sets(grid, suffix="TextGrid", seconds=seconds) | {"lexicon.txt": LEXICON}


def talk(tiers, audio=AUDIO):
    return {"talk.wav": audio, "talk.TextGrid": textgrid(tiers), "lexicon.txt": LEXICON}


def later(intervals, seconds):
    return [(round(a + seconds, 3), round(b + seconds, 3), label) for a, b, label in intervals]


def relabelled(intervals):
    return [(start, end, "elle avait") for start, end, _ in intervals]


@pytest.mark.parametrize(
    "tiers",
    [
        {"speech": SENTENCES},
        {"Mary": SENTENCES, "John": []},
        {"Free translation": relabelled(SENTENCES), "Ann": SENTENCES, "notes": [(1, 2, "a door")]},
        {"French": relabelled(SENTENCES), "transcription": SENTENCES},
        {"Ann": SENTENCES, "ToBI": [(0.5, 0.6, "L+H*")], "KAN": relabelled(SENTENCES)},
        {"speech": SENTENCES, "notes": [(0, 3, 'item [3] "IntervalTier" ! xmin = 2')]},
        {"speech": [(0, 0.2, "<p:>"), *SENTENCES, (1.2, 1.8, "sil")]},
    ],
)
def test_each_labelled_interval_is_an_utterance_of_the_folders_speaker(prepare, tiers):
    data = prepare(grids(tiers))
    assert (data.said(), data.spans()) == (SAID, [(0.2, 1.2), (1.8, 2.8)])
    assert data.speakers("train") == ["ann"]


@pytest.mark.parametrize(
    "tiers",
    [
        {"mine own": SENTENCES, "theirs": relabelled(SENTENCES)},
        {"text": SENTENCES, "mine own": SENTENCES, "transcript": relabelled(SENTENCES)},
        {"speech": [(1.3, 1.6, "a door")], "mine own": SENTENCES},
        {"Bob's speech": [(1.3, 1.6, "he")], "mine own": SENTENCES},
    ],
)
def test_where_no_tier_is_evident_the_tiers_are_listed_and_a_setting_chooses(prepare, tiers):
    with pytest.raises(AsrdnnError, match=r'data\.tiers.*"mine own" \(2 labelled, such as "She'):
        prepare(grids(tiers))
    assert prepare({}, "data.tiers=Mine own").said() == SAID
    with pytest.raises(AsrdnnError, match="no tier with labels has that name"):
        prepare({}, "data.tiers=mine")


@pytest.mark.parametrize("name", ["MB", "Tobi", "Bell", "kan", "Tone"])
@pytest.mark.parametrize("form", ["{}", "{} - words", "tx@{}", "{}_transcription"])
def test_a_tier_for_each_speaker(prepare, form, name):
    tiers = {form.format(name): [(0, 1.9, "she")], form.format("Mary Ann"): [(1.5, 3, "he")]}
    data = prepare(talk(tiers), whole=True)
    said = {data.table("test", "utt2spk")[key]: text for key, text in data.table("test").items()}
    assert said == {name: "sh iy", "Mary_Ann": "hh iy"}


def test_in_one_folder_a_files_only_tier_names_its_speaker(prepare):
    texts = {f"u{n}": textgrid({name: SENTENCES}) for n, name in enumerate("abcabc")}
    data = prepare(recordings(texts, "TextGrid"))
    assert sorted(s for name in data.sets for s in data.speakers(name)) == ["a", "b", "c"]


def test_tiers_named_after_their_files_are_not_speakers(prepare):
    texts = {name: textgrid({name: SENTENCES}) for name in ("monday", "tuesday", "friday")}
    data = prepare(recordings(texts, "TextGrid"))
    assert data.speakers("test") == data.speakers("train") == ["mine"]
    assert "from recordings that were trained on" in data.read("test/caveats.txt")


@pytest.mark.parametrize(("gains", "channels"), [((0.1, 1), [1, 0]), ((1, 0.1), [0, 1])])
def test_each_speaker_is_taken_from_the_channel_of_their_microphone(prepare, gains, channels):
    voice = np.random.default_rng(0).normal(0, 0.1, (24000, 1))
    audio = np.concatenate([voice * gains, voice * gains[::-1]])
    data = prepare(talk({"ann": [(0, 1.4, "she")], "bob": [(1.6, 3, "he")]}, audio), whole=True)
    assert [channel for *_, channel in data.spans("test")] == channels


def test_speakers_who_talk_at_once_have_the_channels_in_the_order_of_their_tiers(prepare):
    audio = np.random.default_rng(0).normal(0, 0.1, (48000, 2))
    data = prepare(talk({"bob": [(0, 3, "she")], "ann": [(0.5, 2, "he")]}, audio), whole=True)
    assert data.spans("test") == [(0.5, 2, 1), (0, 3, 0)]


@pytest.mark.parametrize("names", [("words", "phones"), ("ORT-MAU", "MAU"), ("1", "2")])
def test_phone_tiers_are_alignments_and_word_tiers_teach_a_lexicon(prepare, tmp_path, names):
    files = grids(dict(zip(names, (WORDS, PHONES), strict=True)))
    del files["lexicon.txt"]
    data = prepare(files)
    assert (data.table("train"), data.times()) == ({"ann-u0": "ʃ i h æ d"}, PHONES)
    assert data.read("lang/lexicon.txt").endswith("them\nhad\t1\th æ d\nshe\t1\tʃ i\n")


def test_labelled_pauses_are_marked_although_there_are_words(prepare):
    data = prepare(grids({"words": WORDS, "phones": [(0, 0.5, "sp"), *PHONES]}))
    assert data.said() == ["sil ʃ i h æ d sil"]
    assert DataDir(data.folder / "train").marks_silence


def test_a_setting_names_a_phone_tier_or_leaves_it_out(prepare):
    slow = [(0, 1, "ʃ"), (1, 3, "i")]
    assert prepare(grids({"x": slow}), "data.phone_tiers=x").times() == slow
    data = prepare(grids({"words": WORDS, "phones": PHONES}), "data.tiers=words")
    assert (data.said(), data.times()) == (SAID[:1], [])


def test_a_long_recording_is_cut_at_its_pauses_and_its_phones_keep_their_times(prepare):
    data = prepare(grids({"phones": [*PHONES, (1, 50, "sp"), *later(PHONES, 49.5)]}, 51.0))
    assert data.spans() == [(0.3, 1.2), (49.8, 50.7)]
    assert data.times() == 2 * later(PHONES, -0.3)


def test_phones_are_timed_from_the_start_of_their_sentence(prepare):
    data = prepare(grids({"sentence": [(0.4, 1.1, "She had.")], "phones": PHONES}))
    assert (data.spans(), data.times()) == ([(0.4, 1.1)], later(PHONES, -0.4))


@pytest.mark.parametrize("remark", ["a door slams", "much traffic outside, and a dog that barks"])
def test_a_tier_of_remarks_never_stands_in_for_the_words(prepare, caplog, remark):
    assert prepare(grids({"word": WORDS, "Room": [(0, 3, remark)]})).said() == SAID[:1]
    assert 'tiers not used (data.tiers chooses): "Room"' in caplog.text
    with pytest.raises(AsrdnnError, match=r"choose with data\.tiers"):
        prepare(grids({"word": WORDS, "Room": [(0, 2, "."), (2, 2.5, remark), (2.5, 3, ".")]}))


def test_two_tiers_of_one_name_are_joined_unless_they_label_the_same_speech(prepare):
    def files(second):
        grid = textgrid({"Ann": SENTENCES[:1], "second": second}).replace("second", "Ann")
        return three_sets(grid, suffix="TextGrid") | {"lexicon.txt": LEXICON}

    assert prepare(files(SENTENCES[1:])).said() == SAID
    with pytest.raises(AsrdnnError, match='two tiers are called "Ann"; rename one'):
        prepare(files(relabelled(SENTENCES[:1])))


def test_a_few_labelled_phones_are_not_a_transcript(prepare):
    data = prepare(grids({"words": WORDS, "phones": PHONES[3:4]}))
    assert (data.said(), data.times()) == (SAID[:1], [])


def test_a_text_beside_a_textgrid_wins_unless_tiers_are_named(prepare, caplog):
    assert prepare(grids({"speech": SENTENCES}) | three_sets("he")).said() == ["hh iy"]
    assert re.search(r"not used: 1 transcript .*data.tiers.*u0.TextGrid", caplog.text)
    assert prepare({}, "data.tiers=*").said() == SAID


def test_an_extracted_part_counts_from_its_own_start(prepare):
    grid = textgrid({"speech": later(SENTENCES, 60)}, 63, start=60)
    assert prepare(three_sets(grid, suffix="TextGrid")).spans() == [(0.2, 1.2), (1.8, 2.8)]


GRID = textgrid({"speech": SENTENCES})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GRID[: GRID.index("intervals [4]")], "cut off before its last interval"),
        (GRID[:-20], "not a whole TextGrid"),
        ("She had.", "not a whole TextGrid"),
        (GRID.replace("She", "Él").encode("latin-1"), "save it as UTF-8"),
        (textgrid({"speech": []}), "no interval has a label"),
        (textgrid({"speech": [(1, 9, "she")]}, 9), "cut off at 3.00 s, before .* ends at 9.00 s"),
    ],
    ids=range(6),
)
def test_a_faulty_textgrid_is_refused(prepare, content, message):
    with pytest.raises(AsrdnnError, match=message):
        prepare(three_sets(GRID, content, suffix="TextGrid"))


PRAAT_SCRIPT = '''
Create TextGrid: 0, 3, "ŋaŋa bell", "bell"
Insert point: 2, 1, "ding"
for i to 3
    Insert boundary: 1, if i = 1 then 0.00005 else i - 0.5 fi
endfor
Set interval text: 1, 2, "t͡ʃiː ""ʔa"""
Set interval text: 1, 4, "мать" + newline$ + "ɲĩ"
Save as text file: "long.TextGrid"
Save as short text file: "short.TextGrid"
Save as binary file: "binary.TextGrid"
'''


def test_what_praat_itself_saves(program, tmp_path):
    (tmp_path / "make.praat").write_text(PRAAT_SCRIPT, "utf-8")
    made.run([program("praat"), "--no-pref-files", "--run", tmp_path / "make.praat"])
    for path in (tmp_path / "long.TextGrid", tmp_path / "short.TextGrid"):
        assert "t͡ʃiː" in path.read_text("utf-16")
        tier, bell = read_document(path).tiers
        assert (bell.points, bell.intervals) == (True, [(1, 1, "ding")])
        assert tier.name == "ŋaŋa"
        assert tier.intervals == [(0.00005, 1.5, 't͡ʃiː "ʔa"'), (2.5, 3, "мать ɲĩ")]
    with pytest.raises(AsrdnnError, match="Save as text file"):
        read_document(tmp_path / "binary.TextGrid")


@pytest.fixture
def elan(prepare, tmp_path):
    """An ELAN document for `talk.wav`, and stage 0 on it."""
    document = Eaf()
    document.add_linguistic_type("same", "Symbolic_Association", False)
    document.add_linguistic_type("parts", "Symbolic_Subdivision", False)

    def run(name="talk"):
        document.to_file(str(tmp_path / "saved.eaf"))
        files = {f"{name}.eaf": (tmp_path / "saved.eaf").read_bytes(), f"{name}.pfsx": "<a/>"}
        return prepare(files | {"talk.wav": AUDIO, "lexicon.txt": LEXICON}, whole=True)

    return document, run


def test_toolboxs_tiers_in_elan(elan):
    document, run = elan
    for who, (start, end, text) in zip(("Ann", "Bob"), SENTENCES, strict=True):
        document.add_tier(f"ref@{who}")
        document.add_annotation(f"ref@{who}", int(1000 * start), int(1000 * end), "story.001")
        for layer, label in (("tx", text), ("ft", "elle avait"), ("word", "x y")):
            document.add_tier(f"{layer}@{who}", "same", f"ref@{who}")
            document.add_ref_annotation(f"{layer}@{who}", f"ref@{who}", int(1000 * end) - 1, label)
    data = run()
    assert (data.said("test"), data.speakers("test")) == (SAID, ["Ann", "Bob"])
    assert data.spans("test") == [(0.2, 1.2), (1.8, 2.8)]


def test_elans_participant_time_origin_and_name_for_its_recording(elan):
    document, run = elan
    document.add_linked_file("file:///C:/My%20files/talk.wav", None, "audio/x-wav", 500)
    document.add_tier("anything", part="Ann B")
    document.add_annotation("anything", 0, 1000, "she")
    document.add_tier("Spanish", "same", "anything")
    document.add_ref_annotation("Spanish", "anything", 500, "ella")
    data = run("talk, second pass")
    assert (data.speakers("test"), data.said("test")) == (["Ann_B"], ["sh iy"])
    assert data.spans("test") == [(0.5, 1.5)]


def test_elans_words_without_times_are_joined_in_order(elan, tmp_path):
    document, _ = elan
    for start, end, label in ((0, 500, "she"), (500, 900, "had")):
        document.add_annotation("default", start, end, label)
    (first, (_, middle, *_)), (second, (_, end, *_)) = document.tiers["default"][0].items()
    document.timeslots[middle] = None
    document.tiers["default"][0][second] = (middle, end, "had", None)
    document.add_tier("parts", "parts", "default")
    document.tiers["parts"][1].update(a8=(first, "e", "a9", None), a9=(first, "sh", None, None))
    document.tiers["parts"][1].update(a7=(second, "had", None, None))
    document.to_file(str(tmp_path / "a.eaf"))
    found = [tier.intervals for tier in read_document(tmp_path / "a.eaf").tiers]
    assert found == [[(0, 0.9, "she had")], [(0, 0.9, "sh e had")]]


def test_a_damaged_elan_file_is_refused(prepare):
    with pytest.raises(AsrdnnError, match="not a whole ELAN file"):
        prepare(three_sets("<ANNOTATION_DOCUMENT>", suffix="eaf"))


def saved(document, tmp_path):
    document.to_file(str(tmp_path / "saved.eaf"))
    return (tmp_path / "saved.eaf").read_text("utf-8")


def test_elan_with_a_bare_licence_and_no_schema(elan, tmp_path):
    document, _ = elan
    document.add_annotation("default", 0, 900, "she")
    text = re.sub(r' (xsi|xmlns):\w+="[^"]*"', "", saved(document, tmp_path))
    (tmp_path / "a.eaf").write_text(text.replace("<HEADER", "<LICENSE>free</LICENSE><HEADER"))
    assert read_document(tmp_path / "a.eaf").tiers[0].intervals == [(0, 0.9, "she")]


def test_a_renamed_wav_takes_the_offset_of_the_one_linked_wav(elan, caplog):
    document, run = elan
    document.add_linked_file("file:///C:/camera.mp4", None, "video/mp4")
    document.add_linked_file("file:///C:/REC1.wav", None, "audio/x-wav", 2000)
    document.add_annotation("default", 0, 900, "she")
    assert run().spans("test") == [(2, 2.9)]
    assert "talk.wav is taken for REC1.wav" in caplog.text
    document.add_linked_file("file:///C:/REC2.wav", None, "audio/x-wav", 1000)
    with pytest.raises(AsrdnnError, match=r"REC1\.wav and REC2\.wav, which start at different"):
        run()


@pytest.mark.parametrize(
    ("name", "sounds"), [("talk", "bob ann"), ("ann", "bob ann"), ("talk", "mic1 mic2")]
)
def test_elan_with_a_recording_for_each_speaker(elan, prepare, tmp_path, name, sounds):
    document, _ = elan
    voice, files = np.random.default_rng(0).normal(0, 0.1, 24000), {"lexicon.txt": LEXICON}
    for sound, gains in zip(sounds.split(), [(0.1, 1), (1, 0.1)], strict=True):
        files[f"{sound}.wav"] = np.concatenate([gain * voice for gain in gains])
        document.add_linked_file(f"file:///C:/{sound}.wav", None, "audio/x-wav")
    for who, (start, end, text) in zip(("Ann", "Bob"), SENTENCES, strict=True):
        document.add_tier(who)
        document.add_annotation(who, int(1000 * start), int(1000 * end), text)
    data = prepare(files | {f"{name}.eaf": saved(document, tmp_path)}, whole=True)
    assert (data.said("test"), data.speakers("test")) == (SAID, ["Ann", "Bob"])
    heard = [Path(path).stem for path in data.table("test", "wav.scp").values()]
    assert heard == sounds.split()[::-1]


def test_speaker_1_is_somebody_else_in_each_file(prepare):
    grid = textgrid({f"Speaker {n + 1}": [(n, n + 0.9, "she")] for n in range(3)})
    data = prepare(recordings(dict.fromkeys("abc", grid), "TextGrid"))
    assert "speakers unknown" in data.read("test/caveats.txt")
