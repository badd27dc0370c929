"""From a model's name to a GGUF file on this machine, downloading and converting only once."""

import logging
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock
from huggingface_hub import cached_assets_path, constants

from widedeep.errors import InputError, RunStopped, require, suggest
from widedeep.models.hub import Repository
from widedeep.models.weights import content_hash

log = logging.getLogger(__name__)

# Part of a converted file's name. Raise it whenever the conversion's output changes.
FORMAT = 1
QUANTIZATIONS = ("F16", "Q8_0", "Q4_0")
_DESCRIPTION = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_WEIGHTS = re.compile(r"model[^/]*\.safetensors")
# Image encoders, draft models for speculative decoding, and data for quantizing.
_SIDE_FILE = re.compile(r"mmproj|^(mtp|eagle3|dflash|dspark)-")
_MAYBE_SIDE_FILE = re.compile(r"imatrix|(mtp|eagle3|dflash|dspark)-")


def gguf_file(model: str, revision: str | None, quantization: str) -> Path:
    path, quantization = Path(model).expanduser(), quantization.upper()
    if path.is_dir():
        return _from_folder(path.resolve(), quantization)
    if path.is_file():
        with path.open("rb") as stream:
            require(stream.read(4) == b"GGUF", f"{model} is not a GGUF file or a model's folder.")
        return path.absolute()
    is_path = path.is_absolute() or model.startswith(".") or path.suffix == ".gguf"
    require(not is_path, f"The model {model} does not exist.")
    repository = Repository(model, revision)
    return _already_here(repository, quantization) or _from_hub(repository, quantization)


def _from_folder(folder: Path, quantization: str) -> Path:
    names = _names_in(folder)
    if parts := _gguf_parts(names, quantization):
        return folder / parts[0]
    _require_convertible(str(folder), names, quantization)
    target = _converted(folder.name, str(content_hash(folder)), quantization)
    return _convert_once(folder, str(folder), target, quantization, fetch_weights=lambda: None)


def _already_here(repository: Repository, quantization: str) -> Path | None:
    if not (snapshot := repository.cached_snapshot()):
        return None
    if parts := _gguf_parts(_names_in(snapshot), quantization):
        return snapshot / parts[0]
    converted = _converted(repository.name, snapshot.name, quantization)
    return converted if converted.is_file() else None


def _from_hub(repository: Repository, quantization: str) -> Path:
    names = repository.file_names()
    if parts := _gguf_parts(names, quantization):
        return repository.download(parts) / parts[0]
    _require_convertible(repository.name, names, quantization)
    snapshot = repository.download(name for name in _DESCRIPTION if name in names)
    weights = filter(_WEIGHTS.fullmatch, names)
    fetch_weights = partial(Repository(repository.name, snapshot.name).download, weights)
    target = _converted(repository.name, snapshot.name, quantization)
    return _convert_once(snapshot, repository.name, target, quantization, fetch_weights)


def _convert_once(
    folder: Path, model: str, target: Path, quantization: str, fetch_weights: Callable[[], object]
) -> Path:
    if target.is_file():
        return target
    from widedeep.models.llamacpp.convert import Conversion

    draft = target.with_suffix(".partial")
    with FileLock(target.with_suffix(".lock")):
        if target.is_file():
            return target
        try:
            conversion = Conversion(folder, model, quantization)
            fetch_weights()
            log.info("Converting the model to %s, once, into %s.", quantization, target.parent)
            conversion.write(draft)
            return draft.replace(target)
        except OSError as error:
            raise RunStopped(f"Cannot convert the model into {target.parent}: {error}.") from error
        finally:
            draft.unlink(missing_ok=True)


def _converted(name: str, version: str, quantization: str) -> Path:
    folder = cached_assets_path("widedeep", "models", name, assets_dir=constants.HF_ASSETS_CACHE)
    return folder / f"{version}-{quantization}-format{FORMAT}.gguf"


def _names_in(folder: Path) -> list[str]:
    files = [*folder.glob("*"), *folder.glob("*/*.gguf")]
    return sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())


def _gguf_parts(names: list[str], quantization: str) -> list[str]:
    """The file with this quantization, or all the parts of a split one, or nothing."""
    first_part = rf"(?i)(?:^|[-./_]){re.escape(quantization)}(?:-00001-of-(\d{{5}}))?\.gguf$"
    models = filter(_is_gguf_model, names)
    for name in sorted(models, key=lambda name: (_may_be_side_file(name), name)):
        if match := re.search(first_part, name):
            count = int(match[1] or 1)
            parts = [name.replace("-00001-", f"-{part + 1:05}-") for part in range(count)]
            if set(parts) <= set(names):
                return parts
    return []


def _is_gguf_model(name: str) -> bool:
    file = name.rpartition("/")[2].lower()
    return file.endswith(".gguf") and not _SIDE_FILE.search(file)


def _may_be_side_file(name: str) -> bool:
    """Some whole models are named so too, so it is taken if there is no other."""
    return bool(_MAYBE_SIDE_FILE.search(name.rpartition("/")[2].lower()))


def _require_convertible(model: str, names: list[str], quantization: str) -> None:
    if not any(map(_WEIGHTS.fullmatch, names)):
        offered = ", ".join(filter(_is_gguf_model, names))
        require(offered, f"{model} has neither GGUF files nor safetensors weights.")
        raise InputError(f"{model} has no whole GGUF file for {quantization}. It has: {offered}.")
    for name in ("config.json", "tokenizer.json"):
        require(name in names, f"{model} has no {name}. Use a GGUF build of the model.")
    require(
        quantization in QUANTIZATIONS,
        f"Cannot convert {model} to {quantization}. {suggest(quantization, QUANTIZATIONS)}",
    )
