"""Run llama.cpp and PyTorch on the same pairs, on one thread, and print what each takes and says.

    python benchmarks/engines.py [3B] [3B-100] [360M] [360M-written]

Each time covers the whole command, loading included. Downloads and conversion come before it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from math import log
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch

from widedeep import Result
from widedeep.models.hub import checkpoint_folder
from widedeep.models.llamacpp.store import gguf_file

LARGE, SMALL = "HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-360M-Instruct"
NETWORK = (
    "data=llmeval2 data.max_chars=900 seed=1 roles=fixed judge.width=2 judge.depth=2 tracker=none "
    "judge.readout=logprobs judge.prompts=experiments/first_prompts"
)
WORKLOADS = {
    "3B": (LARGE, "Q4_0", "data.limit=3"),
    "3B-100": (LARGE, "Q4_0", "data.limit=25 data.max_chars=500 judge.depth=1"),
    "360M": (SMALL, "Q8_0", "data.limit=12"),
    "360M-written": (SMALL, "Q8_0", "data.limit=6 judge.depth=1 judge.readout=text"),
}
COMMAND = "from widedeep.cli.main import main; main()"
AS_IF_WITHOUT_BFLOAT16 = "import torch; torch.cpu.get_capabilities = dict; "


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    run: Result


def engines(quantization: str) -> Iterator[tuple[str, str, str]]:
    """Each one's name, its overrides, and the program that runs it."""
    yield f"llama.cpp {quantization}", f"llm=smollm3 llm.quantization={quantization}", COMMAND
    yield "float32", "llm=transformers", AS_IF_WITHOUT_BFLOAT16 + COMMAND
    if bfloat16_instructions():
        yield "bfloat16", "llm=transformers", COMMAND
    yield "int8", "llm=transformers llm.quantization=int8", COMMAND


def bfloat16_instructions() -> list[str]:
    return [name for name, has in torch.cpu.get_capabilities().items() if "bf16" in name and has]


def measure(program: str, overrides: str) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        words = [*overrides.split(), f"cache_dir={folder}/cache", f"runs_dir={folder}/runs"]
        command = [sys.executable, "-c", program, "run", *words]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        *_, usage = os.wait4(process.pid, 0)
        (metrics,) = Path(folder).glob("runs/*/metrics.json")
        run = Result.load(metrics.parent)
    return Measured(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, run)


def log_odds_error(run: Result, exact: Result) -> str:
    """Of response a against b, in the first layer: later prompts differ by engine."""
    errors = [
        abs(log(ours[0] / ours[1]) - log(theirs[0] / theirs[1]))
        for review, reference in zip(run.reviews, exact.reviews, strict=False)
        if review.layer == 1
        and (review.pair_id, review.seat) == (reference.pair_id, reference.seat)
        if (ours := review.probabilities) and (theirs := reference.probabilities)
        if all((*ours[:2], *theirs[:2]))
    ]
    return f"{fmean(errors):.3f} (at most {max(errors):.2f}, of {len(errors)})" if errors else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD")
    print(torch.cpu.get_capabilities()["cpu_name"], bfloat16_instructions())
    print("workload | engine | calls | prompt tokens | read | written | CPU s", end=" | ")
    print("of llama.cpp's | GB | log-odds off float32's")
    for name in parser.parse_args().workloads or WORKLOADS:
        model, quantization, work = WORKLOADS[name]
        checkpoint_folder(model, None)
        gguf_file(model, None, quantization)
        llm = f"llm.model={model} llm.threads=1 llm.worked_examples=false llm.max_tokens=64"
        measured = {
            engine: measure(program, f"{choice} {NETWORK} {work} {llm}")
            for engine, choice, program in engines(quantization)
        }
        baseline = next(iter(measured.values())).seconds
        for engine, (seconds, gigabytes, run) in measured.items():
            calls, prompt = run.metrics["calls"], run.metrics["prompt_tokens"]
            tokens = prompt, prompt - run.metrics["cached_tokens"], run.metrics["completion_tokens"]
            spent = f"{seconds:.0f}", f"{seconds / baseline:.2f}", f"{gigabytes:.1f}"
            error = log_odds_error(run, measured["float32"].run)
            print(name, engine, calls, *tokens, *spent, error, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
