"""Turn a safetensors checkpoint of the Llama family into a GGUF file, a tensor at a time."""

import json
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from widedeep.errors import InputError, require

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
# Settings that this conversion does not carry over, each with the value that changes nothing.
_PLAIN = {
    "rope_scaling": None,
    "quantization_config": None,
    "attention_bias": False,
    "mlp_bias": False,
    "hidden_act": "silu",
    "no_rope_layer_interval": 4,
}
_FLOATS = ("F32", "F16", "BF16")
_ROWS_AT_ONCE = 1024

_LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows each way of splitting text into words by a name.
_SPLITTERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_LLAMA3_WORDS, "ByteLevel"): "llama-bpe",
}

# SmolLM3's own template adds a preamble with today's date, so replies would vary by the day.
_SMOLLM3_TEMPLATE = r"""
{%- for message in messages -%}
  {{- '<|im_start|>' + message.role + '\n' -}}
  {%- if message.role == 'assistant' -%}{{- '<think>\n\n</think>\n' -}}{%- endif -%}
  {{- message.content + '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}
  {{- '<|im_start|>assistant\n<think>\n\n</think>\n' -}}
{%- endif -%}
""".strip()

# llama.cpp would obey a marker such as <|im_end|> inside a judged response. A space disarms it.
_DISARM_MARKERS = """
{%- set plain = namespace(messages=[]) -%}
{%- for message in messages -%}
  {%- set text = (message.content or '') | replace('<|', '< |') -%}
  {%- set plain.messages = plain.messages + [{'role': message.role, 'content': text}] -%}
{%- endfor -%}
{%- set messages = plain.messages -%}
""".strip()


class Conversion:
    """Making one needs no weights, so a model is refused before gigabytes are downloaded."""

    def __init__(self, folder: Path, model: str, quantization: str) -> None:
        self._folder = folder
        self._model = model
        self._wanted = GGMLQuantizationType[quantization]
        with _reading(model):
            self._config = _config(folder, model)
            self._writer = gguf.GGUFWriter(None, self._config["model_type"])
            _add_sizes(self._writer, self._config)
            self._writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantization}"])
            _add_vocabulary(self._writer, folder, self._config, model)

    def write(self, target: Path) -> None:
        config = self._config
        heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
        with _reading(self._model), closing(self._writer) as writer:
            weights = []
            for name, tensor in _tensors(self._folder, config):
                role = name.split(".")[-2]
                kind = _kind(role, tensor, self._wanted)
                shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
                writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), kind)
                weights.append((tensor, kind, heads.get(role)))
            writer.write_header_to_file(target)
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            for tensor, kind, rotary_heads in weights:
                writer.write_tensor_data(_encode(tensor, kind, rotary_heads))


@contextmanager
def _reading(model: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise InputError(
            f"The files of {model} are damaged or incomplete ({type(error).__name__}: {error})."
        ) from error


def _config(folder: Path, model: str) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    require(
        config.get("model_type") in _ARCHITECTURES,
        f"{model} is a {config.get('model_type')} model, and only {' and '.join(_ARCHITECTURES)} "
        "models can be converted. Use a GGUF build of it.",
    )
    rope = config.get("rope_parameters") or {}  # Where newer checkpoints keep these settings.
    config["rope_theta"] = rope.get("rope_theta", config.get("rope_theta", 10_000))
    if rope.get("rope_type", "default") != "default":
        config["rope_scaling"] = rope
    config.setdefault("num_key_value_heads", config["num_attention_heads"])
    for setting, plain in _PLAIN.items():
        require(
            config.get(setting, plain) == plain,
            f"{model} sets {setting}, which cannot be converted. Use a GGUF build of it.",
        )
    return config


def _add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _tensors(folder: Path, config: dict[str, Any]) -> list[tuple[str, LocalTensor]]:
    """The checkpoint's tensors, under the names that llama.cpp knows."""
    layers = config["num_hidden_layers"]
    names = gguf.get_tensor_name_map(_ARCHITECTURES[config["model_type"]], layers)
    tensors = []
    for file in sorted(folder.glob("model*.safetensors")):
        for key, tensor in SafetensorsLocal(file).tensors.items():
            if key.endswith(".inv_freq"):  # llama.cpp computes these.
                continue
            name = names.get_name(key, try_suffixes=[".weight"])
            if name is None or tensor.dtype not in _FLOATS:
                raise InputError(f"Cannot convert {key} ({tensor.dtype}) in {file}.")
            tensors.append((name, tensor))
    # Nine tensors a layer, the embedding, the last norm, and an output unless it is the embedding.
    needed = 9 * layers + 2 + (not config.get("tie_word_embeddings"))
    require(len(tensors) >= needed, f"{folder} has only {len(tensors)} of its {needed} tensors.")
    return tensors


def _kind(role: str, tensor: LocalTensor, wanted: GGMLQuantizationType) -> GGMLQuantizationType:
    if len(tensor.shape) == 1:
        return GGMLQuantizationType.F32
    if tensor.shape[-1] % gguf.GGML_QUANT_SIZES[wanted][0]:
        return GGMLQuantizationType.F16
    # Token probabilities come straight from these, and four bits would blur them.
    if wanted == GGMLQuantizationType.Q4_0 and role in ("token_embd", "output"):
        return GGMLQuantizationType.Q8_0
    return wanted


def _encode(tensor: LocalTensor, kind: GGMLQuantizationType, heads: int | None) -> NDArray[Any]:
    stored_as = GGMLQuantizationType[tensor.dtype]
    shape = gguf.quant_shape_to_byte_shape(tensor.shape, stored_as)
    rows = np.atleast_2d(np.asarray(tensor.mmap_bytes()).reshape(shape))
    if heads:  # Checkpoints rotate a head's row i with row i + half; llama.cpp rotates neighbours.
        rows = rows[np.arange(len(rows)).reshape(heads, 2, -1).transpose(0, 2, 1).ravel()]
    blocks = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    floats = (gguf.dequantize(block, stored_as) for block in blocks)
    return np.concatenate([gguf.quantize(block, kind) for block in floats])


def _add_vocabulary(
    writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], model: str
) -> None:
    """The tokenizer and chat template, in the form that llama.cpp reads."""
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(tokenizer, model))
    tokens = _tokens(tokenizer, config["vocab_size"])
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])

    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=config["vocab_size"])
    special.add_special_token.setdefault("bos", False)
    template = _SMOLLM3_TEMPLATE if config["model_type"] == "smollm3" else special.chat_template
    if not isinstance(template, str):
        raise InputError(f"{model} has no single chat template. Use an instruction-tuned model.")
    special.chat_template = _DISARM_MARKERS + template
    special.add_to_gguf(writer, quiet=True)


def _splitter(tokenizer: dict[str, Any], model: str) -> str:
    first = tokenizer.get("pre_tokenizer") or {}
    steps = first.get("pretokenizers", [first])
    recipe = tuple(step.get("pattern", {}).get("Regex", step.get("type")) for step in steps)
    require(
        tokenizer["model"]["type"] == "BPE"
        and recipe in _SPLITTERS
        and not tokenizer.get("normalizer"),
        f"{model} has a tokenizer that cannot be converted. Use a GGUF build of it.",
    )
    return _SPLITTERS[recipe]


def _tokens(tokenizer: dict[str, Any], size: int) -> list[tuple[str, gguf.TokenType]]:
    tokens = [(f"[PAD{index}]", gguf.TokenType.UNUSED) for index in range(size)]
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index] = (text, gguf.TokenType.NORMAL)
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    return tokens
