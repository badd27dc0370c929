"""Published figures beside ours."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from functools import cache
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml

from widedeep.document import Block, Printable, Table
from widedeep.errors import InputError
from widedeep.formats import counted, listed, number
from widedeep.records import ROUNDING_ERROR
from widedeep.research.original_protocol import (
    EXPERIMENT,
    MEASURES,
    PublishedCell,
    protocol_runs,
    published_cells,
)
from widedeep.research.published_figures import OurFigure, figures_of
from widedeep.runs.folder import RunFolder
from widedeep.runs.run_set import DEFAULT_RUNS_DIR
from widedeep.sweeps.planning import plan_sweep
from widedeep.sweeps.sweep import Sweep

MATCH, MISMATCH = "match", "mismatch"
NOT_YET_RUN, YOUR_RUN = "not yet run", "your run"
_THEIR_JUDGE = (
    "Their judge was gpt-3.5-turbo, with other prompts. The values come from a text conversion of "
    "the paper, and were not checked against its PDF."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Claim:
    """An entry of published.yaml."""

    claim: str
    source: str
    expect: str
    published: str | None = None
    """As printed, since its digits decide what counts as a match."""
    computation: str | None = None
    key: str = ""
    note: str | None = None
    run: str | None = None
    """The settings of a run that would test a figure which cannot be recomputed."""


@dataclass(frozen=True)
class CheckedClaim:
    claim: str
    source: str
    published: str | None
    ours: float | None
    status: str
    counts: str | None
    """The fraction behind our value, where it is one, or the pairs and model of a user's run."""
    note: str | None
    command: str | None
    estimated_cost_usd: float | None

    @property
    def remark(self) -> str | None:
        if self.command is None:
            return self.note
        cost = self.estimated_cost_usd
        price = "cost unknown" if cost is None else f"about ${cost:,g} at listed prices"
        return f"{self.note}\nTo test it on a current model ({price}): {self.command}"


@dataclass(frozen=True)
class Reproduction(Printable):
    claims: list[CheckedClaim]

    @property
    def holds(self) -> bool:
        return all(claim.status != MISMATCH for claim in self.claims)

    def blocks(self) -> Iterator[Block]:
        header = ["Claim", "Published", "Ours", "Counts", "Status"]
        for source, group in groupby(self.claims, key=lambda claim: claim.source):
            claims = list(group)
            rows = [
                [c.claim, c.published or "", as_published(c.ours), c.counts or "", c.status]
                for c in claims
            ]
            yield Table(header, rows, f"Source: {source}")
            yield from dict.fromkeys(line for c in claims for line in (c.remark or "").splitlines())
        statuses = Counter(claim.status for claim in self.claims)
        yield "; ".join(f"{status}: {count}" for status, count in statuses.items())

    def to_dict(self) -> dict[str, Any]:
        rows = [asdict(c) | {"published": c.published and float(c.published)} for c in self.claims]
        return {"claims": rows}


def claims() -> list[Claim]:
    text = files("widedeep.research").joinpath("published.yaml").read_text(encoding="utf-8")
    return [
        Claim(**{name: value for name, value in (group | figure).items() if name != "figures"})
        for group in yaml.safe_load(text)
        for figure in group["figures"]
    ]


def reproduce(runs_dir: Path = DEFAULT_RUNS_DIR) -> Reproduction:
    """Fetch the public data, and check each claim. `runs_dir` may hold WideDeep's protocol."""
    figures, cost_of = cache(figures_of), cache(_estimated_cost)
    checked = [
        check(
            claim,
            figures(claim.computation)[claim.key] if claim.computation else OurFigure(None),
            cost_of(claim.run) if claim.run else None,
        )
        for claim in claims()
    ]
    runs = list(protocol_runs(runs_dir))
    tables = [row for cell in published_cells() for row in _beside_runs(cell, runs, cost_of)]
    return Reproduction(checked + tables)


def check(claim: Claim, ours: OurFigure, cost_usd: float | None = None) -> CheckedClaim:
    missed = claim.expect == MATCH and not _rounds_to(ours.value, claim.published)
    return CheckedClaim(
        claim=claim.claim,
        source=claim.source,
        published=claim.published,
        ours=ours.value,
        status=MISMATCH if missed else claim.expect,
        counts=f"{ours.counts.agreeing}/{ours.counts.compared}" if ours.counts else None,
        note=claim.note,
        command=f"widedeep run {claim.run}" if claim.run else None,
        estimated_cost_usd=cost_usd,
    )


def as_published(value: float | None) -> str:
    return "" if value is None else number(value, digits=4 if value < 1 else 2)


def _beside_runs(
    cell: PublishedCell, runs: Sequence[RunFolder], cost_of: Callable[[str], float | None]
) -> Iterator[CheckedClaim]:
    """A row for each published measure and each model, from that model's largest run."""
    by_model: dict[str, RunFolder] = {}
    for run in sorted(filter(cell.is_run_by, runs), key=lambda run: -run.metrics["scored"]):
        by_model.setdefault(listed(run.metrics["models"]), run)
    for measure, title in MEASURES.items():
        if not (published := getattr(cell, measure)):
            continue
        words = f"{cell.data}: {cell.method.lower()}, {title}"
        claim = Claim(
            words, f"WideDeep paper, {cell.table}", YOUR_RUN, published, note=_THEIR_JUDGE
        )
        for model, run in by_model.items():
            row = check(claim, OurFigure(run.metrics.get(measure)))
            yield replace(row, counts=f"{counted(run.metrics['scored'], 'pair')}, {model}")
        if not by_model:
            claim = replace(claim, expect=NOT_YET_RUN, run=f"experiments={EXPERIMENT}")
            yield check(claim, OurFigure(None), cost_of(f"experiments={EXPERIMENT}"))


def _rounds_to(ours: float | None, published: str | None) -> bool:
    if ours is None or published is None:
        return False
    last_digit = 10.0 ** int(Decimal(published).as_tuple().exponent)
    return abs(ours - float(published)) <= last_digit / 2 + ROUNDING_ERROR


def _estimated_cost(settings: str) -> float | None:
    """What `widedeep plan SETTINGS` expects, to two digits."""
    try:
        dollars = plan_sweep(Sweep.parse(settings.split())).cost_usd
    except InputError as error:
        log.warning("Cannot estimate the cost of %s: %s", settings, error)
        return None
    return dollars and float(f"{dollars:.2g}")
