"""FastChat's and Arena-Hard's judgment files, read as recorded reviews."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from itertools import combinations
from pathlib import Path
from typing import Any

from widedeep.data.fastchat.bench import Match, categories_beside, named_rows, question_id
from widedeep.data.labels import known_label
from widedeep.data.sampling import sample
from widedeep.data.sets.reading import recorded_review
from widedeep.data.tables import DataTable, Row, as_text, read_table
from widedeep.data.tables.table import is_blank, members, quoted
from widedeep.errors import InputError, require
from widedeep.records import (
    ALONE,
    HIGHEST_SCORE,
    LOWEST_SCORE,
    ORDERS,
    Outcome,
    Pair,
    Review,
    Usage,
    outcome_of,
)

WINNERS: dict[str, Outcome | None] = {"model_1": "a", "model_2": "b", "tie": "tie", "error": None}
NO_SCORE = -1

_PAIR_FIELDS = ("question_id", "model_1", "model_2", "g1_winner", "g2_winner")
_SINGLE_FIELDS = ("question_id", "model", "score")
_SECOND_LEADS = "model_2 first"
_OPTIONAL = ("judge", "turn", "category", "judgment", "g1_judgment", "g2_judgment", _SECOND_LEADS)

log = logging.getLogger(__name__)

Content = tuple[list[Pair], list[Review]]


def is_pair_judgments(path: Path) -> bool:
    """Told from the first line. Its two games would otherwise pass for two judges' votes."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(re.search(rb'"(g1_winner|games)"\s*:', stream.readline()))


def read_judgments(path: str | Path, questions: str | None = None) -> Content:
    """A pair for each match, or each graded answer alone. The files hold no responses' texts."""
    table = read_table(path, (*_PAIR_FIELDS, *_SINGLE_FIELDS))
    rows = _latest_rows(_from_arena_hard(table) if table.find("games") else table)
    categories = categories_beside(Path(path).expanduser(), questions)
    pairs: dict[Match, Pair] = {}
    reviews: list[Review] = []
    for (match, judge), row in rows.items():
        category = categories.get(str(match.question)) or row.text("category").strip() or None
        pair = pairs.setdefault(match, match.pair(category))
        reviews += (_rating if "score" in row.values else _votes)(pair.id, judge, row)
    return list(pairs.values()), reviews


def compared(content: Content) -> Content:
    """With ratings turned into comparisons: on each question, every model against every other."""
    graded = {pair.id: pair for pair in content[0] if pair.extra.get(ALONE)}
    if not graded:
        return content
    tables = defaultdict(list)
    for review in content[1]:
        pair = graded[review.pair_id]
        if review.scores:
            place = (pair.extra["question_id"], pair.extra["turn"], pair.source, review.judge)
            tables[place].append((str(pair.model_a), review.scores[0]))
    pairs, reviews = {}, []
    for (question, turn, category, judge), ratings in tables.items():
        for (first, a), (second, b) in combinations(sorted(ratings), 2):
            pair = Match(question, turn, first, second).pair(category)
            pairs[pair.id] = pair
            review = recorded_review(pair.id, judge, outcome_of(a - b))
            reviews.append(replace(review, scores=(a, b), usage=Usage.unknown(calls=2)))
    return list(pairs.values()), reviews


@dataclass(frozen=True)
class Judgments:
    """The data source `data=judgments`."""

    name: str = "judgments"
    path: str | None = field(default=None, compare=False)
    questions: str | None = field(default=None, compare=False)
    compare: bool = False
    limit: int | None = None
    seed: int = 0

    is_recorded = True

    def load(self) -> list[Pair]:
        return sample(self._content[0], self.limit, self.seed)

    def recorded_reviews(self) -> list[Review]:
        return self._content[1]

    def content_hash(self) -> str:
        return sha256(ascii(self.recorded_reviews()).encode()).hexdigest()

    @cached_property
    def _content(self) -> Content:
        require(self.path, "Name the judgment file, as in data.path=gpt-4_pair.jsonl.")
        content = read_judgments(str(self.path), self.questions)
        return compared(content) if self.compare else content


def _from_arena_hard(table: DataTable) -> DataTable:
    """Its rows in FastChat's terms. A is the baseline in game 1, and the model in game 2."""
    rows = []
    for row in table.rows:
        games = list(members(row.get("games")).values())
        require(len(games) in (1, 2), f"{row.place}: games must list one or two games.")
        values = {
            **row.values,
            "question_id": row.values.get("question_id", row.get("uid")),
            "model_1": row.get("model"),
            "model_2": row.get("baseline") or "baseline",
            _SECOND_LEADS: True,
        }
        for index, (a, b) in enumerate([("model_2", "model_1"), ("model_1", "model_2")]):
            game, score = f"games.{index}", row.get(f"games.{index}.score")
            winners = {"a": a, "b": b, "tie": "tie", None: "error"}
            values[f"g{index + 1}_winner"] = winners[known_label(score)]
            values[f"g{index + 1}_judgment"] = row.get(f"{game}.judgment.answer") or row.get(
                f"{game}.judgment"
            )
        rows.append(replace(row, values=values))
    return replace(table, rows=rows)


def _latest_rows(table: DataTable) -> dict[tuple[Match, str], Row]:
    """FastChat appends when it is run again, so a match may have several rows."""
    is_single = bool(table.find("model", "score")) and not table.find("model_1")
    rows = named_rows(table, "judgment", _SINGLE_FIELDS if is_single else _PAIR_FIELDS, _OPTIONAL)
    require(rows, f"{table.name} has no judgments.")
    latest = {}
    for row in rows:
        sides = ("model", "model") if is_single else ("model_1", "model_2")
        first, second = (row.text(side).strip() for side in sides)
        require(first and second, f"{row.place}: a model's name is missing.")
        require(is_single or first != second, f"{row.place}: {quoted(first)} meets itself.")
        match = Match(str(question_id(row)), _turn(row), first, second)
        latest[match, _judge(row.get("judge"))] = row
    if repeats := len(rows) - len(latest):
        log.warning("%s: repeated judgments: %d. The last of each counts.", table.name, repeats)
    return latest


def _votes(pair_id: str, judge: str, row: Row) -> Iterator[Review]:
    """Both games name the winning model, not its position."""
    orders = ORDERS[::-1] if row.get(_SECOND_LEADS) else ORDERS
    for game, order in zip(("g1", "g2"), orders, strict=True):
        winner = row.text(f"{game}_winner").strip()
        require(
            winner in WINNERS,
            f"{row.place}: {game}_winner is {quoted(winner)}, not one of {', '.join(WINNERS)}.",
        )
        review = recorded_review(pair_id, judge, WINNERS[winner], row.text(f"{game}_judgment"))
        yield replace(review, order=order)


def _rating(pair_id: str, judge: str, row: Row) -> Iterator[Review]:
    """FastChat keeps any number that it finds. One that is off the scale is a failure here."""
    score = _number(row, "score", NO_SCORE)
    rated = LOWEST_SCORE <= score <= HIGHEST_SCORE
    review = recorded_review(pair_id, judge, "tie" if rated else None, row.text("judgment"))
    yield replace(review, scores=(score, score)) if rated else review


def _turn(row: Row) -> int:
    turn = _number(row, "turn", 1)
    require(turn >= 1 and turn.is_integer(), f"{row.place}: turn must be 1, 2 and so on.")
    return int(turn)


def _number(row: Row, name: str, missing: float) -> float:
    try:
        return float(missing if is_blank(row.get(name)) else row.text(name))
    except ValueError:
        raise InputError(f"{row.place}: {name} is {quoted(row.get(name))}, no number.") from None


def _judge(cell: Any) -> str:
    """The model of FastChat's [model, prompt]."""
    return as_text(cell[0] if isinstance(cell, list) and cell else cell).strip() or "judge"
