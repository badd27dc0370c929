"""`widedeep rank`: a leaderboard, and the judge's win rates corrected by any labels."""

import argparse

from widedeep.analysis.leaderboard import rank
from widedeep.cli.output import add_json_flag, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a run folder, recorded set or battle file"
    )
    parser.add_argument(
        "--by",
        choices=("people", "judges"),
        help="whose votes count (default: judges for a run, otherwise people)",
    )
    parser.add_argument("--style", action="store_true", help="control for length and markup")
    parser.add_argument("--seed", type=int, default=0, help="of the resampling (default 0)")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    board = rank(*arguments.sources, by=arguments.by, style=arguments.style, seed=arguments.seed)
    show(board, arguments.json)
    return 0
