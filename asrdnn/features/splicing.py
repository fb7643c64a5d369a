"""A set's normalised, spliced frames, gathered batch by batch from a memory-mapped archive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled


@compiled
def _gather(
    content: Ints,
    offsets: Ints,
    starts: Ints,
    speakers: Ints,
    means: Floats,
    scales: Floats,
    codes: Floats | None,
    frames: Ints,
    out: Floats,
    out_bytes: Ints,
) -> None:
    """numba compiles it apart for `codes` and for none, so the choice costs nothing."""
    dims = means.shape[1]
    width = out.shape[1] // dims
    for row, frame in enumerate(frames):
        utterance = np.searchsorted(starts, frame, side="right") - 1
        first, length = starts[utterance], starts[utterance + 1] - starts[utterance]
        mean, scale = means[speakers[utterance]], scales[speakers[utterance]]
        for slot in range(width):
            neighbour = min(max(frame - first + slot - width // 2, 0), length - 1)
            values = out[row, dims * slot :]
            if codes is None:
                # Copied as bytes: a matrix in an archive need not start on a multiple of four.
                source = content[offsets[utterance] + 4 * dims * neighbour :]
                target = out_bytes[row, 4 * dims * slot :]
                for byte in range(4 * dims):
                    target[byte] = source[byte]
                for dim in range(dims):
                    values[dim] = (values[dim] - mean[dim]) * scale[dim]
            else:
                source = content[offsets[utterance] + 2 * dims * neighbour :]
                lowest, step = codes[utterance, 0], codes[utterance, 1]
                for dim in range(dims):
                    code = np.float32(source[2 * dim]) + np.float32(256) * source[2 * dim + 1]
                    values[dim] = (lowest + code * step - mean[dim]) * scale[dim]


@dataclass(frozen=True)
class Frames:
    """Frames are numbered through the whole set, utterance after utterance."""

    content: Ints  # the archive's bytes
    offsets: Ints  # (utterances,) where each one's values begin
    starts: Ints  # (utterances + 1,) the number of each one's first frame
    speakers: Ints  # (utterances,) each one's row in the arrays of speakers
    means: Floats  # (speakers, dims)
    scales: Floats  # (speakers, dims)
    # (utterances, 2) for 16-bit codes in place of float32: the value of code 0, and of one step.
    codes: Floats | None = None

    @classmethod
    def of(cls, *utterances: Floats) -> "Frames":
        """Frames in memory, which are normalised already."""
        values = np.concatenate(utterances, dtype=np.float32)
        return cls.laid_out(values, [*map(len, utterances)])

    @classmethod
    def laid_out(cls, values: Floats, lengths: Sequence[int]) -> "Frames":
        """The same, from the utterances end to end. They are not copied."""
        starts, means = np.cumsum([0, *lengths]), np.zeros((1, values.shape[1]), np.float32)
        content = np.frombuffer(values.ravel().data.toreadonly(), np.uint8)
        offsets, speakers = starts[:-1] * 4 * values.shape[1], np.zeros_like(starts[:-1])
        return cls(content, offsets, starts, speakers, means, means + 1)

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def dims(self) -> int:
        return int(self.means.shape[1])

    def splice(self, frames: Ints, context: int, out: Floats | None = None) -> Floats:
        """(frames, (2 context + 1) dims). At an utterance's edge its last frame repeats."""
        if out is None:
            out = np.empty((len(frames), (2 * context + 1) * self.dims), np.float32)
        tables = (self.content, self.offsets, self.starts, self.speakers, self.means, self.scales)
        _gather(*tables, self.codes, frames.astype(np.int64, copy=False), out, out.view(np.uint8))
        return out

    def typical_normalisation(self) -> tuple[Floats, Floats]:
        """The mean and the scale, averaged over the speakers."""
        return self.means.mean(0), self.scales.mean(0)

    def utterance(self, index: int) -> Floats:
        return self.splice(np.arange(self.starts[index], self.starts[index + 1]), 0)
