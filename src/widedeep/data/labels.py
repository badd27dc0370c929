"""The ways in which people write down a label."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from widedeep.data.tables.table import as_text, is_blank, normalise_header, quoted
from widedeep.errors import require
from widedeep.records import Outcome

_NOUNS = ("response", "answer", "output", "model", "assistant", "completion", "option")
_CHINESE_NOUNS = ("回答", "答案", "回复", "模型", "助手", "选项", "输出")
_BETTER = ("", "better", "isbetter", "wins", "win", "won", "好", "更好", "较好", "胜", "更优")
TIES = (
    *("tie", "tied", "draw", "equal", "same", "both", "neither", "no preference"),
    *("tie (bothbad)", "tie (inconsistent)", "both bad", "both good", "equally good", "similar"),
    *("平局", "平", "平手", "打平", "持平", "相同", "一样", "一样好", "一样差", "差不多"),
    *("都好", "都不好", "都差", "相当"),
)
_COMPARISONS: dict[str, Outcome] = {
    **dict.fromkeys(("a>b", "a>>b", "b<a", "b<<a"), "a"),
    **dict.fromkeys(("b>a", "b>>a", "a<b", "a<<b"), "b"),
    **dict.fromkeys(("a=b", "b=a", "="), "tie"),
}
_PASSES = (
    *("pass", "passed", "yes", "y", "true", "correct", "ok", "good", "accept", "accepted"),
    *("✓", "✔", "✅", "通过", "合格", "是", "对", "正确"),
)
_FAILS = (
    *("fail", "failed", "no", "n", "false", "incorrect", "wrong", "bad", "reject", "rejected"),
    *("✗", "✘", "❌", "不通过", "未通过", "不合格", "否", "错", "错误"),
)
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?(e[+-]?\d+)?")
_POSITION = re.compile(f"(?:{'|'.join(_NOUNS + _CHINESE_NOUNS)}|candidate)([0-9]+|[a-z])|([a-z])")

GRADES = dict.fromkeys(_PASSES, 1) | dict.fromkeys(_FAILS, 0)


def _spellings(letter: str, digit: str, *words: str) -> list[str]:
    named = [noun + mark for noun in _NOUNS + _CHINESE_NOUNS for mark in (letter, digit)]
    sides = [side + better for side in (letter, *words, *named) for better in _BETTER]
    return [*sides, f"选{letter}"]


_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(_spellings("a", "1", "first", "left", "甲", "左", "第一个", "前者"), "a"),
    **dict.fromkeys(_spellings("b", "2", "second", "right", "乙", "右", "第二个", "后者"), "b"),
    **dict.fromkeys(map(normalise_header, TIES), "tie"),
    **_COMPARISONS,
}


def parse_label(value: Any, place: str) -> Outcome | None:
    """The outcome that a cell names, or None if it is empty. Anything else is an error."""
    outcome = known_label(value)
    require(outcome or is_blank(value), f"{place}: the label {quoted(value)} is not a, b or tie.")
    return outcome


def known_label(value: Any) -> Outcome | None:
    """The outcome if the value is a usual spelling of one, in English or Chinese."""
    return _OUTCOMES.get(label_key(value))


def label_key(value: Any) -> str:
    """One spelling for "Model A" and "model_a", and for 1, "1" and 1.0."""
    return _key(as_text(value))


def is_number(value: Any) -> bool:
    return bool(_NUMBER.fullmatch(label_key(value)))


def number_in(cell: Any) -> float | None:
    """The cell as a quantity. "8,5" is none, since the comma means different things."""
    if isinstance(cell, int | float):
        return float(cell)
    return float(cell) if _NUMBER.fullmatch(as_text(cell).strip().lower()) else None


@lru_cache(maxsize=1024)
def _key(text: str) -> str:
    compact = "".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())
    if _NUMBER.fullmatch(compact):
        return f"{float(compact):z.15g}"
    # A sign or a doubt changes the meaning: "A<B" is not "A>B", and "a?" is not "a".
    return compact if re.search(r"[<>=?+]|-$", compact) else normalise_header(compact)


def position_in(value: Any) -> float | None:
    """3 for 3, "Response 3" and "C"."""
    if match := _POSITION.fullmatch(label_key(value)):
        mark = match[1] or match[2]
        return int(mark) if mark.isdigit() else ord(mark) - ord("a") + 1
    return number_in(as_text(value))
