# The default preset: Zheng et al.'s system (softplus, revised RBM, dropout), sized for two cores.
# It lists every setting. Any other config extends it and states only what differs.
# Their types, their ranges and the steps that use them are in asrdnn/settings/__init__.py.
corpus: demo          # a folder, demo, timit-sample or mini-librispeech
seed: 1               # of pre-training and fine-tuning
device: auto          # auto, cpu or cuda
precision: auto       # of the matrix products: auto (bfloat16 where it is fast), float32 or bfloat16

data:
  dev_speakers:       # ids with commas between; empty for the corpus's own split
  test_speakers:
  lexicon:            # for transcripts in words; empty for lexicon.txt in the corpus
  scoring: auto       # timit (fold to 39, score silence), plain (neither), or auto by the corpus
  allow_pipes: false  # run the commands in a wav.scp
  extra_lexicon:      # words to add to the lexicon or to replace in it, such as corrected guesses
  transcripts: auto   # words, phones, or auto by their look
  silences:           # labels that are silence, besides sil, sp, pau and the like
  tiers:              # of a TextGrid or ELAN file, with commas between; empty for the evident ones
  phone_tiers:        # those that hold timed phones, where their names do not show it

features:
  frontend: psf       # psf (python_speech_features), or kaldi to match compute-fbank-feats
  bins: 40            # mel filters
  deltas: 2           # orders of differences over time: 0, 1 or 2
  scp:                # an existing feats.scp, or a folder of data directories, instead of the audio
  frame_shift: auto   # of those features, in milliseconds; auto finds it from the length of the audio

encoder:              # a pretrained speech encoder, whose outputs go beside the filterbanks
  name:               # a hub name or a folder; empty for none
  for_english:        # a hub name that replaces it where the phones are TIMIT's or CMUdict's
  layers: auto        # whose outputs are averaged, counted from 1; auto suits the encoder
  tuned: 0            # how many layers above those are trained with the head
  speeds:             # of extra copies of the training set, such as 0.9, 1.1
  context: 0          # replaces normalise.context, since an encoder has heard the context already

normalise:
  cmvn: global        # over the training set; speaker; fmllr, adapted to each speaker; or speaker+fmllr
  context: 5          # frames spliced on each side

align:
  source:             # Kaldi's alignment folder, an archive of states, or a CTM file
  kaldi_model:        # the final.mdl of those alignments, if it is not beside them
  flat_start: false   # learn the alignments even though the corpus has phone times
  pronunciations: all # that the flat start chooses among: all, or first
  model:              # a trained model to align with
  passes: 0           # how many times to realign with the trained network, and train again
  pass_epochs:        # of a network that only realigns; empty for finetune.max_epochs
  states: auto        # of each phone; auto is 3 for frames of 10 ms, and fewer for longer ones
  leaves: 0           # the most context-dependent states, tied by a decision tree; 0 for none
  tying_minutes: 0    # a training set that is shorter than this gets none

model:
  kind: feedforward   # or convolutional, or head (on an encoder)
  activation: softplus  # sigmoid, relu or softplus
  layers: 3           # hidden layers, or residual blocks
  units: 512          # in each
  # The rest are of a convolutional model. A head has a kernel and members too.
  kernel: 7           # each block's width, in steps
  channels: 32        # of the convolutions over frequency and time
  front_layers: 0     # more of those convolutions; with any, pooling and dropout follow them
  stride: 2           # frames in a step of the blocks: 2, 3 or 4
  bottleneck: 0       # units of a linear layer before the states, which makes many states cheap
  members: 1          # networks that learn apart and are averaged
  views: 5            # warped copies of an utterance, averaged to decode it

pretrain:
  method: revised_rbm # none, rbm, revised_rbm or autoencoder
  first_epochs: 12    # of the first layer
  upper_epochs: 4     # of each other; ReLU RBMs take an eighth of both, as in the paper, down to 4
  epoch_frames: 100000  # an epoch draws at most this many frames; empty for all
  batch_size: 256     # frames
  rate: auto          # on the mean gradient; it falls to an eighth over ramp_epochs
  ramp_epochs: 20     # momentum rises from 0.5 to 0.9 over the same epochs
  cost: sse           # of an auto-encoder: ce, sse or exp
  tau: 0.1            # of an auto-encoder's exp cost, for one input
  cache_gb: 2         # for keeping the lower layers' outputs instead of computing them again

finetune:
  init:               # a trained model to start from; it decides the features and the network
  cost: ce            # ce, sse or exp
  tau: 2              # of the exp cost; a negative one plays down outliers
  dropout: 0.2        # the share of hidden units dropped
  rate: auto          # on the gradient summed over a batch; auto suits the unit and the cost
  schedule: auto      # halving, decay (0.9 an epoch), one_cycle; auto is decay with dropout, else halving
  steady_epochs: 8    # before halving or decay begins
  max_epochs: 30      # one_cycle always runs them all
  max_epochs_without_dropout:  # replaces max_epochs in a feed-forward model with no dropout
  patience: 8         # stop after this many epochs with no better dev frame accuracy
  epoch_frames: 300000  # an epoch draws at most this many frames; empty for all
  batch_size: 256     # frames
  stretch: 0          # of a feed-forward model's spliced frames: the largest change of speed
  warp: 0             # and the largest change of frequency, as by another vocal tract
  mixing: 0           # how far each feature is mixed with the others, as by a poor fMLLR transform
  input_dropout: 0    # the share of the features, and of the frames, that are blanked
  optimiser: adamw    # of a convolutional model; muon or soap takes its matrices from adamw
  ample_frames: 900000  # of a convolutional model: an epoch draws a smaller set more than once
  weight_decay: 0.2   # of a convolutional model or a head
  neighbours: 0.5     # of a convolutional model: the weight of predicting the phones before and after
  smbr_epochs: 0      # of sequence training on lattices, after the others
  wrong_labels: 0     # for studies: the share of training frames given a wrong state
  thinning: 0         # for studies: the share of every second phone's training frames to drop

augment:              # of a convolutional model's training chunks; 0 turns one off
  time_stretch: 0.15  # the largest change of speed
  frequency_warp: 0.1 # the largest, as by another vocal tract
  colour: 0.2         # random smooth filters
  masks: 0.6          # SpecAugment; at 1 a mask is up to 10 frames or 7 bins wide
  jumps: 0            # each frame's chance that the chunk goes on from another place in the corpus
  noise: 0            # the spread of smooth noise added to the normalised filterbanks

scarce:               # on a small corpus, these replace a convolutional model's settings of the same name
  minutes: 30         # a corpus is small if its training set is shorter than this
  cmvn:
  layers:
  units:
  kernel:
  channels:
  front_layers:
  stride:
  bottleneck:
  members:
  dropout:
  optimiser:
  weight_decay:
  max_epochs:
  ample_frames:
  batch_size:
  masks:
  jumps:
  noise:

decode:
  lm:                 # a phone language model of your own, as an ARPA file
  lm_order: 2         # of the one estimated from the training text: 1 to 4
  bigram_under: 0     # a text with fewer phones than this gets order 2 at most
  # Every combination of the next three is tried on dev.
  lm_weights: [1.5, 2.25, 3, 4.5, 6]  # on the language model's log probabilities
  insertion_penalties: [-4, -2, 0, 2] # taken off for each phone, so a higher one gives fewer
  prior_scales: [0, 0.5, 1]           # on the log priors that are taken off the log posteriors
  word_lm:            # for words and a WER too: an ARPA file, or auto for a trigram of the training text
  lexicon:            # the pronunciations of its words; by default the corpus's lexicon
  beam: 13            # of the search for words; a wider one is slower, and misses less
  adapt_passes: 0     # for words alone: how often the network learns from each speaker's first pass
  rescore_lm:         # a second language model: an ARPA file, or a causal model such as GPT-2
  loglikes: false     # also write loglikes.ark, for Kaldi's latgen-faster-mapped
