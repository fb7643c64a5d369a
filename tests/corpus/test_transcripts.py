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
    "times first.txt": "0.2\t1.2\tAnn\tShe had\n1.8\t2.8\tBob\tHe shed",
    "audacity.txt": "0.2\t1.2\tAnn: She had\n1.8\t2.8\tBob: He shed",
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
        "Title: A talk\nDate: 3 May\nAnn: She\nBob: He shed\nAnn: had\nTranscribed by Cy",
        "ANN\nShe\n\nBOB\nHe shed\n\nANN\nhad",
        "Transcript\n00:00:01 Ann\nShe\n00:00:04 Bob\nHe shed\n00:00:09 Ann\nhad",
        "0:0:0 --> 0:0:3.1\nAnn\nShe\n0:0:4 --> 0:0:6.5\nBob\nHe shed\n0:0:7 --> 0:0:8\nAnn\nhad",
        "[Ann] She\n[Bob] He shed\n[Ann] had",
        "Ann - She\nBob - He shed\nAnn - had",
        "Ann\tShe had\nBob\tHe shed",
        "00:00:01\tAnn\tShe had\n00:00:04\tBob\tHe shed",
        "01 Ann: She\n02 had\n03 Bob: He shed\n04 Ann:",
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
        ("00:00:00:12 ", "00:00:04;03 ", True),
        ("[0m 00s] ", "[0m 04s] ", True),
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
        "A: f t @ n u: n",
        "i: t\ni: z i",
        "Heed\nHid\nHead\nHad\nHeed\nHid\nHead\nHad",
        "[Music] she\nhad\n[Music] he\nshed",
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
        (SRT.format("Q: She had", "A: He shed"), "srt"),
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


def test_turns_may_run_on_in_one_paragraph(tmp_path):
    lines = read(tmp_path, "Dr. Lee: She had. Bob: No? Cy: He shed.").lines
    assert [e[:2] for e in lines] == [("Dr. Lee", "She had."), ("Bob", "No?"), ("Cy", "He shed.")]


def test_milliseconds_that_cover_little_of_the_recording(tmp_path):
    (tier,) = read(tmp_path, "start\tend\ttext\n200\t1200\tShe had", seconds=100).tiers
    assert tier.intervals == [(0.2, 1.2, "She had")]


@pytest.mark.parametrize("name", ["en.srt", "pt-BR.vtt", "eng.sdh.srt", "wav.English.srt"])
def test_subtitles_may_have_a_language_in_their_name(prepare, name):
    files = {"a.b.wav": 3.0, f"a.b.{name}": SRT.format("She had", "He shed"), "a.b.info.json": "{}"}
    assert prepare(files | {"lexicon.txt": LEXICON}, whole=True).said("test") == SAID
    with pytest.raises(AsrdnnError, match=r"the one that is spoken: a\.b\.de\.srt, a\.b\."):
        prepare({"a.b.de.srt": SRT.format("Sie", "hatte")}, whole=True)


def test_subtitles_beside_texts_are_named_and_change_nothing(prepare, caplog):
    strays = dict.fromkeys(["train/ann/u0.en.srt", "train/ann/film.srt"], SRT.format("he", "he"))
    assert prepare(three_sets("She had") | strays | {"lexicon.txt": LEXICON}).said() == SAID[:1]
    assert "u0.en.srt" in caplog.text
    assert "film.srt" in caplog.text


def test_among_subtitles_one_without_its_recording_is_a_fault(prepare):
    cues = SRT.format("She had", "He shed")
    with pytest.raises(AsrdnnError, match=r"lost\.srt: no audio"):
        prepare(three_sets(cues, suffix="srt") | {"train/ann/lost.srt": cues})


def test_the_per_says_that_stamps_were_whole_seconds(prepare):
    data = prepare(three_sets("[00:00] ANN: She had\n[00:02] BOB: He shed"), whole=True)
    assert "6 of 6 utterances cut at time stamps in whole" in data.read("test/caveats.txt")


def test_a_label_file_that_stops_in_speech_is_refused(prepare):
    labels = "0 1.0 sil\n1.0 1.1 sh\n1.1 1.2 iy\n"
    with pytest.raises(AsrdnnError, match=r"u1\.lab: ends in speech at 1\.20 s"):
        prepare(three_sets(f"{labels}1.2 3.0 sil", labels, suffix="lab"))
