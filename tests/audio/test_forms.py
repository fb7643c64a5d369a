"""Audio as phones, browsers, cameras, mixers, `cat` and Kaldi leave it."""

import io
import shlex
from fractions import Fraction

import av
import kaldiio
import made
import numpy as np
import pytest
import soundfile
import soxr
import torch
from scipy.signal import correlate

from asrdnn import AsrdnnError
from asrdnn.audio.reading import Audio, read_audio
from asrdnn.audio.recording import Recording

SAMPLES = made.speak(77)[2]
# Two seconds of noise, which matches itself at only one lag. Its band is a telephone's.
SOUND, OTHER = (
    soxr.resample(np.random.default_rng(seed).normal(0, 0.1, 12000).astype("f4"), 6000, 16000)
    for seed in (0, 1)
)
BARE = {"write_xing": "0", "id3v2_version": "0"}  # as a streaming encoder writes an MP3


class Pipe(io.BytesIO):
    """A writer cannot go back in it to put the length in the header."""

    def seekable(self):
        return False


def encoded(form, codec, *tracks, rate=48000, layout="mono", film=False, default=0, **options):
    """Each track is a dict of sounds by their starts in seconds."""
    out, tracks = options.pop("into", io.BytesIO)(), tracks or [{0: SOUND}]
    with av.open(out, "w", form, options=options, metadata_encoding="latin-1") as file:
        file.metadata["title"] = "Café" * 3
        picture = film and file.add_stream("mpeg4", 25, width=32, height=32)
        streams = [file.add_stream(codec, rate, layout=layout) for _ in tracks]
        streams[default].disposition = av.stream.Disposition.default.value
        for number in range(55 * film):
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
            frame.pts = number
            file.mux(picture.encode(frame))
        for stream, sounds in zip(streams, tracks, strict=True):
            if codec == "libmp3lame":  # at a variable rate
                stream.codec_context.qscale = True
                stream.codec_context.options = {"global_quality": "472"}
            for start, sound in sounds.items():
                planes = np.tile(soxr.resample(sound, 16000, rate), (stream.channels, 1))
                frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
                frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), int(rate * start)
                file.mux(stream.encode(frame))
            file.mux(stream.encode())
    return out.getvalue()


def written(form, sound=SOUND, rate=16000, subtype=None):
    out = io.BytesIO()
    soundfile.write(out, soxr.resample(sound, 16000, rate), rate, subtype, format=form)
    return out.getvalue()


def heard(source, *span, allow_pipe=False):
    return read_audio(Audio(str(source), *span), allow_pipe)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        """Under a name that says nothing, as web pages save WebM."""
        (tmp_path / "a.wav").write_bytes(content)
        return tmp_path / "a.wav"

    return save


def start_of(sound, samples):
    """In seconds. All of the sound must be there."""
    lag = correlate(samples, sound).argmax() - len(sound) + 1
    found = np.pad(samples, len(sound))[lag + len(sound) :][: len(sound)]
    assert np.corrcoef(found, sound)[0, 1] > 0.85
    assert np.corrcoef(found[-1600:], sound[-1600:])[0, 1] > 0.7
    return lag / 16000


@pytest.mark.parametrize(
    ("form", "codec", "options", "delay"),
    [
        ("ipod", "aac", {"layout": "stereo"}, 0),
        ("webm", "libopus", {}, 0),
        ("webm", "libopus", {"live": "1"}, 0),
        ("matroska", "pcm_s16le", {"into": Pipe}, 0),
        ("ogg", "libopus", {}, 0),
        ("ogg", "flac", {}, 0),
        ("flac", "flac", {"into": Pipe}, 0),
        ("wav", "pcm_s16le", {"into": Pipe}, 0),
        ("aiff", "pcm_s16be", {"into": Pipe}, 0),
        ("caf", "alac", {}, 0),
        ("avi", "pcm_s16le", {"film": True}, 0),
        ("mp3", "libmp3lame", {}, 0),
        # These do not record their encoder's delay, so a player plays it too.
        ("mp3", "libmp3lame", BARE, 0.023),
        ("adts", "aac", {}, 0.021),
        ("mpegts", "mp2", {"film": True}, 0.01),
        ("mpeg", "mp2", {}, 0.01),
    ],
)
def test_each_format_is_heard_whole_and_on_time(saved, form, codec, options, delay):
    path = saved(encoded(form, codec, **options))
    assert start_of(SOUND, heard(path)) == pytest.approx(delay, abs=0.002)
    assert start_of(SOUND[9000:15000], heard(path, 0.5, 1)) == pytest.approx(
        delay + 1 / 16, abs=0.002
    )
    assert Recording.file(path).shape()[0] == pytest.approx(2, abs=0.06)
    assert not Recording.file(path).notes()


def tag(size):
    """An ID3 tag with a picture, in which some bytes look like the start of a frame."""
    return b"ID3\3\0\0\0\0" + bytes(divmod(size, 128)) + (b"\xff\xfb\x90\0" * size)[:size]


JOINED = {
    **{
        form: lambda sound, rate, _, form=form: written(form, sound, rate)
        for form in ("WAV", "W64", "CAF", "AIFF", "FLAC", "OGG", "MP3")
    },
    "mp3 with three tags": lambda sound, rate, _: (
        tag(300) + tag(9000) + written("MP3", sound, rate) + b"TAG".ljust(128)
    ),
    **{
        name: lambda sound, rate, layout, form=form, codec=codec, options=options: encoded(
            form, codec, {0: sound}, rate=rate, layout=layout, **options
        )
        for name, form, codec, options in [
            ("mp3", "mp3", "libmp3lame", {}),
            ("bare mp3", "mp3", "libmp3lame", BARE),
            ("opus", "ogg", "libopus", {}),
            ("adts", "adts", "aac", {}),
            ("m4a", "ipod", "aac", {}),
            ("webm", "webm", "libopus", {}),
            ("ts", "mpegts", "aac", {}),
        ]
    },
}


@pytest.mark.parametrize("kind", JOINED)
@pytest.mark.parametrize("first", [(48000, "stereo"), (24000, "mono")], ids=["alike", "unlike"])
def test_joined_files_are_heard_one_after_the_other(saved, kind, first):
    samples = heard(saved(JOINED[kind](SOUND, *first) + JOINED[kind](OTHER, 48000, "stereo")))
    assert 0 <= start_of(SOUND, samples) < 0.05
    assert 2 <= start_of(OTHER, samples) < 2.15  # some formats keep their encoder's padding


@pytest.mark.parametrize(
    "kinds", ["WAV MP3", "WAV mp3", "WAV FLAC", "FLAC WAV", "OGG MP3", "m4a mp3", "OGG m4a"]
)
def test_joined_files_of_different_formats_are_refused(saved, kinds):
    content = b"".join(JOINED[kind](SOUND, 48000, "mono") for kind in kinds.split())
    with pytest.raises(AsrdnnError, match="different formats were joined"):
        heard(saved(content))


def test_a_segment_of_a_telephone_codec_that_cannot_seek(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SOUND, 16000, "GSM610")
    np.testing.assert_array_equal(heard(path, 0.5, 1), heard(path)[8000:16000])


def patched(content, at, count, size=4, order="little"):
    return content[:at] + count.to_bytes(size, order) + content[at + size :]


@pytest.mark.parametrize("size", [0, 20_000, 0x7FFF_F000, 0xFFFF_FFFF])
def test_a_wav_whose_header_was_not_finished(saved, size):
    wav = written("WAV")
    path = saved(patched(patched(wav, 4, min(size + 36, 0xFFFF_FFFF)), 40, size))
    np.testing.assert_array_equal(heard(path), soundfile.read(io.BytesIO(wav), dtype="int16")[0])
    assert not Recording.file(path).is_cut_off()


def test_notes_after_the_samples_are_not_sound(saved):
    notes = b"LIST" + (4000).to_bytes(4, "little") + b"INFO".ljust(4000)
    assert len(heard(saved(written("WAV") + notes))) == len(SOUND)


def test_too_short_a_length_in_a_compressed_header(saved):
    flac, mp3 = written("FLAC", rate=48000), written("MP3", rate=48000)
    assert start_of(SOUND, heard(saved(patched(flac, 22, 9000, order="big")))) == 0
    assert len(heard(saved(patched(mp3, mp3.index(b"Xing") + 8, 30, order="big")))) > 31000


@pytest.mark.parametrize("form", ["matroska", "mp4"])
@pytest.mark.parametrize("start", [0, 0.025, 0.09, 4])
def test_a_films_default_track_from_the_films_start(saved, form, start):
    path = saved(encoded(form, "aac", {0: OTHER}, {start: SOUND}, film=True, default=1))
    assert start_of(SOUND, heard(path)) == pytest.approx(start, abs=0.002)
    assert "track 2 is heard, as in a player, and not track 1" in Recording.file(path).notes()[0]


@pytest.mark.parametrize("start", [2.08, 5])
def test_a_gap_in_a_recording_is_silence(saved, start):
    path = saved(encoded("matroska", "pcm_f32le", {0: SOUND, start: OTHER}))
    samples = heard(path)
    assert start_of(OTHER, samples) == pytest.approx(start, abs=0.002)
    assert np.abs(samples[32200 : int(16000 * start) - 200]).max() < 1
    assert "1 gap from 2.00 s" in Recording.file(path).notes()[0]


WHOLE = {
    **{form: lambda form=form: written(form) for form in ("FLAC", "MP3", "OGG", "NIST")},
    **{form: lambda form=form: written(form) for form in ("WAV", "W64", "RF64", "CAF")},
    "opus": lambda: encoded("ogg", "libopus", page_duration="200000"),
    "m4a": lambda: encoded("ipod", "aac"),
    "webm": lambda: encoded("webm", "libopus", cluster_time_limit="200"),
    "mkv": lambda: encoded("matroska", "flac", {0: np.tile(SOUND, 3)}, film=True),
    "avi": lambda: encoded("avi", "pcm_s16le", film=True),
    "bare mp3": lambda: encoded("mp3", "libmp3lame", **BARE),
    "adts": lambda: encoded("adts", "aac"),
}


@pytest.mark.parametrize("kind", [kind for kind in WHOLE if kind not in ("bare mp3", "adts")])
def test_a_file_that_was_cut_off_is_known_as_such(saved, kind):
    content = WHOLE[kind]()
    path = str(saved(content[: len(content) * 2 // 3]))
    try:
        (said,) = Recording.file(path).notes()
    except AsrdnnError as error:
        said = str(error)
    assert "copy it again" in said


@pytest.mark.parametrize("kind", ["FLAC", "MP3", "opus", "webm", "bare mp3", "adts"])
@pytest.mark.parametrize("filling", [b"\0", b"lost"])
def test_damage_never_shortens_a_recording_in_silence(saved, kind, filling):
    content = bytearray(WHOLE[kind]())
    third = len(content) // 3
    content[third : 2 * third] = (filling * third)[:third]
    try:
        path = saved(content)
        samples, said = heard(path), " ".join(Recording.file(path).notes())
        assert start_of(SOUND[-3200:], samples) == pytest.approx(1.8, abs=0.03)
    except AsrdnnError as error:
        said = str(error)
    assert "copy it again" in said or "heard as silence" in said


def test_a_playlist_is_not_followed(saved, tmp_path):
    (tmp_path / "b.mp3").write_bytes(written("MP3"))
    with pytest.raises(AsrdnnError, match="not readable as audio"):
        heard(saved(b"ffconcat version 1.0\nfile b.mp3\n"))


@pytest.mark.parametrize("kind", ["WAV", "m4a"])
def test_bytes_an_open_file_and_standard_input(saved, monkeypatch, kind):
    path = saved(content := WHOLE[kind]())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Pipe(content)))
    with path.open("rb") as file:
        for source in (content, file, Pipe(content), "-", "-"):
            (piece,) = Recording.of(source).part(0.5, 1, None).pieces()
            np.testing.assert_array_equal(piece.samples, heard(path, 0.5, 1))
    with path.open() as text, pytest.raises(AsrdnnError, match="open for reading bytes"):
        Recording.of(text)
    with pytest.raises(AsrdnnError, match="the bytes: not readable"):
        Recording.of(b"<html>404</html>").shape()


def test_a_tensor_may_have_its_channels_first():
    tensor = torch.tensor(np.stack([SOUND, OTHER]), requires_grad=True).bfloat16()
    np.testing.assert_allclose(Recording.of(tensor).array.T, [SOUND, OTHER], atol=0.002)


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
