import pytest

from support.fastchat import QUESTIONS, answer_row, write_bench, write_rows
from support.public_data import use_public_data
from widedeep.data.fastchat.bench import Bench
from widedeep.data.fastchat.judgments import compared, read_judgments
from widedeep.errors import InputError
from widedeep.records import Turn, is_alone


@pytest.fixture
def folder(tmp_path):
    write_bench(tmp_path)
    return tmp_path


def matches(folder, **settings):
    return {(pair.model_a, pair.model_b) for pair in Bench(path=str(folder), **settings).load()}


def test_the_three_modes(folder):
    assert matches(folder) == {("fair", "strong"), ("fair", "weak"), ("strong", "weak")}
    assert matches(folder, baseline="fair") == {("strong", "fair"), ("weak", "fair")}
    assert matches(folder, baseline="fair", models="weak") == {("weak", "fair")}
    assert matches(folder, alone=True) == {(m, m) for m in ("fair", "strong", "weak")}
    assert all(map(is_alone, Bench(path=str(folder), models=["weak"]).load()))


def test_a_second_turn_has_its_history_and_its_own_reference(folder):
    pair = Bench(path=str(folder), models=["strong", "weak"]).load()[3]
    assert (pair.question, pair.response_b, pair.reference) == (
        "Double it.",
        "weak worth 1",
        "Eight.",
    )
    assert pair.history == (Turn("What is 2 + 2?", "strong worth 9", "weak worth 2"),)
    assert (pair.group, pair.source) == ("2", "math")


def test_a_limit_keeps_whole_questions(folder):
    pairs = Bench(path=str(folder), limit=2).load()
    assert (len(pairs), len({pair.group for pair in pairs})) == (12, 2)


def test_failed_and_missing_answers_are_left_out_and_the_last_row_counts(folder):
    rows = [
        answer_row(1, "old", "old"),
        answer_row("1", "new", "$ERROR$"),
        answer_row(2, "$ERROR$"),
    ]
    write_rows(folder / "model_answer" / "weak.jsonl", rows)
    assert [pair.response_a for pair in Bench(path=str(folder), models="weak").load()] == ["new"]


def test_without_a_question_file_the_questions_are_mt_benchs(tmp_path, monkeypatch):
    use_public_data(monkeypatch, "mtbench")
    rows = [answer_row(number, "one", "two") for number in range(81, 161)]
    write_rows(tmp_path / "model_answer" / "m.jsonl", rows)
    pairs = Bench(path=str(tmp_path)).load()
    assert len(pairs) == 160
    assert all(pair.reference for pair in pairs if pair.source in ("math", "reasoning", "coding"))


@pytest.mark.parametrize(
    ("file", "rows", "message"),
    [
        ("question.jsonl", [], "no questions"),
        ("question.jsonl", QUESTIONS[:1] * 2, "line 2: the question_id '1' appears twice"),
        ("question.jsonl", [{"question_id": 1, "text": "q"}], "lacks turns"),
        ("question.jsonl", [{"question_id": 1, "turns": "q"}], "line 1: turns must be a list"),
        ("question.jsonl", [{"question_id": 9, "turns": ["q"]}], "share no question_id"),
        ("model_answer/weak.jsonl", [{"question_id": 1, "choices": []}], "line 1: choices must"),
    ],
)
def test_bad_files_are_named(folder, file, rows, message):
    write_rows(folder / file, rows)
    with pytest.raises(InputError, match=message):
        Bench(path=str(folder)).load()


def test_a_misnamed_question_file_or_model_is_not_passed_over(folder):
    with pytest.raises(InputError, match="Did you mean 'strong'"):
        Bench(path=str(folder), baseline="strng").load()
    (folder / "question.jsonl").rename(folder / "questions.jsonl")
    with pytest.raises(InputError, match=r"Set data\.questions"):
        Bench(path=str(folder)).load()


def test_pair_judgments_are_already_unswapped(folder):
    match = {"question_id": 2, "model_1": "x", "model_2": "y", "judge": ["gpt-4", "pair-v2"]}
    rows = [
        match | {"turn": 1, "g1_winner": "error", "g2_winner": "error"},
        match | {"turn": 1, "g1_winner": "model_2", "g2_winner": "model_2"},
        match | {"turn": 2, "g1_winner": "tie", "g2_winner": "error"},
    ]
    file = write_rows(folder / "model_judgment" / "gpt-4_pair.jsonl", rows)
    pairs, reviews = read_judgments(file)
    assert [pair.source for pair in pairs] == ["math", "math"]
    assert [(r.judge, r.order, r.vote) for r in reviews] == [
        ("gpt-4", "ab", "b"),
        ("gpt-4", "ba", "b"),
        ("gpt-4", "ab", "tie"),
        ("gpt-4", "ba", None),
    ]
    with pytest.raises(InputError, match="line 1: g1_winner is 'A'"):
        read_judgments(write_rows(file, [rows[0] | {"g1_winner": "A"}]))


def test_ratings_become_comparisons_and_minus_one_is_no_rating(tmp_path):
    scores = {"x": 8, "y": 8.5, "z": -1}
    rows = [{"question_id": 1, "model": model, "score": score} for model, score in scores.items()]
    recording = read_judgments(write_rows(tmp_path / "single.jsonl", rows))
    assert [review.scores for review in recording[1]] == [(8, 8), (8.5, 8.5), None]
    [pair], [review] = compared(recording)
    assert (pair.model_a, pair.model_b, review.vote, review.scores) == ("x", "y", "b", (8, 8.5))
