# The ready English model. Its weights must stay under 5 MB.
extends: pretrained
precision: float32
encoder:
  name: facebook/wav2vec2-base-960h
  speeds:  # prepare.py has changed the speeds already
model:
  layers: 3
  units: 160
  members: 2
finetune:
  dropout: 0.25
  weight_decay: 0.1
  max_epochs: 20
