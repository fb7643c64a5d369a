"""Kaldi data directories: reading a user's, and writing and reading the recipe's own."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from asrdnn.audio.reading import Audio
from asrdnn.audio.sources import split_offset
from asrdnn.corpus.listing import Listing, Utterance
from asrdnn.corpus.split import gather_sets
from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.tables import format_table, read_table, resolve
from asrdnn.textfiles import finite


def read_audio_table(folder: Path) -> dict[str, Audio]:
    """Each utterance's audio as the tables name it: `wav.scp`, cut by `segments` if present."""
    recordings = read_table(folder / "wav.scp")
    if not (folder / "segments").exists():
        return {key: Audio(source) for key, source in recordings.items()}
    audio = {}
    for key, value in read_table(folder / "segments").items():
        try:
            audio[key] = _segment(recordings, *value.split())
        except (ValueError, KeyError, TypeError) as error:
            raise AsrdnnError(
                f"{folder / 'segments'}: {key} needs a known recording, a start and a later end, "
                "and may have a channel from 0"
            ) from error
    return audio


def _segment(
    recordings: Mapping[str, str], recording: str, start: str, end: str, channel: str = "-1"
) -> Audio:
    """As for Kaldi's extract-segments, -1 is the end of the recording, or no channel."""
    first, last, side = finite(start), finite(end), int(channel)
    if first < 0 or -1 != last <= first or side < -1:
        raise ValueError
    return Audio(
        recordings[recording], first, None if last == -1 else last, None if side == -1 else side
    )


def list_data_dirs(folders: list[Path], allow_pipes: bool) -> Listing:
    outermost = [folder for folder in folders if set(folders).isdisjoint(folder.parents)]
    return gather_sets(
        "kaldi", [(folder.name, partial(_list, folder, allow_pipes)) for folder in outermost]
    )


def _list(folder: Path, allow_pipes: bool) -> Listing:
    names = ("wav.scp", "text", "utt2spk", "segments")
    listing = Listing("kaldi", tables=[folder / name for name in names if (folder / name).exists()])
    audio, texts = read_audio_table(folder), read_table(folder / "text")
    anonymous = not (folder / "utt2spk").exists()
    speakers = {key: key for key in texts} if anonymous else read_table(folder / "utt2spk")
    tables: dict[str, Mapping[str, object]] = {
        "the audio table": audio,
        "text": texts,
        "utt2spk": speakers,
    }

    @cache
    def found(source: str) -> str:
        path, offset = split_offset(source)
        return f"{resolve(path, folder / 'wav.scp')}{offset}"

    for key in sorted({*audio, *texts, *speakers}):
        if lacking := [name for name, table in tables.items() if key not in table]:
            listing.faults.add(
                "utterances that a table lacks",
                f"{folder}: {key} is not in {' or '.join(lacking)}; add it there",
            )
        elif len(speakers[key].split()) != 1:
            listing.faults.add(
                "utterances without a speaker", f"{folder / 'utt2spk'}: {key} needs one speaker"
            )
        elif audio[key].is_pipe and not allow_pipes:
            raise AsrdnnError(
                f"{folder / 'wav.scp'}: {key} is a command pipe. If you trust the table, "
                "allow it with --set data.allow_pipes=true"
            )
        else:
            own = audio[key]
            own = own if own.is_pipe else replace(own, source=found(own.source))
            listing.utterances.append(
                Utterance(key, speakers[key], own, texts[key], anonymous=anonymous)
            )
    return listing


def data_dir_tables(
    utterances: Sequence[Utterance],
    phones: Mapping[str, Sequence[str]],
    seconds: Mapping[str, float],
) -> dict[str, str]:
    """The content of each file of a data directory."""
    by_speaker = defaultdict(list)
    for each in sorted(utterances, key=lambda each: each.id):
        by_speaker[each.speaker].append(each.id)
    tables = {
        "text": format_table({each.id: phones[each.id] for each in utterances}),
        "utt2spk": format_table({each.id: each.speaker for each in utterances}),
        "spk2utt": format_table(by_speaker),
        "wav.scp": format_table({each.id: each.audio.source for each in utterances}),
    }
    if any(each.audio != Audio(each.audio.source) for each in utterances):
        recordings: dict[str, str] = {}
        segments = {
            each.id: [
                recordings.setdefault(each.audio.source, each.id),
                str(each.audio.start),
                str(each.audio.end or seconds[each.id] + each.audio.start),
                *([] if each.audio.channel is None else [str(each.audio.channel)]),
            ]
            for each in utterances
        }
        tables["segments"] = format_table(segments)
        tables["wav.scp"] = format_table({key: source for source, key in recordings.items()})
    return tables
