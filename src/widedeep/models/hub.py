"""Files from the Hugging Face Hub, kept in its usual cache, with its failures put in one line."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants, errors

from widedeep.errors import InputError, RunStopped, require
from widedeep.models.secrets import cause_of

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 30
_LARGE = 50e6
_CHECKPOINT = re.compile(r"model[^/]*\.safetensors|[^/]*\.(json|jinja|txt|model)")


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str | None = None

    def cached_snapshot(self) -> Path | None:
        """The folder of what was downloaded before, named by its commit. Needs no network."""
        with self._explained(), suppress(errors.LocalEntryNotFoundError):
            folder = hub.snapshot_download(
                self.name, revision=self.revision, local_files_only=True, allow_patterns=[]
            )
            return Path(folder)
        return None

    def file_names(self) -> list[str]:
        with self._explained():
            model_info = hub.model_info(self.name, revision=self.revision, timeout=_ANSWER_SECONDS)
        return [file.rfilename for file in model_info.siblings or []]

    def download(self, names: Iterable[str]) -> Path:
        """The folder that holds these files, all from one commit."""
        files = []
        revision = self.revision
        with self._explained():
            for name in names:
                files.append(hub.hf_hub_download(self.name, name, revision=revision, dry_run=True))
                revision = files[0].commit_hash
            if (size := sum(file.file_size or 0 for file in files if file.will_download)) > _LARGE:
                where = constants.HF_HUB_CACHE
                log.info("Downloading %s, once: %.1f GB, into %s.", self.name, size / 1e9, where)
            for index, name in enumerate(file.filename for file in files):
                # The first goes by the revision's name, so that the cache learns its commit.
                version = revision if index else self.revision
                path = hub.hf_hub_download(self.name, name, revision=version)
        return Path(path).parents[name.count("/")]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        # The environment variable is read at import, which may have happened already.
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            yield
        except Exception as error:  # The client passes on whatever its HTTP library raises.
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> InputError | RunStopped:
        if isinstance(error, errors.HFValidationError):
            return InputError(f"{self.name!r} is not a file, a folder or a name like owner/model.")
        if isinstance(error, errors.GatedRepoError):
            return InputError(
                f"{self.name} is gated. Accept its terms on Hugging Face, then set HF_TOKEN."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return InputError(f"{self.name} has no revision {self.revision!r} on Hugging Face.")
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        if status in (401, 403, 404):
            return InputError(
                f"Hugging Face has no model {self.name} that you can read (HTTP {status}). "
                "Check the name, or set HF_TOKEN."
            )
        cause = cause_of(error).rstrip(".")
        return RunStopped(
            f"Cannot download {self.name} from Hugging Face ({cause}). "
            "Try again, or give the path of a GGUF file or a model's folder as the model."
        )


def checkpoint_folder(model: str, revision: str | None) -> Path:
    """The folder of a safetensors checkpoint. Once it is here, that needs no network."""
    if (path := Path(model).expanduser()).is_dir():
        return path
    require(path.suffix != ".gguf", f"{model} is a GGUF file, which only llm=local can run.")
    require(not path.is_absolute() and model[0] != ".", f"The folder {model} does not exist.")
    snapshot = Repository(model, revision).cached_snapshot()
    if snapshot and _is_whole(snapshot):
        return snapshot
    repository = Repository(model, snapshot.name if snapshot else revision)
    names = list(filter(_CHECKPOINT.fullmatch, repository.file_names()))
    weights = [name for name in names if name.endswith(".safetensors")]
    require(weights, f"{model} has no safetensors weights. For GGUF files, use llm=local.")
    return repository.download([*sorted(set(names) - set(weights)), *weights])


def _is_whole(snapshot: Path) -> bool:
    """Weights are downloaded last."""
    index = snapshot / "model.safetensors.index.json"
    listed = json.loads(index.read_bytes())["weight_map"].values() if index.is_file() else []
    return all((snapshot / name).is_file() for name in {*listed} or ["model.safetensors"])
