"""Answering all waiting requests together: prompts are read first, then replies grow in step."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import jinja2
import torch
from transformers import AutoModelForCausalLM, TopKLogitsWarper, TopPLogitsWarper

from widedeep.errors import require
from widedeep.models import faults
from widedeep.models.faults import Fault, Remedy
from widedeep.models.local import TransformersModel
from widedeep.models.messages import Reply, Request
from widedeep.models.pytorch.loading import load
from widedeep.models.pytorch.prefix_tree import OneAtATime, PrefixTree, PromptPass
from widedeep.records import OK

_CONTEXTS_REMEMBERED = {None: 4, "int8": 2}
"""By quantization: keys and values are kept for this many times `llm.context` tokens."""
_TOKENS_PER_PASS = {None: 512, "int8": 256}
"""Enough for matrix products at full speed. Beyond that, fresh memory costs more than it saves."""
_GATHERING_SECONDS = 0.02
# Some chat templates state today's date, which would change a reply from one day to the next.
_TODAY = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")
_FIXED_DAY = date(2026, 1, 1)


@dataclass(eq=False)
class _Job:
    request: Request
    tokens: list[int]
    """The prompt, and the reply so far."""
    prompt_tokens: int
    random: torch.Generator
    result: asyncio.Future[Reply]
    computed: int = 0
    """How many of the prompt's tokens were not shared."""
    seconds: float = 0.0
    logprobs: list[tuple[str, float]] | None = None

    @property
    def written(self) -> list[int]:
        return self.tokens[self.prompt_tokens :]


class Engine:
    def __init__(self, llm: TransformersModel) -> None:
        self._llm = llm
        model, self._tokenizer = load(
            AutoModelForCausalLM, llm.model, llm.revision, llm.threads, llm.quantization == "int8"
        )
        require(self._tokenizer.chat_template, f"{llm.model} is no chat model: it has no template.")
        self._template = _TODAY.sub(
            lambda call: repr(_FIXED_DAY.strftime(call[2])), self._tokenizer.get_chat_template()
        )
        ends = model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self._context = min(llm.context, positions or llm.context)
        shares = PrefixTree.suits(model)
        capacity = _CONTEXTS_REMEMBERED[llm.quantization] * self._context
        tokens_per_pass = _TOKENS_PER_PASS[llm.quantization]
        self._reader = PrefixTree(model, capacity, tokens_per_pass) if shares else OneAtATime(model)
        self._jobs_at_once = None if shares else 1
        self._jobs: list[_Job] = []
        self._worker: asyncio.Task[None] | None = None
        self._failure: Fault | None = None
        for module in model.modules():  # A pass can take long, and Ctrl-C should not wait for it.
            module.register_forward_pre_hook(lambda *_: self._raise_if_failed())

    async def reply(self, request: Request) -> Reply:
        prompt = self._encode(request)
        if len(prompt) >= self._context:
            raise Fault(Remedy.REMEMBER, faults.CONTEXT_OVERFLOW)
        result: asyncio.Future[Reply] = asyncio.Future()
        random = torch.Generator().manual_seed(request.seed)
        self._jobs.append(_Job(request, prompt, len(prompt), random, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await result

    async def close(self) -> None:
        self._failure = Fault(Remedy.STOP, "the run has ended")
        if self._worker:
            await self._worker
        with suppress(AttributeError):
            del self._reader  # Frees the model now: the next one may need its memory.

    def _encode(self, request: Request) -> list[int]:
        messages = [
            {"role": role, "content": content.encode(errors="replace").decode()}
            for role, content in request.messages
        ]
        begun = messages.pop()["content"] if messages[-1]["role"] == "assistant" else ""
        # A judge's reply is its review: no thinking aloud first.
        options = {"enable_thinking": False, **self._llm.extra.get("chat_template_kwargs", {})}
        try:
            tokens: list[int] = self._tokenizer.apply_chat_template(
                messages,
                chat_template=self._template,
                add_generation_prompt=True,
                return_dict=False,
                sanitize_control_tokens=True,
                **options,
            )
        except jinja2.TemplateError as error:
            raise Fault(Remedy.STOP, "its chat template refuses the prompt", str(error)) from None
        plain = {"add_special_tokens": False, "split_special_tokens": True}
        return [*tokens, *self._tokenizer.encode(begun, **plain)]

    async def _work(self) -> None:
        await asyncio.sleep(_GATHERING_SECONDS)
        while jobs := [job for job in self._jobs if not job.result.done()]:
            self._jobs = jobs
            jobs = jobs[: self._jobs_at_once]
            try:
                replies = await asyncio.to_thread(
                    self._pass, [job for job in jobs if not job.written] or jobs
                )
            except Exception as error:  # What the pass was writing can no longer be trusted.
                self._failure = self._failure or Fault(Remedy.STOP, _cause(error), str(error))
                for job in self._jobs:
                    if not job.result.done():
                        job.result.set_exception(self._failure)
                continue
            for job, reply in replies:
                if not job.result.done():
                    job.result.set_result(reply)
            if replies:  # The requests that these replies lead to can share the next pass.
                await asyncio.sleep(_GATHERING_SECONDS)

    def _pass(self, jobs: list[_Job]) -> list[tuple[_Job, Reply]]:
        started = time.monotonic()
        with torch.inference_mode():
            readings = self._reader.read([job.tokens for job in jobs])
        shares = [reading.tokens or 1 for reading in readings]
        seconds_each = (time.monotonic() - started) / sum(shares)
        replies = []
        for job, reading, share in zip(jobs, readings, shares, strict=False):
            job.seconds += share * seconds_each
            if status := self._advance(job, reading):
                replies.append((job, self._reply(job, status)))
        return replies

    def _advance(self, job: _Job, reading: PromptPass) -> str | None:
        """Add the job's next token, if it is due. A status says that the reply has ended."""
        job.computed += 0 if job.written else reading.tokens
        if reading.logits is None:
            return None
        logits = reading.logits.float().cpu()
        if job.request.top_logprobs and not job.written:
            values, tokens = logits.log_softmax(-1).topk(job.request.top_logprobs)
            texts = [self._tokenizer.decode(token) for token in tokens]
            job.logprobs = list(zip(texts, values.tolist(), strict=True))
        job.tokens.append(self._draw(logits, job))
        if job.tokens[-1] in self._ends:
            return OK
        is_full = len(job.written) == job.request.max_tokens or len(job.tokens) == self._context
        return faults.TRUNCATED if is_full else None

    def _draw(self, logits: torch.Tensor, job: _Job) -> int:
        if not job.request.temperature:
            return int(logits.argmax())
        scores = logits[None] / job.request.temperature
        for name, warper in (("top_k", TopKLogitsWarper), ("top_p", TopPLogitsWarper)):
            if name in self._llm.extra:
                scores = warper(self._llm.extra[name])(None, scores)
        return int(scores.softmax(-1).multinomial(1, generator=job.random))

    def _reply(self, job: _Job, status: str) -> Reply:
        request = job.request
        text = self._tokenizer.decode(job.written, skip_special_tokens=True)
        if status == OK and not text.strip():
            status = faults.EMPTY_REPLY
        sent = {"temperature": request.temperature, "max_tokens": request.max_tokens}
        return Reply(
            text,
            OK if job.logprobs else status,
            job.logprobs,
            prompt_tokens=job.prompt_tokens,
            cached_tokens=max(0, job.prompt_tokens - job.computed),
            completion_tokens=len(job.written),
            seconds=job.seconds,
            served_model=self._llm.model,
            sent=sent | ({"seed": request.seed} if request.temperature else {}),
            notes=("without_response_format",) if request.schema else (),
        )

    def _raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure


def _cause(error: Exception) -> str:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return "not enough memory; lower llm.context, or use a smaller model"
    return f"PyTorch raised {type(error).__name__}"
