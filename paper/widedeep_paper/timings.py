"""How long each of the study's networks takes alone. benchmarks/study_time.py measures it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from widedeep.errors import InputError, require
from widedeep.files import write_text

FORMAT = 1
FILE = Path("paper/timings.json")


@dataclass(frozen=True)
class Timings:
    machine: str
    pairs: int
    seconds: dict[str, float]
    """For a pair, by `key`."""

    @staticmethod
    def key(experiment: str, factors: Mapping[str, Any]) -> str:
        return "{} {model} {roles} {width}x{depth}".format(experiment, **factors)

    @classmethod
    def read(cls) -> Self:
        try:
            stored = {**json.loads(FILE.read_bytes())}
            version = stored.pop("format")
            require(version == FORMAT, f"{FILE} has format {version}. Upgrade widedeep to read it.")
            stored["seconds"] = {
                key: float(seconds) for key, seconds in dict(stored["seconds"]).items()
            }
            return cls(**stored)
        except InputError:
            raise
        except (OSError, ValueError, TypeError, KeyError):
            raise InputError(
                f"{FILE} is missing or damaged. benchmarks/study_time.py writes it."
            ) from None

    def write(self) -> None:
        write_text(FILE, json.dumps({"format": FORMAT, **asdict(self)}, indent=1) + "\n")
