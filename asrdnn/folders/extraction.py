"""Computing or importing the features of a data directory, in shards that are then merged."""

import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import at_speed, read_audio
from asrdnn.compiled import load_compiler
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.features.filterbank import add_deltas
from asrdnn.features.framing import STANDARD_FRAMING, Framing, framing_of
from asrdnn.folders.data import DataDir
from asrdnn.folders.feature_set import FeatureFacts
from asrdnn.kaldi.archives import FeatureEntry, find_features, read_feature, write_archive
from asrdnn.kaldi.tables import format_table
from asrdnn.model.description import Description, FrontEnd, front_end
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.progress import log, progress
from asrdnn.settings import Config, FeatureSettings

IMPORTED = "imported"  # stands for `features.scp` in a model, which must not hold a user's path
_AHEAD = 4  # utterances for each thread, which bounds the memory
_FEW = 10  # utterances, whose filterbanks take less time than loading numba


@dataclass
class _Written:
    """What one job made."""

    offsets: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, list[int]] = field(default_factory=dict)  # frames, dims, samples
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Extractor:
    data: DataDir
    config: Config  # for its pipes, device and precision
    settings: FeatureSettings
    encoder: Encoder | None = None
    speeds: Sequence[float] = ()  # of extra copies

    @classmethod
    def for_model(cls, model: Path, data: DataDir, config: Config) -> "Extractor":
        description, imported = Description.read(model), data.folder / "feats.scp"
        settings = description.features
        if settings.scp:
            if not imported.exists():
                raise AsrdnnError(
                    f"{model} was trained on imported features, and {data.folder} has no feats.scp"
                )
            settings = settings.model_copy(update={"scp": str(imported)})
        return cls(data, config, settings, description.encoder)

    @cached_property
    def names(self) -> list[str]:
        """Of the utterances, and then of their copies."""
        return [*self.data.audio, *self._copies]

    @cached_property
    def _front_end(self) -> FrontEnd:
        return front_end(self.settings, self.encoder, self.config.device, self.config.precision)

    @cached_property
    def _index(self) -> dict[str, FeatureEntry]:
        return find_features(Path(self.settings.scp or ""), self.data.audio)

    def _imported(self, key: str) -> Floats:
        return add_deltas(read_feature(key, self._index[key]), self.settings.deltas)

    @cached_property
    def _copies(self) -> dict[str, tuple[str, float]]:
        return {
            f"{key}#{speed:g}": (key, speed) for key in self.data.audio for speed in self.speeds
        }

    def _features(self, name: str) -> tuple[Floats, int] | str:
        """The matrix and the count of samples, or what is wrong."""
        key, speed = self._copies.get(name, (name, 1))
        audio, allow_pipes = self.data.audio[key], self.config.data.allow_pipes
        if audio.is_pipe and not allow_pipes:
            raise AsrdnnError(
                f"{self.data.folder / 'wav.scp'}: {key} is a command pipe. If you trust the table, "
                "allow it with --set data.allow_pipes=true"
            )
        try:
            samples = at_speed(read_audio(audio, allow_pipes), speed)
            matrix = self._imported(key) if self.settings.scp else self._front_end.compute(samples)
        except AsrdnnError as error:
            return str(error)
        return matrix, len(samples)

    def write_shard(self, keys: Sequence[str], folder: Path, threads: int = 1) -> None:
        shard = _Written()
        if any(audio.is_pipe for audio in self.data.audio.values()):
            threads = 1  # a pipe's output is kept for the segments that follow
        _ = self._index if self.settings.scp else self._front_end  # loaded once, by one thread
        if len(keys) > _FEW and not self.settings.scp:
            load_compiler()

        def computed() -> Iterator[tuple[Floats, int] | str]:
            with ThreadPoolExecutor(threads) as pool:
                begun = (pool.submit(self._features, key) for key in keys)
                waiting = deque(islice(begun, _AHEAD * threads))
                while waiting:
                    yield waiting.popleft().result()
                    waiting.extend(islice(begun, 1))

        def matrices() -> Iterator[tuple[str, Floats]]:
            for key, found in zip(progress(keys, "features", "utt"), computed(), strict=True):
                if isinstance(found, str):
                    shard.problems.append(found)
                else:
                    shard.sizes[key] = [*found[0].shape, found[1]]
                    yield key, found[0]

        shard.offsets = write_archive(folder / "feats.ark", matrices(), bool(self.encoder))
        write_json(folder / "written.json", vars(shard))

    def merge(self, folders: Sequence[Path], out: Path, archive_name: str) -> None:
        """`archive_name` is the archive's path as `feats.scp` will give it."""
        shards = [_Written(**read_json(folder / "written.json")) for folder in folders]
        problems = dict.fromkeys(each for shard in shards for each in shard.problems)
        raise_together("features cannot be made", list(problems))
        sizes = {key: size for shard in shards for key, size in shard.sizes.items()}
        if not (frames := sum(size[0] for size in sizes.values())):
            raise AsrdnnError(f"{self.data.folder}: no recording in it is as long as one frame")
        widths = {size[1]: key for key, size in sizes.items()}
        if len(widths) != 1:
            raise AsrdnnError(f"features.scp: {' and '.join(widths.values())} differ in dimension")
        index = {key: f"{archive_name}:{offset}" for key, offset in shards[0].offsets.items()}
        with (folders[0] / "feats.ark").rename(out / "feats.ark").open("ab") as merged:
            for folder, shard in zip(folders[1:], shards[1:], strict=True):
                start = merged.tell()
                index |= {key: f"{archive_name}:{start + at}" for key, at in shard.offsets.items()}
                with (folder / "feats.ark").open("rb") as stream:
                    shutil.copyfileobj(stream, merged)
                (folder / "feats.ark").unlink()
        write_text(out / "feats.scp", format_table(index))
        write_text(out / "utt2num_frames", format_table({k: str(v[0]) for k, v in sizes.items()}))
        speakers = self.data.speakers
        others = {name: f"{speakers[key]}#{speed:g}" for name, (key, speed) in self._copies.items()}
        write_text(out / "utt2spk", format_table(speakers | others))
        facts = self.facts(min(widths), {key: (size[0], size[2]) for key, size in sizes.items()})
        facts.write(out)
        log.info(f"{self.data.folder.name}: {frames} frames of {facts.dims} features")

    def facts(self, dims: int, lengths: dict[str, tuple[int, int]]) -> FeatureFacts:
        """`lengths` has each utterance's count of frames and of samples."""
        if not self.settings.scp:
            settings = self.settings.model_copy(update={"frame_shift": None})
            return FeatureFacts(settings, dims, STANDARD_FRAMING, True, self.encoder, self._copies)
        given = self.settings.frame_shift
        framing = (
            Framing(round(given * SAMPLE_RATE / 1000)) if given else framing_of(lengths.values())
        )
        off = [key for key, length in lengths.items() if not framing.spans(*length)]
        shift = f"{1000 / framing.rate:g} ms"
        log.info(f"the imported features have a frame every {shift}")
        if off:
            log.warning(
                f"warning: at {shift} a frame, the features of {len(off)} utterances, such as "
                f"{off[0]}, are not as long as their audio; check features.frame_shift"
            )
        return FeatureFacts(
            self.settings.model_copy(update={"scp": IMPORTED}), dims, framing, not off
        )
