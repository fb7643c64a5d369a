# The experiments of Amaral's section 6, on phones, at a size that two cores allow.
title: "Amaral: the CE, SSE and EXP costs"
base: small
seeds: 3
set:
  model: {layers: 2, units: 128}
  pretrain: {method: autoencoder, cost: ce, first_epochs: 6, upper_epochs: 4}
  finetune: {dropout: 0, steady_epochs: 6, max_epochs: 9}
  decode: {lm_weights: [2, 3.5, 5], insertion_penalties: [-3, 0], prior_scales: [0, 0.7]}

tables:
  reconstruction:
    title: Reconstruction error under each pre-training cost
    axes:
      pretrain.cost: [ce, sse, exp]
    show: [reconstruction]

  costs:
    title: Pre-training cost by fine-tuning cost
    axes: &pairs
      finetune.cost: [ce, sse, exp]
      pretrain.cost: [ce, sse, exp]

  unbalanced:
    title: Every second phone cut to 5% of its frames
    set: {finetune.thinning: 0.95}
    axes: *pairs

  unbalanced_one_rate:
    title: The same, with the rate tuned for CE and CE, and reused
    set: {finetune.thinning: 0.95}
    rate_from: {finetune.cost: ce}
    axes: *pairs

  wrong_labels:
    title: 40% of the labels wrong
    set: {finetune.wrong_labels: 0.4}
    axes: *pairs

  wrong_labels_one_rate:
    title: The same, with the rate tuned for CE and CE, and reused
    set: {finetune.wrong_labels: 0.4}
    rate_from: {finetune.cost: ce}
    axes: *pairs

  tau:
    title: PER against EXP's tau
    set: {finetune.cost: exp}
    axes:
      finetune.tau: [-2, 0.5, 2, 20]
