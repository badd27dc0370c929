"""Writes paper/timings.json: the time for a pair in each of the study's networks, run alone.

    PYTHONPATH=paper python benchmarks/study_time.py "DESCRIPTION OF THE MACHINE"

Each network starts with an empty cache, on the pairs nearest to its sample's mean length. One that
is only the first layers of another takes its time from that run, in which its calls came first.
"""

import sys
from statistics import fmean
from tempfile import TemporaryDirectory

from widedeep import Pair, evaluate
from widedeep.judges.prompting.templates import texts_of
from widedeep.sweeps.sweep import Sweep
from widedeep_paper.paired_comparisons import factors_of
from widedeep_paper.study_design import PLANNED_PAIRS
from widedeep_paper.timings import Timings

PAIRS = 2


def typical(pairs: list[Pair]) -> list[Pair]:
    lengths = {pair.id: sum(map(len, texts_of(pair))) for pair in pairs}
    mean = fmean(lengths.values())
    return sorted(pairs, key=lambda pair: abs(lengths[pair.id] - mean))[:PAIRS]


def main(machine: str) -> None:
    seconds = {}
    for part in PLANNED_PAIRS:
        cells = Sweep.parse([f"experiments={part}"]).cells
        pairs = typical(list(cells[0].pairs))
        networks = {Timings.key(part, factors_of(cell)): cell.settings.judge for cell in cells}
        with TemporaryDirectory() as folder:
            for key, judge in sorted(networks.items(), key=lambda item: -item[1].depth):
                run = evaluate(pairs, judge, cache_dir=f"{folder}/{judge.roles}-{judge.width}")
                seconds[key] = round(run.metrics["model_seconds"] / PAIRS, 1)
                print(key, seconds[key], flush=True)
    Timings(machine, PAIRS, dict(sorted(seconds.items()))).write()


if __name__ == "__main__":
    main(*sys.argv[1:])
