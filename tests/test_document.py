from dataclasses import dataclass

from widedeep.document import Printable, Table


@dataclass
class Shown(Printable):
    name: str

    def blocks(self):
        yield Table.of([{"name": self.name, "kappa": 0.5}, {"kappa": None}], "Runs")
        yield "A sentence."

    def remarks(self):
        yield "A doubt."


def test_text_has_the_tables_sentences_and_remarks():
    lines = [line.split() for line in str(Shown("[bold]x\x1b[2J")).splitlines()]
    assert lines[:2] == [["Runs"], ["name", "kappa"]]
    assert lines[3:5] == [["[bold]x\ufffd[2J", "0.500"], ["unknown"]]
    assert lines[5:] == [[], ["A", "sentence."], ["A", "doubt."]]


def test_a_notebook_shows_markup_as_text():
    page = Shown("<script>")._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "A doubt." in page


def test_json_is_the_fields():
    assert Shown("x").to_dict() == {"name": "x"}
