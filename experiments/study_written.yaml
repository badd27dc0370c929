# @package _global_
# With written reviews, does the network beat plain sampling at the same number of calls?
# Frozen: see docs/research.md.
defaults:
  - override /data: llmeval2
  - override /llm: transformers
data:
  max_chars: 900
  limit: 100
llm:
  model: HuggingFaceTB/SmolLM3-3B
  context: 16384
  max_tokens: 300
judge:
  prompts: experiments/first_prompts
  reference: false
  readout: text
  brief: true
arms:
  sampling: judge=narrow judge.width=4
  network: roles=fixed judge.width=2 judge.depth=2
hydra:
  mode: MULTIRUN
