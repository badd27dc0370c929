"""Two models' answer files, each read for itself and then joined on the question into pairs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any, NamedTuple

from widedeep.data.tables.table import DataTable, Row, as_text, is_blank, quoted
from widedeep.data.user.column_names import NAMES
from widedeep.data.user.columns import Columns
from widedeep.data.user.dialogue import listed_questions, wording
from widedeep.data.user.label_reader import LabelReader
from widedeep.data.user.layout import Layout, missing
from widedeep.data.user.messages import last_speaker, words_in
from widedeep.data.user.reading import Reading, fault_of, intake_of, read_rows
from widedeep.data.user.recognition import take_details, take_question, take_response
from widedeep.errors import require
from widedeep.records import Pair, Turn, paragraphs, turns_of

_JOINED = ("id", "question", "response_a", "response_b", "model_a", "model_b")
_REPLACED = ("id", "question", "history", "response", "model", "tool_calls", "tool_results")


class _Answer(NamedTuple):
    row: Row
    layout: Layout
    item: Any

    @property
    def id(self) -> str:
        return self.layout.text(self.row, "id")

    @property
    def wording(self) -> str:
        return "\n".join(wording(turn[0]) for turn in turns_of(self.item))

    @property
    def others(self) -> dict[str, Any]:
        replaced = {column for role in _REPLACED for column in self.layout.all(role)}
        return {name: value for name, value in self.row.values.items() if name not in replaced}

    def blank(self) -> "_Answer":
        """What stands in for its partner, if the other file has none."""
        history = tuple((question, "") for question, _ in self.item.history)
        return self._replace(item=replace(self.item, responses=("",), history=history, models=()))


def join_answers(
    files: Sequence[DataTable],
    asked: DataTable | None,
    settings: Mapping[str, Any],
    labels: Mapping[Any, Any],
    keep_reasoning: bool,
) -> Reading:
    """A pair for each judged turn of each question that either file has."""
    sides, warnings = [], []
    account: dict[str, str] = {}
    for table, other, model in zip(files, files[::-1], ("model_a", "model_b"), strict=True):
        elsewhere = [column for column in other.columns if not table.find(column)]
        given = {role: name for role, name in settings.items() if name not in elsewhere}
        table, layout = _layout(table, asked, given | {"model": settings.get(model)})
        read, remarks = read_rows(table, replace(layout, keep_reasoning=keep_reasoning))
        sides.append([_Answer(r, layout, i) for r, (i, _) in zip(table.rows, read, strict=True)])
        warnings += remarks
        account |= layout.account(table)

    # By the question's words, and by its id as well where the same words are asked twice.
    counts = Counter(a.wording for a in sides[0]) | Counter(b.wording for b in sides[1])
    left, right = (
        _indexed(((a.wording, a.id if counts[a.wording] > 1 else ""), a.row, a) for a in answers)
        for answers in sides
    )
    for table, answers, others in ((files[0], left, right), (files[1], right, left)):
        if lacking := [quoted(key[0]) for key in others if key not in answers]:
            warnings.append(f"{table.name} has no answer to {lacking[0]} ({len(lacking)} in all).")
    matches = [(a.item.id, a, right.get(key) or a.blank()) for key, a in left.items()]
    matches += [(f"b-{b.item.id}", b.blank(), b) for key, b in right.items() if key not in left]
    differing = {name for _, a, b in matches for name in _differing(a.others, b.others)}
    rows, pairs = zip(
        *(t for id, a, b in matches for t in _turns(id, a, b, differing)), strict=True
    )

    name = " and ".join(file.name for file in files)
    table = replace(files[0], name=name, rows=rows, frame=None, made_from={})
    # A label in one model's file is about the pair only if the user says so.
    named = {role: tuple(Columns(table, settings).given(role)) for role in ("label", "votes")}
    layout = Layout({role: (role,) for role in _JOINED if role in table.columns} | named)
    reader = LabelReader(table, layout, labels)
    read = [
        (p, fault_of(p) or ("no_answer" if any(map(is_blank, p.responses)) else None))
        for p in pairs
    ]
    items = intake_of(read, table, layout, reader, warnings)
    items.columns = account | {column: role for role in named for column in named[role]}
    return Reading(table, layout, reader.understood, warnings, items)


def _layout(
    table: DataTable, asked: DataTable | None, settings: dict[str, Any]
) -> tuple[DataTable, Layout]:
    """Of one file of answers, with the columns of the file of questions if there is one."""
    settings["id"] = Columns(table, settings).take("id", NAMES["question_id"])
    if asked is not None:
        table, settings["question"] = _with_questions(table, asked, settings)
    columns = Columns(table, settings)
    if len(response := take_response(columns)) != 1:
        raise missing(table, "response")
    columns.take("model")
    take_details(columns)
    require(
        columns.layout().one("question") or last_speaker(columns.first(response[0])),
        f"{table.name} has answers but no questions. Name the file that holds them with "
        "data.questions=FILE, or their column with data.columns.question=NAME",
    )
    return table, columns.layout()


def _with_questions(
    table: DataTable, asked: DataTable, settings: Mapping[str, Any]
) -> tuple[DataTable, list[str]]:
    """Each answer's row with its question's cells, and the columns of the question itself."""
    columns = Columns(asked, {"question": settings.get("question")})
    question = take_question(columns) or columns.take("question", ["text"])
    key = columns.take("id", [*settings["id"], *NAMES["question_id"]])
    if not (question and key and settings["id"]):
        raise missing(asked if settings["id"] else table, "id" if question else "question")
    by_id = _indexed((row.text(key[0]).strip(), row, row) for row in asked.rows)
    names = {f"{column} (asked)": column for column in question}
    rows = []
    for row in table.rows:
        id = row.text(settings["id"][0]).strip()
        require(id in by_id, f"{row.place}: no question has the id {quoted(id)}.")
        others = {c: value for c, value in by_id[id].values.items() if c not in key + question}
        asking = {name: by_id[id].get(column) for name, column in names.items()}
        rows.append(replace(row, values={**row.values, **others, **row.values, **asking}))
    return replace(table, rows=rows), list(names)


def _indexed(entries: Iterable[tuple[Any, Row, Any]]) -> dict[Any, Any]:
    """From each one's key, row and value."""
    index: dict[Any, tuple[Row, Any]] = {}
    for key, row, value in entries:
        first, _ = index.setdefault(key, (row, value))
        advice = "Remove one, or give them different ids."
        require(first is row, f"{row.place} repeats the question of {first.spot}. {advice}")
    return {key: value for key, (_, value) in index.items()}


def _differing(a: dict[str, Any], b: dict[str, Any]) -> list[str]:
    return [name for name in a if name in b and as_text(a[name]) != as_text(b[name])]


def _givens(a: _Answer, b: _Answer) -> tuple[str, tuple[str, ...]]:
    """What both were given before the question, and what only each was."""
    # A column of context that only one file has belongs to the question.
    contexts = [(x if x.layout.one("context") else y).item.context for x, y in ((a, b), (b, a))]
    givens = [[a.item.system, b.item.system], contexts]
    apart = zip(*((x, y) for x, y in givens if x != y), strict=True)
    return paragraphs(*(x for x, y in givens if x == y)), tuple(starmap(paragraphs, apart))


def _turns(id: str, a: _Answer, b: _Answer, differing: set[str]) -> Iterator[tuple[Row, Pair]]:
    """Each judged turn, as a row to export and as a pair."""
    first, second = a.item, b.item
    turns = [Turn(x[0], x[1], y[1]) for x, y in zip(turns_of(first), turns_of(second), strict=True)]
    judged = range(1, len(turns) + 1)[-max(1, len(listed_questions(a.row, a.layout))) :]
    shared, contexts = _givens(a, b)
    opening = turns[0]._replace(question=paragraphs(shared, turns[0].question))
    reference = paragraphs(*dict.fromkeys([first.reference, second.reference]))
    others = {name: value for name, value in (b.others | a.others).items() if name not in differing}
    models: dict[str, Any] = {}
    for side, answer in (("a", a), ("b", b)):
        others |= {f"{name} ({side})": v for name, v in answer.others.items() if name in differing}
        models |= {f"model_{side}": model for model in answer.item.models}
    for index, turn in enumerate(judged):
        texts = map(list, zip(*turns[:turn], strict=True)) if turn > 1 else turns[0]
        values = {"id": id, **dict(zip(Turn._fields, texts, strict=True)), **models}
        values |= {"id": f"{id}-{turn}", "group": id} if len(judged) > 1 else {}
        extra = {name: value for name, value in others.items() if name not in values}
        if len(judged) > 1 and isinstance(references := others.get("reference"), list):
            extra["reference"] = reference = words_in(references[index : index + 1])
        *history, last = [opening, *turns[1:turn]]
        pair = Pair(
            *last,
            id=values["id"],
            group=values.get("group") or first.group or second.group,
            task=first.task if a.layout.one("task") else second.task,
            source=first.source or second.source,
            reference=reference or None,
            history=tuple(history),
            extra={
                n: value for n, value in extra.items() if n not in a.layout.used | b.layout.used
            },
            contexts=contexts,
            **models,
        )
        yield Row(a.row.number, a.row.place, values | extra), pair
