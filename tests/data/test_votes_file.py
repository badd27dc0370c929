import pytest

from widedeep.data.recorded import read_votes
from widedeep.data.votes_file import VotesFile
from widedeep.errors import InputError
from widedeep.records import has_texts


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "votes.csv").write_text(text, encoding="utf-8")
        return tmp_path / "votes.csv"

    return write


def test_each_column_of_votes_is_a_judge(table):
    pairs, reviews = read_votes(
        table("ID;Label;Group;zeta;alpha;note\n007;A;q1;a;Tie;same\n8;;q1;;B;odd\n9;b;;b;b;long\n")
    )
    assert [(p.id, p.label, p.cluster) for p in pairs] == [
        ("007", "a", "q1"),
        ("8", None, "q1"),
        ("9", "b", "9"),
    ]
    assert [(r.judge, r.vote, r.status) for r in reviews[:4]] == [
        ("zeta", "a", "ok"),
        ("alpha", "tie", "ok"),
        ("zeta", None, "missing"),
        ("alpha", "b", "ok"),
    ]
    assert [review.usage.calls for review in reviews[:4]] == [1, 1, 0, 1]
    assert pairs[1].extra["note"] == "odd"
    assert not has_texts(pairs[0])


def test_texts_and_human_labels_are_never_judges(table):
    header = "question,response_a,response_b,model_a,model_b,label,human,judge"
    (pair,), reviews = read_votes(table(f"{header}\nPick one,A,B,left,right,a,a,b\n"))
    assert (pair.id, pair.response_b, pair.model_a) == ("1", "B", "left")
    assert has_texts(pair)
    assert [review.judge for review in reviews] == ["judge"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,one\n", "has no rows"),
        ("id,label,one\nx,a,1\ny,b,2\n", "no column of votes"),
        ("id,one\nx,a\ny,b\nz,maybe\n", "row 4, column 'one': .*'maybe'"),
        ("id,one,two\nx,a,1\ny,b,2\nz,b,tie\n", "row 2, column 'two'"),
        ("id,label,one\nx,good,a\n", "row 2: .*'good'"),
        ("id,one\nx,a\nx,b\n", "row 3: the id 'x' is also at .*row 2"),
        ("id,one\nx,a\n,b\n", "row 3: the id is empty"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(table, text, message):
    with pytest.raises(InputError, match=message):
        read_votes(table(text))


def test_a_changed_vote_changes_the_content_hash(table):
    def content_hash(vote):
        return VotesFile(str(table(f"id,one\nx,{vote}\n"))).content_hash()

    assert content_hash("a") == content_hash("A") != content_hash("b")
