"""A Hugging Face checkpoint on the best device here, with its weights in bfloat16 or 8 bits."""

import logging
import threading
from typing import Any

import torch
import transformers

from widedeep.errors import InputError, RunStopped
from widedeep.models.hub import checkpoint_folder
from widedeep.models.pytorch.quantizing import quantize
from widedeep.models.pytorch.widening import compute_in_float32, cpu_has_bfloat16
from widedeep.models.secrets import cause_of

_LOADING = threading.Lock()
"""While it loads a model, transformers changes the defaults of PyTorch for every thread."""

log = logging.getLogger(__name__)


def load(
    auto_class: Any,
    name: str,
    revision: str | None = None,
    threads: int | None = None,
    int8: bool = False,
) -> tuple[Any, Any]:
    """The model that one of transformers' `AutoModel` classes makes of it, and its tokenizer."""
    folder = checkpoint_folder(name, revision)
    accelerator = None if int8 else torch.accelerator.current_accelerator(check_available=True)
    device = accelerator or torch.device("cpu")
    log.info("Loading %s on this machine (%s).", name, device.type)
    transformers.logging.disable_progress_bar()
    if threads:
        torch.set_num_threads(threads)
    try:
        with _LOADING:
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False, clean_up_tokenization_spaces=False
            )
            model = auto_class.from_pretrained(
                folder, dtype=torch.bfloat16, trust_remote_code=False
            )
        model.requires_grad_(False).to(device)
    except (torch.OutOfMemoryError, MemoryError):
        raise RunStopped(f"Not enough memory for {name}. Use a smaller model.") from None
    except Exception as error:  # Each reader of a checkpoint's files has errors of its own.
        raise InputError(f"transformers cannot load {name}: {cause_of(error)}") from error
    if int8:
        quantize(model, tokenizer, folder, name)
    elif device.type == "cpu" and not cpu_has_bfloat16():
        compute_in_float32(model)
    return model, tokenizer
