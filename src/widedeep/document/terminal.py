"""Blocks as text in a terminal. It has no room for tiles and charts."""

from collections.abc import Iterable

from rich import box, table
from rich.console import Console
from rich.text import Text

from widedeep.document.blocks import Block, Bullets, Code, Heading, Remark, Table, plain

UNWRAPPED = 1000
"""The width of text that is not for a terminal."""


def as_text(blocks: Iterable[Block]) -> str:
    console = Console(width=UNWRAPPED, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        draw(blocks, console)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def draw(blocks: Iterable[Block], console: Console) -> None:
    """Print the blocks, with an empty line between a table and its neighbours."""
    previous: Block | None = None
    for block in blocks:
        if previous is not None and Table in (type(previous), type(block)):
            console.print()
        previous = block
        if isinstance(block, Table):
            _draw_table(block, console)
        for line in _lines(block):
            console.print(Text(plain(line)), soft_wrap=True)


def _lines(block: Block) -> Iterable[str]:
    match block:
        case str() | Remark():
            return [str(block)]
        case Heading(text):
            return [text]
        case Code(text):
            return [f"  {text}"]
        case Bullets(sentences):
            return sentences
        case Table(note=note) if note:
            return [note]
    return ()


def _draw_table(block: Table, console: Console) -> None:
    grid = table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(block.header)
    )
    for name in block.header:
        grid.add_column(Text(plain(name)), overflow="fold")
    for row in block.rows:
        grid.add_row(*(Text(plain(cell)) for cell in row))
    if block.title:
        console.print(Text(plain(block.title), style="bold"))
    console.print(grid)
