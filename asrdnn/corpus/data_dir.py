"""Kaldi data directories: reading a user's, and writing and reading the recipe's own."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from asrdnn.corpus.audio import Audio
from asrdnn.corpus.listing import Listing, Utterance, choose_sets, part_named
from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.locate import resolve
from asrdnn.kaldi.tables import format_table, read_table
from asrdnn.textfiles import finite


def read_audio_table(folder: Path) -> dict[str, Audio]:
    """Each utterance's audio as the tables name it: `wav.scp`, cut by `segments` if present."""
    recordings = read_table(folder / "wav.scp")
    if not (folder / "segments").exists():
        return {key: Audio(source) for key, source in recordings.items()}
    audio = {}
    for key, value in read_table(folder / "segments").items():
        try:
            recording, start, end = value.split()
            audio[key] = Audio(
                recordings[recording], finite(start), None if finite(end) == -1 else finite(end)
            )
            if finite(start) < 0 or -1 != finite(end) <= finite(start):
                raise ValueError
        except (ValueError, KeyError) as error:
            raise AsrdnnError(
                f"{folder / 'segments'}: {key} needs a known recording, a start and a later end"
            ) from error
    return audio


def list_data_dirs(folders: list[Path], allow_pipes: bool) -> Listing:
    """`train`, `dev` and `test` where they exist: a Kaldi recipe keeps subsets beside them."""
    folders = [folder for folder in folders if not set(folder.parents) & set(folders)]
    listing = Listing("kaldi")
    names = choose_sets([folder.name for folder in folders], listing.remarks)
    chosen = [folder for folder in folders if folder.name in names]
    for folder in chosen:
        _add_data_dir(
            listing, folder, part_named(folder.name) if len(chosen) > 1 else None, allow_pipes
        )
    return listing


def _add_data_dir(listing: Listing, folder: Path, part: str | None, allow_pipes: bool) -> None:
    names = ("wav.scp", "text", "utt2spk", "segments")
    listing.tables += [folder / name for name in names if (folder / name).exists()]
    audio = read_audio_table(folder)
    texts = read_table(folder / "text")
    speakers = read_table(folder / "utt2spk")
    tables: dict[str, Mapping[str, object]] = {
        "the audio table": audio,
        "text": texts,
        "utt2spk": speakers,
    }
    for key in sorted({*audio, *texts, *speakers}):
        if lacking := [name for name, table in tables.items() if key not in table]:
            listing.problems.append(
                f"{folder}: {key} is not in {' or '.join(lacking)}; add it there"
            )
        elif len(speakers[key].split()) != 1:
            listing.problems.append(f"{folder / 'utt2spk'}: {key} needs one speaker")
        elif audio[key].is_pipe and not allow_pipes:
            raise AsrdnnError(
                f"{folder / 'wav.scp'}: {key} is a command pipe. If you trust the table, "
                "allow it with --set data.allow_pipes=true"
            )
        else:
            found = audio[key]
            if not found.is_pipe:
                found = Audio(
                    str(resolve(found.source, folder / "wav.scp")), found.start, found.end
                )
            listing.utterances.append(Utterance(key, speakers[key], found, texts[key], part))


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
    if any(each.audio.start or each.audio.end for each in utterances):
        recordings: dict[str, str] = {}
        segments = {
            each.id: [
                recordings.setdefault(each.audio.source, each.id),
                str(each.audio.start),
                str(each.audio.end or seconds[each.id] + each.audio.start),
            ]
            for each in utterances
        }
        tables["segments"] = format_table(segments)
        tables["wav.scp"] = format_table({key: source for source, key in recordings.items()})
    return tables
