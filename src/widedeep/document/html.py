"""Blocks as HTML, for the report's page and for notebooks."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from widedeep.document.blocks import Block, Chart, plain


def as_html(blocks: Iterable[Block], on_page: bool = False) -> Markup:
    """A page has our stylesheet, and the script that sorts tables. A notebook has neither."""
    return Markup(_template().render(blocks=blocks, on_page=on_page))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"plain": plain, "data_url": _data_url}
    source = files(__package__).joinpath("blocks.html.j2").read_text(encoding="utf-8")
    return environment.from_string(source)


def _data_url(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{b64encode(chart.image('svg')).decode()}"
