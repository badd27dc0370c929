"""Wiring: whose reviews in the layer before each neuron reads."""

from collections.abc import Iterable
from typing import Literal, Protocol, runtime_checkable

from widedeep.errors import blaming, require

WiringName = Literal["all", "neighbours"]


@runtime_checkable
class Wiring(Protocol):
    """Who reads whom in a `WideDeep` network. Any object with `peers_of` is one.

    Example:
        >>> class Star:
        ...     def peers_of(self, neuron, width, layer):
        ...         return {1, neuron}
        >>> judge = WideDeep(Model("gpt-6-luna"), width=4, wiring=Star())
    """

    def peers_of(self, neuron: int, width: int, layer: int) -> Iterable[int]:
        """The neurons of the layer before that this one reads, in order. All count from 1."""


class Everyone:
    def peers_of(self, neuron: int, width: int, layer: int) -> range:
        return range(1, width + 1)


class Neighbours:
    def peers_of(self, neuron: int, width: int, layer: int) -> range:
        return range(max(1, neuron - 1), min(width, neuron + 1) + 1)


_BUILT_IN: dict[WiringName, Wiring] = {"all": Everyone(), "neighbours": Neighbours()}


def wires(wiring: Wiring | WiringName, neuron: int, width: int, layer: int) -> tuple[int, ...]:
    """What `peers_of` answers, checked."""
    peers_of = (_BUILT_IN[wiring] if isinstance(wiring, str) else wiring).peers_of
    with blaming(peers_of) as culprit:
        answer = peers_of(neuron, width, layer)
        peers = tuple(answer) if isinstance(answer, Iterable) else ()
    require(
        all(peer in range(1, width + 1) for peer in peers) and len(set(peers)) == len(peers) > 0,
        f"{culprit} must return one or more different numbers from 1 to {width}. For neuron "
        f"{neuron} of layer {layer} it returned {list(peers) or answer!r:.80}.",
    )
    return tuple(map(int, peers))
