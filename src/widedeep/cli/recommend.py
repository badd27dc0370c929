"""`widedeep recommend`: which judges to keep, how to combine them, and how good that is."""

import argparse
from pathlib import Path

from widedeep.cli.output import add_json_flag, print_blocks, print_json
from widedeep.errors import InputError, require
from widedeep.panels.recommendation import recommend
from widedeep.panels.saved_panel import require_replaceable
from widedeep.panels.selection import TOLERANCE


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a run, a recorded set or a table of votes or ratings",
    )
    add("--labels", type=int, metavar="N", help="to select, fit and validate on (default: all)")
    add(
        "--price",
        action="append",
        default=[],
        metavar="JUDGE=USD",
        help="a judge's dollars per 1,000 items; repeat it, or match several judges with *",
    )
    add("--max-cost", type=float, metavar="USD", help="the most to pay per 1,000 items")
    add(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        metavar="SHARE",
        help=f"expected extra mistakes to accept for a cheaper panel (default {TOLERANCE})",
    )
    add("--no-length", action="store_true", help="don't offer length as a free member")
    add("--out", type=Path, default="panel.json", help="the panel; its plot goes beside it")
    add("--seed", type=int, default=0, help="of the splits and the resampling (default 0)")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    saved, plot = arguments.out, _plot_beside(arguments.out)
    result = recommend(
        *arguments.sources,
        labels=arguments.labels,
        price=dict(map(_price, arguments.price)),
        max_cost=arguments.max_cost,
        tolerance=arguments.tolerance,
        length=not arguments.no_length,
        seed=arguments.seed,
    )
    result.save(saved)
    from widedeep.reporting.panel_figure import save_options

    save_options(result.to_dict()["options"], plot)
    if arguments.json:
        print_json(result.to_dict() | {"saved": str(saved), "plot": str(plot)})
    else:
        use = f"To apply it, add to a run with these judges: {result.overrides(saved)}"
        print_blocks([*result.blocks(), "", f"Saved {saved} and {plot}.", use])
    return 0


def _plot_beside(saved: Path) -> Path:
    """Only an earlier panel and its plot are ever replaced."""
    require(saved.suffix.lower() == ".json", f"--out must name a .json file, not {saved}.")
    require_replaceable(saved)
    plot = saved.with_suffix(".png")
    require(
        saved.exists() or not plot.exists(),
        f"{plot} exists and is not a panel's. Choose another --out.",
    )
    return plot


def _price(word: str) -> tuple[str, float]:
    judge, _, amount = word.rpartition("=")
    try:
        return judge, float(amount.removeprefix("$"))
    except ValueError:
        raise InputError(f"--price takes JUDGE=USD, not {word!r}.") from None
