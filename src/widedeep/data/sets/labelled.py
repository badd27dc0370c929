"""The sets that come with people's labels alone."""

import re

from widedeep.data.labels import known_label
from widedeep.data.sets.reading import Files, Row, group_of
from widedeep.records import SET_REFERENCE, Outcome, Pair, Review, paragraphs

SOURCE_TASKS = {
    "bagel": "data_description",
    "code-contests": "code",
    "eli5": "answer",
    "hellaswag": "completion",
    "hh-rlhf": "next_turn",
    "mt-bench": "conversation",
    "openmeva": "story",
    "pku-saferlhf": "safety",
    "reward-aira-portuguese": "answer",
    "rlhf-reward-chinese": "answer",
    "rlhf-reward-russian": "next_turn",
    "shp": "answer",
    "summarizefeedback": "summary",
    "summeval": "summary",
    "webgpt": "answer",
}
_USER_TURN = re.compile(r"^user: (.*?)(?=\nassistant: |\Z)", re.MULTILINE | re.DOTALL)
_FAIREVAL_LABELS: dict[str, Outcome] = {"CHATGPT": "a", "VICUNA13B": "b", "TIE": "tie"}


def llmeval2(files: Files) -> tuple[list[Pair], list[Review]]:
    """The benchmark of the WideDeep paper (Zhang et al. 2023)."""
    rows = files.rows("llmeval2/LLMEval2_benchmark.json.zip")
    pairs = [
        Pair(
            row["query"],
            row["response1"],
            row["response2"],
            id=f"llmeval2-{line}",
            label=known_label(row["human"]),
            group=group_of(row["query"] or _first_user_turn(row)),
            task=SOURCE_TASKS[row["dataset"]],
            source=row["dataset"],
        )
        for line, row in enumerate(rows, 1)
    ]
    return pairs, []


def _first_user_turn(row: Row) -> str:
    """The question of a row whose responses are whole conversations. Some have lost their start."""
    conversations = sorted([row["response1"], row["response2"]])
    whole = [text for text in conversations if text.startswith("user: ")]
    text = "\n".join(whole or conversations)
    return turn[1] if (turn := _USER_TURN.search(text)) else text


def lfqa(files: Files) -> tuple[list[Pair], list[Review]]:
    """The Chinese part of LFQA-E: long answers to exam questions, compared by domain experts."""
    pairs = [
        Pair(
            paragraphs(row["context"], row["question"]),
            row["response_a"],
            row["response_b"],
            id=row["id"],
            label=known_label(row["label"]),
            group=group_of(row["question"]),
            source=row["compare_type"],
            reference=row["reference"],
            extra={SET_REFERENCE: True},
        )
        for row in files.rows("lfqa_zh/unified_benchmark_zh.json")
    ]
    return pairs, []


def faireval(files: Files) -> tuple[list[Pair], list[Review]]:
    """GPT-3.5 against Vicuna-13B on the 80 Vicuna questions."""
    first = files.texts_by_question("faireval/answer_gpt35.jsonl")
    second = files.texts_by_question("faireval/answer_vicuna-13b.jsonl")
    winners = files["faireval/review_gpt35_vicuna-13b_human.txt"].decode().split()
    pairs = [
        Pair(
            row["text"],
            first[row["question_id"]],
            second[row["question_id"]],
            id=f"faireval-{row['question_id']}",
            label=_FAIREVAL_LABELS[winner],
            group=str(row["question_id"]),
            source=row["category"],
            model_a="gpt-3.5-turbo",
            model_b="vicuna-13b",
        )
        for row, winner in zip(files.rows("faireval/question.jsonl"), winners, strict=True)
    ]
    return pairs, []
