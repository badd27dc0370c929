"""Studies of the verdicts that came with the public sets."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, NamedTuple

from widedeep.aggregation import Vote
from widedeep.data.fetching import all_pins
from widedeep.data.recorded import DEBATE, load_recorded, without_debate
from widedeep.errors import require
from widedeep.judges.consensus import NO_CONSENSUS, SPEAKER_FAILED, Consensus
from widedeep.models.messages import digest
from widedeep.records import OK, Pair, Review, by_pair
from widedeep.research.published import claims
from widedeep.research.published_figures import figures_of
from widedeep.runs.sources import read_pairs, source_hash
from widedeep.stats.bias import Position, position_bias
from widedeep.stats.intervals import Resamples

Row = dict[str, Any]

_PUBLISHED_SETS = (
    "faireval",
    "lfqa_zh",
    "llmbar",
    "llmeval2",
    "mtbench",
    "pandalm",
    "prd",
    "scaleeval",
)
"""Those behind the published figures. Pinning another set leaves that study's run fresh."""
_FURTHER_SETS = ("judgebench", "summeval", "rewardbench2")
"""Each has a computation of its own name."""


@dataclass(frozen=True)
class PositionBiasStudy:
    """How often each recorded judge changes its vote when the two responses change places."""

    name: str = "position_bias"
    sources: tuple[str, ...] = ("prd", "llmbar", "llmbar_llmeval2")
    """Recorded sets or run folders."""
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.sources, "sources must list at least one recorded set or run folder.")

    def content_hash(self) -> str:
        return "".join(map(source_hash, self.sources))

    def run(self) -> list[Row]:
        rows = []
        for source in map(read_pairs, self.sources):
            biases = position_bias(source.pairs, without_debate(source.votes), self.seed)
            require(biases, f"No judge of {source.name} reviewed a pair in both orders.")
            rows += [{"data": source.name, **_flat(position)} for position in biases]
        return rows


def _flat(position: Position) -> Row:
    """Each estimate as NAME, NAME_low and NAME_high."""
    row = {}
    for name, field in asdict(position).items():
        for part, value in field.items() if isinstance(field, dict) else [("value", field)]:
            key = name if part == "value" else f"{name}_{part}"
            row[key] = round(value, 6) if isinstance(value, float) else value
    return row


class _Standing(NamedTuple):
    """Where one debate would have stood, had it been cut short."""

    status: str
    calls: int
    overturned: bool
    """Whether it agreed on something other than the opening vote's majority."""


@dataclass(frozen=True)
class DebateRoundsStudy:
    """Does talking bring ScaleEval's recorded speakers to agree, or change their verdict?"""

    name: str = "debate_rounds"
    seed: int = 0

    def run(self) -> list[Row]:
        pairs, reviews = load_recorded("scaleeval")
        debates = by_pair(review for review in reviews if review.role == DEBATE)
        most_rounds = max(review.layer for debate in debates.values() for review in debate) - 1
        parts = {"all": pairs} | {
            criterion: [pair for pair in pairs if pair.extra["criterion"] == criterion]
            for criterion in sorted({pair.extra["criterion"] for pair in pairs})
        }
        return [
            {"criterion": criterion, "rounds": rounds}
            | self._figures(part, [_standing_after(rounds, debates[pair.id]) for pair in part])
            for criterion, part in parts.items()
            for rounds in range(most_rounds + 1)
        ]

    def _figures(self, pairs: Sequence[Pair], standings: Sequence[_Standing]) -> Row:
        statuses = [standing.status for standing in standings]
        agreed = [status == OK for status in statuses]
        consensus = Resamples([pair.cluster for pair in pairs], self.seed).mean(agreed)
        return {
            "pairs": len(pairs),
            "consensus": consensus.value,
            "consensus_low": consensus.low,
            "consensus_high": consensus.high,
            NO_CONSENSUS: statuses.count(NO_CONSENSUS),
            SPEAKER_FAILED: statuses.count(SPEAKER_FAILED),
            "overturned": sum(standing.overturned for standing in standings),
            "calls_per_pair": sum(standing.calls for standing in standings) / len(pairs),
        }


def _standing_after(rounds: int, debate: Sequence[Review]) -> _Standing:
    speeches = [review for review in debate if review.layer <= rounds + 1]
    ending, opening = Consensus().decide("", speeches), Vote(layers="first").decide("", speeches)
    overturned = bool(ending.verdict and opening.verdict) and ending.verdict != opening.verdict
    return _Standing(ending.status, len(speeches), overturned)


@dataclass(frozen=True)
class PublishedStudy:
    """Our side of `widedeep reproduce`, so that the paper can show it without the data."""

    name: str = "published"
    extended: bool = False
    """Add the figures on JudgeBench, SummEval and RewardBench 2. Runs without them stay fresh."""

    def content_hash(self) -> str:
        sets = _PUBLISHED_SETS + (_FURTHER_SETS if self.extended else ())
        pins = [pin for pin in all_pins() if pin.path.partition("/")[0] in sets]
        return digest(repr([self._wanted(), [pin.sha256 for pin in pins]]))

    def run(self) -> list[Row]:
        figures = cache(figures_of)
        return [
            {"computation": name, "key": key, "ours": figures(name)[key].value}
            for name, key in self._wanted()
        ]

    def _wanted(self) -> list[tuple[str, str]]:
        wanted = [(claim.computation, claim.key) for claim in claims() if claim.computation]
        return [(name, key) for name, key in wanted if self.extended or name not in _FURTHER_SETS]
