"""Tables whose types are explicit: Parquet files, DataFrames and Hugging Face data sets."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from widedeep.data.tables.json_rows import from_records
from widedeep.data.tables.limits import check_rows, check_size
from widedeep.data.tables.table import DataTable, TableRequest
from widedeep.errors import InputError, require, suggest

_BATCH_ROWS = 256
HUB_PREFIX = "hf://"
_FORMAT = "Hugging Face data set"

FileReader = Callable[[Path, TableRequest], DataTable]


def read_parquet(content: bytes, request: TableRequest) -> DataTable:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pyarrow.BufferReader(content))
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        check_rows(file.metadata.num_rows, request.name)
        check_size(sum(g.total_byte_size for g in groups), request.name, "unpacks to")
        # Repeated texts stay one copy each until their size, written out, has been checked.
        columns = zip(*(map(g.column, range(g.num_columns)) for g in groups), strict=True)
        repeated = [parts[0].path_in_schema for parts in columns if all(map(_is_indexed, parts))]
        file = ParquetFile(pyarrow.BufferReader(content), read_dictionary=repeated)
        records = _records(file.iter_batches(_BATCH_ROWS), request)
        table = from_records(enumerate(records, start=1), request, "Parquet")
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{request.name} is a damaged Parquet file, or cut short.") from error
    return replace(table, headings=file.schema_arrow.names)


def is_frame(source: object) -> bool:
    """Whether it is a DataFrame or a Hugging Face data set. Asking imports neither library."""
    return hasattr(source, "iloc") or hasattr(source, "with_format")


def read_frame(frame: Any, request: TableRequest) -> DataTable:
    """A DataFrame. An index that has a name, such as `id`, is read as a column too."""
    require(frame.ndim == 2, "Give a DataFrame, not a Series.")
    require(frame.columns.is_unique, "The DataFrame has two columns of one name. Rename one.")
    named = [name for name in frame.index.names if name is not None and name not in frame]
    cells = frame.reset_index(named) if named else frame
    records = cells.astype(object).where(cells.notna(), None).to_dict("records")
    table = from_records(enumerate(map(as_json, records), start=1), request, "DataFrame")
    rows = [replace(r, place=f"DataFrame, index {frame.index[r.number - 1]}") for r in table.rows]
    return replace(table, rows=rows, frame=frame.copy())


def _records(batches: Iterable[Any], request: TableRequest) -> Iterator[Any]:
    size = 0
    for batch in batches:
        size += sum(map(_full_size, batch.columns))
        check_size(size, request.name, "unpacks to")
        yield from map(as_json, batch.to_pylist())


def _is_indexed(chunk: Any) -> bool:
    return chunk.has_dictionary_page and not any("DELTA" in name for name in chunk.encodings)


def _full_size(array: Any) -> int:
    """An Arrow array's bytes, counting a dictionary's entry as often as it is used."""
    from pyarrow import compute, types

    if hasattr(array, "chunks"):
        return sum(map(_full_size, array.chunks))
    if types.is_dictionary(array.type) and not types.is_primitive(array.type.value_type):
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(lengths).as_py() or 0)
    if types.is_struct(array.type):
        return sum(map(_full_size, array.flatten()))
    if types.is_map(array.type):
        return _full_size(array.values)
    return _full_size(array.flatten()) if types.is_nested(array.type) else int(array.nbytes)


def as_json(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case float() if math.isnan(value):
            return None
        case float() if math.isfinite(value):
            return value
        case dict():
            return {str(key): as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [as_json(item) for item in value]
        case bytes():
            return value.decode(errors="backslashreplace")
    return as_json(value.tolist()) if hasattr(value, "tolist") else str(value)


def read_saved_folder(folder: Path, request: TableRequest) -> DataTable:
    """What `save_to_disk` wrote."""
    require(
        (folder / "state.json").is_file() or (folder / "dataset_dict.json").is_file(),
        f"{request.name} is a folder, but not a saved Hugging Face data set. Name a file in it.",
    )
    with _datasets(request) as datasets:
        return read_dataset(datasets.load_from_disk(str(folder)), request)


def read_hub(request: TableRequest, read_file: FileReader) -> DataTable:
    """`hf://OWNER/NAME`, with `@REVISION` if wanted. The part is SPLIT or CONFIGURATION/SPLIT."""
    path = request.name.removeprefix(HUB_PREFIX).removeprefix("datasets/")
    name, _, revision = path.partition("@")
    configuration = (request.part or "").rpartition("/")[0]
    with _datasets(request) as datasets:
        builder = datasets.load_dataset_builder(
            name, configuration or None, revision=revision or None
        )
        files = builder.config.data_files
        split = _choose_split(files or builder.info.splits, request)
        # `datasets` retypes the values in text files: 007 would become 7, and N/A null.
        if files and builder.name in ("csv", "json"):
            local = datasets.DownloadManager().download(list(files[split]))
            return _read_shards(dict(zip(files[split], local, strict=True)), request, read_file)
        check_size(builder.info.download_size or 0, request.name)
        builder.download_and_prepare()
        return read_dataset(builder.as_dataset(split), request)


@contextmanager
def _datasets(request: TableRequest) -> Iterator[Any]:
    """The library, with its telemetry off and its failures as one line each."""
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import datasets

    try:
        yield datasets
    except InputError:
        raise
    except Exception as error:  # The hub, the network and each file format have their own errors.
        cause = " ".join(str(error).partition("Example of usage")[0].split())[:300].rstrip(".")
        message = f"Cannot load {request.name}: {cause or type(error).__name__}."
        if cause.startswith(("Config name is missing", "BuilderConfig")):
            message += " Choose with data.part=CONFIGURATION/SPLIT"
        raise InputError(message) from error


def _choose_split(available: Iterable[object], request: TableRequest) -> str:
    splits = [str(name) for name in available]
    configuration, slash, split = (request.part or "").rpartition("/")
    require(splits, f"{request.name} is empty.")
    if not split:
        parts = [configuration + slash + name for name in reversed(splits)]
        return request.only_one(parts, "splits").rpartition("/")[2]
    require(split in splits, f"{request.name} has no split {split!r}. {suggest(split, splits)}")
    return split


def _read_shards(files: dict[str, str], request: TableRequest, read_file: FileReader) -> DataTable:
    check_size(sum(Path(file).stat().st_size for file in files.values()), request.name)
    shards = [
        read_file(Path(file), replace(request, name=f"{request.name}/{Path(url).name}", part=None))
        for url, file in files.items()
    ]
    return DataTable(request.name, [row for shard in shards for row in shard.rows], _FORMAT)


def read_dataset(dataset: Any, request: TableRequest) -> DataTable:
    """A `Dataset`, or one split of a `DatasetDict`."""
    if isinstance(dataset, dict):
        dataset = dataset[_choose_split(dataset, request)]
    require(hasattr(dataset, "__len__"), "A streamed data set has no end. Give list(it.take(N)).")
    check_rows(len(dataset), request.name)
    # A class label is stored as a number, and the data set says what each number means.
    classes = {
        column: dict(enumerate(feature.names))
        for column, feature in dataset.features.items()
        if hasattr(feature, "int2str")
    }
    records = (
        record | {column: names.get(record[column]) for column, names in classes.items()}
        for record in _records(dataset.with_format("arrow").iter(_BATCH_ROWS), request)
    )
    return from_records(enumerate(records, start=1), request, _FORMAT)
