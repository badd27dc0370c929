# @package _global_
# Does width pay in English when neurons know different things? Frozen: see docs/research.md.
defaults:
  - override /data: llmeval2
  - override /llm: transformers
data:
  sources: &english  # the other three are in Chinese, Portuguese and Russian
    [bagel, code-contests, eli5, hellaswag, hh-rlhf, mt-bench, openmeva, pku-saferlhf, shp,
     summarizefeedback, summeval, webgpt]
  max_chars: 1500
  per_source: 60
  limit: 500
  apart_from:
    - &first_study {per_source: 20}
    - &first_written {max_chars: 900, limit: 100}
    # The pairs on which the prompts were chosen.
    - {sources: *english, max_chars: 900, per_source: 8, apart_from: [*first_study, *first_written]}
llm:
  model: HuggingFaceTB/SmolLM3-3B
  quantization: int8
  context: 16384
  max_tokens: 100  # for the list of roles
arms:
  single: >-
    roles=none judge.width=1 judge.depth=1 judge.readout=logprobs judge.reference=false
  fixed: >-
    roles=fixed judge.width=2 judge.depth=1 judge.readout=logprobs judge.reference=false
  generated: >-
    roles=generated judge.max_roles=2 judge.width=2 judge.depth=1 judge.readout=logprobs
    judge.reference=false
  deep: >-
    roles=generated judge.max_roles=2 judge.width=2 judge.depth=2 judge.readout=logprobs
    judge.reference=false
  granite: >-
    roles=fixed judge.width=2 judge.depth=1 judge.readout=logprobs judge.reference=false
    llm.model=ibm-granite/granite-3.3-2b-instruct
  both_models: >-
    roles=fixed judge.width=2 judge.depth=1 judge.readout=logprobs judge.reference=false
    models=[HuggingFaceTB/SmolLM3-3B,ibm-granite/granite-3.3-2b-instruct]
  length: judge=longer
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      aggregation: mean
