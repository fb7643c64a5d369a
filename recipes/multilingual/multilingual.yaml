# The ready model for any language. Its weights must stay under 5 MB.
extends: pretrained
precision: float32
encoder:
  name: openai/whisper-base
  layers: [2, 3, 4]
  speeds:  # prepare.py has changed the speeds already
model:
  layers: 3
  units: 160
  members: 1
finetune:
  dropout: 0.25
  weight_decay: 0.1
  max_epochs: 8
