# @package _global_
# Do roles written for each pair beat fixed roles, or none?
defaults:
  - override /aggregation: vote  # also without roles, so that only they differ
judge:
  width: 4
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: llmeval2,chinese
      roles: generated,fixed,none
      judge.depth: 1,2
