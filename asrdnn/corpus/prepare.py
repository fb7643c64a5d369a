"""Stage 0: Kaldi data directories, phone tables and the phone bigram."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from asrdnn.atomic import write_json, write_text
from asrdnn.config.portable import portable
from asrdnn.corpus.contents import Contents, read_contents
from asrdnn.corpus.data_dir import data_dir_tables
from asrdnn.corpus.listing import Listing, Utterance
from asrdnn.corpus.phone_set import phone_set
from asrdnn.corpus.phones import ScoringRule
from asrdnn.corpus.split import split_corpus
from asrdnn.corpus.timit import FULL_SCORED_PHONES, FULL_UTTERANCES
from asrdnn.errors import AsrdnnError
from asrdnn.hmm.ngram import estimate_ngram
from asrdnn.kaldi.arpa import format_arpa
from asrdnn.kaldi.ctm import format_ctm
from asrdnn.kaldi.tables import format_table
from asrdnn.progress import counted, log
from asrdnn.settings.data import DataSettings

_MEANT_AS_FULL_TIMIT = 3000  # utterances
_NOTABLE_SHARE = 0.01


def write_corpus(
    listing: Listing, settings: DataSettings, out: Path, folder: Path, work: Path
) -> None:
    """Write into `out`, which will be renamed `folder`. Paths inside `work` are made relative."""
    for remark in listing.remarks:
        log.info(remark)
    sets, by_rule = split_corpus(listing, settings)
    contents = read_contents(listing, [each for members in sets.values() for each in members])
    sets = _without_unknown_words(out, folder, sets, contents)
    for name in by_rule:
        speakers = " ".join(sorted({each.speaker for each in sets[name]}))
        log.info(f"held out for {name}, by the hash of their ids: {speakers}")
    phones, silence = phone_set(listing.kind, contents)
    sentences = [contents.phones[each.id] for each in sets["train"]]
    # With a lexicon the transcripts leave most silences out, so the bigram must not model them.
    silence_marked = not contents.lexicon and any(silence in each for each in sentences)
    rule = _scoring_rule(settings, listing.kind, silence, silence_marked)
    full_timit = listing.kind == "timit" and len(listing.utterances) > _MEANT_AS_FULL_TIMIT
    for name, members in sets.items():
        _write_set(out / name, work, members, contents)
        _count(name, members, contents, rule, full_timit)
    _warn_of_unheard_phones(sets, contents, rule)
    spoken = phones
    if not silence_marked:
        spoken = [phone for phone in phones if phone != silence]
        sentences = [[phone for phone in sentence if phone != silence] for sentence in sentences]
    write_text(out / "lang" / "lm.arpa", format_arpa(estimate_ngram(sentences, spoken, 2)))
    table = "".join(f"{phone} {index}\n" for index, phone in enumerate(["<eps>", *phones]))
    write_text(out / "lang" / "phones.txt", table)
    if contents.lexicon:
        write_text(out / "lang" / "lexicon.txt", contents.lexicon.text())
    facts = {"kind": listing.kind, "scoring": rule.name, "silence": silence, "phones": phones}
    write_json(out / "corpus.json", facts)


def _scoring_rule(
    settings: DataSettings, kind: str, silence: str, silence_marked: bool
) -> ScoringRule:
    if settings.scoring == "auto":
        return ScoringRule("timit" if kind == "timit" else "plain", silence)
    if settings.scoring == "timit" and not silence_marked:
        raise AsrdnnError(
            "data.scoring=timit scores silence, which these transcripts do not mark: "
            "set data.scoring=plain"
        )
    return ScoringRule(settings.scoring, silence)


def _warn_of_unheard_phones(
    sets: dict[str, list[Utterance]], contents: Contents, rule: ScoringRule
) -> None:
    counts = {
        name: Counter(phone for each in members for phone in rule.apply(contents.phones[each.id]))
        for name, members in sets.items()
    }
    for name, own in counts.items():
        unheard = [phone for phone, _ in own.most_common() if phone not in counts["train"]]
        if (share := sum(map(own.__getitem__, unheard)) / own.total()) > _NOTABLE_SHARE:
            log.warning(
                f"warning: {share:.0%} of {name}'s phones never occur in training, and will be "
                f"errors; check their spelling: {' '.join(unheard[:10])}"
            )


def _without_unknown_words(
    out: Path, folder: Path, sets: dict[str, list[Utterance]], contents: Contents
) -> dict[str, list[Utterance]]:
    kept = {
        name: [each for each in members if each.id in contents.phones]
        for name, members in sets.items()
    }
    advice = "the corpus needs three speakers or more; see data.dev_speakers and data.test_speakers"
    if unknown := contents.unknown_words:
        write_text(
            out / "missing_words.txt", "".join(f"{w} {n}\n" for w, n in unknown.most_common())
        )
        counts = ", ".join(f"{len(sets[name]) - len(kept[name])} of {name}" for name in sets)
        log.warning(
            f"warning: left out utterances with words missing from the lexicon ({counts}); "
            f"the {len(unknown)} words are in {folder / 'missing_words.txt'}"
        )
        advice = f"add the missing words to the lexicon, such as {' '.join(list(unknown)[:5])}"
    for name, members in kept.items():
        if not members:
            raise AsrdnnError(f"the {name} set is empty: {advice}")
    return kept


def _write_set(out: Path, work: Path, members: list[Utterance], contents: Contents) -> None:
    moved = [
        replace(each, audio=replace(each.audio, source=portable(Path(each.audio.source), work)))
        if not each.audio.is_pipe
        else each
        for each in members
    ]
    files = data_dir_tables(moved, contents.phones, contents.seconds)
    keys = sorted(each.id for each in members)
    if contents.lexicon:
        files["words"] = format_table({key: contents.words[key] for key in keys})
    if contents.times:
        files["phones.ctm"] = "".join(
            format_ctm(key, contents.times[key], decimals=7) for key in keys
        )
    for file, text in files.items():
        write_text(out / file, text)


def _count(
    name: str, members: list[Utterance], contents: Contents, rule: ScoringRule, full: bool
) -> None:
    scored = sum(len(rule.apply(contents.phones[each.id])) for each in members)
    minutes = sum(contents.seconds[each.id] for each in members) / 60
    speakers = len({each.speaker for each in members})
    log.info(
        f"{name}: {counted(len(members), 'utterance')}, {counted(speakers, 'speaker')}, "
        f"{minutes:.1f} min, {scored} scored phones"
    )
    if not scored:
        raise AsrdnnError(f"the {name} set has no phone but silence: check its transcripts")
    standard = FULL_UTTERANCES[name], FULL_SCORED_PHONES.get(name, scored)
    if full and (len(members), scored) != standard:
        phones = f" and {standard[1]} scored phones" if name in FULL_SCORED_PHONES else ""
        log.warning(
            f"warning: TIMIT's standard {name} set has {standard[0]} utterances{phones}; "
            "this PER will not compare with published ones"
        )
