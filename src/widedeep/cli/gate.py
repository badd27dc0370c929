"""`widedeep gate`: a check for CI that the new version is no worse than the old."""

import argparse

from widedeep.analysis.gate import MARGIN, gate
from widedeep.cli.output import add_json_flag, show
from widedeep.errors import require

NOT_PASSED = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run with the old version as response A and the new as B")
    add(
        "--margin",
        type=float,
        default=MARGIN,
        help=f"how far below one half B's win rate may be (default {MARGIN})",
    )
    add("--labels", metavar="EARLIER_RUN", help="reuse this run's or labelling job's labels")
    add_json_flag(parser)
    add("--markdown", action="store_true", help="print the result for a pull request")


def run(arguments: argparse.Namespace) -> int:
    require(not (arguments.json and arguments.markdown), "Give --json or --markdown, not both.")
    decision = gate(arguments.run, margin=arguments.margin, labels=arguments.labels)
    if arguments.markdown:
        print(decision.markdown())
    else:
        show(decision, arguments.json)
    return 0 if decision.outcome == "pass" else NOT_PASSED
