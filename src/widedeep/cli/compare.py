"""`widedeep compare`: a sweep's answer, or runs against the first of them or against a debate."""

import argparse

from widedeep.analysis.comparing import compare
from widedeep.cli.output import add_json_flag, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="RUN",
        help="runs, of which the first is the baseline; or a sweep's record, or a folder of runs",
    )
    parser.add_argument(
        "--reference", metavar="RUN", help="score the runs against this run's verdicts, not labels"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the resampling (default 0)")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    result = compare(*arguments.runs, reference=arguments.reference, seed=arguments.seed)
    show(result, arguments.json)
    return 0
