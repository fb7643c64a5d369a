"""Spectrogram, posteriors and phone boundaries in one picture."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from asrdnn.corpus.audio import Audio, read_audio
from asrdnn.features.framing import FRAMES_PER_SECOND, SAMPLE_RATE
from asrdnn.progress import log
from asrdnn.recognition.recognizer import Recognizer, Transcription

SHOWN_SECONDS = 20
_DECIBELS_SHOWN = 70
_PHONES_SHOWN = 30


def draw(recognizer: Recognizer, audio: Path, found: Transcription) -> bytes:
    """A PNG of the recording's start."""
    seconds = min(found.duration, SHOWN_SECONDS)
    if seconds < found.duration:
        log.info(f"{audio}: the picture shows the first {SHOWN_SECONDS} s")
    samples = read_audio(Audio(str(audio), 0, seconds))
    samples = np.pad(samples, (0, max(0, SAMPLE_RATE // 10 - len(samples))))
    figure = Figure(figsize=(max(8, 1 + 3.6 * seconds), 7.5), layout="constrained")
    sound, tier, belief = figure.subplots(
        3, sharex=True, height_ratios=[3, 0.9 if found.words else 0.5, 4.5]
    )

    emphasised = np.diff(samples, prepend=0) + np.random.default_rng(0).normal(0, 0.1, len(samples))
    *_, image = sound.specgram(
        emphasised, NFFT=128, pad_to=512, noverlap=112, Fs=SAMPLE_RATE, cmap="Greys"
    )
    image.set_clim(image.get_clim()[1] - _DECIBELS_SHOWN)
    sound.set_ylabel("Hz")
    sound.set_title(audio.name, parse_math=False)

    tiers = [segments for segments in (found.phones, found.words) if segments]
    for row, segments in enumerate(tiers):
        for segment in (each for each in segments if each.start < seconds):
            middle = (segment.start + min(segment.end, seconds)) / 2
            narrow = segment.end - segment.start < 0.022 * len(segment.label)
            tier.text(
                middle,
                row + 0.5,
                segment.label,
                ha="center",
                va="center",
                rotation=90 * narrow,
                parse_math=False,
            )
            tier.vlines([segment.start, segment.end], row, row + 1, "tab:red", linewidth=0.6)
    tier.set(yticks=[], ylim=(max(len(tiers), 1), 0))
    for axes in (sound, belief):
        starts = [phone.start for phone in found.phones if phone.start < seconds]
        axes.vlines(
            starts, 0, 1, "tab:red", transform=axes.get_xaxis_transform(), linewidth=0.5, alpha=0.6
        )

    posteriors = recognizer.posteriors(samples / 32_768)
    by_phone = {phone: posteriors[:, states].sum(1) for phone, states in recognizer.states.items()}
    shown = sorted(by_phone, key=lambda phone: -by_phone[phone].max())[:_PHONES_SHOWN]
    shown.sort(key=lambda phone: by_phone[phone].argmax())
    extent = (0.0075, 0.0075 + len(posteriors) / FRAMES_PER_SECOND, len(shown) - 0.5, -0.5)
    belief.imshow(
        [by_phone[p] for p in shown],
        "Blues",
        aspect="auto",
        extent=extent,
        vmin=0,
        vmax=1,
        interpolation="none",
    )
    belief.set_yticks(range(len(shown)), shown, fontsize=8, parse_math=False)
    belief.set(xlabel="seconds", ylabel="posterior of each phone", xlim=(0, seconds))
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return picture.getvalue()
