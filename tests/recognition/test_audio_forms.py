"""Audio as phones, browsers, mixers and Kaldi leave it."""

import shlex

import av
import kaldiio
import made
import numpy as np
import pytest
import soundfile
import soxr

from asrdnn import AsrdnnError
from asrdnn.audio.reading import Audio, read_audio

SAMPLES = made.speak(77)[2]
FLOATS = (SAMPLES / 32768).astype(np.float32)


def encode(path, form, codec, starts=(0,), **options):
    """The samples at 48 kHz in stereo, once from each of `starts`, in seconds."""
    mono = soxr.resample(FLOATS, 16000, 48000)
    with av.open(str(path), "w", form, options=options) as container:
        track = container.add_stream(codec, 48000, layout="stereo")
        for start in starts:
            frame = av.AudioFrame.from_ndarray(np.stack([mono, mono]), "fltp", "stereo")
            frame.rate, frame.pts = 48000, round(48000 * start)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return path


def heard(source, *span, allow_pipe=False):
    return read_audio(Audio(str(source), *span), allow_pipe)


@pytest.mark.parametrize(
    ("name", "form", "codec", "options"),
    [
        ("memo.m4a", "ipod", "aac", {}),
        ("memo.webm", "webm", "libopus", {}),
        ("browser.wav", "webm", "libopus", {"live": "1"}),  # which has no length in its header
    ],
)
def test_what_phones_and_browsers_record_keeps_its_times(tmp_path, name, form, codec, options):
    path = encode(tmp_path / name, form, codec, **options)
    assert np.corrcoef(heard(path)[: len(SAMPLES)], SAMPLES)[0, 1] > 0.98
    assert np.corrcoef(heard(path, 0.5, 1), SAMPLES[8000:16000])[0, 1] > 0.98


def test_a_gap_in_a_recording_is_silence(tmp_path):
    path = encode(tmp_path / "a.mkv", "matroska", "pcm_f32le", (0, 5))
    assert not heard(path, 3, 4.9).any()
    assert np.corrcoef(heard(path, 5, 6), SAMPLES[:16000])[0, 1] > 0.98


@pytest.mark.parametrize(
    ("form", "codec", "message"), [("ipod", "aac", "copy it again"), ("webm", "libopus", "cut off")]
)
def test_such_a_file_cut_short_is_refused(tmp_path, form, codec, message):
    path = encode(tmp_path / "a", form, codec, np.arange(4) * len(SAMPLES) / 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AsrdnnError, match=message):
        heard(path)


def test_an_inverted_channel_does_not_cancel_the_other(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([SAMPLES, -SAMPLES], 1), 16000)
    np.testing.assert_array_equal(heard(tmp_path / "a.wav"), SAMPLES)


def test_one_channel_alone(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([SAMPLES, SAMPLES[::-1]], 1), 16000)
    np.testing.assert_array_equal(heard(tmp_path / "a.wav", 0, None, 1), SAMPLES[::-1])
    np.testing.assert_array_equal(heard(tmp_path / "a.wav"), (SAMPLES + SAMPLES[::-1]) / 2)
    with pytest.raises(AsrdnnError, match="no channel 2"):
        heard(tmp_path / "a.wav", 0, None, 2)


@pytest.mark.parametrize("scale", [1, 2**15, 2**23, 2**31])
def test_floats_on_the_scale_of_integers_even_where_a_segment_is_quiet(tmp_path, scale):
    samples = np.concatenate([np.ones(1600), SAMPLES])
    soundfile.write(tmp_path / "a.wav", samples / 32768 * scale, 16000, "FLOAT")
    np.testing.assert_array_equal(heard(tmp_path / "a.wav"), samples)
    np.testing.assert_array_equal(heard(tmp_path / "a.wav", 0, 0.1), samples[:1600])


@pytest.mark.parametrize("writer", [None, "soundfile"])
def test_entries_of_an_archive(tmp_path, writer):
    stored = {"a": (16000, SAMPLES), "b": (16000, SAMPLES[:5000])}
    archive, table = tmp_path / "wav.ark", tmp_path / "wav.scp"
    kaldiio.save_ark(str(archive), stored, str(table), write_function=writer)
    for key, source in (line.split(None, 1) for line in table.read_text().splitlines()):
        np.testing.assert_array_equal(heard(source), stored[key][1])
        assert Audio(source).files() == [archive]
    with pytest.raises(AsrdnnError, match="no audio starts there"):
        heard(f"{archive}:7")
    archive.write_bytes(archive.read_bytes()[:-100])
    with pytest.raises(AsrdnnError, match="cut off"):
        heard(source)


def test_a_pipe_runs_once_for_a_recordings_segments_and_again_when_its_file_changes(tmp_path):
    pipes = []
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", SAMPLES, 16000)
        pipes.append(f"cd {shlex.quote(str(tmp_path))}; echo >>runs; cat '{tmp_path}/{name}.wav' |")
    for start in (0, 4000, 8000):
        for pipe in pipes:
            found = heard(pipe, start / 16000, 1, allow_pipe=True)
            np.testing.assert_array_equal(found, SAMPLES[start:16000])
    assert (tmp_path / "runs").read_text() == "\n\n"
    soundfile.write(tmp_path / "a.wav", SAMPLES[:500], 16000)
    assert len(heard(pipes[0], allow_pipe=True)) == 500
