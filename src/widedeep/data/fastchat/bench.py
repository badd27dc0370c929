"""FastChat's question and answer files, and the data source `data=fastchat` that reads them."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations, repeat
from pathlib import Path
from typing import Any, NamedTuple

from widedeep.data.fetching import all_pins, fetch
from widedeep.data.sampling import sample
from widedeep.data.tables import DataTable, Row, as_text, read_table
from widedeep.data.tables.table import is_blank, listed, quoted
from widedeep.data.user.messages import FAILED_CALL, without_reasoning
from widedeep.errors import InputError, require, suggest
from widedeep.intake import Intake, LeftOut
from widedeep.records import ALONE, SET_REFERENCE, TEXTS_MISSING, Pair, Turn

Answers = dict[str, tuple[str, ...]]
"""A model's reply at each turn, by `Question.key`."""

QUESTION_FILE = "question.jsonl"
_USUAL_REFERENCES = "gpt-4.jsonl"
_JUDGED_WITHOUT_REFERENCE = ("writing", "roleplay", "extraction", "stem", "humanities")

log = logging.getLogger(__name__)


class Question(NamedTuple):
    id: int | str
    """As the file has it, because FastChat tells 81 from "81"."""
    category: str | None
    turns: tuple[str, ...]
    reference: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return str(self.id)


class Match(NamedTuple):
    """Two models at one turn of a question. A model that is graded alone meets itself."""

    question: int | str
    turn: int
    first: str
    second: str

    def pair(self, category: str | None, turns: Sequence[Turn] = ()) -> Pair:
        """`turns` holds the texts up to this turn, if they are known."""
        question, turn, first, second = self
        *history, last = turns or [Turn("", "", "")]
        return Pair(
            *last,
            id=f"{question}-{turn}-{first}" + ("" if first == second else f"-vs-{second}"),
            group=str(question),
            source=category,
            model_a=first,
            model_b=second,
            history=tuple(history),
            extra={"question_id": question, "turn": turn}
            | ({} if turns else {TEXTS_MISSING: True})
            | ({ALONE: True} if first == second else {}),
        )


def read_questions(path: Path) -> list[Question]:
    rows = read_rows(path, "question", ("question_id", "turns"), ("category", "reference"))
    require(rows, f"{path} has no questions.")
    questions: dict[str, Question] = {}
    for row in rows:
        turns = _texts(row.get("turns"), row, "turns")
        require(turns and not any(map(is_blank, turns)), f"{row.place}: a turn has no text.")
        reference = _texts(row.get("reference") or [], row, "reference")
        category = row.text("category").strip() or None
        question = Question(question_id(row), category, turns, reference)
        require(
            questions.setdefault(question.key, question) is question,
            f"{row.place}: the question_id {quoted(question.id)} appears twice.",
        )
    return list(questions.values())


def categories_beside(judgments: Path, questions: str | None) -> dict[str, str | None]:
    """From the question file, which FastChat keeps beside the folder of judgments."""
    folder = judgments.absolute().parent
    beside = folder.parent / QUESTION_FILE
    if not questions and not (folder.name == "model_judgment" and beside.is_file()):
        return {}
    return {q.key: q.category for q in read_questions(Path(questions or beside).expanduser())}


def read_answers(path: Path) -> Answers:
    """The first choice of each question's last row, up to any turn whose call failed."""
    answers: Answers = {}
    for row in answer_rows(path):
        match row.get("choices"):
            case [{"turns": turns}, *_]:
                replies = (*_texts(turns, row, "turns", missing=FAILED_CALL), FAILED_CALL)
                answers[str(question_id(row))] = replies[: replies.index(FAILED_CALL)]
            case _:
                raise InputError(f'{row.place}: choices must be like [{{"turns": ["..."]}}].')
    return answers


def answer_rows(path: Path) -> list[Row]:
    return read_rows(path, "answer", ("question_id", "choices"), ("llm",))


def read_rows(
    path: Path, kind: str, needed: Sequence[str], optional: Sequence[str] = ()
) -> list[Row]:
    """The file's rows, with these fields under exactly these names."""
    if path.is_file() and not path.read_bytes().strip():
        return []
    return named_rows(read_table(path, [*needed, *optional]), kind, needed, optional)


def named_rows(
    table: DataTable, kind: str, needed: Sequence[str], optional: Sequence[str]
) -> list[Row]:
    columns = {name: table.find(name) for name in (*needed, *optional)}
    missing = [name for name in needed if not columns[name]]
    require(
        not missing or not table.rows,
        f"{table.name} is no FastChat {kind} file: it lacks {' and '.join(missing)}. "
        f"It has {listed(table.columns)}.",
    )
    return [
        Row(row.number, row.place, {name: row.get(column) for name, column in columns.items()})
        for row in table.rows
    ]


def question_id(row: Row) -> int | str:
    value = row.get("question_id")
    require(not is_blank(value), f"{row.place}: the question_id is missing.")
    # pandas turns whole numbers into floats.
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return as_text(value).strip()


def json_lines(rows: Iterable[dict[str, Any]]) -> Iterable[str]:
    """In ASCII, because FastChat opens its files in the system's encoding."""
    return (json.dumps(row) + "\n" for row in rows)


def _texts(value: Any, row: Row, name: str, missing: str = "") -> tuple[str, ...]:
    require(
        isinstance(value, list) and not any(isinstance(text, list | dict) for text in value),
        f'{row.place}: {name} must be a list of texts, one for each turn, like ["..."].',
    )
    return tuple(missing if text is None else as_text(text) for text in value)


@dataclass(frozen=True)
class Bench:
    name: str = "fastchat"
    path: str = field(default="data/mt_bench", compare=False)
    questions: str | None = field(default=None, compare=False)
    answers: str | None = field(default=None, compare=False)
    references: str | None = field(default=None, compare=False)
    models: Sequence[str] | str | None = None
    baseline: str | None = None
    alone: bool = False
    limit: int | None = None
    """Counts questions, so that every model is judged on the same ones."""
    seed: int = 0
    keep_reasoning: bool = False

    def __post_init__(self) -> None:
        require(self.limit is None or self.limit >= 1, "limit must be at least 1, or null.")
        require(self.models is None or self.models, "models must name a model, or be null.")
        require(not (self.alone and self.baseline), "alone=true takes no baseline.")

    def load(self) -> Intake[Pair]:
        questions = self.chosen_questions()
        answers = {model: self._answers(file) for model, file in self._answer_files().items()}
        references = self._references()
        turns = [
            pair
            for question in questions
            for match in self._matches(list(answers))
            for pair in _pairs(question, match, answers, references.get(question.key, ()))
        ]
        pairs = Intake(
            (pair for pair in turns if FAILED_CALL not in pair.responses),
            (LeftOut(pair, "no_answer") for pair in turns if FAILED_CALL in pair.responses),
        )
        require(
            pairs,
            f"The answers in {self.answer_folder} share no question_id with each other and with "
            f"{self._question_file}.",
        )
        for model, given in answers.items():
            if lacking := [q.id for q in questions if len(given.get(q.key, ())) < len(q.turns)]:
                log.warning(
                    "%s lacks an answer to %d of %d questions (%s). Those turns are left out.",
                    *(model, len(lacking), len(questions), listed(lacking, most=5)),
                )
        return pairs

    def chosen_questions(self) -> list[Question]:
        questions = {q.key: q for q in read_questions(self._question_file)}
        stubs = [Pair("", "", "", id=key, source=q.category) for key, q in questions.items()]
        return [questions[stub.id] for stub in sample(stubs, self.limit, self.seed)]

    @property
    def answer_folder(self) -> Path:
        return Path(self.answers).expanduser() if self.answers else self._folder / "model_answer"

    @property
    def _folder(self) -> Path:
        folder = Path(self.path).expanduser()
        require(
            not folder.is_file(),
            f"data.path must be a folder, and {folder} is a file. Name a question file with "
            "data.questions, or read judgments with judge=judgments.",
        )
        return folder

    @cached_property
    def _own_questions(self) -> Path | None:
        if self.questions:
            return Path(self.questions).expanduser()
        if (self._folder / QUESTION_FILE).exists():
            return self._folder / QUESTION_FILE
        others = sorted(file.name for file in self._folder.glob("*.jsonl"))
        require(
            not others,
            f"{self._folder} has {listed(others)}, but no {QUESTION_FILE}. Set data.questions.",
        )
        log.info("%s has no %s, so the questions are MT-Bench's own.", self._folder, QUESTION_FILE)
        return None

    @cached_property
    def _question_file(self) -> Path:
        return self._own_questions or _public(QUESTION_FILE)

    def _answers(self, file: Path) -> Answers:
        whole = read_answers(file)
        cut = {key: tuple(map(without_reasoning, turns)) for key, turns in whole.items()}
        if self.keep_reasoning or cut == whole:
            return whole
        log.warning("%s: opening reasoning is left out. data.keep_reasoning=true keeps it.", file)
        return cut

    def _references(self) -> Answers:
        if self.references:
            return read_answers(Path(self.references).expanduser())
        files = sorted((self._folder / "reference_answer").glob("*.jsonl"))
        files = [file for file in files if file.name == _USUAL_REFERENCES] or files
        require(len(files) < 2, f"Choose among {listed(map(str, files))} with data.references.")
        if not files and not self._own_questions:
            files = [_public(f"reference_answer/{_USUAL_REFERENCES}")]
        return read_answers(files[0]) if files else {}

    def _answer_files(self) -> dict[str, Path]:
        """By model, which is the file's name."""
        folder = self.answer_folder
        files = [folder] if folder.is_file() else sorted(folder.glob("[!.]*.jsonl"))
        require(
            files,
            f"{folder} has no answer file (MODEL.jsonl). Write one with `widedeep answer`, or "
            "set data.path or data.answers.",
        )
        file_of = {file.stem: file for file in files}
        models = [self.models] if isinstance(self.models, str) else self.models or file_of
        wanted = [*models, *([self.baseline] if self.baseline else [])]
        for model in wanted:
            require(model in file_of, f"{folder} has no {model}.jsonl. {suggest(model, file_of)}")
        return {model: file_of[model] for model in wanted}

    def _matches(self, models: list[str]) -> list[tuple[str, str]]:
        if self.baseline:
            require(len(models) > 1, f"There is no model to compare with {self.baseline}.")
            return [(model, self.baseline) for model in models if model != self.baseline]
        if self.alone or len(models) == 1:
            return [(model, model) for model in models]
        return list(combinations(models, 2))


def turn_of(pair: Pair) -> int:
    turn = pair.extra.get("turn")
    return turn if type(turn) is int else len(pair.history) + 1


def _pairs(
    question: Question, models: Sequence[str], answers: dict[str, Answers], reference: Sequence[str]
) -> Iterator[Pair]:
    """One for each turn. An answer that is lacking is a failed call."""
    replies = (chain(answers[model].get(question.key, ()), repeat(FAILED_CALL)) for model in models)
    turns = list(map(Turn, question.turns, *replies))
    references = dict(enumerate(reference or question.reference, 1))
    is_unused = question.category in _JUDGED_WITHOUT_REFERENCE
    for number in range(1, len(turns) + 1):
        pair = Match(question.id, number, *models).pair(question.category, turns[:number])
        if text := references.get(number):
            extra = {**pair.extra, SET_REFERENCE: True} if is_unused else pair.extra
            pair = replace(pair, reference=text, extra=extra)
        yield pair


def _public(name: str) -> Path:
    pin = next(pin for pin in all_pins() if pin.path == f"mtbench/{name}")
    fetch([pin])
    return pin.file
