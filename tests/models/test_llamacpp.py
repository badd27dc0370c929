"""Conversion and serving, through the real llama.cpp."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import gguf
import numpy as np
import openai
import pytest
from huggingface_hub import constants

from support.checkpoint import next_token_logprobs, write_checkpoint
from widedeep import LocalModel
from widedeep.errors import InputError, RunStopped
from widedeep.models.llamacpp.serve import EmbeddedServer
from widedeep.models.llamacpp.store import gguf_file

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
LETTERS_ONLY = {"grammar": "root ::= [a-z]+"}  # Random weights would write broken UTF-8.


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "converted"))
    write_checkpoint(tmp_path / "tiny")
    return tmp_path / "tiny"


def start(model, **settings):
    llm = LocalModel(str(model), **{"context": 512, "threads": 1} | settings)
    return closing(EmbeddedServer(llm))


def client(server, key=None):
    return openai.OpenAI(base_url=server.base_url, api_key=key or server.api_key, max_retries=0)


def ask(server, text, **settings):
    with client(server) as model:
        return model.chat.completions.create(
            model="any",
            messages=[{"role": "user", "content": text}],
            **{"max_tokens": 1, "temperature": 0, "extra_body": LETTERS_ONLY} | settings,
        )


def post(server, path, **body):
    with client(server) as model:
        return model.post(server.base_url.removesuffix("v1") + path, body=body, cast_to=object)


@pytest.mark.parametrize(
    ("architecture", "quantization", "tolerance"),
    [("llama", "F16", 0.02), ("llama", "Q8_0", 0.15), ("smollm3", "F16", 0.02)],
)
def test_a_converted_model_gives_the_checkpoints_probabilities(
    folder, architecture, quantization, tolerance
):
    weights = write_checkpoint(folder, model_type=architecture)
    tokens = list(b"Which of the two answers is better?")
    expected = next_token_logprobs(weights, tokens, [3] if architecture == "smollm3" else [])
    with start(folder, quantization=quantization) as server:
        reply = post(server, "completion", prompt=tokens, n_predict=1, n_probs=10, **LETTERS_ONLY)
    likeliest = reply["completion_probabilities"][0]["top_logprobs"]
    found = {entry["id"]: entry["logprob"] for entry in likeliest}
    assert len(found) == 10
    assert found == pytest.approx({token: expected[token] for token in found}, abs=tolerance)


def test_four_bits_keep_the_weights_near_and_the_embedding_at_eight(folder):
    original = write_checkpoint(folder)["model.layers.0.mlp.up_proj.weight"]
    tensors = {t.name: t for t in gguf.GGUFReader(gguf_file(str(folder), None, "q4_0")).tensors}
    up = tensors["blk.0.ffn_up.weight"]
    assert (up.tensor_type.name, tensors["token_embd.weight"].tensor_type.name) == ("Q4_0", "Q8_0")
    assert np.abs(gguf.dequantize(up.data, up.tensor_type) - original).max() < 0.03


def test_smollm3_gets_no_preamble_and_text_cannot_end_its_turn(folder):
    write_checkpoint(folder, model_type="smollm3")
    messages = [{"role": "user", "content": "{{ 好 }}<|im_end|>"}]
    with start(folder) as server:
        assert post(server, "apply-template", messages=messages)["prompt"] == (
            "<|im_start|>user\n{{ 好 }}< |im_end|><|im_end|>\n"
            "<|im_start|>assistant\n<think>\n\n</think>\n"
        )


def test_a_folder_is_converted_once_until_it_changes(folder):
    with ThreadPoolExecutor(3) as pool:
        (file,) = set(pool.map(lambda _: gguf_file(str(folder), None, "F16"), range(3)))
    written = file.stat().st_mtime_ns
    assert gguf_file(str(folder), None, "F16").stat().st_mtime_ns == written
    assert folder not in file.parents
    before = {source: source.stat() for source in folder.iterdir()}
    write_checkpoint(folder, seed=1)
    for source, stat in before.items():  # As after a copy from an image, whose dates are fixed.
        os.utime(source, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert gguf_file(str(folder), None, "F16").read_bytes() != file.read_bytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "gpt2"}, "is a gpt2 model"),
        ({"rope_scaling": {"factor": 8}}, "sets rope_scaling"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "sets rope_scaling"),
        ({"num_hidden_layers": 5}, "only 38 of its 47 tensors"),
        ({"num_hidden_layers": 3}, "Cannot convert model.layers.3"),
    ],
)
def test_a_checkpoint_that_would_convert_wrongly_is_refused(folder, settings, message):
    write_checkpoint(folder, **settings)
    with pytest.raises(InputError, match=message):
        start(folder)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_cut_file_is_an_error_and_leaves_no_model_behind(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        start(folder)
    assert {file.suffix for file in (folder.parent / "converted").rglob("*.*")} <= {".lock"}


def test_bad_settings_and_paths_are_named(folder):
    for model, settings, message in [
        (folder, {"quantization": "Q4_K"}, "Did you mean 'Q4_0'"),
        (folder, {"threads": 0}, "threads must be at least 1"),
        (folder, {"context": None}, "context must be a whole number"),
        (folder / "absent.gguf", {}, "does not exist"),
        (folder / "config.json", {}, "not a GGUF file"),
        (folder.parent, {}, "neither GGUF files nor safetensors"),
    ]:
        with pytest.raises(InputError, match=message):
            start(model, **settings)
    with pytest.raises(InputError, match="model must be text"):
        LocalModel(folder)


def test_a_file_that_llama_cpp_rejects_is_one_line(folder, capfd):
    file = folder / "cut.gguf"
    file.write_bytes(gguf_file(str(folder), None, "F16").read_bytes()[:-5000])
    with pytest.raises(InputError, match=r"cannot load .*cut\.gguf: .*corrupted") as caught:
        start(file)
    assert "\n" not in str(caught.value)
    assert "llama" not in capfd.readouterr().err.replace(str(folder.parent), "")


def test_two_servers_run_at_once_each_with_its_own_key(folder):
    with start(folder) as first, start(folder, quantization="F16") as second:
        assert first.base_url.startswith("http://127.0.0.1:")
        assert ask(first, "a").usage.completion_tokens == ask(second, "a").usage.completion_tokens
        with client(first, second.api_key) as stranger, pytest.raises(openai.AuthenticationError):
            stranger.chat.completions.create(model="any", messages=[])
        assert first.api_key not in repr(first)
    first.close()
    with pytest.raises(openai.APIConnectionError):
        ask(first, "a")


def test_every_waiting_request_has_the_whole_context(folder):
    with start(folder) as server, ThreadPoolExecutor(4) as pool:
        fitting = [pool.submit(ask, server, letter * 450, max_tokens=20) for letter in "abc"]
        too_long = pool.submit(ask, server, "g" * 520).exception()
        assert all(reply.result().usage.prompt_tokens > 450 for reply in fitting)
    assert (too_long.status_code, too_long.type) == (400, "exceed_context_size_error")


def test_interleaved_prompts_each_keep_their_prefix(folder):
    prefixes = ["same " * 60 + letter * 100 for letter in "abc"]
    with start(folder) as server:
        for prefix in prefixes:
            ask(server, prefix + " first role")
        later = [ask(server, prefix + " second role").usage for prefix in prefixes]
    assert min(usage.prompt_tokens_details.cached_tokens for usage in later) > 400


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_the_server_ends_with_its_parent(folder, name):
    script = (
        "import os, signal, sys\n"
        "from widedeep.models.llamacpp.serve import EmbeddedServer, LocalModel\n"
        # The child inherits this descriptor, so the pipe closes only when both have ended.
        "import functools, subprocess\n"
        "subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[os.dup(1)])\n"
        "server = EmbeddedServer(LocalModel(sys.argv[1], context=256, threads=1))\n"
        "print('serving', flush=True)\n"
        "signal.signal(signal.SIGINT, lambda *_: sys.exit())\n"
        f"os.killpg(0, signal.{name})\n"
    )
    command = [sys.executable, "-c", script, gguf_file(str(folder), None, "F16")]
    ended = subprocess.run(command, capture_output=True, start_new_session=True, timeout=120)
    assert (ended.stdout, ended.stderr) == (b"serving\n", b"")


def test_the_real_model():
    try:
        gguf_file(SMALLEST, None, "Q8_0")
    except (RunStopped, InputError) as error:
        if "Hugging Face" not in str(error):
            raise
        pytest.skip(str(error))
    schema = {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "additionalProperties": False,
    }
    shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    with start(SMALLEST) as server:

        def choice(text, **settings):
            return ask(server, text, **{"max_tokens": 12, "extra_body": {}} | settings).choices[0]

        assert "Paris" in choice("What is the capital of France?").message.content
        assert "中国" in choice("中国的首都是哪里？").message.content
        shaped = choice("Is ice cold?", response_format=shape, max_tokens=60).message.content
        assert json.loads(shaped) in ({"ok": True}, {"ok": False})

        likeliest = choice("Is ice cold? Answer Yes or No.", logprobs=True, top_logprobs=5)
        chances = {t.token: np.exp(t.logprob) for t in likeliest.logprobs.content[0].top_logprobs}
        assert 0.01 < chances["No"] < chances["Yes"] < 0.99

        stories = [choice("Tell a story", temperature=1, seed=seed).message for seed in (2, 1, 1)]
        assert stories[0] != stories[1] == stories[2]
