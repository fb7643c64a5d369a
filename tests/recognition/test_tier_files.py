"""Long recordings with a TextGrid or an ELAN file: aligned, and given back with more tiers."""

from xml.etree import ElementTree

import made
import numpy as np
import pytest
import soundfile
from praatio import textgrid
from pympi.Elan import Eaf

from asrdnn import AsrdnnError
from asrdnn.transcripts.formats import read_document

ANN, ANN_LABELS, ANN_SAMPLES = made.speak(77)
BOB, BOB_LABELS, BOB_SAMPLES = made.speak(78)
TURNS = {
    "Ann": (0.5, 0.5 + len(ANN_SAMPLES) / 16000, " ".join(ANN)),
    "Bob": (1.0, 1.0 + len(BOB_SAMPLES) / 16000, " ".join(BOB)),
}
FIRST_WORDS = {"Ann": 0.5 + ANN_LABELS[1][0] / 16000, "Bob": 1 + BOB_LABELS[1][0] / 16000}
NOTE = 'she said "ʃ" <&>'


@pytest.fixture
def talk(tmp_path):
    """Two people who speak at once, each on a channel."""
    stereo = np.zeros((4 * 16000, 2), np.int16)
    stereo[8000 : 8000 + len(ANN_SAMPLES), 0] = ANN_SAMPLES
    stereo[16000 : 16000 + len(BOB_SAMPLES), 1] = BOB_SAMPLES
    soundfile.write(tmp_path / "talk.wav", stereo, 16000)
    return tmp_path / "talk.wav"


def save_grid(path, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        kind = textgrid.PointTier if len(entries[0]) == 2 else textgrid.IntervalTier
        grid.addTier(kind(name, entries, 0, 4))
    grid.save(str(path), form, True)
    return path


def conversation(talk, form="long_textgrid"):
    tiers = {name: [turn] for name, turn in TURNS.items()}
    tiers |= {"notes": [(3.5, 3.9, NOTE)], "tones": [(1.25, "H*")]}
    return save_grid(talk.with_suffix(".TextGrid"), tiers, form), tiers


def tiers_of(path):
    grid = textgrid.openTextgrid(str(path), False)
    return {tier.name: list(map(tuple, tier.entries)) for tier in grid.tiers}


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_each_speaker_gets_words_and_phones_after_the_users_tiers(command, talk, tmp_path, form):
    _, own = conversation(talk, form)
    command("align", talk.parent, "--out", tmp_path / "out")
    found = tiers_of(tmp_path / "out/talk.TextGrid")
    assert dict(list(found.items())[:4]) == own
    assert list(found)[4:] == ["Ann - words", "Ann - phones", "Bob - words", "Bob - phones"]
    for name, (*_, text) in TURNS.items():
        assert [label for *_, label in found[f"{name} - words"]] == text.split()
        assert found[f"{name} - words"][0][0] == pytest.approx(FIRST_WORDS[name], abs=0.025)


def test_from_python_the_speakers_come_apart_and_together(aligner, talk):
    found = aligner.align(talk, conversation(talk)[0])
    assert [word.label for word in found.speakers["Bob"].words] == BOB
    assert len(found.words) == 6
    assert found.warnings[-1].startswith('tiers not aligned: "notes"; --tier')
    assert sorted(found.words, key=lambda word: word.start) == list(found.words)


@pytest.fixture
def ann(tmp_path):
    samples = np.zeros(4 * 16000, np.int16)
    samples[8000 : 8000 + len(ANN_SAMPLES)] = ANN_SAMPLES
    soundfile.write(tmp_path / "ann.wav", samples, 16000)
    return tmp_path / "ann.wav"


def test_an_interval_that_cannot_be_aligned_costs_only_itself(command, ann, tmp_path, caplog):
    grid = save_grid(tmp_path / "a.TextGrid", {"speech": [(0.1, 0.15, "mask"), TURNS["Ann"]]})
    command("align", ann, grid, "--out", tmp_path, status=1)
    assert [label for *_, label in tiers_of(tmp_path / "ann.TextGrid")["words"]] == ANN
    assert '"mask" at 0.10 s was not aligned: 0.05 s of audio is too short' in caplog.text


def test_a_tier_is_chosen_by_name_and_none_is_overwritten(command, ann, tmp_path):
    start, end, _ = TURNS["Ann"]
    tiers = {"x": [(start, end, "eins zwei")], "y": [TURNS["Ann"]]}
    grid = save_grid(tmp_path / "a.TextGrid", tiers)
    command("align", ann, grid, status=1)
    command("align", ann, grid, "--tier", "y", "--out", tmp_path)
    command("align", ann, "--tier", "y", "--out", tmp_path)
    assert list(tiers_of(tmp_path / "ann.TextGrid")) == ["x", "y", "words", "phones"]
    command("align", ann, "--tier", "y", "--phones", "ipa", "--out", tmp_path)
    found = tiers_of(tmp_path / "ann.TextGrid")
    assert list(found) == ["x", "y", "words", "phones", "phones 2"]
    assert [label for *_, label in found["words"]] == ANN
    assert not list(tmp_path.glob("*~"))


def test_points_and_their_quotes_survive_every_pass_and_a_change_of_format(command, ann, tmp_path):
    points = [(1.25, 'a "rise"'), (1.255, "L%")]
    path = save_grid(tmp_path / "a.TextGrid", {"speech": [TURNS["Ann"]], "bell": points})
    path.write_text(path.read_text().replace("number =", "time ="))
    for number, form in enumerate(["TextGrid", "eaf", "TextGrid"]):
        command("align", ann, path, "--format", form.lower(), "--out", tmp_path / str(number))
        path = tmp_path / str(number) / f"ann.{form}"
    assert [(start, mark) for start, _, mark in read_document(path).tiers[1].intervals] == points
    assert 'mark = "a ""rise"""' in path.read_text()
    assert Eaf(tmp_path / "1/ann.eaf").get_annotation_data_for_tier("bell")[1] == (1255, 1265, "L%")


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("talk.vtt", "WEBVTT\n\n", "00:{1:06.3f} --> 00:{2:06.3f}\n<v {0}>{3}\n\n"),
        ("talk.txt", "", "{0[0]}\t{0}\t{1}\t{2}\t{3}\n"),
    ],
)
def test_cues_and_faves_rows_are_the_speakers_intervals(command, talk, tmp_path, name, head, row):
    rows = (row.format(who, *turn) for who, turn in TURNS.items())
    (tmp_path / name).write_text(head + "".join(rows))
    command("align", talk, "--out", tmp_path / "out")
    found = tiers_of(tmp_path / "out/talk.TextGrid")
    for who, (start, _, text) in TURNS.items():
        assert [label for *_, label in found[f"{who} - words"]] == text.split()
        assert found[f"{who} - phones"][0][0] == start


def test_a_tier_of_phones_is_aligned_again(aligner, ann, tmp_path):
    rough = [(0.5 + a / 16000, 0.5 + b / 16000, phone) for a, b, phone in ANN_LABELS]
    found = aligner.align(ann, save_grid(tmp_path / "a.TextGrid", {"phones": rough}))
    assert found.text.replace("h#", "").split() == [phone for *_, phone in ANN_LABELS[1:-1]]


def test_a_part_that_praat_extracted_keeps_its_times(command, ann, tmp_path):
    start, end, text = TURNS["Ann"]
    said = (start + 10, end + 10, text.replace(" ", "\n", 1))
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("text", [said], 10, 14))
    grid.save(str(ann.with_suffix(".TextGrid")), "long_textgrid", True)
    command("align", ann, "--out", tmp_path / "out")
    found = tiers_of(tmp_path / "out/ann.TextGrid")
    assert found["text"] == [said]
    assert found["words"][0][0] == pytest.approx(10 + FIRST_WORDS["Ann"], abs=0.025)


def test_audacitys_labels_are_utterances(aligner, ann, tmp_path):
    (tmp_path / "a.txt").write_text("{:.6f}\t{:.6f}\t{}\n".format(*TURNS["Ann"]))
    found = aligner.align(ann, tmp_path / "a.txt")
    assert (found.phones[0].start, [word.label for word in found.words]) == (0.5, ANN)


def test_an_elan_file_keeps_all_that_it_had_and_its_time_origin(command, talk, tmp_path):
    document = Eaf()
    document.add_linked_file(f"file://{talk}", "./talk.wav", time_origin="200")
    document.add_linguistic_type("free", "Symbolic_Association", False)
    for name, (start, end, text) in TURNS.items():
        document.add_tier(f"tx@{name}", part=name)
        document.add_annotation(f"tx@{name}", int(1000 * start) - 200, int(1000 * end) - 200, text)
    document.add_tier("ft@Ann", "free", "tx@Ann")
    document.add_ref_annotation("ft@Ann", "tx@Ann", 1000, NOTE)
    document.to_file(source := talk.with_suffix(".eaf"))
    source.write_text(
        source.read_text("utf-8").replace("<REF_ANNOTATION ", '<REF_ANNOTATION LANG_REF="en" '),
        "utf-8",
    )
    command("align", talk, "--format", "eaf", "--out", tmp_path / "out")
    before, after = (ElementTree.parse(path) for path in (source, tmp_path / "out/talk.eaf"))
    for old, new in zip(before.iterfind("TIER"), after.iterfind("TIER"), strict=False):
        old.tail = new.tail = None
        assert (
            len(
                {
                    ElementTree.canonicalize(ElementTree.tostring(each), strip_text=True)
                    for each in (old, new)
                }
            )
            == 1
        )
    ids = [each.get("ANNOTATION_ID") or each.get("TIME_SLOT_ID") for each in after.iter()]
    assert len(set(filter(None, ids))) == len(list(filter(None, ids)))
    written = Eaf(tmp_path / "out/talk.eaf")
    assert written.media_descriptors[0]["RELATIVE_MEDIA_URL"] == "./../talk.wav"
    words = sorted(written.get_annotation_data_for_tier("Bob - words"))
    assert [label for *_, label in words] == BOB
    assert words[0][0] == pytest.approx(1000 * FIRST_WORDS["Bob"] - 200, abs=25)
    command("align", talk, "--out", tmp_path / "out")
    assert tiers_of(tmp_path / "out/talk.TextGrid")["ft@Ann"][0][2] == NOTE


def test_a_new_elan_file_links_its_recording_and_is_read_back(command, aligner, talk, tmp_path):
    grid, _ = conversation(talk)
    for _ in range(2):
        command("align", talk, "--format", "eaf", "--out", tmp_path / "out")
    (path,) = (tmp_path / "out").glob("talk*")
    written = Eaf(path)
    assert written.get_annotation_data_for_tier("notes") == [(3500, 3900, NOTE)]
    assert written.media_descriptors[0]["MEDIA_URL"] == f"file://{talk}"
    again = aligner.align(talk, path, tiers=["Ann", "Bob"])
    assert again.text == aligner.align(talk, grid).text
    with pytest.raises(AsrdnnError, match="no tier with labels has that name"):
        aligner.align(talk, path, tiers="Cy")


PRAAT_SCRIPT = """
Read from file: "out/talk.TextGrid"
tiers = Get number of tiers
note$ = Get label of interval: 3, 2
point$ = Get label of point: 4, 1
word$ = Get label of interval: 5, 2
phone$ = Get label of interval: 6, 3
writeFileLine: "seen.txt", tiers, "|", note$, "|", point$, "|", word$, "|", phone$
for tier to 4
    Remove tier: 5
endfor
Save as text file: "long.TextGrid"
Save as short text file: "short.TextGrid"
"""


def test_praat_opens_our_textgrid_and_we_align_what_it_saves(command, talk, tmp_path, program):
    praat = program("praat")
    conversation(talk)
    command("align", talk, "--phones", "ipa", "--out", tmp_path / "out")
    found = tiers_of(tmp_path / "out/talk.TextGrid")
    (tmp_path / "open.praat").write_text(PRAAT_SCRIPT)
    made.run([praat, "--no-pref-files", "--run", tmp_path / "open.praat"], HOME=str(tmp_path))
    seen = (tmp_path / "seen.txt").read_text("utf-16").strip().split("|")
    assert seen == ["8", NOTE, "H*", ANN[0], found["Ann - phones"][1][2]]
    for name in ("long", "short"):
        command(
            "align",
            talk,
            tmp_path / f"{name}.TextGrid",
            "--phones",
            "ipa",
            "--out",
            tmp_path / name,
        )
        assert tiers_of(tmp_path / name / "talk.TextGrid") == found
