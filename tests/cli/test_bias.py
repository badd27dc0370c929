import pytest

from support.endpoint import scored
from support.fastchat import write_rows
from support.public_data import use_public_data
from widedeep import InputError, Result
from widedeep.analysis.bias import bias


def wordy_judge(call):
    """Prefers the longer response, and between equal ones the first."""
    if not call.shown:
        return f"Rating: [[{9 if 'worth noting' in call.prompt else 5}]]"
    first, second = map(len, call.shown)
    return scored(call, *((9, 2) if first >= second else (2, 9)))


@pytest.fixture
def run(cli, endpoint, tmp_path):
    endpoint.behave = wordy_judge
    rows = [
        {
            "question": f"q{n}",
            "response_a": "- one\n- two",
            "response_b": "no",
            "label": "ab"[n % 2],
        }
        for n in range(4)
    ]
    words = [
        "data=file",
        f"data.path={write_rows(tmp_path / 'pairs.jsonl', rows)}",
        *endpoint.words,
    ]

    def finished(*more):
        folder = cli("run", *words, "llm.price_in=1", "llm.price_out=1", *more, "--json").json()
        endpoint.calls.clear()
        return folder["run"]

    return finished


def test_nothing_is_sent_without_the_flag(cli, run, endpoint):
    folder = run("judge=single")
    report = cli("bias", folder, "--json").json()
    assert report["position"][0]["consistent"]["value"] == 1
    assert report["length"][0]["excess"]["value"] == 0.5
    assert report["unmeasured"].keys() == {"padding", "identical", "self_enhancement"}
    assert (report["probes"]["ran"], report["probes"]["calls"]) == (False, 24)
    assert "Nothing was sent" in cli("bias", folder).out
    assert endpoint.calls == []


def test_probes_find_the_planted_biases_and_are_cached(cli, run, endpoint):
    folder = run("judge=single")
    report = cli("bias", folder, "--probe", "--json").json()
    assert (report["padding"][0]["pairs"], report["padding"][0]["padded"]["value"]) == (4, 1)
    assert (report["identical"][0]["pairs"], report["identical"][0]["first"]["value"]) == (8, 1)
    assert len(endpoint.calls) == report["probes"]["calls"] == 16
    again = cli("bias", folder, "--probe", "replay=true", "--json").json()
    assert (again["padding"], again["probes"]["spent_usd"]) == (report["padding"], 0)


@pytest.mark.parametrize(
    ("word", "status"),
    [("budget_usd=0", 1), ("replay=true", 1), ("budget_usd=lots", 2), ("llm.model=x", 2)],
)
def test_probes_keep_to_the_limits(cli, run, endpoint, word, status):
    assert cli("bias", run("judge=single"), "--probe", word).status == status
    assert endpoint.calls == []


def test_a_judge_that_saw_one_order_is_probed_with_the_other(cli, run):
    folder = run("judge=grade")
    assert cli("bias", folder, "--json").json()["unmeasured"]["position"] == "it takes --probe"
    report = cli("bias", folder, "--probe", "--sample", 3, "--json").json()
    assert (report["position"][0]["pairs"], report["position"][0]["consistent"]["value"]) == (3, 1)
    assert report["padding"][0]["padded"]["value"] == 1


def test_a_network_has_a_row_for_each_seat_and_for_its_verdict(cli, run):
    report = cli("bias", run("roles=none", "judge.width=1"), "--probe", "--json").json()
    names = ["neuron 1, layer 1", "neuron 1, layer 2", "verdict"]
    assert [row["judge"] for row in report["padding"]] == names


def test_a_debate_shows_its_lean_on_identical_answers(cli, run, endpoint):
    endpoint.behave = lambda call: "Vote: Assistant 2"
    report = cli("bias", run("judge=debate", "models=[x,y,z]"), "--probe", "--json").json()
    assert "one order" in report["unmeasured"]["position"]
    assert [row["second"]["value"] for row in report["identical"]] == [1, 1, 1]


def test_a_judgment_files_games_are_one_judges_two_orders(cli, tmp_path):
    match = {"model_1": "x", "model_2": "y", "judge": ["gpt-4", "pair-v2"], "g1_winner": "model_1"}
    seconds = ["model_1", "model_2", "error"]
    rows = [match | {"question_id": n, "g2_winner": winner} for n, winner in enumerate(seconds)]
    [row] = cli("bias", write_rows(tmp_path / "pair.jsonl", rows), "--json").json()["position"]
    assert (row["judge"], row["pairs"], row["first"]["value"]) == ("gpt-4", 2, 0.5)


def test_recorded_judges(cli, monkeypatch):
    use_public_data(monkeypatch, "prd")
    report = cli("bias", "prd", "--json").json()
    own = {row["judge"]: row["excess"] for row in report["self_enhancement"]}
    assert own["gpt-4"]["low"] > 0 > own["claude"]["low"]
    assert cli("bias", "prd", "--probe").status == 2
    words = ["experiments=position_bias", "study.sources=[prd]", "tracker=none", "--json"]
    rows = cli("run", *words).json()["rows"]
    assert [row["first"] for row in rows] == [row["first"]["value"] for row in report["position"]]


def test_from_python_a_result_is_probed_under_the_same_limits(run, endpoint):
    result = Result.load(run("judge=single"))
    assert "Nothing was sent" in bias(result)._repr_html_()
    with pytest.raises(InputError, match="budget_usd"):
        bias(result, probe=True, budget=0)
    assert endpoint.calls == []
    assert bias(result, probe=True, sample=2).padding[0].padded.value == 1
