# @package _global_
# What do width, depth, roles and aggregation add in Chinese? Frozen: see docs/research.md.
defaults:
  - override /data: chinese
  - override /llm: transformers
data:
  max_chars: 900
  limit: 100
llm:
  model: HuggingFaceTB/SmolLM3-3B
  context: 16384
  max_tokens: 100  # for the list of roles
judge:
  prompts: experiments/first_prompts
  reference: false
  readout: logprobs
  max_roles: 2
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      roles: generated,fixed
      judge.width: 1,2
      judge.depth: 1,2
      aggregation: vote,mean,swap
      aggregation.layers: all,last
