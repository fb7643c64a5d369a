# The most accurate preset: a small network on a pretrained encoder. See docs/presets.md.
extends: small
features:
  deltas: 0
encoder:
  name: openai/whisper-small
  for_english: facebook/wav2vec2-base-960h
  speeds: [0.9, 1.1]
align:
  pronunciations: first
model:
  kind: head
  layers: 2
  units: 128
  kernel: 3
  members: 4
pretrain:
  method: none
finetune:
  dropout: 0.5
  schedule: one_cycle
  max_epochs: 12
  epoch_frames:
  batch_size: 1536
  weight_decay: 0.5
decode:
  lm_weights: [0.5, 1, 1.5, 2.25, 3.5]
  insertion_penalties: [-6, -4, -2, 0, 2]
  prior_scales: [0, 0.5, 1]
