"""`llm.batch=true`, with the real `openai` package against a service that follows its protocol."""

import asyncio
import json
import time
from collections import Counter

import pytest

from support.batches import BatchService
from support.endpoint import biased_judge, error
from support.pairs import made_up, pairs_file
from widedeep import Model, RunStopped
from widedeep.models.client import Client
from widedeep.models.hosted.batch_api import BatchApi
from widedeep.models.hosted.open_batch import OpenBatch
from widedeep.models.messages import Message, Request
from widedeep.models.meter import Meter

BATCH = {"batch": True, "poll_seconds": 0.01, "price_in": 2, "price_out": 8, "concurrency": 1}
ONE_LAYER = {"llm": BATCH, "width": 1, "depth": 1}


@pytest.fixture
def endpoint():
    with BatchService() as service:
        yield service


def all_right(result):
    return [v.verdict for v in result.verdicts] == [pair.label for pair in result.pairs]


def records(tmp_path):
    return list(tmp_path.glob("cache/.batches/*/*.json"))


async def ask(client, llm, text):
    request = Request((Message("user", text),))
    return await client.fetch(llm, request, llm.key(request), Meter())


def test_each_step_is_one_wave_at_half_the_price(judged, endpoint, tmp_path, caplog):
    caplog.set_level("INFO", "widedeep")
    result = judged(made_up(5), llm=BATCH, roles="generated", width=3)
    assert all_right(result)
    assert endpoint.sizes == [5, 30, 30]
    metrics = result.metrics
    listed = (2 * metrics["prompt_tokens"] + 8 * metrics["completion_tokens"]) / 1e6
    assert metrics["cost_usd"] == pytest.approx(listed / 2) == metrics["spent_usd"]
    assert (endpoint.files, records(tmp_path)) == ({}, [])

    direct = judged(
        made_up(5), llm=BATCH | {"batch": False}, roles="generated", width=3, replay=True
    )
    assert (direct.reviews, direct.metrics["cost_usd"]) == (result.reviews, metrics["cost_usd"])


def test_a_sweeps_cells_share_their_waves(cli, endpoint, tmp_path):
    line = [*endpoint.words, *pairs_file(tmp_path, 3), "roles=fixed", "judge.width=1,2"]
    finished = cli("run", "-m", *line, "judge.depth=1")
    assert (finished.status, endpoint.sizes) == (0, [12])
    assert "completed: 12 of 12 calls" in finished.err


def test_failed_lines_follow_the_usual_rules(judged, endpoint):
    seen = Counter()

    def behave(call):
        seen[call.prompt] += 1
        if "seed" in call.body:
            return error(400, "Unsupported parameter", param="seed")
        if "Question 0" in call.prompt:
            return error(400, code="context_length_exceeded")
        if "Question 1" in call.prompt:
            return error(500)
        is_unlucky = "Question 2" in call.prompt and seen[call.prompt] == 2
        return error(429) if is_unlucky else biased_judge(call)

    endpoint.behave = behave
    result = judged(made_up(4), **ONE_LAYER | {"llm": BATCH | {"retries": 2}}, temperature=1)
    assert result.metrics["failed_reviews"] == {"context_overflow": 2, "server_error": 2}
    assert endpoint.sizes == [8, 8, 4, 2]


def test_what_expires_is_sent_again_and_nothing_else(judged, endpoint):
    endpoint.ending = lambda batch: ("expired", 4) if len(batch.lines) == 6 else ("completed", None)
    result = judged(made_up(3), **ONE_LAYER)
    assert all_right(result)
    assert (endpoint.sizes, result.metrics["unanswered_requests"]) == ([6, 2], 0)


@pytest.mark.parametrize("limit", ["MOST_LINES", "MOST_BYTES"])
def test_a_wave_is_split_at_the_limits(judged, endpoint, monkeypatch, limit):
    monkeypatch.setattr(
        f"widedeep.models.hosted.batch.{limit}", 4 if limit == "MOST_LINES" else 4000
    )
    uploads = []
    endpoint.trouble = lambda request: uploads.extend(
        len(content) for content in endpoint.files.values() if b'"method"' in content
    )
    assert all_right(judged(made_up(5), **ONE_LAYER))
    assert sum(endpoint.sizes) == 10
    assert max(endpoint.sizes) == 4 if limit == "MOST_LINES" else max(uploads) <= 4000


def test_a_run_ends_only_once_its_files_are_deleted(judged, endpoint, monkeypatch):
    forget = BatchApi.forget

    async def slowly(*arguments):
        await asyncio.sleep(0.1)
        await forget(*arguments)

    monkeypatch.setattr(BatchApi, "forget", slowly)
    assert all_right(judged(made_up(1), **ONE_LAYER))
    assert endpoint.files == {}


def test_a_full_queue_gets_smaller_batches(judged, endpoint):
    endpoint.queue_holds = 3
    assert all_right(judged(made_up(3), **ONE_LAYER))
    assert (endpoint.sizes, endpoint.files) == ([6, 3, 3], {})
    endpoint.queue_holds = 0
    with pytest.raises(RunStopped, match="The queue is full"):
        judged(made_up(4), **ONE_LAYER | {"llm": BATCH | {"poll_seconds": 0.0001}})


def test_a_queue_that_others_fill_is_waited_for_and_batches_grow_again(judged, endpoint):
    created = []

    def full_at_first(request):
        if (request.method, request.path) == ("POST", "/v1/batches"):
            created.append(time.monotonic())
            endpoint.queue_holds = 0 if len(created) < 5 else 50_000

    endpoint.queue_holds, endpoint.trouble = 0, full_at_first
    assert all_right(judged(made_up(8), **ONE_LAYER))
    assert endpoint.sizes == [16, 8, 4, 2, 1, 1, 2, 4, 8, 1]
    assert created[5] - created[4] >= 16 * BATCH["poll_seconds"]


def test_a_file_is_waited_for_while_it_is_pending(judged, endpoint):
    endpoint.polls_of_a_pending_file = 3
    assert all_right(judged(made_up(1), **ONE_LAYER))
    assert (endpoint.sizes, endpoint.files) == ([2], {})


def test_a_model_without_probabilities_leaves_no_failures_in_the_cache(judged, endpoint):
    endpoint.behave = lambda call: "1"
    with pytest.raises(RunStopped, match="no token probabilities"):
        judged(made_up(2), **ONE_LAYER, readout="logprobs")
    endpoint.behave = biased_judge
    assert all_right(judged(made_up(2), **ONE_LAYER, readout="logprobs"))


def test_the_budget_is_reserved_first_at_batch_prices(judged, endpoint):
    # A line can cost $0.50, and costs almost nothing of it.
    llm = BATCH | {"price_in": 0, "price_out": 1000, "max_tokens": 1000}
    assert all_right(judged(made_up(3), **ONE_LAYER | {"llm": llm}, budget_usd=2.2))
    assert endpoint.sizes == [4, 2]
    with pytest.raises(RunStopped, match="budget_usd"):
        judged(made_up(4), **ONE_LAYER | {"llm": llm}, budget_usd=0.4)
    assert endpoint.sizes == [4, 2]


class Killed(Exception):
    """Leaves a run as a kill does: with nothing cancelled, and nothing cleared away."""


@pytest.mark.parametrize("saves", [1, 2, 3, 4])
def test_a_rerun_collects_what_a_killed_run_submitted(
    judged, endpoint, tmp_path, monkeypatch, saves
):
    judged(made_up(1), **ONE_LAYER, temperature=0.1)  # Another batch, for the list.
    save, left = OpenBatch.save, iter(range(saves - 1, -1, -1))

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(OpenBatch, "save", lambda record: save(record) if next(left) else die())
        patch.setattr(BatchApi, "wait", die)
        with pytest.raises(Killed):
            judged(made_up(3), **ONE_LAYER)
    assert all_right(judged(made_up(3), **ONE_LAYER))
    assert (endpoint.sizes, records(tmp_path), endpoint.files) == ([2, 6], [], {})


def test_an_upload_or_creation_whose_answer_is_lost_is_not_repeated(judged, endpoint):
    asked = Counter()

    def fails_once(request):
        asked[request.method, request.path] += 1
        is_first = asked[request.method, request.path] == 1 and request.method != "DELETE"
        return error(502) if is_first else None

    endpoint.trouble = fails_once
    assert all_right(judged(made_up(2), **ONE_LAYER))
    assert (endpoint.sizes, endpoint.files) == ([4], {})


def test_a_batch_that_may_exist_is_not_forgotten_when_the_search_is_refused(judged, endpoint):
    statuses = {("POST", "/v1/batches"): 502, ("GET", "/v1/batches"): 429}

    def lost_then_limited(request):
        status = statuses.get((request.method, request.path))
        return status and error(status)

    endpoint.trouble = lost_then_limited
    with pytest.raises(RunStopped):
        judged(made_up(2), **ONE_LAYER)
    statuses.clear()
    assert all_right(judged(made_up(2), **ONE_LAYER))
    assert (endpoint.sizes, endpoint.files) == ([4], {})


def test_an_outage_stops_the_run_and_keeps_the_batch(judged, endpoint, tmp_path):
    endpoint.trouble = lambda request: error(503) if request.method == "GET" else None
    with pytest.raises(RunStopped, match="stays open"):
        judged(made_up(2), **ONE_LAYER)
    (record,) = records(tmp_path)
    assert "Question" not in record.read_text()
    assert json.loads(record.read_text())["format"] == 1
    endpoint.trouble = lambda request: None
    assert all_right(judged(made_up(1), **ONE_LAYER))
    assert all_right(judged(made_up(2), **ONE_LAYER, replay=True))
    assert endpoint.sizes == [4]


def test_an_interruption_cancels_and_a_rerun_keeps_what_was_finished(endpoint, tmp_path):
    llm = Model("judge", endpoint.url, **BATCH)

    async def run():
        async with Client(tmp_path) as client:
            return await asyncio.gather(*(ask(client, llm, text) for text in "abcd"))

    async def interrupted():
        task = asyncio.create_task(run())
        while not any(batch.polls for batch in endpoint.batches.values()):
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])

    endpoint.ending = lambda batch: None
    asyncio.run(interrupted())
    assert [batch.fields["status"] for batch in endpoint.batches.values()] == ["cancelling"]
    endpoint.ending = lambda batch: ("completed", None)
    assert [reply.text for reply in asyncio.run(run())] == ["ready"] * 4
    assert (endpoint.sizes, len(endpoint.calls)) == ([4, 2], 4)


def test_a_batch_cancelled_elsewhere_stops_the_run(judged, endpoint):
    endpoint.ending = lambda batch: ("cancelled", 1)
    with pytest.raises(RunStopped, match="was cancelled"):
        judged(made_up(2), **ONE_LAYER)
    endpoint.ending = lambda batch: ("completed", None)
    assert all_right(judged(made_up(2), **ONE_LAYER))
    assert endpoint.sizes == [4, 3]


def test_two_runs_on_one_cache_submit_once(endpoint, tmp_path):
    async def run():
        async with Client(tmp_path) as client:
            return await ask(client, Model("judge", endpoint.url, **BATCH), "a")

    async def both():
        return await asyncio.gather(run(), run())

    assert [reply.text for reply in asyncio.run(both())] == ["ready", "ready"]
    assert endpoint.sizes == [1]


def test_a_batch_sends_the_key_and_headers_but_not_openais_account(judged, endpoint, monkeypatch):
    monkeypatch.setenv("OTHER", "other")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    llm = BATCH | {"api_key_env": "OTHER", "headers": {"x-title": "Ours"}}
    judged(made_up(1), **ONE_LAYER | {"llm": llm})
    sent = endpoint.calls[0].request.headers
    names = "Authorization", "X-Title", "OpenAI-Organization"
    assert [sent.get(name) for name in names] == ["Bearer other", "Ours", None]


def test_azure_has_its_own_path(judged, endpoint):
    judged(made_up(1), **ONE_LAYER | {"llm": BATCH | {"api_key_env": "AZURE_OPENAI_API_KEY"}})
    assert [batch.fields["endpoint"] for batch in endpoint.batches.values()] == [
        "/chat/completions"
    ]
