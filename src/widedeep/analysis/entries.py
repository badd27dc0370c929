"""Every row of a run's input, judged or not, with the labels that people gave its texts."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from widedeep.data.sheets import open_job
from widedeep.errors import require
from widedeep.intake import TOO_LONG
from widedeep.jobs.form import has_label
from widedeep.jobs.job import Job
from widedeep.records import Pair, Verdict, has_texts
from widedeep.runs.result import Result
from widedeep.runs.sources import RunLike, read_source
from widedeep.stats.no_worse import PLAINLY_SKIPPED

FITTED = "fitted"
"""The stratum of the labels that the judge may have been fitted on. They vouch for no other row."""
_ITS_JOB = "its job"
"""Starts the strata of the run's own labelling job, whose labels came after the verdicts."""


class Entry(NamedTuple):
    item: Any
    verdict: Verdict
    """Of a row that was left out, the status is the reason."""
    is_left_out: bool = False
    labelled: Sequence[Any] = ()
    """What holds its labels: the item itself, or else earlier items with the same texts."""
    stratum: str = ""

    @property
    def reuses_label(self) -> bool:
        return bool(self.labelled) and not has_label(self.item)


def entries_of(run: Result, labels: RunLike | None = None) -> list[Entry]:
    """The labels are the run's own, or else its labelling job's, or else those of `labels`."""
    rows = run.rows(too_long=True)
    entries = [
        Entry(item, verdict, at >= len(run.items), [item] if has_label(item) else [])
        for at, (item, verdict) in enumerate(rows)
    ]
    job = open_job(run.path)
    earlier = _of_job(job, _ITS_JOB) if job and job.answers else []
    if earlier := earlier + ([] if labels is None else _earlier_items(labels, run)):
        entries = list(_with_earlier_labels(entries, earlier, run))
    return list(_with_skipped_categories_apart(list(_with_fitted_apart(entries, run))))


def text_key(item: Any) -> Hashable:
    """All that a version was given and wrote. Unknown texts are equal to no others."""
    given = item.system, item.context, item.contexts
    return (*given, item.history, item.question, item.responses) if has_texts(item) else object()


def _of_job(job: Job, name: str) -> list[tuple[Any, str]]:
    """A job's hard cases say nothing of its easy ones."""
    strata = {"no_verdict": f"{name} hard", "stored": "stored"}
    return [(item, strata.get(part, f"{name} {part}")) for item, part in job.blind_labels()]


def _earlier_items(earlier: RunLike, run: Result) -> list[tuple[Any, str]]:
    """With people's labels and their strata."""
    scale: str | None
    if job := open_job(earlier.path if isinstance(earlier, Result) else earlier):
        name, kind, scale = job.source, job.form.kind, job.form.scale
        items = _of_job(job, "earlier")
    else:
        source = read_source(earlier)
        name, kind, scale = source.name, source.kind, source.metrics.get("scale")
        items = [(item, "earlier") for item in source.items]
    scales = {scale, run.metrics.get("scale")} - {None}
    require(
        kind is run.kind and len(scales) < 2,
        f"The labels of {name} are not on the scale of {run.name}.",
    )
    return items


def _with_earlier_labels(
    entries: Sequence[Entry], earlier: Sequence[tuple[Any, str]], run: Result
) -> Iterator[Entry]:
    """Texts that stayed the same are no random choice, so they keep a stratum of their own."""
    same_texts, same_row, same_question = (defaultdict[Any, Any](list) for _ in range(3))
    for item, stratum in earlier:
        same_row[item.id, item.question].append((item, stratum))
        same_question[item.cluster, item.question].append((item, stratum))
        for shown in (item, *map(Pair.mirrored, run.kind.pairs_in([item]))):
            same_texts[text_key(shown)].append((shown, stratum))
    for entry in entries:
        row = entry.item
        matches = same_texts.get(text_key(row))
        if entry.is_left_out and entry.verdict.status != TOO_LONG and not matches:
            # A bad label must not vanish with its response, whose id may be only a row's number.
            matches = same_question.get((row.cluster, row.question))
            matches = matches or same_row.get((row.id, row.question))
        if matches:
            labelled = entry.labelled or [item for item, _ in matches if has_label(item)]
            entry = entry._replace(labelled=labelled, stratum=matches[0][1])
        yield entry


def _with_fitted_apart(entries: Sequence[Entry], run: Result) -> Iterator[Entry]:
    """A run knows which of its own labels its panel was fitted on, unless the panel is old."""
    for entry in entries:
        may_be_older = run.metrics.get("fitted") and not entry.stratum.startswith(_ITS_JOB)
        is_unknown = may_be_older and (run.metrics.get("fitted_on") is None or entry.reuses_label)
        is_fitted = entry.labelled and (is_unknown or entry.item.id in run.fitted_ids)
        yield entry._replace(stratum=FITTED) if is_fitted else entry


def _with_skipped_categories_apart(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Labels on some categories say nothing of one that was plainly passed over."""
    sizes: Counter[Hashable] = Counter()
    labels: Counter[Hashable] = Counter()
    for entry in entries:
        for part in (entry.stratum, (entry.stratum, entry.item.source)):
            sizes[part] += 1
            labels[part] += bool(entry.labelled)
    for entry in entries:
        category = entry.stratum, entry.item.source
        due = sizes[category] * labels[entry.stratum] / sizes[entry.stratum]
        is_skipped = due >= PLAINLY_SKIPPED and not labels[category]
        yield entry._replace(stratum=f"{entry.stratum} skipped") if is_skipped else entry
