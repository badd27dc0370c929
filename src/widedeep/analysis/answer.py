"""A sweep's answer in words, tables and JSON. Commands, pages and the paper all show this one."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from widedeep.analysis.set_answer import Effect, SetAnswer, Standing, answer_each_set
from widedeep.document import Block, Bullets, Code, Printable, Quantity, Table
from widedeep.formats import (
    count,
    counted,
    dollars,
    duration,
    interval,
    listed,
    number,
    too_few_questions,
)
from widedeep.kinds import KINDS
from widedeep.runs.run_set import Entry, RunSet

EFFECT_COLUMNS = ["key", "from", "to", "kappa", "calls", "model time", "cost", "what it shows"]

_AGAINST_LONGER = {1: "beats it", 0: "can't be told from it", -1: "does worse"}


@dataclass(frozen=True)
class Answer(Printable):
    name: str
    sets: list[SetAnswer]
    unfinished: list[Entry]

    @property
    def effects(self) -> list[Effect]:
        return [effect for own in self.sets for effect in own.effects]

    @property
    def recommended_by_data(self) -> dict[str, str | None]:
        """For each data set a run folder's path, or None if no cell is shown to beat chance."""
        return {own.data: own.recommended.run if own.recommended else None for own in self.sets}

    @property
    def recommended(self) -> str | None:
        """For the first data set."""
        return next(iter(self.recommended_by_data.values()), None)

    def blocks(self) -> Iterator[Block]:
        if self.unfinished:
            rows = [[cell.name, outcome(cell), cell.error] for cell in self.unfinished]
            yield Table(["cell", "outcome", "cause"], rows, "Cells without a result")
        for own in self.sets:
            title = f"Cells on {own.data}, with 95% intervals"
            yield Table(cell_columns(own), cell_rows(own), title)
            yield finding(own)
            yield from conclusions(own)
            yield from diagnosis(own)
        if not self.sets:
            yield headline(self)

    def remarks(self) -> list[str]:
        return [warning for own in self.sets for warning in warnings(own)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "headline": headline(self),
            "effects": [_effect_as_json(effect) for effect in self.effects],
            "recommended": self.recommended,
            "recommended_by_data": self.recommended_by_data,
            "sets": [_set_as_json(own) for own in self.sets],
            "unfinished": [
                {"name": cell.name, "stopped": cell.stopped, "error": cell.error}
                for cell in self.unfinished
            ],
        }


def answer(runs: RunSet, seed: int = 0) -> Answer:
    """It reads pairs and verdicts, and no reviews. Studies are left out."""
    return Answer(runs.name, answer_each_set(runs, seed), runs.unfinished)


def headline(found: Answer) -> str:
    """The whole answer in one sentence."""
    places: dict[str, list[str]] = {}
    for own in found.sets:
        places.setdefault(_conclusion(own), []).append(own.data)
    clauses = "; ".join(f"on {listed(names)}, {said}" for said, names in places.items())
    return f"O{clauses[1:]}." if clauses else "No run judged any pairs, so there is no finding."


def finding(own: SetAnswer) -> str:
    """One data set's answer in one sentence."""
    return f"On {own.data}, {_conclusion(own)}."


def conclusions(own: SetAnswer) -> Iterator[Block]:
    """What stands under the finding, in every medium."""
    yield Bullets(list(evidence(own)))
    if own.recommended and own.recommended.command and len(own.cells) > 1:
        yield Code(own.recommended.command)
    if own.effects:
        note = f"Each change is paired on the same {own.noun}s, and averaged over the other keys."
        yield Table(effect_columns(own), effect_rows(own), "What each setting does", note=note)


def evidence(own: SetAnswer) -> Iterator[str]:
    """The sentences that support the finding, or limit it."""
    best, chosen = own.best, own.recommended
    if best and len(own.cells) > 1:
        yield (
            f"The highest {own.measure} is {number(best.kappa.value)}, by {best.name}. Allowing "
            f"for the luck of being picked, it is {interval(own.best_kappa)}."
        )
    if best and chosen and chosen != best:
        yield (
            f"The recommended cell has {own.measure} {interval(chosen.kappa)}, and is behind the "
            f"best by {interval(chosen.behind_best)}. It takes {_expense(chosen)}, "
            f"against {_expense(best)}."
        )
    longer = f"Picking the longer response has {own.measure} {interval(own.longer)}"
    if (shown := chosen or best) and own.lead_over_longer.value is not None:
        yield (
            f"{longer}, and {shown.name} {_AGAINST_LONGER[own.lead_over_longer.sign]}: "
            f"the difference is {interval(own.lead_over_longer)}."
        )
    elif own.longer.value is not None:
        yield f"{longer}."


def warnings(own: SetAnswer) -> list[str]:
    found = too_few_questions(own.data, own.questions or 0)
    if left_out := [cell for cell in own.cells if cell.scored and not cell.competes]:
        found.append(
            f"On {own.data}, too many {own.noun}s lack a verdict for "
            f"{listed(cell.name for cell in left_out)} to be picked."
        )
    if (chosen := own.recommended) and chosen.scored < own.labelled:
        found.append(
            f"On {own.data}, the {own.measure} of {chosen.name} covers the {chosen.scored:,} of "
            f"{own.labelled:,} labelled {own.noun}s that got a verdict."
        )
    return found


def diagnosis(own: SetAnswer) -> list[str]:
    """Each kind of finding once, from the recommended cell or else the highest that has it."""
    cells = sorted(own.cells, key=lambda cell: cell != own.recommended)
    sentences = []
    for check in dict.fromkeys(found["check"] for cell in cells for found in cell.diagnosis):
        first, *others = (c for c in cells if any(f["check"] == check for f in c.diagnosis))
        more = f", and likewise {counted(len(others), 'other cell')}" if others else ""
        texts = " ".join(found["text"] for found in first.diagnosis if found["check"] == check)
        sentences.append(f"Diagnosis of {first.name} on {own.data}{more}: {texts}")
    return sentences


def outcome(unfinished: Entry) -> str:
    return "stopped by the budget" if unfinished.stopped else "failed"


def cell_columns(own: SetAnswer) -> list[str]:
    figures = [KINDS[own.kind].figures[key] for key in KINDS[own.kind].beside_kappa]
    figures += ["AUC"] if _has_auc(own) else []
    return ["cell", "scored", own.measure, *figures, "calls", "model time", "cost", "standing"]


def effect_columns(own: SetAnswer) -> list[str]:
    return [own.measure if name == "kappa" else name for name in EFFECT_COLUMNS]


def cell_rows(own: SetAnswer) -> list[list[str]]:
    return [
        [
            cell.name,
            f"{cell.scored:,} of {own.labelled:,}",
            interval(cell.kappa),
            *map(number, cell.figures.values()),
            *([number(cell.auc)] if _has_auc(own) else []),
            count(cell.calls),
            duration(cell.seconds),
            dollars(cell.cost_usd),
            place_of(cell, own),
        ]
        for cell in own.cells
    ]


def effect_rows(own: SetAnswer) -> list[list[str]]:
    return [
        [
            effect.key,
            effect.start,
            effect.end,
            Quantity(interval(effect.kappa), effect.kappa.value),
            _signed(effect.calls, count),
            _signed(effect.seconds, duration),
            _signed(effect.cost_usd, dollars),
            _shows(effect),
        ]
        for effect in own.effects
    ]


def _has_auc(own: SetAnswer) -> bool:
    return any(cell.auc is not None for cell in own.cells)


def _conclusion(own: SetAnswer) -> str:
    if not any(cell.scored for cell in own.cells):
        lack = f"labelled {own.noun} got a verdict" if own.labelled else f"{own.noun} has a label"
        return f"no {lack}, so agreement is unknown and nothing is recommended"
    if own.questions is None:
        return "the runs are not tested, because none has its pairs.jsonl"
    if not own.best:
        return f"every label and verdict is the same, so {own.measure} is undefined"
    if len(own.cells) == 1:
        verdict = "beats chance" if own.recommended else "is not shown to beat chance"
        return f"{own.best.name} {verdict}, with {own.measure} {interval(own.best.kappa, 2)}"
    if not own.recommended:
        return "no cell is shown to beat chance, so none is recommended"
    alone = sum(cell.contender for cell in own.cells) == 1
    why = "the best cell" if alone else "the cheapest cell that can't be told from the best"
    if own.lead_over_longer.sign < 0:
        why += ", though picking the longer response does better"
    return f"use {own.recommended.name}, {why}"


def place_of(cell: Standing, own: SetAnswer) -> str:
    if not cell.competes:
        return "too few verdicts"
    if not own.best or len(own.cells) == 1 or cell.kappa.value is None:
        return ""
    place = "can't be told from the best" if cell.contender else "behind the best"
    place = "highest" if cell == own.best else place
    return f"recommended; {place}" if cell == own.recommended else place


def _shows(effect: Effect) -> str:
    if effect.kappa.high is None:
        return "not tested"
    if effect.kappa.sign:
        return "a gain" if effect.kappa.sign > 0 else "a loss"
    return f"nothing found; a gain above {number(effect.kappa.high)} is ruled out"


def _expense(cell: Standing) -> str:
    work = counted(cell.calls, "call") if cell.calls else counted(cell.reviews, "review")
    if cell.cost_usd:
        return f"{work} ({dollars(cell.cost_usd)})"
    return f"{work} (the work of reading {cell.work:,} tokens)" if cell.work else work


def _signed(change: float | None, written: Callable[[float | None], str]) -> Quantity:
    text = f"{'+' if change > 0 else '-'}{written(abs(change))}" if change else written(change)
    return Quantity(text, change)


def _effect_as_json(effect: Effect) -> dict[str, Any]:
    return {
        "data": effect.data,
        "key": effect.key,
        "from": effect.start,
        "to": effect.end,
        "difference": effect.kappa.value,
        "low": effect.kappa.low,
        "high": effect.kappa.high,
        "calls": effect.calls,
        "seconds": effect.seconds,
        "cost_usd": effect.cost_usd,
    }


def _set_as_json(own: SetAnswer) -> dict[str, Any]:
    figures = {name: value for name, value in asdict(own).items() if name != "effects"}
    words = {"finding": finding(own), "evidence": list(evidence(own)), "warnings": warnings(own)}
    return figures | {"measure": own.measure, "diagnosis": diagnosis(own)} | words
