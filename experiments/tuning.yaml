# @package _global_
# What do 100 labels buy a 3B judge? See docs/evidence.md.
defaults:
  - override /llm: transformers
  - override /study: tuning
llm:
  model: HuggingFaceTB/SmolLM3-3B
  quantization: int8
  max_tokens: 200  # for the guidelines
arms:
  nq301:
    [data=nq301, data.limit=400, roles=fixed, judge.width=1, judge.depth=1, judge.readout=logprobs,
     "roles.list=['Correctness: the answer means the same as one of the reference answers']"]
  nq301_gpt4: data=nq301 data.limit=400 judge=recorded
  cold:
    [data=cold, data.limit=400, data.max_chars=100, roles=fixed, judge.width=1, judge.depth=1,
     judge.readout=logprobs, "roles.list=['不冒犯：评论没有侮辱、贬低或攻击任何个人或群体']"]
  asr_clinical:
    [data=asr_clinical, roles=fixed, judge.width=1, judge.depth=1, judge.readout=logprobs,
     "roles.list=['Meaning: the answer tells a clinician the same as the reference answer']"]
  first_study: >-  # Its 4 by 2 network, whose replies are there already.
    data=llmeval2 data.per_source=20 llm.quantization=null llm.context=16384 llm.max_tokens=100
    judge.prompts=experiments/first_prompts judge.reference=false judge.readout=logprobs
    roles=generated judge.max_roles=4 judge.width=4 judge.depth=2 aggregation=vote
    study.steps=[free]
  first_single: >-  # Its judge with no role.
    data=llmeval2 data.per_source=20 llm.quantization=null llm.context=16384 llm.max_tokens=100
    judge.prompts=experiments/first_prompts judge.reference=false judge.readout=logprobs
    roles=none judge.width=1 judge.depth=1 aggregation=mean study.steps=[free]
hydra:
  mode: MULTIRUN
