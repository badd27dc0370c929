"""`widedeep bias`: what sways a judge besides the quality of the responses."""

import argparse

from widedeep.analysis.bias import DEFAULT_SAMPLE, bias
from widedeep.cli.output import add_json_flag, show
from widedeep.config.probing import OVERRIDABLE, read_overrides
from widedeep.errors import RunStopped


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", help="a run folder, recorded set, table of votes or judgment file"
    )
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help=f"for --probe: {', '.join(OVERRIDABLE)}"
    )
    parser.add_argument(
        "--probe", action="store_true", help="send probes to the run's judge; this can cost money"
    )
    parser.add_argument(
        "--sample",
        type=int,
        default=DEFAULT_SAMPLE,
        help=f"the most pairs for each probe (default {DEFAULT_SAMPLE})",
    )
    parser.add_argument("--own", metavar="MODEL", help="the data's name for the judge's own model")
    parser.add_argument("--seed", type=int, default=0, help="of samples and intervals (default 0)")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    report = bias(
        arguments.source,
        probe=arguments.probe,
        sample=arguments.sample,
        own=arguments.own,
        seed=arguments.seed,
        **read_overrides(arguments.overrides),
    )
    show(report, arguments.json)
    if report.probes and report.probes.failed_pairs == sum(report.probes.pairs.values()):
        raise RunStopped("No probe got a verdict.")
    return 0
