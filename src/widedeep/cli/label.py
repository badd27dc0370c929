"""`widedeep label`: start a labelling job from a source, or go on with the one in a folder."""

import argparse
import webbrowser
from pathlib import Path
from threading import Thread

from widedeep.cli.output import add_json_flag, show
from widedeep.errors import InputError, require
from widedeep.labelling.job import label
from widedeep.labelling.starting import Source
from widedeep.labelling.status import JobStatus
from widedeep.records import SCALES

_OF_THE_PAGE = ("serve", "port", "host", "no_browser")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a run, a file or a public set; later, the job's folder")
    add(
        "words",
        nargs="*",
        metavar="SHEET",
        help="filled sheets from other places, or how to read a file: data.columns.response=Reply",
    )
    add("--target", type=float, help="the agreement with people to guarantee, such as 0.85")
    add("--confidence", type=float, help="how surely it must hold (default 0.9)")
    add("--sample", type=int, metavar="N", help="random items for people to label (usually 200)")
    add("--audit", type=int, metavar="N", help="accepted items to check (default: a tenth, to 50)")
    add("--scale", choices=SCALES, help="of grades (default: the judge's, or pass_fail)")
    add("--rubric", help="a bundled name, a file or a sentence (default: the judge's)")
    add("--relabel", action="store_true", help="ignore the labels that the source has")
    add("--ignore", nargs="*", metavar="NAME", help="labellers whose answers don't count")
    add("--minutes", type=float, help="that a person takes for a label")
    add("--price", type=float, metavar="USD", help="of a person's label")
    add("--out", metavar="FOLDER", help="for the job (default: labelling/SOURCE)")
    add("--format", choices=("xlsx", "csv", "none"), help="of new sheets (default xlsx)")
    add("--seed", type=int, help="of the sample and the audit (default 0)")
    add_json_flag(parser)

    add = parser.add_argument_group("the labelling page").add_argument
    add("--serve", action="store_true", help="label in a browser, until Ctrl-C")
    add("--overlap", type=float, metavar="SHARE", help="of items that all label (default 0.2)")
    add("--port", type=int, metavar="N", help="default: 8737, or else a free one")
    add("--host", metavar="ADDRESS", help="to listen on (default: 127.0.0.1, this machine only)")
    add("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    options = dict(vars(arguments))
    serving, port, host, no_browser = map(options.pop, _OF_THE_PAGE)
    source, words, as_json = map(options.pop, ("source", "words", "json"))
    require(serving or (port is None and not host), "--port and --host go with --serve.")
    require(0 <= (port or 0) < 2**16, "The port must be from 0 to 65535.")
    if reading := [word for word in words if word.startswith("data.") and "=" in word]:
        from widedeep.cli.data import file_source

        source = Source(Path(source).name, file_source([source, *reading]).load())
    if serving:
        options["format"] = options["format"] or "none"
    sheets = [word for word in words if word not in reading]
    result = label(source, *sheets, review=serving, **options)
    if serving:
        if not isinstance(result, JobStatus):
            raise InputError(
                "Every item has a label. To label them afresh, add --relabel. "
                "To review them, give a judge's run and no --target."
            )
        from widedeep.labelling.page.server import serve

        def announce(address: str) -> None:
            print(address, flush=True)
            if not no_browser:  # Some browsers don't return until they are closed.
                Thread(target=webbrowser.open, args=[address], daemon=True).start()

        folder = Path(result.labels).parent
        serve(folder, host or "127.0.0.1", port, announce)
        result = label(folder, format=options["format"])
    show(result, as_json)
    return 0
