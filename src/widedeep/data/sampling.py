"""Seeded samples that keep a set's mix of sources and labels."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import TypeVar

from widedeep.data.sets.reading import shown_texts
from widedeep.errors import InputError, require, suggest
from widedeep.records import AnyItem

T = TypeVar("T", bound=AnyItem)


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """The settings by which any data source is cut down."""

    limit: int | None = None
    max_chars: int | None = None
    per_source: int | None = None
    """First keep this many pairs of each source, so that all sources weigh the same."""
    seed: int = 0
    sources: Sequence[str] | None = None
    """Before all else, keep only these sources."""
    apart_from: Sequence["Sampled"] = ()
    """Other samples of the same data, with which this one shares no question."""

    def __post_init__(self) -> None:
        for name in ("limit", "max_chars", "per_source"):
            value = getattr(self, name)
            require(value is None or value >= 1, f"data.{name} must be at least 1, or null.")

    def select(self, pairs: Sequence[T]) -> list[T]:
        taken = {pair.cluster for other in self.apart_from for pair in other.select(pairs)}
        if self.sources is not None:
            known = {pair.source for pair in pairs if pair.source}
            for name in sorted(set(self.sources) - known):
                raise InputError(f"The data has no source '{name}'. {suggest(name, known)}")
            pairs = [pair for pair in pairs if pair.source in self.sources]
        pairs = [pair for pair in pairs if pair.cluster not in taken]
        if self.max_chars is not None and pairs:
            shortest = min(map(characters, pairs))
            require(
                shortest <= self.max_chars,
                f"No pair fits data.max_chars={self.max_chars}: the shortest has {shortest}.",
            )
            pairs = [pair for pair in pairs if characters(pair) <= self.max_chars]
        if self.per_source is not None:
            pairs = _of_each_source(pairs, self.per_source, self.seed)
        return sample(pairs, self.limit, self.seed)


def characters(item: AnyItem) -> int:
    return sum(map(len, shown_texts(item)))


def sample(pairs: Sequence[T], limit: int | None, seed: int) -> list[T]:
    """`limit` pairs in input order, stratified by source and, within a source, by label.

    Every sample is the head of one seeded queue, so a larger one contains each smaller one and
    reuses its cached replies.
    """
    require(limit is None or limit >= 1, "data.limit must be at least 1, or null.")
    if limit is None or limit >= len(pairs):
        return list(pairs)
    shuffled = sorted(range(len(pairs)), key=lambda index: draw(seed, pairs[index].id or index))
    sources = _split(shuffled, lambda index: pairs[index].source)
    for source, indices in sources.items():
        labels = _split(indices, lambda index: pairs[index].label)
        sources[source] = _interleave(labels, salt=(seed, source))
    return [pairs[index] for index in sorted(_interleave(sources, salt=seed)[:limit])]


def _of_each_source(pairs: Sequence[T], count: int, seed: int) -> list[T]:
    sources = _split(range(len(pairs)), lambda index: pairs[index].source).values()
    samples = [sample([pairs[index] for index in indices], count, seed) for indices in sources]
    kept = {id(pair) for chosen in samples for pair in chosen}
    return [pair for pair in pairs if id(pair) in kept]


_Strata = dict[Hashable, list[int]]


def _split(indices: Iterable[int], stratum_of: Callable[[int], Hashable]) -> _Strata:
    strata = defaultdict(list)
    for index in indices:
        strata[stratum_of(index)].append(index)
    return strata


def _interleave(strata: _Strata, salt: object) -> list[int]:
    """One queue in which each stratum is evenly spread, from a random offset."""
    places = {}
    for name, indices in strata.items():
        offset = draw(salt, "offset", name)
        for rank, index in enumerate(indices):
            places[index] = (rank + offset) / len(indices)
    return sorted(places, key=places.__getitem__)


def draw(*key: object) -> float:
    """A number from 0 to 1 that depends on the key alone, on any platform and Python version."""
    return int.from_bytes(sha256(ascii(key).encode()).digest()[:6]) / 2**48
