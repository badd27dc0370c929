"""Giving a loaded model 8-bit products, and checking that it still says the same."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from widedeep.errors import require
from widedeep.models.pytorch.int8 import Int8FeedForward, Int8Head, Int8Linear, input_range
from widedeep.models.pytorch.widening import widen_small_weights, widened_product

FAMILIES = ("granite", "llama", "smollm3")
LARGEST_ERROR = 0.5
"""In the log-odds of a probe's likeliest tokens, on average. The models tried have 0.1 to 0.3."""
_PROBE = "Which is better? The first answer is right but rude, so my pick is number"


def quantize(model: Any, tokenizer: Any, folder: Path, name: str) -> None:
    """Raises `InputError` where the processor or the model would give other probabilities."""
    input_range()
    layers = {path: part for path, part in model.named_modules() if isinstance(part, nn.Linear)}
    config = model.config
    require(
        config.model_type in FAMILIES
        and config.hidden_act == "silu"
        and all(layer.bias is None for layer in layers.values()),
        f"quantization=int8 runs standard {', '.join(FAMILIES)} models, and {name} is "
        f"another ({config.model_type}). Leave it out for this model.",
    )
    weight_of = _reader(model, folder)
    probe = torch.tensor([tokenizer.encode(_PROBE)])
    widen_small_weights(model)
    for layer in layers.values():
        layer.forward = partial(_exact_product, partial(weight_of, layer))
    exact = model(probe, use_cache=False).logits[0]

    head = layers.pop("lm_head")
    model.lm_head = Int8Head(weight_of(head), head.weight.data)
    for path, layer in layers.items():
        model.set_submodule(path, Int8Linear(weight_of(layer)))
    for block in model.model.layers:
        block.mlp = Int8FeedForward(block.mlp.gate_proj, block.mlp.up_proj, block.mlp.down_proj)
    error = _log_odds_error(model(probe, use_cache=False).logits[0], exact)
    require(
        error <= LARGEST_ERROR,
        f"quantization=int8 would move {name}'s log-odds by {error:.2f}, and the limit is "
        f"{LARGEST_ERROR}. Leave it out for this model.",
    )


def _reader(model: Any, folder: Path) -> Callable[[nn.Linear], Tensor]:
    """Reads each matrix through a mapping of its own, so that none stays in memory."""
    names = {weight: name for name, weight in model.named_parameters()}
    files: dict[str, Path] = {}
    for file in folder.glob("model*.safetensors"):
        with safe_open(file, "pt") as stored:
            files |= dict.fromkeys(stored.keys(), file)

    def weight_of(layer: nn.Linear) -> Tensor:
        if (name := names[layer.weight]) not in files:  # transformers has renamed it.
            return layer.weight
        with safe_open(files[name], "pt") as stored:
            return stored.get_tensor(name)

    return weight_of


def _exact_product(weight: Callable[[], Tensor], inputs: Tensor) -> Tensor:
    return widened_product(inputs, weight())


def _log_odds_error(logits: Tensor, exact: Tensor) -> float:
    """Of the likeliest token against each of the next four, at each position."""
    likeliest = exact.topk(5).indices
    errors = (logits - exact).gather(1, likeliest)
    return float((errors[:, 1:] - errors[:, :1]).abs().mean())
