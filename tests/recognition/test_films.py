"""A film with two sound tracks, and subtitles that are named as a download names them."""

import av
import made
import pytest

from asrdnn.recognition.batch import list_batch

SAMPLES = made.speak(77)[2]


def test_a_track_that_is_passed_over_is_among_the_warnings(aligner, tmp_path):
    with av.open(path := tmp_path / "talk.mkv", "w") as film:
        for track in [film.add_stream("pcm_s16le", 16000, layout="mono") for _ in range(2)]:
            frame = av.AudioFrame.from_ndarray(SAMPLES[None].astype("i2"), layout="mono")
            frame.rate, frame.pts = 16000, 0
            film.mux(track.encode(frame))
    for _ in range(2):  # the second time it is decoded already
        assert "and not track 2" in aligner.transcribe(path).warnings[0]


@pytest.mark.parametrize("given", ["talk.mp4", ""])
def test_subtitles_with_a_language_are_found(tmp_path, given):
    for name in ("talk.mp4", "talk.de.vtt"):
        (tmp_path / name).touch()
    batch = list_batch(tmp_path / given, None, False)
    assert batch.transcript(tmp_path / "talk.mp4") == tmp_path / "talk.de.vtt"
