# The papers' kind of network, with what Kaldi gives its own. See docs/presets.md.
extends: small
features:
  deltas: 0
normalise:
  cmvn: fmllr
  context: 10
align:
  pronunciations: first
  leaves: 1500
model:
  layers: 4
pretrain:
  first_epochs: 8
  upper_epochs: 3
finetune:
  dropout: 0.1
  rate: 0.0008
  schedule: one_cycle
  max_epochs: 15
  epoch_frames:
  stretch: 0.15
  mixing: 0.3
  input_dropout: 0.1
  smbr_epochs: 2
decode:
  adapt_passes: 4
  insertion_penalties: [-2, 0, 2, 4, 6]
