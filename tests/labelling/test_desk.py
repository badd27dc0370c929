"""What the page's steps mean, and the store behind them."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.judged import judged, labelled, stored
from support.labelling import Person, Told, fill_in, graded_run
from widedeep import InputError, Item, evaluate, label
from widedeep.jobs import load_job
from widedeep.jobs.answer_log import AnswerLog, Entry
from widedeep.labelling.page import desk
from widedeep.labelling.page.desk import Desk
from widedeep.labelling.page.markup import pieces

JOB = Path("labelling/run")
RIGHT, WRONG = "people 1 judge 1", "people 0 judge 1"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(cli):
    pass


def desk_for(rows, **settings):
    graded_run(rows)
    label("run", format="none", **settings)
    return Desk(JOB)


def labels():
    return [item.label for item in load_job(JOB).sampled_items()]


def test_nothing_blind_depends_on_the_verdict_or_names_a_model():
    pairs = labelled("-" * 40, model_a="secret-a", model_b="secret-b", source="secret-source")
    label(stored(judged("run", pairs, "a" * 40)), format="none")
    li, firsts = Person(Desk(JOB), "Li"), []
    while li.card:
        assert "secret" not in json.dumps(li.view)
        assert not {"judge", "reasons", "id", "route"} & {*li.card}
        firsts.append(li.card["turns"][0][1][0]["text"].startswith("first"))
        li.step("answer", "1" if firsts[-1] else "2")
    assert 10 < sum(firsts) < 30
    assert set(labels()) == {"a"}


def test_the_sample_comes_first_and_then_the_hard_cases_with_the_audit():
    li = Person(
        desk_for([RIGHT] * 90 + ["people 0 judge 9"] * 5, target=0.8, sample=30, audit=3), "Li"
    )
    assert li.view["total"] == 30
    totals = [li.answer()["total"] for _ in range(38)]
    assert (totals, li.card) == ([30] * 29 + [38] * 9, None)
    status = label(JOB)
    assert (status.stage, status.by_model, status.sheet) == ("done", 57, None)


def test_a_skipped_item_comes_back_once():
    li = Person(desk_for([RIGHT] * 3), "Li")
    skipped = li.card["key"]
    li.step("skip", note="Hard")
    li.answer(), li.answer()
    assert (li.card["key"], li.card["skipped"], li.card["note"]) == (skipped, "later", "Hard")
    assert label(JOB, format="none").open == 1
    assert li.step("skip")["card"] is None
    assert (label(JOB).skipped, label(JOB).open) == (1, 0)
    assert Person(li.desk, "Wang").view["total"] == 1


def test_undo_takes_back_one_step_at_a_time():
    li = Person(desk_for([RIGHT] * 3), "Li")
    first = li.card["key"]
    li.answer()
    li.step(show=li.view["back"])
    assert li.card["given"] == ["pass"]
    li.step("answer", "fail")
    assert 0 in labels()
    li.step("undo", key=li.view["undo"], show=first)
    assert (li.card["given"], labels().count(1)) == (["pass"], 1)
    li.step("undo", key=li.view["undo"], show=first)
    assert (li.card["key"], li.view["undo"], set(labels())) == (first, None, {None})


def test_back_passes_a_skipped_item_and_forward_returns():
    li = Person(desk_for([RIGHT] * 4), "Li")
    keys = [li.card["key"], li.answer()["card"]["key"], li.step("skip")["card"]["key"]]
    keys.append(li.answer()["card"]["key"])
    assert [li.step(show=li.view["back"])["card"]["key"] for _ in range(3)] == keys[2::-1]
    assert [li.step(show=li.view["forward"])["card"]["key"] for _ in range(3)] == keys[1:]


def test_the_answers_outlive_a_damaged_job_and_are_given_to_no_other():
    Person(desk_for([RIGHT] * 3), "Li").answer()
    (JOB / "queue.json").unlink()
    graded_run([WRONG] * 3, folder="other")
    with pytest.raises(InputError, match="answers of another job"):
        label("other", out=JOB)
    assert label("run").by_people == 1


def test_a_step_that_is_sent_again_counts_once():
    li = Person(desk_for([RIGHT] * 3), "Li")
    key = li.card["key"]
    li.step("answer", "pass", id="one", note="Kept")
    li.step("answer", "fail", key=key)
    li.desk = Desk(JOB)
    li.step("answer", "pass", id="one", key=key, show=key)
    assert (li.card["given"], li.card["note"], li.view["done"]) == (["fail"], "Kept", 1)
    with pytest.raises(InputError, match="no answer here"):
        li.step("answer", "tie")


@pytest.mark.parametrize(("overlap", "shared"), [(0, 0), (0.25, 5), (1, 20)])
def test_people_share_the_work_with_the_chosen_overlap(overlap, shared):
    at = desk_for([RIGHT] * 20, overlap=overlap)
    people = [Person(at, name) for name in ("Li", "Wang", "Zhao")]
    while working := [person for person in people if person.card or person.step()["card"]]:
        for person in working:
            person.answer()
    counts = sorted(len(at.job.labels_by_person(case.item.id)) for case in at.job.cases)
    assert counts == [1] * (20 - shared) + [3] * shared


def test_an_item_that_someone_left_open_goes_to_another(monkeypatch):
    at = desk_for([RIGHT], overlap=0)
    li, wang = Person(at, "Li"), Person(at, "Wang")
    assert (wang.card, wang.view["total"]) == (None, 1)
    monkeypatch.setattr(desk, "HELD_SECONDS", 0)
    li.step()
    assert wang.step()["card"]


def test_sheets_and_the_page_share_one_store():
    li = Person(desk_for([RIGHT] * 6, sample=4), "Li")
    li.answer()
    status = label(JOB, format="csv")
    assert status.open == 3
    fill_in(status.sheet, labeller="LI")
    assert [person.labels for person in label(JOB).people.labellers] == [4]
    assert li.step()["card"] is None
    label(JOB, sample=6, format="none")
    assert li.step()["total"] == 6


def test_what_changes_after_the_judge_was_seen_is_marked_and_measures_nothing():
    li = Person(desk_for([RIGHT] * 3 + [WRONG] * 2), "Li")
    while li.card:
        li.answer()
    before = label(JOB)
    li.step(review=True)
    assert (li.view["total"], li.card["judge"], li.card["blind"]) == (2, ["pass"], ["fail"])
    assert "The secret reason" in li.card["reasons"][0]["pieces"][0]["text"]
    li.step("answer", "pass", review=True)
    li.step("note", note="The judge is wrong", review=True)
    assert (li.card, li.view["done"]) == (None, 2)

    # Nor can a label be taken back, or changed outside review, once its verdict can be guessed.
    assert li.step()["undo"] is None
    for card in li.desk.job.cards.values():
        li.step("undo", key=card.key)
    li.step("answer", "fail", key=next(k for k, c in li.desk.job.cards.items() if c.id == "id-0"))
    after = label(JOB)
    assert (after.people, after.figures, labels()) == (
        before.people,
        before.figures,
        [1, 1, 1, 0, 0],
    )
    rows = [json.loads(line) for line in Path(after.labels).read_text().splitlines()]
    assert sorted(row["label"] for row in rows if row["changed_after_judge"]) == [0, 1]
    assert "The judge is wrong" in {item.extra.get("note") for item in li.desk.job.sampled_items()}


def test_review_shows_no_verdict_on_an_item_that_the_person_has_yet_to_label():
    at = desk_for([WRONG] * 4, overlap=0.5)
    li = Person(at, "Li")
    while li.card:
        li.answer()
    wang = Person(at, "Wang")
    assert (wang.step(review=True)["total"], wang.card["is_yours"]) == (2, False)
    label(JOB, overlap=1)
    assert wang.step()["total"] == 2


def test_a_sheet_without_a_name_that_is_changed_after_a_review_is_not_blind():
    graded_run([WRONG])
    fill_in(sheet := label("run", format="csv").sheet)
    label(JOB)
    Person(Desk(JOB), "Li").step(review=True)
    fill_in(sheet, **{"grade (pass, fail or skip)": "pass"})
    assert (label(JOB).changed_after_judge, labels()) == (1, [0])


@pytest.mark.parametrize("last", [None, 1])
def test_labels_that_were_given_before_the_judge_ran_can_be_reviewed(last):
    items = [
        Item(f"Q{at}", [text], label=given)
        for at, (text, given) in enumerate([(RIGHT, 1), (WRONG, 0), (WRONG, last)])
    ]
    label(evaluate(items, Told()), out=JOB, format="none", review=True)
    li = Person(Desk(JOB), "Li")
    assert (li.step(review=True)["total"], li.card["blind"]) == (1, ["fail"])
    li.step("answer", "pass", review=True)
    assert (label(JOB, format="none").changed_after_judge, labels()) == (1, [1, 0, last])


@pytest.mark.parametrize("careful", [["Ada", "Bo"], ["Ada"]])
def test_the_items_of_a_careless_person_go_to_people_who_agree(careful):
    truth = [1, 0] * 24
    at = desk_for([f"people {passes} judge 1" for passes in truth], overlap=0.5)
    people = [Person(at, name) for name in (*careful, "Cy")]
    while working := [person for person in people if person.card or person.step()["card"]]:
        for person in working:
            person.step("answer", "fail") if person.name == "Cy" else person.answer()
    status = label(JOB)
    counted = [person.name for person in status.people.labellers if person.counts]
    if careful[1:]:
        assert (counted, labels(), status.open) == (careful, truth, 0)
    else:  # Either of two may be the careless one.
        assert counted == ["Ada", "Cy"]


def test_two_writers_lose_nothing_and_a_torn_line_is_dropped(tmp_path):
    def write(name):
        log = AnswerLog(tmp_path, "job")
        for at in range(20):
            log.add([Entry(str(at), "answer", name, 1, note="a\u2028b\n\ud800")])

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write, "AB"))
    file = tmp_path / "answers.jsonl"
    file.write_bytes(file.read_bytes() + b'{"item": "7", "act')
    write("C")
    file.write_bytes(file.read_bytes().rstrip())
    write("D")
    log = AnswerLog(tmp_path, "job")
    assert {tuple(sorted(log.votes(str(at)))) for at in range(20)} == {("a", "b", "c", "d")}

    with pytest.raises(InputError, match="another job"):
        AnswerLog(tmp_path, "other")
    file.write_bytes(file.read_bytes().replace(b'"answer"', b"?", 1))
    with pytest.raises(InputError, match="line 2 is damaged"):
        AnswerLog(tmp_path, "job")
    file.write_text('{"format": 2}\n')
    with pytest.raises(InputError, match="Upgrade widedeep"):
        AnswerLog(tmp_path, "job")


def test_tool_steps_are_set_apart_and_links_stay_text():
    text = "See [a][1] ![b](c.png) <i>\n\n[1]: d\n\n[Tool call] f (id: 1)\nx: 2\n\n[Tool result] 3"
    prose, call, result = pieces(text)
    assert prose["html"] == "<p>See [a][1] ![b](c.png) &lt;i&gt;</p>\n<p>[1]: d</p>\n"
    assert (call, result["tool"]) == ({"tool": "call", "text": "f (id: 1)\nx: 2"}, "result")
