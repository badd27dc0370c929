# @package _global_
# On a model that runs on two cores, what do width, depth, generated roles and aggregation add?
# The largest cell comes first, so that the others are mostly cached.
defaults:
  - override /llm: smollm3
llm:
  max_tokens: 150
judge:
  prompts: experiments/first_prompts
  readout: logprobs
  max_roles: 3
  prompt_version: 1
arms:
  llmeval2: data=llmeval2 data.max_chars=900 data.limit=60
  chinese: data=chinese data.max_chars=500 data.limit=12
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      roles: generated,fixed
      judge.width: 3,1
      judge.depth: 2,1
      aggregation: vote,mean
      aggregation.layers: all,last
