"""Whatever pandas writes or holds is the same table, as cases and as outputs."""

import gzip
import io
import json

import pandas as pd
import pyarrow
import pytest

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.cases import open_cases, read_cases
from runs.suites.outputs import read_outputs
from runs.suites.readers import table_of
from runs.suites.store import import_suite, store_cases
from tests.support.frames import FORMS, in_form

FRAME = pd.DataFrame({"input": ["2+2?", "Why?", "3+4?"], "expected": [4, None, 7], "topic": "sums"})
CASES = [("2+2?", "4"), ("Why?", None), ("3+4?", "7")]


def cases_of(given, mapping=None):
    is_file = hasattr(given, "suffix")
    return list(
        read_cases(open_cases(given, mapping) if is_file else table_of(given, "x"), mapping)
    )


def outputs_of(given, version):
    outputs = read_outputs(given, version)
    return [(found := outputs.get(case.pk)) and found.text for case in version.ordered_cases()]


def suite(*ids, **columns):
    return store_cases("s", {"id": list(ids), "input": [f"Q{key}" for key in ids], **columns})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        (FRAME, ["1", "2", "3"]),
        (FRAME.assign(id=["c", "a", "b"]), ["c", "a", "b"]),
        (FRAME.set_axis(pd.Index([5, 6, 7], name="id")), ["5", "6", "7"]),
        (FRAME.set_axis(["c", "a", "b"]), ["c", "a", "b"]),
    ],
    ids=["plain", "id-column", "named-index", "index"],
)
def test_a_frame_gives_the_same_cases_in_every_form(tmp_path, form, frame, ids):
    cases = cases_of(in_form(frame, form, tmp_path))
    assert [(case.input, case.expected) for case in cases] == CASES
    assert all(case.metadata == {"topic": "sums"} for case in cases)
    has_ids = FORMS[form].keeps_index or "id" in frame
    assert [case.key for case in cases] == (ids if has_ids else ["1", "2", "3"])


def test_rows_with_no_headers_have_numbered_columns(write):
    path = write("a.json", FRAME.to_json(orient="values"))
    with pytest.raises(BadInput, match="no input column among 0, 1, 2"):
        cases_of(path)
    cases = cases_of(path, {"input": "0", "expected": "1"})
    assert [(case.input, case.expected) for case in cases] == CASES


def test_other_tables_in_python():
    arrow = pyarrow.Table.from_pandas(FRAME)
    gaps = FRAME.convert_dtypes().astype(object)
    series = {"input": FRAME["input"], "expected": FRAME["expected"][::-1]}
    records = (dict(row) for _, row in gaps.iterrows())
    for given in (arrow, gaps, series, records, {name: FRAME[name].to_numpy() for name in FRAME}):
        assert [(case.input, case.expected) for case in cases_of(given)] == CASES
    for questions in (FRAME["input"], list(FRAME["input"])):
        assert [case.input for case in cases_of(questions)] == ["2+2?", "Why?", "3+4?"]
    assert [case.key for case in cases_of(pd.concat([FRAME[:1], FRAME[:1]]))] == ["1", "2"]


@pytest.mark.parametrize(
    "record",
    [
        {"input": "Who?", "expected": ["a", "b"]},
        {"input": [{"role": "user", "content": "Who?"}], "expected": ["a"]},
        {"input": {"question": "Who?"}, "expected": {"rows": [[1]]}},
    ],
)
def test_one_record_with_lists_in_it_is_one_case(write, record):
    for given in (record, write("a.json", json.dumps(record))):
        [case] = cases_of(given)
        assert case.expected == record["expected"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"input": ["a", "b"], "expected": ["x"]}, "input has 2, expected has 1"),
        ({"input": ["a", "b"], "expected": "x"}, "input is a list but expected is not"),
        (pd.DataFrame([["a", "b"]], columns=["input", "input"]), "'input' appears twice"),
        ({"a", "b"}, "not set"),
    ],
)
def test_an_unclear_table_is_refused(given, message):
    with pytest.raises(BadInput, match=message):
        cases_of(given)


@pytest.mark.parametrize("column", [["4.0", "7.0"], ["4.0", "", "7.5"], ["4.0", "", "7"]])
def test_a_point_stays_unless_the_column_is_whole_numbers_with_a_gap(write, column):
    path = write("a.csv", "input,expected\n" + "".join(f"q,{cell}\n" for cell in column))
    assert [case.expected or "" for case in cases_of(path)] == column


@pytest.mark.django_db
@pytest.mark.parametrize("form", ["index.csv", "columns.json", "index.parquet", "frame"])
@pytest.mark.parametrize(("gold", "output"), [(None, 2.5), (2.5, None), (None, None), (None, 5.0)])
def test_a_gap_never_sets_an_output_apart_from_the_same_gold(tmp_path, form, gold, output):
    frame = pd.DataFrame(
        {"input": list("abc"), "expected": [3.0, gold, 2.0], "output": [3.0, output, 1.0]}
    )
    cases = cases_of(given := in_form(frame, form, tmp_path))
    assert cases[0].expected == ("3" if gold is None else "3.0")
    version = store_cases("s", frame.drop(columns="output"))
    for outputs in ([case.output for case in cases], outputs_of(given, version)):
        assert (outputs[0], float(outputs[2])) == (cases[0].expected, 1)


@pytest.mark.django_db
def test_an_output_keeps_its_spelling_where_no_gap_explains_it(write):
    lines, table = write("o.txt", "3.0\n2.0\n"), write("o.csv", "id,output\nx,3\ny,\n")
    assert outputs_of(lines, suite("x", "y", expected=[3.0, None])) == ["3", "2.0"]
    assert outputs_of(lines, suite("x", "y", expected=[3, 2])) == ["3.0", "2.0"]
    assert outputs_of(table, suite("x", "y", expected=[3.0, 2.5])) == ["3", ""]


@pytest.mark.parametrize("form", ["index.csv", "index.xlsx", "index.parquet", "frame"])
def test_a_date_has_no_time(tmp_path, form):
    for written in ("2024-01-31", "2024-01-31 09:30:00"):
        frame = pd.DataFrame({"input": ["When?"], "expected": pd.to_datetime([written])})
        assert cases_of(in_form(frame, form, tmp_path))[0].expected == written


@pytest.mark.parametrize(
    "answers",
    [
        {"text": ["Denver", "Broncos"], "answer_start": [0, 1]},
        [{"text": "Denver", "answer_start": 0}, {"text": "Broncos", "answer_start": 1}],
    ],
)
def test_lists_are_read_as_numpy_prints_them(write, answers):
    passages = ["it's \"so\" 'a' 'b'", "array([1], dtype=object) " * 5, "", "] ["]
    calls = [{"name": name, "arguments": {"of": ["a", "b"]}} for name in "fg"]
    row = {
        "input": "?",
        "answers": answers,
        "output": "a",
        "contexts": passages,
        "tool_calls": calls,
    }
    frame = pd.read_parquet(io.BytesIO(pd.DataFrame([row]).to_parquet()))
    [case] = cases_of(write("a.csv", frame.to_csv()))
    assert case.expected == ["Denver", "Broncos"]
    assert case.output_details == {"contexts": passages, "tool_calls": calls}


def test_row_numbers_from_earlier_saves_are_no_metadata(write):
    frame = FRAME
    for _ in range(3):
        frame = pd.read_csv(path := write("a.csv", frame.to_csv()))
        assert cases_of(path)[0].metadata == cases_of(frame)[0].metadata == {"topic": "sums"}


@pytest.mark.django_db
def test_numbers_under_any_header_that_could_be_ids_are_never_passed_over():
    plain, numbered = suite(1, 2, 3), suite("x", "y", "z", question_number=[1, 2, 3])
    for version in (plain, numbered):
        frame = pd.DataFrame({"question_number": [1, 2, 3], "output": list("abc")})
        assert outputs_of(frame, version) == ["a", "b", "c"]
        with pytest.raises(BadInput, match="under 'question_number' could be the cases' ids"):
            read_outputs(frame.assign(question_number=[3, 1, 2]), version)


@pytest.mark.django_db
@pytest.mark.parametrize("form", FORMS)
def test_outputs_find_their_cases_in_every_form(tmp_path, form):
    version = suite("x", "y", "z")
    shuffled = pd.DataFrame({"id": ["z", "x", "y"], "output": ["c", "a", "b"]})
    frames = [shuffled, pd.DataFrame({"output": ["a", "b", "c"]})]
    frames += [shuffled.rename(columns={"id": "uuid"})]
    if FORMS[form].keeps_index:
        frames += [shuffled.set_index("id").rename_axis(name) for name in (None, "case")]
    for frame in frames:
        assert outputs_of(in_form(frame, form, tmp_path), version) == ["a", "b", "c"]


@pytest.mark.django_db
def test_a_series_is_matched_by_its_index(write):
    version = suite("x", "y", "z")
    for series in (pd.Series(["c", "a", "b"], ["z", "x", "y"]), pd.Series(["a", "b", "c"])):
        files = [write(f"{n}.json", series.to_json(orient=n)) for n in ("index", "split", "table")]
        for given in (series, write("o.csv", series.to_csv()), *files):
            assert outputs_of(given, version) == ["a", "b", "c"]
    with pytest.raises(BadInput, match="it has 2 rows and no id column"):
        read_outputs(pd.Series(["a", "c"]), version)


@pytest.mark.django_db
def test_a_shuffled_frame_and_its_own_column_stay_together():
    frame = pd.DataFrame({"input": list("ABC"), "answer_of_model": list("abc")}).iloc[[2, 0, 1]]
    assert outputs_of(frame["answer_of_model"], store_cases("s", frame)) == ["c", "a", "b"]
    with pytest.raises(BadInput, match=r"nor positions in order.*sort_index\(\)"):
        read_outputs(frame["answer_of_model"], store_cases("t", frame.to_dict("records")))


@pytest.mark.django_db
def test_keys_that_are_both_ids_and_positions_are_never_taken_for_positions(write):
    version, outputs = suite(2, 0, 1), {"0": "zero", "1": "one", "2": "two"}
    assert outputs_of(outputs, version) == ["two", "zero", "one"]
    for given in (write("o.json", json.dumps(outputs)), pd.Series(list(outputs.values()))):
        with pytest.raises(BadInput, match="could be ids or positions"):
            read_outputs(given, version)
    with pytest.raises(BadInput, match="could be ids or positions"):
        read_outputs(pd.Series(["a", "b", "c"])[1:], suite(1, 2, 3))


@pytest.mark.django_db
def test_a_key_is_looked_up_in_the_suites_column_of_that_name():
    version = suite(1, 2, 3, case_id=[3, 1, 2], request_id=["r", "s", "t"])
    by_case = [{"case_id": key, "output": text} for key, text in [(1, "b"), (2, "c"), (3, "a")]]
    assert outputs_of(by_case, version) == ["a", "b", "c"]
    by_request = {"request_id": ["t", "s", "r"], "output": ["c", "b", "a"]}
    assert outputs_of(by_request, version) == ["a", "b", "c"]
    with pytest.raises(BadInput, match="no case whose case_id is '9'"):
        read_outputs([{"case_id": 9, "output": "a"}], version)


@pytest.mark.django_db
def test_a_scripts_list_holds_outputs_or_records():
    version = suite("x", "y")
    assert outputs_of(["a", None], version) == ["a", None]
    assert outputs_of([{"n": 1}, [2]], version) == ['{"n": 1}', "[2]"]
    assert outputs_of([{"id": "y", "output": "b"}, {"id": "x", "output": "a"}], version) == [
        "a",
        "b",
    ]
    assert outputs_of({"y": {"n": 1}}, version) == [None, '{"n": 1}']


@pytest.mark.django_db
def test_gzip_is_unpacked_up_to_the_limit(write, monkeypatch):
    packed = gzip.compress(b"input\n" + b"Why?\n" * 1_000)
    version = import_suite(write("quiz.csv.gz", packed))
    assert (version.head.name, version.size) == ("quiz", 1_000)
    with pytest.raises(BadInput, match="damaged or incomplete"):
        import_suite(write("cut.csv.gz", packed[:-9]))
    monkeypatch.setattr(limits, "TABLE_BYTES", 5_000)
    with pytest.raises(BadInput, match="unpacks to more than"):
        import_suite(write("quiz.csv.gz", packed))
