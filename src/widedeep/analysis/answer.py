"""A sweep's answer in words, tables and JSON. Commands, pages and the paper all show this one."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from widedeep.analysis.contest import answer_each_set
from widedeep.analysis.lesson import lesson
from widedeep.analysis.set_answer import Effect, SetAnswer, Standing
from widedeep.document import Block, Bullets, Code, Printable, Quantity, Remark, Table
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
from widedeep.runs.run_set import RunEntry, RunSet

EFFECT_COLUMNS = ["key", "from", "to", "kappa", "calls", "model time", "cost", "what it shows"]

WORK = "work, in tokens"
_ONLY_IN_WORDS = ("effects", "is_fitted", "ladders", "single", "network", "over_single")
_AGAINST_LONGER = {1: "beats it", 0: "can't be told from it", -1: "does worse"}


@dataclass(frozen=True)
class SweepAnswer(Printable):
    name: str
    sets: list[SetAnswer]
    unfinished: list[RunEntry]

    @property
    def effects(self) -> list[Effect]:
        return [effect for of_set in self.sets for effect in of_set.effects]

    @property
    def recommended_by_data(self) -> dict[str, str | None]:
        """For each data set a run folder's path, or None if no cell is shown to beat chance."""
        return {
            of_set.data: of_set.recommended.run if of_set.recommended else None
            for of_set in self.sets
        }

    @property
    def recommended(self) -> str | None:
        """For the first data set."""
        return next(iter(self.recommended_by_data.values()), None)

    def blocks(self) -> Iterator[Block]:
        if self.unfinished:
            rows = [[cell.name, outcome(cell), cell.error] for cell in self.unfinished]
            yield Table(["cell", "outcome", "cause"], rows, "Cells without a result")
        for of_set in self.sets:
            title = f"Cells on {of_set.data}, with 95% intervals"
            yield Table.of([_cell_row(cell, of_set) for cell in of_set.cells], title)
            yield finding(of_set)
            yield from conclusions(of_set)
            yield from diagnosis(of_set)
        if not self.sets:
            yield headline(self)

    def remarks(self) -> list[str]:
        return [warning for of_set in self.sets for warning in warnings(of_set)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "headline": headline(self),
            "effects": [_effect_as_json(effect) for effect in self.effects],
            "recommended": self.recommended,
            "recommended_by_data": self.recommended_by_data,
            "sets": [_set_as_json(of_set) for of_set in self.sets],
            "unfinished": [
                {"name": cell.name, "stopped": cell.stopped, "error": cell.error}
                for cell in self.unfinished
            ],
        }


def answer(runs: RunSet, seed: int = 0) -> SweepAnswer:
    """It reads pairs and verdicts, and no reviews. Studies are left out."""
    return SweepAnswer(runs.name, answer_each_set(runs, seed), runs.unfinished)


def headline(sweep: SweepAnswer) -> str:
    """The whole answer in one sentence."""
    places: dict[str, list[str]] = {}
    for of_set in sweep.sets:
        places.setdefault(_conclusion(of_set), []).append(of_set.data)
    clauses = "; ".join(f"on {listed(names)}, {conclusion}" for conclusion, names in places.items())
    return f"O{clauses[1:]}." if clauses else "No run judged any pairs, so there is no finding."


def finding(answer: SetAnswer) -> str:
    """One data set's answer in one sentence."""
    return f"On {answer.data}, {_conclusion(answer)}."


def conclusions(answer: SetAnswer) -> Iterator[Block]:
    """What stands under the finding, in every medium."""
    if words := lesson(answer):
        yield Remark(words, "lesson")
    if sentences := list(evidence(answer)):
        yield Bullets(sentences)
    if answer.recommended and answer.recommended.command and len(answer.cells) > 1:
        yield Code(answer.recommended.command)
    if answer.effects:
        note = (
            f"Each change is paired on the same {answer.noun}s, and averaged over the other keys. "
            "The intervals allow for the number of changes in the sweep."
        )
        names = {"kappa": answer.measure, "model time": _effort(answer)}
        header = [names.get(name, name) for name in EFFECT_COLUMNS]
        yield Table(header, effect_rows(answer), "What each setting does", note=note)


def evidence(answer: SetAnswer) -> Iterator[str]:
    """The sentences that support the finding, or limit it."""
    best, chosen = answer.best, answer.recommended
    if best and len(answer.cells) > 1:
        yield (
            f"The highest {answer.measure} is {number(best.kappa.value)}, by {best.name}. Allowing "
            f"for the luck of being picked, it is {interval(answer.best_kappa)}."
        )
    if best and chosen and chosen != best:
        yield (
            f"The recommended cell has {answer.measure} {interval(chosen.kappa)}, and is behind "
            f"the best by {interval(chosen.behind_best)}. It takes {_expense(chosen)}, "
            f"against {_expense(best)}."
        )
    longer = f"Picking the longer response has {answer.measure} {interval(answer.longer)}"
    if (shown := chosen or best) and answer.lead_over_longer.value is not None:
        yield (
            f"{longer}, and {shown.name} {_AGAINST_LONGER[answer.lead_over_longer.sign]}: "
            f"the difference is {interval(answer.lead_over_longer)}."
        )
    elif answer.longer.value is not None:
        yield f"{longer}."


def warnings(answer: SetAnswer) -> list[str]:
    messages = too_few_questions(answer.data, answer.questions or 0)
    if left_out := [cell for cell in answer.cells if cell.scored and not cell.competes]:
        messages.append(
            f"On {answer.data}, too many {answer.noun}s lack a verdict for "
            f"{listed(cell.name for cell in left_out)} to be picked."
        )
    if (chosen := answer.recommended) and chosen.scored < answer.labelled:
        messages.append(
            f"On {answer.data}, the {answer.measure} of {chosen.name} covers the "
            f"{chosen.scored:,} of {answer.labelled:,} labelled {answer.noun}s that got a verdict."
        )
    return messages


def diagnosis(answer: SetAnswer) -> list[str]:
    """Each kind of finding once, from the recommended cell or else the highest that has it."""
    cells = sorted(answer.cells, key=lambda cell: cell != answer.recommended)
    sentences = []
    for check in dict.fromkeys(note["check"] for cell in cells for note in cell.diagnosis):
        first, *others = (cell for cell in cells if cell.values_of(check))
        more = f", and likewise {counted(len(others), 'other cell')}" if others else ""
        texts = " ".join(note["text"] for note in first.diagnosis if note["check"] == check)
        sentences.append(f"Diagnosis of {first.name} on {answer.data}{more}: {texts}")
    return sentences


def outcome(unfinished: RunEntry) -> str:
    return "stopped by the budget" if unfinished.stopped else "failed"


def effect_rows(answer: SetAnswer) -> list[list[str]]:
    by_work = answer.expense == "work"
    return [
        [
            effect.key,
            effect.start,
            effect.end,
            Quantity.of_estimate(effect.kappa),
            _signed(effect.calls, count),
            _signed(*(effect.work, count) if by_work else (effect.seconds, duration)),
            _signed(effect.cost_usd, dollars),
            _effect_in_words(effect),
        ]
        for effect in answer.effects
    ]


def _cell_row(cell: Standing, answer: SetAnswer) -> dict[str, str]:
    titles = KINDS[answer.kind].figures
    row = {"cell": cell.name, "scored": f"{cell.scored:,} of {answer.labelled:,}"}
    row[answer.measure] = interval(cell.kappa)
    row |= {titles[key]: number(figure) for key, figure in cell.figures.items()}
    if any(other.auc is not None for other in answer.cells):
        row["AUC"] = number(cell.auc)
    row["calls"] = count(cell.calls)
    row[_effort(answer)] = count(cell.work) if answer.expense == "work" else duration(cell.seconds)
    return row | {"cost": dollars(cell.cost_usd), "standing": place_of(cell, answer)}


def _effort(answer: SetAnswer) -> str:
    return WORK if answer.expense == "work" else "model time"


def _conclusion(answer: SetAnswer) -> str:
    if answer.is_fitted and not answer.labelled:
        return "every label was used to fit a judge, so none is left to measure it"
    if not any(cell.scored for cell in answer.cells):
        noun = answer.noun
        lack = f"labelled {noun} got a verdict" if answer.labelled else f"{noun} has a label"
        return f"no {lack}, so agreement is unknown and nothing is recommended"
    if answer.questions is None:
        return "the runs are not tested, because none has its pairs.jsonl"
    if not answer.best:
        return f"every labelled {answer.noun} has the same verdict, so {answer.measure} is unknown"
    if len(answer.cells) == 1:
        verdict = "beats chance" if answer.recommended else "is not shown to beat chance"
        return (
            f"{answer.best.name} {verdict}, with {answer.measure} {interval(answer.best.kappa, 2)}"
        )
    if not answer.recommended:
        return "no cell is shown to beat chance, so none is recommended"
    alone = sum(cell.contender for cell in answer.cells) == 1
    why = "the best cell" if alone else "the cheapest cell that can't be told from the best"
    if answer.lead_over_longer.sign < 0:
        why += ", though picking the longer response does better"
    return f"use {answer.recommended.name}, {why}"


def place_of(cell: Standing, answer: SetAnswer) -> str:
    if not cell.competes:
        return "too few verdicts"
    if not answer.best or len(answer.cells) == 1 or cell.kappa.value is None:
        return ""
    place = "can't be told from the best" if cell.contender else "behind the best"
    place = "highest" if cell == answer.best else place
    return f"recommended; {place}" if cell == answer.recommended else place


def _effect_in_words(effect: Effect) -> str:
    words = effect.outcome
    if effect.kappa.high is None:
        return words
    if not effect.kappa.sign:
        words += f"; a gain above {number(effect.kappa.high)} is ruled out"
    if under := [f"{name} ({number(change)})" for name, change in effect.by_aggregation.items()]:
        words += f", on average over {listed(under)}"
    return words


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


def _set_as_json(answer: SetAnswer) -> dict[str, Any]:
    figures = {name: value for name, value in asdict(answer).items() if name not in _ONLY_IN_WORDS}
    words = {
        "finding": finding(answer),
        "lesson": lesson(answer) or None,
        "evidence": list(evidence(answer)),
        "warnings": warnings(answer),
    }
    return figures | {"measure": answer.measure, "diagnosis": diagnosis(answer)} | words
