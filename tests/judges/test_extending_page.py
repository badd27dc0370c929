import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from support.endpoint import biased_judge
from widedeep import InputError, Result
from widedeep.reporting.table import runs_table
from widedeep.sweeps.sweep import Sweep

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
COMMANDS = [shlex.split(line) for line in re.findall(r"^widedeep (.*)", PAGE, re.MULTILINE)]


@pytest.fixture(autouse=True)
def files(cli, monkeypatch):
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    for name in FILES:
        sys.modules.pop(name.removesuffix(".py"), None)


def test_the_commands_do_what_the_page_says(cli):
    plan, run, strict = (cli(*words, "tracker=none", "--json") for words in COMMANDS[:3])
    assert plan.json()["calls"] == run.json()["calls"] == 20
    verdicts = [file.read_text() for file in Path("runs").glob("*/verdicts.jsonl")]
    assert sorted(text.count('"tie"') for text in verdicts) == [0, 10]
    assert sorted(text.count("not_unanimous") for text in verdicts) == [0, 10]
    assert '"cached_calls": 20' in strict.out


def pitfalls_or_scores(call):
    return biased_judge(call) if call.shown else "Forgetting to carry\n\nAdding twice"


def test_the_pages_sweep_names_each_part_and_is_planned(cli, endpoint):
    endpoint.behave = pitfalls_or_scores
    _, *words = *COMMANDS[3], *endpoint.words, "data.size=2"
    plan = cli("plan", *words, "--json").json()
    record = cli("run", *words, "--json").json()
    assert plan["calls"] == len(endpoint.calls) == 2 * (1 + 2 * 3 * 4)
    assert len({cell["run"] for cell in record["cells"]}) == 8
    assert {(e["key"], e["from"], e["to"]) for e in record["answer"]["effects"]} == {
        ("roles", "fixed", "pitfalls"),
        ("judge.wiring", "all", "ring"),
        ("aggregation", "vote", "pool"),
    }
    ours, yours = (Result.load(f"runs/{record['cells'][at]['run']}") for at in (0, -1))
    assert list(runs_table([ours, yours])["roles"]) == ["fixed", "pitfalls"]
    assert yours.reviews[0].role == "Pitfall: does it avoid this? Forgetting to carry"


def varied(*words):
    return [record.varied for record in Sweep.parse(words, multirun=True).records]


def test_an_experiments_key_is_left_out_for_an_option_that_lacks_it():
    study = ["experiments=study_english", "arm=deep"]
    assert varied(*study, "aggregation=vote,pool") == [
        {"aggregation": "vote", "aggregation.layers": "all"},
        {"aggregation": "vote", "aggregation.layers": "last"},
        {"aggregation": "pool"},
    ]
    # The file sets judge.readout, and its arm judge.width.
    (cell,) = Sweep.parse([*study, "aggregation=pool", "judge=longer"]).cells
    assert cell.config["judge"] == {"_target_": "widedeep.Longer"}


def test_so_is_a_typed_key():
    cells = Sweep.parse(["llm=local", "judge.wiring.step=2", "judge.wiring=all,ring"], True).cells
    assert [str(cell.settings.judge.wiring) for cell in cells] == ["all", "Ring(step=2)"]
    cells = Sweep.parse(["llm=local", "roles=generated,fixed", "roles.list=['A: b']"], True).cells
    assert [cell.settings.judge.roles for cell in cells] == ["generated", ["A: b"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("aggregation=vote,pool aggregation.layres=last", "Did you mean 'aggregation.layers'"),
        ("experiments=aggregation aggregation=pool aggregation.layers=last", "Unknown key"),
        ("judge.wiring._target_=pool.Pool", "cannot be this Pool, which lacks the methods"),
        ("judge.wiring=ring judge.wiring.stpe=2", "Did you mean 'judge.wiring.step'"),
    ],
)
def test_a_mistake_is_still_refused(words, message):
    with pytest.raises(InputError, match=message):
        varied("llm=local", *words.split())


def test_the_same_parts_work_from_python():
    result = runpy.run_path("try_them.py")["result"]
    assert [verdict.verdict for verdict in result.verdicts] == ["tie"] * 10
    assert [review.vote for review in result.reviews[:2]] == ["a", "b"]


def test_the_examples_use_only_public_names():
    assert not re.search(r"(from|import) widedeep\.", PAGE)
