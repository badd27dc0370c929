"""Working out a sweep's answer on each data set, from its cells' verdicts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from widedeep.analysis.contrasts import Change, changes, is_network, is_single_judge, ladders
from widedeep.analysis.set_answer import (
    WRITTEN_TOKEN_WORK,
    Effect,
    SetAnswer,
    Standing,
    Step,
    known_for_all,
)
from widedeep.kinds import Kind
from widedeep.records import AnyItem, Verdict
from widedeep.runs.naming import Settings, data_names, names, spelled
from widedeep.runs.result import Result
from widedeep.runs.run_set import RunSet
from widedeep.stats.differences import Rivals
from widedeep.stats.intervals import Estimate

SHARE_TO_COMPETE = 0.8
"""Of the most pairs that any cell scored. A cell with less may have kept the easy ones."""


class _Cell(NamedTuple):
    settings: Settings
    run: Result
    command: str | None


class _Contest:
    """The cells on one data set in their order, and then the longer response."""

    def __init__(self, data: str, cells: Sequence[_Cell], runs: RunSet, seed: int) -> None:
        self.data, self.cells, self.seed = data, cells, seed
        self.kind = cells[0].run.kind
        self.items = _measurable(self.kind, [cell.run for cell in cells if cell.run.has("pairs")])
        by_id = ({verdict.id: verdict for verdict in cell.run.verdicts} for cell in cells)
        self.verdicts = [[run.get(i.id) or Verdict(i.id) for i in self.items] for run in by_id]
        self.verdicts.append(self.kind.by_length(self.items))
        self.weights = self.kind.label_weights(self.items, self.verdicts)
        self.rivals = self.kind.rivals(self.items, self.verdicts, seed, self.weights)

        scored = [
            replace(standing, kappa=self.rivals.score(at))
            for at, standing in enumerate(_as_stored(cells, runs))
        ]
        # Among cells of equal kappa, the cheapest is the best.
        self.competing = [at for at in _cheapest_first(scored) if scored[at].competes]
        self.best = self.rivals.best_of(self.competing)
        contenders, leads = (self.best.contenders, self.best.leads) if self.best else ([], {})
        self.standings = [
            replace(standing, contender=at in contenders, behind_best=leads.get(at, Estimate()))
            for at, standing in enumerate(scored)
        ]

    def effect(self, change: Change, among: int) -> Effect:
        """With an interval that holds together with those of `among` effects in all."""
        key, start, end, couples = change
        both = [(self.standings[after], self.standings[before]) for after, before in couples]
        expenses = (_mean_change(both, name) for name in ("calls", "seconds", "cost_usd", "work"))
        calls, seconds, cost_usd, work = expenses
        kappa = self.rivals.one_of_many(self.rivals.lead(*couples), among)
        untied = self._without_ties.lead(*couples).value if kappa.sign else None
        is_from_ties = bool(kappa.sign) and kappa.sign * (untied or 0) < abs(kappa.value or 0) / 2
        causes = is_from_ties, self._by_aggregation(couples)
        return Effect(self.data, key, start, end, kappa, calls, seconds, cost_usd, work, *causes)

    def steps(self, near: int, among: int) -> dict[str, list[Step]]:
        cells = {at: (self.cells[at].settings, self.cells[at].run) for at in sorted(self.competing)}
        steps = {}
        for key, (first, *rungs) in ladders(cells, near).items():
            steps[key] = [Step(first.value, self.standings[first.cell], {}, None)]
            for value, at, also in rungs:
                change = self.effect(Change(key, first.value, value, [(at, first.cell)]), among)
                steps[key].append(Step(value, self.standings[at], also, change))
        return steps

    def best_where(self, is_wanted: Callable[[Result], bool]) -> int | None:
        wanted = [at for at in self.competing if is_wanted(self.cells[at].run)]
        return max(wanted, key=lambda at: _kappa(self.standings[at]), default=None)

    @cached_property
    def _without_ties(self) -> Rivals:
        verdicts = [[Verdict(v.id) if v.verdict == "tie" else v for v in r] for r in self.verdicts]
        return self.kind.rivals(self.items, verdicts, self.seed, self.weights)

    def _by_aggregation(self, couples: Sequence[tuple[int, int]]) -> dict[str, float | None]:
        under = defaultdict(list)
        for couple in couples:
            after, before = (self.cells[at].settings.get("aggregation") for at in couple)
            if after and after == before:
                under[after].append(couple)
        leads = {name: self.rivals.lead(*alike).value for name, alike in under.items()}
        return leads if len(leads) > 1 else {}


def answer_each_set(runs: RunSet, seed: int) -> list[SetAnswer]:
    cells = [
        _Cell(cell.settings, cell.run, cell.command)
        for cell in runs.cells
        if cell.run and "study" not in cell.run.metrics
    ]
    sets = defaultdict(list)
    for data, cell in zip(data_names([cell.run for cell in cells]), cells, strict=True):
        sets[data].append(cell)
    effects = sum(len(_changes(set_cells, runs)) for set_cells in sets.values())
    return [_answer(data, set_cells, runs, effects, seed) for data, set_cells in sets.items()]


def _answer(
    data: str, cells: Sequence[_Cell], runs: RunSet, effects_in_all: int, seed: int
) -> SetAnswer:
    kind, labelled = cells[0].run.kind, cells[0].run.metrics["labelled"]
    if not any(cell.run.has("pairs") for cell in cells):
        return SetAnswer(data, labelled, None, _ranked(_as_stored(cells, runs)), kind=kind.name)
    contest = _Contest(data, cells, runs, seed)
    standings, rivals, best = contest.standings, contest.rivals, contest.best
    pairs = [item for item in contest.items if kind.labels_of(item)]
    single, network = contest.best_where(is_single_judge), contest.best_where(is_network)
    # Ladders through the best cell would show its luck as a gain from every setting.
    near = contest.competing[0] if single is None else single
    # A ladder's cells and the best network are picked from among all the cells.
    picks = len(runs.cells) - 1
    answer = SetAnswer(
        data,
        labelled=len(pairs),
        questions=len({pair.cluster for pair in pairs}),
        cells=_ranked(standings),
        effects=[contest.effect(change, effects_in_all) for change in _changes(cells, runs)],
        is_fitted=any(cell.run.metrics.get("fitted_on") for cell in cells),
        ladders=contest.steps(near, picks),
        kind=kind.name,
    )
    if not best:
        return answer
    if single is not None and network is not None:
        gain = contest.effect(Change("judge", "single", "network", [(network, single)]), picks)
        if network == best.judge:  # The same lead is not given two intervals.
            gain = replace(gain, kappa=best.leads.get(single, gain.kappa))
        answer = replace(
            answer, single=standings[single], network=standings[network], over_single=gain
        )
    useful = [at for at in best.contenders if min(best.kappa.sign, standings[at].kappa.sign) > 0]
    shown, longer = useful[0] if useful else best.judge, len(cells)
    differs = rivals.telling_questions(shown, longer)
    return replace(
        answer,
        best=standings[best.judge],
        best_kappa=best.kappa,
        recommended=standings[shown] if useful else None,
        longer=rivals.score(longer),
        lead_over_longer=rivals.lead((shown, longer)) if differs else Estimate(),
    )


def _measurable(kind: Kind, runs: Sequence[Result]) -> list[AnyItem]:
    """The items, without any label that one of the cells was fitted on."""
    fitted = [run for run in runs if run.metrics.get("fitted_on")] or runs[:1]
    versions = zip(*(run.measured_items for run in fitted), strict=True)
    return [min(of_item, key=lambda item: len(kind.labels_of(item))) for of_item in versions]


def _as_stored(cells: Sequence[_Cell], runs: RunSet) -> list[Standing]:
    enough = SHARE_TO_COMPETE * max(cell.run.metrics["scored"] for cell in cells)
    return [
        Standing(
            name,
            str(run.path or run.name),
            command,
            run.metrics["scored"],
            Estimate(run.metrics["kappa"], run.metrics["kappa_low"], run.metrics["kappa_high"]),
            run.metrics["calls"],
            run.metrics["reviews"],
            _own_seconds(run.metrics, is_alone=len(cells) == 1),
            run.metrics["cost_usd"],
            competes=run.metrics["scored"] >= enough,
            figures={key: run.metrics.get(key) for key in run.kind.beside_kappa},
            work=_work(run.metrics),
            auc=run.metrics.get("auc"),
            diagnosis=run.metrics.get("diagnosis", []),
        )
        for name, (_, run, command) in zip(_names(cells, runs), cells, strict=True)
    ]


def _own_seconds(metrics: Mapping[str, Any], is_alone: bool) -> float | None:
    """A stored reply keeps the time that it took beside whichever run first asked for it."""
    shares_prefixes = metrics.get("cached_tokens") and not metrics["cost_usd"]
    had_company = not is_alone or metrics.get("cached_calls")
    return None if shares_prefixes and had_company else metrics["model_seconds"]


def _work(metrics: Mapping[str, Any]) -> int | None:
    read, written = metrics.get("prompt_tokens"), metrics.get("completion_tokens")
    return None if read is None or written is None else read + WRITTEN_TOKEN_WORK * written


def _names(cells: Sequence[_Cell], runs: RunSet) -> list[str]:
    if len(cells) > 1:
        return names([cell.settings for cell in cells], [cell.run.name for cell in cells])
    [(settings, run, _)] = cells
    # Alone on its data, a sweep's cell still differs from those that did not finish.
    swept = {key: value for key, value in settings.items() if key.partition(".")[0] != "data"}
    return [spelled(swept if runs.group and swept else {"judge": run.metrics["judge"]})]


def _ranked(standings: Sequence[Standing]) -> list[Standing]:
    cheapest_first = [standings[at] for at in _cheapest_first(standings)]
    return sorted(cheapest_first, key=lambda standing: -_kappa(standing))


def _cheapest_first(standings: Sequence[Standing]) -> list[int]:
    """By dollars, then by the model's work, each if all are known, and then by calls or reviews."""
    priced, metered = (known_for_all(standings, name) for name in ("cost_usd", "work"))

    def expense(at: int) -> tuple[float, ...]:
        cell = standings[at]
        dollars, work = (cell.cost_usd or 0) if priced else 0, (cell.work or 0) if metered else 0
        return dollars, work, cell.calls, cell.reviews, -_kappa(cell)

    return sorted(range(len(standings)), key=expense)


def _kappa(standing: Standing) -> float:
    return -inf if standing.kappa.value is None else standing.kappa.value


def _changes(cells: Sequence[_Cell], runs: RunSet) -> list[Change]:
    scored = [cell.run.metrics["scored"] for cell in cells]
    useful = {at: cell.settings for at, cell in enumerate(cells) if scored[at] or not any(scored)}
    return list(changes(useful, runs.values_of))


def _mean_change(couples: Sequence[tuple[Standing, Standing]], measure: str) -> float | None:
    ends = [(getattr(after, measure), getattr(before, measure)) for after, before in couples]
    return None if any(None in both for both in ends) else fmean(a - b for a, b in ends)
