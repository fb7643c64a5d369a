"""Which transcript belongs to which recording."""

import re
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path

from asrdnn.audio.reading import OPTIONAL_SUFFIXES, SUFFIXES
from asrdnn.corpus.faults import Faults
from asrdnn.corpus.listing import by_recording, plain_name
from asrdnn.transcripts.tiers import linked_media

_DOCUMENTS = re.compile(r"readme|licen[cs]e|notice|lexicon|notes|(guessed|missing)_words")
_CURE = "add that, or move this out of the corpus"


def pair_files(
    files: list[Path], suffixes: tuple[str, ...], faults: Faults
) -> list[tuple[Path, Path]]:
    """Each recording with its transcript. What lacks its partner goes to `faults`.

    The transcript has the recording's name. It lies beside it, or in a folder of its own, as
    `lab/` does beside `wav/`. An ELAN file may also name a recording beside it.
    """
    audio, texts = by_recording(files, SUFFIXES), by_recording(files, suffixes)
    pairs = {audio.pop(key): texts.pop(key) for key in audio.keys() & texts.keys()}
    lone_audio, lone_texts = set(audio.values()), set(texts.values())
    # A recording of one speaker must never get the text that another speaker's folder has spare.
    mixed = {sound.parent for sound in pairs}
    apart = ({path for path in own if path.parent not in mixed} for own in (lone_audio, lone_texts))
    for sound, own in _twins(*apart).items():
        pairs[sound] = min(own, key=lambda text: suffixes.index(text.suffix.lower()))
        lone_audio.remove(sound)
        lone_texts.difference_update(own)
    for text in sorted(path for path in lone_texts if path.suffix.lower() == ".eaf"):
        linked = [audio.get((text.parent, plain_name(name))) for name in linked_media(text)]
        if sounds := [sound for sound in linked if sound and sound in lone_audio]:
            sound = min(sounds, key=lambda sound: SUFFIXES.index(sound.suffix.lower()))
            pairs[sound] = text
            lone_audio.remove(sound)
            lone_texts.remove(text)
    if lone_audio or lone_texts:
        _report(files, lone_audio, lone_texts, suffixes, faults)
    return sorted(pairs.items(), key=lambda pair: (pair[0].parent, plain_name(pair[0])))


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


def _report(
    files: list[Path], audio: set[Path], texts: set[Path], suffixes: tuple[str, ...], faults: Faults
) -> None:
    namesakes = defaultdict(list)
    for path in files:
        namesakes[path.parent, plain_name(path)].append(path)

    def instead(path: Path) -> str:
        names = [other.name for other in namesakes[path.parent, plain_name(path)] if other != path]
        return f", only {', '.join(names)}" if names else ""

    *first, last = (suffix.replace("textgrid", "TextGrid") for suffix in suffixes)
    wanted = f"{', '.join(first)} or {last}" if first else last
    for path in sorted(audio):
        if path.suffix.lower() not in OPTIONAL_SUFFIXES:
            faults.add(
                "recordings without a transcript",
                f"{path}: no {wanted} file beside it{instead(path)}; {_CURE}",
            )
    for path in sorted(texts):
        if not _DOCUMENTS.fullmatch(plain_name(path)):
            faults.add(
                "transcripts without a recording",
                f"{path}: no audio beside it{instead(path)}; {_CURE}",
            )
