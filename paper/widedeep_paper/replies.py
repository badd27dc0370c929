"""Finding the replies of one experiment, in whichever cache they were paid for."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path

from widedeep.files import replacing, write_text
from widedeep.models.backend import Backend
from widedeep.models.cache import OPEN_CACHE, Line, ReplyCache, encode, weights_record, winner
from widedeep.models.faults import TRANSIENT
from widedeep.models.messages import Reply
from widedeep.models.weights import local_weights_hash
from widedeep.records import OK

CACHE = Path("cache")
"""The published replies, which cache.dvc lists."""


class Replies:
    """Lends the replies of several caches to runs, and notes the unpublished ones that they use."""

    def __init__(self, published_files: Collection[str], folders: Iterable[Path]) -> None:
        self._published = ReplyCache(CACHE, only=published_files)
        self._private = [ReplyCache(folder) for folder in folders if folder.is_dir()]
        self._refusals: dict[str, Line] = {}
        self.unpublished: dict[str, Line] = {}
        self.outages: set[str] = set()
        """Why calls failed that may succeed the next time."""

    @contextmanager
    def lent(self) -> Iterator[None]:
        token = OPEN_CACHE.set(partial(_Borrower, replies=self))
        try:
            yield
        finally:
            OPEN_CACHE.reset(token)
            for cache in (self._published, *self._private):
                cache.close()

    def choose(self, key: str, in_cache_dir: list[Line]) -> Line | None:
        """A published reply stands, since results rest on it, unless it was itself retried."""
        published = self._published.lines(key)
        private = in_cache_dir + [line for cache in self._private for line in cache.lines(key)]
        is_paid_apart = any(not line.retry and line not in published for line in private)
        if is_paid_apart and any(line.reply.status == OK for line in published):
            private = []
        chosen = winner(published + private) or self._refusals.get(key)
        if chosen and chosen not in published:
            self.unpublished[key] = chosen
        return chosen

    def note_failure(self, key: str, reply: Reply) -> None:
        """No cache keeps a provider's refusal, but a replay must meet it again."""
        if reply.status in TRANSIENT:
            self.outages.add(reply.status)
        else:
            self._refusals[key] = Line(key, reply, retry=0)

    def recorded_weights(self, model: str) -> str | None:
        records = (cache.recorded_weights(model) for cache in (*self._private, self._published))
        return next(filter(None, records), None)

    def write(self, experiment: str, models: Iterable[Backend]) -> list[Path]:
        """Put the unpublished replies in cache/, and return the files that DVC must add."""
        files = []
        if content := b"".join(encode(self.unpublished[key]) for key in sorted(self.unpublished)):
            files.append(CACHE / f"published-{experiment}-{sha256(content).hexdigest()[:12]}.jsonl")
            with replacing(files[0]) as draft:
                draft.write_bytes(content)
        for llm in {llm.model: llm for llm in models}.values():
            if weights := local_weights_hash(llm) or self.recorded_weights(llm.model):
                files.append(weights_record(CACHE, llm.model))
                write_text(files[-1], weights)
        return files


class _Borrower(ReplyCache):
    """A run's own cache, which still takes every reply that the run pays for."""

    def __init__(self, folder: Path, replies: Replies) -> None:
        super().__init__(folder)
        self._replies = replies

    def lines(self, key: str) -> list[Line]:
        chosen = self._replies.choose(key, super().lines(key))
        return [chosen] if chosen else []

    def note_failure(self, key: str, reply: Reply) -> None:
        self._replies.note_failure(key, reply)

    def recorded_weights(self, model: str) -> str | None:
        return super().recorded_weights(model) or self._replies.recorded_weights(model)
