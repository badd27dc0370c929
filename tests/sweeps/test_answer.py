import json
import random
import shlex
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from support.judged import OUTCOME, labelled
from widedeep import Review, evaluate
from widedeep.analysis.answer import answer, headline
from widedeep.analysis.comparing import compare
from widedeep.runs.run_set import RunEntry, RunSet

TRUTH = "ab" * 100


@dataclass(frozen=True)
class Dictated:
    letters: str
    name, models, aggregation = "dictated", (), "vote"

    async def review(self, pair, session):
        vote = OUTCOME[self.letters[int(pair.id[1:])]]
        return [Review(pair.id, self.name, status="ok" if vote else "timeout", vote=vote)]


def right(share, seed=0):
    draw = random.Random(seed)
    return "".join(x if draw.random() < share else {"a": "b", "b": "a"}[x] for x in TRUTH)


def kappa(letters):
    return cohen_kappa_score(list(TRUTH), list(letters))


def cell(line, letters, calls=1, cost=None, labels=TRUTH, per_question=1, data="tickets"):
    result = evaluate(labelled(labels, per_question), Dictated(letters))
    known = {"calls": calls, "cost_usd": cost, "data": data, "data_hash": data, "judge": "j"}
    run = replace(result, metrics=result.metrics | known, path=Path(line))
    return RunEntry(dict(word.split("=") for word in line.split()), run)


def answered(*cells):
    return answer(RunSet("sweep", Path(), list(cells), group="sweep"))


def changes(found):
    return [(effect.key, effect.start, effect.end) for effect in found.effects]


def test_an_effect_sets_a_value_against_the_first_averaged_over_the_other_keys():
    said = {(w, d): right(0.9 if w == 1 else 0.7, seed=w + d) for w, d in product((4, 1), (1, 2))}
    cells = [cell(f"w={w} d={d}", own, calls=w * d, cost=w / 10) for (w, d), own in said.items()]
    found = answered(*cells)
    width, depth = found.effects
    assert changes(found) == [("w", "4", "1"), ("d", "1", "2")]
    gains = [kappa(said[1, d]) - kappa(said[4, d]) for d in (1, 2)]
    assert width.kappa.value == pytest.approx(sum(gains) / 2)
    assert (width.kappa.sign, width.calls, width.cost_usd) == (1, -4.5, pytest.approx(-0.3))
    assert depth.kappa.sign == 0
    assert f"a gain above {depth.kappa.high:.3f} is ruled out" in str(found)


@pytest.mark.parametrize(
    ("costs", "expected"),
    [((0.1, 0.3, 0.2), "k=3"), ((0.1, 0.3, None), "k=2"), ((0, 0, 0), "k=2")],
)
def test_the_cheapest_cell_that_keeps_up_is_recommended(costs, expected):
    poor, good = right(0.65), right(0.9)
    nearly = good[:-4] + "baba"
    said = zip((1, 2, 3), (poor, nearly, good), costs, strict=True)
    found = answered(*(cell(f"k={k}", letters, calls=k, cost=cost) for k, letters, cost in said))
    assert (found.recommended, found.sets[0].best.name) == (expected, "k=3")
    assert found.sets[0].longer.value == 0
    assert found.sets[0].lead_over_longer.sign == 1


def test_nothing_is_recommended_among_coins_and_each_data_set_has_its_own_answer():
    coins = [cell(f"data=x k={k}", right(0.5, k), data="x") for k in range(6)]
    found = answered(*coins, cell("data=y k=0", right(0.9), data="y"))
    assert found.recommended_by_data == {"x": None, "y": "data=y k=0"}
    assert found.recommended is None
    assert found.sets[0].best_kappa.value < found.sets[0].best.kappa.value
    assert {effect.key for effect in found.effects} == {"k"}
    assert headline(found).startswith("On x, no cell is shown to beat chance")


def test_equally_good_judges_seldom_show_an_effect_over_all_of_a_sweep():
    judges = [cell("k=0", right(0.8, seed)) for seed in range(48)]
    sweeps = [random.Random(seed).sample(judges, 12) for seed in range(20)]
    effects = [
        answered(*(replace(judge, settings={"k": str(k)}) for k, judge in enumerate(sweep))).effects
        for sweep in sweeps
    ]
    assert all(len(of_sweep) == 11 for of_sweep in effects)
    assert sum(any(effect.kappa.sign for effect in of_sweep) for of_sweep in effects) <= 1


def test_a_cell_cannot_win_on_the_few_pairs_that_it_decided():
    whole = right(0.8)
    found = answered(cell("k=1", whole, calls=9), cell("k=2", TRUTH[:60] + "-" * 140))
    assert found.recommended == "k=1"
    shared = cohen_kappa_score(list(TRUTH[:60]), list(whole[:60]))
    assert found.effects[0].kappa.value == pytest.approx(1 - shared)
    assert "too many pairs lack a verdict for k=2" in found.remarks()[0]


def test_an_incomplete_grid_compares_only_cells_that_differ_in_one_key():
    stopped = RunEntry({"w": "1", "d": "1"}, None, error="No money.", stopped=True)
    failed = RunEntry({"w": "4", "d": "2"}, None, error="No server.")
    done = [cell(line, right(0.8)) for line in ("w=1 d=2", "w=2 d=1", "w=4 d=1")]
    found = answered(stopped, *done, failed)
    assert changes(found) == [("w", "2", "4")]
    rows = [row[1] for row in next(found.blocks()).rows]
    assert rows == ["stopped by the budget", "failed"]
    assert answered(stopped, done[0]).sets[0].cells[0].name == "w=1 d=2"


def test_an_arm_is_compared_with_the_settings_that_it_brings():
    lines = ["arm=plain judge=narrow depth=1", "arm=net depth=2 w=1", "arm=net depth=2 w=2"]
    found = answered(*(cell(line, right(0.8)) for line in lines))
    assert changes(found) == [("arm", "plain", "net"), ("w", "1", "2")]


def test_without_labels_only_the_costs_are_compared():
    found = answered(*(cell(f"k={k}", "abab", calls=k, labels="----") for k in (1, 3)))
    [effect] = json.loads(json.dumps(found.to_dict(), allow_nan=False))["effects"]
    assert (effect["difference"], effect["calls"], found.recommended) == (None, 2, None)
    assert "no pair has a label" in headline(found)


def test_the_warning_counts_questions():
    [warning] = answered(cell("k=1", right(0.8), per_question=40)).remarks()
    assert "On tickets, the figures rest on 5 questions" in warning


@pytest.fixture
def swept(cli):
    columns = [right(0.75, seed) for seed in range(5)]
    rows = [",".join([str(at), *row]) for at, row in enumerate(zip(TRUTH, *columns, strict=True))]
    Path("votes.csv").write_text("\n".join(["id,label,p,q,r,s,t", *rows]))
    line = "-m data=votes data.path=votes.csv judge=recorded judge.width=1,5 tracker=none --json"
    return Path(cli("run", *line.split()).json()["path"])


def test_a_record_a_folder_and_python_agree_and_the_command_runs_the_cell(cli, swept):
    found = cli("compare", swept, "--json").json()
    [effect] = found["effects"]
    assert list(effect) == [
        *("data", "key", "from", "to", "difference", "low", "high"),
        *("calls", "seconds", "cost_usd"),
    ]
    assert (effect["key"], effect["from"], effect["to"]) == ("judge.width", "1", "5")
    assert compare(swept).to_dict() == found
    assert cli("compare", "runs", "--json").json() == found | {"name": "runs"}

    swept.unlink()
    loose = cli("compare", "runs", "--json").json()
    assert (loose["effects"], loose["recommended"]) == ([effect], found["recommended"])
    again = cli(*shlex.split(found["sets"][0]["recommended"]["command"])[1:], "--json").json()
    assert Path(found["recommended"]).name in json.dumps(again)


def test_a_record_without_commands_for_its_cells_still_gives_one(swept):
    record = json.loads(swept.read_bytes())
    for own in record["cells"]:
        del own["command"], own["stopped"]
    swept.write_text(json.dumps(record))
    [found] = compare(swept).sets
    widths = [word for word in found.recommended.command.split() if "width" in word]
    assert widths == [found.recommended.name]


def test_runs_that_came_without_their_pairs_are_listed_and_not_tested(swept):
    for file in swept.parent.glob("*/pairs.jsonl"):
        file.unlink()
    found = compare(swept)
    assert (found.recommended, len(found.sets[0].cells)) == (None, 2)
    assert "not tested" in headline(found)


def test_results_in_memory_are_compared_and_shown_in_a_notebook():
    weak, strong = (cell(f"k={share}", right(share)).run for share in (0.6, 0.9))
    found = compare([weak, strong])
    assert found == compare(weak, strong)
    assert found.differences[0].call == "better"
    assert "<table>" in found._repr_html_()


def test_where_nothing_is_billed_the_cheapest_is_the_least_work_and_not_the_fewest_calls():
    def unbilled(line, calls, read, written):
        entry = cell(line, right(0.9), calls, cost=0.0)
        tokens = {"prompt_tokens": read, "completion_tokens": written}
        tokens |= {"cached_tokens": read // 2, "model_seconds": calls}
        return replace(entry, run=replace(entry.run, metrics=entry.run.metrics | tokens))

    cells = unbilled("roles=generated", 3, 900, 200), unbilled("roles=fixed", 4, 1200, 4)
    [of_set] = answered(*cells).sets
    assert (of_set.recommended.name, of_set.expense) == ("roles=fixed", "work")
    assert [cell.seconds for cell in of_set.cells] == [None, None]
    assert answered(cells[0]).sets[0].cells[0].seconds == 3
