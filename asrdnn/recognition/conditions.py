"""How a recording differs from a model's training speech: its level, clipping and bandwidth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import FULL_SCALE
from asrdnn.audio.recording import Piece
from asrdnn.features import cmvn
from asrdnn.features.filterbank import Filterbanks, log_filterbanks
from asrdnn.model.trained import TrainedModel

_DECIBELS = 10 / np.log(10)  # in one unit of a log filterbank
_TELEPHONE_BINS = 0.7  # the share of mel filters that lie under 3.4 kHz
_SPEECH_RANGE = 35  # decibels under the loudest frames
_LEAST_RANGE = 12  # a steadier sound is no speech, and making it louder would invent phones
_BETWEEN_CLASSES = 0.8  # how much of a filterbank's spread lies between speech and silence
_CLIPPED_SHARE = 0.002
_NARROW_SHARE, _WIDE_SHARE = 1e-5, 1e-3  # of the energy, above the telephone's band
_NARROW_DECIBELS = 25  # by which a narrow-band model's top filters lie under the others
_HIGH_BAND = 4400  # Hz
_FAINT_PEAK = 256  # on the 16-bit scale
_SPECTRUM = 512


@dataclass(frozen=True)
class Conditions:
    lacking: float | None  # decibels under the training speech, where that is known and matters
    # What may cause errors: in a few words that follow "utterances", and as a note on this one.
    faults: dict[str, str]
    other_band: bool = False  # a telephone's where the model knows a wide one, or the reverse

    @property
    def notes(self) -> list[str]:
        return list(self.faults.values())


def measure(pieces: Iterable[Piece], model: TrainedModel) -> Conditions:
    levels, spectrum = list[Floats]([np.zeros(0)]), np.zeros(_SPECTRUM // 2 + 1)
    clipped = total = 0
    loudest, rounded = 0.0, True
    for raw, samples in pieces:
        if not samples.any():
            continue
        clipped, total = clipped + _clipped(raw), total + raw.size
        loudest = max(loudest, float(np.abs(raw).max()) * FULL_SCALE)
        rounded = rounded and loudest < _FAINT_PEAK and not (raw * FULL_SCALE % 1).any()
        spectrum += _spectrum(samples)
        if isinstance(model.front_end, Filterbanks):  # an encoder sets the level for itself
            levels.append(_frame_levels(samples, model.front_end))
    faults = {}
    if not total:
        faults["have no sound"] = "there is no sound in it"
    elif rounded:
        faults["were recorded too quietly"] = (
            f"it is so quiet (peak {20 * np.log10(loudest / FULL_SCALE):.0f} dB) that rounding "
            "has added noise, which may cause errors; record louder"
        )
    elif clipped > _CLIPPED_SHARE * total:
        faults["are clipped"] = (
            f"{clipped / total:.1%} of its samples are clipped, which may cause errors; "
            "record more quietly"
        )
    high = spectrum[_HIGH_BAND * _SPECTRUM // SAMPLE_RATE :].sum()
    telephones = _knows_only_telephones(model)
    if narrow := high < _NARROW_SHARE * spectrum.sum() and not telephones:
        faults["have only a telephone's band, under 4 kHz"] = (
            "it has no sound above 4 kHz, as from a telephone, which may cause errors; "
            "record at 16 kHz or more"
        )
    if wide := high > _WIDE_SHARE * spectrum.sum() and telephones:
        faults["are wide-band, and the model knows only a telephone's band"] = (
            "it has sound above 4 kHz, and the model knows only a telephone's band, which may "
            "cause errors; resample it to 8 kHz"
        )
    return Conditions(_lacking(np.concatenate(levels), model), faults, bool(narrow or wide))


def _clipped(raw: Floats) -> int:
    """A whole wave passes through its peak. A clipped one piles its samples up there."""
    count = 0
    for side in (raw, -raw):
        peak = side.max()
        at_peak, near = (int((side > share * peak).sum()) for share in (0.995, 0.95))
        count += at_peak if at_peak > near / 2 else 0
    return count


def _spectrum(samples: Floats) -> Floats:
    frames = samples[: len(samples) // _SPECTRUM * _SPECTRUM].reshape(-1, _SPECTRUM)
    powers: Floats = np.square(np.abs(np.fft.rfft(frames * np.hanning(_SPECTRUM)))).sum(0)
    powers[:2] = 0  # a constant offset is no sound
    return powers


def _low(front_end: Filterbanks) -> slice:
    """The filters that a telephone leaves as they are."""
    return slice(max(1, int(_TELEPHONE_BINS * front_end.settings.bins)))


def _frame_levels(samples: Floats, front_end: Filterbanks) -> Floats:
    """In decibels. They are measured at full scale, where the filterbanks' floor plays no part."""
    scale = FULL_SCALE / float(np.abs(samples).max())
    energies = log_filterbanks(samples.astype(np.float64) * scale, front_end.settings)
    levels: Floats = energies[:, _low(front_end)].mean(1) * _DECIBELS - 20 * np.log10(scale)
    return levels


def _lacking(levels: Floats, model: TrainedModel) -> float | None:
    if not len(levels) or not isinstance(model.front_end, Filterbanks):
        return None
    quiet, loud = np.percentile(levels, [5, 99])
    if loud - quiet < _LEAST_RANGE:
        return None
    speech = levels[levels > max(loud - _SPEECH_RANGE, quiet + (loud - quiet) / 4)].mean()
    # The statistics mix speech with silence, so the speech lies above their mean. The more
    # silence there was, the further.
    inventory = model.description.inventory
    silent = min(np.exp(model.log_priors[inventory.outputs(inventory.silence)]).sum(), 0.9)
    mean, scale = (each[_low(model.front_end)] for each in cmvn.mean_and_scale(model.statistics))
    above = _BETWEEN_CLASSES * np.sqrt(silent / (1 - silent)) / scale
    return float((mean + above).mean() * _DECIBELS - speech)


def _knows_only_telephones(model: TrainedModel) -> bool:
    if not isinstance(model.front_end, Filterbanks):
        return False
    mean, scale = cmvn.mean_and_scale(model.statistics)
    loud = (mean + 1 / scale) * _DECIBELS
    top = loud[model.front_end.settings.bins * 9 // 10]
    return bool(top < loud[_low(model.front_end)].mean() - _NARROW_DECIBELS)
