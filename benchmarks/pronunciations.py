"""The error of guessed pronunciations, on words held out of a lexicon.

python -m benchmarks.pronunciations LEXICON [--words dev] [--learn-from N]
"""

import hashlib
import os
import time
from pathlib import Path

import click
from rapidfuzz.distance import Levenshtein

from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.guesses import Guesser


def _hash(word: str) -> int:
    return int.from_bytes(hashlib.sha256(word.encode()).digest())


@click.command()
@click.argument("lexicon", type=click.Path(exists=True, path_type=Path))
@click.option("--words", type=click.Choice(["test", "dev"]), default="test", help="Tune on dev.")
@click.option("--learn-from", type=int, help="Keep only this many words to learn from.")
def main(lexicon: Path, words: str, learn_from: int | None) -> None:
    """A tenth of the words are test words and a tenth dev words, by the hash of their spelling."""
    started = time.process_time()
    entries = read_lexicon(lexicon).entries
    reading = time.process_time() - started
    tenth = ["test", "dev"].index(words)
    held_out = [word for word in entries if _hash(word) % 10 == tenth]
    unused = {word for word in entries if _hash(word) % 10 in (0, tenth)}
    kept = sorted(sorted(entries.keys() - unused, key=_hash)[:learn_from])
    os.environ["XDG_CACHE_HOME"] = os.devnull  # so that the learning is timed
    guesser = Guesser(Lexicon({word: entries[word] for word in kept}))
    started = time.process_time()
    guesser.guess(next(filter(str.isalpha, held_out)))
    learning = time.process_time() - started
    errors = phones = wrong = 0
    for word in held_out:
        guess = guesser.guess(word)
        # As is usual, a word with several pronunciations is scored against the nearest.
        distance, length = min((Levenshtein.distance(guess, w), len(w)) for w in entries[word])
        errors, phones, wrong = errors + distance, phones + length, wrong + (distance > 0)
    each = (time.process_time() - started - learning) / len(held_out)
    click.echo(
        f"{len(held_out)} {words} words, guessed from {len(kept)}: "
        f"phone error {errors / phones:.1%} ({errors} of {phones}), "
        f"wrong words {wrong / len(held_out):.1%}\n"
        f"CPU time: reading {reading:.1f} s, learning {learning:.1f} s, {1000 * each:.1f} ms a word"
    )


if __name__ == "__main__":
    main()
