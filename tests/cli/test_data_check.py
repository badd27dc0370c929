import shlex
from pathlib import Path

import pytest

from support.public_data import public_data_dir
from support.user_files import save

OFFLINE = ("data=file", "judge=longer", "tracker=none", "--json")
FILE = """第一批标注
问题;回答A;回答B;标注;备注
首都是哪里？;北京[bold]\x1b[2J;上海;A更好;x
首都是哪里？;上海;北京[bold]\x1b[2J;A更好;
一加一？;二;;平局;
二加二？;四;四;;
"""


def test_it_says_what_it_understood(cli):
    file = save(Path("标注 (1).csv"), FILE.replace("\x1b", "?").encode("gb18030"))
    found = cli("data", "check", file, "--json", "data.limit=2").json()
    assert (found["file_format"], found["encoding"], found["delimiter"]) == ("CSV", "gb18030", ";")
    assert (found["rows"], found["selected"], found["identical_responses"]) == (4, 2, 1)
    assert (found["columns"]["label"], found["other_columns"]) == (["标注"], ["备注"])
    assert found["labels"] == {"a": 2, "b": 0, "tie": 1, "unlabelled": 1}
    repeats = {"pairs": 1, "mirrored": 1, "conflicting": 1, "first": ["row 3", "row 4"]}
    assert found["duplicates"] == repeats
    assert found["lengths"]["response_b"] == {"shortest": 0, "median": 1, "longest": 12, "empty": 1}


def test_the_sample_is_shown_as_text(cli):
    result = cli("data", "check", save(Path("pairs.csv"), FILE))
    assert "北京[bold]" in result.out
    assert "\x1b" not in result.out
    assert "row 5 has an empty response" in result.err


@pytest.mark.parametrize("label", ["旧的好", "the old one, I'd say", "${old}", "true", '"old"'])
def test_an_errors_advice_can_be_pasted_into_check_and_run(cli, label):
    save(Path("p.jsonl"), [{"question": "Q", "a": "long", "b": "x", "label": label}])
    refused = cli("data", "check", "p.jsonl")
    assert refused.status == 2
    (advice,) = shlex.split(refused.err.partition("meaning with ")[2].partition(" (or data.")[0])
    assert cli("data", "check", "p.jsonl", advice, "--json").json()["labels"]["a"] == 1
    assert cli("run", "data.path=p.jsonl", advice, *OFFLINE).status == 0


@pytest.mark.parametrize(
    "settings",
    [
        ["data.labels.a=1", "data.labels.b=2", "data.labels.tie=[0,3]"],
        ["data.labels={1:a,2:b,0:tie,3:tie}"],
    ],
)
def test_labels_on_the_command_line(cli, settings):
    save(Path("p.csv"), "题,a,b,label\n" + "".join(f"Q{n},x,y,{n}\n" for n in (0, 1, 2, 2, 3)))
    found = cli("data", "check", "p.csv", "data.columns.question=题", *settings, "--json").json()
    assert found["labels"] == {"a": 1, "b": 2, "tie": 2, "unlabelled": 0}


def test_a_run_stops_at_a_bad_row_before_it_writes_anything(cli):
    save(Path("p.csv"), "question,a,b,label\nQ,x,y,a\nQ,x,y,perhaps\n")
    result = cli("run", "data.path=p.csv", "data.limit=1", *OFFLINE)
    assert (result.status, result.out) == (2, "")
    assert "p.csv, row 3" in result.err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "file", "settings", "counts"),
    [
        ("llmeval2", "llmeval2/LLMEval2_benchmark.json.zip", [], (1050, 1021, 482)),
        ("chinese", "lfqa_zh/unified_benchmark_zh.json", [], (599, 498, 96)),
        ("pandalm", "pandalm/testset-v1.json", ["data.labels={1:a,2:b,0:tie}"], (422, 472, 105)),
    ],
)
def test_public_files_read_as_a_users_would(cli, name, file, settings, counts):
    found = cli("data", "check", public_data_dir(name) / file, *settings, "--json").json()
    assert tuple(found["labels"].values()) == (*counts, 0)


def test_settings_that_leave_no_row_are_refused(cli):
    save(Path("p.csv"), "question,a,b\nQ,x,y\n")
    result = cli("data", "check", "p.csv", "data.apart_from=[{limit:1}]")
    assert (result.status, "leave no row" in result.err) == (2, True)
