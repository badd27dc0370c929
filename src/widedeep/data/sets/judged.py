"""The sets whose pairs come ready-made, with a file of verdicts for each model judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from widedeep.data.labels import known_label
from widedeep.data.sets.reading import Files, Row, group_of, recorded_review, shown_in
from widedeep.data.tables import as_text
from widedeep.records import ORDERS, Order, Outcome, Pair, Review, majority, paragraphs

LLMBAR_SUBSETS = ("Natural", "Neighbor", "GPTInst", "GPTOut", "Manual")

_LLMBAR_VOTES: dict[str, Outcome] = {"1": "a", "2": "b"}
_LLMBAR_ORDERS: dict[str, Order] = {"swap = False": "ab", "swap = True": "ba"}
_PANDALM_VOTES: dict[str, Outcome] = {"1": "a", "2": "b", "0": "tie", "Tie": "tie"}


def llmbar(
    files: Files, subsets: Sequence[str] = LLMBAR_SUBSETS
) -> tuple[list[Pair], list[Review]]:
    """Pairs that test instruction following, and judges recorded in both orders."""
    pairs = [
        Pair(
            row["input"],
            row["output_1"],
            row["output_2"],
            id=f"llmbar-{subset}-{number}",
            label=_LLMBAR_VOTES[str(row["label"])],
            group=group_of(row["input"]),
            source=subset,
        )
        for subset in subsets
        for number, row in enumerate(files.rows(f"llmbar/{subset}/dataset.json"), 1)
    ]
    return pairs, [review for subset in subsets for review in _llmbar_reviews(files, subset)]


def _llmbar_reviews(files: Files, subset: str) -> Iterator[Review]:
    """A judge is a model with a prompt, and is named MODEL/PROMPT."""
    folder = f"llmbar/{subset}/"
    for path in files.under(folder):
        judge = path.removeprefix(folder).removesuffix(".json")
        if judge == "dataset":
            continue
        for number, row in enumerate(files.rows(path), 1):
            for key, result in row["results"][-1].items():
                # The winner is already in the pair's own order.
                vote, text = _LLMBAR_VOTES.get(result["winner"]), result["completion"][0]
                review = recorded_review(f"llmbar-{subset}-{number}", judge, vote, text)
                yield replace(review, order=_LLMBAR_ORDERS[key], model=judge.partition("/")[0])


def pandalm(files: Files) -> tuple[list[Pair], list[Review]]:
    """Three annotators for each pair, and two judges in one order."""
    reviews = [
        recorded_review(
            f"pandalm-{row['idx']}",
            judge,
            _PANDALM_VOTES.get(str(row[f"{prefix}_result"])),
            row[f"{prefix}_reason"],
        )
        for judge, prefix in (("gpt-3.5-turbo", "gpt"), ("pandalm-7b", "pandalm"))
        for row in files.rows(f"pandalm/{judge}-testset-v1.json")
    ]
    return list(map(_pandalm_pair, files.rows("pandalm/testset-v1.json"))), reviews


def _pandalm_pair(row: Row) -> Pair:
    question = paragraphs(row["instruction"], row["input"])
    votes = tuple(_PANDALM_VOTES[str(row[f"annotator{number}"])] for number in (1, 2, 3))
    model_a, model_b = row["cmp_key"].split("_")
    return Pair(
        question,
        as_text(row["response1"]),  # Six responses are the JSON value `true`.
        as_text(row["response2"]),
        id=f"pandalm-{row['idx']}",
        label=majority(votes),
        group=group_of(question),
        source="pandalm",
        model_a=model_a,
        model_b=model_b,
        human_votes=votes,
        extra={"motivation_app": row["motivation_app"]},
    )


def judgebench(files: Files) -> tuple[list[Pair], list[Review]]:
    """A right and a wrong answer by GPT-4o. Each judge's file repeats the pairs."""
    rows = {PurePosixPath(path).stem: files.rows(path) for path in files.under("judgebench/")}
    pairs = [
        Pair(
            row["question"],
            row["response_A"],
            row["response_B"],
            id=row["pair_id"],
            label=known_label(row["label"]),
            group=group_of(row["question"]),
            source=row["source"],
        )
        for row in rows["o1-mini-2024-09-12"]
    ]
    reviews = []
    for name, judge_rows in rows.items():
        for row in judge_rows:
            for order, game in zip(ORDERS, row["judgments"], strict=True):
                judge, text = name.rpartition("_")[2], game["judgment"]["response"]
                vote = known_label(game["decision"])
                reviews.append(shown_in(order, recorded_review(row["pair_id"], judge, vote, text)))
    return pairs, reviews
