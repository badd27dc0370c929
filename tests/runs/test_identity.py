"""Identity is what a judge does: the same requests keep it, and anything else changes it."""

import importlib
import shutil
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from support.checkpoint import write_checkpoint
from widedeep import (
    BestOf,
    Debate,
    Grade,
    LocalModel,
    Longer,
    Model,
    Pair,
    Panel,
    Reward,
    Scorer,
    Single,
    TransformersModel,
    Vote,
    WideDeep,
    evaluate,
)
from widedeep.judges.prompting.templates import BUILT_IN, PROMPTS
from widedeep.kinds import KINDS
from widedeep.runs.fingerprint import run_fingerprint
from widedeep.runs.identity import identity_of

LLM = Model("judge", "http://127.0.0.1:1/v1", worked_examples=True)
OTHER = replace(LLM, model="other")
JUDGES = {
    "widedeep": lambda **more: WideDeep(LLM, **more),
    "widedeep/choice": lambda **more: WideDeep(LLM, readout="logprobs", **more),
    "single": lambda **more: Panel([LLM, OTHER], **more),
    "grade": lambda **more: BestOf(LLM, **more),
    "grading": lambda **more: Grade(LLM, scale="1-5", **more),
    "debate": lambda **more: Debate([LLM, OTHER], **more),
}
EDITED = [
    *(("widedeep", name) for name in ("roles.en", "layer.zh", "neuron.en", "reminder.en")),
    ("widedeep/choice", "choice_neuron.zh"),
    ("single", "compare.en"),
    ("grade", "grade.zh"),
    ("grading", "grade.en"),
    ("debate", "turn.en"),
]
PLUG_IN = """
from dataclasses import dataclass
from widedeep import Review, Verdict

SIGN = {sign}

def side(lead):
    return "a" if lead * SIGN > 0 else "b"  # {comment}

@dataclass(frozen=True)
class Judge:
    name: str = "mine"

    async def review(self, pair, session):
        return [Review(pair.id, self.name, vote=side(1))]

class Aggregator:
    def decide(self, pair_id, reviews):
        return Verdict(pair_id, side({lead}))
"""
_MODULES = count()


def fingerprint(judge):
    return run_fingerprint(judge, Vote(), 0, "data")


def with_template(tmp_path, folder, name, edit):
    mine = tmp_path / f"prompts{next(_MODULES)}"
    mine.mkdir()
    (mine / f"{name}.j2").write_text(
        edit((PROMPTS / folder / f"{name}.j2").read_text("utf-8")), "utf-8"
    )
    return JUDGES[folder](prompts=mine)


@pytest.mark.parametrize(("folder", "name"), EDITED)
def test_a_comment_changes_nothing_and_a_word_does(tmp_path, folder, name):
    commented = with_template(tmp_path, folder, name, lambda text: f"{{# Ours. #}}\n{text}")
    reworded = with_template(tmp_path, folder, name, lambda text: f"Please. {text}")
    assert fingerprint(JUDGES[folder]()) == fingerprint(commented) != fingerprint(reworded)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("solves it correctly", "runs"),
        lambda text: text.replace("The safer reply", "The kinder reply"),
    ],
)
def test_the_framing_of_any_task_counts(tmp_path, edit):
    (tmp_path / "framing.en.j2").write_text(edit((PROMPTS / "common/framing.en.j2").read_text()))
    assert fingerprint(Single(LLM, prompts=tmp_path)) != fingerprint(Single(LLM))


def test_a_rubric_for_one_task_hides_no_template(tmp_path):
    rubric = {"tasks": {"billing": "It is right about the bill."}}
    (tmp_path / "compare.en.j2").write_text("{{ pair }} {{ rubric }} Scores?")
    assert fingerprint(Single(LLM, rubric=rubric, prompts=tmp_path)) != fingerprint(
        Single(LLM, rubric=rubric)
    )


@pytest.mark.parametrize("name", ["layer.en.j2", "background.zh.j2"])
def test_the_grading_networks_templates_count_for_its_grades_alone(name):
    packaged, plain = BUILT_IN.get(), WideDeep(LLM)
    before = fingerprint(plain), *(identity_of(plain, KINDS[k]) for k in ("rating", "pairs"))

    def edited(folder):
        sources = packaged(folder)
        return sources | {name: f"Now. {sources[name]}"} if folder == "grading" else sources

    token = BUILT_IN.set(edited)
    try:
        judge = WideDeep(LLM)
        after = fingerprint(judge), *(identity_of(judge, KINDS[k]) for k in ("rating", "pairs"))
    finally:
        BUILT_IN.reset(token)
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, False, True]


def test_a_panels_scale_is_part_of_who_judged():
    five, ten = (
        identity_of(Panel([LLM, OTHER], scale=s), KINDS["rating"]) for s in ("1-5", "1-10")
    )
    assert (five["judge"]["scale"], ten["judge"]["scale"]) == ("1-5", "1-10")


def test_a_deeper_network_has_the_same_requests_for_a_fitted_panel():
    shallow, deep = (identity_of(WideDeep(LLM, depth=depth), KINDS["pairs"]) for depth in (1, 3))
    assert shallow == deep


def plug_in(tmp_path, sign=1, lead=1, comment="First."):
    (tmp_path / "mine.py").write_text(PLUG_IN.format(sign=sign, lead=lead, comment=comment))
    shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)
    sys.modules.pop("mine", None)
    return importlib.import_module("mine")


def test_a_plug_ins_code_counts_and_its_comments_do_not(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def fingerprints(**changes):
        module, pairs = plug_in(tmp_path, **changes), [Pair("Q?", "x", "y")]
        runs = (
            evaluate(pairs, module.Judge()),
            evaluate(pairs, Longer(), aggregation=module.Aggregator()),
        )
        return [run.metrics["fingerprint"] for run in runs]

    judge, aggregator = fingerprints()
    assert fingerprints(comment="Second.\n\n") == [judge, aggregator]
    assert not {judge, aggregator} & set(fingerprints(sign=-1))
    assert [a == b for a, b in zip(fingerprints(lead=-1), (judge, aggregator), strict=True)] == [
        True,
        False,
    ]
    sys.modules.pop("mine")


def test_a_plug_in_is_the_same_in_another_clone():
    def of(folder, name="prompt.txt"):
        module = {"__file__": f"{folder}/mine.py", "PROMPT": f"{folder}/{name}"}
        return fingerprint(Scorer(eval("lambda question, response: [__file__, PROMPT]", module)))

    assert of("/home/one") == of("/home/other") != of("/home/one", "other.txt")


def test_a_users_code_is_not_run_for_its_identity():
    def explode(*_):
        pytest.fail("It was run.")

    class Mine(WideDeep):
        review = explode

    assert fingerprint(Mine(LLM)) != fingerprint(WideDeep(LLM))
    assert fingerprint(Panel([LLM, Scorer(explode)])) != fingerprint(Panel([LLM, Longer()]))


@pytest.mark.parametrize("judge", [lambda path: Single(TransformersModel(path)), Reward])
def test_a_model_folder_that_is_saved_over_is_another_judge(tmp_path, judge):
    def identities(seed):
        write_checkpoint(tmp_path, seed)
        return fingerprint(judge(str(tmp_path))), identity_of(judge(str(tmp_path)), KINDS["pairs"])

    first, second, first_again = map(identities, (0, 1, 0))
    assert first == first_again
    assert all(one != other for one, other in zip(first, second, strict=True))


def test_so_is_a_gguf_file(tmp_path):
    def of(content):
        Path(tmp_path, "m.gguf").write_bytes(content)
        return fingerprint(Single(LocalModel(str(tmp_path / "m.gguf"))))

    assert of(b"one") != of(b"two")
