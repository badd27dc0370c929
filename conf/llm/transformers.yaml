# A Hugging Face chat model, run by PyTorch in bfloat16. It needs the `transformers` extra.
_target_: widedeep.TransformersModel
model: HuggingFaceTB/SmolLM3-3B  # or a model folder
revision: null
quantization: null  # int8: 8-bit products, which are several times as fast on a CPU
context: 8192  # tokens for each request; memory is kept for four times as many
max_tokens: 400
extra: {}  # chat_template_kwargs, top_k or top_p
worked_examples: false
price_in: 0  # USD per million tokens: nobody bills for it
price_out: 0
concurrency: 32  # the most requests in one batch
threads: null
