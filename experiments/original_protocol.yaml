# @package _global_
# The WideDeep paper's Tables 1 to 3 and Figure 6, on a hosted model: see docs/research.md.
# `widedeep reproduce` sets the results beside the published ones.
defaults:
  - override /data: llmeval2
  - override /llm: openai
arms:
  narrow: data=faireval,pandalm,llmeval2 judge=narrow
  averaged: data=faireval,pandalm,llmeval2 judge.width=null aggregation=mean
  voted: data=faireval,pandalm,llmeval2 judge.width=null aggregation=vote aggregation.layers=first,last,all
  grid: data.per_source=20 judge.width=1,2,3,4,null judge.depth=1,2,3
  # Without roles nothing sets an unlimited width, so 8, the most roles asked for, stands for it.
  roleless: data.per_source=20 roles=none judge.width=2,8
  sampling: data.per_source=20 judge=narrow judge.width=1,2,3,4,5,6,7,8
hydra:
  mode: MULTIRUN
