"""Does a wider or deeper network pay on this data, and why? The answer in a few sentences."""

from collections.abc import Iterator

from widedeep.analysis.contrasts import DEPTH, WIDTH
from widedeep.analysis.set_answer import EXPENSES, SetAnswer
from widedeep.formats import interval, listed, number
from widedeep.records import grouped

CHECKS = {
    "alike": "alike neurons",
    "copying": "a layer that copies the last",
    "length": "a judge that follows length",
    "position": "a neuron that picks by position",
    "ties": "ties that are mostly wrong",
    "pooled": "agreement that comes from pooling sources",
}
"""What each check of the diagnosis finds, of those that explain why a network gains little."""

_AGAINST_SINGLE = {1: "beats", 0: "is not shown to beat", -1: "does worse than"}


def lesson(answer: SetAnswer) -> str:
    """Empty unless labels compare networks with each other, or with a single judge."""
    sentences = [*_against_single(answer), *_by_size(answer)]
    return " ".join([*sentences, *_causes(answer)]) if sentences else ""


def _against_single(answer: SetAnswer) -> Iterator[str]:
    single, network, gain = answer.single, answer.network, answer.over_single
    if not (single and network and gain and gain.kappa.high is not None):
        return
    ties = ", mostly through ties" if gain.is_from_ties else ""
    more, less = (getattr(cell, answer.expense) for cell in (network, single))
    price = f", for {more / less:.1f} times the {EXPENSES[answer.expense]}" if less else ""
    yield (
        f"The best network {_AGAINST_SINGLE[gain.kappa.sign]} a single judge{ties}: its "
        f"{answer.measure} differs by {interval(gain.kappa)}{price} ({network.name}, against "
        f"{single.name})."
    )


def _by_size(answer: SetAnswer) -> Iterator[str]:
    """Where width or depth varies only between arms, it goes by those that differ in that alone."""
    for key, name in ((WIDTH, "width"), (DEPTH, "depth")):
        effects = [effect for effect in answer.effects if effect.key == key] or [
            step.change for step in answer.ladders.get(key, ()) if step.change and not step.also
        ]
        tested = [effect for effect in effects if effect.kappa.high is not None]
        for alike in grouped(tested, lambda effect: effect.outcome).values():
            steps = listed((f"{effect.start} to {effect.end}" for effect in alike), "or")
            shown = alike[0].outcome if alike[0].kappa.sign else "no clear effect"
            yield f"Going from {name} {steps} shows {shown}."


def _causes(answer: SetAnswer) -> Iterator[str]:
    causes = []
    for check, words in CHECKS.items():
        flagged = [cell.values_of(check) for cell in answer.cells if cell.values_of(check)]
        if not flagged:
            continue
        values = [value for of_cell in flagged for value in of_cell]
        span = " to ".join(dict.fromkeys(number(end(values), 1) for end in (min, max)))
        worth = f" (worth {span} independent ones)" if check == "alike" else ""
        causes.append(f"{words}{worth} in {len(flagged):,}")
    if causes:
        yield f"Of the {len(answer.cells):,} cells, the diagnosis finds {listed(causes)}."
