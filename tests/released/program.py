"""A user's program, written against the docs of version 0.1.0. Keep its imports as they are."""

from pathlib import Path

from widedeep import (
    Calibrated,
    Debate,
    Grade,
    InputError,
    LocalModel,
    Longer,
    Mean,
    Model,
    Pair,
    Panel,
    Result,
    Review,
    RunStopped,
    Single,
    Usage,
    Verdict,
    Vote,
    WideDeep,
    WideDeepError,
    evaluate,
)


def exported_names(replay=True):
    hosted = Model("gpt-4.1-mini", price_in=0.40, price_out=1.60)
    served = Model("second", "http://judge.invalid/v1", api_key_env=None, concurrency=64)
    third = Model("third", "http://judge.invalid/v1", api_key_env=None)
    embedded = LocalModel("HuggingFaceTB/SmolLM3-3B", quantization="Q4_0")
    pairs = [
        Pair("What is 17 times 3?", "A good guess is 51.", "41.", label="a"),
        {"question": "Can I return it?", "response_a": "No.", "response_b": "Yes, if good."},
    ]
    roles = ["Tone: is it polite", "Facts: is it true"]
    found = {}
    for name, judge, aggregation in [
        ("network", WideDeep(hosted, width=2, depth=1, roles=roles), Mean("last")),
        ("single", Single(embedded), None),
        ("grade", Grade(served), None),
        ("panel", Panel([served, embedded]), Vote()),
        ("fitted", Panel([hosted, served, third]), Calibrated("panel.json")),
        ("debate", Debate([hosted, served]), None),
        ("longer", Longer(), None),
    ]:
        result = evaluate(
            pairs, judge, aggregation=aggregation, cache_dir="cache", replay=replay, seed=0
        )
        assert isinstance(result, Result)
        verdict, review = result.verdicts[0], result.reviews[0]
        assert isinstance(result.pairs[1], Pair)
        assert isinstance(verdict, Verdict)
        assert isinstance(review, Review)
        assert isinstance(review.usage, Usage)
        found[name] = {
            "verdicts": [[v.id, v.verdict, v.status, v.confidence] for v in result.verdicts],
            "review": [review.pair_id, review.judge, review.order, review.layer, review.vote],
            **{key: result.metrics[key] for key in ("accuracy", "kappa", "calls", "cost_usd")},
        }
    for kind, attempt in [
        (InputError, lambda: WideDeep(hosted, depth=0)),
        (RunStopped, lambda: evaluate(pairs, Grade(third), cache_dir="cache", replay=True)),
    ]:
        try:
            attempt()
        except WideDeepError as error:
            found[kind.__name__] = isinstance(error, kind)
    return found


def user_file():
    from widedeep.data.user.source import UserFile

    pairs = UserFile("numbered.csv", labels={"a": 1, "b": 2, "tie": 0}, limit=100).load()
    return [[pair.id, pair.question, pair.label] for pair in pairs]


def recorded_set():
    from widedeep.data.recorded import load_recorded

    try:
        return load_recorded("no such set")
    except InputError:
        return "refused"


def table_and_figure():
    from widedeep.reporting.figures.runs import kappa_against_cost
    from widedeep.reporting.table import runs_table
    from widedeep.runs.folder import RunFolder

    files = sorted(Path("runs").glob("*/metrics.json"))
    table = runs_table(RunFolder.open(file.parent) for file in files)
    kappa_against_cost(table[table["data"] == "file"]).savefig("file.png", dpi=20)
    return {"data": sorted(table["data"]), "kappa": float(table["kappa"].sum())}


DOCUMENTED = (user_file, recorded_set, table_and_figure)
