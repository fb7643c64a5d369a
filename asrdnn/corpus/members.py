"""From a listing to the opened utterances of each set."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from asrdnn.corpus.listing import Faults, Listing
from asrdnn.corpus.opened import Opened, open_corpus
from asrdnn.corpus.references import Form, Sets, are_in_phones, form_of, has_form
from asrdnn.corpus.split import split_corpus, split_utterances, with_further_sets
from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.entries import Lexicon
from asrdnn.progress import log
from asrdnn.settings import DataSettings

_LACKING = {"times": "have no timed phones", "words": "have no words"}


@dataclass
class Members:
    form: Form
    main: Sets
    further: Sets = field(default_factory=dict)
    caveats: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def choose_members(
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
    main, notes = {"test": utterances}, list[str]()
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
    _refuse_empty_sets(main)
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
    used = {each.id for own in split_corpus(listing, settings)[0].values() for each in own}
    return replace(listing, utterances=[each for each in listing.utterances if each.id in used])


def _refuse_empty_sets(sets: Sets) -> None:
    for name, members in sets.items():
        if not members:
            raise AsrdnnError(
                f"the {name} set is empty: a corpus needs three utterances or more, and some to "
                "train on; see data.dev_speakers and data.test_speakers"
            )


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
