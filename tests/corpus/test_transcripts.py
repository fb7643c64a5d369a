"""Transcripts as people have them: subtitles, tables, and text with names or time stamps."""

import pytest
from annotated import LEXICON, recordings, three_sets

from asrdnn.errors import AsrdnnError
from asrdnn.transcripts.formats import read_document

SAID = ["sh iy hh ae d", "hh iy sh eh d"]
SRT = "1\n00:00:00,200 --> 00:00:01,200\n{}\n\n2\n00:00:01,800 --> 00:00:02,800\n{}\n"
VTT = """WEBVTT - a talk
Kind: captions

STYLE
::cue { color: red }

NOTE made by hand

first cue
00:00.200 --> 00:01.200 align:start position:10%
<v.loud Ann><i>She</i>
<00:00.700><c.red>had</c></v>

NOTE this is
not said

second
00:00:01.800 --> 00:00:02.800
<v Bob>He&nbsp;&quot;shed&quot;
"""
TIMED = {
    "a.srt": SRT.format("{\\an8}ANN: <b>She</b>\nhad", '<font color="red">BOB: ♪ He shed</font>'),
    "b.srt": SRT.format("Ann: She had", "Bob: He shed").replace("\n", "\r\n").encode("utf-16"),
    "subtitles.txt": SRT.format("Ann: She had", "Bob: He shed"),
    "a.vtt": VTT,
    "fave.txt": "A\tAnn\t0.2\t1.2\tShe had\nB\tBob\t1.8\t2.8\tHe shed\n",
    "numbers.txt": "Id\tWho\tStart\tEnd\t\n1\tAnn\t0,2\t1,2\tShe had\n2\tBob\t1,8\t2,8\tHe shed",
    "elan.txt": "tx\tAnn\t0:00:00.2\t0:00:01.2\t0:00:01.0\tShe had\ntx\tBob\t1.8\t2.8\t1\tHe shed",
    "sheet.txt": 'start,end,speaker,text\n200,1200,Ann,"She, had"\n1800,2800,Bob,He shed\n',
    "whisper.txt": "[00:00.200 --> 00:01.200] Ann: She had\n[00:01.800 --> 00:02.800] Bob: He shed",
}


def read(tmp_path, text, name="a.txt", seconds=60):
    (tmp_path / name).write_text(text, "utf-8")
    return read_document(tmp_path / name, seconds=seconds)


@pytest.mark.parametrize("name", TIMED)
def test_names_become_speakers_and_times_intervals(prepare, name):
    files = {name: TIMED[name], f"{name[:-4]}.wav": 3.0, "lexicon.txt": LEXICON}
    data = prepare(files, whole=True)
    assert [speaker.title() for speaker in data.speakers("test")] == ["Ann", "Bob"]
    assert (data.said("test"), data.spans("test")) == (SAID, [(0.2, 1.2), (1.8, 2.8)])


@pytest.mark.parametrize(
    "text",
    [
        "Ann: She had\nBob: He shed",
        "Interview with Bob\n\nANN: She\nhad\n\nBOB:\nHe shed",
        "ann: She\nann: had\nbob: He shed",
        "**Ann:** She had\n**Bob (laughing):** He shed",
        "*ANN:\tShe had\n*BOB:\tHe shed",
        "[00:00:01] Ann: She [00:00:02] had\n[00:00:04] Bob: He shed",
        "00:00:01 - Ann: She had\n00:00:04 - Bob: He shed",
        "Ann  0:01\nShe had\n\nBob  0:04\nHe shed",
        "Ann (00:01):\nShe had\nBob (00:04): He shed",
        "Ann: (00:01) She had\nBob: (00:04) He shed",
        "Ann: She had #00:00:03-5#\nBob: He shed #00:00:05-1#",
        "[Ann] 14:02:03\nShe had\n[Bob] 14:02:06\nHe shed",
    ],
)
def test_names_and_stamps_are_not_speech(tmp_path, text):
    said = {}
    for line in read(tmp_path, text).lines:
        said.setdefault(line.speaker.title(), []).extend(line.text.split())
    assert said == {"Ann": ["She", "had"], "Bob": ["He", "shed"]}


@pytest.mark.parametrize(
    ("first", "second", "rough"),
    [
        ("0:00\n", "0:04\n", True),
        ("00:00 ", "00:04 ", True),
        ("(0:00:00) ", "(0:00:04) ", True),
        ("[00:00.00]", "[00:04.25]", False),
        ("0.00\t", "4.25\t", False),
        ("[0.00s -> 4.25s] ", "[4.25s -> 60.00s] ", False),
        ("0:00:00.000,0:00:04.250\n", "0:00:04.250,0:01:00.000\n", False),
    ],
)
def test_a_stamp_holds_until_the_next(tmp_path, first, second, rough):
    found, middle = read(tmp_path, f"{first}She had\n{second}He shed"), 4 if rough else 4.25
    assert found.lines == [("", "She had", 0, middle), ("", "He shed", middle, 60)]
    assert found.rough == rough


@pytest.mark.parametrize(
    "text",
    [
        "He said: she had.\nShe said: he shed.",
        "Paris: she had it.\nHe shed.",
        "NOTE: she had.",
        "First: she had.\nSecond: he shed.",
        "She had one\nthing: a shed.",
        "She\nsaid: he had one\nthing: a shed. He\nsaid: no.",
        "SHE: HAD A SHED",
        "10:30 is when she had it.\n11:45 is when he shed it.",
        "John 3:16 says so.",
        "10:30",
        "(0.5) she had\n(1.5) he shed",
        "1.5 litres\n2.5 litres",
        "one, 2, 3, four\nfive, 6, 7, eight",
    ],
)
def test_ordinary_text_stays_text(tmp_path, text):
    found = read(tmp_path, text)
    assert (found.text.split(), found.is_timed) == (text.split(), False)


def test_a_colon_inside_a_dialogue_stays_text(tmp_path):
    lines = read(tmp_path, "Ann: She had one\nthing: a shed.\nBob: No.\nAnn: Yes: she had.").lines
    assert [line.speaker for line in lines] == ["Ann", "Ann", "Bob", "Ann"]
    assert [line.text for line in lines[1::2]] == ["thing: a shed.", "Yes: she had."]


def test_one_speakers_cues_that_overlap_are_one_interval(prepare):
    cues = SRT.format("She had", "He shed").replace("01,800", "00,900")
    data = prepare(three_sets(cues, suffix="srt") | {"lexicon.txt": LEXICON})
    assert (data.said(), data.spans()) == ([" ".join(SAID)], [(0.2, 2.8)])


def test_a_cue_may_be_a_number_a_sound_or_the_last_one_rolled_up(tmp_path):
    assert read(tmp_path, SRT.format("42", "(door slams)"), "a.srt").text == "42 [door slams]"
    rolling = SRT.format("she<00:00:00.700><c> had</c>", "she had\nhe <laugh>")
    assert read(tmp_path, f"WEBVTT\n\n{rolling}", "a.vtt").text == "she had he <laugh>"


def test_a_name_that_opens_most_transcripts_is_the_speaker_whom_a_setting_may_name(prepare):
    texts = {name: f"{name.title()}: She had" for name in ("ann", "bob", "cy")}
    files = recordings({f"{name}1": text for name, text in texts.items()})
    data = prepare(files | {"lexicon.txt": LEXICON}, "data.test_speakers=Bob")
    assert (data.speakers("test"), data.said("test")) == (["Bob"], SAID[:1])


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("ANN: She had\nBOB: He shed", "txt"),
        (SRT.format("Speaker 1: She had", "S2: He shed"), "srt"),
    ],
)
def test_speakers_who_cannot_be_told_apart_count_as_unknown(prepare, text, suffix):
    data = prepare(three_sets(text, suffix=suffix) | {"lexicon.txt": LEXICON})
    assert sorted(" ".join(data.said()).split()) == sorted(" ".join(SAID).split())
    assert "speakers unknown" in data.read("test/caveats.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\\rtf1\\ansi She had}", "an RTF document"),
        ("PK\3\4", "a Word, Excel"),
        ("%PDF-1.7", "a PDF document"),
        ("<!DOCTYPE html><p>She had", "a web page"),
        ('{"text": "She had"}', "a JSON file"),
        (SRT.format("She", "had").replace("02,800", "01,000"), "line 6: expected a start and a"),
        (TIMED["fave.txt"] + "A\tAnn\t2.9\t\tShe\n", "line 3: expected a start, an end"),
    ],
    ids=range(7),
)
def test_what_is_no_transcript_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(AsrdnnError, match=message):
        read(tmp_path, text)
