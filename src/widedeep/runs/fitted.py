"""The items that a run's panel or judge was fitted on. Their labels measure nothing."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from widedeep.aggregation import Fitted
from widedeep.errors import require
from widedeep.files import json_line
from widedeep.intake import Intake
from widedeep.kinds import kind_for

FILE = "fitted_on.jsonl"


def ids_among(items: Sequence[Any], *learners: object) -> list[str] | None:
    """None if that is unknown."""
    fitted = [learner for learner in learners if isinstance(learner, Fitted)]
    seen = {item.id: {learner.was_fitted_on(item) for learner in fitted} for item in items}
    ids = [id for id, answers in seen.items() if any(answers)]
    return None if not ids and any(None in answers for answers in seen.values()) else ids


def as_files(ids: Sequence[str]) -> dict[str, list[str]]:
    return {FILE: [json_line({"id": id}) for id in ids]} if ids else {}


def ids_in(files: Mapping[str, Iterable[str]]) -> list[str]:
    require(FILE in files, f"The run's {FILE} is missing. Repeat the run to restore it.")
    return [json.loads(line)["id"] for line in "".join(files[FILE]).split("\n") if line]


def without_labels(items: Sequence[Any], ids: Collection[str]) -> Intake[Any]:
    hidden = set(ids)
    return Intake.of(items).holding(
        kind_for(item).labelled(item, {}, {}) if item.id in hidden else item for item in items
    )
