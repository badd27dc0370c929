# @package _global_
# How independent are real judges, and what does their average gain? No model is called.
defaults:
  - override /judge: recorded
  - override /aggregation: mean
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: prd,llmbar,llmbar_llmeval2,judgebench,pandalm
