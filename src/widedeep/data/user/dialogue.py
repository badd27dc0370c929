"""A row's context, history, question and responses, put together as conversations."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from widedeep.data.sets.reading import paragraphs
from widedeep.data.tables.table import Row, is_blank, normalise_header, quoted
from widedeep.data.user.columns import Layout
from widedeep.data.user.messages import (
    ASSISTANT,
    FAILED_CALL,
    MEDIA,
    SYSTEM,
    USER,
    Utterance,
    chat_in,
    history_in,
    is_chat,
    messages_in,
    transcript_in,
    turns_in,
    without_reasoning,
    words_in,
)
from widedeep.errors import InputError, require

T = TypeVar("T")
Conversation = list[Utterance]

_MESSAGE_COLUMNS = re.compile("conversation|messages|chosen|rejected|(non|dis)?preferred")


def conversations(
    row: Row, layout: Layout, asked: tuple[Row, Layout] | None = None
) -> list[Conversation]:
    """One for each response. `asked` is where the question stands, if in a row of another file."""
    source = asked or (row, layout)
    questions = listed_questions(*source)
    answers = [_read(row, column, turns_in) for column in layout.sides] if questions else []
    if questions and all(answers):
        sides = [_alternating(questions, turns, row) for turns in answers]
    else:
        prompt, alone = _prompt(*source), not source[1].all("question")
        sides = [_answering(prompt, _side(row, column, alone)) for column in layout.sides]
    history = _history(*source)
    sides = [history[: _overlap(history, side)] + side for side in sides]
    require(
        not any(message.speaker == MEDIA for side in sides for message in side),
        f"{row.place}: a message holds something other than text, such as an image.",
    )
    return sides if layout.keep_reasoning else [list(map(_as_shown, side)) for side in sides]


def listed_questions(row: Row, layout: Layout) -> list[str]:
    columns = layout.all("question")
    return _read(row, columns[0], turns_in) if len(columns) == 1 else []


def material(row: Row, layout: Layout, role: str) -> str:
    """The context or the reference, as text. A context of messages is history instead."""
    columns = [c for c in layout.all(role) if role != "context" or not _holds_chat(row, c)]
    return paragraphs(*(_read(row, column, words_in) for column in columns))


def exchanges(conversation: Conversation) -> list[tuple[str, str]]:
    """Each question with its response. A system message goes with the question after it."""
    turns: list[tuple[list[str], list[str]]] = []
    for speaker, text in conversation:
        if not turns or (speaker != ASSISTANT and turns[-1][1]):
            turns.append(([], []))
        asked, answered = turns[-1]
        (answered if speaker == ASSISTANT else asked).append(text)
    return [(paragraphs(*asked), paragraphs(*answered)) for asked, answered in turns]


def asks(conversation: Conversation) -> bool:
    """Whether it starts with a question, and not with the answer to one."""
    return next((m.speaker for m in conversation if m.speaker != SYSTEM), None) == USER


def wording(question: str) -> str:
    """A question as it is compared with another copy, which some tool may have respaced."""
    return " ".join(unicodedata.normalize("NFC", question).split())


def _read(row: Row, column: str, read: Callable[[Any], T]) -> T:
    try:
        return read(row.get(column))
    except InputError as error:
        raise InputError(f"{row.place}, column {quoted(column)}: {error}.") from None


def _holds_chat(row: Row, column: str) -> bool:
    return is_chat(chat_in(row.get(column)))


def _history(row: Row, layout: Layout) -> Conversation:
    columns = [column for column in layout.all("context") if _holds_chat(row, column)]
    columns += [column for column in layout.all("history") if not is_blank(row.get(column))]
    return [message for column in columns for message in _read(row, column, history_in)]


def _prompt(row: Row, layout: Layout) -> Conversation:
    def read(cell: Any) -> Conversation:
        return messages_in(chat_in(cell), USER)

    return [message for column in layout.all("question") for message in _read(row, column, read)]


def _side(row: Row, column: str, alone: bool) -> Conversation:
    """`alone` says that there is no question beside it, so it may well hold its own."""
    cell = row.get(column)
    if alone and isinstance(cell, str) and (transcript := transcript_in(cell)):
        return transcript
    # Elsewhere, text that looks like messages is an answer that happens to be JSON.
    if alone or _MESSAGE_COLUMNS.match(normalise_header(column)):
        cell = chat_in(cell)
    return _read(row, column, lambda _: messages_in(cell, ASSISTANT))


def _alternating(questions: Sequence[str], answers: list[str], row: Row) -> Conversation:
    if FAILED_CALL in answers:
        answers = answers + [FAILED_CALL] * (len(questions) - len(answers))
    require(
        len(questions) == len(answers),
        f"{row.place}: {len(questions)} question(s), but {len(answers)} response(s).",
    )
    turns = zip(questions, answers, strict=True)
    return [message for turn in turns for message in map(Utterance, (USER, ASSISTANT), turn)]


def _answering(prompt: Conversation, side: Conversation) -> Conversation:
    if not asks(side):
        return prompt + side
    # The side brings its own question, so only what the prompt has before that is added.
    start = _overlap(prompt, side)
    repeats_it = start == len(prompt) and bool(prompt) and prompt[-1].speaker == USER
    return side if repeats_it else prompt[:start] + side


def _overlap(earlier: Conversation, later: Conversation) -> int:
    """Where the end of one conversation becomes the start of the other."""
    starts = range(len(earlier) + 1)
    return next(at for at in starts if earlier[at:] == later[: len(earlier) - at])


def _as_shown(message: Utterance) -> Utterance:
    speaker, text = message
    return Utterance(speaker, without_reasoning(text)) if speaker == ASSISTANT else message
