"""`plan`: what a sweep would send. A large one is estimated from a sample of its pairs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean
from typing import Any

from widedeep.config.cell import Cell
from widedeep.document import Block, Printable, Table
from widedeep.formats import count, dollars
from widedeep.judges.prompting.templates import texts_of
from widedeep.records import Pair, Usage
from widedeep.sweeps.arguments import sweep_of
from widedeep.sweeps.rehearsal import LIKELY_REPLY_TOKENS, RehearsalPass, rehearse, work_of
from widedeep.sweeps.sweep import Sweep

MOST_REHEARSALS = 5000
"""Of one pair before one judge. A sweep that needs more is estimated."""
_SAMPLED_REHEARSALS = 1200
_FEWEST_SAMPLED = 30

_Texts = tuple[str, ...]


@dataclass(frozen=True)
class Needs:
    calls: int
    prompt_tokens: int | None
    completion_tokens: int | None
    cost_usd: float | None


@dataclass(frozen=True)
class CellNeeds(Needs):
    """What one cell would need alone, cached or not."""

    varied: dict[str, str]


@dataclass(frozen=True)
class Plan(Needs, Printable):
    """The new calls that are expected. Retries are not counted."""

    cells: int
    exact: bool
    """Whether the number of calls is neither estimated nor dependent on the replies."""
    sampled_pairs: int | None
    """How many pairs an estimate rests on. None if every pair was counted."""
    fewest: Needs
    worst: Needs
    cached_calls: int
    standalone_calls: int
    unpriced_models: list[str]
    price_dates: list[str]
    by_cell: list[CellNeeds]

    def blocks(self) -> Iterator[Block]:
        is_range = self.fewest.calls != self.calls
        cases = {"fewest calls": self.fewest} if is_range else {}
        rows = [
            [
                name,
                *map(count, (c.calls, c.prompt_tokens, c.completion_tokens)),
                dollars(c.cost_usd),
            ]
            for name, c in (cases | {"expected": self, "worst case": self.worst}).items()
        ]
        yield Table(["", "new calls", "tokens in", "tokens out", "cost"], rows)
        yield f"Already cached: {count(self.cached_calls)} calls."
        if self.cells > 1:
            alone = count(self.standalone_calls)
            yield f"The {self.cells} cells would need {alone} calls if each ran alone."
        if self.sampled_pairs:
            yield (
                f"All figures are estimated from {self.sampled_pairs} pairs of all lengths. "
                "--exact (exact=True) counts every pair, which can take minutes."
            )
        if self.exact:
            yield "The number of calls is exact, apart from retries."
        elif is_range or not self.sampled_pairs:
            yield "The number of calls depends on the replies. Expected takes the top of its range."
        yield (
            f"Expected takes replies of up to {LIKELY_REPLY_TOKENS} tokens and no prefix discount. "
            "The worst case takes a token for each byte, and replies at llm.max_tokens."
        )
        if self.price_dates:
            yield f"Prices are as of {', '.join(self.price_dates)}."
        for model in self.unpriced_models:
            yield f"The price of {model} is unknown: set its price_in and price_out."


def plan(*arguments: Any, exact: bool = False, **settings: Any) -> Plan:
    """Count the calls, tokens and dollars that `sweep` would need. Nothing is sent.

    Args:
        arguments, settings: As for `sweep`.
        exact: Count every pair. Otherwise a large sweep is estimated from a sample.

    Returns:
        The expected new `calls`, tokens and `cost_usd`, and the same for the `worst` case.

    Example:
        >>> plan("data=demo", judge=Single(Model("gpt-6-luna"))).calls
        16
    """
    return plan_sweep(sweep_of(arguments, settings), exact)


def plan_sweep(sweep: Sweep, exact: bool = False) -> Plan:
    sweep.check()
    cells = sweep.cells
    sample = None if exact else _sample(cells)
    parts: Mapping[int, set[_Texts] | None] = sample or {1: None}
    most = {weight: _rehearse(cells, texts, fewest=False) for weight, texts in parts.items()}
    is_fixed = all(tally.exact for tally in most.values())
    fewest = most if is_fixed else {w: _rehearse(cells, t, fewest=True) for w, t in parts.items()}
    by_cell = [
        CellNeeds(**_total({w: [t.cells[at]] for w, t in most.items()}), varied=record.varied)
        for at, record in enumerate(sweep.records)
    ]
    models = [llm for cell in cells for llm in cell.models]
    return Plan(
        **_total({w: t.expected.values() for w, t in most.items()}),
        cells=len(cells),
        exact=is_fixed and not sample,
        sampled_pairs=sum(map(len, sample.values())) if sample else None,
        fewest=Needs(**_total({w: t.expected.values() for w, t in fewest.items()})),
        worst=Needs(**_total({w: t.worst.values() for w, t in most.items()})),
        cached_calls=sum(w * (len(t.needed) - len(t.expected)) for w, t in most.items()),
        standalone_calls=sum(cell.calls for cell in by_cell),
        unpriced_models=sorted({llm.model for llm in models if llm.estimate(1, 1) is None}),
        price_dates=sorted({llm.price_date for llm in models if llm.price_date}),
        by_cell=by_cell,
    )


def _rehearse(cells: Sequence[Cell], sampled: set[_Texts] | None, fewest: bool) -> RehearsalPass:
    def pairs_of(cell: Cell) -> Iterable[Pair]:
        return (pair for pair in cell.pairs if sampled is None or _texts(pair) in sampled)

    return rehearse(cells, pairs_of, cells[0].settings.cache_dir, fewest)


def _total(usages_by_weight: dict[int, Iterable[Usage]]) -> dict[str, Any]:
    parts = [(weight, Usage.total(usages)) for weight, usages in usages_by_weight.items()]
    total = Usage.total(part for weight, part in parts for _ in range(weight))
    return {name: getattr(total, name) for name in Needs.__annotations__}


def _sample(cells: Sequence[Cell]) -> dict[int, set[_Texts]] | None:
    """Pairs by the number of pairs that each stands for. None if all can be rehearsed.

    Pairs that the same cells judge are sorted by length, and cut into groups. The one nearest to
    a group's mean length stands for it.
    """
    working = {work_of(cell): cell for cell in cells if work_of(cell)}.values()
    rehearsals = sum(len(cell.pairs) for cell in working)
    if rehearsals <= MOST_REHEARSALS or not all(cell.models for cell in working):
        return None
    sources_of: dict[_Texts, set[int]] = defaultdict(set)
    for source, pairs in {id(cell.data): cell.pairs for cell in working}.items():
        for pair in pairs:
            sources_of[_texts(pair)].add(source)
    lengths = {texts: len("".join(texts).encode(errors="replace")) for texts in sources_of}
    alike = defaultdict(list)
    for texts in sorted(lengths, key=lengths.__getitem__):
        alike[frozenset(sources_of[texts])].append(texts)
    step = min(ceil(rehearsals / _SAMPLED_REHEARSALS), ceil(len(lengths) / _FEWEST_SAMPLED))
    sample = defaultdict(set)
    groups = (same[at : at + step] for same in alike.values() for at in range(0, len(same), step))
    for group in groups:
        mean = fmean(lengths[texts] for texts in group)
        sample[len(group)].add(min((abs(lengths[texts] - mean), texts) for texts in group)[1])
    return dict(sample)


def _texts(pair: Pair) -> _Texts:
    """Equal for a pair and its copies or mirror images, which share their calls."""
    return pair.task, *sorted(texts_of(pair))
