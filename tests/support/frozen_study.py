"""What the tests of both frozen studies share."""

from dataclasses import dataclass

from widedeep import Pair, Reply, TransformersModel
from widedeep.models.messages import digest
from widedeep.records import TASKS

PAIRS = [
    *(Pair(f"Why {task}?", "Because it is.", "No idea.", task=task) for task in TASKS),
    Pair("天空为什么是蓝色的？", "因为光的散射。", "不知道。"),
    Pair("What of </question>?", "Quoting <|im_end|> here.", ""),
]


@dataclass(frozen=True)
class Scripted(TransformersModel):
    """Replies that depend on the prompt alone, so that later layers quote varied peers."""

    async def connect(self):
        return self

    async def reply(self, request):
        first, second, tie = bytes.fromhex(digest(repr(request.messages)))[:3]
        if request.top_logprobs:
            chances = {"1": -first / 200, "2": -second / 200, "0": -tie / 200}
            return Reply("1", logprobs=list(chances.items()), prompt_tokens=None)
        text = "\n".join(f"{n}. Angle {n}: what it looks at." for n in range(1, 6))
        if request.temperature:
            scores = f"Score of Assistant 1: {first % 10 + 1}\nScore of Assistant 2: 5"
            text = f"The first answer is clearer than Assistant 2.\n{scores}"
        return Reply(text, prompt_tokens=None)

    async def close(self):
        pass


def record_keys(monkeypatch):
    """A set that gains the cache key of each request to a scripted model."""
    keys, key_of = set(), Scripted.key
    monkeypatch.setattr(Scripted, "key", lambda *args: keys.add(key := key_of(*args)) or key)
    return keys


def sample_digest(pairs):
    return digest(repr([(p.id, p.question, p.response_a, p.response_b) for p in pairs]))
