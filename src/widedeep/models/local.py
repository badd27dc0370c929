"""The two engines that run a Hugging Face model on this machine: llama.cpp and PyTorch."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Literal, TypeVar

from widedeep.errors import checked, require
from widedeep.models.backend import Backend, Connection

T = TypeVar("T")
_TRANSFORMERS_EXTRAS = ("chat_template_kwargs", "top_k", "top_p")


@dataclass(frozen=True)
class _OnThisMachine(Backend):
    _: KW_ONLY
    revision: str | None = None
    context: int = 8192
    price_in: float | None = 0.0
    price_out: float | None = 0.0
    timeout: float = field(default=1800, compare=False)
    threads: int | None = field(default=None, compare=False)

    continues_replies = True

    def __post_init__(self) -> None:
        super().__post_init__()
        threads = self.threads
        require(threads is None or threads >= 1, f"threads must be at least 1, not {threads}.")


@checked
@dataclass(frozen=True)
class LocalModel(_OnThisMachine):
    """A Hugging Face model that llama.cpp serves. It also takes `Backend`'s arguments.

    Args:
        quantization: The GGUF type of the weights.
        revision, threads: The revision on Hugging Face, and how many CPU threads to use.

    Example:
        >>> llm = LocalModel("HuggingFaceTB/SmolLM3-3B", quantization="Q4_0")
    """

    _: KW_ONLY
    quantization: str = "Q8_0"
    concurrency: int = field(default=2, compare=False)

    @property
    def served_by(self) -> str:
        return f"llama.cpp {self.quantization} {self.revision or 'main'}"

    async def connect(self) -> Connection:
        from widedeep.models.hosted.transport import Transport
        from widedeep.models.llamacpp.serve import EmbeddedServer

        server = await in_background(partial(EmbeddedServer, self))
        return Transport(self, server.base_url, server.api_key, on_close=server.close)


@checked
@dataclass(frozen=True)
class TransformersModel(_OnThisMachine):
    """A Hugging Face chat model that PyTorch runs in bfloat16, on a GPU if there is one.

    Args:
        quantization: With "int8", it runs on the CPU with 8-bit matrix products. The other
            arguments are as for `LocalModel`.

    Example:
        >>> llm = TransformersModel("HuggingFaceTB/SmolLM3-3B", quantization="int8")
    """

    _: KW_ONLY
    quantization: Literal["int8"] | None = None
    concurrency: int = field(default=32, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            set(self.extra) <= set(_TRANSFORMERS_EXTRAS),
            f"extra can set only {', '.join(_TRANSFORMERS_EXTRAS)} for this backend.",
        )

    @property
    def served_by(self) -> str:
        return f"transformers {self.quantization or 'bfloat16'} {self.revision or 'main'}"

    @property
    def items_at_once(self) -> int:
        """At 8 bits the engine remembers less, and needs no large batch to be fast."""
        return max(1, self.concurrency // 3) if self.quantization else self.concurrency

    async def connect(self) -> Connection:
        from widedeep.models.pytorch.engine import Engine

        return await in_background(partial(Engine, self))


async def in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but Ctrl-C does not have to wait for a download to end."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
