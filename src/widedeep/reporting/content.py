"""The document of a report, which the HTML page and the W&B Report both show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from widedeep.analysis.answer import SweepAnswer, conclusions, diagnosis, finding, headline, outcome
from widedeep.analysis.lesson import CHECKS
from widedeep.document import (
    Block,
    Charts,
    Code,
    Document,
    Heading,
    Remark,
    Section,
    Table,
)
from widedeep.formats import counted, listed
from widedeep.judges.debate_results import UNSETTLED
from widedeep.records import has_texts
from widedeep.reporting import tables
from widedeep.reporting.by_setting import by_setting, plots_of_runs
from widedeep.reporting.charts import charts, role_chart, tiles
from widedeep.reporting.runs_on_data import RunsOnData
from widedeep.runs.diagnosis.findings import FEWEST_QUESTIONS
from widedeep.runs.remarks import doubts, failures
from widedeep.runs.run_set import RunSet
from widedeep.runs.summary import account, detail_tables

_ABOUT = (
    "Kappa is Cohen's: 1 is full agreement with the labels, and 0 is what chance would give. "
    "The same holds for weighted kappa, which counts a rating's error squared, and for accuracy "
    "above chance, in which a tied top shares the credit. A rating disagrees from a whole point "
    "on. Ranges are 95% bootstrap intervals that resample whole questions. Runs are compared on "
    "the items that both judged. A failed review is never counted as a score, a tie or a vote."
)


def document_of(runs: RunSet, answer: SweepAnswer, sets: Sequence[RunsOnData]) -> Document:
    studies, unfinished = list(_studies(runs)), _unfinished(runs)
    is_alone = len(sets) == 1
    sections = [
        *(Section("answer", "Answer", list(_answer(data, is_alone)), data.name) for data in sets),
        *(_titled("settings", "By setting", by_setting(data), data) for data in sets),
        *(_titled("diagnosis", "Diagnosis", _diagnosis(data), data) for data in sets),
        *(
            Section(f"data-{number}", "Runs" if is_alone else data.name, [*_runs(data)], data.name)
            for number, data in enumerate(sets, 1)
        ),
        _titled("studies", "Studies", studies),
        _titled("unfinished", "Cells without a result", unfinished.values()),
        _titled("about", "About", _about(runs, sets)),
    ]
    incomplete = [
        f"{counted(len(table.rows), 'cell')} of the sweep {what}, so the answer is incomplete."
        for what, table in unfinished.items()
    ]
    cautions = list(dict.fromkeys([*incomplete, *_cautions(answer, sets)]))
    sections = [section for section in sections if section.blocks]
    return Document(runs.name, _headline(answer, sets, studies), cautions, sections)


def _headline(answer: SweepAnswer, sets: Sequence[RunsOnData], studies: Sequence[Table]) -> str:
    if len(sets) == 1:
        return _finding(sets[0])
    if sets or not studies:
        return headline(answer)
    names = list(dict.fromkeys(str(table.title) for table in studies))
    rows = counted(sum(len(table.rows) for table in studies), "row")
    return (
        f"The {listed(names)} {'study' if len(names) == 1 else 'studies'} gave {rows} of results."
    )


def _finding(data: RunsOnData) -> str:
    """Where nothing says whether the judge is right, it begins with what the judge made of them."""
    metrics, endings = data.featured.run.metrics, data.featured.endings
    sentences = [finding(data.answer)]
    if unsettled := sum(endings.get(ending, 0) for ending in UNSETTLED.values()):
        debates = counted(sum(endings.values()), "debate")
        whose = f" by {data.featured.name}" if len(data.runs) > 1 else ""
        sentences.insert(0, f"There was no consensus in {unsettled:,} of {debates}{whose}.")
    is_unlabelled = metrics["judged"] and not metrics["scored"]
    if is_unlabelled and (summed_up := data.kind.summed_up(metrics, data.items)):
        name = f"The run {data.featured.name}" if len(data.runs) > 1 else "The judge"
        sentences.insert(0, f"{name} {summed_up}.")
    return " ".join(sentences)


def _cautions(answer: SweepAnswer, sets: Sequence[RunsOnData]) -> Iterator[str]:
    yield from answer.remarks()
    for data in sets:
        where = f"On {data.name}. " if len(sets) > 1 else ""
        yield from (
            f"{where}{title}: {text}." for title, text in account(data.featured.run.metrics)
        )
        for named in data.runs:
            # The answer has warned of a small sample, once for each data set.
            yield from doubts({**named.run.metrics, "scored": 0})
            if named.run.metrics.get("fitted") and "fitted_on" not in named.run.metrics:
                yield f"{named.name} may be scored on the labels it was fitted on. Repeat the run."
        if not data.items:
            yield (
                f"The runs on {data.name} came without pairs.jsonl, so there are no texts, "
                "paired tests or bias measures. Repeat the runs to restore it."
            )
        elif not any(map(has_texts, data.items)):
            yield f"The data of {data.name} has no texts: only its labels and reviews are known."


def _answer(data: RunsOnData, is_alone: bool) -> Iterator[Block]:
    if not is_alone:
        yield Heading(_finding(data), 2)
    yield from conclusions(data.answer)


def _diagnosis(data: RunsOnData) -> Iterator[Block]:
    yield from (Remark(sentence, "caution") for sentence in diagnosis(data.answer))
    cells, questions = data.answer.cells, data.answer.questions or 0
    # A run of an earlier version was never checked, and on few questions no check can fail.
    is_checked = all("diagnosis" in named.run.metrics for named in data.runs)
    clear = [words for check, words in CHECKS.items() if not any(c.values_of(check) for c in cells)]
    if clear and is_checked and questions >= FEWEST_QUESTIONS and len(cells) > 1:
        yield Remark(f"No cell was flagged for {listed(clear, 'or')}.")


def _runs(data: RunsOnData) -> Iterator[Block]:
    featured, *others = data.runs
    roles = sorted(tables.role_usage(data), key=lambda usage: not usage.is_generated)
    yield Heading(f"Runs on {data.name}", 2)
    yield _subject(data)
    yield tiles(data)
    yield Charts([*charts(data), *(role_chart(usage) for usage in roles if usage.is_generated)])
    yield tables.standings(data)
    yield plots_of_runs(data)
    yield from detail_tables(featured.run.metrics)
    yield from tables.replayed_debates(featured)
    yield from map(tables.roles, roles)
    for named in others:
        yield from tables.of_method(named)
    if biases := list(tables.biases(data)):
        yield Heading(f"Bias: {featured.name}" if others else "Bias")
        yield from biases
    yield Heading("Failures")
    yield from _failures(data)


def _subject(data: RunsOnData) -> Remark:
    """Which run the headline figures are of."""
    parts = []
    if len(data.runs) > 1 and data.answer.best:
        parts.append(
            "Recommended" if data.answer.recommended else f"The highest {data.kind.measure}"
        )
    if models := data.featured.run.metrics.get("models"):
        parts.append(f"model: {', '.join(models)}")
    return Remark(" · ".join(parts), "subject", data.featured.name)


def _failures(data: RunsOnData) -> list[Remark]:
    runs_by_failure = defaultdict(list)
    for named in data.runs:
        for failure in failures(named.run.metrics):
            runs_by_failure[failure].append(named.name)
    return [
        Remark(failure, "failure", "; ".join(names) if len(data.runs) > 1 else "")
        for failure, names in runs_by_failure.items()
    ] or [Remark(f"No review failed, and every {data.kind.noun} got a verdict.")]


def _studies(runs: RunSet) -> Iterator[Table]:
    for run in runs.results:
        if "study" in run.metrics:
            study = run.config.get("study", {})
            settings = ", ".join(
                f"{key}={value}"
                for key, value in study.items()
                if key not in ("_target_", "name") and isinstance(value, str | int | float)
            )
            note = f"{run.name}: {settings}" if settings else run.name
            yield Table.of(run.metrics["rows"], run.metrics["study"], note=note)


def _unfinished(runs: RunSet) -> dict[str, Table]:
    """The cells without a result, by what became of them."""
    rows = defaultdict(list)
    for cell in runs.unfinished:
        rows[outcome(cell)].append({"cell": cell.name, "cause": cell.error})
    return {what: Table.of(cells, what.capitalize()) for what, cells in rows.items()}


def _about(runs: RunSet, sets: Sequence[RunsOnData]) -> Iterator[Block]:
    yield _ABOUT
    if runs.commands:
        yield Heading("Reproduce")
        yield from map(Code, runs.commands)
    rows = [
        {"run": named.name, "data": data.name, "folder": named.run.name}
        for data in sets
        for named in data.runs
    ]
    if rows:
        note = "Each folder's config.yaml has all of the run's settings."
        yield Table.of(rows, "Run folders", note=note, is_detail=True)


def _titled(
    key: str, label: str, blocks: Iterable[Block], data: RunsOnData | None = None
) -> Section:
    """Without blocks, it gets no heading either."""
    body, heading = list(blocks), Heading(f"{label} on {data.name}" if data else label, 2)
    return Section(key, label, [heading, *body] if body else [], data.name if data else None)
