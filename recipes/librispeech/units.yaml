# Zheng et al.'s Table 2 on a test set large enough to tell the unit types apart.
title: Sigmoid, ReLU and softplus units, with the revised RBM and dropout
base: small
seeds: 3
set:
  model: {layers: 3, units: 256}
  pretrain: {first_epochs: 8, upper_epochs: 4}
  finetune: {steady_epochs: 4, max_epochs: 14}
  decode: {lm_weights: [2, 3.5, 5], insertion_penalties: [-3, 0], prior_scales: [0, 0.7]}
axes:
  model.activation: [sigmoid, relu, softplus]
