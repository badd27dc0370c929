"""How a result shows itself: as text in a terminal, as HTML in a notebook, and as JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, cast

from widedeep.document.blocks import Block


class Printable(ABC):
    """A result that says what it holds once, for the command, `print` and the notebook alike."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """The tables and sentences to show, in order."""

    def remarks(self) -> Iterable[str]:
        """What went wrong or deserves doubt. The command prints these to standard error."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """The JSON values that the command prints with `--json`."""
        return asdict(cast(Any, self))

    def __str__(self) -> str:
        from widedeep.document.terminal import as_text

        return as_text([*self.blocks(), *self.remarks()])

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": str(self)}  # IPython would otherwise prefer a dataclass's repr.

    def _repr_html_(self) -> str:
        from widedeep.document.html import as_html

        body = as_html([*self.blocks(), *self.remarks()])
        # Without these classes, a notebook reads the text between two prices as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
