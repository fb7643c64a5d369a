"""Stage 0: from a listing to the members of each set, as data directories and phone tables."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from asrdnn.atomic import write_json, write_text
from asrdnn.corpus.caveats import (
    caveats_of,
    count_scored_phones,
    unlike_timits_own,
    warn_of_heard_speakers,
    warn_of_unheard_phones,
)
from asrdnn.corpus.detection import FAULTS_FILE
from asrdnn.corpus.kaldi_layout import data_dir_tables
from asrdnn.corpus.leaks import leaked_into_training
from asrdnn.corpus.listing import Faults, Listing
from asrdnn.corpus.opened import Opened, open_corpus
from asrdnn.corpus.references import (
    Form,
    Reference,
    References,
    Sets,
    are_in_phones,
    form_of,
    has_form,
    make_references,
    timit_references,
)
from asrdnn.corpus.split import split_utterances, with_further_sets
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import CMUDICT_MARKER
from asrdnn.kaldi.tables import format_table
from asrdnn.lexicon.cmudict import cmu_lexicon
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.guesses import guesses_text
from asrdnn.phones import EPSILON, ScoringRule, phone_set, timit_phones
from asrdnn.progress import log
from asrdnn.settings import DataSettings
from asrdnn.settings.portable import portable
from asrdnn.transcripts.ctm import format_ctm
from asrdnn.transcripts.transcription import Segment

_MEANT_AS_FULL_TIMIT = 3000  # utterances
_LEAKS_FILE = "copies_left_out.txt"
_LACKING = {"times": "have no timed phones", "words": "have no words"}


@dataclass
class Members:
    form: Form
    main: Sets
    further: Sets = field(default_factory=dict)
    caveats: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def write_corpus(
    listing: Listing,
    settings: DataSettings,
    out: Path,
    folder: Path,
    work: Path,
    whole: bool = False,
    model_lexicon: Path | None = None,
) -> None:
    """Write into `out`, which will be renamed `folder`. Paths inside `work` are made relative.

    `whole` makes every utterance a member of one set, `test`. `model_lexicon` serves a corpus in
    words that has no lexicon. A failure leaves the lists that it names in `folder`.
    """
    for remark in listing.remarks:
        log.info(remark)
    (folder / FAULTS_FILE).unlink(missing_ok=True)
    lexicon = _lexicon(listing.lexicon)
    members = _members(listing, settings, lexicon, folder / FAULTS_FILE, whole)
    if members.form == "words" and not lexicon:
        packaged = model_lexicon and model_lexicon.name == CMUDICT_MARKER
        lexicon = cmu_lexicon() if packaged else _lexicon(model_lexicon)
    if listing.kind == "timit":
        references = timit_references(members.main)
    else:
        extra = _lexicon(listing.extra_lexicon)
        references = make_references(
            members.main, members.further, members.form, lexicon, extra, settings
        )
    lists = _unknown_words(references, folder)
    try:
        if not whole:
            lists |= _leave_out_leaks(members, references, settings.allow_pipes, folder)
        _write(listing, members, references, out, work)
    except AsrdnnError:
        out = folder
        raise
    finally:
        for name, text in lists.items():
            write_text(out / name, text)


def training_seconds(listing: Listing, settings: DataSettings) -> float:
    members = _members(listing, settings, _lexicon(listing.lexicon), None)
    return sum(each.seconds for each in members.main["train"])


def _members(
    listing: Listing,
    settings: DataSettings,
    lexicon: Lexicon | None,
    faults_file: Path | None,
    whole: bool = False,
) -> Members:
    def opened(own: Listing, faults: Faults) -> list[Opened]:
        judge = partial(are_in_phones, lexicon=lexicon, settings=settings, timed=True)
        return open_corpus(own, settings, faults, judge)

    if whole:
        listing = with_further_sets(listing)
    elif listing.kind != "folder" and not listing.faults:
        listing = _without_unused(listing, settings)
    faults = Faults()
    everything = opened(listing, faults)
    faults.raise_summary(faults_file)
    form = form_of(everything, lexicon, settings)
    utterances = [each for each in everything if has_form(each, form)]
    main = {"test": utterances}
    if not whole:
        main, notes = split_utterances(utterances, settings, listing.kind)
        for note in notes:
            log.info(note)
    members = Members(form, main)
    if lacking := [each for each in everything if not has_form(each, form)]:
        line = f"{len(lacking)} of the corpus's {len(everything)} utterances left out"
        line += f": they {_LACKING[form]}"
        log.warning(f"warning: {line}, such as {lacking[0].id}")
        for name in main:
            members.caveats[name].append(line)
    elif form != "times" and any(each.phones for each in utterances):
        log.info(f"only some utterances have timed phones, so {form} without times are used")
    if empty := [name for name in main if not main[name]]:
        raise AsrdnnError(
            f"the {empty[0]} set is empty: a corpus needs three utterances or more, and some to "
            "train on; see data.dev_speakers and data.test_speakers"
        )
    for name, own in sorted(listing.further.items()):
        faults = Faults()
        found = opened(own, faults)
        if faults:
            log.warning(f"warning: {name} is left out, since it has faults: {faults.messages()[0]}")
        else:
            _add_further_set(members, name, found)
    return members


def _without_unused(listing: Listing, settings: DataSettings) -> Listing:
    """The files of a speaker whom the split leaves out, as TIMIT's does, need not be right."""
    sets, _ = split_utterances(listing.utterances, settings, listing.kind)
    used = {each.id for own in sets.values() for each in own}
    return replace(listing, utterances=[each for each in listing.utterances if each.id in used])


def _add_further_set(members: Members, name: str, found: list[Opened]) -> None:
    """A test speaker who was moved to dev has tuned the decoder, so no test set may have them."""
    moved = {each.speaker for each in members.main["dev"] if each.part == "test"}
    kept = [each for each in found if each.speaker not in moved and has_form(each, members.form)]
    if not kept:
        log.warning(f"warning: {name} is left out: its speakers are in dev, or it lacks labels")
    elif {each.audio for each in kept} != {each.audio for each in members.main["test"]}:
        members.further[name] = kept
        if len(kept) < len(found):
            why = "their speakers are in dev" if moved else f"they {_LACKING[members.form]}"
            members.caveats[name].append(
                f"{len(kept)} of {len(found)} utterances scored: the others are left out, as {why}"
            )


def _lexicon(path: Path | None) -> Lexicon | None:
    return read_lexicon(path) if path else None


def _unknown_words(references: References, folder: Path) -> dict[str, str]:
    """The files that list them, by name."""
    if not (guesses := references.guesses):
        return {}
    words = [word for own in references.sets.values() for e in own.values() for word in e.words]
    counts = Counter(word for word in words if word in guesses)
    commonest = {word: guesses[word] for word, _ in counts.most_common()}
    what = "cannot be spelled" if references.spelled else "are not in the lexicon"
    log.warning(
        f"warning: {counts.total()} of {len(words)} spoken words {what}, such as "
        f"{' '.join(list(commonest)[:5])}. Their guessed pronunciations are in "
        f"{folder / 'guessed_words.txt'}; correct a copy, and give it with "
        "--set data.extra_lexicon=FILE"
    )
    return {
        "guessed_words.txt": guesses_text(commonest),
        "missing_words.txt": "".join(f"{word} {counts[word]}\n" for word in commonest),
    }


def _leave_out_leaks(
    members: Members, references: References, allow_pipes: bool, folder: Path
) -> dict[str, str]:
    """Returns the file that lists them, by name."""
    sets = members.main | members.further
    if not (leaks := leaked_into_training(sets, references, allow_pipes)):
        return {}
    if len(leaks) == len(sets["train"]):
        first = sets["train"][0]
        raise AsrdnnError(
            "all the training audio is also in dev or test, so nothing is left to train on: "
            f"{first.audio.source} is {leaks[first.id]}. Give each set its own recordings"
        )
    line = (
        f"{len(leaks)} of {len(sets['train'])} training utterances left out as copies of dev or "
        "test audio"
    )
    log.warning(f"warning: {line}; {folder / _LEAKS_FILE} lists them")
    for name in sets:
        members.caveats[name].append(line)
    members.main["train"] = [each for each in sets["train"] if each.id not in leaks]
    for key in leaks:
        del references.sets["train"][key]
    return {_LEAKS_FILE: format_table(leaks)}


def _write(
    listing: Listing, members: Members, references: References, out: Path, work: Path
) -> None:
    timit, silence = listing.kind == "timit", references.silence
    phones = timit_phones() if timit else _phones(members, references)
    rule = ScoringRule("timit" if timit else "plain", silence)
    sets, trains = members.main | members.further, "train" in members.main
    for name, own in sets.items():
        caveats = members.caveats[name] + caveats_of(name, sets, references)
        scored = count_scored_phones(name, own, references, rule)
        if timit and trains and len(listing.utterances) > _MEANT_AS_FULL_TIMIT:
            caveats += unlike_timits_own(name, len(own), scored)
        _write_set(out / name, work, own, references.sets[name], caveats, references.lexicon)
    if trains:
        warn_of_unheard_phones(references, rule)
        warn_of_heard_speakers(sets)
    table = "".join(f"{phone} {index}\n" for index, phone in enumerate([EPSILON, *phones]))
    write_text(out / "lang" / "phones.txt", table)
    if references.lexicon:
        write_text(out / "lang" / "lexicon.txt", references.lexicon.text())
    facts = {"kind": listing.kind, "scoring": rule.name, "silence": silence, "phones": phones}
    write_json(out / "corpus.json", facts)


def _phones(members: Members, references: References) -> list[str]:
    own = [each for name in members.main for each in references.sets[name].values()]
    used = {phone for each in own for phone in each.phones}
    cure = "if the transcripts are in words, give a lexicon with --set data.lexicon=FILE"
    if lexicon := references.lexicon:
        words = {word for each in own for word in each.words}
        used.update(phone for word in words for way in lexicon.entries[word] for phone in way)
        cure = cure if references.spelled else "check that spaces part them in the lexicon"
    return phone_set(used, references.silence, cure)


def _write_set(
    out: Path,
    work: Path,
    members: list[Opened],
    references: dict[str, Reference],
    caveats: list[str],
    lexicon: Lexicon | None,
) -> None:
    moved = [
        replace(each, audio=replace(each.audio, source=portable(Path(each.audio.source), work)))
        if not each.audio.is_pipe
        else each
        for each in members
    ]
    phones = {key: each.phones for key, each in references.items()}
    files = data_dir_tables(moved, phones, {each.id: each.seconds for each in members})
    if lexicon:
        files["words"] = format_table({key: each.words for key, each in references.items()})
    if any(each.times for each in references.values()):
        files["phones.ctm"] = "".join(
            format_ctm(key, [Segment(p, start, end) for start, end, p in each.times], decimals=7)
            for key, each in sorted(references.items())
        )
    if caveats:
        files["caveats.txt"] = "".join(f"{line}\n" for line in caveats)
    for file, text in files.items():
        write_text(out / file, text)
