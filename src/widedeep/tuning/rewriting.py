"""The step `rubric`: GEPA (Agrawal et al. 2025) rewrites it by reflecting on the judge's errors."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, cast

from widedeep.errors import WideDeepError, require
from widedeep.judges.prompting.rubrics import Rubric
from widedeep.judges.prompting.templates import as_seen, language_of
from widedeep.judges.session import Session
from widedeep.kinds.base import differ
from widedeep.records import NOTE, AnyItem
from widedeep.tuning.choosing import Version
from widedeep.tuning.teaching import NothingToTry, Teacher

TRIES_FOR_EACH_ITEM = 6
_FIRST_RUBRIC = "Is the answer correct, and does it do what was asked?"

log = logging.getLogger(__name__)

Hear = Callable[[Version, Sequence[AnyItem]], Coroutine[Any, Any, None]]


def require_gepa() -> None:
    require(find_spec("gepa"), "The step 'rubric' needs gepa. Install widedeep's extra: '.[gepa]'.")


async def rewritten(teacher: Teacher, version: Version, session: Session, hear: Hear) -> Version:
    import gepa

    first = _rubric_of(teacher)
    adapter = _Adapter(teacher, version, session, hear, asyncio.get_running_loop())
    result = await asyncio.to_thread(
        gepa.optimize,
        {"rubric": first},
        list(teacher.items),
        adapter=cast(Any, adapter),
        reflection_lm=adapter.reflect,
        max_metric_calls=TRIES_FOR_EACH_ITEM * len(teacher.items),
        stop_callbacks=lambda gepa_state: adapter.error is not None,
        logger=adapter,
    )
    if adapter.error:
        raise adapter.error
    if (best := cast(dict[str, str], result.best_candidate)["rubric"]) == first:
        raise NothingToTry("gepa found no better rubric")
    return adapter.version_with(best)


def _rubric_of(teacher: Teacher) -> str:
    if not (given := teacher.settings["rubric"]):
        return _FIRST_RUBRIC
    rubric = Rubric.of(given, None, 0)
    texts = {c.text for item in teacher.items for c in rubric.criteria(item, language_of(item))}
    if len(texts) > 1:
        raise NothingToTry("the rubric has several criteria")
    return texts.pop()


@dataclass
class _Adapter:
    """gepa works in a thread, and its calls go through our client, cache and budget."""

    teacher: Teacher
    version: Version
    session: Session
    hear: Hear
    loop: asyncio.AbstractEventLoop
    error: WideDeepError | None = None
    """gepa swallows some errors, and a spent budget must not be among them."""

    propose_new_texts = None  # Without this, gepa only logs errors and returns the first rubric.

    def version_with(self, rubric: str) -> Version:
        judge = replace(cast(Any, self.version.judge.judge), rubric={"criterion": rubric})
        return self.version.after("rubric", self.teacher.items, judge=judge)

    def evaluate(
        self, batch: list[AnyItem], candidate: Mapping[str, str], capture_traces: bool = False
    ) -> Any:
        from gepa import EvaluationBatch

        version, kind = self.version_with(candidate["rubric"]), self.teacher.kind
        self._wait_for(self.hear(version, batch))
        decisions = list(map(kind.decision, version.verdicts(batch)))
        scores = [
            float(decision is not None and not differ(decision, item.label))
            for item, decision in zip(batch, decisions, strict=True)
        ]
        traces = [
            {
                "Item": as_seen(item),
                "Review": version.opinions[item.id].reviews[-1].text,
                "Feedback": f"The verdict was {kind.in_words(decision)}, and people's is "
                f"{kind.in_words(item.label)}. {item.extra.get(NOTE) or ''}",
            }
            for item, decision in zip(batch, decisions, strict=True)
        ]
        return EvaluationBatch(decisions, scores, traces if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: Mapping[str, str], eval_batch: Any, components_to_update: list[str]
    ) -> dict[str, Any]:
        return {"rubric": eval_batch.trajectories}

    def reflect(self, prompt: Any) -> str:
        """After a failure the rubric stays as it is."""
        answer = self._wait_for(self.session.ask(self.teacher.writer, prompt))
        return str(answer.value or _rubric_of(self.teacher))

    def log(self, message: str) -> None:
        log.debug("%s", message)

    def _wait_for(self, work: Coroutine[Any, Any, Any]) -> Any:
        try:
            return asyncio.run_coroutine_threadsafe(work, self.loop).result()
        except WideDeepError as error:
            self.error = error
            raise
