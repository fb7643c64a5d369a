"""The names of the files that steps hand to each other."""

# A data directory, as in Kaldi. Stage 0 puts the last two in the folder above its sets.
AUDIO_TABLES = ("wav.scp", "segments", "utt2spk")
TEXT = "text"
WORDS = "words"
PHONE_TIMES = "phones.ctm"
CAVEATS = "caveats.txt"
CORPUS = "corpus.json"
CORPUS_LEXICON = "lang/lexicon.txt"

# Features
FEATURES = "features.json"
FEATURE_FILES = (FEATURES, "feats.ark", "feats.scp", "utt2num_frames", "utt2spk")

# Normalisation
CMVN = "cmvn.json"
STATISTICS_FILES = (CMVN, "global.ark", "speakers.ark")
ADAPTER = "adapter.safetensors"
TRANSFORMS = "transforms.ark"
CMVN_FILES = (*STATISTICS_FILES, ADAPTER, TRANSFORMS)

# Alignments
ALIGNMENTS = "ali.ark"
INVENTORY = "inventory.json"
STATES = "states.txt"
ALIGNER = "aligner.json"
MIXTURES = "mixtures.safetensors"
TIED_MIXTURES = "tied_mixtures.safetensors"
FIT = "fit.txt"

# Pre-training
STACK = "stack.safetensors"
EPOCHS = "epochs.csv"

# A model. An experiment and an exported copy hold the same files.
DESCRIPTION = "model.json"
TENSORS = "model.safetensors"
TRAINING = "training.json"
ALIGNED_TEXT = "aligned_text"
LM = "lm.arpa"
DECODING = "decoding.json"
LEXICON = "lexicon.txt"
CMUDICT_MARKER = "lexicon.json"  # in its place, where the lexicon is CMUdict
ANY_LANGUAGE = "any_language"  # an empty file, in a model that does not take a text for English
NETWORK_FILES = (DESCRIPTION, TENSORS, TRAINING)
MODEL_FILES = (*NETWORK_FILES, LM, DECODING, LEXICON)

# A word graph. A model carries its own in the folder GRAPH.
GRAPH = "graph"
HCLG = "HCLG.fst"
GRAPH_WORDS = "words.txt"
GRAPH_FACTS = "graph.json"
GRAPH_FILES = (HCLG, GRAPH_WORDS, GRAPH_FACTS)
WORD_LM = "words.arpa"

# Decoding and scoring
HYPOTHESES = "phones.txt"
DECODED = "decoded.json"
LOGLIKES = "loglikes.ark"
PER = "per"
FIGURES = "per.json"
MISFITS = "misfits.txt"
WORD_HYPOTHESES = "decoded_words.txt"
WORD_CTM = "words.ctm"
NBEST = "nbest.txt"
VOCABULARY = "vocabulary.txt"
WER = "wer"
