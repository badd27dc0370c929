"""Computing in float32 with weights that are kept in bfloat16."""

from functools import partial

import torch
from torch import Tensor, nn

_BLOCK = 2**22
"""How many weights are widened at once: few enough to stay in the processor's cache."""
_FEW_ROWS = 3
"""Up to this many rows, widening the weights costs more than it saves."""


def cpu_has_bfloat16() -> bool:
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16", "bf16")))


def compute_in_float32(model: nn.Module) -> None:
    """Without bfloat16 instructions, that is seven times as fast. The matrices stay as they are."""
    widen_small_weights(model)
    for module in model.modules():
        if type(module) is nn.Linear:
            module.forward = partial(_widened_linear, module)


def score_in_float32(classifier: nn.Module) -> None:
    """In bfloat16, the last layer would round two close scores into a tie."""
    *_, head = (module for module in classifier.modules() if isinstance(module, nn.Linear))
    head.forward = partial(_widened_linear, head, few_rows=0)


def widen_small_weights(model: nn.Module) -> None:
    """Make all but the matrices float32. An embedding is widened a row at a time, as it is read."""
    for module in model.modules():
        if type(module) is nn.Embedding:
            module.register_forward_hook(lambda _module, _tokens, rows: rows.float())
        elif type(module) is not nn.Linear:
            for name, weight in module.named_parameters(recurse=False):
                setattr(module, name, nn.Parameter(weight.float(), requires_grad=False))


def widened_product(inputs: Tensor, weight: Tensor) -> Tensor:
    blocks = weight.split(_BLOCK // weight.shape[1])
    return torch.cat([nn.functional.linear(inputs.float(), b.float()) for b in blocks], -1)


def _widened_linear(layer: nn.Linear, inputs: Tensor, few_rows: int = _FEW_ROWS) -> Tensor:
    if inputs.numel() <= few_rows * layer.in_features:
        outputs = nn.functional.linear(inputs.bfloat16(), layer.weight).float()
    else:
        outputs = widened_product(inputs, layer.weight)
    return outputs if layer.bias is None else outputs + layer.bias
