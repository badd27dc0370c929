"""What `gate` found, and how it reads in a terminal and in a pull request."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from widedeep.document import Block, Printable, Table, plain
from widedeep.formats import count, counted, percent
from widedeep.stats.no_worse import NoWorse
from widedeep.stats.win_rates import Case

_LONGEST_QUOTE = 100
_MOST_CATEGORIES = 50
"""With short quotes, this keeps the Markdown within GitHub's limit for a comment."""

_FINDINGS = {
    "fail": "FAIL: the new version (B) is worse than the old (A) by more than the margin.",
    "undecided": "UNDECIDED: the new version (B) may be worse than the old (A).",
    "pass": "PASS: the new version (B) is no worse than the old (A), within the margin.",
}


@dataclass(frozen=True)
class Regression:
    """A pair that the new version lost."""

    id: str
    category: str | None
    by: Literal["people", "judge"]
    question: str
    old: str
    new: str

    @classmethod
    def of(cls, case: Case) -> Self:
        pair = case.pair
        texts = pair.question, pair.response_a, pair.response_b
        return cls(pair.id, pair.source, "people" if pair.label else "judge", *texts)


@dataclass(frozen=True)
class GateResult(NoWorse, Printable):
    margin: float
    identical: int
    reused: int
    """Of the `labelled`."""
    categories: dict[str, NoWorse]
    lost: int
    regressions: list[Regression]
    """The clearest of the `lost`, first to last."""
    cautions: list[str]

    def blocks(self) -> Iterator[Block]:
        yield _FINDINGS[self.outcome]
        yield (
            f"B's win rate on {counted(self.pairs, 'pair')} is {_rate(self)}, with a tie as half. "
            f"To pass, the whole 95% interval must reach {percent(0.5 - self.margin)}."
        )
        yield self._correction()
        if self.identical:
            yield f"Identical responses count as ties: {counted(self.identical, 'pair')}."
        if self.failed:
            yield (
                f"No verdict: {counted(self.failed, 'pair')}, counted as lost for the interval's "
                "lower end and as won for its upper end."
            )
        if self.categories:
            yield self._by_category()
        if self.regressions:
            yield Table(
                ["id", "by", "question", "old (A)", "new (B)"],
                [
                    [_Quote(row.id), row.by, *map(_Quote, (row.question, row.old, row.new))]
                    for row in self.regressions
                ],
                f"The clearest regressions: {len(self.regressions)} of {self.lost:,} lost",
            )

    def remarks(self) -> list[str]:
        return self.cautions

    def markdown(self) -> str:
        """For a pull request. Users' text makes no link, mention or markup in it."""
        finding, *rest = self.blocks()
        return "\n\n".join([f"### {finding}", *map(_markdown, [*rest, *self.remarks()])])

    def _correction(self) -> str:
        reused = f" ({self.reused:,} reused)" if self.reused else ""
        labels = counted(self.labelled, "human label") + reused
        if not self.corrected:
            why = f": too few ({labels})" if self.labelled else ""
            return f"Not corrected by human labels{why}. Any bias of the judge is in this figure."
        if self.uncorrected:
            return (
                f"Partly corrected, by {labels}. They are no random sample of the other "
                f"{counted(self.uncorrected, 'pair')}, where the judge's word stands."
            )
        return f"Corrected by {labels}. That holds if they were chosen at random."

    def _by_category(self) -> Table:
        worst_first = sorted(
            self.categories.items(), key=lambda named: list(_FINDINGS).index(named[1].outcome)
        )
        rows = [
            [_Quote(name), test.outcome, _rate(test), count(test.pairs), _how_corrected(test)]
            for name, test in worst_first[:_MOST_CATEGORIES]
        ]
        failing = sum(test.outcome == "fail" for test in self.categories.values())
        shown = f"; the first {len(rows)} are shown" if len(rows) < len(worst_first) else ""
        title = f"By category: {failing:,} of {len(worst_first):,} failed{shown}"
        return Table(["category", "outcome", "B's win rate", "pairs", "corrected"], rows, title)


@dataclass(frozen=True)
class _Quote:
    """The start of a user's text, on one line."""

    text: str

    def __str__(self) -> str:
        line = plain(" ".join(self.text.split()))
        return line if len(line) <= _LONGEST_QUOTE else f"{line[: _LONGEST_QUOTE - 1]}…"


def _rate(test: NoWorse) -> str:
    span = "no interval" if test.low is None else f"{percent(test.low)} to {percent(test.high)}"
    return f"{percent(test.win_rate)} ({span})"


def _how_corrected(test: NoWorse) -> str:
    return "no" if not test.corrected else "partly" if test.uncorrected else "yes"


def _markdown(block: Block) -> str:
    if not isinstance(block, Table):
        return str(block)
    rows = [block.header, ["---"] * len(block.header), *block.rows]
    return "\n".join([f"**{block.title}**", "", *map(_markdown_row, rows)])


def _markdown_row(cells: Sequence[object]) -> str:
    texts = [_code(str(cell)) if isinstance(cell, _Quote) else str(cell) for cell in cells]
    return f"| {' | '.join(texts)} |"


def _code(text: str) -> str:
    """A code span. Backslashes alone would not stop GitHub's mentions and automatic links."""
    fence = "`" + max(re.findall("`+", text), key=len, default="")
    return f"{fence} {text} {fence}".replace("|", r"\|") if text else "(empty)"
