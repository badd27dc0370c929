"""Where the 8-bit engine's time goes on one thread, and its rate beside the bare kernel's.

python benchmarks/int8.py [MODEL]
ONEDNN_MAX_CPU_ISA=AVX2 python benchmarks/int8.py   # as on a processor without VNNI
"""

import resource
import sys
import time

STARTED = time.monotonic()

import torch  # noqa: E402
from transformers import AutoModelForCausalLM  # noqa: E402

from widedeep.models.pytorch.int8 import Int8Linear  # noqa: E402
from widedeep.models.pytorch.loading import load  # noqa: E402
from widedeep.models.pytorch.prefix_tree import PrefixTree  # noqa: E402

TOKENS = 256
PRODUCTS = {
    "8-bit products": "onednn::qlinear_pointwise",
    "rotations": "aten::mm",
    "attention": "aten::_scaled_dot_product_flash_attention_for_cpu",
}


def rate(work) -> float:
    work()
    started = time.process_time()
    work()
    return TOKENS / (time.process_time() - started)


@torch.inference_mode()
def main(name: str = "HuggingFaceTB/SmolLM3-3B") -> None:
    model, _ = load(AutoModelForCausalLM, name, threads=1, int8=True)
    print(f"Ready after {time.monotonic() - STARTED:.0f} s")
    tree, config = PrefixTree(model, 4 * TOKENS, TOKENS), model.config

    def read() -> None:
        tree.read([torch.randint(config.vocab_size, (TOKENS,)).tolist()])

    layers = [part for part in model.model.modules() if isinstance(part, Int8Linear)]
    inputs = {own.width: torch.ones(TOKENS, own.width, dtype=torch.uint8) for own in layers}

    def multiply() -> None:
        for layer in layers:
            layer.unscaled(inputs[layer.width])

    print(f"Tokens for a CPU second: {rate(read):.0f}, and {rate(multiply):.0f} by the bare kernel")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")
    with torch.profiler.profile() as profile:
        read()
    times = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
    for title, key in PRODUCTS.items():
        print(f"{title}: {times[key] / sum(times.values()):.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
