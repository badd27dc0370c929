"""Made-up pairs and runs whose verdicts a test dictates."""

from pathlib import Path

from widedeep.records import Pair, Review, Usage, Verdict
from widedeep.runs.folder import RunFolder
from widedeep.runs.result import InMemory, Result

OUTCOME = {"a": "a", "b": "b", "t": "tie", "-": None}


def labelled(labels, per_question=1, **fields):
    """A pair for each letter: a, b, t for a tie, or - for no label."""
    return [
        Pair(
            f"question {at // per_question}",
            f"first {at}",
            f"second {at}",
            id=f"p{at}",
            label=OUTCOME[letter],
            **fields,
        )
        for at, letter in enumerate(labels)
    ]


def judged(name, pairs, letters, cost=0.001, model=None):
    """A run with these verdicts. A - is a debate without consensus."""
    said = list(zip(pairs, map(OUTCOME.get, letters), strict=True))
    usage = Usage(calls=1, cost_usd=cost)
    reviews = [Review(p.id, name, vote=v or "a", model=model, usage=usage) for p, v in said]
    verdicts = [
        Verdict(p.id, v, confidence=1.0) if v else Verdict(p.id, None, "no_consensus")
        for p, v in said
    ]
    metrics = {"data": name, "cost_usd": Usage.total(r.usage for r in reviews).cost_usd}
    return Result(metrics, InMemory(pairs, verdicts, reviews), name)


def stored(run, config=None):
    """Write the run to a folder of its name in the working directory, and return that name."""
    RunFolder.write(
        Path(run.name),
        config={"data": {"name": "made-up"}, **(config or {})},
        metrics={"cost_usd": run.metrics["cost_usd"]},
        pairs=run.pairs,
        reviews=run.reviews,
        verdicts=run.verdicts,
    )
    return run.name


def changed(run, **parts):
    """A copy of the run with other items, verdicts, reviews, config, files or metrics."""
    names = ("items", "verdicts", "reviews", "config", "files")
    store = InMemory(*(parts.get(name, getattr(run, name)) for name in names))
    return Result(parts.get("metrics", run.metrics), store, run.name)
