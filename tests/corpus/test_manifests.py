"""Corpora whose transcripts are in a table."""

import json

import pytest
from annotated import LEXICON, three_sets

from asrdnn.errors import AsrdnnError

FILES = {"lexicon.txt": LEXICON, "wavs/a.wav": 1.0, "wavs/b é.wav": 1.0}
RIGHT = {"ann-a": "sh iy hh ae d", "bob-b_é": "hh iy"}
ROWS = [("wavs/a.wav", "She, had", "ann"), ("wavs/b é.wav", "he", "bob")]
CSV = 'file_name,text,speaker\nwavs/a.wav,"She, had",ann\nwavs/b é.wav,he,bob\n'


def json_lines(*keys):
    return "".join(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in ROWS)


TABLES = {
    "metadata.csv": CSV,
    "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n").replace("/", "\\") + ",,\r\n",
    "unicode text.tsv": CSV.replace(",", "\t").replace("\t had", " had").encode("utf-16"),
    "old mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": "sep=;\nSpeaker;File name;Transcription;\nann;a;She, had;\nbob;b é;he;\n",
    "titled.csv": "Field trip,,\n,,\n" + CSV.replace("She, had", "She,\nhad"),
    "tabs.tsv": 'path\tsentence\tclient_id\na.wav\t"She had\tann\nb é.mp3\t"""he"""\tbob\n',
    "excel.tsv": CSV.replace(",", "\t").replace("\t had", "\nhad"),
    "moved.csv": CSV.replace("wavs/", "/home/ann/corpus/wavs/"),
    "metadata.jsonl": json_lines("file_name", "transcription", "speaker_id"),
    "nemo.json": json_lines("audio_filepath", "text", "speaker"),
    "bars.csv": "a|She, ... had|ann\nb é|he|bob\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_every_form_of_a_table_gives_the_same_corpus(prepare, name):
    assert prepare(FILES | {name: TABLES[name]}, whole=True).table("test") == RIGHT


def test_ljspeechs_last_column_has_the_numbers_spelled_out(prepare):
    data = prepare(FILES | {"metadata.csv": "a|She 1|She had\nb é|he|he\n"}, whole=True)
    assert data.said("test") == list(RIGHT.values())


def test_common_voice_is_its_train_dev_and_test_tables(prepare):
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\n"
    rows = {name: f"{name[0]}7\t{name}.wav\t1\the\t2\n" for name in ("train", "dev", "eval")}
    files = {f"{name}.tsv": header + row for name, row in rows.items()}
    files |= {f"clips/{name}.wav": 0.2 for name in [*rows, "spare"]}
    files |= {"validated.tsv": header + "".join(rows.values()), "other.tsv": header + "x\tno\t1\t?"}
    data = prepare(files | {"lexicon.txt": LEXICON, "clip_durations.tsv": "clip\tduration[ms]\n"})
    assert [data.speakers(name) for name in data.sets] == [["d7"], ["e7"], ["t7"]]
    assert not data.read("test/caveats.txt")


@pytest.mark.parametrize("column", [False, True])
def test_one_table_gives_the_sets_by_a_column_or_by_folders(prepare, column):
    sets = ["train", "validation", "test"]
    names = [
        f"{number}.wav" if column else f"data/{name}/a.wav" for number, name in enumerate(sets)
    ]
    rows = [
        f"{name},{own[0]} {own[1]},{own * column}" for name, own in zip(names, sets, strict=True)
    ]
    table = "\n".join(["file_name,text,split", *rows])
    data = prepare(dict.fromkeys(names, 0.2) | {"metadata.csv": table})
    assert [data.said(name) for name in ("train", "dev", "test")] == [["t r"], ["v a"], ["t e"]]
    assert "speakers unknown" in data.read("test/caveats.txt")


def test_rows_may_be_parts_of_a_recording(prepare):
    table = "file;text;start;end\na.wav;she;0;0,4\na.wav;had;0:00.5;0:00.9\n"
    data = prepare(FILES | {"parts.csv": table}, whole=True)
    assert data.spans("test") == [(0, 0.4), (0.5, 0.9)]


def test_transcripts_beside_the_recordings_win_over_a_table(prepare):
    files = three_sets("sh iy") | {"metadata.csv": "file_name,text\ntrain/ann/u0.wav,other\n"}
    assert prepare(files).said() == ["sh iy"]


def test_a_table_wins_over_subtitles(prepare):
    subtitles = dict.fromkeys(["wavs/a.srt", "wavs/b é.en.srt"], "0:00.1 --> 0:00.9\nshed")
    assert prepare(FILES | subtitles | {"t.csv": CSV}, whole=True).table("test") == RIGHT


@pytest.mark.parametrize(
    ("there", "first", "second"),
    [
        ("ann/a.wav bob/b.wav", "ann/a.wav", "bob/a.wav"),
        ("day1/001.wav", "day1/001.wav", "day2/001.wav"),
        ("day1/wav/001.wav", "/old/day1/wav/001.wav", "/old/day2/wav/001.wav"),
        ("001.wav", "day1/001.wav", "day2/001.wav"),
        ("001.wav", "day1/001", "day2/001"),
    ],
)
def test_a_missing_recording_is_not_taken_from_another_folder(prepare, there, first, second):
    files = dict.fromkeys(there.split(), 0.2) | {"t.csv": f"file,text\n{first},a\n{second},b"}
    with pytest.raises(AsrdnnError, match=f'1 fault[^$]*line 3: no recording "{second}"'):
        prepare(files)


def test_a_recording_that_stands_in_for_another_is_named(prepare, caplog):
    prepare(FILES | {"t.csv": CSV.replace("a.wav", "a.mp3")}, whole=True)
    assert "wavs/a.wav for wavs/a.mp3" in caplog.text


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("t.csv", CSV.replace('"', ""), "line 2: more cells than the header"),
        ("t.csv", CSV.replace('had"', "had"), "line 2: a quotation does not close"),
        ("t.csv", CSV.replace(",he,", ",,"), "line 3: no text"),
        ("t.csv", CSV.replace("b é", "c"), 'line 3: no recording "wavs/c.wav"'),
        ("t.csv", CSV.replace("text", "Satz"), "columns named file_name and text.*,Satz,"),
        ("t.csv", CSV.encode("cp1252"), "save it as UTF-8"),
        ("t.jsonl", TABLES["metadata.jsonl"][:-5], "line 2: not a JSON object"),
        ("t.csv", "file,text,start,end\na.wav,he,,0.5", "line 2: needs a start and a later end"),
        ("t.json", '[{"file": "a.wav", "text": "he"}]', "save it as JSON Lines"),
        ("t.xlsx", "PK", 'save it as "CSV UTF-8"'),
    ],
    ids=range(10),
)
def test_a_faulty_table_is_refused(prepare, name, table, message):
    with pytest.raises(AsrdnnError, match=message):
        prepare(FILES | {name: table}, whole=True)
