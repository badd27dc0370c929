"""What a cell says, whether it is text or has the shape that some API or tool gave it.

A structured cell is read for its words, or refused. As JSON it could show a judge the label.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from widedeep.data.sets.reading import paragraphs
from widedeep.data.tables.table import as_text, listed, normalise_header, quoted, unpacked
from widedeep.errors import InputError, require

USER, ASSISTANT, SYSTEM, MEDIA = "user", "assistant", "system", "media"
FAILED_CALL = "$ERROR$"
"""What FastChat writes in place of a reply that it did not get."""

_CALL, _RESULT = "[Tool call]", "[Tool result]"
_SPEAKERS = {
    **dict.fromkeys(("user", "human", "prompter"), USER),
    **dict.fromkeys(("system", "developer"), SYSTEM),
    **dict.fromkeys(("assistant", "gpt", "bot", "model", "ai"), ASSISTANT),
    **dict.fromkeys(("functioncall", "toolcall", "tooluse", "servertooluse"), _CALL),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "toolresult"), _RESULT),
    **dict.fromkeys(("toolresponse", "functionresponse", "functioncalloutput"), _RESULT),
}
_CONTENT_KEYS = ("content", "text", "value", "parts", "message", "refusal")
_WRAPPER_KEYS = (
    *("messages", "conversation", "conversations", "contents", *_CONTENT_KEYS, "choices", "body"),
    *("response", "output", "completion", "answer", "generation", "question", "prompt"),
)
_PREAMBLE_KEYS = ("system", "systeminstruction", "tools")
_ABOUT_THE_TEXT = re.compile(
    r".*(id|model|name|type|label|scores?|rank|ratings?|reason|metadata|fingerprint|tier)"
    r"|role|status|object|usage|logprobs|meta|source|author|generator|language|lang|preferred"
    r"|reasoning|thought|timestamp|toolchoice"
)
_MEDIA = "image|audio|video|file|document"
_MATERIAL = re.compile(f"context|history|title|code|toolcall|{_MEDIA}")
_TRANSCRIPT_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")
_REASONING = re.compile(
    r"""\s*<(think|thinking|thought|reasoning|seed:think)>(.*?</\1>|(?!(?-i:[ ][a-z])).*)
    | \s*\[THINK\].*?(\[/THINK\]|\Z) | \s*◁think▷.*?(◁/think▷|\Z)
    | \s*analysis.*?assistantfinal
    | \s*(<\|start\|>assistant)?<\|channel\|>analysis.*?(<\|channel\|>final<\|message\|>|\Z)
    | ((?!<think>).)*?(\n</think>|</think>(?=\n))  # The chat template opened this block.
    """,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_MAY_HOLD_REASONING = re.compile(r"\s*([<\[◁]|analysis)")


class Utterance(NamedTuple):
    speaker: str
    text: str


def is_chat(cell: Any) -> bool:
    """Whether a cell holds messages with roles."""
    if not isinstance(cell, list | dict):
        return False
    if isinstance(cell, dict) and "messages" in cell:
        return is_chat(cell["messages"])
    roles = map(_role, cell if isinstance(cell, list) else [cell])
    return any(role in (USER, ASSISTANT, SYSTEM) for role in roles)


def chat_in(cell: Any) -> Any:
    """The cell, unpacked if it is a chat that a CSV file holds as text."""
    chat = unpacked(cell)
    return chat if is_chat(chat) and (isinstance(chat, list) or "messages" in chat) else cell


def messages_in(cell: Any, speaker: str) -> list[Utterance]:
    """The cell's messages. Words without a role of their own are the speaker's."""
    return list(_messages(cell, speaker)) or [Utterance(speaker, "")]


def turns_in(cell: Any) -> list[str]:
    """Empty unless the cell lists a text for each turn, as in Arena's and FastChat's files."""
    match unpacked(cell):
        case [{"turns": [*turns]}, *_]:
            return turns_in([FAILED_CALL if turn is None else turn for turn in turns])
        case [*turns] if all(isinstance(turn, str | None) for turn in turns):
            return list(map(as_text, turns))
        case [*turns] if all(_fields(turn).get("content") is not None for turn in turns):
            return [] if is_chat(turns) else [words_in(turn["content"]) for turn in turns]
    return []


def transcript_in(text: str) -> list[Utterance]:
    """Empty unless the text is a transcript with `Human:` and `Assistant:`."""
    if not _TRANSCRIPT_SPEAKER.match(text):
        return []
    _, *parts = _TRANSCRIPT_SPEAKER.split(text)
    return list(map(Utterance, (_SPEAKERS[name.lower()] for name in parts[::2]), parts[1::2]))


def history_in(cell: Any) -> list[Utterance]:
    """Earlier turns: messages, pairs of a question and its answer, or the two in alternation."""
    if is_chat(turns := unpacked(cell)):
        return messages_in(turns, USER)
    if not isinstance(turns, list):
        return transcript_in(as_text(turns)) or [Utterance(SYSTEM, words_in(turns))]
    if all(isinstance(turn, str) for turn in turns):
        turns = [turns[start : start + 2] for start in range(0, len(turns), 2)]
    return [message for turn in turns for message in _exchange(turn)]


def words_in(cell: Any) -> str:
    """All that a cell says, for material such as a context, of which nothing may be left out."""
    if is_chat(cell):
        return paragraphs(*(message.text for message in messages_in(cell, USER)))
    if isinstance(cell, list):
        return paragraphs(*map(words_in, cell))
    if not isinstance(cell, dict):
        return as_text(cell)
    if _fields(cell).keys() - {"type"} == {"text"}:
        return words_in(_fields(cell)["text"])
    return "\n".join(f"{key}: {words_in(item)}" for key, item in cell.items() if item is not None)


def strings_in(cell: Any) -> Iterator[str]:
    """The texts inside a cell, less those that only say whose they are."""
    if isinstance(cell, str):
        yield cell
    elif isinstance(cell, list | tuple | dict):
        for key, item in cell.items() if isinstance(cell, dict) else enumerate(cell):
            yield from () if key in ("role", "from", "type") else strings_in(item)


def without_reasoning(answer: str) -> str:
    """An answer less the reasoning that opens it. Further on, such tags are part of the answer."""
    likely = _MAY_HOLD_REASONING.match(answer) or "</think>" in answer
    if not likely or not (reasoning := _REASONING.match(answer)):
        return answer
    return answer[reasoning.end() :].strip().removesuffix("<|return|>")


def _fields(item: Any) -> dict[str, Any]:
    """Parquet gives every object all the keys that any has, so empty ones do not count."""
    fields = item.items() if isinstance(item, dict) else ()
    return {normalise_header(key): value for key, value in fields if value not in (None, [], {})}


def _role(item: Any) -> str | None:
    match item:
        case [str(), "user" | "assistant" as role]:
            return str(role)
    fields = _fields(item)
    role = fields.get("role") or fields.get("from") or fields.get("speaker") or fields.get("type")
    return _SPEAKERS.get(normalise_header(role)) if isinstance(role, str) else None


def _messages(cell: Any, speaker: str) -> Iterator[Utterance]:
    match cell:
        case [{"turns": _}, *_]:
            yield from _messages(turns_in(cell), speaker)
        case [str(text), "user" | "assistant" as role]:
            yield Utterance(role, text)
        case list():
            odd = [item for item in cell if not _role(item) and "type" not in _fields(item)]
            if odd and len(cell) > 1:
                require(is_chat(cell), f"it lists {len(cell)} values, where one text is needed")
                raise InputError(
                    f"the message {quoted(odd[0], longest=60)} needs a role (user, assistant or "
                    "system) and content"
                )
            for item in cell:
                yield from _messages(item, speaker)
        case dict():
            yield from _object(cell, speaker)
        case _:
            yield Utterance(speaker, as_text(cell))


def _object(item: dict[str, Any], speaker: str) -> Iterator[Utterance]:
    """A message, a part of one, or a wrapper around either."""
    fields, role = _fields(item), _role(item)
    content = next((fields[key] for key in _CONTENT_KEYS if key in fields), None)
    calls = unpacked(fields.get("toolcalls") or fields.get("functioncall") or [])
    # A call and its result are part of the answer that they serve, whoever is said to send them.
    match fields:
        case {"functioncall": call} | {"function": call} if not role or "role" not in fields:
            yield _call(call)
        case {"functionresponse": {"response": result}}:
            yield Utterance(ASSISTANT, f"{_RESULT} {words_in(result)}")
        case _ if role == _CALL:
            yield _call(item if content is None else content)
        case _ if role == _RESULT:
            yield Utterance(ASSISTANT, f"{_RESULT} {words_in(fields.get('output', content))}")
        case _ if role and (content is not None or calls or not _unexplained(fields)):
            for part in content if isinstance(content, list) else [content]:
                yield from messages_in(part, role)
            yield from map(_call, calls if isinstance(calls, list) else [calls])
        case {"type": "thinking" | "redacted_thinking" | "reasoning"} | {"thought": True}:
            yield Utterance(speaker, f"<think>{words_in(fields.get('thinking', content))}</think>")
        case {"type": str(kind)} if re.search(_MEDIA, kind):
            yield Utterance(MEDIA, "")
        case {"type": str(kind)} if kind.endswith("text"):
            yield from _messages(content, speaker)
        case _ if fields:
            yield from _unwrapped(fields, role or speaker)


def _unwrapped(fields: dict[str, Any], speaker: str) -> Iterator[Utterance]:
    key = next((key for key in _WRAPPER_KEYS if key in fields), None)
    others = _unexplained(fields) - {key, *_PREAMBLE_KEYS}
    # Beside a response's text stand remarks of all kinds. Beside "answer", the rest of the answer.
    if speaker == ASSISTANT and key not in ("answer", "value", "question", "prompt"):
        others = set(filter(_MATERIAL.search, others))
    if key is None or others:
        raise InputError(
            f"it is an object with {listed(fields)}, and which of that is to be judged is unclear. "
            "Name one field as COLUMN.FIELD in data.columns, or store the whole as text"
        )
    for name in _PREAMBLE_KEYS if speaker == USER else ():
        if name in fields:
            yield Utterance(
                SYSTEM, ("Tools:\n" if name == "tools" else "") + words_in(fields[name])
            )
    yield from _messages(fields[key], speaker)


def _unexplained(fields: dict[str, Any]) -> set[str]:
    """The fields that may be something to judge, and no mere remark about it."""
    texts = (name for name, value in fields.items() if not isinstance(value, int | float))
    return {name for name in texts if not _ABOUT_THE_TEXT.fullmatch(name)}


def _call(call: Any) -> Utterance:
    fields = _fields(unpacked(call))
    if "function" in fields:
        return _call(fields["function"])
    if "name" not in fields:
        return Utterance(ASSISTANT, f"{_CALL} {words_in(unpacked(call))}")
    arguments = next(
        (fields[k] for k in ("arguments", "args", "input", "parameters") if k in fields), ""
    )
    return Utterance(
        ASSISTANT, f"{_CALL} {fields['name']}\n{words_in(unpacked(arguments))}".strip()
    )


def _exchange(turn: Any) -> list[Utterance]:
    if isinstance(turn, dict):
        asks = re.compile("user|human|question|prompt|query|input|instruction|q$", re.IGNORECASE)
        keys = sorted(turn, key=lambda key: not asks.match(key))
        turn = [turn[key] for key in keys] if any(map(asks.match, keys)) else turn
    require(
        isinstance(turn, list) and len(turn) == 2,
        f"the earlier turn {quoted(turn)} is neither a message nor a question with its answer",
    )
    return messages_in(turn[0], USER) + messages_in(turn[1], ASSISTANT)
