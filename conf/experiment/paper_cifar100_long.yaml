# @package _global_
# CIFAR-100 as in Nozawa, Germain and Guedj (2020), at the λm that their bound selected, with
# their batch, rate and 500 epochs. Format 1 called this paper_cifar100, so it never changes.
defaults:
  - override /data: cifar100
  - override /model: paper_cnn
  - override /prior: random

scope: pool
loss: logistic
k: 4
posterior:
  objective: paper
  lambda_m: 1e4
  batches: in_batch
  batch: 100
  optimizer: adam
  lr: 1e-3
  schedule: step
  epochs: 500
