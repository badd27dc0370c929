"""Made-up judges, each with one fault or none. No model gave these reviews."""

import random
from dataclasses import dataclass, field, replace

import pytest

from widedeep import Item, Longer, Pair, Review, Scorer, evaluate, report, sweep
from widedeep.records import ORDERS, SIGN, outcome_of


def pairs(count=200, seed=0):
    draw = random.Random(seed)
    return [
        Pair(f"Q{n}", *("x" * draw.randint(20, 400) for _ in "ab"), label=draw.choice("ab"))
        for n in range(count)
    ]


@dataclass(frozen=True)
class Network:
    """Neurons that see the label through noise, part of which they may share."""

    width: int = 3
    depth: int = 1
    own_noise: float = 1.0
    shared_noise: float = 0.0
    copies: bool = False
    pulled_first: dict = field(default_factory=dict)
    """By layer."""
    roles: str = "fixed"
    role_names: int = 1000
    name = "network"
    aggregation = "mean"

    async def review(self, pair, session):
        draw, reviews = random.Random(pair.question), []
        common = SIGN[pair.label or draw.choice("ab")] + draw.gauss(0, self.shared_noise)
        for layer in range(1, self.depth + 1):
            if layer == 1 or not self.copies:
                leads = [common + draw.gauss(0, self.own_noise) for _ in range(self.width)]
            for number, lead in enumerate(leads, 1):
                role = f"Angle {draw.randrange(self.role_names)}: what it looks at"
                for order, side in zip(ORDERS, (1, -1), strict=True):
                    gap = max(-4, min(4, lead + side * self.pulled_first.get(layer, 0)))
                    said = {"vote": outcome_of(gap), "scores": (5.5 + gap, 5.5 - gap), "role": role}
                    reviews.append(Review(pair.id, f"neuron {number}", order, layer, **said))
        return reviews


def diagnosis(items, judge, **options):
    return {own["check"]: own for own in evaluate(items, judge, **options).metrics["diagnosis"]}


def unlabelled(items):
    return [replace(item, label=None) for item in items]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [20, 200])
def test_a_sound_judge_raises_no_alarm(count, seed):
    judge = Network(depth=2, roles="generated")
    assert diagnosis(pairs(count, seed), judge) == {}
    assert diagnosis(unlabelled(pairs(count, seed)), judge) == {}


def test_neurons_that_agree_by_being_right_are_cleared_by_labels():
    assert diagnosis(pairs(), Network(depth=2, own_noise=0.2)) == {}


def test_few_questions_raise_no_alarm_however_many_pairs_they_have():
    faulty = Network(depth=2, shared_noise=3, copies=True, pulled_first={1: 3}, role_names=1)
    items = [replace(pair, group=str(n % 10)) for n, pair in enumerate(pairs())]
    assert diagnosis(items, replace(faulty, roles="generated")) == diagnosis(items, Longer()) == {}


@pytest.mark.parametrize("labels", [list, unlabelled])
@pytest.mark.parametrize(
    ("judge", "check", "words"),
    [
        (Longer(), "length", "follows length"),
        (Network(pulled_first={1: -3}), "position", "shown second"),
        (Network(depth=2, pulled_first={2: 3}), "position", "In layer 2"),
        (Network(width=4, shared_noise=1.5, own_noise=0.3), "alike", "worth 1.0 independent"),
        (Network(width=1, depth=2, copies=True), "copying", "100% of its reviews repeat"),
        (Network(width=1, depth=2, shared_noise=2, own_noise=0.2), "copying", "correlate at 0.99"),
        (Network(roles="generated", role_names=1), "same_roles", "on 100% of the items"),
    ],
)
def test_a_fault_is_found_alone_with_or_without_labels(judge, check, words, labels):
    found = diagnosis(labels(pairs()), judge)
    assert list(found) == [check]
    assert words in found[check]["text"]
    assert "; try " in found[check]["text"]


def test_fixed_roles_are_meant_to_repeat():
    assert diagnosis(pairs(), Network(role_names=1)) == {}


def test_following_length_is_no_fault_where_people_do():
    items = [replace(p, label="ab"[len(p.response_a) < len(p.response_b)]) for p in pairs()]
    assert diagnosis(items, Longer()) == {}


def test_grades_that_follow_length_are_found():
    items = [Item(pair.question, (pair.response_a,)) for pair in pairs()]
    assert list(diagnosis(items, Scorer(lambda question, response: len(response)))) == ["length"]


def test_the_wrong_ties_of_a_vote_are_found():
    (found,) = diagnosis(pairs(), Network(width=2), aggregation="vote").values()
    assert (found["check"], found["value"]) == ("ties", 1)
    assert "aggregation=mean" in found["text"]


def test_a_judge_that_only_tells_sources_apart_is_found():
    items = [
        Pair(f"Q{n}", *responses, label=label, source=source)
        for source, responses, labels in (("x", "21", "aaab"), ("y", "12", "bbba"))
        for n, label in enumerate(labels * 15, 1000 * ord(source))
    ]
    found = diagnosis(items, Scorer(lambda question, response: float(response)))
    assert found["pooled"]["value"] == pytest.approx(0)
    assert "Kappa is 0.50 over all sources" in found["pooled"]["text"]


def test_it_is_said_in_the_terminal_the_answer_and_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = evaluate(pairs(), Longer())
    start = result.metrics["diagnosis"][0]["text"][:24]
    assert start in " ".join(str(result).split())
    swept = sweep(pairs(), [Longer(), Network()], "tracker=none")
    (sentence,) = swept.answer.to_dict()["sets"][0]["diagnosis"]
    assert start in sentence
    assert start in " ".join(str(swept).split())
    report(swept)
    (page,) = tmp_path.rglob("*.html")
    assert start in page.read_text(encoding="utf-8")
