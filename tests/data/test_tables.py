import csv
import datetime
import gzip
import io
import json
import re
import zipfile

import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from support.user_files import csv_text, json_lines, refusal, save, workbook
from widedeep.data.tables import excel, limits, read_table
from widedeep.errors import InputError

SHEET = "xl/worksheets/sheet1.xml"
HEADER = ["item", "text", "vote"]
ROWS = [
    ["007", 'He said "no", twice;\nthen left', "a"],
    ["1e3", "N/A", "b"],
    ["None", "今天天气很好，我们去公园吧。", "tie"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CSV = csv_text([HEADER, *ROWS])
COLUMNS = {name: [record[name] for record in RECORDS] for name in HEADER}


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def as_parquet(columns):
    stream = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), stream)
    return stream.getvalue()


SAME_TABLE = {
    "plain.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "gb18030.csv": CSV.encode("gb18030"),
    "unmarked-le.csv": CSV.encode("utf-16-le"),
    "unmarked-be.csv": CSV.encode("utf-16-be"),
    "excel-unicode.txt": csv_text([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "semicolons.csv": csv_text([HEADER, *ROWS], delimiter=";"),
    "sep-line.csv": "sep=^\n" + csv_text([HEADER, *ROWS], delimiter="^"),
    "title.csv": "[Draft] Votes, week 3\nExported,Monday\n\n" + CSV,
    "two-headers.csv": "Pair,Content,People\n" + CSV,
    "empty-rows.csv": csv_text([HEADER, [], ROWS[0], ["", "", ""], ["  "], *ROWS[1:]]),
    "trailing-separator.csv": csv_text([[*row, ""] for row in (HEADER, *ROWS)]),
    "padded.csv": csv_text([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "joined.csv": csv_text([HEADER, ROWS[0]]) + "\ufeff" + csv_text([HEADER, *ROWS[1:]]),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "packed.zip": zipped({"t.csv": CSV, "__MACOSX/._t.csv": "x", "README.md": "x"}),
    "lines.jsonl": json_lines(RECORDS),
    "lines.json": json_lines(RECORDS).replace("\n", "\r\n\r\n").encode("utf-16"),
    "key-case.jsonl": json_lines([*RECORDS[:2], {k.upper(): v for k, v in RECORDS[2].items()}]),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "lists.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "split.json": json.dumps({"columns": HEADER, "index": [0, 1, 2], "data": ROWS}),
    "table.parquet": as_parquet(COLUMNS),
    "book.xlsx": workbook(Notes=[["Read me"]], Votes=[["Week 3"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_table(tmp_path, name):
    table = read_table(save(tmp_path / name, SAME_TABLE[name]), expected=["Item", "Vote"])
    assert list(table.columns) == HEADER
    assert [row.values for row in table.rows] == RECORDS


def test_a_title_is_found_without_expected_names(tmp_path):
    table = read_table(save(tmp_path / "t.csv", "Votes, week 3\n\n" + CSV))
    assert list(table.columns) == HEADER
    assert [row.place for row in table.rows] == [f"{table.name}, row {n}" for n in (4, 5, 6)]
    assert (table.format, table.encoding, table.delimiter) == ("CSV", "utf-8", ",")


def test_data_that_looks_like_known_names_is_not_taken_for_the_header(tmp_path):
    file = save(tmp_path / "t.csv", "x,y\n1,2\n3,4\nitem,vote\n5,6\n")
    assert len(read_table(file, ["item", "vote"]).rows) == 4


TEXTS = {
    "cp1252": "Café – “naïve” à Zürich",
    "gb18030": "這是一個關於經濟發展的問題，請詳細說明。",
    "cp1251": "Сегодня хорошая погода и мы идём гулять",
    "cp1250": "Dzień dobry, żółć i gęś",
    "shift_jis": "今日は天気がいいので、公園へ行きましょう",
    "euc_kr": "오늘은 날씨가 좋아서 우리는 공원에 산책을 하러 갑니다",
    "big5": "今天天氣很好，我們去公園散步吧",
    "utf-32": "é",
}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *TEXTS.items(),
        *(("cp1252", word) for word in ("informação", "ATENÇÃO", "Größe", "it’s", "£5", "€4")),
        *(("utf-8", text) for text in ("é", "\x1b[2J", "a+AGE-b ~{ab~}", "x\0y", "\x1b$Bab\x1b(B")),
        ("gb18030", "北京"),
    ],
)
def test_encodings_are_detected(tmp_path, encoding, text):
    content = csv_text([["question", "answer"], ["What did they write?", text]]).encode(encoding)
    assert read_table(save(tmp_path / "t.csv", content)).rows[0].text("answer") == text


def test_text_outside_ascii_that_shows_only_late_in_a_file(tmp_path):
    table = read_table(
        save(tmp_path / "t.csv", csv_text([HEADER, ["1", "x " * 150_000, "a"], ROWS[2]]))
    )
    assert (table.encoding, table.rows[1].values) == ("utf-8", RECORDS[2])


def test_a_named_encoding_is_used(tmp_path):
    file = save(tmp_path / "t.csv", "a,b\nŁ,x\n".encode("cp1250"))
    assert read_table(file, encoding="cp1250").rows[0].text("a") == "Ł"
    assert read_table(save(file, "a,b\nL,x\n"), encoding="us-ascii").rows[0].text("a") == "L"


def test_a_damaged_byte_in_utf8_is_pointed_out_at_its_line(tmp_path, cli):
    content = "question,response\nGröße?,Groß\nWhy?,x\n".encode().replace(b"x", b"\x92")
    file = save(tmp_path / "t.csv", content)
    assert "since line 3 is not UTF-8" in cli("data", "check", file).err
    assert "not utf-8 text at line 3" in refusal(read_table, file, encoding="utf-8")


def test_json_keeps_nested_values_and_the_spelling_of_numbers(tmp_path):
    line = '{"a": 1.10, "b": 1e3, "c": true, "d": NaN, "e": [{"f": "x\u2028y"}]}'
    (row,) = read_table(save(tmp_path / "t.jsonl", line), ["a"]).rows
    assert [row.text(column) for column in "abcd"] == ["1.10", "1e3", "true", ""]
    assert row.get("e") == [{"f": "x\u2028y"}]


def test_quotation_marks_in_unquoted_tsv_are_text(tmp_path):
    (row,) = read_table(save(tmp_path / "t.tsv", 'a\tb\n"Hi" she said\t5" nails\n')).rows
    assert row.values == {"a": '"Hi" she said', "b": '5" nails'}


def test_a_very_long_cell(tmp_path):
    text = "one, two; three\tfour\n" * 100_000
    table = read_table(save(tmp_path / "t.csv", csv_text([HEADER, ["1", text, "a"], *ROWS])))
    assert [row.text("text") for row in table.rows[:2]] == [text, ROWS[0][1]]


def test_a_formula_gives_its_saved_result_and_an_error_is_pointed_out(tmp_path, cli):
    book = workbook(S=[["question", "a", "b"], ["=D1", "=D2", "#NAME?"]])
    with zipfile.ZipFile(save(tmp_path / "t.xlsx", book)) as archive:
        parts = {name: archive.read(name).decode("latin-1") for name in archive.namelist()}
    for formula, result in (("D1", "Why?"), ("D2", "")):
        parts[SHEET] = re.sub(
            f"><f>{formula}</f><v ?(/|></v)>",
            f' t="str"><f>{formula}</f><v>{result}</v>',
            parts[SHEET],
        )
    file = save(tmp_path / "t.xlsx", zipped(parts))
    assert [read_table(file).rows[0].text(name) for name in ("question", "a")] == ["Why?", ""]
    assert "'#NAME?' in C2" in cli("data", "check", file).err


def test_excel_cells_read_as_they_are_shown(tmp_path):
    book = workbook(S=[["q", "x"], ["Why?", 7], [None, 0.5], ["How?", "=1+1"], ["When?", 3.0]])
    book["S"].merge_cells("A2:A3")
    book["S"]["B2"].number_format, book["S"]["B3"].number_format = "000", "0%"
    rows = read_table(save(tmp_path / "t.xlsx", book)).rows
    assert [(row.text("q"), row.text("x")) for row in rows] == [
        ("Why?", "007"),
        ("Why?", "50%"),
        ("How?", "=1+1"),
        ("When?", "3"),
    ]


WHEN = datetime.datetime(2025, 3, 4, 15, 6)
FORMATS = [
    (5, '"$"#,##0.00', "$5.00"),
    (3.14159, "0.00", "3.14"),
    (3.14159, "General", "3.14159"),
    (2.675, "0.00", "2.68"),
    (0, "0", "0"),
    (1.5, "0.0##", "1.5"),
    (1234567, "#,##0", "1,234,567"),
    (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
    (-5, "[$€-407]0", "-€5"),
    (0.256, "0.0%", "25.6%"),
    (12345, "0.00E+00", "1.23E+04"),
    (2500000, '0.0,," M"', "2.5 M"),
    (12, 'General" kg"', "12 kg"),
    (7, "@", "7"),
    (0.5, "# ?/?", "0.5"),
    (WHEN, "d mmm yyyy", "4 Mar 2025"),
    (WHEN, "h:mm AM/PM", "3:06 PM"),
    (WHEN, 'yyyy"年"m"月"d"日"', "2025年3月4日"),
    (datetime.datetime(2025, 3, 4), "mm-dd-yy", "2025-03-04"),
]


def test_excel_formats(tmp_path):
    book = workbook(S=[["x"], *([value] for value, _, _ in FORMATS)])
    for (cell,), (_, number_format, _) in zip(book["S"]["A2:A99"], FORMATS, strict=False):
        cell.number_format = number_format
    rows = read_table(save(tmp_path / "t.xlsx", book)).rows
    assert [row.text("x") for row in rows] == [shown for _, _, shown in FORMATS]
    assert json.dumps(rows[0].values) == '{"x": 5}'


def test_a_note_far_to_the_right_is_one_more_column(tmp_path, monkeypatch):
    book = workbook(S=[HEADER, *ROWS])
    book["S"]["XFD2"] = "note"
    file = save(tmp_path / "t.xlsx", book)
    assert read_table(file, HEADER).columns == (*HEADER, "column 16384")
    monkeypatch.setattr(excel, "MAX_CELLS", 10_000)
    assert "limit of 10,000 cells" in refusal(read_table, file)


@pytest.mark.parametrize(
    "content",
    [
        workbook(first=[HEADER, ROWS[0]], second=[HEADER, *ROWS]),
        zipped({"first": csv_text([HEADER, ROWS[0]]), "second": CSV}),
        json.dumps({"first": RECORDS[:1], "second": RECORDS}),
    ],
    ids=["sheets", "files", "lists"],
)
def test_one_of_several_tables_must_be_named(tmp_path, content):
    file = save(tmp_path / "t", content)
    assert "'first', 'second'" in refusal(read_table, file, HEADER)
    assert len(read_table(file, HEADER, part="second").rows) == 3


BROKEN = {
    "short.csv": ("a,b,c\n1,2,3\n4,5\n", "row 3: found 2 cell(s)"),
    "long.csv": ("a,b\n1,2\n3,4,5\n6,7\n", "row 3: found 3 cell(s)"),
    "quote.csv": ('a,b\n1,"open\n2,3\n', "row 2: a quoted cell is not closed"),
    "twice.csv": ("vote,Vote\n1,2\n", "two columns are named 'Vote'"),
    "cut.jsonl": ('{"a": 1}\n{"a": 2\n{"a": 3}\n', "line 2: broken JSON"),
    "python.jsonl": ("{'a': 1}\n", "enclosed in double quotes"),
    "keys.jsonl": ('{"a": 1}\n{"a": 1, "a": 2}\n', "line 2: the key 'a' appears twice"),
    "scalar.jsonl": ('{"a": 1}\n7\n', "line 2: expected an object"),
    "nested.jsonl": ('{"a": ' + "[" * 200 + "]" * 200 + "}", "limit of 100 levels"),
    "very-nested.json": ("[" * 100_000, "limit of 100 levels"),
    "empty.csv": (" \n", "is empty"),
    "separators.csv": (",,\n,,\n", "is empty"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(100), "or a table as .xlsx"),
    "cut.gz": (SAME_TABLE["packed.csv.gz"][:-20], "damaged or cut short"),
    "cut.zip": (SAME_TABLE["packed.zip"][:-20], "damaged or cut short"),
    "cut.parquet": (SAME_TABLE["table.parquet"][:-20], "damaged Parquet"),
    "hollow.xlsx": (zipped({"xl/workbook.xml": "<"}), "damaged workbook"),
    "onion.gz": (gzip.compress(gzip.compress(SAME_TABLE["packed.csv.gz"])), "packed more than 2"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_its_cause(tmp_path, name):
    content, cause = BROKEN[name]
    message = refusal(read_table, save(tmp_path / name, content), HEADER)
    assert name in message
    assert cause in message


@pytest.mark.parametrize(
    "content",
    [
        b"a" * 20_000,
        gzip.compress(b"a" * 20_000),
        zipped({"t.csv": "a" * 20_000}),
        zipped({"xl/workbook.xml": "a" * 20_000}),
        as_parquet({"a": ["x" * 1000] * 20}),
        as_parquet({"a": pyarrow.array(["x" * 1000] * 20).dictionary_encode()}),
        as_parquet({"a": [[{"content": "x" * 1000}]] * 20}),
    ],
    ids=["plain", "gzip", "zip", "excel", "parquet", "dictionary", "nested"],
)
def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    assert "more than the limit" in refusal(read_table, save(tmp_path / "t", content))


@pytest.mark.parametrize("template", ["a,b\n1,%s\n", '\n{"a": ["%s"], "b": 1}\n'])
def test_the_cell_limit(tmp_path, template):
    file = save(tmp_path / "t", template % ("x" * (limits.MAX_CELL_CHARACTERS + 1)))
    assert " 2: a cell is longer than the limit" in refusal(read_table, file)


def test_a_missing_file_points_to_the_nearest(tmp_path):
    save(tmp_path / "votes.csv", CSV)
    assert "Did you mean 'votes.csv'?" in refusal(read_table, tmp_path / "vote.csv")


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from([name for name in SAME_TABLE if name != "book.xlsx"]),
    at=st.integers(0, 400),
    length=st.integers(0, 400),
    noise=st.binary(max_size=4),
)
def test_damage_gives_a_table_or_a_one_line_error(tmp_path, name, at, length, noise):
    content = save(tmp_path / name, SAME_TABLE[name]).read_bytes()
    file = save(tmp_path / name, content[:at] + noise + content[at + length :])
    try:
        outcome = read_table(file, HEADER).name
    except InputError as error:
        outcome = str(error)
    assert name in outcome
    assert "\n" not in outcome
