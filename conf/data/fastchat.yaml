# MT-Bench in FastChat's files: a pair for each question, turn and two models. See docs/judges.md.
_target_: widedeep.data.fastchat.bench.Bench
name: fastchat  # what runs and reports call this data
path: data/mt_bench  # holds question.jsonl, model_answer/ and reference_answer/
questions: null  # another question file; with none here or in `path`, MT-Bench's own 80
answers: null  # another folder of MODEL.jsonl files
references: null  # another file of reference answers
models: null  # such as [alpaca-13b, vicuna-13b]; null is every answer file
baseline: null  # compare each model with this one; null compares all pairs
alone: false  # for judge=grade: compare nothing. A single model is always alone
keep_reasoning: false  # true: the reasoning that opens an answer is judged too
limit: null  # take a seeded sample of this many questions, spread over the categories
seed: ${seed}
