"""Wirings, role makers and aggregators that see the item."""

import json
import re
from dataclasses import dataclass, replace

import pytest

from support.endpoint import biased_judge, error
from widedeep import (
    BestOf,
    InputError,
    Item,
    Longer,
    Model,
    Pair,
    Scorer,
    Verdict,
    Vote,
    WideDeep,
    evaluate,
    plan,
    save_judge,
    sweep,
)
from widedeep.runs.fingerprint import run_fingerprint

PAIR = Pair("Why?", "A good reason.", "No.", id="1", label="a", source="quiz", reference="So.")
ROLES = ["Tone: is it kind", "Facts: is it true", "Style: is it plain"]


@dataclass(frozen=True)
class Given:
    """Answers every contract with its value, or raises it."""

    value: object

    def _answer(self):
        if isinstance(self.value, Exception):
            raise self.value
        return self.value

    def peers_of(self, neuron, width, layer):
        return self._answer()

    def make_roles(self, item, ask):
        return self._answer()

    def decide(self, pair_id, reviews):
        return self._answer()


class FromJson:
    async def make_roles(self, item, ask):
        return json.loads(await ask(f"Roles for {item.question}"))


class Peeking:
    def __init__(self):
        self.seen = []

    def decide(self, pair_id, reviews, item):
        self.seen.append(item)
        return Verdict(pair_id, "a")

    def prepare(self, judge, items):
        self.seen += items
        return self

    def make_roles(self, item, ask):
        self.seen.append(item)
        return ROLES


def test_a_neuron_reads_whom_the_wiring_names_in_that_order(judged, endpoint):
    class Backwards:
        def peers_of(self, neuron, width, layer):
            yield from range(width, neuron - 1, -1) if layer == 2 else [neuron]

    judged([PAIR], width=3, depth=3, wiring=Backwards())
    read = {
        (re.search(r"You are Reviewer (\d)", call.prompt)[1], "".join(dict.fromkeys(peers)))
        for call in endpoint.calls
        if (peers := re.findall(r"^Reviewer (\d)", call.prompt, re.MULTILINE))
    }
    assert read == {("1", "321"), ("2", "32"), ("3", "3"), ("1", "1"), ("2", "2")}


def test_plug_ins_that_do_as_ours_share_their_replies(judged, endpoint):
    ours = judged([PAIR], roles=ROLES)
    yours = judged([PAIR], roles=Given(ROLES), wiring=Given([1, 2]), replay=True)
    assert yours.reviews == ours.reviews
    assert yours.config["judge"]["wiring"] == {"_target_": f"{__name__}.Given", "value": [1, 2]}


def test_a_plan_allows_for_the_roles_that_a_reply_will_hold(cli, endpoint):
    endpoint.behave = lambda call: biased_judge(call) if call.shown else json.dumps(ROLES)
    judge = WideDeep(Model("judge", endpoint.url), roles=FromJson(), width=3)
    planned = plan([PAIR], judge).calls
    evaluate([PAIR], judge)
    assert planned == len(endpoint.calls) == 1 + 2 * 3 * 2
    assert plan([PAIR], judge).calls == 0


def test_objects_are_swept_from_python(cli, endpoint):
    parts = {"roles": ["fixed", Given(ROLES)], "judge.wiring": {"first": Given([1])}}
    llm = Model("judge", endpoint.url)
    result = sweep([PAIR], llm=llm, tracker="none", **parts)
    assert [cell.varied for cell in result.record.cells] == [{"roles": "fixed"}, {"roles": "given"}]
    assert (
        result.runs[1].name
        == evaluate([PAIR], WideDeep(llm, roles=Given(ROLES), wiring=Given([1]))).name
    )


def test_an_item_without_roles_fails_and_gets_no_others(judged, endpoint):
    endpoint.behave = lambda call: error(400, code="content_filter")
    failed = judged([PAIR], roles=FromJson())
    empty = judged([PAIR], roles=Given([" "]))
    assert [review.status for review in (*failed.reviews, *empty.reviews)] == [
        "content_filter",
        "no_roles",
    ]
    assert not failed.verdicts[0].decided
    assert len(endpoint.calls) == 1


def test_no_plug_in_is_handed_a_label(judged):
    peeking = Peeking()
    pair = replace(PAIR, human_votes=("a", "a"), extra={"winner": "a", "note": "a is right"})
    judged([pair], roles=peeking, aggregation=peeking)
    assert peeking.seen == [replace(PAIR, label=None)] * 3

    peeking, bare = Peeking(), Item("Why?", ("So.",), id="1")
    item = replace(bare, label=3, human_labels={"x": 3}, criterion_labels={"tone": 3})
    peeking.decide = lambda pair_id, reviews, item: Verdict(pair_id, score=len(item.labels()))
    assert evaluate([item], Scorer(lambda *_: 1), aggregation=peeking).verdicts[0].score == 0
    assert peeking.seen == [bare]


def test_in_a_tournament_an_aggregator_sees_each_game():
    class Shorter:
        def decide(self, pair_id, reviews, item):
            return Verdict(pair_id, "a" if len(item.response_a) < len(item.response_b) else "b")

    item = Item("Why?", ("Because.", "So.", "Why not?!"), label=1)
    assert evaluate([item], BestOf(by=Longer()), aggregation=Shorter()).verdicts[0].best == 2


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        *(("wiring", peers, "from 1 to 2") for peers in ([0, 1], [3], [1, 1], [], None, "12")),
        *(("roles", roles, "a list of texts") for roles in ("Tone: kind", None, [1])),
        ("aggregation", "a", "must return a Verdict"),
        *(
            (part, KeyError("x"), r"raised KeyError: 'x' \(.*test_plug_ins.py, line \d+\)")
            for part in ("wiring", "roles", "aggregation")
        ),
    ],
)
def test_nonsense_and_errors_name_the_plug_in(judged, endpoint, part, value, message):
    with pytest.raises(InputError, match=rf"^Given\.\w+ .*{message}"):
        judged([PAIR], **{part: Given(value)})
    assert part == "aggregation" or not endpoint.calls


@pytest.mark.parametrize(
    ("method", "message"),
    [("prepare", "must return an aggregator"), ("next_wave", "must return seats that are waiting")],
)
def test_so_do_an_aggregators_optional_methods(judged, method, message):
    methods = {method: lambda self, *arguments: [("nobody", 1)]}
    with pytest.raises(InputError, match=message):
        judged([PAIR], depth=1, aggregation=type("Mine", (Given,), methods)(None))


@pytest.mark.parametrize("part", ["wiring", "roles"])
def test_a_plug_in_is_known_by_its_settings_and_code_and_is_not_saved(part, tmp_path):
    def judge(value, factor):
        def method(self, *arguments):
            pytest.fail(f"It was run, with {factor}.")

        methods = {"peers_of": method, "make_roles": method, "__module__": __name__}
        return WideDeep(Model("judge"), **{part: type("Mine", (Given,), methods)(value)})

    same, *all_three = (
        run_fingerprint(judge(*made), Vote(), 0, "") for made in [(1, 1), (1, 1), (2, 1), (1, 2)]
    )
    assert same == all_three[0]
    assert len(set(all_three)) == 3
    with pytest.raises(InputError, match="Mine cannot be saved"):
        save_judge(judge(1, 1), tmp_path / "judge.json")
