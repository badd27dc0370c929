"""Reading many prompts at once, and each beginning that they share only once.

The tokens read so far form a tree, whose keys and values lie in a pool of fixed size. A pass packs
the unread tokens of several prompts into one row, without padding, and each attends to its own
ancestors. transformers' continuous batching shares only whole blocks, and tells the probability of
the chosen token alone.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import AttentionInterface

from widedeep.models.pytorch.widening import cpu_has_bfloat16

_ROOT = -1
_ATTENTION = "widedeep_prefix_tree"
# The tests hold each of these against the model's own logits. Others may keep a window only in
# their mask, or choose their rotation by the longest prompt of a pass.
EXACT_ARCHITECTURES = (
    *("gemma3", "gemma3_text", "granite", "llama", "mistral", "olmo2"),
    *("phi3", "qwen2", "qwen3", "smollm3"),
)
EXACT_ROTATIONS = ("default", "dynamic", "linear", "llama3", "yarn")


class PromptPass(NamedTuple):
    """What one pass did for one prompt."""

    tokens: int
    """How many of its tokens were computed for it."""
    logits: torch.Tensor | None
    """Of its next token, once it has been read to its end."""


class _Branch(NamedTuple):
    path: torch.Tensor
    """The slots of a prompt's tokens, from its first."""
    unread: int
    """How many at the end are computed in this pass."""


class PrefixTree:
    def __init__(self, model: Any, capacity: int, tokens_per_pass: int) -> None:
        model.set_attn_implementation(_ATTENTION)
        self._model = model
        self._capacity = capacity
        self._pass_size = tokens_per_pass
        self._slots: OrderedDict[tuple[int, int], int] = OrderedDict()
        """By a token's parent slot and the token, the least recently used first."""
        self._pools: dict[tuple[int, str], torch.Tensor] = {}

    @staticmethod
    def suits(model: Any) -> bool:
        config = model.config.get_text_config()
        return (
            model.config.model_type in EXACT_ARCHITECTURES
            and all(rotation["rope_type"] in EXACT_ROTATIONS for rotation in _rotations(model))
            and not getattr(config, "attn_logit_softcapping", None)
            and not getattr(config, "use_bidirectional_attention", False)
        )

    def read(self, prompts: Sequence[Sequence[int]]) -> list[PromptPass]:
        """One pass over as many of the prompts as fit, from the first."""
        rows: dict[int, tuple[int, int]] = {}
        """For each slot to compute, its token and its position."""
        in_use: set[int] = set()
        branches, ends = [], []
        for prompt in prompts:
            if len(rows) == self._pass_size or len(in_use) + len(prompt) > self._capacity:
                break
            before = len(rows)
            path = self._extend(prompt, rows)
            in_use.update(path)
            branches.append(_Branch(self._tensor(path), len(rows) - before))
            ends.append(path[-1] if len(path) == len(prompt) else None)
        wanted = {slot: row for row, slot in enumerate(rows) if slot in ends}
        tokens, positions = self._tensor(list(rows.values())).T[:, None]
        output = self._model(
            input_ids=tokens,
            position_ids=positions,
            use_cache=False,
            logits_to_keep=self._tensor(list(wanted.values())),
            tree_pass=(self, self._tensor(list(rows)), branches),
        )
        logits: dict[int | None, torch.Tensor] = dict(zip(wanted, output.logits[0], strict=True))
        return [
            PromptPass(b.unread, logits.get(end)) for b, end in zip(branches, ends, strict=True)
        ]

    def store(self, name: tuple[int, str], slots: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
        """One layer's pool of keys or of values, with the new ones written to their slots."""
        by_token = new[0].transpose(0, 1).bfloat16()
        if name not in self._pools:
            self._pools[name] = by_token.new_empty(self._capacity, *by_token.shape[1:])
        return self._pools[name].index_copy_(0, slots, by_token)

    def _extend(self, prompt: Sequence[int], rows: dict[int, tuple[int, int]]) -> list[int]:
        """The slots of as much of the prompt as the pass has room for. New ones join `rows`."""
        nodes = []
        path: list[int] = []
        for position, token in enumerate(prompt):
            node = (path[-1] if path else _ROOT, token)
            slot = self._slots.get(node)
            # Logits are not kept, so a prompt's last token is computed even if it is known.
            unread = slot is None or (position == len(prompt) - 1 and slot not in rows)
            if unread and len(rows) == self._pass_size:
                break
            if slot is None:
                slot = self._slots[node] = self._free_slot()
            self._slots.move_to_end(node)
            nodes.append(node)
            path.append(slot)
            if unread:
                rows[slot] = (token, position)
        for node in reversed(nodes):  # A parent outlives its children, so only leaves are evicted.
            self._slots.move_to_end(node)
        return path

    def _free_slot(self) -> int:
        used = len(self._slots)
        return used if used < self._capacity else self._slots.popitem(last=False)[1]

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._model.device)


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *_: Any,
    tree_pass: tuple[PrefixTree, torch.Tensor, list[_Branch]],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **__: Any,
) -> tuple[torch.Tensor, None]:
    tree, slots, branches = tree_pass
    pools = [
        tree.store((module.layer_idx, name), slots, new)
        for name, new in (("keys", key), ("values", value))
    ]
    outputs = []
    queries = query.split([branch.unread for branch in branches], dim=2)
    for (path, unread), chunk in zip(branches, queries, strict=True):
        if not unread:
            continue
        keys, values = (pool.index_select(0, path).transpose(0, 1) for pool in pools)
        visible = path.new_ones(unread, len(path), dtype=torch.bool).tril(len(path) - unread)
        if sliding_window:
            visible = visible.triu(len(path) - unread - sliding_window + 1)
        # Heads that share keys go as one, which on a CPU is four times as fast for a lone token.
        grouped = chunk.reshape(len(keys), -1, chunk.shape[-1])
        visible = visible.repeat(chunk.shape[1] // len(keys), 1)
        attended = _attention(grouped, keys, values, visible, scaling or chunk.shape[-1] ** -0.5)
        outputs.append(attended.reshape(*chunk.shape[:-1], -1))
    return torch.cat(outputs, dim=2).transpose(1, 2).contiguous(), None


def _attention(
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    visible: torch.Tensor,
    scale: float,
) -> torch.Tensor:
    if queries.is_cpu and queries.dtype == torch.float32 and cpu_has_bfloat16():
        # In bfloat16, as keys and values are kept, plain products take half the fused one's time.
        hidden = torch.where(visible, 0.0, -torch.inf).bfloat16()
        heads = zip(queries.bfloat16(), keys, values, strict=True)
        attended = [hidden.addmm(q, k.T, alpha=scale).softmax(-1) @ v for q, k, v in heads]
        return torch.stack(attended).float()
    batch = (part.to(queries)[None] for part in (queries, keys, values))
    return torch.nn.functional.scaled_dot_product_attention(*batch, visible, scale=scale)


AttentionInterface.register(_ATTENTION, _attend)


class OneAtATime:
    """For the models that a tree does not suit. Only the prompt read last is remembered."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._known: list[int] = []
        self._cache = None
        self._switches = {r.get("original_max_position_embeddings") for r in _rotations(model)}
        """Past these lengths LongRoPE rotates every token anew, so the cached keys are void."""

    def read(self, prompts: Sequence[Sequence[int]]) -> list[PromptPass]:
        prompt = list(prompts[0])
        if prompt[:-1] != self._known or len(self._known) in self._switches:
            self._known, self._cache = [], None
        unread = torch.tensor([prompt[len(self._known) :]], device=self._model.device)
        output = self._model(input_ids=unread, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._known, self._cache = prompt, output.cache
        return [PromptPass(unread.numel(), output.logits[0, -1])]


def _rotations(model: Any) -> list[dict[str, Any]]:
    """The model's RoPE settings: one set, one for each type of layer, or none."""
    settings = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    return [settings] if "rope_type" in settings else [*filter(None, settings.values())]
