"""A copy of a model with all that recognition needs, and no more of its corpus than that."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import (
    ANY_LANGUAGE,
    CMUDICT_MARKER,
    CORPUS_LEXICON,
    DECODING,
    GRAPH,
    LEXICON,
    MODEL_FILES,
    TRAINING,
    WORD_LM,
)
from asrdnn.fingerprints import fingerprint
from asrdnn.lexicon.entries import Lexicon, Origin
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.guesses import Guesser
from asrdnn.lexicon.text import is_noise
from asrdnn.model.description import Description
from asrdnn.model.graph_folder import copy_graph, own_graph
from asrdnn.model.graph_sources import word_graph
from asrdnn.model.ready import model_folder
from asrdnn.phones import NOISE_PHONE
from asrdnn.progress import counted, log
from asrdnn.recognition.recognizer import Recognizer
from asrdnn.textfiles import numbered_lines


def export_model(
    name: str | Path,
    out: Path,
    words: bool = False,
    lm: Path | None = None,
    lexicon: Path | None = None,
) -> None:
    model = model_folder(name)
    inventory = Recognizer.load(model, device="cpu").listener.model.description.inventory
    if out.exists() and any(out.iterdir()):
        raise AsrdnnError(f"{out} is not empty, and will not be overwritten: choose a new folder")
    wanted = words or lm or lexicon
    graph = word_graph(model, inventory, lm, lexicon) if wanted else own_graph(model, inventory)
    partial = out.resolve().with_name(f".{out.resolve().name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        for file in (*MODEL_FILES, CMUDICT_MARKER, ANY_LANGUAGE):
            if (model / file).exists():
                shutil.copyfile(model / file, partial / file)
        if (model / LEXICON).exists():
            _export_lexicon(model, partial / LEXICON)
        if graph:
            copy_graph(graph, partial / GRAPH)
        partial.replace(out.resolve())
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    _tell_what_remains(model, out, bool(graph and not lm and (model / GRAPH / WORD_LM).exists()))


def _export_lexicon(model: Path, target: Path) -> None:
    whole = _with_origins(read_lexicon(model / LEXICON), model)
    if not whole.origins:
        return
    kept = whole.for_export()
    target.write_text(kept.text(), "utf-8")
    if left_out := len(whole.entries.keys() - kept.entries.keys()):
        log.info(
            f"the lexicon leaves out {counted(left_out, 'word')} of the transcripts; "
            "they are guessed or spelled again when they are needed"
        )
    if Origin.HEARD in kept.origins.values():
        log.warning(
            f"warning: the corpus had no lexicon, so {LEXICON} holds the words of the training "
            "transcripts. If they are private, delete it; words will then need --lexicon"
        )


def _with_origins(lexicon: Lexicon, model: Path) -> Lexicon:
    """An earlier release did not mark its guesses, but listed them in the data directory."""
    if lexicon.origins:
        return lexicon
    if (guesser := Guesser(lexicon)).is_spelled:
        spelled = (word for word, ways in lexicon.entries.items() if ways == [guesser.guess(word)])
        return replace(lexicon, origins=dict.fromkeys(spelled, Origin.SPELLED))
    digest = fingerprint(model / LEXICON).sha256
    guessed = {
        line.split()[0]
        for listed in model.resolve().parent.parent.glob("data*/missing_words.txt")
        if fingerprint(listed.parent / CORPUS_LEXICON).sha256 == digest
        for _, line in numbered_lines(listed)
    }
    if guessed:  # noises are not in that list, and need no entry
        guessed |= {
            w for w, ways in lexicon.entries.items() if is_noise(w) and ways == [[NOISE_PHONE]]
        }
    return replace(lexicon, origins=dict.fromkeys(guessed, Origin.GUESSED))


def _tell_what_remains(model: Path, out: Path, counted_here: bool) -> None:
    """What the copy still tells of the corpus, or of this computer."""
    if counted_here:
        log.warning(
            f"warning: {out / GRAPH} holds the words and word sequences of the training "
            "transcripts. If they are private, delete that folder, or export with --lm"
        )
    if (out / TRAINING).exists():
        log.info(
            f"{TRAINING} and {DECODING} hold hashes of the speakers' names and a coarse outline of "
            "each recording, with no speech, so that a test can tell what the model has heard"
        )
    encoder = Description.read(model).encoder
    if encoder and Path(encoder.source.name).is_dir():
        log.warning(
            f"warning: the copy names its encoder's folder, and needs it: {encoder.source.name}"
        )
