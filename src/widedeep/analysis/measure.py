"""A win rate, a pass rate, a mean rating or a change in one, and whether it reaches a bar."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

from widedeep.analysis.entries import FITTED, Entry, text_key
from widedeep.errors import require
from widedeep.judges.overlap import Overlap
from widedeep.kinds import PASS_FAIL, Kind
from widedeep.kinds.rating import RatingKind
from widedeep.records import DECIMALS, SCALES, Pair, grouped
from widedeep.runs.result import Result
from widedeep.stats.missing import known_mean
from widedeep.stats.no_worse import Row, difference_of, mean_of

Finding = Literal["fail", "undecided", "pass"]
WORST_FIRST: tuple[Finding, ...] = ("fail", "undecided", "pass")

FEWEST_UNCHANGED = 36
"""A version that is the same on this many questions passes at any margin. One that differs on a
tenth of all questions would look so less than 2.5% of the time."""
_WINS_OF_B: dict[Any, float] = {"a": 0, "tie": 0.5, "b": 1}


class Response(NamedTuple):
    """A pair or a graded response, with the baseline's to the same question if there is one."""

    new: Entry
    old: Entry | None = None

    @property
    def entries(self) -> tuple[Entry, ...]:
        return (self.new, self.old) if self.old else (self.new,)

    @property
    def question(self) -> str:
        return str((self.old or self.new).item.cluster)


@dataclass(frozen=True)
class Check:
    """One figure against its bar."""

    outcome: Finding
    measure: str
    """One of win_rate, pass_rate and mean_score."""
    criterion: str | None
    is_change: bool
    """Whether the figure is the new version's less the baseline's."""
    bar: float
    value: float | None
    """Over the rows that were judged or labelled."""
    low: float | None
    """With all other rows at their worst. For `high`, they are at their best."""
    high: float | None
    win_rate: float | None
    """The `value`, for pairs."""
    corrected: bool
    """Whether people's labels correct the judge."""
    pairs: int
    """Or responses: all of them, judged or not."""
    identical: int
    labelled: int
    """Labels that can correct the judge: not those that it was fitted on."""
    uncorrected: int
    """Rows that rest on the judge's word alone."""
    failed: int
    """Rows with neither a verdict nor a label."""
    left_out: int


@dataclass(frozen=True)
class Measure:
    kind: Kind
    lowest: float = 0
    highest: float = 1
    steps: int = 2
    is_bounded: bool = True
    """False if the scores could have any size, and these are only the extremes that were seen."""
    criterion: str | None = None

    @classmethod
    def of(cls, run: Result, responses: Sequence[Response]) -> Self:
        if not is_graded(run):
            return cls(run.kind)
        if scale := run.metrics.get("scale"):
            lowest, highest = SCALES[scale]
            return cls(run.kind, lowest, highest, highest - lowest)
        entries = [entry for response in responses for entry in response.entries]
        seen: list[float] = [0, 1]
        seen += [entry.verdict.score for entry in entries if entry.verdict.score is not None]
        seen += [label for entry in entries for item in entry.labelled for label in item.labels()]
        is_share = run.kind is PASS_FAIL or run.metrics.get("judge") == Overlap.name
        return cls(run.kind, min(seen), max(seen), 4, is_bounded=is_share)

    @property
    def name(self) -> str:
        if not isinstance(self.kind, RatingKind):
            return "win_rate"
        return "pass_rate" if self.kind is PASS_FAIL else "mean_score"

    @property
    def span(self) -> float:
        return self.highest - self.lowest

    def under(self, criterion: str | None) -> Self:
        return replace(self, criterion=criterion)

    def covered(self, responses: Sequence[Response]) -> list[Response]:
        """Without the tasks and categories that the rubric judges by other criteria."""
        entries = [entry for response in responses for entry in response.entries]
        # A fail settles an item even if this criterion went unread, so it shows nothing.
        fully_graded = {_rubric_key(entry) for entry in entries if entry.verdict.score}
        others = fully_graded - {_rubric_key(e) for e in entries if self.grade(e) is not None}
        return [response for response in responses if _rubric_key(response.new) not in others]

    def grade(self, entry: Entry) -> float | None:
        if self.criterion is not None:
            return entry.verdict.criteria.get(self.criterion)
        return _mean([self.kind.decision(entry.verdict)])

    def label(self, entry: Entry) -> float | None:
        return _mean(map(self._label_of, entry.labelled))

    def rows(self, response: Response) -> list[Row]:
        """The new version's, and then the baseline's."""
        entries, is_unchanged = response.entries, self._is_unchanged(response)
        # A lost response may have been unchanged, and then the other's label corrected nothing.
        is_lost = any(entry.is_left_out for entry in entries)
        rows = []
        for entry in entries:
            grade, label = (self._share(value) for value in (self.grade(entry), self.label(entry)))
            grade = None if is_lost and label is not None else grade
            flags = entry.is_left_out, is_unchanged
            rows.append(Row(response.question, grade, label, entry.stratum, *flags))
        return rows

    def check(self, responses: Sequence[Response], bar: float) -> Check:
        """It passes if the whole interval reaches the bar, and fails if none of it does."""
        table = list(map(self.rows, responses))
        new, *old = zip(*table, strict=True)
        mean = difference_of(new, old[0], self.steps) if old else mean_of(new, self.steps)
        value, low, high = (
            None if x is None else round(x * self.span + (0 if old else self.lowest), DECIMALS)
            for x in vars(mean.estimate).values()
        )
        unknown = [rows for rows in table if any(row.value is None for row in rows)]
        if unknown and not self.is_bounded:
            low = high = None
        outcome: Finding = "undecided"
        if low is not None and high is not None:
            outcome = "pass" if low >= bar else "fail" if high < bar else "undecided"
        identical = sum(row.is_unchanged for row in new)
        if identical == len(new) and len({row.question for row in new}) >= FEWEST_UNCHANGED:
            outcome = "pass"

        labelled = correcting(responses, table)
        left_out = sum(any(row.is_left_out for row in rows) for rows in unknown)
        return Check(
            outcome,
            self.name,
            self.criterion,
            is_change=bool(old),
            bar=round(bar, DECIMALS),
            value=value,
            low=low,
            high=high,
            win_rate=value if self.name == "win_rate" else None,
            corrected=mean.corrected and bool(labelled),
            pairs=len(new),
            identical=identical,
            labelled=len(labelled),
            uncorrected=mean.uncorrected,
            failed=len(unknown) - left_out,
            left_out=left_out,
        )

    def unjudged(self, responses: Sequence[Response]) -> dict[str, list[str]]:
        """The ids of the rows that have no value, by the reason."""
        ids = defaultdict(list)
        for response in responses:
            for entry, row in zip(response.entries, self.rows(response), strict=True):
                if row.value is None:
                    reason = "criterion_unread" if entry.verdict.decided else entry.verdict.status
                    whose = "baseline: " if entry is response.old else ""
                    ids[whose + reason].append(entry.item.id)
        return dict(sorted(ids.items()))

    def _label_of(self, item: Any) -> float | None:
        """People who split evenly count as their mean."""
        if self.criterion is not None:
            return _mean([item.criterion_labels.get(self.criterion)])
        return _mean(self.kind.labels_of(item))

    def _share(self, value: float | None) -> float | None:
        if value is None:
            return None
        require(
            self.lowest <= value <= self.highest,
            f"The grade or label {value:g} is not from {self.lowest:g} to {self.highest:g}.",
        )
        return (value - self.lowest) / self.span

    def _is_unchanged(self, response: Response) -> bool:
        item = response.new.item
        others = map(Pair.mirrored, self.kind.pairs_in([item]))
        other = response.old.item if response.old else next(others, None)
        is_whole = not any(entry.is_left_out for entry in response.entries)
        return is_whole and other is not None and text_key(item) == text_key(other)


def correcting(responses: Sequence[Response], table: Sequence[Sequence[Row]]) -> list[Entry]:
    """The entries with a label that corrects the judge. `table` has each response's rows.

    One that the judge was fitted on stands only for its own row, which is enough if all have one.
    """
    entries = (entry for response in responses for entry in response.entries)
    rows = [row for of_response in table for row in of_response]
    needs_judge = any(row.rests_on_judge for row in rows)
    return [
        entry
        for entry, row in zip(entries, rows, strict=True)
        if row.is_evidence and not (needs_judge and row.stratum == FITTED)
    ]


def is_graded(run: Result) -> bool:
    return isinstance(run.kind, RatingKind)


def criteria_in(responses: Sequence[Response]) -> list[str]:
    return list(dict.fromkeys(name for r in responses for name in r.new.verdict.criteria))


def by_category(responses: Sequence[Response]) -> Mapping[str, list[Response]]:
    """By source, or else by task if there are several."""
    if any(response.new.item.source for response in responses):
        return dict(sorted(grouped(responses, lambda r: r.new.item.source or "(none)").items()))
    tasks = grouped(responses, lambda response: response.new.item.task)
    return dict(sorted(tasks.items())) if len(tasks) > 1 else {}


def _rubric_key(entry: Entry) -> tuple[str, str | None]:
    return entry.item.task, entry.item.source


def _mean(decisions: Iterable[Any]) -> float | None:
    return known_mean(_WINS_OF_B.get(decision, decision) for decision in decisions)
