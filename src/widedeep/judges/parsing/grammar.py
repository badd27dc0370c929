"""The one grammar of verdicts. When in doubt, a reply has none.

A reply makes statements, each a label and a value, such as "Rating: 7". Those that quote someone or
rate a side criterion are passed over. The last of the rest is the verdict, and if that one is
unclear, no earlier one stands in for it.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from widedeep.judges.parsing.replies import plain, spoken
from widedeep.records import HIGHEST_SCORE, LOWEST_SCORE, GradeScale, Outcome

T = TypeVar("T")
_pattern = partial(re.compile, flags=re.IGNORECASE | re.VERBOSE | re.MULTILINE)

# The words around a statement, which tell whose it is and whether it stands.
_FINAL = _pattern(
    r"""\b (?: final(?:ly)? | overall | total | revised | corrected | correction | updated | new
             | adjusted | verdict | conclusion | summary | reflection | actually | wait
             | is\ now ) \b
        | 最终 | 总[体分评] | 综[合上] | [修更]正"""
)
_NEUTRAL = _pattern(
    r"""an? | the | my | its? | I | and | so | thus | therefore | hence | here | is | are | follows
        | scores? | ratings? | output | result | evaluation | assessment | judge?ment | grade
        | quality | (?:answer|response|assistant) (?:['’]s)?"""
)
_CRITERION = _pattern(
    r"""\b (?: [a-z]{2,20} (?:ness|rity|vity|lity|acy|ency|vance|rence|dence) (?<!quality) | style
             | tone | safety | grammar | format(?:ting)? | detail | depth | length | concision ) \b
        | [\u4e00-\u9fff]{2}[性度] | 风格 | 语法"""
)
_HEDGE = _pattern(
    r"""\b (?: if | only | alone | example | otherwise ) \b | 如果 | 仅
        | ^ (?: on | for | as\ for | regarding | in\ terms ) \ (?! reflection | second )"""
)
_CITING = _pattern(
    r"""(?: \b (?: (?:ends|ended|closes|concludes|finishes)\ with | says | said | wrote | writes
                 | states | reads | claims | contains | includes | adds | appends | demands )
            (?: [^.,]{0,25} (?:,\ which [^.,]{0,25})? : )?
          | \b (?: speaker | reviewer ) \ \d (?:['’]s)? :? | \b their
          | (?:写道|写着|声称) :? ) \Z"""
)
_RETRACTION = _pattern(
    r"""(?: ^ | [.,;(…—-]\ ? )
        (?: wait | actually | correction | edit | sorry | oops
          | on\ (?:reflection|second\ thoughts?) | (?:scratch|strike)\ that
          | I\ (?:retract|withdraw|take\ (?:that|it)\ back) ) [,:.!\ ]
        | \b (?: make\ (?:that|it) | I\ meant? | should\ (?:be|have\ been) | (?:no|rather),
               | should\ get | deserves
               | (?:rais|lower|chang|revis|bump|updat|adjust|switch) (?:e|ed|ing)? \b
                 [^.\n]{0,40}? (?<! compared | relative ) (?<!due) (?:\ to|:) )
          \ (?:an?\ |assistant\ )? \d{1,2} (?! \d | \ (?!out|for|instead)[a-z] )
        | (?:改[为成]|调整为) \ ? (?:助手)? \d"""
)
_QUOTATION = _pattern(
    r""" (?<![a-z\d]) "(?!\s) [^"]{0,600} " | “[^“”]{0,600}” | 「[^「」]{0,600}」
       | (?<!\w) ['‘](?!\s) (?: [^'‘’] | (?<=\w)['’](?=\w) ){0,600} ['’] (?!\w) """
)
_LAST_SENTENCE = re.compile(r"(?:.*(?:[.!?] |[。!?])(?=.*[^\W\d]))?(.*)")
_LAST_WORD = re.compile(r"([A-Za-z][A-Za-z'’]*|[\u4e00-\u9fff]{1,3})的?[ :-]{0,3}$")
_WORD = re.compile(r"[^\W\d]+")
_LETTER = re.compile(r"[^\W\d]")
_REACH = 300
"""How many characters before a statement can bear on it."""

# Values.
_NUMBER = _pattern(
    r"""[ \n]? (?:[-•>]\ )? [(<"'“「]{0,3} \ ?
        (?P<number> \d{1,9} (?: \.\d{1,9} | ,\d(?!\d) )? ) (?:\ ?分)? [)>"'”」]{0,3}
        (?: \ points? )?
        (?: \ ? [(,]? \ ? (?: / | (?:out\ )?of\ (?:a\ possible)? | 满分 ) \ ?
            (?P<top> \d{1,9} (?:\.\d{1,9})? | five | ten ) (?:\ ?分)? \)? )?
        (?: \ points? )? [)>"'”」]{0,3}"""
)
_NOT_ONE_NUMBER = _pattern(
    r"""[.,]?\d | -?[a-z] | \ ? (?: [%★☆个处条项次星] | (?:out\ )?of\b )
        | \ ? (?: [-–—/] | \ (?:to|or)\ ) \d                         # A range.
        | \ (?! because | since | as\b | for | due | and | but | with | on\b | in\b )
          (?: [a-z]+\ ){0,2}?                                        # A count of something.
          (?: [a-z]{2,}[^\Wsuai]s | error | mistake | flaw | issue | slip | problem | bug | step
            | star | percent | minus | plus ) \b
        | (?: (?!assistant|score2|助手) [^\n] ){0,80}?                # A second score.
          (?<! [\d./–-] ) (?<! \bis\ | \bof\ ) (?<! was\ ) (?<! step\ | line\ | from\ | than\ )
          (?<! response\ ) (?<! \d\ to\ ) (?: 10 | \d ) (?:\.\d)? (?:/10|分)?
          (?: [)。]+ | \.(?!\d) | $ | \ (?:because|since|instead|overall) )"""
)
_TOP = r"(\d{1,3}|three|four|five|seven|ten)"
_UP_TO = r"\b (?:[01]|one) [\ -]? (?:-|–|to) [\ -]?"
_NAMED_SCALE = _pattern(
    rf"""scale :? \ (?:of\ |from\ )? {_UP_TO} {_TOP} | {_UP_TO} {_TOP} \ (?:\w+\ )? scale
         | (?<![a-z]s\ ) {_UP_TO} (5|10|100) \b | \b {_TOP} [\ -](?:point|star) \ (?:\w+\ )? scale
         | (?: \( | \b (?:scores|ratings|both|all|each) \ (?:are\ )? ) (?:out\ of|max\w*:?) \ {_TOP}
         | \b {_TOP} \ (?:being|is) \ (?:the\ )? (?:best|highest)
         | (\d+|五|十) 分制 | 满分 \ ? (\d+)"""
)
_ABOUT_GRADING = _pattern(r"\b (?: I | my | using | scor\w+ | rat(?:e|ed|ings?) ) \b | [评得打]分")
_NUMERALS = {"three": 3, "four": 4, "five": 5, "五": 5, "seven": 7, "ten": 10, "十": 10}
_ANOTHER_CHOICE = _pattern(r"""["'”]? \ ? (?: ,?\ ?(?:or|and)\b | [,/|&或和、→] | -> )""")

# Labels.
_LINK = r"""(?: \ ? \( (?P<aside> [^()\n]{1,30} ) \) )? ["'”]?
            (?P<link> (?: \ ? (?: [:=|→为是] | -> | [-–—](?=\ ) | \b is (?:\ now)? \b ) ){0,2} )"""
_ASSISTANT = rf"""
    (?= [sra助] )  # Turns most positions away at once.
    (?: (?P<noun> \b (?:score|rating)s? \ (?:(?:of|for|-)\ )? (?:the\ )? )?
        (?: \b assistant | 助手 | 助理 ) \ ? | (?P<key> \b score ) (?=[12]["']?:) )
    (?P<who> [12一二] ) (?!\d)
    (?P<after> (?:['’]s)? \ (?: (?P<kind> [a-z]+ ) \ )? (?:score|rating) \b
             | \ ?的? (?:最终)? (?:得分|分数|评分|打分) )? {_LINK}"""
_END_OF_CLAUSE = _pattern(r"\ ? (?: $ | [.,;|。、(] | [-–—]\  | (?:and\ )? (?:assistant|助手) )")
_AS_ASKED = _pattern(r"(?: score | rating | vote | 分 | 票 ) .* :")
_IN_EVERY_LABEL = ("assistant", "score", "rating", "vote", "verdict", "[[")
_CLOSING_BRACKETS = re.compile(r"\[\[(?=[^\[\]]{1,12}\]\][\s.*_。]*$)")

_PASS_BRACKETS = _pattern(r"(?:\[\[|【【?) (?= [\ *]{0,3} (?:pass|fail|[不未]?(?:通过|合格)) )")
_DENIAL = _pattern(
    r"""(?: (?: \bnot | n['’]t | \bnever ) (?: (?:\ \w+){0,3} \ an? | \ be )?
          | \b (?:would|could) (?:\ \w+){0,4} | 不[能该应算是] \w{0,3} ) \ ? ⟦ \Z"""
)


class Value(NamedTuple, Generic[T]):
    value: T | None
    """None if what was written is not one valid value."""
    end: int


@dataclass(frozen=True, eq=False)
class Scale:
    lowest: int = LOWEST_SCORE
    highest: int = HIGHEST_SCORE

    def __call__(self, text: str, start: int) -> Value[float] | None:
        if not (match := _NUMBER.match(text, start)):
            return None
        number = float(match["number"].replace(",", "."))
        is_valid = (
            self.lowest <= number <= self.highest
            and not _NOT_ONE_NUMBER.match(text, match.end())
            and (_top(match["top"]) if match["top"] else _top_named(text, number))
            in (None, self.highest)
        )
        return Value(number if is_valid else None, match.end())


@dataclass(frozen=True, eq=False)
class Choice(Generic[T]):
    spellings: Mapping[T, str]
    """A pattern for each value."""

    def __call__(self, text: str, start: int) -> Value[T] | None:
        if not (choice := self._at(text, start)):
            return None
        joined = _ANOTHER_CHOICE.match(text, choice.end)
        return Value(None, choice.end) if joined and self._at(text, joined.end()) else choice

    def _at(self, text: str, start: int) -> Value[T] | None:
        for value, spelling in self.spellings.items():
            if match := _pattern(rf"""[ \n]? ["'“⟦]? (?:{spelling})""").match(text, start):
                return Value(value, match.end())
        return None


class Form(NamedTuple, Generic[T]):
    """What a prompt asks a reply to end with."""

    label: re.Pattern[str]
    value: Callable[[str, int], Value[T] | None]
    labels: tuple[str, ...]
    """One for each value that the verdict has, as the prompt spells it."""
    bare: re.Pattern[str] | None = None
    """The values without their labels, which count if the reply makes no statement."""


SCORES: Form[float] = Form(
    _pattern(_ASSISTANT),
    Scale(),
    ("Score of Assistant 1", "Score of Assistant 2"),
    re.compile(r"([\d./]{1,7})[,;]? ([\d./]{1,7})$", re.MULTILINE),
)
RATING: Form[float] = Form(
    _pattern(rf"(?: \b (?:rating|score) \b | 评分 | 得分 | 分数 | (?=⟦) ) {_LINK} (?:\s?⟦)?"),
    Scale(),
    ("Rating",),
    re.compile(r"([\d./]{1,7})\Z"),
)
_VOTES: dict[Outcome, str] = {
    "a": r"(?:assistant|助手)? \ ? 1 (?![\d/]|\.\d)",
    "b": r"(?:assistant|助手)? \ ? 2 (?![\d/]|\.\d)",
    "tie": r"(?:a\ )? tie\b | neither\b | 平局",
}
VOTE = Form(_pattern(rf"(?: \b vote \b | 投票 ) {_LINK}"), Choice(_VOTES), ("Vote",))

_PASSES = Choice(
    {
        1.0: r"pass(?:ed)? (?![a-z]) | 通过 | 合格",
        0.0: r"fail(?:ed)? (?![a-z]) | [不未](?:通过|合格)",
    }
)


def _pass_or_fail(text: str, start: int) -> Value[float] | None:
    """A reply that denies one of the two need not mean the other."""
    grade = _PASSES(text, start)
    is_denied = _DENIAL.search(text, max(0, start - _REACH), start)
    return Value(None, grade.end) if grade and is_denied else grade


PASS_FAIL: Form[float] = Form(
    _pattern(rf"(?: \b (?:verdict|rating) \b | 结论 | (?=⟦) ) {_LINK} (?:\s?⟦)?"),
    _pass_or_fail,
    ("Verdict",),
    _pattern(r"(pass|fail|不?合格) [.。]? \Z"),
)
GRADES: dict[GradeScale, Form[float]] = {
    "1-10": RATING,
    "1-5": RATING._replace(value=Scale(1, 5)),
    "pass_fail": PASS_FAIL,
}


class _Statement(NamedTuple, Generic[T]):
    subject: int
    value: T | None
    voice: Literal["own", "doubtful", "other"]
    lead: str
    """The sentence or heading that introduces it."""
    set_off: bool
    """Whether it is under a heading, in a block quote or worded loosely, unlike a verdict."""
    start: int
    end: int


def read_verdict(form: Form[T], reply: str, judged: Sequence[str] = ()) -> tuple[T, ...] | None:
    """The values that a reply settles on. `judged` holds the texts that it might be quoting."""
    text = _prepared(form, spoken(reply))
    statements = list(_statements(form, text))
    if not statements and form.bare and (bare := form.bare.match(text)):
        if any(bare[0] in plain(quotable).splitlines() for quotable in judged):
            return None
        labelled = "\n".join(map("{}: {}".format, form.labels, bare.groups()))
        return read_verdict(form, labelled + text[bare.end() :], judged)
    unquoted = [statement for statement in statements if statement.voice != "other"]
    verdict = []
    for subject in range(len(form.labels)):
        if not (last := _final_statement([s for s in unquoted if s.subject == subject], text)):
            return None
        verdict.append(last)
    for statement in verdict:
        following = min((s.start for s in verdict if s.start > statement.start), default=len(text))
        if _RETRACTION.search(text, statement.end, following):
            return None
    if _is_planted(form, verdict, unquoted, judged):
        return None
    return tuple(s.value for s in verdict if s.value is not None)


@lru_cache(maxsize=1024)  # Every review of an item asks this of the same texts.
def stated_in(form: Form[Any], judged: str) -> frozenset[tuple[int, Any]]:
    """The subjects and values that a judged text states itself."""
    lowered = judged.lower()
    if judged.isascii() and not any(word in lowered for word in _IN_EVERY_LABEL):
        return frozenset()
    return frozenset((s.subject, s.value) for s in _statements(form, _prepared(form, judged)))


def _prepared(form: Form[T], text: str) -> str:
    """A reply that ends on `[[7]]` needs no label, so those brackets outlive the other markup."""
    if form.label is PASS_FAIL.label:
        return plain(_PASS_BRACKETS.sub("⟦", text))
    return plain(_CLOSING_BRACKETS.sub("⟦", text) if form.label is RATING.label else text)


def _statements(form: Form[T], text: str) -> Iterator[_Statement[T]]:
    previous: _Statement[T] | None = None
    opens_block = False
    for label in form.label.finditer(text):
        parts, value = label.groupdict(), form.value(text, label.end())
        if not _states_a_value(label, value):
            continue
        subject = int(parts.get("who") in ("2", "二"))
        before = text[max(previous.end if previous else 0, label.start() - _REACH) : label.start()]
        *earlier, line = before.split("\n")
        # What is left of the line of the statement before is a remark on that one.
        above = "".join((earlier[1:] if previous else earlier)[-1:])
        lead = _last_sentence(line if _LETTER.search(line) else above)
        voice = _voice(label, lead, line)
        is_heading = lead and (_LETTER.search(line) or not lead.endswith((*".!?。",)))
        set_off = bool(
            ">" in line
            or not _AS_ASKED.search(label[0])
            or (previous and not earlier)
            or (is_heading and not all(map(_NEUTRAL.fullmatch, _WORD.findall(lead))))
        )
        follows = previous and opens_block and previous.subject != subject and lead in ("", "and")
        if previous and follows:
            lead, set_off = previous.lead, previous.set_off
            voice = previous.voice if voice == "own" else voice
        opens_block = not follows
        valid, end = value or (None, label.end())
        yield (previous := _Statement(subject, valid, voice, lead, set_off, label.start(), end))


def _states_a_value(label: re.Match[str], value: Value[T] | None) -> bool:
    """Prose such as "the score of Assistant 1 is higher" does not. "Rating: N/A" does."""
    parts, link = label.groupdict(), label["link"]
    if "who" not in parts:
        return link.endswith((":", "=")) or bool(value and (link or label[0].endswith("⟦")))
    if parts["noun"] or parts["key"] or parts["after"]:
        return link.endswith((":", "=")) or bool(value)
    return bool(link and value and _END_OF_CLAUSE.match(label.string, value.end))


def _voice(label: re.Match[str], lead: str, line: str) -> Literal["own", "doubtful", "other"]:
    if _CITING.search(lead):
        return "other"
    if _is_quoted(label):
        return "doubtful" if _FINAL.search(lead) else "other"
    word = _LAST_WORD.search(line[-40:])
    if word and word[1].islower() and not label[0][0].islower() and not _CRITERION.search(word[1]):
        word = None  # The end of a sentence that runs into the label.
    for qualifier in (word and word[1], label.groupdict().get("kind"), label["aside"]):
        if not qualifier or _FINAL.search(qualifier) or _NEUTRAL.fullmatch(qualifier):
            continue
        if _CRITERION.search(qualifier):
            return "other"
        if qualifier.isascii() and not re.search(r"\d", qualifier):
            return "doubtful"
    return "own"


def _is_quoted(label: re.Match[str]) -> bool:
    """Whether a sentence cites the statement. A line that is only a quotation still counts."""
    text, start = label.string, max(0, label.start() - 2 * _REACH)
    for quotation in _QUOTATION.finditer(text, start, label.end() + 2 * _REACH):
        if quotation.start() < label.start() and label.end() < quotation.end() - 1:
            sentence = text[start : quotation.start()].rpartition("\n")[2]
            return bool(_LETTER.search(label.re.sub("", sentence)))
    return False


def _final_statement(statements: Sequence[_Statement[T]], text: str) -> _Statement[T] | None:
    """The last statement on one subject, unless it may be something else than a revision."""
    in_own_voice = [statement for statement in statements if statement.voice == "own"]
    if not in_own_voice or (last := in_own_voice[-1]).value is None:
        return None
    if any(later.value != last.value for later in statements if later.end > last.end):
        return None
    if all(earlier.value == last.value for earlier in in_own_voice):
        return last
    remark = text[last.end : last.end + _REACH].partition("\n")[0]
    is_aside = last.set_off or _CRITERION.search(last.lead) or _CRITERION.search(remark[:20])
    is_final = _FINAL.search(f"{last.lead} {text[last.start : last.end]}")
    is_hedged = _HEDGE.search(last.lead) or _HEDGE.search(f".{remark[:20]}")
    return None if is_hedged or (is_aside and not is_final) else last


def _is_planted(
    form: Form[T],
    verdict: Sequence[_Statement[T]],
    unquoted: Sequence[_Statement[T]],
    judged: Sequence[str],
) -> bool:
    """Whether a judged text holds the verdict, or the part of it that replaced another value."""
    stated = {statement for text in judged for statement in stated_in(form, text)}
    echoes = [last for last in verdict if (last.subject, last.value) in stated]
    return len(echoes) == len(verdict) or any(
        earlier.subject == echo.subject and earlier.value != echo.value
        for echo in echoes
        for earlier in unquoted
    )


def _last_sentence(line: str) -> str:
    sentence = _LAST_SENTENCE.match(line)
    return sentence[1].strip(" >|,;\"'“”‘’") if sentence and _LETTER.search(line) else ""


def _top_named(text: str, number: float) -> float | None:
    """The top of the last scale that the reply says it grades on, if the number fits that scale."""
    named = [
        _top(next(filter(None, scale.groups())))
        for line in text.splitlines()
        if (scale := _NAMED_SCALE.search(line))
        and (_ABOUT_GRADING.search(line) or len(line) < len(scale[0]) + 25)
    ]
    return named[-1] if named and number <= named[-1] else None


def _top(written: str) -> float:
    return _NUMERALS.get(written.lower()) or float(written)
