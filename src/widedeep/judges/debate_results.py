"""How a run's debates ended, and the transcripts of those that a person has to decide."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from widedeep.judges.base import Extras
from widedeep.judges.consensus import NO_CONSENSUS, SPEAKER_FAILED, Consensus
from widedeep.judges.prompting.rubrics import Rubric
from widedeep.judges.prompting.templates import language_of
from widedeep.records import Pair, Review, by_pair

TRANSCRIPTS = "undecided.md"
_WITHOUT_VERDICT = {NO_CONSENSUS: "no consensus", SPEAKER_FAILED: "a speaker failed"}
_VOTES = {"a": "votes a", "b": "votes b", "tie": "votes for a tie"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def debate_results(pairs: Sequence[Pair], reviews: Sequence[Review], rubric: Rubric) -> Extras:
    """A debate is undecided by its own rule, whichever aggregation gave the run's verdicts."""
    debates = by_pair(reviews)
    statuses = {pair.id: Consensus().decide(pair.id, debates[pair.id]).status for pair in pairs}
    undecided = [pair for pair in pairs if statuses[pair.id] in _WITHOUT_VERDICT]
    agreed = Counter(
        debates[pair.id][-1].layer for pair in pairs if statuses[pair.id] not in _WITHOUT_VERDICT
    )
    ended = Counter(statuses.values())
    rows = [
        {"ending": f"consensus in {_round_name(layer)}", "pairs": agreed[layer]}
        for layer in sorted(agreed)
    ] + [
        {"ending": f"{words}: for a person, in {TRANSCRIPTS}", "pairs": ended[status]}
        for status, words in _WITHOUT_VERDICT.items()
        if ended[status]
    ]
    transcripts = (
        part
        for pair in undecided
        for part in _transcript(pair, debates[pair.id], statuses[pair.id], rubric)
    )
    # Written also when it is empty, to replace the transcripts of an earlier attempt.
    title = f"# Debates for a person to decide: {len(undecided):,} of {len(pairs):,}\n\n"
    legend = "In every speech, Assistant 1 is response a and Assistant 2 is response b.\n\n"
    return Extras(
        metrics={"consensus_rate": agreed.total() / len(pairs), "undecided": len(undecided)},
        tables={"How the debates ended": rows},
        files={TRANSCRIPTS: [title, legend, *transcripts]},
    )


def _transcript(pair: Pair, debate: Sequence[Review], status: str, rubric: Rubric) -> Iterator[str]:
    yield f"## Pair {_code(pair.id)}: {_WITHOUT_VERDICT[status]}\n\n"
    yield _block("Rubric", rubric.criteria(pair, language_of(pair))[0].text)
    for question, first, second in [
        *pair.history,
        (pair.question, pair.response_a, pair.response_b),
    ]:
        yield _block("Question", question)
        yield _block("Response a (Assistant 1)", first)
        yield _block("Response b (Assistant 2)", second)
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
