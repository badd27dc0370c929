import json
from collections import Counter

import pytest

from support.user_files import chat, csv_text, load, refusal
from widedeep.data.labels import known_label
from widedeep.evaluation import hash_of_intake
from widedeep.records import ORIGINAL, Turn, is_shuffled

PLAIN = {"question": "Why?", "response_a": "007", "response_b": "N/A"}
NUMBERED = {"input": "Why?", "output_1": "007", "output_2": "N/A"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pairs"


def texts(pair):
    return pair.question, pair.response_a, pair.response_b


def labelled(row, *labels, column="label"):
    return [{**row, column: label} for label in labels]


SHAPES = {
    "ours": [{**PLAIN, "label": "b"}],
    "words": "Question , RESPONSE A,Response-B,Label\nWhy?,007,N/A, B. \n",
    "chinese": "问题,回答A,回答Ｂ,人工标注\nWhy?,007,N/A,B更好\n".encode("gb18030"),
    "llmeval2": [{"query": "Why?", "response1": "007", "response2": "N/A", "human": "model2"}],
    "llmbar": [{**NUMBERED, "label": 2}],
    "alpaca_eval": [{"instruction": "Why?", **NUMBERED, "input": "", "preference": 1.93}],
    "model's name": [{**PLAIN, "model_a": "ada", "model_b": "bo", "winner": "bo"}],
    "arena": [
        {
            "conversation_a": chat("Why?", "007"),
            "conversation_b": chat("Why?", "N/A"),
            "winner": "model_b",
        }
    ],
    "arena as pandas saves it": csv_text(
        [
            ["", "conversation_a", "conversation_b", "winner"],
            [0, str(chat("Why?", "007")).replace("}, {", "}\n {"), chat("Why?", "N/A"), "model_b"],
        ]
    ),
    "arena with flags": csv_text(
        [
            [*PLAIN, "winner_model_a", "winner_model_b", "winner_tie"],
            ['["Why?"]', '["007"]', '["N/A"]', 0, 1, 0],
        ]
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_usual_shapes_need_no_settings(file, shape):
    (pair,) = load(file, SHAPES[shape])
    assert (*texts(pair), pair.label, pair.id) == ("Why?", "007", "N/A", "b", "1")


def test_optional_columns_fill_the_pair_and_others_are_kept(file):
    optional = {"group": "g", "task": "code", "reference": "r", "model_a": "x", "model_b": "y"}
    (pair,) = load(file, [{"id": 7, **PLAIN, **optional, "notes": [1]}])
    assert {name: getattr(pair, name) for name in optional} == optional
    assert (pair.id, pair.label, pair.extra["notes"]) == ("7", None, [1])
    assert set(pair.extra) == {"notes", "note", ORIGINAL}


@pytest.mark.parametrize(
    ("outcome", "spellings"),
    [
        ("a", ["A", " a ", "Ａ", "model_a", "Response 1", "A is better", "A>B", "回答A", "甲"]),
        ("b", ["model2", "right", "A<B", "B 更好", "选B"]),
        ("tie", ["TIE", "tie (bothbad)", "same", "A=B", "平局", "一样好"]),
        (None, ["0", "1", 2, True, "a?", "A-", "N/A", "not a", "ab", "-"]),
    ],
)
def test_spellings_of_labels(outcome, spellings):
    assert {known_label(spelling) for spelling in spellings} == {outcome}


@pytest.mark.parametrize(
    ("row", "labels"), [(PLAIN, [1, 2]), (PLAIN, [0, 1]), (NUMBERED, [1, 0]), (NUMBERED, [1, 2, 3])]
)
def test_numbers_are_never_guessed(file, row, labels):
    message = refusal(load, file, labelled(row, *labels))
    assert "line 1" in message
    assert "data.labels.a=" in message


def test_settings_map_any_columns_and_labels(file):
    content = "Title,Body,Old,New,Pick\n" + "".join(
        f"T,B,x,y,{label}\n" for label in ("1.0", "新的", "-1", "skip", "tie", "")
    )
    columns = {"question": ["title", "body"], "response_a": "Old", "response_b": "New"}
    labels = {1: "a", "b": ["新的", -1], "unlabelled": "skip"}
    pairs = load(file, content, columns={**columns, "label": "Pick"}, labels=labels)
    assert texts(pairs[0]) == ("T\n\nB", "x", "y")
    assert [pair.label for pair in pairs] == ["a", "b", "b", None, "tie", None]


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        (labelled(PLAIN, "a", "maybe"), {}, "line 2: the label 'maybe'"),
        (labelled(NUMBERED, 1, 2), {"labels": {"b": 1}}, "line 2: the label '2'"),
        ([{**PLAIN, "id": 1}] * 2, {}, "line 2: the id '1' is already used in line 1"),
        ([{**PLAIN, "id": 1}, PLAIN], {}, "line 2: the id is empty"),
        ([PLAIN, {"question": "Why?", "response_a": "x"}], {}, "line 2 has no 'response_b'"),
        ("question,a,b\nWhy?,x,y\nTotal,,\n", {}, "row 3: both responses are empty"),
        ("question,a,b\n", {}, "no rows"),
        ("topic,a,b\nWhy?,x,y\n", {}, "data.columns.question=NAME"),
        ("question,old,new\nWhy?,x,y\n", {}, "data.columns.response_a=NAME"),
        ("prompt,query,a,b\nWhy?,How?,x,y\n", {}, "data.columns.question=prompt"),
        ([PLAIN], {"columns": {"label": "pick"}}, "no column 'pick'"),
        ([PLAIN], {"columns": {"lable": "x"}}, "Did you mean 'label'?"),
        ([PLAIN], {"labels": {"a": 1, "b": 1.0}}, "two meanings"),
        ([PLAIN], {"encoding": "klingon"}, "not an encoding"),
    ],
)
def test_errors_name_the_row_and_the_remedy(file, content, settings, expected):
    assert expected in refusal(load, file, content, **settings)


CHOSEN_FIRST = {
    "strings": lambda q, good, bad: {"prompt": q, "chosen": good, "rejected": bad},
    "messages": lambda q, good, bad: {"chosen": chat(q, good), "rejected": chat(q, bad)},
    "prompt twice": lambda q, good, bad: {
        "prompt": q,
        "chosen": chat(q, good),
        "rejected": chat(q, bad),
    },
    "split messages": lambda q, good, bad: {
        "prompt": chat(q),
        "chosen": chat(q, good)[1:],
        "rejected": chat(q, bad)[1:],
    },
    "transcripts": lambda q, good, bad: {
        "chosen": f"\n\nHuman: {q}\n\nAssistant: {good}",
        "rejected": f"\n\nHuman: {q}\n\nAssistant: {bad}",
    },
}


@pytest.mark.parametrize("shape", CHOSEN_FIRST)
def test_chosen_first_data_is_shuffled_by_seed(file, shape):
    rows = [CHOSEN_FIRST[shape](f"Q{n}", "good", "bad") for n in range(20)]
    pairs = load(file, rows)
    assert [pair.question for pair in pairs] == [f"Q{n}" for n in range(20)]
    assert Counter((pair.response_a, pair.response_b, pair.label) for pair in pairs) == {
        ("good", "bad", "a"): 10,
        ("bad", "good", "b"): 10,
    }
    assert all(map(is_shuffled, pairs))
    assert pairs == load(file, rows) != load(file, rows, seed=1)


def test_earlier_turns_become_history_and_the_judged_turn_is_respected(file):
    system = [{"role": "system", "content": [{"type": "text", "text": "Be brief."}]}]
    row = {
        "conversation_a": system + chat("Q1", "a1", "Q2", "a2"),
        "conversation_b": system + chat("Q1", "b1", "Q2", "b2"),
    }
    first, second = load(file, [{**row, "turn": 1}, {**row, "turn": 2}])
    assert (texts(first), first.history) == (("Be brief.\n\nQ1", "a1", "b1"), ())
    assert (texts(second), second.history) == (("Q2", "a2", "b2"), (Turn(*texts(first)),))
    assert first.cluster == second.cluster


def test_a_respaced_question_or_a_capitalised_role_changes_nothing(file):
    other = [{"Role": "User ", "content": "Is\u00a0it? "}, {"from": "gpt", "value": "y"}]
    (pair,) = load(file, [{"conversation_a": chat("Is it?", "x"), "conversation_b": other}])
    assert texts(pair) == ("Is it?", "x", "y")


def test_conversations_that_diverge_are_judged_whole(file):
    row = {"conversation_a": chat("Q", "a", "More?", "a2"), "conversation_b": chat("Q", "b")}
    (pair,) = load(file, [row])
    assert (pair.task, pair.response_b) == ("conversation", "user: Q\n\nassistant: b")


def test_an_answer_that_looks_like_json_stays_text(file):
    row = {"question": "Show a chat.", "response_a": json.dumps(chat("x")), "response_b": '["y"]'}
    assert texts(load(file, [row])[0]) == tuple(row.values())


def test_an_image_is_refused_rather_than_dropped(file):
    question = [{"role": "user", "content": [{"type": "image_url", "image_url": "x.png"}]}]
    assert "such as an image" in refusal(load, file, [{**PLAIN, "question": question}])


@pytest.mark.parametrize(
    "content",
    [
        [{**PLAIN, "annotator1": "b", "annotator2": "a", "Annotator 3": "b", "annotator4": None}],
        [{**PLAIN, "human_votes": ["b", "a", "b"]}],
        csv_text([[*PLAIN, "label"], [*PLAIN.values(), ["b", "a", "b"]]]),
        "id,question,a,b,label,annotator\n1,Q,x,y,b,Al\n1,Q,x,y,a,Bo\n1,Q,y,x,a,Cy\n",
    ],
    ids=["columns", "list", "list in csv", "rows"],
)
def test_several_annotators(file, content):
    (pair,) = load(file, content)
    assert (pair.label, pair.human_votes) == ("b", ("b", "a", "b"))


def test_the_hash_follows_what_was_understood(tmp_path):
    def data_hash(name, content, **settings):
        return hash_of_intake(load(tmp_path / name, content, **settings))

    rows = labelled(PLAIN, "a")
    assert data_hash("x", rows) == data_hash("y", csv_text([rows[0], rows[0].values()]))
    assert data_hash("x", rows) != data_hash("x", rows, labels={"b": "a"})


def test_limit_takes_a_sample(file):
    pairs = load(file, labelled(PLAIN, *"aabb" * 5), limit=4)
    assert sorted(pair.label for pair in pairs) == list("aabb")


def test_an_annotator_who_labels_a_pair_again_has_one_vote(file):
    votes = [("Al", "a"), ("Bo", "b"), ("Al", "a"), ("Al", "b"), ("Bo", None)]
    [pair] = load(file, [{**PLAIN, "annotator": who, "label": label} for who, label in votes])
    assert (pair.id, pair.label, pair.human_votes) == ("1", "b", ("b", "b"))
