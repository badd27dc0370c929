"""A model's answers to MT-Bench questions, added to its FastChat answer file."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from widedeep.aggregation import Vote
from widedeep.concurrency import each, run_to_end
from widedeep.config.cell import Settings
from widedeep.data.fastchat.bench import Bench, Question, answer_rows, json_lines, read_answers
from widedeep.data.user.messages import without_reasoning
from widedeep.document import Block, Printable, Table
from widedeep.errors import InputError, require
from widedeep.formats import count, dollars
from widedeep.judges.session import Reader, Session, Unreadable
from widedeep.models.budget import Budget
from widedeep.models.client import items_at_once
from widedeep.models.faults import EMPTY_REPLY, TRUNCATED
from widedeep.models.messages import Message, Reply, Request, digest
from widedeep.runs.progress import Progress

TEMPERATURES = {
    "writing": 0.7,
    "roleplay": 0.7,
    "stem": 0.1,
    "humanities": 0.1,
    "extraction": 0.0,
    "math": 0.0,
    "coding": 0.0,
    "reasoning": 0.0,
}
"""MT-Bench's, by category."""
OTHER_TEMPERATURE = 0.7

_UNSAFE_IN_A_FILE_NAME = re.compile(r"[^\w.+-]+|^\.")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answered(Printable):
    file: str
    model: str
    questions: int
    already_answered: int
    added: int
    failed: dict[str, int]
    """Questions without an answer, by reason."""
    truncated_turns: int
    calls: int
    cost_usd: float | None
    spent_usd: float | None

    def blocks(self) -> Iterator[Block]:
        total = self.already_answered + self.added
        rows = [
            ["Answered", f"{total:,} of {self.questions:,} questions ({self.added:,} now)"],
            ["Calls", count(self.calls)],
            ["Cost", f"{dollars(self.cost_usd)} ({dollars(self.spent_usd)} spent now)"],
            ["File", self.file],
        ]
        yield Table(["", ""], rows, self.model)

    def remarks(self) -> Iterator[str]:
        if self.truncated_turns:
            yield f"{self.truncated_turns} turns ended at llm.max_tokens, and are kept so."


def answer(settings: Settings, name: str | None = None) -> Answered:
    """Answer the questions that the model's file lacks. Rows are only ever appended."""
    bench = settings.data
    if not isinstance(bench, Bench):
        raise InputError("widedeep answer reads data=fastchat. Name a file with data.questions.")
    name = _model_name(settings.llm.model, name)
    file, questions = bench.answer_folder / f"{name}.jsonl", bench.chosen_questions()
    waiting = _unanswered(questions, file, settings.llm.model)
    if settings.budget_usd is not None:
        Budget.require_prices(settings.llm)
    file.parent.mkdir(parents=True, exist_ok=True)
    log.info("Asking %s %d of %d questions.", settings.llm.model, len(waiting), len(questions))

    answerer = _Answerer(settings, name, Progress(name, len(waiting), "questions"))
    try:
        run_to_end(answerer.answer_all(waiting))
    finally:
        _append(file, [answerer.rows[q.key] for q in waiting if q.key in answerer.rows])
    meter = answerer.progress.meter
    return Answered(
        file=str(file),
        model=name,
        questions=len(questions),
        already_answered=len(questions) - len(waiting),
        added=len(answerer.rows),
        failed=dict(sorted(answerer.failures.items())),
        truncated_turns=sum(len(row.get("truncated_turns", ())) for row in answerer.rows.values()),
        calls=meter.total().calls,
        cost_usd=meter.total().cost_usd,
        spent_usd=meter.spent_usd,
    )


class _Answerer:
    """One model's way through the questions. A question gets a row only if every turn succeeds."""

    def __init__(self, settings: Settings, name: str, progress: Progress) -> None:
        self.settings, self.name, self.progress = settings, name, progress
        self.rows: dict[str, dict[str, Any]] = {}
        self.failures: Counter[str] = Counter()

    async def answer_all(self, questions: list[Question]) -> None:
        async with self.settings.client() as client:
            session = Session(client, self.progress.meter, Vote().next_wave)
            with self.progress:
                workers = items_at_once([self.settings.llm], len(questions))
                await each(questions, lambda question: self._converse(question, session), workers)

    async def _converse(self, question: Question, session: Session) -> None:
        temperature = TEMPERATURES.get(question.category or "", OTHER_TEMPERATURE)
        messages: tuple[Message, ...] = ()
        truncated = []
        for number, turn in enumerate(question.turns, 1):
            messages += (Message("user", turn),)
            request = Request(messages, temperature, seed=self.settings.seed)
            answer = await session.ask(self.settings.llm, request, _READER)
            if answer.value is None:
                self.failures[answer.status] += 1
                break
            messages += (Message("assistant", answer.value.text),)
            if answer.value.status == TRUNCATED:
                truncated.append(number)
        else:
            self.rows[question.key] = {
                "question_id": question.id,
                "answer_id": digest(repr((self.name, question.id, messages))),
                "model_id": self.name,
                "choices": [{"index": 0, "turns": [reply.content for reply in messages[1::2]]}],
                "llm": self.settings.llm.model,
            } | ({"truncated_turns": truncated} if truncated else {})
        self.progress.advance()


def _read(reply: Reply) -> Reply:
    if not (text := without_reasoning(reply.text.strip())):
        raise Unreadable(TRUNCATED if reply.status == TRUNCATED else EMPTY_REPLY)
    return Reply(text, reply.status)


# An answer that ran into the token limit is still the model's answer, as it is in MT-Bench.
_READER = Reader(_read, lambda guess: Reply(guess.text), accepts_truncated=True)


def _model_name(model: str, given: str | None) -> str:
    if given is None:
        return _UNSAFE_IN_A_FILE_NAME.sub("_", model.rstrip("/").rpartition("/")[2])
    require(
        given and not _UNSAFE_IN_A_FILE_NAME.search(given),
        "--name becomes a file's name, so it takes only letters, digits and . _ + -",
    )
    return given


def _unanswered(questions: list[Question], file: Path, model: str) -> list[Question]:
    require(not file.parent.is_file(), f"data.answers must be a folder, unlike {file.parent}.")
    if not file.exists():
        return questions
    for row in answer_rows(file):
        require(
            row.text("llm") in ("", model),
            f"{row.place} was answered by {row.text('llm')}. Give {model} a file with --name.",
        )
    require(_is_json_lines(file), f"{file} must be JSON Lines in UTF-8 to be added to.")
    answers = read_answers(file)
    return [q for q in questions if len(answers.get(q.key, ())) < len(q.turns)]


def _is_json_lines(file: Path) -> bool:
    try:
        lines = file.read_bytes().decode("utf-8-sig").split("\n")
        return all(isinstance(json.loads(line), dict) for line in lines if line.strip())
    except ValueError:
        return False


def _append(file: Path, rows: list[dict[str, Any]]) -> None:
    if not rows:
        return
    with file.open("a+b") as stream:
        stream.seek(max(0, stream.tell() - 1))
        gap = "" if stream.read() in (b"", b"\n") else "\n"
        stream.write("".join([gap, *json_lines(rows)]).encode())
