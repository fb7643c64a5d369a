"""sclite's `.trn` files, and scoring two files of phones that need not come from the recipe."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.kaldi.tables import match_ids
from asrdnn.phones import SILENCE, TIMIT_SILENCE, ScoringRule, plain_spellings
from asrdnn.progress import log
from asrdnn.scoring.rates import Errors, count_errors
from asrdnn.textfiles import numbered_lines

_TRN_LINE = re.compile(r"(.*)\(([^()\s]+)(?: -?[0-9]+)?\)")  # Sphinx adds its score to the id
_SCLITE_SYNTAX = "@{}/()<>;:*%\\"
_FULL_WIDTH = 0xFEE0  # from an ASCII character to Unicode's wide form of it
_AS_ASCII = {ord(each) + _FULL_WIDTH: each for each in _SCLITE_SYNTAX + string.ascii_uppercase}
_NOTABLE_SHARE = 0.1
_ENOUGH_TO_JUDGE = 200  # in fewer phones, many symbols are missing by chance

Table = dict[str, list[str]]


def trn_texts(*tables: Table) -> list[str]:
    """Each table as a `.trn` file, in which sclite tells the same symbols apart as we do.

    It ignores case and reads some marks as its own syntax, so those are written full-width.
    """
    units = _for_sclite(unit for table in tables for own in table.values() for unit in own)
    ids = _for_sclite(key for table in tables for key in table)
    return [
        "".join(f"{' '.join(units[unit] for unit in own)} ({ids[key]})\n" for key, own in items)
        for items in map(dict.items, tables)
    ]


def _for_sclite(symbols: Iterable[str]) -> dict[str, str]:
    distinct = set(symbols)
    case_counts = len({symbol.lower() for symbol in distinct}) < len(distinct)
    unsafe = _SCLITE_SYNTAX + string.ascii_uppercase * case_counts
    table = {ord(each): ord(each) + _FULL_WIDTH for each in unsafe}
    return {symbol: symbol.translate(table) for symbol in distinct}


def read_phone_strings(path: Path) -> Table:
    """Kaldi's `utterance phone phone ...`, or sclite's `phone phone ... (utterance)`."""
    lines = {
        number: unicodedata.normalize("NFC", line)
        for number, line in numbered_lines(path)
        if not line.startswith(";;")
    }
    enough = any if ".trn" in map(str.lower, path.suffixes) else all
    trn = enough(map(_TRN_LINE.fullmatch, lines.values()))
    table, problems = Table(), []
    for number, line in lines.items():
        key, *phones = line.split()
        if trn:
            if not (match := _TRN_LINE.fullmatch(line)):
                problems.append(f"line {number}: expected `phone phone ... (utterance)`")
                continue
            key, phones = match[2], match[1].split()
            if {"{", "/", "}"} <= set(phones):
                problems.append(f"line {number}: has alternatives; choose one, or use sclite")
            key, *phones = (each.translate(_AS_ASCII) for each in (key, *phones))
        if key in table:
            problems.append(f"line {number}: duplicate key {key}; keep one line for each key")
        table[key] = [phone for phone in phones if phone not in ("<s>", "</s>")]
    raise_together(f"{path} cannot be scored", problems)
    return table


def score_files(reference: Path, hypothesis: Path, fold: bool) -> Errors:
    """With `fold`, by TIMIT's rule. Silence is scored like any other symbol."""
    said, heard = read_phone_strings(reference), read_phone_strings(hypothesis)
    ids = match_ids(heard, said)
    heard = {ids.get(key, key): phones for key, phones in heard.items()}
    problems = [
        f"{key} is not in {hypothesis}; its id alone on a line is an empty hypothesis"
        for key in said
        if key not in heard
    ]
    problems += [f"{key} is not in {reference}" for key in heard if key not in said]
    raise_together("the two files must hold the same utterances", problems)
    plain = plain_spellings(_counts(said) + _counts(heard))
    if len(set(plain.values())) < len(plain):
        log.info("the phones are ARPAbet's, so case and stress are ignored")
    rule = ScoringRule("timit" if fold else "plain", silence="")
    said, heard = (
        {key: rule.apply(plain.get(each, each) for each in phones) for key, phones in own.items()}
        for own in (said, heard)
    )
    if not any(said.values()):
        raise AsrdnnError(f"{reference}: no phones; expected lines of `utterance phone phone ...`")
    _warn_of_unshared(reference, _counts(said), hypothesis, _counts(heard))
    _warn_of_unshared(hypothesis, _counts(heard), reference, _counts(said))
    return count_errors([(said[key], heard[key]) for key in said])


def _counts(table: Table) -> Counter[str]:
    return Counter(phone for phones in table.values() for phone in phones)


def _warn_of_unshared(path: Path, own: Counter[str], other: Path, others: Counter[str]) -> None:
    unshared = [phone for phone, _ in own.most_common() if phone not in others]
    share = sum(own[phone] for phone in unshared) / max(own.total(), 1)
    if others and share > (_NOTABLE_SHARE if others.total() >= _ENOUGH_TO_JUDGE else 0.5):
        log.warning(
            f"warning: the files share few symbols. {share:.0%} of the phones in {path} never "
            f"occur in {other}, such as {' '.join(unshared[:8])}; check that both use one phone set"
        )
    elif silences := [phone for phone in unshared if phone.lower() in (SILENCE, TIMIT_SILENCE)]:
        log.warning(
            f"warning: {silences[0]} is in {path} and never in {other}, so each one is an error; "
            "remove it if silence is not to be scored"
        )
