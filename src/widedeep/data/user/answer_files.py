"""Two models' answer files, joined on the question into one table of pairs."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from widedeep.data.sets.reading import paragraphs
from widedeep.data.tables.table import DataTable, Row, as_text, quoted
from widedeep.data.user.check import warn_about_reasoning
from widedeep.data.user.column_names import NAMES
from widedeep.data.user.columns import Columns, Layout, missing, recognise
from widedeep.data.user.dialogue import asks, conversations, exchanges, listed_questions, wording
from widedeep.data.user.messages import SYSTEM, chat_in, is_chat
from widedeep.errors import InputError, require

_READ_BEFORE_JOINING = ("question", "history", "response", "id", "model_a", "model_b")
_SHOWN = ("context", "history", "reference")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Answer:
    row: Row
    id: str
    model: str
    questions: list[str]
    responses: list[str]
    judged_turns: range
    others: dict[str, Any]

    @property
    def wording(self) -> str:
        return "\n".join(map(wording, self.questions))


_Questions = Mapping[str, tuple[Row, Layout]]


def join_answers(
    first: DataTable,
    second: DataTable,
    questions: DataTable | None,
    settings: Mapping[str, Any],
    keep_reasoning: bool,
) -> tuple[DataTable, Layout]:
    """A row for each judged turn of each question. An answer without a partner is an error."""
    asked = None if questions is None else _questions(questions, settings)
    left, right = (
        _answers(table, model, asked, settings, keep_reasoning)
        for table, model in ((first, "model_a"), (second, "model_b"))
    )
    # The question's words, and its id as well where the same words are asked twice.
    counts = Counter(a.wording for a in left) | Counter(a.wording for a in right)

    def key(answer: _Answer) -> str:
        return answer.wording + (f"\0{answer.id}" if counts[answer.wording] > 1 else "")

    matched = list(zip(left, _partners(left, right, key, second.name), strict=True))
    _partners(right, left, key, first.name)
    differing = {name: a.row for a, b in matched[::-1] for name in a.others if _differs(name, a, b)}
    joined = DataTable(first.name, tuple(differing), (), first.format)
    shown = {c for role in _SHOWN for c in Columns(joined, {}).all_named(role)}
    shown |= differing.keys() & Columns(first, settings).given(*_SHOWN)
    for column in sorted(shown):
        logger.warning(
            "%s: %s differs from that in %s. Wherever it does, the judge sees neither.",
            *(differing[column].place, quoted(column), second.name),
        )
    rows = tuple(
        replace(a.row, values=values)
        for position, (a, b) in enumerate(matched, start=1)
        for values in _rows(a, b, a.id or str(position), _others(a, b, set(differing), shown))
    )
    columns = tuple(dict.fromkeys(column for row in rows for column in row.values))
    table = replace(first, name=f"{first.name} and {second.name}", columns=columns, rows=rows)
    later = {role: name for role, name in settings.items() if role not in _READ_BEFORE_JOINING}
    # A label in one model's file cannot be about the pair.
    unlabelled = {role: later.get(role) or False for role in ("label", "votes", "annotator")}
    return table, recognise(table, later | unlabelled)


def _questions(table: DataTable, settings: Mapping[str, Any]) -> _Questions:
    columns = Columns(table, settings)
    _take_ids(columns, table)
    if not columns.take_question() and not columns.take("question", ["text"]):
        raise missing(table, "question")
    columns.take("history")
    layout = columns.layout()
    rows = _indexed(table.rows, lambda row: layout.text(row, "id"), lambda row: row)
    return {id: (row, layout) for id, row in rows.items()}


def _answers(
    table: DataTable, model: str, asked: _Questions | None, settings: Mapping[str, Any], keep: bool
) -> list[_Answer]:
    columns = Columns(table, settings)
    if not (responses := columns.take_alone()):
        raise missing(table, "response")
    columns.take(model, NAMES["model"])
    if asked is None:
        columns.take("id", NAMES["question_id"])
        require(
            columns.take_question() or is_chat(chat_in(table.rows[0].get(responses[0]))),
            f"{table.name} has answers but no questions. Name the file that holds them with "
            "data.questions=FILE, or their column with data.columns.question=NAME",
        )
        columns.take("history")
    else:
        _take_ids(columns, table)
        columns.assign("question", columns.all_named("question"))
    layout = replace(columns.layout(), keep_reasoning=keep)
    warn_about_reasoning(table, layout)
    return [_answer(row, layout, asked) for row in table.rows]


def _take_ids(columns: Columns, table: DataTable) -> None:
    require(
        columns.take("id", NAMES["question_id"]),
        f"{table.name} has no ids. Name their column with data.columns.id=NAME",
    )


def _answer(row: Row, layout: Layout, asked: _Questions | None) -> _Answer:
    id = layout.text(row, "id")
    require(asked is None or id in asked, f"{row.place}: no question has the id {quoted(id)}.")
    source = (row, layout) if asked is None else asked[id]
    for file_row, column in ((row, layout.one("response")), (source[0], source[1].one("question"))):
        require(column is None or file_row.has(column), f"{file_row.place} has no {column!r}.")
    (conversation,) = conversations(row, layout, source)
    require(asks(conversation), f"{row.place}: the answer has no question.")
    others = {
        name: value
        for file_row, roles in ((row, layout), source)
        for name, value in file_row.values.items()
        if name not in roles.used
    }
    # Two models' system prompts often differ, and must not keep their answers apart.
    if system := [text for _, text in takewhile(lambda m: m.speaker == SYSTEM, conversation)]:
        others["system message"] = paragraphs(*system)
    questions, responses = map(list, zip(*exchanges(conversation[len(system) :]), strict=True))
    judged = range(1, len(questions) + 1)[-max(1, len(listed_questions(*source))) :]
    model = layout.text(row, "model_a") or layout.text(row, "model_b")
    return _Answer(row, id, model, questions, responses, judged, others)


def _indexed(
    items: Sequence[Any], key: Callable[[Any], str], row_of: Callable[[Any], Row]
) -> dict[str, Any]:
    index: dict[str, Any] = {}
    for item in items:
        if (first := index.setdefault(key(item), item)) is not item:
            raise InputError(
                f"{row_of(item).place} repeats the question of {row_of(first).spot}. "
                "Remove one, or give them different ids."
            )
    return index


def _partners(
    answers: Sequence[_Answer], others: Sequence[_Answer], key: Callable[[_Answer], str], name: str
) -> list[_Answer]:
    index = _indexed(others, key, lambda answer: answer.row)
    if lonely := [answer for answer in answers if key(answer) not in index]:
        raise InputError(
            f"{lonely[0].row.place}: {name} has no answer to {quoted(lonely[0].wording)} "
            f"({len(lonely)} question(s) in all). Answer or remove them."
        )
    return [index[key(answer)] for answer in answers]


def _differs(column: str, a: _Answer, b: _Answer) -> bool:
    in_both = column in a.others and column in b.others
    return in_both and as_text(a.others[column]) != as_text(b.others[column])


def _others(a: _Answer, b: _Answer, differing: set[str], shown: set[str]) -> dict[str, Any]:
    """A column that differs anywhere is kept for each side. Where both agree, a judge sees it."""
    both = b.others | a.others
    others = {name: value for name, value in both.items() if name not in differing}
    for side, answer in (("a", a), ("b", b)):
        others |= {f"{name} ({side})": v for name, v in answer.others.items() if name in differing}
    return others | {
        name: None if _differs(name, a, b) else both.get(name) for name in sorted(shown)
    }


def _rows(a: _Answer, b: _Answer, id: str, others: dict[str, Any]) -> Iterator[dict[str, Any]]:
    several = len(a.judged_turns) > 1
    texts = {"question": a.questions, "response_a": a.responses, "response_b": b.responses}
    for turn in a.judged_turns:
        values = {
            "id": f"{id}-{turn}" if several else id,
            **{name: turns[:turn] if turn > 1 else turns[0] for name, turns in texts.items()},
            **{
                f"model_{side}": answer.model
                for side, answer in (("a", a), ("b", b))
                if answer.model
            },
            **({"group": id} if several else {}),
        }
        yield values | {
            name: _at_turn(value, turn - a.judged_turns[0]) if name == "reference" else value
            for name, value in others.items()
            if name not in values
        }


def _at_turn(references: Any, index: int) -> Any:
    if not isinstance(references, list):
        return references
    return references[index] if index < len(references) else None
