from asrdnn import Segment, Transcription
from asrdnn.transcripts.formats import FORMATS
from asrdnn.transcripts.tiers import Output

WORDS = [Segment("a<i>b", 0.5, 1), Segment("&-->{\\an8}", 1, 1.9996), Segment("c", 3723.25, 3724)]


def written(form, words):
    return FORMATS[form].write(Output("a", "a", Transcription(4000, (), words)))


def test_words_stay_text_in_webvtt():
    assert written("vtt", WORDS) == (
        "WEBVTT\n\n00:00:00.500 --> 00:00:02.000\na&lt;i&gt;b &amp;--&gt;{\\an8}\n\n"
        "01:02:03.250 --> 01:02:04.000\nc\n\n"
    )


def test_words_stay_text_in_srt():
    text = written("srt", WORDS)
    assert text.replace("\u2060", "") == (
        "1\n00:00:00,500 --> 00:00:02,000\na<i>b &-->{\\an8}\n\n"
        "2\n01:02:03,250 --> 01:02:04,000\nc\n\n"
    )
    assert (text.count("-->"), "<i>" in text, "{\\" in text) == (2, False, False)


def test_a_line_is_short_and_no_word_is_lost():
    words = [Segment(f"word{n}", n / 4, (n + 1) / 4) for n in range(50)]
    lines = written("srt", words).splitlines()[2::4]
    assert " ".join(lines).split() == [word.label for word in words]
    assert 35 < max(map(len, lines)) <= 42
