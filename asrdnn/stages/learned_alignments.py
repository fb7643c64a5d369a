"""Stage 3 for a corpus without phone times: its transcripts and cepstra go to the flat start."""

from asrdnn.arrays import Floats, Ints
from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import FeatureSet
from asrdnn.features.cepstra import cepstra_with_deltas
from asrdnn.features.cmvn import accumulate, normalise
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.hmm.alignment import align
from asrdnn.hmm.flat_start import train_mixtures
from asrdnn.hmm.graphs import Transcript
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.arpa import read_arpa
from asrdnn.kaldi.tables import read_token_table
from asrdnn.lexicon.files import read_lexicon


def _transcripts(job: Job, subset: str) -> dict[str, Transcript]:
    data = job.inputs["prepare"]
    if not (data / "lang" / "lexicon.txt").exists():
        phones = read_token_table(data / subset / "text")
        return {key: [[[phone]] for phone in sentence] for key, sentence in phones.items()}
    ways = 1 if job.config.align.pronunciations == "first" else None
    lexicon = read_lexicon(data / "lang" / "lexicon.txt").entries
    words = read_token_table(data / subset / "words")
    return {key: [lexicon[word][:ways] for word in sentence] for key, sentence in words.items()}


def learn_alignments(
    job: Job, sets: dict[str, FeatureSet], inventory: Inventory
) -> dict[str, Ints]:
    """The model learns from the training set alone, then aligns every set."""
    transcripts = dict[str, Transcript]()
    matrices = dict[str, Floats]()
    speakers = dict[str, str]()
    for subset, features in sets.items():
        static = features.dims // (job.config.features.deltas + 1)
        transcripts |= _transcripts(job, subset)
        matrices |= {
            key: features.matrix(index)[:, :static] for index, key in enumerate(features.keys)
        }
        speakers |= zip(features.keys, features.speakers, strict=True)
    statistics: dict[str, Floats] = {}
    for key, matrix in matrices.items():
        statistics[speakers[key]] = statistics.get(speakers[key], 0) + accumulate(
            cepstra_with_deltas(matrix)
        )

    def cepstra(key: str) -> Floats:
        return normalise(cepstra_with_deltas(matrices[key]), statistics[speakers[key]])

    training = {key: transcripts[key] for key in sets["train"].keys}
    # Transcripts that write their silences out need no optional ones.
    pauses = inventory.silence not in read_arpa(job.inputs["prepare"] / "lang" / "lm.arpa")
    mixtures = train_mixtures(inventory, training, cepstra, pauses)
    aligned = {}
    for key, words in transcripts.items():
        scores = mixtures.log_likelihoods(cepstra(key))
        if found := align(inventory, words, scores, pauses, STANDARD_FRAMING):
            aligned[key] = found.states
    return aligned
