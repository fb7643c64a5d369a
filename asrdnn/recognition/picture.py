"""Spectrogram, posteriors and phone boundaries in one picture."""

import io
from pathlib import Path

import numpy as np
from anyascii import anyascii
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import FULL_SCALE
from asrdnn.audio.recording import Recording
from asrdnn.progress import log
from asrdnn.recognition.recognizer import Recognizer, Transcription

SHOWN_SECONDS = 20
_DECIBELS_SHOWN = 70
_PHONES_SHOWN = 30
_SECONDS_A_LETTER = 0.022


def draw(recognizer: Recognizer, recording: Recording, found: Transcription) -> bytes:
    """A PNG of the recording's start."""
    seconds = min(found.duration, SHOWN_SECONDS)
    if seconds < found.duration:
        log.info(f"{recording.name}: the picture shows the first {SHOWN_SECONDS} s")
    samples = next(recording.part(0, seconds, None).pieces()).samples
    samples = np.pad(samples, (0, max(0, SAMPLE_RATE // 10 - len(samples))))
    figure = Figure(figsize=(max(8, 1 + 3.6 * seconds), 7.5), layout="constrained")
    heights = [3, 0.9 if found.words else 0.5, 4.5]
    sound, tiers, belief = figure.subplots(3, sharex=True, height_ratios=heights)
    _spectrogram(sound, samples)
    sound.set_title(_legible(Path(recording.name).name), parse_math=False)
    _tiers(tiers, found, seconds)
    _posteriors(belief, recognizer, samples)
    starts = [phone.start for phone in found.phones if phone.start < seconds]
    for axes in (sound, belief):
        full_height = axes.get_xaxis_transform()
        axes.vlines(starts, 0, 1, "tab:red", transform=full_height, linewidth=0.5, alpha=0.6)
    belief.set(xlabel="seconds", xlim=(0, seconds))
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return picture.getvalue()


def _legible(text: str) -> str:
    """In Latin letters where the font lacks a character, as it lacks all of Chinese."""
    font = get_font(findfont(FontProperties()))
    return "".join(each if font.get_char_index(ord(each)) else anyascii(each) for each in text)


def _spectrogram(axes: Axes, samples: Floats) -> None:
    dither = np.random.default_rng(0).normal(0, 0.1, len(samples))  # silence has no logarithm
    emphasised = np.diff(samples, prepend=0) + dither
    *_, image = axes.specgram(
        emphasised, NFFT=128, pad_to=512, noverlap=112, Fs=SAMPLE_RATE, cmap="Greys"
    )
    image.set_clim(image.get_clim()[1] - _DECIBELS_SHOWN)
    axes.set_ylabel("Hz")


def _tiers(axes: Axes, found: Transcription, seconds: float) -> None:
    tiers = [segments for segments in (found.phones, found.words) if segments]
    for row, segments in enumerate(tiers):
        for segment in (each for each in segments if each.start < seconds):
            middle = (segment.start + min(segment.end, seconds)) / 2
            label = _legible(segment.label)
            narrow = segment.end - segment.start < _SECONDS_A_LETTER * len(label)
            axes.text(
                middle,
                row + 0.5,
                label,
                ha="center",
                va="center",
                rotation=90 if narrow else 0,
                parse_math=False,
            )
            axes.vlines([segment.start, segment.end], row, row + 1, "tab:red", linewidth=0.6)
    axes.set(yticks=[], ylim=(max(len(tiers), 1), 0))


def _posteriors(axes: Axes, recognizer: Recognizer, samples: Floats) -> None:
    listener, parts = recognizer.listener, [Recording.of(samples / FULL_SCALE, SAMPLE_RATE)]
    (piece,) = listener.log_posteriors(parts, listener.conditions(parts))
    posteriors = np.exp(piece.values)
    by_phone = {phone: posteriors[:, states].sum(1) for phone, states in recognizer.states.items()}
    shown = sorted(by_phone, key=lambda phone: -by_phone[phone].max())[:_PHONES_SHOWN]
    shown.sort(key=lambda phone: by_phone[phone].argmax())
    framing = listener.model.description.framing
    end = framing.boundary_time(len(posteriors))
    extent = (end - len(posteriors) / framing.rate, end, len(shown) - 0.5, -0.5)
    rows = [by_phone[phone] for phone in shown]
    axes.imshow(rows, "Blues", aspect="auto", extent=extent, vmin=0, vmax=1, interpolation="none")
    axes.set_yticks(range(len(shown)), [*map(_legible, shown)], fontsize=8, parse_math=False)
    axes.set_ylabel("posterior of each phone")
