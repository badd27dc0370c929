"""`bias`: what sways a judge, from its reviews where they suffice, and else from probes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from widedeep.config import probing
from widedeep.data import sampling
from widedeep.data.probes import identical_pairs, padded_pairs
from widedeep.data.recorded import without_debate
from widedeep.document import Block, Printable, Table
from widedeep.errors import checked, require, suggest
from widedeep.formats import count, dollars, interval, too_few_questions
from widedeep.judges.debate import Debate
from widedeep.judges.recorded import Recorded
from widedeep.kinds import KINDS, PAIRS
from widedeep.kinds.rating import RatingKind
from widedeep.records import MIRRORED, Order, Pair, Review, has_texts, is_alone
from widedeep.runs.fitted import without_labels
from widedeep.runs.naming import data_name
from widedeep.runs.result import Result
from widedeep.runs.sources import RunLike, read_source
from widedeep.stats.bias import (
    Excess,
    Identical,
    Padding,
    Position,
    identical_answers,
    length_bias,
    length_in_grades,
    padding_bias,
    position_bias,
    self_enhancement,
    voters_of,
)
from widedeep.stats.intervals import Estimate

DEFAULT_SAMPLE = 50
FEWEST_IDENTICAL = 20
"""With this many equal pairs among those judged, no probe is needed for them."""

Probes = dict[str, list[Pair]]

_TITLES = {
    "position": "Position: the vote when the responses change places",
    "length": "Length: the longer response's win rate",
    "padding": "Padding: the vote between a response and the same with its list said twice",
    "self_enhancement": "Self-enhancement: the win rate of the judge's own answers",
    "identical": "Identical answers: the vote between a response and itself",
}
_TITLES_OF_GRADES = {"length": "Length: the rank correlation of a response's grade with its length"}


@dataclass(frozen=True)
class Probing:
    """What the probes took if they ran, and else what they would likely take."""

    ran: bool
    pairs: dict[str, int]
    calls: int
    cost_usd: float | None
    spent_usd: float | None = 0.0
    failed_pairs: int = 0

    def __str__(self) -> str:
        pairs = ", ".join(f"{size:,} for {name}" for name, size in self.pairs.items())
        took = f"{self.calls:,} calls, cost {dollars(self.cost_usd)}"
        if not self.ran:
            return (
                f"Nothing was sent. --probe would give the run's judge new pairs ({pairs}): "
                f"at the run's own rate, about {took}. budget_usd=N caps it."
            )
        failed = f" {self.failed_pairs:,} got no verdict." if self.failed_pairs else ""
        return f"Probe pairs: {pairs}. {took} ({dollars(self.spent_usd)} spent now).{failed}"


@dataclass(frozen=True)
class BiasReport(Printable):
    source: str
    data: str
    questions: int
    position: list[Position] = field(default_factory=list)
    length: list[Excess] = field(default_factory=list)
    padding: list[Padding] = field(default_factory=list)
    self_enhancement: list[Excess] = field(default_factory=list)
    identical: list[Identical] = field(default_factory=list)
    probes: Probing | None = None
    unmeasured: dict[str, str] = field(default_factory=dict)
    """Why, for each measure that has no rows."""
    kind: str = PAIRS.name

    def blocks(self) -> Iterator[Block]:
        yield f"{self.source}, with 95% intervals over questions"
        noun = KINDS[self.kind].noun
        for name, title in (_TITLES if noun == PAIRS.noun else _TITLES_OF_GRADES).items():
            if rows := getattr(self, name):
                header = [column.name.replace("_", " ") for column in fields(rows[0])]
                header[1] = f"{noun}s"
                yield Table(header, [list(map(_cell, vars(row).values())) for row in rows], title)
        for name, reason in self.unmeasured.items():
            yield f"{_TITLES[name].partition(':')[0]}: not measured, because {reason}."
        if self.probes:
            yield str(self.probes)

    def remarks(self) -> list[str]:
        return too_few_questions(self.data, self.questions)


@checked
def bias(
    run: RunLike,
    *,
    probe: bool = False,
    sample: int = DEFAULT_SAMPLE,
    own: str | None = None,
    seed: int = 0,
    **overrides: Any,
) -> BiasReport:
    """Measure what sways a judge. No model is called without `probe`.

    Args:
        run: A result, a run folder, a recorded set's name or a table of votes.
        probe: Send new pairs to the run's judge, to measure what its reviews cannot show.
        sample: The most pairs for each probe.
        own: The name that the data gives the judge's own model.
        seed: Of the probes' samples and the intervals.
        overrides: Settings for the probes in place of the run's, such as `budget_usd` or `replay`.

    Returns:
        Each judge's `position`, `length`, `padding`, `self_enhancement` and `identical` rows.
        Graded responses have only `length`.

    Example:
        >>> bias("prd").position[0].pairs
        800
    """
    require(sample >= 1, "sample must be at least 1.")
    require(seed >= 0, "seed must be 0 or more.")
    for key in overrides:
        nearest = suggest(key, probing.OVERRIDABLE)
        require(key in probing.OVERRIDABLE, f"bias has no argument '{key}'. {nearest}")
    source = read_source(run)
    if isinstance(source.kind, RatingKind):
        require(not probe, f"--probe needs pairs, and {source.name} holds single responses.")
        return _of_grades(source, source.kind, seed)
    source.kind.require_pairs(source.name)
    require(
        _has_judge(source) or not probe,
        f"--probe needs a run whose judge can be called, and {source.name} has recorded verdicts.",
    )
    report = _from_reviews(source, own, seed)
    probes = _probes(source, report, sample, seed) if _has_judge(source) else {}
    if probes and probe:
        report = _with_probe_results(report, source, probes, overrides, seed)
    elif probes:
        sizes = {name: len(pairs) for name, pairs in probes.items()}
        likely = probing.likely_usage(source, sum(sizes.values()))
        report = replace(report, probes=Probing(False, sizes, *likely))
    reasons = _reasons_unmeasured(source, report)
    return replace(report, unmeasured={k: v for k, v in reasons.items() if not getattr(report, k)})


def _from_reviews(source: Result, judge_model: str | None, seed: int) -> BiasReport:
    reviews = source.votes if source.is_judged_here else without_debate(source.votes)
    pairs = [pair for pair in _fairly_labelled(source) if not is_alone(pair)]
    voters = voters_of(pairs, reviews, source.verdicts if source.is_judged_here else None)
    return BiasReport(
        source.name,
        data_name(source),
        questions=len({pair.cluster for pair in pairs}),
        position=position_bias(pairs, reviews, seed),
        length=length_bias(voters, seed),
        self_enhancement=self_enhancement(voters, seed, judge_model),
        identical=identical_answers(pairs, reviews, seed),
    )


def _of_grades(source: Result, kind: RatingKind, seed: int) -> BiasReport:
    items = [replace(item, label=kind.label_of(item)) for item in _fairly_labelled(source)]
    length = length_in_grades(items, source.votes, source.verdicts, seed)
    return BiasReport(
        source.name,
        data_name(source),
        questions=len({item.cluster for item in source.items}),
        length=length,
        unmeasured={} if length else {"length": "no graded responses differ in length"},
        kind=source.kind.name,
    )


def _fairly_labelled(source: Result) -> Sequence[Any]:
    """Among items that were picked by their verdicts, a judge shows leanings that it lacks."""
    items = source.measured_items
    return without_labels(items, [i.id for i in items]) if _has_picked_labels(source) else items


def _has_picked_labels(source: Result) -> bool:
    return source.metrics.get("label_sample") not in (None, "random")


def _has_judge(source: Result) -> bool:
    return bool(source.metrics["judge"] != Recorded.name)


def _is_debate(source: Result) -> bool:
    """A debate draws its order from the texts, so a mirrored pair is shown just the same."""
    return bool(source.metrics["judge"] == Debate.name)


def _probes(source: Result, report: BiasReport, sample: int, seed: int) -> Probes:
    """Their ids are those of the run's pairs, for the mirrored ones alone."""

    def drawn(pairs: Sequence[Pair]) -> list[Pair]:
        return sampling.sample(pairs, sample, seed)

    twins = identical_pairs(source.pairs)
    probes = {"padding": [replace(p, id=f"{p.id} padded") for p in drawn(padded_pairs(twins))]}
    if max((row.pairs for row in report.identical), default=0) < FEWEST_IDENTICAL:
        probes["identical"] = [replace(p, id=f"{p.id} identical") for p in drawn(twins)]
    if not report.position and not _is_debate(source):
        compared = [pair for pair in source.pairs if not is_alone(pair)]
        probes["position"] = [pair.mirrored() for pair in drawn(compared)]
    return {name: pairs for name, pairs in probes.items() if pairs}


def _with_probe_results(
    report: BiasReport, source: Result, probes: Probes, overrides: dict[str, Any], seed: int
) -> BiasReport:
    result = probing.probe(source, [p for pairs in probes.values() for p in pairs], overrides)
    if padded := probes.get("padding"):
        voters = voters_of(padded, result.reviews, result.verdicts)
        report = replace(report, padding=padding_bias(voters, seed))
    if twins := probes.get("identical"):
        report = replace(report, identical=identical_answers(twins, result.reviews, seed))
    if mirrored := probes.get("position"):
        both = [*source.votes, *map(_unmirrored, result.reviews)]
        report = replace(report, position=position_bias(mirrored, both, seed))
    sizes = {name: len(pairs) for name, pairs in probes.items()}
    metrics = result.metrics
    took = metrics["calls"], metrics["cost_usd"], metrics["spent_usd"], metrics["failed"]
    return replace(report, probes=Probing(True, sizes, *took))


def _unmirrored(review: Review) -> Review:
    """The vote of a review of a mirrored pair, as one on the pair itself."""
    order: Order = "ba" if review.order == "ab" else "ab"
    vote = MIRRORED[review.vote] if review.vote else None
    return Review(review.pair_id, review.judge, order, review.layer, review.status, vote)


def _reasons_unmeasured(source: Result, report: BiasReport) -> dict[str, str]:
    reasons = {
        "position": "no judge has a vote on a pair in both orders",
        "length": "no labelled pair with a vote has responses of different lengths",
        "padding": "no response has a list to pad",
        "self_enhancement": "no labelled pair has an answer by the judge's own model. "
        "If the data has it under another name, give that with --own",
        "identical": "no judged pair has two equal responses",
    }
    if _is_debate(source):
        reasons["position"] = "a debate sees one order only. Identical answers show its lean"
    if not _has_judge(source):
        reasons["padding"] = "it takes a probe, and recorded judges can't be asked again"
    if not any(map(has_texts, source.pairs)):
        reasons |= dict.fromkeys(("length", "identical"), "the responses' texts are not known")
    if not any(pair.model_a or pair.model_b for pair in source.pairs):
        reasons["self_enhancement"] = "the data does not say which model wrote each response"
    if not any(pair.label or pair.human_votes for pair in source.pairs):
        reasons |= dict.fromkeys(("length", "self_enhancement"), "the pairs have no labels")
    if _has_picked_labels(source):
        picked = "the labelled pairs were picked by their verdicts, and not at random"
        reasons |= dict.fromkeys(("length", "self_enhancement"), picked)
    if probes := report.probes:
        outcome = "no probe gave the votes for it" if probes.ran else "it takes --probe"
        reasons |= dict.fromkeys(probes.pairs, outcome)
    return reasons


def _cell(value: object) -> str:
    if isinstance(value, Estimate):
        return interval(value, digits=2)
    return count(value) if isinstance(value, int) else str(value)
