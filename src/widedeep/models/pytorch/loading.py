"""A Hugging Face checkpoint on the best device here, with its weights in bfloat16."""

import logging
from functools import partial
from typing import Any

import torch
import transformers
from torch import nn

from widedeep.errors import InputError, RunStopped
from widedeep.models.hub import checkpoint_folder
from widedeep.models.secrets import cause_of

_BFLOAT16_INSTRUCTIONS = ("avx512_bf16", "amx_bf16", "bf16")
_BLOCK = 2**22
"""How many weights are widened at once: few enough to stay in the processor's cache."""
_FEW_ROWS = 3
"""Up to this many rows, widening the weights costs more than it saves."""

log = logging.getLogger(__name__)


def load(
    auto_class: Any, name: str, revision: str | None = None, threads: int | None = None
) -> tuple[Any, Any]:
    """The model that one of transformers' `AutoModel` classes makes of it, and its tokenizer."""
    folder = checkpoint_folder(name, revision)
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    log.info("Loading %s on this machine (%s).", name, device.type)
    transformers.logging.disable_progress_bar()
    if threads:
        torch.set_num_threads(threads)
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, clean_up_tokenization_spaces=False
        )
        model = auto_class.from_pretrained(folder, dtype=torch.bfloat16, trust_remote_code=False)
        model.requires_grad_(False).to(device)
    except (torch.OutOfMemoryError, MemoryError):
        raise RunStopped(f"Not enough memory for {name}. Use a smaller model.") from None
    except Exception as error:  # Each reader of a checkpoint's files has errors of its own.
        raise InputError(f"transformers cannot load {name}: {cause_of(error)}") from error
    features = torch.cpu.get_capabilities()
    if device.type == "cpu" and not any(map(features.get, _BFLOAT16_INSTRUCTIONS)):
        _compute_in_float32(model)
    return model, tokenizer


def score_in_float32(classifier: nn.Module) -> None:
    """In bfloat16, the last layer would round two close scores into a tie."""
    *_, head = (module for module in classifier.modules() if isinstance(module, nn.Linear))
    head.forward = partial(_widened_linear, head, few_rows=0)


def _compute_in_float32(model: nn.Module) -> None:
    """Without bfloat16 instructions, that is seven times as fast. The matrices stay as they are."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.forward = partial(_widened_linear, module)
        else:
            for name, weight in module.named_parameters(recurse=False):
                setattr(module, name, nn.Parameter(weight.float(), requires_grad=False))


def _widened_linear(
    layer: nn.Linear, inputs: torch.Tensor, few_rows: int = _FEW_ROWS
) -> torch.Tensor:
    if inputs.numel() <= few_rows * layer.in_features:
        outputs = nn.functional.linear(inputs.bfloat16(), layer.weight).float()
    else:
        blocks = layer.weight.split(_BLOCK // layer.in_features)
        outputs = torch.cat([nn.functional.linear(inputs.float(), b.float()) for b in blocks], -1)
    return outputs if layer.bias is None else outputs + layer.bias
