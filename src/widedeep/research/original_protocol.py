"""The WideDeep paper's tables, and a user's runs of `experiments=original_protocol`."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from widedeep.runs.folder import RunFolder
from widedeep.runs.naming import shaping_settings
from widedeep.runs.run_set import sweep_records

EXPERIMENT = "original_protocol"
MEASURES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "kappa": "kappa"}


@dataclass(frozen=True)
class PublishedCell:
    """A row of widedeep_tables.csv, whose values come from a text conversion of the paper."""

    table: str
    data: str
    method: str
    settings: str
    """What makes a run of ours this cell."""
    accuracy: str
    macro_f1: str
    kappa: str
    """Each as printed, or empty."""

    def is_run_by(self, run: RunFolder) -> bool:
        per_source = {"data.per_source": str(run.config["data"].get("per_source"))}
        wanted = {"data.per_source": "None"} | dict(w.split("=") for w in self.settings.split())
        run_settings = shaping_settings(run) | per_source
        return run.metrics["data"] == self.data and wanted.items() <= run_settings.items()


@cache
def published_cells() -> list[PublishedCell]:
    text = files("widedeep.research").joinpath("widedeep_tables.csv").read_text(encoding="utf-8")
    return [PublishedCell(**row) for row in csv.DictReader(text.splitlines())]


def protocol_runs(home: Path) -> Iterator[RunFolder]:
    """Those that scored any pair, the latest sweep's first."""
    for record in sweep_records(home).values():
        for cell in record.cells if record.experiment == EXPERIMENT else ():
            folder = home / (cell.run or "")
            if (folder / "metrics.json").is_file():
                run = RunFolder.open(folder)
                if run.metrics.get("scored"):
                    yield run
