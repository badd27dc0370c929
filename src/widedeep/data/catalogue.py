"""The public sets, and the data sources `data=NAME` and `data=demo`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import sha256
from importlib.resources import files
from typing import Any

from widedeep.data.fetching import Pin, all_pins, fetch
from widedeep.data.sampling import Sampled
from widedeep.data.sets import graded, judged, labelled, mtbench, pass_fail, prd, scaleeval
from widedeep.data.sets.reading import DEBATE, Files
from widedeep.errors import InputError, suggest
from widedeep.records import GradeScale, Pair, Review, has_texts


@dataclass(frozen=True)
class Entry:
    summary: str
    labelled_by: str
    licence: str
    reader: Callable[[Files], tuple[list[Any], list[Review]]]
    folders: tuple[str, ...] = ()
    """Where its files are, if not in the folder of its own name."""
    recorded: bool = False
    """Whether it comes with the verdicts of model judges."""
    scale: GradeScale | None = None
    """Of its grades, if it has grades and no pairs."""


SETS = {
    "llmeval2": Entry(
        "LLMEval²: 2,553 pairs from 15 sources",
        "the 15 source sets, compiled by Zhang et al. 2023",
        "MIT; the sources keep their own terms",
        labelled.llmeval2,
    ),
    "chinese": Entry(
        "LFQA-E, Chinese part: 1,193 pairs on exam questions",
        "domain experts, for the LFQA-E authors",
        "MIT by its README",
        labelled.lfqa,
        ("lfqa_zh/",),
    ),
    "pandalm": Entry(
        "PandaLM test set: 999 pairs, 2 recorded judges",
        "three annotators, for the PandaLM authors",
        "Apache-2.0",
        judged.pandalm,
        recorded=True,
    ),
    "faireval": Entry(
        "FairEval: 80 pairs",
        "the FairEval authors",
        "none stated",
        labelled.faireval,
    ),
    "mtbench": Entry(
        "MT-Bench: 2,400 comparisons (2,254 with texts), recorded GPT-4",
        "58 experts and 7 authors, LMSYS",
        "questions Apache-2.0, votes CC-BY-4.0",
        mtbench.read,
        recorded=True,
    ),
    "prd": Entry(
        "Peer Rank and Discussion: 800 pairs, 5 recorded judges",
        "human votes released by the PRD authors",
        "MIT",
        prd.read,
        recorded=True,
    ),
    "llmbar": Entry(
        "LLMBar: 419 pairs, 12 recorded judges",
        "the LLMBar authors",
        "MIT",
        judged.llmbar,
        tuple(f"llmbar/{subset}/" for subset in judged.LLMBAR_SUBSETS),
        recorded=True,
    ),
    "llmbar_llmeval2": Entry(
        "LLMBar's 200 LLMEval² pairs, 8 recorded judges",
        "LLMEval²'s sources, selected by the LLMBar authors",
        "MIT",
        partial(judged.llmbar, subsets=["LLMEval2"]),
        ("llmbar/LLMEval2/",),
        recorded=True,
    ),
    "scaleeval": Entry(
        "ScaleEval: 560 comparisons, 3 recorded judges and their debates",
        "nobody: no human labels were released",
        "Apache by its setup.cfg",
        scaleeval.read,
        recorded=True,
    ),
    "judgebench": Entry(
        "JudgeBench: 350 pairs, 6 recorded judges",
        "checked correctness, by the JudgeBench authors",
        "none stated",
        judged.judgebench,
        recorded=True,
    ),
    "summeval": Entry(
        "SummEval: 1,600 summaries (1,200 with texts) on 4 criteria, 6 recorded judges",
        "three experts, for Fabbri et al. 2021",
        "none stated",
        graded.summeval,
        recorded=True,
        scale="1-5",
    ),
    "rewardbench2": Entry(
        "RewardBench 2: 4 recorded judges' grades of four responses, without texts",
        "the RewardBench 2 authors",
        "MIT",
        graded.rewardbench2,
        recorded=True,
        scale="1-10",
    ),
    "nq301": Entry(
        "NQ301: 1,490 short answers to pass or fail, with references; recorded GPT-4",
        "two people, and a third where they differ, for Kamalloo et al. 2023",
        "MIT",
        pass_fail.nq301,
        recorded=True,
        scale="pass_fail",
    ),
    "cold": Entry(
        "COLD: 5,323 Chinese comments to pass or fail. Many are offensive",
        "COLD's annotators, for Deng et al. 2022",
        "Apache-2.0",
        pass_fail.cold,
        scale="pass_fail",
    ),
    "asr_clinical": Entry(
        "WER is Unaware: 175 transcripts of patients to pass or fail, with written reasons",
        "two clinicians, for Ufonia",
        "MIT",
        pass_fail.asr_clinical,
        scale="pass_fail",
    ),
}


@dataclass(frozen=True)
class PublicSet(Sampled):
    name: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if (name := self.name) not in SETS:
            raise InputError(f"There is no public set named '{name}'. {suggest(name, SETS)}")

    def load(self) -> list[Any]:
        items = self.content[0]
        return self.select(list(filter(has_texts, items)) or items)

    @property
    def scale(self) -> GradeScale | None:
        return SETS[self.name].scale

    @property
    def is_recorded(self) -> bool:
        return SETS[self.name].recorded

    @property
    def pins(self) -> list[Pin]:
        folders = SETS[self.name].folders or f"{self.name}/"
        return [pin for pin in all_pins() if pin.path.startswith(folders)]

    def recorded_reviews(self) -> list[Review]:
        return self.content[1]

    def content_hash(self) -> str:
        return sha256("".join(pin.sha256 for pin in self.pins).encode()).hexdigest()

    @cached_property
    def content(self) -> tuple[list[Any], list[Review]]:
        """All its items, also those without texts, and their reviews."""
        items, reviews = SETS[self.name].reader(Files(fetch(self.pins)))
        place = {item.id: index for index, item in enumerate(items)}
        reviews.sort(key=lambda r: (place[r.pair_id], r.role == DEBATE, r.layer, r.judge, r.order))
        return items, reviews

    def describe(self) -> dict[str, Any]:
        entry, pins = SETS[self.name], self.pins
        return {
            "name": self.name,
            "summary": entry.summary,
            "labelled_by": entry.labelled_by,
            "licence": entry.licence,
            "recorded": entry.recorded,
            "bytes": sum(pin.size for pin in pins),
            "on_disk": all(pin.file.is_file() for pin in pins),
            "files": [{"path": pin.path, "sha256": pin.sha256, "url": pin.url} for pin in pins],
        }


@dataclass(frozen=True)
class Demo(Sampled):
    """Eight short pairs that ship with the package. A model wrote and labelled them."""

    name: str = "demo"

    def load(self) -> list[Pair]:
        lines = files("widedeep.data").joinpath("demo.jsonl").read_bytes().splitlines()
        return self.select(
            [Pair(**json.loads(line), source="demo (model-labelled)") for line in lines]
        )
