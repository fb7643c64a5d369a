# Zheng et al. at their size and with their schedules. docs/method.md lists the departures.
extends: small
model:
  layers: 4
  units: 2048
pretrain:
  first_epochs: 120
  upper_epochs: 40
  epoch_frames:
finetune:
  steady_epochs: 0
  max_epochs: 100
  max_epochs_without_dropout: 20
  epoch_frames:
