import pytest

from widedeep import InputError, Item, Overlap, Pair, evaluate


def scores(reference, *responses, **settings):
    items = [Item("Q?", (response,), reference=reference) for response in responses]
    return [verdict.score for verdict in evaluate(items, Overlap(**settings)).verdicts]


@pytest.mark.parametrize(
    ("reference", "response", "share"),
    [
        ("Marie Curie", "It was CURIE, marie.", 1),
        ("Marie Curie", "Pierre Curie", 0.5),
        ("1945", "In 1954.", 0),
        ("１９４５", "1945", 1),
        ("北京大学", "他在北京。", 1 / 3),
        ("水", "答案是水。", 1),
        ("GDP增长", "gdp 增长了", 1),
        ("ภาษาไทย", "พูดภาษาไทยได้", 1),
        ("नई दिल्ली", "दिल्ली", 0.5),
        ("Москва", "Это москва!", 1),
        ("Paris", "", 0),
    ],
)
def test_a_response_scores_the_share_of_the_reference_that_it_holds(reference, response, share):
    assert scores(reference, response) == [pytest.approx(share)]


def test_the_share_is_put_on_the_scale():
    responses = "a b c d", "a b", "x"
    assert scores("a b c d", *responses, scale="1-5") == [5, 3, 1]
    assert scores("a b c d", *responses, scale="pass_fail") == [1, 0, 0]


def test_a_pair_goes_to_the_response_that_holds_more_and_needs_a_reference():
    texts = "Who?", "Somebody else, at great length.", "Ada Lovelace"
    pairs = [Pair(*texts, reference=given) for given in ("Lovelace", "Babbage", None, "?!")]
    result = evaluate(pairs, Overlap())
    assert [verdict.verdict for verdict in result.verdicts] == ["b", "tie", None, None]
    assert (result.metrics["calls"], result.metrics["failed_reviews"]) == (0, {"no_reference": 2})


def test_the_best_of_several_holds_the_most():
    item = Item("Who?", ("Ada", "Ada Lovelace", "Bob"), reference="Ada Lovelace")
    assert evaluate([item], Overlap()).verdicts[0].best == 2


def test_data_without_references_is_refused():
    with pytest.raises(InputError, match="needs reference answers"):
        evaluate([Pair("Q?", "a", "b")], Overlap())


def test_the_command_judges_a_file(cli, tmp_path):
    (tmp_path / "a.csv").write_text(
        "question,response,reference,label\nQ,Oslo,Oslo,1\nR,Rome,Bern,0"
    )
    line = "run data=file data.path=a.csv judge=overlap judge.scale=pass_fail tracker=none --json"
    assert cli(*line.split()).json()["accuracy"] == 1
