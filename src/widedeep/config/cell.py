"""One cell of a sweep: its typed settings, and the fingerprint that names its run folder."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from widedeep.aggregation import Aggregator
from widedeep.config.building import GIVEN, Builder
from widedeep.config.composition import Composition
from widedeep.config.roster import with_models, with_prices
from widedeep.data.catalogue import SETS, PublicSet
from widedeep.errors import InputError, require
from widedeep.evaluation import (
    Calling,
    Task,
    hash_of_intake,
    identified,
    items_for,
    require_runnable,
)
from widedeep.intake import Intake
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge
from widedeep.models.backend import Backend
from widedeep.models.client import Client
from widedeep.models.hosted.model import Model
from widedeep.models.secrets import redact, secrets_in
from widedeep.records import AnyItem
from widedeep.runs.fingerprint import describe, run_fingerprint, short_hash
from widedeep.runs.naming import flatten, slug
from widedeep.runs.progress import Progress
from widedeep.runs.result import Result
from widedeep.runs.settings import TARGET

_BEST_OF = "widedeep.BestOf"


@runtime_checkable
class DataSource(Protocol):
    @property
    def name(self) -> str: ...

    def load(self) -> Sequence[AnyItem]: ...


@runtime_checkable
class Study(Protocol):
    """An experiment on stored reviews. One whose `source` is None reads the cell's own run."""

    @property
    def name(self) -> str: ...

    def run(self) -> list[dict[str, Any]]: ...


@runtime_checkable
class Tracker(Protocol):
    def log(self, result: Result, group: str, curve: Sequence[Any], name: str) -> str:
        """Keep a finished run elsewhere, and return its id there."""


@dataclass(frozen=True)
class Settings:
    """The top level of conf/config.yaml."""

    data: DataSource
    llm: Backend
    roles: Any
    aggregation: Aggregator
    judge: Judge
    tracker: Tracker | None
    seed: int
    budget_usd: float | None
    replay: bool
    runs_dir: str
    cache_dir: str | None
    retry_failed: bool = False
    models: Sequence[Backend | Judge] | None = None
    study: Study | None = None
    arm: str | None = None

    def __post_init__(self) -> None:
        require(self.seed >= 0, f"seed must be 0 or more, not {self.seed}.")
        require((self.budget_usd or 0) >= 0, "budget_usd must be 0 or more.")
        require(not Path(self.runs_dir).is_file(), "runs_dir must be a folder, not a file.")

    def client(self, ledger: Path | None = None) -> Client:
        calling = Calling(self.cache_dir, self.budget_usd, self.replay, self.retry_failed)
        return calling.client(calling.budget(ledger))


@dataclass
class LoadedData:
    """A source that is read at its first use, once for all the cells that share it."""

    source: DataSource

    @cached_property
    def pairs(self) -> Intake[Any]:
        return identified(self.source.load())

    @cached_property
    def hash(self) -> str:
        """A public set's follows from its pins, so staleness can be told without the data."""
        if isinstance(self.source, PublicSet):
            return short_hash(describe(self.source))
        return hash_of_intake(self.pairs)


@dataclass(frozen=True)
class Cell:
    settings: Settings
    data: LoadedData
    config: dict[str, Any]
    """Resolved, and without secrets. So are the overrides."""
    overrides: list[str]
    choices: Mapping[str, str | None]
    """The option of each config group."""
    secrets: Sequence[str]

    @property
    def judges_pairs(self) -> bool:
        study = self.settings.study
        return study is None or getattr(study, "source", "") is None

    @property
    def models(self) -> Sequence[Backend]:
        """Those that running the cell may call."""
        return spec_of(self.settings.judge).models if self.judges_pairs else ()

    @cached_property
    def pairs(self) -> Intake[Any]:
        """Or items of another kind, as the judge takes them."""
        return items_for(self.settings.judge, self.data.pairs)

    @property
    def data_hash(self) -> str:
        return self.data.hash

    @cached_property
    def aggregator(self) -> Aggregator:
        """As prepared for this judge and these items. Raises whatever is wrong with the cell."""
        settings, budgeted = self.settings, self.settings.budget_usd is not None
        return require_runnable(settings.judge, settings.aggregation, self.pairs, budgeted)

    async def judge(self, client: Client, progress: Progress) -> Result:
        settings = self.settings
        config = {key: value for key, value in self.config.items() if key != "study"}
        judging = settings.judge, settings.aggregation, self.aggregator
        task = Task(*judging, self.pairs, settings.data.name, self.data_hash, settings.seed, config)
        return await task.run(client, progress)

    @cached_property
    def run_fingerprint(self) -> str:
        settings = self.settings
        return run_fingerprint(settings.judge, settings.aggregation, settings.seed, self.data_hash)

    @cached_property
    def fingerprint(self) -> str:
        """Of the cell's result: its study's if it has one, else its run's."""
        return self.fingerprint_with(self.run_fingerprint if self.judges_pairs else "")

    def fingerprint_with(self, run_fingerprint: str) -> str:
        if (study := self.settings.study) is None:
            return run_fingerprint
        return short_hash([describe(study), self.judges_pairs and run_fingerprint])

    @property
    def run_path(self) -> Path:
        name = f"{self.settings.data.name}-{self.settings.judge.name}"
        return self._path(name, self.run_fingerprint)

    @property
    def path(self) -> Path:
        study = self.settings.study
        return self._path(study.name, self.fingerprint) if study else self.run_path

    def _path(self, name: str, fingerprint: str) -> Path:
        return Path(self.settings.runs_dir) / f"{slug(name)}-{fingerprint}"


class CellBuilder:
    """Builds the cells of one command line. It reads no data, and sends nothing."""

    def __init__(self, composition: Composition) -> None:
        self._composition = composition
        self._builder = Builder(composition.given)
        self._data: dict[int, LoadedData] = {}

    def build(self, line: Sequence[str]) -> Cell:
        cell = self._build(line)
        judge_aggregation = spec_of(cell.settings.judge).aggregation
        if cell.choices.get("aggregation") != "own" or judge_aggregation == "vote":
            return cell
        return self._build(line, aggregation=judge_aggregation)

    def _build(self, line: Sequence[str], aggregation: Aggregator | str | None = None) -> Cell:
        named = [f"aggregation={aggregation}"] if isinstance(aggregation, str) else []
        values, choices, best_of = self._resolve([*line, *named])
        public_set = SETS.get(choices.get("data") or "")
        is_unset = values["judge"].get("scale") == "1-10" and "judge.scale=" not in " ".join(line)
        if is_unset and public_set and public_set.scale:  # Its labels fit no other.
            values["judge"]["scale"] = public_set.scale
        if isinstance(aggregation, Aggregator):
            values["aggregation"] = aggregation
        secrets = secrets_in([values, line])
        nodes = {key: value for key, value in values.items() if key not in ("prices", "arms")}
        nodes = with_prices(with_models(nodes), values["prices"])
        if best_of:
            nodes["judge"] = {TARGET: _BEST_OF, "by": nodes["judge"]}
        # Groups first, so that a mistake is reported under the key that the user typed.
        ordered = dict(sorted(nodes.items(), key=lambda item: item[0] in ("judge", "study")))
        try:
            settings: Settings = self._builder.construct(Settings, ordered)
        except InputError as error:
            raise InputError(redact(str(error), secrets)) from None
        if GIVEN in nodes["judge"]:  # It brings its own.
            del nodes["llm"], nodes["roles"]
        data = self._data.setdefault(id(settings.data), LoadedData(settings.data))
        config = self._builder.spelled_out(nodes)
        secrets += _secrets_of_own_backends(settings, config)
        overrides = redact(list(line), secrets)
        return Cell(settings, data, redact(config, secrets), overrides, choices, secrets)

    def _resolve(self, line: Sequence[str]) -> tuple[dict[str, Any], dict[str, str | None], bool]:
        """With `judge.by=NAME`, the judge is configured as for `judge=NAME`, then wrapped."""
        line = [re.sub(r"^\+*judge\.by\.(?!_target_)", "judge.", word) for word in line]
        values, choices = self._composition.resolve(line)
        judge = values["judge"]
        if not (judge.get(TARGET) == _BEST_OF and isinstance(name := judge.get("by"), str)):
            return values, choices, False
        others = [word for word in line if not re.match(r"\+*judge(\.(by|samples|gap))?=", word)]
        player, player_choices = self._composition.resolve([*others, f"judge={name}"])
        return player, player_choices | {"judge": choices["judge"]}, True


def _secrets_of_own_backends(settings: Settings, config: dict[str, Any]) -> list[str]:
    """Only a user's backend knows which of its settings are secret."""
    user_backends = [
        llm for llm in (settings.llm, *spec_of(settings.judge).models) if not isinstance(llm, Model)
    ]
    texts = [str(value) for _, value in flatten(config)]
    return [text for text in texts if any(llm.redact(text) != text for llm in user_backends)]
