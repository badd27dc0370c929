"""`widedeep tune`: turn a run's labels into a better judge, and save it."""

import argparse
import shlex
from pathlib import Path

from widedeep.cli.output import add_json_flag, print_blocks, print_json, show_remarks
from widedeep.config.probing import OVERRIDABLE, judge_of, model_beside, read_overrides
from widedeep.runs.sources import open_run
from widedeep.tuning.saved_judge import require_replaceable, require_savable
from widedeep.tuning.search import USUAL_STEPS, tune


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run folder with labels, or its labelling job")
    add("overrides", nargs="*", metavar="KEY=VALUE", help=f"any of {', '.join(OVERRIDABLE)}")
    add("--labels", type=int, metavar="N", help="to choose the steps with; the others test them")
    add("--budget-usd", type=float, metavar="USD", help="the most to spend (default: the run's)")
    add(
        "--steps",
        default=",".join(USUAL_STEPS),
        help="those to try (default %(default)s); add rubric to have gepa rewrite it",
    )
    add("--writer", metavar="MODEL", help="writes the guidelines (default: the judge's model)")
    add("--test-every-step", action="store_true", help="also pay to test the dropped steps")
    add("--out", type=Path, default="judge.json", help="where to save the judge")
    add("--seed", type=int, default=0, help="of the split and the intervals (default 0)")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    source, overrides = open_run(arguments.run), read_overrides(arguments.overrides)
    judge, aggregation = judge_of(source, overrides)
    require_savable(judge)
    require_replaceable(arguments.out)
    budget_usd = arguments.budget_usd
    tuning = tune(
        source,
        judge,
        labels=arguments.labels,
        steps=[step.strip() for step in arguments.steps.split(",")],
        writer=arguments.writer and model_beside(source, arguments.writer, overrides),
        budget_usd=overrides.get("budget_usd") if budget_usd is None else budget_usd,
        aggregation=aggregation,
        cache_dir=overrides.get("cache_dir", ...),
        replay=overrides.get("replay", False),
        test_every_step=arguments.test_every_step,
        seed=arguments.seed,
    )
    saved = tuning.save(arguments.out)
    if arguments.json:
        print_json(tuning.to_dict() | {"saved": str(saved)})
    else:
        use = shlex.join(["judge=saved", f"judge.path={saved}"])
        print_blocks([*tuning.blocks(), "", f"Saved {saved}. To use it, add to a run: {use}"])
    show_remarks(tuning)
    return 0
