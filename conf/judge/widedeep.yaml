# WideDeep: a neuron for each role, and later layers that read their peers' reviews.
_target_: widedeep.WideDeep
llm: ${models}  # null: llm alone; several take the neurons in turn
roles: ${roles}
seed: ${seed}
width: 2  # null: a neuron for every role
depth: 2
max_roles: 8  # how many roles to ask for; all widths up to this share one request
wiring: all  # or neighbours, or the name of your own file in conf/judge/wiring/
readout: text  # or json, or logprobs
scale: 1-10  # for single responses: or 1-5, or pass_fail
rubric: null  # your criteria: a sentence, a file, a bundled rubric's name, or a list of these
temperature: 0.7
reference: null  # null shows your own reference answers; false hides them
early_stop: false  # skip last-layer neurons that could not change the verdict
brief: false  # ask for written reviews of two or three sentences
prompts: null  # a folder of .j2 files that replace the bundled ones
