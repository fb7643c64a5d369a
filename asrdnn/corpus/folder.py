"""A user's own folder of recordings and transcripts, and which belongs to which."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from asrdnn.audio.reading import OPTIONAL_SUFFIXES, SUFFIXES, Audio
from asrdnn.corpus.listing import (
    STORAGE_FOLDERS,
    SUBSETS,
    SUBTITLE_SUFFIXES,
    Faults,
    Listing,
    Utterance,
    by_recording,
    names_of,
    not_used,
    part_named,
    plain_name,
    recording_name,
    some_of,
)
from asrdnn.corpus.split import gather_sets
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import as_id
from asrdnn.transcripts.channels import microphones
from asrdnn.transcripts.formats import TIER_SUFFIXES, read_document, transcript_suffixes

_DOCUMENTS = re.compile(r"readme|licen[cs]e|notice|lexicon|notes|(guessed|missing)_words")
_CURE = "add that, or move this out of the corpus"
_NOT_SPEAKERS = ("doc", "docs", "dict", "lang", "local", "prompts")


def list_folder(root: Path, files: list[Path], suffixes: tuple[str, ...]) -> Listing:
    """`[train|dev|test/][SPEAKER/]**/NAME.wav`. A transcript has one of `suffixes`."""
    texts = [path for path in files if path.suffix.lower() in suffixes]
    sounds = [path for path in files if path.suffix.lower() in SUFFIXES]
    wanted = _without_originals(sounds, texts, root)
    folders = {path.parent for path in wanted or sounds}
    given = root
    # The corpus starts below any folders that only wrap it.
    while root not in folders and len(tops := {f.relative_to(root).parts[0] for f in folders}) == 1:
        root /= tops.pop()
    sets = _set_folders(root, folders)
    # Texts that lie apart from the audio, as in lab/ beside wav/, are needed where none is beside.
    apart = [path for path in texts if path.parent not in folders]
    beside = {plain_name(path) for path in texts if apart and path.parent in folders}
    lone = {plain_name(path) for path in wanted if apart} - beside
    folders |= _speakers_without_audio(root, apart, folders)
    folders |= {path.parent for path in apart if plain_name(path) in lone}
    by_set = defaultdict(list)
    for path in files:
        if path.parent in folders:
            below = path.parts[len(root.parts) : -1]
            by_set[below[0] if below and below[0] in sets else ""].append(path)
    only_speaker = root.parent if root != given and root.name.lower() in STORAGE_FOLDERS else root
    listing = gather_sets(
        "folder",
        [
            (name, partial(_list_set, root, name, own, suffixes, only_speaker.absolute().name))
            for name, own in sorted(by_set.items())
        ],
    )
    if not listing.faults:
        why = "with no transcript, in no set, or there in another form too"
        listing.remarks += not_used(set(sounds) - set(listing.files()), "recording", why)
    return listing


def _without_originals(sounds: list[Path], texts: list[Path], root: Path) -> list[Path]:
    """A film or a phone's recording counts only if a transcript is there for it."""
    wanted = [path for path in sounds if path.suffix.lower() not in OPTIONAL_SUFFIXES]
    if len(wanted) == len(sounds):
        return sounds
    beside = _places(texts)
    spare = set(map(plain_name, texts)) - set(map(plain_name, wanted))
    return wanted + [
        path
        for path in sounds
        if path.suffix.lower() in OPTIONAL_SUFFIXES and not _is_documentation(path.parent, root)
        if (path.parent, plain_name(path)) in beside or plain_name(path) in spare
    ]


def _places(texts: Iterable[Path]) -> set[tuple[Path, str]]:
    """The folder and name of each recording that these may be for."""
    return {(path.parent, name) for path in texts for name in names_of(path)}


def _list_set(
    root: Path, set_name: str, files: list[Path], suffixes: tuple[str, ...], only_speaker: str
) -> Listing:
    listing = Listing("folder")
    pairs = pair_files(files, suffixes, listing.faults)
    below = {audio: _folders_below(root / set_name, audio, text) for audio, text in pairs}
    has_speaker_folders = any(below.values())
    for audio, transcript in pairs:
        names = below[audio]
        if not names and has_speaker_folders and transcript.suffix.lower() not in TIER_SUFFIXES:
            listing.faults.add(
                "recordings without a speaker",
                f"{audio}: lies beside the speakers' folders; move it into one of them",
            )
        anonymous = bool(set_name) and not names
        names = names or [set_name or only_speaker]
        key = as_id("-".join([*names, recording_name(audio)]))
        speaker = key if anonymous else as_id(names[0])
        listing.utterances.append(
            Utterance(key, speaker, Audio(str(audio)), transcript, anonymous=anonymous)
        )
    used = [text for _, text in pairs]
    listing.remarks += second_transcripts(files, used, "data.tiers")
    if spare := set(filter(_is_subtitles, files)).difference(used):
        heard = _places(audio for audio, _ in pairs)
        strays = [path for path in spare if heard.isdisjoint(_places([path]))]
        listing.remarks += not_used(strays, "subtitle file", "with no recording")
    return listing


def second_transcripts(files: list[Path], used: list[Path], setting: str) -> list[str]:
    """The remark that names the transcripts which lie beside one that is read."""
    places, suffixes = _places(used), transcript_suffixes(False)
    others = {p for p in set(files) - set(used) if p.suffix.lower() in suffixes}
    others = {path for path in others if not places.isdisjoint(_places([path]))}
    why = "beside another of the same name"
    if any(path.suffix.lower() in TIER_SUFFIXES for path in others):
        why += f" ({setting} makes tiers come first)"
    return not_used(others, "transcript", why)


def _folders_below(top: Path, audio: Path, transcript: Path) -> list[str]:
    """Without the folder that keeps the audio apart from the texts."""
    names = audio.parent.relative_to(top).parts
    return [name for name in names if name in transcript.parent.parts[-len(names) :]]


def _set_folders(root: Path, folders: set[Path]) -> set[str]:
    """The top folders that are sets. Without a training set, `val` is somebody's name."""
    tops = {top for folder in folders for top in folder.relative_to(root).parts[:1]}
    nested = {top for top in tops if root / top not in folders}
    # `train01` is a speaker, and so is a `train_01` that holds recordings and no folders.
    as_sets = [top for top in tops if top.isalpha() or (top in nested and not top.isalnum())]
    if "train" not in map(part_named, as_sets):
        return {top for top in nested if top.lower() in SUBSETS}
    if strangers := sorted(top for top in tops if not part_named(top)):
        raise AsrdnnError(
            f"{root / strangers[0]}: beside a training set, but not named train, dev or test; "
            "rename it, or move it into one of those"
        )
    return tops


def _speakers_without_audio(root: Path, files: list[Path], folders: set[Path]) -> set[Path]:
    """Folders of several transcripts that lie as deep as the recordings do."""
    depths = {len(folder.parts) for folder in folders}
    counts = Counter(path.parent for path in files if path.suffix.lower() in (".lab", ".txt"))
    return {
        folder
        for folder, count in counts.items()
        if count > 1 and len(folder.parts) in depths and folder.is_relative_to(root)
        if not _is_documentation(folder, root)
    }


def _is_documentation(folder: Path, root: Path) -> bool:
    return any(name.lower() in _NOT_SPEAKERS for name in folder.relative_to(root).parts)


def pair_files(
    files: list[Path], suffixes: tuple[str, ...], faults: Faults
) -> list[tuple[Path, Path]]:
    """Each recording with its transcript. What lacks its partner goes to `faults`.

    The transcript has the recording's name. It lies beside it, or in a folder of its own, as
    `lab/` does beside `wav/`. An ELAN file may also link a recording beside it, or one for each
    speaker. Failing all those, subtitles may have a language after the name.
    """
    audio, texts = by_recording(files, SUFFIXES), by_recording(files, suffixes)
    recordings = dict(audio)
    pairs = {audio.pop(key): texts.pop(key) for key in audio.keys() & texts.keys()}
    lone_audio, lone_texts = set(audio.values()), set(texts.values())
    # A recording of one speaker must never get the text that another speaker's folder has spare.
    mixed = {sound.parent for sound in pairs}
    apart = ({path for path in own if path.parent not in mixed} for own in (lone_audio, lone_texts))
    for sound, own in _twins(*apart).items():
        pairs[sound] = min(own, key=lambda text: suffixes.index(text.suffix.lower()))
        lone_audio.remove(sound)
        lone_texts.difference_update(own)
    untaken = {sound.parent for sound in lone_audio}
    for text in sorted({*lone_texts, *pairs.values()}):
        if text.suffix.lower() == ".eaf" and text.parent in untaken:
            for sound in _linked(text, audio, lone_audio, text in lone_texts):
                pairs[sound] = text
                lone_audio.remove(sound)
                lone_texts.discard(text)
    for sound, own in _subtitles_by_recording(lone_texts, recordings).items():
        lone_texts.difference_update(own)
        if sound in lone_audio and len(own) == 1:
            pairs[sound] = own[0]
        elif sound in lone_audio:
            faults.add(
                "recordings with subtitles in several languages",
                f"{sound}: give its name to the one that is spoken: {some_of(p.name for p in own)}",
            )
        lone_audio.discard(sound)
    if not any(map(_is_subtitles, pairs.values())):  # then no recording is missing for them
        lone_texts = {text for text in lone_texts if not _is_subtitles(text)}
    if lone_audio or lone_texts:
        _report(files, lone_audio, lone_texts, suffixes, faults)
    return sorted(pairs.items(), key=lambda pair: (pair[0].parent, plain_name(pair[0])))


def _is_subtitles(path: Path) -> bool:
    return path.suffix.lower() in SUBTITLE_SUFFIXES


def _subtitles_by_recording(
    texts: set[Path], audio: dict[tuple[Path, str], Path]
) -> dict[Path, list[Path]]:
    found = defaultdict(list)
    for text in texts:
        if places := [(text.parent, n) for n in names_of(text) if (text.parent, n) in audio]:
            found[audio[places[0]]].append(text)
    return found


def _linked(
    text: Path, audio: dict[tuple[Path, str], Path], lone: set[Path], needs_one: bool
) -> list[Path]:
    """The recordings that an ELAN file links, of those that have no transcript yet."""
    with suppress(AsrdnnError):
        document = read_document(text)
        names = [plain_name(Path(name)) for name in document.media]
        if len(several := microphones(document)) > 1 and (needs_one or plain_name(text) in names):
            return [sound for sound in several if sound in lone]
        linked = [sound for name in names if (sound := audio.get((text.parent, name))) in lone]
        if needs_one:
            return sorted(filter(None, linked), key=lambda p: SUFFIXES.index(p.suffix.lower()))[:1]
    return []


def _twins(audio: set[Path], texts: set[Path]) -> dict[Path, list[Path]]:
    """The texts whose paths differ from a recording's in one folder, where that leaves no doubt."""

    def places(paths: set[Path]) -> dict[Hashable, list[Path]]:
        found = defaultdict[Hashable, list[Path]](list)
        for path in sorted(paths):
            folders, name = path.parent.parts, plain_name(path)
            for at in range(len(folders)):
                found[folders[:at], folders[at + 1 :], name].append(path)
        return found

    written, twins, taken = places(texts), {}, set[Path]()
    for place, (sound, *others) in places(audio).items():
        own = written.get(place, [])
        one_of_each = len({path.suffix.lower() for path in own}) == len(own)
        if own and one_of_each and not others and sound not in twins and taken.isdisjoint(own):
            twins[sound] = own
            taken.update(own)
    return twins


def any_of(suffixes: tuple[str, ...]) -> str:
    *first, last = (suffix.replace("textgrid", "TextGrid") for suffix in suffixes)
    return f"{', '.join(first)} or {last}" if first else last


def _report(
    files: list[Path], audio: set[Path], texts: set[Path], suffixes: tuple[str, ...], faults: Faults
) -> None:
    namesakes = defaultdict(list)
    for path in files:
        namesakes[path.parent, plain_name(path)].append(path)

    def instead(path: Path) -> str:
        names = [other.name for other in namesakes[path.parent, plain_name(path)] if other != path]
        return f", only {', '.join(names)}" if names else ""

    for path in sorted(audio):
        if path.suffix.lower() not in OPTIONAL_SUFFIXES:
            faults.add(
                "recordings without a transcript",
                f"{path}: no {any_of(suffixes)} file beside it{instead(path)}; {_CURE}",
            )
    for path in sorted(texts):
        if not _DOCUMENTS.fullmatch(plain_name(path)):
            faults.add(
                "transcripts without a recording",
                f"{path}: no audio beside it{instead(path)}; {_CURE}",
            )
