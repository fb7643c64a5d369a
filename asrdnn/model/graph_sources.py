"""What a model's graphs are made from, compiling them, and keeping them in the user's cache."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from asrdnn.atomic import read_json
from asrdnn.cache import cached
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import GRAPH, GRAPH_FACTS, LEXICON, LM, WORD_LM
from asrdnn.fingerprints import digest_of, file_digest, fingerprint
from asrdnn.hmm.inventory import Inventory
from asrdnn.lexicon.cmudict import cmu_lexicon, completed
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.pronouncer import NARROW, Pronouncer, narrow_ways
from asrdnn.lexicon.text import folded, is_noise, is_unknown, is_unspoken
from asrdnn.lm import sphinx
from asrdnn.lm.arpa import arpa_entries, read_arpa
from asrdnn.lm.ngram import NEVER
from asrdnn.model.graph_folder import (
    copy_graph,
    is_whole,
    load_graph,
    own_graph,
    save_graph,
    states_digest,
)
from asrdnn.phones import EPSILON, NOISE_PHONE, SENTENCE_END, is_arpabet
from asrdnn.progress import log, shown

if TYPE_CHECKING:
    from asrdnn.search.hclg import Hclg

_METHOD = 2  # changes when the same files would give another graph

Ways = dict[tuple[str, ...], float]  # each pronunciation with its cost


@dataclass(frozen=True)
class GraphLexicon:
    """The lexicons that say a language model's words for one acoustic model.

    No word is left out because they lack it. A lexicon may hold just a corpus's words, and would
    then tell the search which words the test set has.
    """

    inventory: Inventory
    named: Path | None  # the user's, which comes first
    own: Path | None  # the model's; without it, CMUdict serves a model of English phones
    phone_lm: Path | None  # it shows which of TIMIT's narrow phones the model heard

    @classmethod
    def of(cls, model: Path, inventory: Inventory, named: Path | None) -> "GraphLexicon":
        if not inventory.states:
            raise AsrdnnError(f"{model}: only Kaldi can decode its states")
        own = model / LEXICON if (model / LEXICON).exists() else None
        if not (named or own or _is_english(inventory)):
            raise AsrdnnError(
                f"{model} has no lexicon, since its corpus had none: give one with --lexicon, "
                "or in decode.lexicon"
            )
        narrow = not NARROW.isdisjoint(inventory.phones) and (model / LM).exists()
        return cls(inventory, named, own, model / LM if narrow else None)

    def files(self) -> dict[str, Path]:
        roles = {"lexicon": self.named or self.own, "phone lm": self.phone_lm}
        return {role: path for role, path in roles.items() if path}

    def settings(self) -> dict[str, object]:
        """Under the names that stored records have."""
        return {"states": states_digest(self.inventory), "guesses": not self.named}

    def key(self, lm: Path) -> str:
        """Equal for two graphs that would be the same."""
        paths = (lm, self.named, self.own, self.phone_lm)
        files = [path and fingerprint(path).sha256 for path in paths]
        return digest_of([_METHOD, states_digest(self.inventory), files])

    def vocabulary(self, words: Sequence[str], lm_name: str) -> dict[str, tuple[str, Ways]]:
        """For each word that can be said, its spelling in a hypothesis and its pronunciations."""
        words = [w for w in words if w.split() == [w] and not (is_unknown(w) or is_unspoken(w))]
        named = read_lexicon(self.named) if self.named else Lexicon({})
        lacking = dict.fromkeys(word for word in words if not named.find(word))
        own = self._own_lexicon(lacking)
        pronouncer = Pronouncer(own, self.inventory.phones, self.inventory.silence, named)
        if self.named:
            pronouncer.check_phones(named, shown(self.named))
            if len(lacking) == len(words):
                raise AsrdnnError(
                    f"{lm_name} and {shown(self.named)} have no word in common: the first has "
                    f"{' '.join(words[:8])}, and the second {' '.join([*named.entries][:8])}"
                )
        heard_for_named, heard_for_own = (self._heard(pronouncer, each) for each in (named, own))
        said, guessed, unsaid = {}, list[str](), list[str]()
        for word in words:
            key, ways = pronouncer.lexicon.find(word), Ways()
            for way in pronouncer.recognisable(word):
                # A pause may follow any word already.
                if phones := [phone for phone in way.phones if phone != pronouncer.silence]:
                    heard = heard_for_own if word in lacking else heard_for_named
                    cost = pronouncer.lexicon.cost(key or word, way.labels)
                    ways |= dict.fromkeys(narrow_ways(phones, heard), cost)
            if ways:
                said[word] = (key if key and folded(key) != folded(word) else word, ways)
                guessed += [word] * (not key and not pronouncer.guesser.is_spelled)
            elif not is_noise(word):
                unsaid.append(word)
        if not said:
            raise AsrdnnError(f"the model can say no word of {lm_name}: {' '.join(words[:8])}")
        for some, fate in (
            (guessed, "are in no lexicon, so their pronunciations are guessed"),
            (unsaid, "have a sound or a sign that the model lacks, and will never be recognised"),
        ):
            if some:
                log.warning(
                    f"warning: {len(some)} of the {len(words)} words in {lm_name}, such as "
                    f"{' '.join(some[:5])}, {fate}"
                )
        return said

    def _own_lexicon(self, words: Collection[str]) -> Lexicon:
        """As much of it as these words need."""
        if words and self.own:
            own = read_lexicon(self.own)
            return own if all(map(own.find, words)) else completed(own)
        return cmu_lexicon() if words and _is_english(self.inventory) else Lexicon({})

    def _heard(self, pronouncer: Pronouncer, lexicon: Lexicon) -> set[str]:
        """The narrow phones that the model learned, unless the lexicon has such phones itself."""
        if not self.phone_lm or NARROW & {*map(pronouncer.names.get, lexicon.phones)}:
            return set()
        lm = read_arpa(self.phone_lm)
        heard = {phone for ngram in lm.ngrams if len(ngram) == lm.order for phone in ngram}
        return heard & NARROW & set(self.inventory.phones)


def _is_english(inventory: Inventory) -> bool:
    return is_arpabet(phone for phone in inventory.phones if phone.lower() != NOISE_PHONE)


def write_graph(
    out: Path, lm: Path, said: GraphLexicon, lm_name: str, others: Iterable[Path] = ()
) -> None:
    """If one of the folders in `others` has this very graph, its files are taken."""
    key = said.key(lm)
    for other in others:
        with suppress(AsrdnnError):
            if read_json(other / GRAPH_FACTS).get("key") == key and is_whole(other):
                log.info(f"the same graph is in {shown(other)}, so it is not compiled again")
                copy_graph(other, out)
                return
    _compile(out, lm, said, lm_name)


def _compile(out: Path, lm: Path, said: GraphLexicon, lm_name: str) -> None:
    from asrdnn.search.hclg import compile_hclg, grammar
    from asrdnn.search.word_decoder import PAUSE

    entries, first = arpa_entries(lm), []
    for entry in entries:
        first.append(entry)
        if len(entry[0]) > 1:
            break
    if any(own == (SENTENCE_END,) and value <= NEVER for own, value, _ in first):
        raise AsrdnnError(
            f"{lm_name}: no sentence can end, since {SENTENCE_END} has no probability"
        )
    listed = dict.fromkeys(own[0] for own, _, _ in first if len(own) == 1)
    vocabulary = said.vocabulary([*listed], lm_name)
    log.info(f"compiling a graph of {len(vocabulary):,} words")
    hclg = compile_hclg(
        said.inventory,
        grammar(chain(first, entries), {word: n for n, word in enumerate(vocabulary, 1)}),
        [ways for _, ways in vocabulary.values()],
        PAUSE,
    )
    log.info(f"the graph has {hclg.fst.num_states:,} states")
    words = [EPSILON, *(spelling for spelling, _ in vocabulary.values())]
    save_graph(out, replace(hclg, words=words), said.inventory, key=said.key(lm))


def word_graph(model: Path, inventory: Inventory, lm: Path | None, lexicon: Path | None) -> Path:
    """Without `lm`: the one that the recipe estimated, or for English phones a general one."""
    carried = own_graph(model, inventory)
    if carried and not (lm or lexicon):
        return carried
    for path in filter(None, (lm, lexicon)):
        if not path.is_file():
            raise AsrdnnError(f"{path}: no such file")
    if carried and not lm and not (lm := carried / WORD_LM).exists():
        raise AsrdnnError(
            "another lexicon needs a new graph: give the language model with --lm too"
        )
    if not (lm or _is_english(inventory)):
        raise AsrdnnError(
            f"{model} has no graph for words: give a language model over words with --lm, or "
            "run the recipe with --set decode.word_lm=auto"
        )
    said = GraphLexicon.of(model, inventory, lexicon)
    if lm:
        arpa, lm_name = lm, str(shown(lm))
    else:
        arpa, lm_name = sphinx.english_lm(lambda: cmu_lexicon().entries), sphinx.NAME
        said = replace(said, own=None)

    def write(folder: Path) -> None:
        log.info(f"{lm_name} is compiled once, which may take two minutes, and kept in {folder}")
        write_graph(folder, arpa, said, lm_name, [model / GRAPH])

    return cached("graphs", said.key(arpa), write)


def cached_phone_graph(inventory: Inventory, lm: Path) -> "Hclg":
    """For tied states."""
    from asrdnn.search.hclg_beam import phone_graph

    def write(folder: Path) -> None:
        save_graph(folder, phone_graph(inventory, read_arpa(lm)), inventory)

    key = [states_digest(inventory), file_digest(lm)]
    return load_graph(cached("phone_graphs", key, write), inventory)
