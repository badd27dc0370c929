"""Seeded samples that keep a set's mix of sources and labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from math import ceil
from typing import Any, TypeVar

from widedeep.data.sets.reading import shown_texts
from widedeep.errors import InputError, require, suggest
from widedeep.intake import TOO_LONG, Intake, LeftOut
from widedeep.records import DECIMALS, AnyItem

T = TypeVar("T", bound=AnyItem)
V = TypeVar("V")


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

    def select(self, items: Sequence[T]) -> Intake[T]:
        """The sample, with its fair share of the rows that were left out."""
        given = Intake.of(items)
        taken = {item.cluster for other in self.apart_from for item in other.select(items)}
        everything = [*given, *(row.item for row in given.left_out)]
        known = {item.source for item in everything if item.source}
        for name in sorted(set(self.sources or ()) - known):
            raise InputError(f"The data has no source '{name}'. {suggest(name, known)}")

        def is_wanted(item: AnyItem) -> bool:
            has_source = self.sources is None or item.source in self.sources
            return has_source and item.cluster not in taken

        pool = list(filter(is_wanted, given))
        left_out = [row for row in given.left_out if is_wanted(row.item)]
        if self.max_chars is not None and pool:
            shortest = min(map(characters, pool))
            require(
                shortest <= self.max_chars,
                f"No pair fits data.max_chars={self.max_chars}: the shortest has {shortest}.",
            )
            left_out += [LeftOut(i, TOO_LONG) for i in pool if characters(i) > self.max_chars]
            pool = [item for item in pool if characters(item) <= self.max_chars]
        if (count := self.per_source) is not None:
            sizes = Counter(item.source for item in pool)
            sizes += Counter(item.source for item, _ in left_out if item.source not in sizes)
            left_out = self._share(left_out, lambda item: item.source, lambda s: count / sizes[s])
            sources = _split(pool, lambda item: item.source).values()
            kept = {id(item) for items in sources for item in sample(items, count, self.seed)}
            pool = [item for item in pool if id(item) in kept]
        if (limit := self.limit) is not None and pool:
            left_out = self._share(left_out, lambda _: None, lambda _: limit / len(pool))
        chosen = sample(pool, self.limit, self.seed)
        others = len(everything) - len(chosen) - len(left_out)
        return Intake(chosen, left_out, given.columns, given.not_sampled + others)

    def _share(
        self,
        rows: Sequence[LeftOut],
        part_of: Callable[[AnyItem], str | None],
        share_of: Callable[[str | None], float],
    ) -> list[LeftOut]:
        """Rounded up for each reason, so that a sample hides none."""
        kept: set[int] = set()
        for (part, _), alike in _split(rows, lambda row: (part_of(row.item), row.reason)).items():
            size = ceil(round(share_of(part) * len(alike), DECIMALS))
            kept.update(map(id, sample([row.item for row in alike], size, self.seed)))
        return [row for row in rows if id(row.item) in kept]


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


def _split(values: Iterable[V], stratum_of: Callable[[V], Any]) -> dict[Any, list[V]]:
    strata = defaultdict(list)
    for value in values:
        strata[stratum_of(value)].append(value)
    return strata


def _interleave(strata: dict[Any, list[int]], salt: object) -> list[int]:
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
