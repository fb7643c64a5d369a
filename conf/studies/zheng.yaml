# Every table and figure of Zheng et al., at a size that two cores allow.
title: "Zheng et al.: softplus units, the revised RBM and dropout"
base: small
seeds: 3
set:
  model: {layers: 2, units: 128}
  pretrain: {first_epochs: 8, upper_epochs: 4}
  finetune: {dropout: 0, steady_epochs: 4, max_epochs: 12, patience: 4}
  decode: {lm_weights: [2, 3.5, 5], insertion_penalties: [-3, 0], prior_scales: [0, 0.7]}

tables:
  table1:
    title: "Table 1: pre-training, without dropout"
    axes:
      pretrain.method: [none, rbm, revised_rbm]
      model.activation: [sigmoid, relu, softplus]
    show: [per, reconstruction]
    published:
      per:
        none sigmoid: 23.69
        none relu: 23.80
        none softplus: 23.48
        rbm sigmoid: 22.45
        rbm relu: 23.83
        rbm softplus: 22.19
        revised_rbm sigmoid: 22.31
        revised_rbm relu: 23.27
        revised_rbm softplus: 21.73

  table2:
    title: "Table 2: with dropout"
    set: {finetune.dropout: 0.2}
    axes:
      model.activation: [sigmoid, relu, softplus]
    published:
      per: {sigmoid: 21.40 (dev 19.73), relu: 21.15 (dev 19.65), softplus: 21.12 (dev 19.62)}

  convergence:
    title: Epochs to converge, without dropout
    axes:
      model.activation: [sigmoid, relu, softplus]
    show: [epochs]
    published:
      epochs: {sigmoid: 12.33, relu: 11.17, softplus: 10.5}

  figure1:
    title: "Figure 1: gradients after one epoch, at 5 x 128"
    set:
      model: {layers: 5, units: 128}
      pretrain.method: none
      finetune: {rate: 0.0008, max_epochs: 1}
    axes:
      model.activation: [sigmoid, relu, softplus]
    show: [gradients]

  figure2:
    title: "Figure 2: depth, with the revised RBM"
    axes:
      model.layers: [2, 4, 6]
      model.activation: [sigmoid, relu, softplus]
