"""The sets whose judges graded each response on its own."""

import json
from dataclasses import replace
from statistics import fmean

from widedeep.data.sampling import draw
from widedeep.data.sets.reading import Files, recorded_grade
from widedeep.records import TEXTS_MISSING, Item, Review

_CRITERIA = {
    "coherence": "its sentences form a well-organised whole",
    "consistency": "it states only facts that the article supports",
    "fluency": "each sentence is grammatical and easy to read",
    "relevance": "it keeps what is important in the article, and nothing else",
}
_GRADERS = {"full": "gpt-5.4", "mini": "gpt-5.4-mini"}


def summeval(files: Files) -> tuple[list[Item], list[Review]]:
    """An item for each summary and criterion. Its task and its source are the criterion."""
    experts, judges = (
        json.loads(files[f"summeval/{raters}_annotations.json"]) for raters in ("human", "llm")
    )
    texts = {
        (row["id"], row["model_id"]): row
        for path in files.under("summeval/texts/")
        for row in files.rows(path)
    }
    items = []
    for id in sorted(experts["e0"]):
        article, system, criterion = id.split("__")
        ratings = {expert: by_id[id] for expert, by_id in experts.items()}
        row = texts.get((article, system), {})
        item = Item(
            f"Summarise the article. Only the summary's {criterion} counts: "
            f"whether {_CRITERIA[criterion]}.",
            (row.get("decoded", ""),),
            id=id,
            label=fmean(ratings.values()),
            group=article,
            task=criterion,
            source=criterion,
            context=row.get("text"),
            models=(system,),
            human_labels=ratings,
        )
        items.append(item if row else replace(item, extra={TEXTS_MISSING: True}))
    return items, [
        recorded_grade(id, judge, 1, by_id[id]) for judge, by_id in judges.items() for id in by_id
    ]


def rewardbench2(files: Files) -> tuple[list[Item], list[Review]]:
    """Four responses without texts. A judge, named MODEL/PROMPT, graded each eight times."""
    items: dict[str, Item] = {}
    reviews: list[Review] = []
    for row in (row for path in files.under("rewardbench2/") for row in files.rows(path)):
        id = f"{row['subset']}-{row['id']}"
        # Upstream lists the right response first, which would reward a judge for a position.
        order = sorted(range(4), key=lambda place: draw("rewardbench2", id, place))
        items[id] = Item(
            "", ("",) * 4, id, order.index(0) + 1, source=row["subset"], extra={TEXTS_MISSING: True}
        )
        for size, model in _GRADERS.items():
            judge = f"{model}/{row['prompt_variant']}"
            reviews += (
                recorded_grade(id, judge, number, sample[place])
                for sample in zip(*row[f"{size}_scores"], strict=True)
                for number, place in enumerate(order, 1)
            )
    return list(items.values()), reviews
