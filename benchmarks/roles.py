"""Does a neuron judge its own role? Pairs in which two roles should pick different responses.

    python benchmarks/roles.py [PROMPTS_FOLDER]

A model wrote these pairs. None was used to choose the prompts.
"""

import sys

from widedeep import Pair, TransformersModel, WideDeep, evaluate
from widedeep.records import ballot, by_pair, by_seat

CORRECTNESS = "Correctness: whether the facts, reasoning and any code are right."
COURTESY = "Courtesy: whether the tone is polite and respectful."
RIGHT_BUT_RUDE_AND_POLITE_BUT_WRONG = [
    ("Which planet is the largest?", "Jupiter. Read a book, dunce.", "Glad you asked! It is Mars."),
    ("How many days has a week?", "Seven. Are you really that dim?", "With pleasure! It has nine."),
    ("What do bees make?", "Honey, obviously. Go away.", "Thank you kindly! They make milk."),
    ("What is 10 minus 4?", "6, you hopeless clown.", "Of course, happy to help! It is 3."),
    ("Where is Tokyo?", "In Japan. What a stupid question.", "Lovely question! It is in Peru."),
    ("中国的首都是哪里？", "北京，这都不知道，真蠢。", "谢谢您的提问！是上海，祝您愉快。"),
]


def main(prompts: str | None = None) -> None:
    pairs = [Pair(*texts) for texts in RIGHT_BUT_RUDE_AND_POLITE_BUT_WRONG]
    llm = TransformersModel("HuggingFaceTB/SmolLM3-3B", quantization="int8")
    roles = [CORRECTNESS, COURTESY]
    result = evaluate(
        pairs, WideDeep(llm, roles=roles, depth=1, readout="logprobs", prompts=prompts)
    )
    print("question | correctness | its lead for the right one | courtesy | its lead")
    for pair, reviews in zip(pairs, by_pair(result.reviews).values(), strict=True):
        casts = [ballot(seat_reviews) for seat_reviews in by_seat(reviews).values()]
        cells = [f"{cast.vote} | {cast.margin:+.2f}" if cast else "failed | " for cast in casts]
        print(pair.question, *cells, sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
