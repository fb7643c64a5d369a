# The strongest model that two cores can train, from the given corpus alone.
extends: small
features:
  deltas: 0
normalise:
  cmvn: speaker+fmllr
  context: 0
align:
  pronunciations: first
  leaves: 1500
  tying_minutes: 30
model:
  kind: convolutional
  layers: 10
  units: 256
  stride: 3
  bottleneck: 96
pretrain:
  method: none
finetune:
  optimiser: soap
  dropout: 0.1
  schedule: one_cycle
  max_epochs: 36
  ample_frames: 450000
  epoch_frames:
  batch_size: 6144
augment:
  masks: 1
  jumps: 0.005
scarce:  # the network above would learn a few minutes of speech by heart
  cmvn: speaker
  layers: 4
  units: 128
  kernel: 3
  channels: 64
  front_layers: 3
  stride: 2
  bottleneck: 0
  optimiser: adamw
  dropout: 0.35
  weight_decay: 0.6
  max_epochs: 28
  ample_frames: 900000
  batch_size: 3072
  masks: 0.6
  jumps: 0.033
  noise: 0.2
decode:
  adapt_passes: 3
  lm_order: 4
  bigram_under: 20000
  lm_weights: [0.5, 1, 1.5, 2.25, 3.5, 5, 7]
  insertion_penalties: [-4, -2, 0, 2, 4]
  prior_scales: [0, 0.4, 0.8, 1]
