"""A run: what judging gives back, and what every analysis reads."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from widedeep.aggregation import Mean, Swap, Tally, Vote
from widedeep.data.user.export import verdict_frame
from widedeep.document import Block, Printable
from widedeep.errors import checked
from widedeep.intake import Intake, LeftOut
from widedeep.kinds import Kind, kind_of
from widedeep.records import AnyItem, Review, Verdict
from widedeep.runs import fitted, migrations, summary
from widedeep.runs.folder import RunFolder
from widedeep.runs.naming import data_name
from widedeep.runs.remarks import doubts, failures

if TYPE_CHECKING:
    import pandas as pd

_TALLIES: dict[str, Callable[[Any], Tally]] = {"Vote": Vote, "Mean": Mean, "Swap": Swap}


@dataclass(frozen=True)
class InMemory:
    """The records of a run that is not read from a `RunFolder`, with the same methods."""

    _items: Sequence[AnyItem]
    _verdicts: list[Verdict]
    _reviews: list[Review]
    config: Mapping[str, Any] = field(default_factory=dict)
    _files: Mapping[str, Iterable[str]] = field(default_factory=dict)

    def has(self, records: str) -> bool:
        return True

    def items(self) -> Sequence[AnyItem]:
        return self._items

    def verdicts(self) -> list[Verdict]:
        return self._verdicts

    def reviews(self, texts: bool = True) -> list[Review]:
        return self._reviews

    def stream_reviews(self) -> Iterable[Review]:
        return self._reviews

    def files(self) -> Mapping[str, Iterable[str]]:
        return self._files


@dataclass(frozen=True, eq=False)
class Result(Printable):
    """One judge's run on some items. `evaluate` returns it, and `Result.load` opens a stored one.

    Attributes:
        metrics: The run's figures, as docs/results.md lists them.
        items: What was judged, also known as `pairs`.
        left_out: The input's rows that no judge saw, each as `item` and `reason`.
        verdicts: One for each item, in input order.
        reviews: Every opinion behind the verdicts, with its text and usage.

    Example:
        >>> result = evaluate("demo", Longer())
        >>> result.metrics["judged"], result.verdicts[0].verdict
        (8, 'b')
    """

    metrics: Mapping[str, Any]
    store: RunFolder | InMemory = field(repr=False)
    name: str
    path: Path | None = None
    """The folder that it is read from."""
    _relabelled: Sequence[Any] = field(default=(), repr=False)

    @classmethod
    @checked
    def load(cls, path: str | os.PathLike) -> Self:  # type: ignore[type-arg]
        """Read a whole run folder, whether `save` or the command wrote it."""
        folder = RunFolder.open(path)
        records = folder.items(), folder.verdicts(), folder.reviews()
        return replace(cls.of(folder), store=InMemory(*records, folder.config, folder.files()))

    @classmethod
    def of(cls, folder: RunFolder) -> Self:
        """Only the metrics are read now, and records when they are used."""
        metrics = migrations.current_metrics(folder.metrics, lambda: folder.config)
        return cls(metrics, folder, folder.name, folder.path)

    @checked
    def save(self, path: str | Path) -> Path:
        """Write the run folder `path`, which every command can read, and return that path."""
        return RunFolder.write(
            Path(path),
            config=self.config,
            metrics=self.metrics,
            pairs=self.items,
            reviews=self.reviews,
            verdicts=self.verdicts,
            files=self.files,
        ).path

    def frame(self, reasons: bool = False) -> "pd.DataFrame":
        """The input's own rows and index, with `verdict`, `status` and `confidence` added.

        In place of `verdict`, one response gets `score`, and several get `best`. A row that
        could not be judged is there too, and its `status` says why. With `reasons`, a column of
        that name holds what the judge wrote.
        """
        frame: pd.DataFrame = verdict_frame(self.rows(), self.reviews if reasons else None)
        return frame

    def rows(self, too_long: bool = False) -> list[tuple[Any, Verdict]]:
        """Each item with its verdict, then each row that was left out, with why as its status.

        Those over `max_chars` come only with `too_long`.
        """
        return Intake.of(self.items).rows(self.verdicts, too_long)

    def relabelled(self, items: Sequence[AnyItem]) -> "Result":
        """The run with these in place of its items, and its figures computed again."""
        given, settings = Intake.of(self.items).holding(items), self.config.get("aggregation", {})
        tally = _TALLIES.get(str(settings.get("_target_")).rpartition(".")[2])
        figures = self.kind.metrics(
            fitted.without_labels(given, self.fitted_ids),
            self.votes,
            self.verdicts,
            tally and tally(settings.get("layers", "all")),
            self.config.get("seed", 0),
            self.metrics.get("scale"),
        )
        return replace(self, metrics={**self.metrics, **figures}, _relabelled=given)

    @property
    def kind(self) -> Kind:
        return kind_of(self.metrics)

    @property
    def config(self) -> Mapping[str, Any]:
        return self.store.config

    @property
    def is_judged_here(self) -> bool:
        """False for votes that were read from a table or a recorded set, and never run."""
        return bool(self.path or self.config)

    @cached_property
    def items(self) -> Sequence[Any]:
        return self._relabelled or self.store.items()

    @property
    def pairs(self) -> Sequence[Any]:
        return self.items

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        return Intake.of(self.items).left_out

    @cached_property
    def fitted_ids(self) -> set[str]:
        """Of the items that the panel or the judge is known to have been fitted on."""
        return set(fitted.ids_in(self.files) if self.metrics.get("fitted_on") else ())

    @cached_property
    def measured_items(self) -> Sequence[Any]:
        """The items, without the labels of those that it was fitted on."""
        return fitted.without_labels(self.items, self.fitted_ids)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return self.store.verdicts()

    @cached_property
    def reviews(self) -> list[Review]:
        return self.store.reviews()

    @cached_property
    def votes(self) -> list[Review]:
        """The reviews, for an analysis that needs none of their texts."""
        return self.store.reviews(texts=False)

    def has(self, records: str) -> bool:
        """Whether it kept its "pairs", "verdicts" or "reviews". One from git has no pairs."""
        return self.store.has(records)

    def stream_reviews(self) -> Iterable[Review]:
        """One at a time, so that a large run need not fit in memory."""
        return self.store.stream_reviews()

    @property
    def files(self) -> Mapping[str, Iterable[str]]:
        """What the method writes besides, such as transcripts, by file name."""
        return self.store.files()

    def blocks(self) -> Iterable[Block]:
        yield from summary.blocks(self.metrics)
        if self.path:
            yield f"Run folder: {self.path}"

    def remarks(self) -> Iterable[str]:
        if "study" in self.metrics:
            return ()
        metrics = {**self.metrics, "data": data_name(self)}
        return [*failures(metrics), *doubts(metrics)]

    def to_dict(self) -> dict[str, Any]:
        return {"run": self.path and str(self.path), **self.metrics}

    def __eq__(self, other: object) -> bool:
        compared = ("metrics", "config", "items", "left_out", "verdicts", "reviews")
        return isinstance(other, Result) and all(
            getattr(self, name) == getattr(other, name) for name in compared
        )
