"""The only presentation. An analysis builds blocks once, and every medium renders them.

The terminal and HTML are rendered here, W&B Reports in `tracking`, and Typst in paper/.
"""

from widedeep.document.blocks import (
    Block,
    Bullets,
    Chart,
    Charts,
    Code,
    Document,
    Heading,
    Plot,
    Plots,
    Quantity,
    Remark,
    Section,
    Table,
    Tile,
    Tiles,
    plain,
)
from widedeep.document.printable import Printable

__all__ = [
    "Block",
    "Bullets",
    "Chart",
    "Charts",
    "Code",
    "Document",
    "Heading",
    "Plot",
    "Plots",
    "Printable",
    "Quantity",
    "Remark",
    "Section",
    "Table",
    "Tile",
    "Tiles",
    "plain",
]
