"""The section for a user's own experiment. All of its prose is computed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from widedeep.document import Table
from widedeep.formats import count, counted, dollars, listed
from widedeep.kinds import Kind, kind_of
from widedeep.runs.naming import data_names, names
from widedeep.runs.summary import detail_tables
from widedeep_paper import plots
from widedeep_paper.directions import difference
from widedeep_paper.paired_comparisons import SAMPLING
from widedeep_paper.parts import (
    LONGER,
    Row,
    Section,
    data_name,
    first_of_each,
    grouped,
    kappa_of,
    score,
)
from widedeep_paper.tracking import TrackedExperiment

PILOT_BELOW = 100
"""Labelled items."""
INTERVALS_FROM = 10
"""A bootstrap of fewer items only reshuffles them, so its interval is not shown."""

_EQUAL_CALLS = 0.1
_TABLE_NAMES = {"pairs": "kappas"}


@dataclass(frozen=True)
class _Sample:
    """The runs on one data set."""

    name: str
    runs: Sequence[Row]
    comparisons: Sequence[Row]

    @property
    def kind(self) -> Kind:
        return kind_of(self.runs[0])

    @property
    def fullest(self) -> Row:
        return max(self.runs, key=lambda run: run["scored"])

    @property
    def labelled(self) -> int:
        return int(self.runs[0]["labelled"])

    def sentences(self) -> Iterator[str]:
        data, noun = self.runs[0]["config"].get("data", {}), self.kind.noun
        items = counted(self.runs[0]["pairs"], noun)
        which = f"a seeded sample of {items}" if data.get("limit") else items
        short = f" of at most {data['max_chars']:,} characters" if data.get("max_chars") else ""
        models = dict.fromkeys(model for run in self.runs for model in run["models"])
        by = f"with {listed(models)}" if models else "without calling a model"
        yield f"{counted(len(self.runs), 'configuration')} judged {which}{short}, {by}."
        if 0 < self.labelled < PILOT_BELOW:
            yield f"With {counted(self.labelled, f'labelled {noun}')} this is a pilot."
        if self.labelled >= INTERVALS_FROM:
            yield from self._against_sampling()
        elif self.labelled:
            yield f"So few {noun}s give no usable interval, and the figures are only a record."
        yield from self._failures()

    def _against_sampling(self) -> Iterator[str]:
        """For the largest network whose calls some plain sampling of its model matches."""
        runs = {run["run"]: run for run in self.runs}
        matched = [
            (network, row)
            for row in self.comparisons
            if row["factor"] == SAMPLING and (network := runs.get(row["run"]))
            if (sampling := runs[row["baseline"]])["models"] == network["models"]
            and abs(sampling["calls"] / max(1, network["calls"]) - 1) <= _EQUAL_CALLS
        ]
        if matched:
            network, row = max(matched, key=lambda both: both[0]["calls"])
            yield (
                "At equal calls, the {measure} of the network ({cell}) is {relation} plain "
                "sampling's, with a difference of {by}."
            ).format(measure=network["measure"], cell=network["cell"], **difference(row))

    def _failures(self) -> Iterator[str]:
        worst = max(self.runs, key=lambda run: sum(run["failed_reviews"].values()))
        if failed := sum(worst["failed_reviews"].values()):
            reasons = listed(reason.replace("_", " ") for reason in worst["failed_reviews"])
            reviews = counted(worst["reviews"], "review")
            yield f"In the worst run {failed:,} of {reviews} failed ({reasons})."
        else:
            yield "No review failed."
        if undecided := max(run["failed"] for run in self.runs):
            yield f"A run left up to {counted(undecided, self.kind.noun)} without a verdict."


def own_section(tracked: TrackedExperiment) -> Section:
    if any("study" in run.metrics for run in tracked.runs):
        about = {"title": tracked.name, "samples": [], "captions": {"rows": "The study's rows."}}
        return Section(about, tables={"rows": _study_rows(tracked.rows)})
    samples = list(_samples(tracked))
    kinds = {sample.kind: sample.kind.measure for sample in samples}
    tables = {_TABLE_NAMES.get(kind.name, kind.name): _cells(kind, samples) for kind in kinds}
    captions = {
        name: f"Each configuration's {measure} with the labels. Calls and cost are those of "
        "running it alone."
        for name, measure in zip(tables, kinds.values(), strict=True)
    }
    if effects := _effects(tracked):
        tables["effects"] = effects
        captions["effects"] = (
            f"What changing each setting does to {listed(dict.fromkeys(kinds.values()), 'or')}, "
            "paired on the same items and averaged over the other settings."
        )
    for sample in samples:
        best = max(sample.runs, key=lambda run: run["kappa"] or 0)
        for table in detail_tables(best):
            name = f"detail-{len(tables)}"
            tables[name] = table
            captions[name] = f"{table.title}, for {best['cell']} on {sample.name}. {table.note}"
    plotted = {
        sample.name: [run for run in sample.runs if run["scored"] >= INTERVALS_FROM]
        for sample in samples
        if sample.fullest["scored"] >= INTERVALS_FROM and len(sample.runs) > 2
    }
    is_pilot = all(sample.labelled < PILOT_BELOW for sample in samples)
    facts = {
        "title": f"{tracked.name}: a pilot" if is_pilot else tracked.name,
        "samples": [
            {"name": sample.name, "text": " ".join(sample.sentences())} for sample in samples
        ],
        "captions": captions,
    }
    return Section(facts, {"": plots.cells(plotted)} if plotted else {}, tables)


def _samples(tracked: TrackedExperiment) -> Iterator[_Sample]:
    """Sets and cells go by the names that the sweep's answer gives them."""
    varied = {run.name: run.varied for run in tracked.runs}
    rows = [
        {**row, "set": data, "config": run.config, "measure": kind_of(row).measure}
        for row, run, data in zip(tracked.rows, tracked.runs, data_names(tracked.runs), strict=True)
    ]
    for data, runs in grouped(rows, "set").items():
        cells = names([varied[run["run"]] for run in runs], [run["run"] for run in runs])
        named = [{**run, "cell": c or run["judge"]} for run, c in zip(runs, cells, strict=True)]
        yield _Sample(data_name(data), named, tracked.comparisons)


def _cells(kind: Kind, samples: Sequence[_Sample]) -> Table:
    beside = kind.beside_kappa or ("accuracy",)
    rows = []
    for sample in (sample for sample in samples if sample.kind == kind):
        for run in sample.runs:
            kappa = kappa_of(run) if run["scored"] >= INTERVALS_FROM else score(run["kappa"])
            figures = [count(run["scored"]), kappa, *(score(run[name]) for name in beside)]
            rows.append(
                [sample.name, run["cell"], *figures, count(run["calls"]), dollars(run["cost_usd"])]
            )
        if (run := sample.fullest).get("longer_kappa") is not None:
            figures = [
                count(run["scored"]),
                score(run["longer_kappa"]),
                score(run["longer_accuracy"]),
            ]
            rows.append([sample.name, LONGER, *figures, "0", dollars(0)])
    measures = [kind.measure.capitalize(), *(kind.figures[name] for name in beside)]
    header = ["Set", "Configuration", "Scored", *measures, "Calls", "Cost"]
    return Table(header, first_of_each(rows), align="ll" + "r" * (len(header) - 2))


def _effects(tracked: TrackedExperiment) -> Table | None:
    rows = [
        [data_name(of_set["data"]), *row.values()]
        for of_set in tracked.answers
        for row in of_set["effects"]
    ]
    header = [
        "Set",
        "Key",
        "From",
        "To",
        "Difference",
        "Calls",
        "Time or tokens",
        "Cost",
        "It shows",
    ]
    return Table(header, first_of_each(rows), align="llllrrrrl") if rows else None


def _study_rows(rows: Sequence[Row]) -> Table:
    def shown(value: Any) -> str:
        return score(value, 3) if isinstance(value, float) else "–" if value is None else str(value)

    keys = list(dict.fromkeys(key for row in rows for key in row))
    header = [key.replace("_", " ") for key in keys]
    return Table(
        header, [[shown(row.get(key)) for key in keys] for row in rows], align="r" * len(keys)
    )
