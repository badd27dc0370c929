"""Start and stop the child process that serves a model."""

import json
import logging
import os
import re
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from widedeep.errors import InputError, RunStopped, WideDeepError
from widedeep.models.llamacpp.store import gguf_file
from widedeep.models.local import LocalModel

log = logging.getLogger(__name__)

# Run by its path, so that the child imports llama.cpp and nothing of this package.
_WORKER = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
# On a busy machine, a thread that spins while it waits takes the core from the one it waits for.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE"}


class EmbeddedServer:
    """A running model. It ends with `close`, or with this process, however that ends."""

    def __init__(self, llm: LocalModel) -> None:
        """Serve a Hugging Face model, a model folder or a GGUF file, and wait until it answers."""
        file = gguf_file(llm.model, llm.revision, llm.quantization)
        self.api_key = secrets.token_urlsafe(32)
        log.info("Starting %s on this machine.", llm.model)
        with tempfile.TemporaryFile() as messages:
            self._process = subprocess.Popen(
                _WORKER,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=messages,
                env=_NO_SPINNING | dict(os.environ),
                start_new_session=True,  # Ctrl-C is for the parent to handle.
            )
            try:
                if not (address := self._handshake(llm, file)):
                    raise _failure(file, self._process.wait(), messages)
            except BaseException:
                self.close()
                raise
        self.base_url = f"{address}/v1"

    def close(self) -> None:
        with self._process:  # Which closes its pipes, and waits for it.
            self._process.kill()  # It holds nothing worth saving.

    def _handshake(self, llm: LocalModel, file: Path) -> str:
        """The child's address, or nothing if it died. Others can read arguments, but no pipe."""
        assert self._process.stdin
        assert self._process.stdout
        settings = {
            "file": str(file),
            "name": llm.model,
            "api_key": self.api_key,
            "context": llm.context,
            "threads": llm.threads,
        }
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(settings).encode() + b"\n")
        return self._process.stdout.readline().decode().strip()


def _failure(file: Path, status: int, messages: IO[bytes]) -> WideDeepError:
    messages.seek(0)
    text = messages.read().decode(errors="replace")
    if re.search(r"failed to allocate|bad_alloc", text) or status == -9:
        return RunStopped(
            f"Not enough memory for {file}. Use a shorter llm.context or a smaller model."
        )
    if cause := re.search(r"error loading model: (.+)", text):
        return InputError(f"llama.cpp cannot load {file}: {cause[1].strip()}.")
    last_words = text.strip().rpartition("\n")[2] or f"exit status {status}"
    return RunStopped(f"llama.cpp could not serve {file}: {last_words}")
