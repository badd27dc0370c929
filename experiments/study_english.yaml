# @package _global_
# What do width, depth, roles and aggregation add on LLMEval² mini? Frozen: see docs/research.md.
defaults:
  - override /data: llmeval2
  - override /llm: transformers
data:
  per_source: 20
llm:
  model: HuggingFaceTB/SmolLM3-3B
  context: 16384
  max_tokens: 100  # for the list of roles
judge:
  prompts: experiments/first_prompts
  reference: false
  readout: logprobs
  max_roles: 4
arms:
  generated: roles=generated judge.width=1,2,4 judge.depth=1,2
  deep: roles=generated judge.width=2 judge.depth=3
  fixed: roles=fixed judge.width=2 judge.depth=1,2
  roleless: roles=none judge.width=2 judge.depth=1,2
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      aggregation: vote,mean,swap
      aggregation.layers: all,last
