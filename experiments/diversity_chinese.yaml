# @package _global_
# Does width pay in Chinese when neurons know different things? Frozen: see docs/research.md.
defaults:
  - override /data: chinese
  - override /llm: transformers
data:
  max_chars: 900
  limit: 200
  apart_from:
    - &first_study {max_chars: 900, limit: 100}
    # The pairs on which the prompts were chosen.
    - {max_chars: 600, limit: 80, apart_from: [*first_study]}
llm:
  model: HuggingFaceTB/SmolLM3-3B
  quantization: int8
  context: 16384
  max_tokens: 100  # for the list of roles
arms:
  single: >-
    roles=none judge.width=1 judge.depth=1 judge.readout=logprobs judge.reference=true
  fixed: >-
    roles=fixed judge.width=2 judge.depth=1 judge.readout=logprobs judge.reference=true
  generated: >-
    roles=generated judge.max_roles=2 judge.width=2 judge.depth=1 judge.readout=logprobs
    judge.reference=true
  deep: >-
    roles=generated judge.max_roles=2 judge.width=2 judge.depth=2 judge.readout=logprobs
    judge.reference=true
  no_reference: >-
    roles=generated judge.max_roles=2 judge.width=2 judge.depth=1 judge.readout=logprobs
    judge.reference=false
  granite: >-
    roles=fixed judge.width=2 judge.depth=1 judge.readout=logprobs judge.reference=true
    llm.model=ibm-granite/granite-3.3-2b-instruct
  both_models: >-
    roles=fixed judge.width=2 judge.depth=1 judge.readout=logprobs judge.reference=true
    models=[HuggingFaceTB/SmolLM3-3B,ibm-granite/granite-3.3-2b-instruct]
  length: judge=longer
  overlap: judge=overlap
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      aggregation: mean
