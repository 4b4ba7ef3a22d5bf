import json
from functools import partial

import pytest

from judges.core.errors import BadInput
from runs.suites.outputs import read_outputs
from runs.suites.store import import_suite, store_cases

pytestmark = pytest.mark.django_db

BIRD = "\t----- bird -----\t"


def batch_line(key, text, finish="stop"):
    body = {"choices": [{"message": {"content": text}, "finish_reason": finish}]}
    return {"id": f"batch_{text}", "custom_id": key, "response": {"status_code": 200, "body": body}}


@pytest.fixture
def read_for(write):
    def read(cases, name, content):
        version = store_cases("own", cases)
        outputs = read_outputs(write(name, content), version)
        return [(found := outputs.get(case.pk)) and found.text for case in version.ordered_cases()]

    return read


@pytest.fixture
def read(read_for):
    cases = [{"id": key, "input": f"Q{key}", "db_id": "shop"} for key in ("2", "1", "x")]
    return partial(read_for, cases)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.txt", "a\nb\nc"),
        ("o.sql", "a\tshop\r\nb\r\nc\r\n\r\n".encode("utf-16")),
        ("o.csv", "Model A\n\nID;Prediction\nx;c\n1;b\n 2;a\n"),
        ("o.csv", "question,output\nQ2,a\nQ1,b\nQx,c\n"),
        (
            "o.jsonl",
            [{"id": 1, "answer": "b"}, {"id": 2, "answer": "a"}, {"id": "x", "answer": "c"}],
        ),
        ("o.json", json.dumps({"2": f"c{BIRD}shop", "0": f"a{BIRD}shop", "1": "b"})),
        ("o.json", json.dumps({"x": "c", "1": "b", "2": "a"})),
        ("o.json", '["a", "b", "c"]'),
        ("o.jsonl", '"a"\n"b"\n"c"\n'),
        ("o.txt", "```\na\nb\nc\n```\n"),
        ("o.csv", "case_id,output\nx,c\n1,b\n2,a\n"),
        ("o.csv", "Row ID,output\nx,c\n1.0,b\n2.0,a\n"),
        ("o.csv", "caseId,model,output\nx,m,c\n1,m,b\n2,m,a\n"),
        ("o.csv", ",Unnamed: 0,output\n0,x,c\n1,1,b\n2,2,a\n"),
        ("o.csv", "row,score,run_id,output\n0,1,1,a\n1,2,1,b\n2,2,1,c\n"),
        ("o.csv", "trace_id,output\nt9,a\nt8,b\nt7,c\n"),
        ("o.csv", "question,answer,ground_truth\nQ2,a,A\nQ1,b,B\nQx,c,C\n"),
        ("o.jsonl", [batch_line("x", "c"), batch_line("1", "b"), batch_line("2", "a")]),
    ],
)
def test_each_output_finds_its_case(read, name, content):
    assert read(name, content) == ["a", "b", "c"]


def test_a_blank_line_is_an_empty_output_in_its_place(read):
    assert read("o.txt", "a\n\nc\u2028d\x0ce\n") == ["a", "", "c\u2028d\x0ce"]


def test_queries_over_several_lines_end_at_their_semicolons(read):
    script = "-- One; of three\nSELECT ';'\nFROM t;\n\n;\nSELECT a\n  FROM u; -- done\n"
    assert read("o.sql", script) == ["SELECT ';'\nFROM t;", "", "SELECT a\n  FROM u;"]
    lines = ["SELECT 1; SELECT 2", "I cannot.", "SELECT 3;"]
    assert read("o.sql", "\n".join(lines)) == lines


def test_a_batch_reply_that_was_cut_short_is_no_output(read, caplog):
    lines = [
        batch_line(2, "a"),
        batch_line(1, "b", "length"),
        batch_line("x", "", "content_filter"),
    ]
    assert read("o.jsonl", lines) == ["a", None, None]
    assert "cut short" in caplog.text


def test_a_table_may_leave_cases_out(read, caplog):
    assert read("o.jsonl", [{"id": "x", "output": ""}, {"id": 1, "output": None}]) == [
        None,
        None,
        "",
    ]
    assert "no output for 2 of the suite's 3 cases" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("o.txt", "a\nc\n", "o.txt: it has 2 lines but the suite has 3"),
        ("o.txt", "a\nc\n\n", "Blank lines at the end are not counted"),
        ("o.txt", "a\n\nb\nc\n", "Line 2 is blank"),
        ("o.csv", "output\na\n\nc\n", "it has 2 rows and no id column"),
        ("o.csv", "input,output\nQ1,b\nQ2,a\nQx,c\n", "line 2: this row's question is not"),
        ("o.csv", "id,output\n1,a\n3,b\n", "line 3: the suite has no case with the id '3'"),
        ("o.csv", "id,output\n1,a\n1,b\n", "'1' appears twice, on lines 2 and 3"),
        ("o.csv", "id,question,answer\n1,Q1,a\n2,Q2,b\n", "no output column among"),
        ("o.csv", "id,response,prediction\n1,a,b\n", "both 'prediction' and 'response'"),
        ("o.sql", "SELECT a\nFROM t;\nSELECT 2;\n", "it has 2 queries"),
        ("o.csv", "row_id,output\nx,c\n2,a\nq,b\n", "no case with the id 'q'"),
        ("o.csv", "name,output\nx,c\n2,a\nx,b\n", "'x' appears twice"),
        ("o.csv", "name,uuid,output\nx,2,c\n2,1,a\n1,x,b\n", "'name' and 'uuid' name different"),
        ("o.csv", "custom_id,output\nr1,a\nr2,b\nr3,c\n", "no case with the id 'r1'"),
        ("o.jsonl", [{"output": "a"}, {"id": "x", "output": "b"}], "line 2: this row has an id"),
        ("o.json", '{"1": "a", "2": "b"}', "could be ids or positions"),
        ("o.json", '{"0": "a", "3": "b"}', "no case with the id '0'"),
        ("o.json", json.dumps({"3": f"a{BIRD}shop"}), "the key '3' is not among"),
        ("o.json", json.dumps({"0": f"a{BIRD}zoo"}), "is for the database zoo"),
    ],
)
def test_outputs_that_could_be_shifted_are_refused(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("suite", "folder", "files"),
    [
        ("spider/dev.json", "spider/predictions", 3),
        ("bird/mini_dev_sqlite.json", "bird/predictions", 3),
        ("nq301/cases.jsonl", "nq301/outputs", 4),
    ],
)
def test_public_predictions_read_as_they_are(shared_data, suite, folder, files):
    version = import_suite(shared_data / suite)
    read = [read_outputs(path, version) for path in (shared_data / folder).iterdir()]
    assert [len(outputs) for outputs in read] == [version.size] * files
    assert not any(BIRD in output.text for outputs in read for output in outputs.values())


def chat(question, *replies):
    replied = ({"role": "assistant", "content": text} for text in replies)
    return [{"role": "user", "content": question}, *replied]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("o.jsonl", lambda k: {"query": f"Do\n\n{k}?", "output": k}),
        ("o.jsonl", lambda k: {"Question Text": f"Do {k}?", "output": k}),
        ("o.jsonl", lambda k: {"instruction": f"Do {k}?", "output": k}),
        ("o.jsonl", lambda k: {"instruction": "Do", "input": f"{k}?", "output": k}),
        ("o.jsonl", lambda k: {"input": chat(f"Do {k}?"), "output": k}),
        ("o.jsonl", lambda k: {"db_id": f"db_{k}", "output": k}),
        ("o.jsonl", lambda k: {"database": f"db_{k}", "output": k}),
        ("o.txt", lambda k: f"{k}\tdb_{k}"),
    ],
)
def test_any_cell_that_shows_another_order_is_heeded(read_for, name, row):
    def read(order):
        cases = [{"input": f"Do {k}?", "db_id": f"db_{k}"} for k in "abc"]
        rows = list(map(row, order))
        return read_for(cases, name, "\n".join(rows) if name == "o.txt" else rows)

    assert read("abc") == ["a", "b", "c"]
    with pytest.raises(BadInput, match=r"(case|output) 2"):
        read("acb")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("o.csv", "id,answer,completion\n1,gold,a\n", "both 'answer' and 'completion'"),
        ("o.csv", "id,query,sql\n1,SELECT 1,SELECT 2\n", "both 'sql' and 'query'"),
        ("o.csv", "id,query,reply\n1,Q1,a\n", "no output column among"),
        ("o.csv", "id,case_id,output\n1,2,a\n2,1,b\n", "'id' and 'case_id' name different"),
        ("o.jsonl", [{"output": "a"}, {"case_id": "x", "output": "b"}], "this row has an id"),
    ],
)
def test_a_column_that_is_in_doubt_is_refused(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content)


def test_a_column_of_the_golds_is_not_taken_for_the_outputs_beside_it(read_for):
    cases = [{"input": "One?", "expected": "a"}, {"input": "Two?", "expected": "b"}]
    with pytest.raises(BadInput, match=r"'answer' holds the suite's own golds.*'pred'"):
        read_for(cases, "o.csv", "id,answer,pred\n1,a,x\n2,b,b\n")
    assert read_for(cases, "o.csv", "id,answer,why\n1,a,x\n2,c,y\n") == ["a", "c"]
    assert read_for(cases, "o.csv", "id,answer,model\n1,a,m\n2,b,m\n") == ["a", "b"]
    assert read_for(cases, "o.csv", "id,output,why\n1,a,x\n2,b,y\n") == ["a", "b"]


def test_a_record_with_a_list_of_rows_is_one_output(read):
    lines = [{"id": k, "output_sql": "SELECT 1", "rows": [{"id": "x", "answer": k}]} for k in "12"]
    assert read("o.jsonl", lines) == ["SELECT 1", "SELECT 1", None]


def test_cases_that_differ_only_in_context_need_ids(read_for, caplog):
    cases = [{"input": "Sum up", "context": "a"}, {"input": "Sum up", "context": "b"}]
    cases.append({"input": "Why?"})
    lines = [
        {"messages": chat(case["input"], text)} for case, text in zip(cases, "abc", strict=True)
    ]
    assert read_for(cases, "o.jsonl", lines) == ["a", "b", "c"]
    assert read_for(cases, "o.jsonl", lines[::-1]) == [None, None, "c"]
    assert "need ids" in caplog.text
    with pytest.raises(BadInput, match="need ids"):
        read_for(cases, "o.jsonl", lines[1:2])
    keyed = [line | {"case_id": n, "trace_id": f"t{n}"} for n, line in enumerate(lines, 1)]
    assert read_for(cases, "o.jsonl", keyed[::-1]) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("header", "cell"), [("gold_sql", "SELECT '{}'"), ("prompt", "Write SQL. Q: what is {}")]
)
def test_golds_and_whole_prompts_bear_out_the_order(read_for, header, cell):
    def read(order):
        cases = [{"input": f"What is {k}?", "expected": f"SELECT '{k}'"} for k in "abc"]
        return read_for(cases, "o.jsonl", [{header: cell.format(k), "output": k} for k in order])

    assert read("abc") == ["a", "b", "c"]
    with pytest.raises(BadInput, match="case 2"):
        read("acb")


def test_golds_that_look_like_ids_are_no_key(read_for):
    cases = [{"input": f"Q{n}", "expected": gold} for n, gold in enumerate("312")]
    assert read_for(cases, "o.csv", "gold,output\n3,a\n1,b\n2,c\n") == ["a", "b", "c"]
