"""`data=file`: the user's own rows."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from widedeep.data.sampling import Sampled
from widedeep.data.sheets import open_job
from widedeep.data.tables import DataTable, read_table
from widedeep.data.tables.table import listed
from widedeep.data.user.answer_files import join_answers
from widedeep.data.user.column_names import EXPECTED, tool_layouts
from widedeep.data.user.layout import UNSEEN, by_role, check_settings, given_names
from widedeep.data.user.reading import Reading, read_items
from widedeep.data.user.recognition import recognise
from widedeep.errors import checked, require
from widedeep.intake import Intake
from widedeep.jobs.job import LABELS, is_job

logger = logging.getLogger(__name__)


@checked
@dataclass(frozen=True)
class UserFile(Sampled):
    """One table, or two of answers to pair. conf/data/file.yaml describes each setting.

    From Python, a DataFrame, a `Dataset` or a list of rows may stand in for each path.
    """

    path: Any = field(default=None, compare=False)
    path_b: Any = field(default=None, compare=False)
    questions: Any = field(default=None, compare=False)
    part: str | None = field(default=None, compare=False)
    encoding: str | None = field(default=None, compare=False)
    columns: Mapping[str, Any] = field(default_factory=dict, compare=False)
    labels: Mapping[Any, Any] = field(default_factory=dict, compare=False)
    name: str = "file"
    keep_reasoning: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(_is_given(self.path), "data=file needs a file: add data.path=FILE")
        require(
            _is_given(self.path_b) or not _is_given(self.questions),
            "data.questions goes with two files of answers: add data.path_b=FILE",
        )
        check_settings(self.columns)

    def load(self) -> Intake[Any]:
        if self._of_job is not None:
            return self.select(self._of_job)
        tell_columns(self.reading.table.name, self.reading.items.columns)
        for warning in self.reading.warnings:
            logger.warning(warning)
        return self.select(self.reading.items)

    @cached_property
    def _of_job(self) -> Intake[Any] | None:
        """A job's final labels hold verdicts and corrections, which must not measure a judge."""
        folder = self.path
        if isinstance(folder, str | PathLike) and Path(folder).name == LABELS:
            folder = Path(folder).parent
        job = open_job(folder) if is_job(folder) else None
        return job.sampled_items() if job else None

    @cached_property
    def reading(self) -> Reading:
        require(
            self._of_job is None,
            "That belongs to a labelling job, and is read as the job. Check the file that the job "
            "was made from, or see its labels with `widedeep label JOB`.",
        )
        table = self._table(self.path)
        if _is_given(self.path_b):
            asked = self._table(self.questions) if _is_given(self.questions) else None
            files = table, self._table(self.path_b)
            return join_answers(files, asked, self.columns, self.labels, self.keep_reasoning)
        layout = replace(recognise(table, self.columns), keep_reasoning=self.keep_reasoning)
        return read_items(table, layout, self.labels, self.seed)

    def _table(self, path: Any) -> DataTable:
        named = [name for value in self.columns.values() for name in given_names(value)]
        rows_at = [tool["rows"] for tool in tool_layouts() if "rows" in tool]
        expected = EXPECTED + named
        table = read_table(path, expected, encoding=self.encoding, part=self.part, rows_at=rows_at)
        require(table.rows, f"{table.name} has no rows of data.")
        return table


def tell_columns(name: str, account: Mapping[str, str]) -> None:
    """Say what each column became, also where Python's default is to show only warnings."""
    columns = by_role(account)
    unseen = columns.pop(UNSEEN, [])
    roles = [r if names == [r] else f"{r} = {listed(names)}" for r, names in columns.items()]
    rest = f" No judge sees {listed(unseen, most=40)}." if unseen else ""
    level = logging.INFO if logger.isEnabledFor(logging.INFO) else logging.WARNING
    logger.log(level, "Columns of %s: %s.%s", name, ", ".join(roles), rest)


def _is_given(source: Any) -> bool:
    return bool(source) if isinstance(source, str | None) else True
