"""8-bit products give the model's own probabilities, or are refused."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from support.checkpoint import next_token_logprobs, write_checkpoint
from widedeep import InputError, TransformersModel
from widedeep.models.messages import Message, Request

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
if not torch.cpu.get_capabilities().get("avx2"):
    pytest.skip("8-bit products need AVX2", allow_module_level=True)

from widedeep.models.pytorch import int8, prefix_tree, quantizing  # noqa: E402

REQUEST = Request((Message("user", "Which?"),), max_tokens=1, top_logprobs=5)


def logprobs(folder, quantization="int8"):
    async def reply():
        engine = await TransformersModel(str(folder), quantization=quantization).connect()
        return await engine.reply(REQUEST)

    return [logprob for _, logprob in asyncio.run(reply()).logprobs]


def relative_error_with_outliers():
    torch.manual_seed(0)
    weight, inputs = torch.randn(96, 256), torch.randn(1, 40, 256)
    inputs[0, :, 3] *= 300
    inputs[0, 0] *= 1000
    weight[:, 3] /= 30
    exact = inputs @ weight.T
    errors = int8.Int8Linear(weight)(inputs) - exact
    return float((errors.norm(dim=-1) / inputs.norm(dim=-1)).max() / weight.std() / 96**0.5)


def test_neither_a_huge_channel_nor_a_huge_token_swamps_the_rest():
    assert relative_error_with_outliers() < 0.02


def test_a_processor_whose_kernel_saturates_gets_seven_bits():
    program = (
        "import torch; from widedeep.models.pytorch.int8 import *;"
        "ones = torch.ones(8, 64); print(input_range(), float(Int8Linear(ones)(ones).min()))"
    )
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    half, product = subprocess.check_output(
        [sys.executable, "-c", program], env=environment
    ).split()
    assert (int(half), float(product)) == (64, pytest.approx(64))


def test_rows_of_zeros_stay_zero():
    assert not int8.Int8Linear(torch.zeros(8, 64))(torch.zeros(2, 64)).any()


@pytest.mark.parametrize("in_bfloat16", [False, True])
def test_a_llama_has_the_probabilities_of_its_checkpoint(tmp_path, monkeypatch, in_bfloat16):
    monkeypatch.setattr(prefix_tree, "cpu_has_bfloat16", lambda: in_bfloat16)
    weights = write_checkpoint(tmp_path)
    tokens = [257, *b"user\nWhich?", 258, 257, *b"assistant\n"]
    expected = sorted(next_token_logprobs(weights, tokens), reverse=True)[:5]
    assert logprobs(tmp_path) == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize(
    "settings",
    [
        {"model_type": "smollm3", "pad_token_id": 0, "bos_token_id": 0},
        {
            "model_type": "granite",
            "embedding_multiplier": 12.0,
            "residual_multiplier": 0.22,
            "attention_multiplier": 0.1,
            "logits_scaling": 2.0,
        },
    ],
)
def test_the_other_families_agree_with_the_full_model(tmp_path, settings):
    write_checkpoint(tmp_path, **settings)
    assert logprobs(tmp_path) == pytest.approx(logprobs(tmp_path, None), abs=0.25)


@pytest.mark.parametrize("settings", [{"model_type": "mistral"}, {"hidden_act": "gelu"}])
def test_an_untried_architecture_is_refused(tmp_path, settings):
    write_checkpoint(tmp_path, **settings)
    with pytest.raises(InputError, match="int8 runs standard granite, llama, smollm3 models"):
        logprobs(tmp_path)


def test_a_model_that_rounding_changes_is_refused(tmp_path, monkeypatch):
    write_checkpoint(tmp_path)
    monkeypatch.setattr(int8, "input_range", lambda: 3)
    with pytest.raises(InputError, match=f"would move .* the limit is {quantizing.LARGEST_ERROR}"):
        logprobs(tmp_path)


def test_it_has_a_cache_key_of_its_own():
    plain, quantized = TransformersModel("m"), TransformersModel("m", quantization="int8")
    assert plain.served_by == "transformers bfloat16 main"
    assert plain.key(REQUEST) != quantized.key(REQUEST)


def test_the_command_takes_it_and_no_other_quantization(cli, tmp_path):
    write_checkpoint(tmp_path / "tiny")
    line = "run llm=transformers llm.model=tiny judge.readout=logprobs roles=fixed data.limit=1"
    refused = cli(*line.split(), "llm.quantization=Q4_0")
    assert (refused.status, "int8" in refused.err) == (2, True)
    cli(*line.split(), "llm.quantization=int8", "tracker=none")
    (metrics,) = tmp_path.glob("runs/*/metrics.json")
    assert json.loads(metrics.read_bytes())["judged_by"]["*"]["llm.quantization"] == "int8"
