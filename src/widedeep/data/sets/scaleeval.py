"""ScaleEval: GPT-3.5 against Claude Instant, judged alone and in debate by three models."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from widedeep.data.sets.reading import DEBATE, Files, Row, recorded_review, shown_in
from widedeep.records import Outcome, Pair, Review

_RESULTS = "scaleeval/results/gpt3.5_vs_claude"
_JUDGES = {"claude2": "claude-2", "gpt35_turbo": "gpt-3.5-turbo", "gpt4_turbo": "gpt-4-turbo"}
_VOTES: dict[str, Outcome] = {"1": "a", "2": "b", "0": "tie"}
_SPEECH = re.compile(r"Speaker (\d) - (?:Initial Evaluation|Discussion Round (\d))")


def read(files: Files) -> tuple[list[Pair], list[Review]]:
    pairs, reviews = [], []
    for path in map(PurePosixPath, files.under(_RESULTS)):
        if path.parent.name == "multiagent_score":
            for pair, opinions in _items(files, criterion=path.parts[-3], scenario=path.stem):
                pairs.append(pair)
                reviews += opinions
    return pairs, reviews


def _items(files: Files, criterion: str, scenario: str) -> Iterator[tuple[Pair, list[Review]]]:
    def results(kind: str) -> list[Row]:
        return files.rows(f"{_RESULTS}/{criterion}/{kind}_score/{scenario}.jsonl")

    first = files.rows(f"scaleeval/responses/gpt3.5/{scenario}.jsonl")
    second = files.rows(f"scaleeval/responses/claude-instant/{scenario}.jsonl")
    verdicts = {judge: results(kind) for kind, judge in _JUDGES.items()}
    for index, debate in enumerate(results("multiagent")):
        pair = Pair(
            debate["Question"],
            first[index]["response"],
            second[index]["response"],
            id=f"scaleeval-{criterion}-{scenario}-{debate['id']}",
            group=f"{scenario}-{debate['id']}",
            source=f"{criterion}/{scenario}",
            model_a="gpt-3.5-turbo",
            model_b="claude-instant",
            extra={"criterion": criterion, "scenario": scenario},
        )
        alone = [
            recorded_review(
                pair.id, judge, _VOTES.get(rows[index]["Score"]), rows[index]["Reasoning"]
            )
            for judge, rows in verdicts.items()
        ]
        reviews = [*alone, *_speeches(pair.id, debate, _seating(debate, alone))]
        in_order = debate["Submission 1"] == pair.response_a
        yield pair, [shown_in("ab" if in_order else "ba", review) for review in reviews]


def _seating(debate: Row, alone: list[Review]) -> dict[str, str]:
    """Each speaker's model. It was not recorded, but an opening speech is that model's review."""
    authors = {review.text: review.judge for review in alone}
    seats = {
        speaker: authors.get(debate[f"Speaker {speaker} - Initial Evaluation"]["reasoning"])
        for speaker in "123"
    }
    # One opening speech matches no review, which leaves one model for it.
    unseated = [review.judge for review in alone if review.judge not in seats.values()]
    return {speaker: model or unseated[0] for speaker, model in seats.items()}


def _speeches(pair_id: str, debate: Row, models: dict[str, str]) -> Iterator[Review]:
    for key, speech in debate.items():
        if match := _SPEECH.fullmatch(key):
            speaker, discussion_round = match.groups("0")
            vote = _VOTES.get(speech["score"])
            review = recorded_review(pair_id, f"speaker {speaker}", vote, speech["reasoning"])
            yield replace(
                review, layer=int(discussion_round) + 1, role=DEBATE, model=models[speaker]
            )
