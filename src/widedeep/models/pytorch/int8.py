"""Matrix products in 8-bit integers, on a CPU.

A few of a model's activations are hundreds of times the rest, and one scale for all would round
the rest to nothing. So inputs and weights are first rotated by a Hadamard matrix, which spreads
those few and leaves the product as it was. Then each token and each output gets its own scale.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from widedeep.errors import InputError

_ROTATED_TOGETHER = 64
_CACHED_VALUES = 2**17
"""How many values go through all steps at once: few enough to stay in the processor's cache."""
_EIGHT_BITS, _SEVEN_BITS = 128, 64
"""Half of the range. The kernel takes unsigned inputs, so it is also what stands for 0."""
_ROUNDS_TO_LOWEST_BYTE = 2.0**23
"""A float32 this large has no fraction, and its low bits count in ones. That beats `round`."""
_RECOMPUTED_LOGITS = 32
_TINY = 1e-30


class Rounded(NamedTuple):
    """A matrix whose rotated rows are each a scale times whole numbers."""

    unsigned: Tensor
    scales: Tensor


class Int8Linear(nn.Module):  # type: ignore[misc]
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        unsigned, scales = _rounded_matrix(weight, _EIGHT_BITS)
        signed = unsigned.sub_(_EIGHT_BITS).view(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(signed, None)
        self._scales = scales.flatten()
        self.width: int = weight.shape[1]

    def forward(self, inputs: Tensor) -> Tensor:
        unsigned, scales = _rounded_inputs(inputs)
        return self.unscaled(unsigned).mul_(scales).unflatten(0, inputs.shape[:-1])

    def unscaled(self, unsigned: Tensor) -> Tensor:
        """The product, but for each input row's scale."""
        return _product(unsigned, input_range(), self._packed, self._scales)


class Int8Head(Int8Linear):
    """The last layer. Its rounding would go straight into a verdict, so the top is redone."""

    def __init__(self, weight: Tensor, exact_rows: Tensor) -> None:
        super().__init__(weight)
        self._exact_rows = exact_rows

    def forward(self, inputs: Tensor) -> Tensor:
        logits = super().forward(inputs)
        likeliest = logits.topk(_RECOMPUTED_LOGITS).indices
        exact = self._exact_rows[likeliest].float() @ inputs[..., None]
        return logits.scatter_(-1, likeliest, exact[..., 0])


class Int8FeedForward(nn.Module):  # type: ignore[misc]
    """The Llama family's down(silu(gate(x)) * up(x)), with fewer passes over its wide middle."""

    def __init__(self, gate: Int8Linear, up: Int8Linear, down: Int8Linear) -> None:
        super().__init__()
        self._gate, self._up, self._down = gate, up, down

    def forward(self, inputs: Tensor) -> Tensor:
        unsigned, scales = _rounded_inputs(inputs)
        gates, ups = self._gate.unscaled(unsigned), self._up.unscaled(unsigned)
        # The scales of `ups` would only stretch whole rows, so they wait for the end.
        middle = _rounded(_gated(gates, ups, scales), gates.shape, input_range())
        outputs = self._down.unscaled(middle.unsigned).mul_(middle.scales * scales)
        return outputs.unflatten(0, inputs.shape[:-1])


@cache
def input_range() -> int:
    """Half of the widest range that this processor multiplies exactly.

    Without VNNI instructions, the kernel adds products in 16 bits and silently saturates.
    """
    if torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2"):
        weights = torch.full((64, 64), _EIGHT_BITS - 1, dtype=torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(weights, None)
        for half in (_EIGHT_BITS, _SEVEN_BITS):
            highest = torch.full((64, 64), 2 * half - 1, dtype=torch.uint8)
            exact = (highest.float() - half) @ weights.float()
            if _product(highest, half, packed, torch.ones(64)).equal(exact):
                return half
    raise InputError("quantization=int8 needs an x86 processor with AVX2. Leave it out here.")


def _product(unsigned: Tensor, zero: int, packed: Tensor, scales: Tensor) -> Tensor:
    no_offset = torch.zeros(1, dtype=torch.long)
    return torch.ops.onednn.qlinear_pointwise(
        unsigned, 1.0, zero, packed, scales, no_offset, None, 1.0, 0, torch.float32, "none", [], ""
    )


def _gated(gates: Tensor, ups: Tensor, scales: Tensor) -> Iterator[Tensor]:
    for gate, up, scale in zip(*_in_parts(gates, ups, scales), strict=True):
        yield nn.functional.silu(gate.mul_(scale), inplace=True).mul_(up)


@lru_cache(maxsize=1)  # Queries, keys and values have the same input.
def _rounded_inputs(inputs: Tensor) -> Rounded:
    return _rounded_matrix(inputs.flatten(0, -2), input_range())


def _rounded_matrix(matrix: Tensor, half: int) -> Rounded:
    return _rounded(_in_parts(matrix)[0], matrix.shape, half)


def _rounded(parts: Iterable[Tensor], shape: torch.Size, half: int) -> Rounded:
    whole = Rounded(torch.empty(shape, dtype=torch.uint8), torch.empty(shape[0], 1))
    rotation = _rotation(math.gcd(shape[1], _ROTATED_TOGETHER))
    for rows, unsigned, largest in zip(parts, *_in_parts(*whole), strict=True):
        blocks = rows.float().reshape(-1, len(rotation)).contiguous()
        # `@` would go to MKL, which runs at half the speed on AMD's processors.
        rotated = torch.ops.mkldnn._linear_pointwise(blocks, rotation, None, "none", [], "")
        rotated = rotated.view_as(rows)
        torch.maximum(rotated.amax(1, True), rotated.amin(1, True).neg_(), out=largest)
        rotated.mul_((half - 1) / largest.clamp_min_(_TINY)).add_(_ROUNDS_TO_LOWEST_BYTE + half)
        unsigned.copy_(rotated.view(torch.int32))
    whole.scales.div_(half - 1)
    return whole


def _in_parts(*matrices: Tensor) -> list[tuple[Tensor, ...]]:
    """Each of them cut at the same rows. The first is the widest."""
    rows = max(1, _CACHED_VALUES // matrices[0].shape[1])
    return [matrix.split(rows) for matrix in matrices]


@cache
def _rotation(size: int) -> Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
