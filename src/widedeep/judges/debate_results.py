"""How a run's debates ended, and the transcripts of those that a person has to decide."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from widedeep.judges.base import Extras
from widedeep.judges.consensus import NO_CONSENSUS, SPEAKER_FAILED, Consensus
from widedeep.judges.prompting.rubrics import Rubric
from widedeep.judges.prompting.templates import language_of
from widedeep.records import OK, Pair, Review, by_pair, turns_of

TRANSCRIPTS = "undecided.md"
ENDINGS = "How the debates ended"
UNSETTLED = {NO_CONSENSUS: "no consensus", SPEAKER_FAILED: "a speaker failed"}
_VOTES = {"a": "votes a", "b": "votes b", "tie": "votes for a tie"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def endings_of(reviews: Sequence[Review]) -> dict[str, int]:
    """How many debates ended in each way, by their own rule and not the run's aggregation."""
    debates = by_pair(reviews).values()
    ends = [(Consensus().decide("", debate).status, debate[-1].layer) for debate in debates]
    agreed = sorted(layer for status, layer in ends if status == OK)
    endings = [f"consensus in {_round_name(layer)}" for layer in agreed]
    endings += [
        words for cause, words in UNSETTLED.items() for status, _ in ends if status == cause
    ]
    return dict(Counter(endings))


def debate_results(pairs: Sequence[Pair], reviews: Sequence[Review], rubric: Rubric) -> Extras:
    debates = by_pair(reviews)
    statuses = {pair.id: Consensus().decide(pair.id, debates[pair.id]).status for pair in pairs}
    undecided = [pair for pair in pairs if statuses[pair.id] in UNSETTLED]
    where = dict.fromkeys(UNSETTLED.values(), f": for a person, in {TRANSCRIPTS}")
    rows = [
        {"ending": ending + where.get(ending, ""), "pairs": number}
        for ending, number in endings_of(reviews).items()
    ]
    transcripts = (
        part
        for pair in undecided
        for part in _transcript(pair, debates[pair.id], statuses[pair.id], rubric)
    )
    # Written also when it is empty, to replace the transcripts of an earlier attempt.
    title = f"# Debates for a person to decide: {len(undecided):,} of {len(pairs):,}\n\n"
    legend = "In every speech, Assistant 1 is response a and Assistant 2 is response b.\n\n"
    agreed = len(pairs) - len(undecided)
    return Extras(
        metrics={"consensus_rate": agreed / len(pairs), "undecided": len(undecided)},
        tables={ENDINGS: rows},
        files={TRANSCRIPTS: [title, legend, *transcripts]},
    )


def _transcript(pair: Pair, debate: Sequence[Review], status: str, rubric: Rubric) -> Iterator[str]:
    yield f"## Pair {_code(pair.id)}: {UNSETTLED[status]}\n\n"
    yield _block("Rubric", rubric.criteria(pair, language_of(pair))[0].text)
    for question, first, second in turns_of(pair):
        yield _block("Question", question)
        yield _block("Response a (Assistant 1)", first)
        yield _block("Response b (Assistant 2)", second)
    for side, context in zip("ab", pair.contexts, strict=False):
        yield _block(f"Context of response {side}", context)
    if pair.reference:
        yield _block("Reference answer", pair.reference)
    for layer, speeches in groupby(debate, key=lambda review: review.layer):
        yield f"### {_round_name(layer).capitalize()}\n\n"
        for speech in speeches:
            stance = _VOTES[speech.vote] if speech.vote else f"failed ({speech.status})"
            who = f"{speech.judge.capitalize()} ({_code(speech.model or '')})"
            yield _block(f"{who} {stance}", speech.text)


def _round_name(layer: int) -> str:
    return "the opening vote" if layer == 1 else f"round {layer - 1}"


def _block(title: str, text: str) -> str:
    """Fenced, so that a viewer shows the text and follows none of its markup."""
    fence = "``" + _backticks(text)
    return f"**{title}**\n\n{fence}text\n{_CONTROL.sub('', text).strip()}\n{fence}\n\n"


def _code(text: str) -> str:
    fence, line = _backticks(text), " ".join(_CONTROL.sub("", text).split())
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _backticks(text: str) -> str:
    """One more than any run of them in the text."""
    return "`" + max(re.findall("`+", _CONTROL.sub("", text)), key=len, default="")
