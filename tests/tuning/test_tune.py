import json
import math
import pickle
import random
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from support.endpoint import ROLES, completion, scored
from widedeep import (
    BestOf,
    Grade,
    InputError,
    Item,
    Model,
    Pair,
    Panel,
    Reply,
    Review,
    RunStopped,
    Single,
    TransformersModel,
    WideDeep,
    evaluate,
    label,
    load_judge,
    tune,
)
from widedeep.tuning.calibration import OVERLAP, signals_of
from widedeep.tuning.choosing import Climb

RULE = "An answer that promises a refund fails."
WHY = "We never promise money."


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tickets(count, per_question=1):
    """People fail an answer that is rude or promises a refund."""
    flaws = ["polite", "gentle", "stupid", "refund"]  # Length gives nothing away.
    return [
        Item(
            f"Ticket {n // per_question}?",
            (f"Answer {n:03} {flaws[n % 4]}.",),
            id=f"t{n}",
            label=int(n % 4 < 2),
            extra={"note": WHY} if flaws[n % 4] == "refund" else {},
        )
        for n in range(count)
    ]


def answer_in(call):
    return re.findall(r"<answer\w*>\n(.*?)\n</answer", call.prompt, re.DOTALL)[-1]


def questions_in(call):
    return re.findall(r"Ticket \d+", call.prompt)


def teachable(by):
    """It knows of rudeness, and learns of refunds if its prompt holds `by`."""

    def behave(call):
        if "Write only the list" in call.prompt:
            return f"1. {RULE}" if WHY in call.prompt else "1. Be fair."
        if "write a new instruction" in call.prompt:
            return f"```\n{RULE}\n```"
        flaws = ["stupid", "refund"] if by in call.prompt else ["stupid"]
        return f"I read it.\n[[{'FAIL' if any(f in answer_in(call) for f in flaws) else 'PASS'}]]"

    return behave


@pytest.fixture
def grader(endpoint):
    return Grade(Model("judge", endpoint.url, price_in=1, price_out=1), scale="pass_fail")


@dataclass(frozen=True)
class Reads:
    """Its grade, or its lead for response a, is the number that starts the response."""

    scale: str = "1-10"
    name = "reads"

    async def review(self, item, session):
        first, *second = (float(response.split()[0]) for response in item.responses)
        if second:
            vote = "a" if first > second[0] else "b"
            return [Review(item.id, self.name, vote=vote, scores=(first, second[0]))]
        if self.scale != "pass_fail":
            return [Review(item.id, self.name, response=1, grade=first)]
        chance = 1 / (1 + math.exp(-first))
        grade, chances = int(chance > 0.5), (chance, 1 - chance, 0)
        return [Review(item.id, self.name, response=1, grade=grade, probabilities=chances)]


def lenient(count, seed=0, offset=lambda n: 2):
    draw = random.Random(seed)
    return [
        Item(f"q{n}", (f"{(n % 2 * 3 - 1.5) + offset(n) + draw.gauss(0, 1):.2f}",), label=n % 2)
        for n in range(count)
    ]


def test_a_threshold_mends_a_lenient_judge_and_later_figures_leave_its_labels_out():
    items = lenient(300)
    tuning = tune(items, Reads("pass_fail"), labels=100)
    assert (tuning.kept, tuning.labels, tuning.tested) == (["threshold"], 100, 200)
    assert tuning.before.value < 0.45 < 0.75 < tuning.after.value
    assert tuning.gain.value == pytest.approx(tuning.after.value - tuning.before.value)
    assert "The tuned judge is better" in str(tuning)

    later = evaluate(items, pickle.loads(pickle.dumps(tuning.judge))).metrics
    assert (later["fitted_on"], later["scored"]) == (100, 200)
    assert later["kappa"] == pytest.approx(tuning.after.value)
    with pytest.raises(InputError, match="tuned on single responses"):
        evaluate([Item("q", ("1", "2"))], tuning.judge)


def test_the_labels_that_a_judge_was_tuned_on_vouch_for_nothing_later():
    items = lenient(200)
    judge = tune(items[:100], Reads("pass_fail")).judge
    unlabelled = [replace(item, label=None) for item in items]
    assert evaluate(unlabelled, judge).metrics["fitted_on"] == 100
    run = evaluate([*items[:100], *unlabelled[100:]], judge)
    assert label(run, target=0.7, format="none").stage == "sampling"


def test_each_source_gets_a_threshold_of_its_own_where_the_labels_support_it():
    items = lenient(300, offset=lambda n: 3 if n % 4 < 2 else -3)
    items = [replace(item, source=f"s{n % 4 < 2}") for n, item in enumerate(items)]
    tuning = tune(items, Reads("pass_fail"), labels=100)
    assert "sources" in tuning.kept
    assert tuning.after.value > 0.7


def test_an_earlier_step_stays_where_the_last_fails_the_final_check(monkeypatch):
    items = [
        replace(item, responses=(f"{item.responses[0]} {'no' if n % 2 else 'ok'}",), reference="no")
        for n, item in enumerate(lenient(100))
    ]
    assert tune(items, Reads("pass_fail")).kept[:2] == ["threshold", "overlap"]
    is_a_gain = Climb._is_a_gain
    monkeypatch.setattr(
        Climb, "_is_a_gain", lambda climb, c: "overlap" not in c.steps and is_a_gain(climb, c)
    )
    assert tune(items, Reads("pass_fail")).kept == ["threshold"]


def test_overlap_with_the_reference_joins_where_it_knows_more():
    items = [
        replace(
            item, responses=(f"0.{n % 7} {'right' if item.label else 'wrong'}",), reference="right"
        )
        for n, item in enumerate(lenient(60))
    ]
    tuning = tune(items, Reads("pass_fail"))
    assert (tuning.kept, tuning.after.value) == (["threshold", "overlap"], 1)
    assert (tuning.to_dict()["test"], tuning.tested) == ("cross_validated", 60)


def test_one_of_several_references_is_a_whole_overlap():
    item = Item("Who?", ("Ada",), reference="Ada | Lady Lovelace\n\nMiss Byron")
    assert signals_of(item, [])[OVERLAP] == 1


def test_pairs_get_a_tie_band_only_in_the_source_that_has_ties():
    draw, pairs = random.Random(0), []
    for n in range(400):
        lead, source = draw.uniform(-4, 4), ["chat", "code"][n % 2]
        label = "tie" if source == "chat" and abs(lead) < 2 else "ab"[lead < 0]
        pairs.append(Pair(f"q{n}", f"{5 + lead:.2f}", "5.00", label=label, source=source))
    tuning = tune(pairs, Reads(), labels=100)
    assert "sources" in tuning.kept
    close = [Pair("new", "6.00", "5.00", source=source) for source in ("chat", "code")]
    assert [v.verdict for v in evaluate(close, tuning.judge).verdicts] == ["tie", "a"]


def test_ratings_are_measured_by_rmse_and_a_fall_is_a_gain():
    items = [Item(f"q{n}", (str(n % 4 + 7),), label=n % 4 + 2) for n in range(160)]
    figures = tune(items, Reads()).to_dict()
    assert (figures["measure"], figures["before"]) == ("rmse", 5)
    assert figures["low"] > 4.5 > 0.3 > figures["after"]


@pytest.mark.parametrize("scale", ["pass_fail", "1-10"])
def test_random_labels_seldom_keep_a_step(scale):
    kept = 0
    for seed in range(20):
        draw = random.Random(seed)
        labels = [0, 1] if scale == "pass_fail" else [2, 5, 9]
        items = [
            Item(f"q{n}", (f"{draw.uniform(1, 4):.2f}" + " x" * draw.randrange(9),), label=label)
            for n, label in enumerate(draw.choices(labels, k=80))
        ]
        kept += bool(tune(items, Reads(scale), labels=60, seed=seed).kept)
    assert kept <= 1


def test_where_nothing_helps_the_judge_is_unchanged(endpoint, grader):
    endpoint.behave = teachable(by="nothing will do")
    tuning = tune(tickets(80), grader, labels=48)
    assert tuning.judge is grader
    figures = tuning.to_dict()
    assert [figures[name] for name in ("kept", "gain", "low", "high")] == [[], 0, 0, 0]
    assert figures["before"] == figures["after"] > 0
    assert "Nothing helped" in str(tuning)


def test_examples_come_first_with_their_notes_and_never_from_the_items_own_question(
    endpoint, grader
):
    endpoint.behave, items = teachable(by=WHY), tickets(80, per_question=2)
    tuning = tune(items, grader, labels=56, steps=["free", "examples"])
    assert (tuning.kept, tuning.after.value) == (["examples"], 1)
    assert tuning.cost_after.tokens > tuning.cost_before.tokens
    lesson = endpoint.calls[-1].prompt.partition("Judge the next item")[0]
    assert all(call.prompt.startswith(lesson) for call in endpoint.calls[-24:])

    endpoint.calls.clear()
    evaluate([replace(item, id=f"new-{item.id}", group=None) for item in items], tuning.judge)
    assert endpoint.calls
    for call in endpoint.calls:
        question = re.search(r"<question>\n(.*)", call.prompt)[1]
        assert call.prompt.count(question) == 1


def test_a_task_that_all_items_share_hides_no_example(endpoint, grader):
    endpoint.behave = teachable(by=WHY)
    items = [replace(item, question="Reply kindly.", group=item.id) for item in tickets(60)]
    judge = tune(items, grader, steps=["examples"]).judge
    assert evaluate([Item("Reply kindly.", ("A refund!",))], judge).verdicts[0].score == 0


def test_answers_with_contexts_of_their_own_still_share_their_question(endpoint, grader):
    endpoint.behave = teachable(by=WHY)
    items = [replace(item, context=item.id) for item in tickets(48, per_question=2)]
    assert tune(items, grader, steps=["examples"]).kept == ["examples"]
    assert all(len(set(asked)) == len(asked) for asked in map(questions_in, endpoint.calls))


def test_labels_on_each_criterion_are_enough(endpoint, grader):
    endpoint.behave = teachable(by=WHY)
    items = [replace(i, label=None, criterion_labels={"Tone": i.label}) for i in tickets(32)]
    assert tune(items, replace(grader, rubric={"tone": "It is kind."}), steps=["free"]).labels == 32


def test_length_counts_no_further_than_the_labels_went():
    items = [Item(f"q{n}", ("5" + " x" * (9 + n % 4),), label=3 + n % 4) for n in range(40)]
    tuning = tune(items, Reads())
    assert "length" in tuning.kept
    longest, padded = evaluate([items[3], Item("q", ("5" + " x" * 900,))], tuning.judge).verdicts
    assert padded.score == longest.score < 7


def test_a_calibration_is_never_dropped_or_misapplied(endpoint, grader):
    endpoint.behave = lambda call: f"Rating: [[{4 if 'stupid' in answer_in(call) else 9}]]"
    items = [replace(i, label=1 if "stupid" in i.responses[0] else 5) for i in tickets(24)]
    tuning = tune(items, replace(grader, scale="1-10"), steps=["free"])
    with pytest.raises(InputError, match=r"fitted for judge and 1-10.*newer"):
        load_judge(tuning.save("judge.json"), model_settings={"model": "newer"})
    with pytest.raises(InputError, match="tune the whole"):
        Panel([tuning.judge, grader.llm])
    with pytest.raises(InputError, match="Leave it out"):
        evaluate(items, tuning.judge, aggregation="vote")


def test_the_command_learns_guidelines_from_notes_and_saves_a_judge_that_runs(cli, endpoint):
    endpoint.behave = teachable(by=RULE)
    rows = [
        {
            "question": item.question,
            "response": item.responses[0],
            "label": item.label,
            **item.extra,
        }
        for item in tickets(80)
    ]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data = ["data=file", "data.path=rows.jsonl", *endpoint.words]
    run = cli("run", *data, "judge=grade", "judge.scale=pass_fail", "--json").json()["run"]
    assert not any(WHY in call.prompt for call in endpoint.calls)

    finished = cli("tune", run, "--labels", 54, "--writer", "wise", "--json")
    figures = finished.json()
    assert (figures["kept"], figures["guidelines"]) == (["guidelines"], [RULE])
    assert (figures["after"], figures["tested"]) == (1, 26)
    assert "The step 'guidelines' needs about" in finished.err
    assert [call.body["model"] for call in endpoint.calls].count("wise") == 1
    assert RULE in cli("tune", run, "--labels", 54, "--writer", "wise").out

    saved = Path("judge.json")
    saved.write_text(saved.read_text().replace(RULE, f"{RULE} Always."))
    assert load_judge(saved).guidelines == (f"{RULE} Always.",)
    later = cli("run", *data, "judge=saved", "judge.path=judge.json", "--json").json()
    assert (later["kappa"], later["scored"]) == (1, 26)


def test_a_step_that_the_budget_cannot_buy_is_never_begun(endpoint, grader):
    endpoint.behave = teachable(by=WHY)
    run = evaluate(tickets(60), grader)
    endpoint.calls.clear()
    tuning = tune(run, grader, budget_usd=0.001)
    assert [step.outcome[:11] for step in tuning.steps[-2:]] == ["over budget"] * 2
    assert (endpoint.calls, tuning.spent_usd) == ([], 0)
    unpriced = replace(grader, llm=Model("judge", endpoint.url))
    assert "over budget" in tune(run, unpriced, budget_usd=0).steps[-1].outcome
    assert not endpoint.calls
    with pytest.raises(RunStopped, match="Nothing was sent"):
        tune(tickets(60), grader, budget_usd=0.001, cache_dir="other")


def test_the_cache_is_the_runs_unless_it_is_turned_off(endpoint, grader):
    endpoint.behave = teachable(by=WHY)
    run = evaluate(tickets(24), grader, cache_dir="of-the-run")

    def new_calls(**settings):
        endpoint.calls.clear()
        tune(run, grader, steps=["examples"], **settings)
        return len(endpoint.calls)

    calls = [new_calls(cache_dir=None), new_calls(), new_calls(), new_calls(cache_dir=None)]
    assert calls == [18, 18, 0, 18]
    assert [path.name for path in Path().iterdir()] == ["of-the-run"]


def test_the_study_holds_a_local_model_once_at_a_time(cli, monkeypatch):
    events = []

    class Engine:
        async def reply(self, request):
            return Reply("[[PASS]]")

        async def close(self):
            events.append("freed")

    async def connect(llm):
        events.append("loaded")
        return Engine()

    monkeypatch.setattr(TransformersModel, "connect", connect)
    rows = (f"{item.question},{item.responses[0]},{item.label}" for item in tickets(24))
    Path("rows.csv").write_text("\n".join(["question,response,label", *rows]))
    judge = ["llm=transformers", "llm.model=org/m", "judge=grade", "judge.scale=pass_fail"]
    study = ["study=tuning", "study.splits=1", "study.steps=[examples]", "tracker=none"]
    assert cli("run", "data=file", "data.path=rows.csv", *judge, *study).status == 0
    assert events == ["loaded", "freed"] * 2


def test_a_study_spends_from_the_sweeps_budget_and_says_so(cli, endpoint):
    endpoint.behave = teachable(by=WHY)
    rows = (f"{item.question},{item.responses[0]},{item.label}" for item in tickets(24))
    Path("rows.csv").write_text("\n".join(["question,response,label", *rows]))
    words = ["run", "-m", "data=file", "data.path=rows.csv", *endpoint.words, "judge=grade"]
    words += ["judge.scale=pass_fail", "llm.price_in=1", "llm.price_out=1", "llm.max_tokens=20"]
    study = ["study=tuning", "study.splits=1", "study.steps=[examples]", "seed=0,1,2,3", "--json"]

    whole = cli(*words, *study, "cache_dir=whole").json()["spent_usd"]
    calls = len(endpoint.calls)
    assert whole > cli(*words, "seed=0,1,2,3", "cache_dir=plain", "--json").json()["spent_usd"]
    endpoint.calls.clear()

    capped = cli(*words, *study, "cache_dir=capped", "runs_dir=other", f"budget_usd={whole * 0.7}")
    assert (capped.status, "stopped at the budget" in capped.err) == (1, True)
    assert len(endpoint.calls) < calls


def test_a_failed_writer_costs_only_its_step(endpoint, grader):
    behave = teachable(by=WHY)
    endpoint.behave = lambda call: (
        completion(call, "", "content_filter") if "only the list" in call.prompt else behave(call)
    )
    tuning = tune(tickets(60), grader)
    assert tuning.kept == ["examples"]
    assert tuning.steps[-1].outcome == "the writer failed (content_filter)"


def test_gepa_rewrites_the_rubric_on_request(endpoint, grader):
    endpoint.behave = teachable(by=RULE)
    tuning = tune(tickets(72), grader, labels=48, steps=["rubric"])
    assert (tuning.kept, tuning.rubric, tuning.after.value) == (["rubric"], RULE, 1)
    assert json.loads(tuning.save("judge.json").read_bytes())["holds_users_texts"]


def test_a_network_gets_roles_that_fit_the_data(endpoint):
    def behave(call):
        if "Write only the list" in call.prompt:
            return "1. Warmth: is it kind"
        wanted = "kind" if "Warmth" in call.prompt else "cold"
        return ROLES if call.wants_roles else scored(call, *(4 + (wanted in t) for t in call.shown))

    endpoint.behave = behave
    pairs = [Pair(f"q{n}", "kind", "cold" if n % 3 else "dull", label="a") for n in range(36)]
    pairs = [pair.mirrored() if n % 2 else pair for n, pair in enumerate(pairs)]
    network = WideDeep(Model("judge", endpoint.url), width=1, depth=1, roles="fixed")
    tuning = tune(pairs, network, steps=["roles"])
    assert (tuning.kept, tuning.roles) == (["roles"], ("Warmth: is it kind",))
    assert evaluate([Pair("new", "cold", "kind")], tuning.judge).verdicts[0].verdict == "b"


def test_an_item_that_the_judge_failed_gets_no_verdict_from_the_free_members():
    class Fails(Reads):
        async def review(self, item, session):
            failed = [Review(item.id, self.name, status="timeout", response=1)]
            return failed if item.question == "hard" else await super().review(item, session)

    judge = tune(lenient(100), Fails("pass_fail")).judge
    verdicts = evaluate([Item("hard", ("9",)), Item("easy", ("9",))], judge).verdicts
    assert [verdict.score for verdict in verdicts] == [None, 1]


@pytest.mark.parametrize(
    ("items", "settings", "message"),
    [
        (tickets(12), {}, "at least 20 labels on 10 questions.*There are 12 on 12 questions"),
        (tickets(40, per_question=8), {}, "There are 40 on 5 questions"),
        ([replace(item, label=1) for item in tickets(30)], {}, "are the same.*5 more"),
        (tickets(40), {"labels": 5}, "at least 20 labels, not 5"),
        (tickets(40), {"steps": ["exampels"]}, "Did you mean 'examples'"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_call(
    endpoint, grader, items, settings, message
):
    with pytest.raises(InputError, match=message):
        tune(items, grader, **settings)
    assert not endpoint.calls


def test_labels_on_one_verdict_the_best_of_several_and_a_tuned_judge_are_refused(grader):
    items, judge = lenient(400), Reads("pass_fail")
    on_passes = [
        item if float(item.responses[0]) > 0 and n < 150 else replace(item, label=None)
        for n, item in enumerate(lenient(400, offset=lambda n: 0.5))
    ]
    with pytest.raises(InputError, match="Label a random sample"):
        tune(evaluate(on_passes, judge), judge)
    with pytest.raises(InputError, match="not the best of several"):
        tune([Pair("q", "a", "b")], BestOf(by=Single(grader.llm)))
    with pytest.raises(InputError, match="Tune the original"):
        tune(items, tune(items, judge).judge)
