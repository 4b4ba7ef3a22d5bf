"""Files as people save them give the clean file's cases, or a message that names the cause."""

import datetime
import json
import re
import zipfile

import openpyxl
import pyarrow.parquet
import pytest
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.cases import open_cases, read_cases
from runs.suites.readers import json_text, table_of

CLEAN = 'id,input,expected,topic\nk1,"Who, me?",café,geo\n007,"Say ""hi""\nnow",1.10,no\n'
CASES = [
    ("k1", "Who, me?", "café", {"topic": "geo"}),
    ("007", 'Say "hi"\nnow', "1.10", {"topic": "no"}),
]
DROP_DOWN = b'<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst>'


@pytest.fixture
def read(write, tmp_path):
    def read(name, content=None, mapping=None, **options):
        path = tmp_path / name if content is None else write(name, content)
        return list(read_cases(open_cases(path, mapping), mapping, **options))

    return read


def essence(cases):
    return [(case.key, case.input, case.expected, case.metadata) for case in cases]


def separated(separator):
    return CLEAN.replace(", me", "@").replace(",", separator).replace("@", ", me")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        separated(";"),
        separated("\t").encode("utf-16"),
        separated(", "),
        "sep=;\n" + separated(";"),
        f"```csv\n{CLEAN}```\n".encode("utf-16"),
        CLEAN.replace("expected", "Ground Truth"),
        "Questions; second draft, final\n\n" + CLEAN,
        "Questions,,,\nDatabase,shop,,\n,,,\n" + CLEAN + ",,,\n  \n",
        CLEAN.replace("id,input,expected,topic", "Question ID , Question,Gold Answer,TOPIC"),
        CLEAN.replace("geo\n", "geo\r\n\r\nid,input,expected,topic\r\n"),
        CLEAN.replace("topic\n", "topic,\n").replace("geo\n", "geo,\n"),
    ],
)
def test_a_csv_file_reads_the_same_however_it_was_saved(read, content):
    assert essence(read("cases.CSV", content)) == CASES


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.yaml"])
def test_a_fence_around_a_file_is_passed_over_and_keeps_its_line(read, name):
    assert read(name, '```json\r\n[{"input": "```a```"}]\r\n```')[0].input == "```a```"
    with pytest.raises(BadInput, match="line 2: the input is empty"):
        read(name, '```\n[{"input": ""}]\n```\n')


def test_a_rarer_header_is_metadata_beside_a_usual_one(read):
    [case] = read("a.csv", "input,gold,ground_truth,Model Output\na,b,c,d\n")
    assert (case.expected, case.output, case.metadata) == ("b", "d", {"ground_truth": "c"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp1252"])
def test_the_first_accent_may_come_after_megabytes(read, encoding):
    text = "input,expected\n" + f"{'a' * 5_000},b\n" * 500 + "café,b\n"
    mark = "\ufeff" * (encoding == "utf-16-be")
    assert read("cases.csv", (mark + text).encode(encoding))[-1].input == "café"


def test_a_guessed_encoding_and_a_skipped_title_are_reported(read, caplog):
    read("cases.csv", ("Title\n" + CLEAN).encode("cp1252"))
    assert "read as windows-1252" in caplog.text
    assert "the header is on line 2" in caplog.text


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.yaml"])
def test_a_plain_ascii_file_is_read_without_a_word(read, caplog, name):
    assert (
        read(name, "input\nWhy?\n" if name == "a.csv" else '{"input": "Why?"}')[0].input == "Why?"
    )
    assert not caplog.records


def test_a_little_chinese_in_much_english_is_still_utf_8(read):
    assert read("a.csv", "input\n兜撂讳鳖\n" + "Where is it now\n" * 200)[0].input == "兜撂讳鳖"


def test_a_known_word_among_the_data_is_not_taken_for_the_header(read):
    cases = read("a.csv", "text,kind\nWhy?,question\nNo.,answer\n", {"input": "text"})
    assert [case.input for case in cases] == ["Why?", "No."]


def test_a_tsv_file_with_no_quoting_keeps_its_quotes(read):
    cases = read("a.tsv", 'input\texpected\n"Hi" she said\t"5\nNext\tx\n')
    assert [(case.input, case.expected) for case in cases] == [
        ('"Hi" she said', '"5'),
        ("Next", "x"),
    ]


def test_inner_quotes_that_were_not_doubled_are_kept(read):
    cases = read(
        "a.csv", 'input,expected\n"Is it "in stock" now, or not?","a,b"\n"Hi" she said,x\n'
    )
    assert [(case.input, case.expected) for case in cases] == [
        ('Is it "in stock" now, or not?', "a,b"),
        ('"Hi" she said', "x"),
    ]


@pytest.mark.parametrize("text", ["007", "1.10", "no", "1e3", "2024-01-02", "12:30", "NA", "True"])
def test_text_stays_text(read, text):
    for case in (
        *read("a.yaml", f"- id: {text}\n  input: {text}\n  expected: {text}\n"),
        *read("a.csv", f"id,input,expected\n{text},{text},{text}\n"),
    ):
        assert (case.key, case.input, case.expected) == (text, text, text)


def test_a_json_number_keeps_its_spelling(read):
    [case] = read("a.jsonl", '{"id": 7, "input": "x", "expected": [1.10, 2], "output": 1e3}')
    assert (case.key, case.expected, case.output) == ("7", ["1.10", "2"], "1e3")


def test_expected_rows_keep_their_types_in_yaml(read):
    [case] = read("a.yml", "cases:\n- input: x\n  expected:\n    rows: [[1, 2.5, null, NO]]\n")
    assert case.expected == {"rows": [[1, 2.5, None, "NO"]]}


def test_yaml_anchors_and_merges_work(read):
    cases = read("a.yaml", "- &base {input: a, database: shop}\n- {<<: *base, input: b}\n")
    assert [(case.input, case.database) for case in cases] == [("a", "shop"), ("b", "shop")]


def test_a_list_in_a_csv_cell_is_text_unless_it_is_marked(read, caplog):
    assert read("a.csv", 'input,expected\nx,"[""a"",""b""]"\n')[0].expected == '["a","b"]'
    assert "json_cells" in caplog.text
    [case] = read("a.csv", 'input,Answer,json_cells\nx,"[""a"",""b""]",Answer\n')
    assert case.expected == ["a", "b"]


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_json_reads_alike_wherever_the_window_ends(read, monkeypatch, chunk):
    monkeypatch.setattr(json_text, "_CHUNK", chunk)
    rows = [{"input": f"é\n{n}", "n": [n * 1.5, None, True]} for n in range(9)]
    for content in (json.dumps(rows, indent=1), json.dumps(rows), "\n".join(map(json.dumps, rows))):
        cases = read("a.json", content)
        assert [{"input": case.input, **case.metadata} for case in cases] == rows


def test_characters_that_no_database_stores_are_replaced(read):
    [case] = read("a.jsonl", r'{"input": "a\u0000b\ud800", "m": {"\u0000": NaN}}')
    assert (case.input, case.metadata) == ("a\ufffdb\ufffd", {"m": {"\ufffd": None}})


def test_a_workbook_reads_as_it_looks(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the questions"])
    sheet = book.create_sheet("Cases")
    for row in (
        [],
        [None, "Quiz"],
        [None, "ID", "Question", "Answer"],
        [None, 7, "=1+1", 1.1],
        [],
        [None, "007", "When?", datetime.date(2024, 1, 2)],
        [None, 3.0, "How much?", 0.07],
    ):
        sheet.append(row)
    sheet["B4"].number_format, sheet["D4"].number_format = "00", "0.00"
    sheet["D7"].number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    assert [row[:3] for row in essence(read("a.xlsx"))] == [
        ("07", "=1+1", "1.10"),
        ("007", "When?", "2024-01-02"),
        ("3", "How much?", "7%"),
    ]


def test_a_long_workbook_loses_no_row_between_pieces(read, tmp_path):
    book, texts = openpyxl.Workbook(), [f"{n} {'x' * 200}" for n in range(1000)]
    for text in ("input", *texts):
        book.active.append([text])
    book.save(tmp_path / "a.xlsx")
    assert [case.input for case in read("a.xlsx")] == texts


def test_a_formulas_saved_result_and_formatted_text_are_read(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["input", "expected"])
    book.active.append([CellRichText("Two ", TextBlock(InlineFont(b=True), "ones")), "=1+1"])
    book.save(tmp_path / "unsaved.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "unsaved.xlsx") as old,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", old.read(name)))
    assert essence(read("a.xlsx")) == [("1", "Two ones", "2", {})]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'<dimension ref="A1:A3" />', b'<dimension ref="A1:A1" />', None),
        (b"</worksheet>", DROP_DOWN + b"</worksheet>", None),
        (b'<row r="3"', b'<row r="99999999999"', "too many rows"),
        (b'r="A3"', b'r="XFD3"', "row 3 has more than 1,000 columns"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_what_a_sheet_says_of_itself_is_not_trusted(read, tmp_path, old, new, cause):
    book = openpyxl.Workbook()
    for text in ("input", "a", "b"):
        book.active.append([text])
    book.save(tmp_path / "plain.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as changed,
    ):
        assert old in plain.read("xl/worksheets/sheet1.xml")
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(old, new))
    if cause:
        with pytest.raises(BadInput, match=cause):
            read("a.xlsx")
    else:
        assert [case.input for case in read("a.xlsx")] == ["a", "b"]


def test_query_is_the_question_where_nothing_else_is(read):
    [case] = read("a.csv", "query,answer\nWho?,Me\n")
    assert (case.input, case.expected) == ("Who?", "Me")


def test_spiders_parse_tree_is_not_the_gold(read):
    [case] = read("a.json", '[{"question": "q", "query": "SELECT 1", "sql": {"from": {}}}]')
    assert case.expected == "SELECT 1"


SPANS = {"text": ["Ann", "Ann", "Ann Lee"], "answer_start": [1, 1, 1]}


@pytest.mark.parametrize(
    ("record", "fields"),
    [
        ({"input": "q", "target": "a"}, ("q", "a", None)),
        ({"input": "q", "target": "fr", "ground_truth": "a"}, ("q", "a", None)),
        ({"instruction": "Add.", "input": "2, 2", "output": "4"}, ("Add.\n\n2, 2", None, "4")),
        ({"instruction": "Add.", "input": ""}, ("Add.", None, None)),
        ({"instruction": "Add.", "response": "4"}, ("Add.", None, "4")),
        ({"question": "q", "answer": "said", "ground_truth": "a"}, ("q", "a", "said")),
        ({"question": "q", "answer": "x", "correct_answer": "a", "output": "o"}, ("q", "a", "o")),
        ({"input": "q", "sql": "SELECT 2", "gold_sql": "SELECT 1"}, ("q", "SELECT 1", "SELECT 2")),
        ({"input": "q", "answer": 1, "gold_sql": "SELECT 1"}, ("q", "SELECT 1", None)),
        ({"question": "q", "answers": SPANS}, ("q", ["Ann", "Ann Lee"], None)),
        ({"question": "q", "answers": str(SPANS)}, ("q", ["Ann", "Ann Lee"], None)),
        ({"question": "q", "answers": {"text": [], "answer_start": []}}, ("q", None, None)),
        ({"question": "q", "answer": {"aliases": ["b"], "value": "a"}}, ("q", ["a", "b"], None)),
        ({"input": "q", "expected": {"text": "a"}}, ("q", '{"text": "a"}', None)),
    ],
)
def test_the_columns_of_well_known_data_sets(read, record, fields):
    [case] = read("a.jsonl", json.dumps(record))
    assert (case.input, case.expected, case.output) == fields


def test_squads_and_triviaqas_own_files(read):
    asked = {"id": "k", "question": "Who?", "answers": [{"text": "Ann", "answer_start": 0}]}
    article = {"title": "T", "paragraphs": [{"context": "Ann did.", "qas": [asked]}]}
    [case] = read("a.json", json.dumps({"version": "1.1", "data": [article]}))
    assert (case.key, case.expected, case.context) == ("k", ["Ann"], "Ann did.")
    asked = {"Question": "Who?", "Answer": {"Value": "Ann", "Aliases": ["Annie", "Ann"]}}
    [case] = read("a.json", json.dumps({"Data": [asked], "Domain": "Web"}))
    assert case.expected == ["Ann", "Annie"]


def test_a_mapping_overrides_the_usual_names(read):
    content = "prompt,Text,gold,answer\np,t,g,a\n"
    [case] = read("a.csv", content, {"input": "text", "output": "answer"})
    assert (case.input, case.expected, case.output) == ("t", "g", "a")
    assert case.metadata == {"prompt": "p"}


LAUGHS = "- a0: &a0 [xxxxxxxx]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
REFUSALS = [
    ("a.yaml", "cases:\n- input: a\n- input: ''\n", r"line 1 \(record 2\): the input is empty"),
    ("a.csv", 'input,expected\n"a,b\n"c",d\n', "line 2: text follows a closing double quote"),
    ("a.csv", "id,input\nk1,a\nk2,b\nk2,c\n", "a.csv: the id 'k2' appears twice, on lines 3 and 4"),
    ("a.csv", 'input,expected\n"a\nb",c\nd,e,f\n', "a.csv, line 4: this row has 3 cells"),
    ("a.csv", "input,expected\na\n", "line 2: this row has 1 cell"),
    ("a.csv", 'input,expected\na,b\n"c,d\n', "line 3: a double quote .* never closed"),
    ("a.csv", "input,Input\na,b\n", "line 1: the column 'input' appears twice"),
    ("a.csv", "text,expected\na,b\n", "no input column among text, expected"),
    ("a.csv", "input,gold,answer\na,b,c\n", "both 'gold' and 'answer'"),
    ("a.csv", "id,input\n1,a\nTotal,\n", "line 3: the input is empty"),
    ("a.csv", "input,expected\n", "there are no rows"),
    ("a.csv", "", "the file is empty"),
    ("a.csv", "input\n" + "x" * (limits.CELL_CHARACTERS + 1), "line 2: a cell is longer than"),
    ("a.csv", "input,db_id\na,../home/evalsite\n", "line 2: .* not a path or a URL"),
    ("a.jsonl", '{"input": "a"}\n\n{"input": "b\n', "line 3: not valid JSON"),
    ("a.jsonl", '{"input": "a"}\n"b"\n', "line 2: expected a record"),
    ("a.json", '[{"input": "a"},\n{"input": "b"}', "line 2: the file ends before its list"),
    ("a.json", '{"input": "a", "input": "b"}', "the key 'input' appears twice"),
    ("a.json", '{"input": "a", "m": ' + "[" * 60 + "]" * 60 + "}", "nested more than 50"),
    ("a.json", "[" * 100_000, "nested more than 50"),
    ("a.yaml", "[" * 100_000, "nested more than 50"),
    ("a.yaml", "- input: a\n- input: b: c\n", "line 2: not valid YAML"),
    ("a.yaml", LAUGHS, "aliases expand to too much"),
    ("a.xlsx", "input\na\n", "not a .xlsx file"),
    ("a.parquet", "input\na\n", "not a Parquet file"),
    ("a.xls", "x", "must end in one of .csv"),
    ("gone.csv", None, "gone.csv does not exist"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_a_refusal_names_the_file_the_line_and_the_cause(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content)


def test_an_archive_that_expands_too_far_is_refused_unopened(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_TABLE_BYTES", limits.MEGABYTE)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2 * limits.MEGABYTE)
    with pytest.raises(BadInput, match="expands to more than 1 MB"):
        read("a.xlsx")


@pytest.mark.parametrize(
    ("name", "size", "field", "first"),
    [
        ("spider/dev.json", 972, "database", "concert_singer"),
        ("bird/mini_dev_sqlite.json", 500, "key", "1471"),
        ("calcite/pairs.jsonl", 232, "key", "calcite-1"),
        ("defog/questions_gen_postgres.csv", 210, "metadata", {"query_category": "group_by"}),
        ("sql-pairs/pairs.jsonl", 34, "metadata", {"equivalent": True}),
        ("nq301/cases.jsonl", 289, "expected", ["Bobby Scott", "Bob Russell"]),
        ("simpleqa/simple_qa_test_set.csv", 4326, "expected", "Michio Sugeno"),
        ("formats/patronus-style.jsonl", 20, "expected", "David Seville"),
        ("formats/openai-evals/logic.samples.jsonl", 10, "output", None),
        ("formats/openai-evals/test_fuzzy_match.samples.jsonl", 3, "key", "1"),
    ],
)
def test_public_suites_read_as_they_are(shared_data, name, size, field, first):
    cases = list(read_cases(open_cases(shared_data / name)))
    assert (len(cases), getattr(cases[0], field)) == (size, first)
    assert all(case.input and case.expected for case in cases)
    if "simpleqa" in name:
        assert all("topic" in case.metadata for case in cases)
    if "openai" in name:
        assert all(case.input.endswith(case.messages[-1]["content"]) for case in cases)


def test_a_merged_cell_counts_in_each_of_its_rows(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["input", "expected", "context"], ["a", "yes", "P"], ["b"], ["c", "no"], ["d"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.active.merge_cells("C2:C4")
    book.save(tmp_path / "c.xlsx")
    found = [(case.expected, case.context) for case in read("c.xlsx")]
    assert found == [("yes", "P"), ("yes", "P"), ("no", "P"), (None, "")]
    book.active.merge_cells("A3:A4")
    book.save(tmp_path / "c.xlsx")
    with pytest.raises(BadInput, match="row 4: its input is merged"):
        read("c.xlsx")


def test_a_formula_that_was_never_calculated_is_not_zero(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "c.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([["input", "expected"], ["a", "=SUM(A1:A3)"], ["=1+1", 0]]):
            sheet.write_row(place, 0, row)
    assert [case.expected for case in read("c.xlsx")] == ["=SUM(A1:A3)", "0"]


def test_single_precision_gains_no_digits(read, tmp_path):
    table = pyarrow.table({"input": ["a", "b"], "expected": pyarrow.array([0.1, None], "float32")})
    pyarrow.parquet.write_table(table, tmp_path / "c.parquet")
    assert [case.expected for case in read("c.parquet")] == ["0.1", None]
    frame = table.to_pandas()
    for given in (table, frame, frame.astype({"expected": "Float32"})):
        assert [case.expected for case in read_cases(table_of(given, "c"))] == ["0.1", None]


def test_a_list_beside_the_cases_is_not_taken_for_them(read):
    shots = {"examples": [{"input": "shot"}]}
    with pytest.raises(BadInput, match="both 'examples' and 'questions'"):
        read("c.json", json.dumps(shots | {"questions": [{"input": "real"}]}))
    for record, mapping in (
        ({"cases": [{"input": "real"}]}, None),
        ({"messages": [{"role": "user", "content": "real"}]}, None),
        ({"inputs": {"question": "real"}}, None),
        ({"sent": {"text": "real"}}, {"input": "sent.text"}),
    ):
        cases = read("c.jsonl", f"{json.dumps(shots | record)}\n" * 2, mapping)
        assert [case.input for case in cases] == ["real", "real"]


@pytest.mark.parametrize("size", range(1, 9))
def test_a_number_is_whole_wherever_the_buffer_ends(read, monkeypatch, size):
    monkeypatch.setattr(json_text, "_CHUNK", size)
    assert [case.input for case in read("c.json", "[12.5e+3, 678]")] == ["12.5e+3", "678"]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ({"answer": ["Paris", "Lutetia"]}, ["Paris", "Lutetia"]),
        ({"answer": "Point(x=1)"}, "Point(x=1)"),
        ({"answer": "", "source": "wiki"}, None),
        ({"answer": None, "source": "wiki"}, None),
    ],
)
def test_an_examples_reference_is_its_answer_field(read, outputs, expected):
    [case] = read("c.jsonl", json.dumps({"inputs": {"question": "Q"}, "outputs": outputs}))
    assert case.expected == expected


def test_a_blank_question_is_not_replaced_by_the_field_beside_it(read):
    cases = read("c.csv", "input_question,input_lang,output_answer\nQ,en,a\n,en,b\n")
    assert [case.input for case in cases] == ["Q"]


def test_a_case_with_a_timestamp_and_a_release_is_no_trace(read):
    [case] = read("c.csv", "id,input,expected,output,timestamp,release,tags\n1,Q,a,P(x=1),2,r,t\n")
    assert "trace_id" not in case.metadata
