"""Which column of a user's table plays which role. Every reader of tables asks here."""

import logging
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from widedeep.data.tables.table import (
    DataTable,
    Row,
    is_blank,
    listed,
    normalise_header,
    quoted,
    unpacked,
)
from widedeep.data.user.column_names import (
    ARGILLA_VOTES,
    BEST,
    GRADES,
    MARKS_OF_THE_BETTER,
    NAMES,
    NOT_BY_PEOPLE,
    ROLES,
    VOTE_COLUMN,
)
from widedeep.data.user.messages import USER, is_chat, messages_in
from widedeep.errors import InputError, require, suggest

_SIDES = (("chosen", "rejected"), ("response_a", "response_b"), ("response",))
_DETAILS = ("context", "history", "id", "group", "turn", "task", "source", "reference")
_MAY_BE_SEVERAL = {"question", "context", "responses", "votes", "criteria", "ranks", "scores"}
_MUST_BE_CLEAR = {"question", "label", "responses", *(role for roles in _SIDES for role in roles)}
_PLAIN = re.compile(r"[^\W\d][\w./-]*|-?(0|[1-9]\d*)")
_KEYWORDS = {"null", "true", "false", "inf", "nan"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """How a table is read: the columns of each role that it has."""

    roles: Mapping[str, tuple[str, ...]]
    keep_reasoning: bool = False

    def one(self, role: str) -> str | None:
        return columns[0] if (columns := self.all(role)) else None

    def all(self, role: str) -> tuple[str, ...]:
        return self.roles.get(role, ())

    def text(self, row: Row, role: str) -> str:
        return row.text(self.one(role)).strip()

    @property
    def chosen_first(self) -> bool:
        return "chosen" in self.roles

    @property
    def is_pair(self) -> bool:
        return "response" not in self.roles

    @cached_property
    def sides(self) -> tuple[str, ...]:
        """The column of each response."""
        roles = next((roles for roles in _SIDES if self.roles.keys() >= set(roles)), ())
        return tuple(column for role in roles for column in self.roles[role])

    def of(self, row: Row) -> "Layout":
        """Without the last of several responses, if this row has fewer than others."""
        sides = list(self.sides)
        while len(sides) > 2 and is_blank(row.get(sides[-1])):
            sides.pop()
        return self if self.is_pair else replace(self, roles={**self.roles, "response": (*sides,)})

    @cached_property
    def used(self) -> set[str]:
        return {column for columns in self.roles.values() for column in columns}

    def unused(self, table: DataTable) -> list[str]:
        """The other columns. Of one that is read in part, the other fields."""
        opened = {column.partition(".")[0] for column in self.used} - self.used
        parts = (table.inside(name) if name in opened else [name] for name in table.columns)
        return [column for columns in parts for column in columns if column not in self.used]


class Columns:
    """Gives out each column once: to the role that the user named, else by its name.

    Where several could have a role that matters, it asks, unless `first_will_do`.
    """

    def __init__(
        self, table: DataTable, settings: Mapping[str, Any], first_will_do: bool = False
    ) -> None:
        self._table, self._first_will_do = table, first_will_do
        self._settings = {role: value for role, value in settings.items() if value is not None}
        given = self.given(*self._settings)
        self.opened = {path.partition(".")[0] for path in given - set(table.columns)}
        """The columns of which the user named a field."""
        self._taken = given | self.opened
        self._nested: dict[str, str] = {}
        self._roles: dict[str, tuple[str, ...]] = {}

    def layout(self) -> Layout:
        return Layout({role: self._roles[role] for role in NAMES if self._roles.get(role)})

    def is_set(self, role: str) -> bool:
        return role in self._settings

    def has(self, role: str) -> bool:
        return bool(self._set_columns(role) if self.is_set(role) else self.all_named(role))

    def given(self, *roles: str) -> set[str]:
        """The columns of this table that the user named for these roles."""
        names = (name for role in roles for name in given_names(self._settings.get(role)))
        return set(filter(None, map(self._table.find, names)))

    def all_named(self, role: str, names: Iterable[str] | None = None) -> list[str]:
        """The columns that are still free and have one of the role's names, or of these."""
        matches = (
            self._table.find(name) or self._nested.get(normalise_header(name))
            for name in (NAMES[role] if names is None else names)
        )
        return [column for column in dict.fromkeys(matches) if column and column not in self._taken]

    def take(self, role: str, names: Iterable[str] | None = None) -> tuple[str, ...]:
        if self.is_set(role):
            return self.assign(role, self._set_columns(role))
        candidates = self.all_named(role, names)
        spellings = [normalise_header(column.rpartition(".")[2]) for column in candidates]
        if role == "context" or spellings in (["instruction", "input"], ["指令", "输入"]):
            return self.assign(role, candidates)
        unclear = len(candidates) > 1 and spellings[0] != normalise_header(role)
        if unclear and role in _MUST_BE_CLEAR and not self._first_will_do:
            raise InputError(
                f"{self._table.name}: each of {listed(candidates)} could be the {role}. "
                f"Say which, as in {setting(f'columns.{role}', candidates[0])}"
            )
        return self.assign(role, candidates[:1])

    def assign(self, role: str, columns: Iterable[str]) -> tuple[str, ...]:
        self._roles[role] = tuple(columns)
        self._taken.update(self._roles[role])
        return self._roles[role]

    def take_question(self) -> tuple[str, ...]:
        """A column by that name, or else one of messages that end with the user's."""
        names = (*NAMES["messages"], "context", *NAMES["history"])
        chats = (c for c in self.all_named("question", names) if self._awaits_an_answer(c))
        return self.take("question") or self.take("question", chats)

    def take_details(self) -> None:
        """The roles beside the responses and the label."""
        self.take_question()
        is_pair = self.layout().is_pair
        if self.is_set("system") or not is_pair:
            self.take("system")
        for role in _DETAILS:
            self.take(role)
        for role, side in (("model_a", "chosen"), ("model_b", "rejected")) if is_pair else ():
            self.take(role, [f"{side}_model", f"model_{side}"] if side in self._roles else None)

    def take_labels(self) -> None:
        names = [*NAMES["label"], *BEST] if len(self.layout().sides) > 2 else None
        if len(self.layout().sides) == 1:
            self.take("criteria")
            names = list(GRADES)
        if names and self._table.find("verdict_status", "confidence"):  # A judge gave them.
            names = [name for name in names if name not in ("score", "best")]
        label, votes = self.take("label", names), self.take("votes")
        self.take("annotator")
        numbered = (c for c in self._table.columns if VOTE_COLUMN.fullmatch(normalise_header(c)))
        if not votes and not self.is_set("votes"):
            votes = self.assign("votes", self.all_named("votes", numbered))
        if label or self.is_set("label"):
            return
        if len(flags := self.all_named("winner")) == len(NAMES["winner"]):
            self.assign("winner", flags)
        paths = {*self._table.columns, *self._nested.values()}
        answers = [path for path in paths if ARGILLA_VOTES.fullmatch(path)]
        if len(answers) == 1 and not votes:
            self.take("votes", answers)

    def take_listed(self) -> None:
        """Responses that stand in one list, or in a list of columns."""
        first, *others = sides = self.take("responses")
        if others:
            self.assign("responses", ())
        self._assign_sides(sides if others else self._table.inside(first) or [first] * 2)

    def take_numbered(self) -> None:
        """After response_1 and response_2, any further columns that are named like them."""
        stem = normalise_header(self._roles["response_a"][0]).removesuffix("1")
        matches = [
            (int(match[1]), column)
            for column in (*self._table.columns, *self._nested.values())
            if (match := re.fullmatch(re.escape(stem) + r"(\d+)", normalise_header(column)))
        ]
        if len(numbered := dict(sorted(matches))) > 2:
            require(
                list(numbered) == list(range(1, len(numbered) + 1)),
                f"{self._table.name}: responses count from 1 without a gap, unlike "
                f"{listed(numbered.values())}. Or list them: 'data.columns.responses=[A,B,C]'",
            )
            self._assign_sides(list(numbered.values()))

    def take_alone(self) -> tuple[str, ...]:
        """One response: a column by that name, or else one of messages that end with it."""
        chats = (c for c in self.all_named("messages") if not self._awaits_an_answer(c))
        return self.take("response") or self.take("response", chats)

    def _assign_sides(self, sides: Sequence[str]) -> None:
        pair = sides if len(sides) == 2 else ()
        self.assign("response_a", pair[:1])
        self.assign("response_b", pair[1:])
        self.assign("response", () if pair else sides)

    def take_from_responses(self) -> None:
        """What the responses bring along if they are objects, or what is listed beside them."""
        in_a_list = bool(self._roles.get("responses"))
        sides = self.layout().sides
        count = len(sides)
        if not all(isinstance(self._first(side), dict) for side in sides):
            sides = ()

        def fields(*names: str) -> list[str]:
            paths = ([f"{side}.{name}" for side in sides] for name in names)
            return next((columns for columns in paths if any(map(self._table.find, columns))), [])

        models = fields(*NAMES["model"]) or (self._table.inside("models") if in_a_list else [])
        if count != 2:
            names = [f"model_{number + 1}" for number in range(count)] if count > 1 else None
            self.assign("model", models or self.all_named("model", names)[:count])
        for role, column in zip(("model_a", "model_b"), models, strict=False):
            if count == 2 and not self._roles[role] and not self.is_set(role):
                self.assign(role, [column])
        if (
            any(self._roles.get(role) for role in ("chosen", "label", "votes", "winner"))
            or count == 1
        ):
            return
        for role, flags in (("ranks", ()), ("scores", MARKS_OF_THE_BETTER)):
            if in_a_list or self.is_set(role):
                self.take(role)
            if not self._roles.get(role) and not self.is_set(role):
                self.assign(role, fields(*NAMES[role], *flags))
            if self._roles[role]:
                return

    def look_inside(self) -> None:
        """Also recognise the fields of objects, where annotation tools keep a row's texts."""
        for column in self._table.columns:
            is_object = isinstance(unpacked(self._first(column)), dict)
            for path in self._table.inside(column) if is_object else [column]:
                *outer, name = path.split(".")
                if outer and outer[0] not in NOT_BY_PEOPLE:
                    self._nested.setdefault(normalise_header(name), path)
                if is_object and (name in NAMES["question"] or column in NAMES["responses"]):
                    self._taken.add(column)  # As a whole, it is no question and no list.

    def _first(self, column: str) -> Any:
        return next(self._table.cells(column), None)

    def _awaits_an_answer(self, column: str) -> bool:
        cell = unpacked(self._first(column))
        try:
            return is_chat(cell) and messages_in(cell, USER)[-1].speaker == USER
        except InputError:
            return False

    def _set_columns(self, role: str) -> tuple[str, ...]:
        names = given_names(self._settings[role])
        for name in names:
            require(
                self._table.find(name),
                f"{self._table.name} has no column {name!r} (data.columns.{role}). "
                f"Its columns are {listed(self._table.columns)}.",
            )
        return tuple(filter(None, map(self._table.find, names)))


def recognise(table: DataTable, settings: Mapping[str, Any]) -> Layout:
    """The layout of a table with one response in each row, two, or more."""
    columns = Columns(table, settings)
    if columns.opened or not any(all(map(columns.has, roles)) for roles in _SIDES[:2]):
        columns.look_inside()
    sides = _sides(columns)
    absent = [role for role in sides if not columns.has(role)]
    if columns.given("responses") or (
        len(absent) == 2 and columns.has("responses") and not columns.given("response")
    ):
        columns.take_listed()
    elif not absent and not columns.given("response"):
        require(
            len(set(map(columns.take, sides))) == 2,
            f"{table.name}: both responses are set to the same column. Check data.columns.",
        )
        if "response_a" in sides and not any(map(columns.is_set, sides)):
            columns.take_numbered()
    elif (len(absent) == 1 and not columns.given("response")) or not columns.take_alone():
        raise _no_responses(table, columns, absent)
    columns.take_details()
    if not columns.layout().chosen_first:
        columns.take_labels()
    columns.take_from_responses()
    return columns.layout()


def given_names(value: Any) -> list[str]:
    """The names in one of the `data.columns` settings."""
    if value is None or value is False:
        return []
    return [str(name) for name in (value if isinstance(value, list | tuple) else [value])]


def check_settings(settings: Mapping[str, Any]) -> None:
    for role, value in settings.items():
        require(role in ROLES, f"data.columns.{role} is not a role. {suggest(str(role), ROLES)}")
        require(
            role in _MAY_BE_SEVERAL or len(given_names(value)) <= 1,
            f"data.columns.{role} takes one column."
            + (" For several people's labels, use data.columns.votes." if role == "label" else ""),
        )


def warn_about_counts(table: DataTable) -> None:
    if column := table.find("count", "weight"):
        logger.warning("%s: %s is not used, so each row counts once.", table.name, quoted(column))


def missing(table: DataTable, *roles: str) -> InputError:
    advice = " ".join(f"data.columns.{role}=NAME" for role in roles)
    return InputError(
        f"{table.name} has no column that is known as {' or '.join(roles)}. "
        f"Its columns are {listed(table.columns)}. Say which to use with {advice}"
    )


def setting(key: str, value: str) -> str:
    """A setting, written so that it can be pasted from a message into a shell."""
    if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return f"data.{key}={value}"
    # One pair of quotes is for the shell and one for Hydra.
    text = "".join(character if character.isprintable() else " " for character in value)
    escaped = text.replace('"', '\\"').replace("${", "\\${")
    return f"data.{key}=" + shlex.quote(f'"{escaped}"')


def _sides(columns: Columns) -> tuple[str, ...]:
    """Two responses in no order of merit, or the chosen and the rejected one."""
    ranked, plain = _SIDES[:2]
    named = [roles for roles in (plain, ranked) if any(map(columns.is_set, roles))]
    require(
        len(named) < 2,
        "Set data.columns.response_a and response_b, or chosen and rejected, but not both kinds.",
    )
    return max(named or (plain, ranked), key=lambda roles: sum(map(columns.has, roles)))


def _no_responses(table: DataTable, columns: Columns, absent: list[str]) -> InputError:
    hint = " (or for one response, data.columns.response=NAME)" if len(absent) == 2 else ""
    if columns.has("model_a") and columns.has("label") and not columns.has("question"):
        hint = " (if it holds votes without texts, `widedeep rank` can use it)"
    return InputError(f"{missing(table, *absent)}{hint}")
