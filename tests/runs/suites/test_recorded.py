"""Recorded results from folders, archives, cells and data frames, to their verdicts."""

import json
import shutil

import pandas
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from judges.core.errors import BadInput
from judges.core.expected import results
from judges.core.output import Output
from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.reports.formats import export
from runs.review.corrections import set_gold
from runs.suites.models import Suite
from runs.suites.outputs import read_outputs
from runs.suites.readers.flat import flatten
from runs.suites.readers.input_file import collected_notes
from runs.suites.store import find_or_import_suite
from tests.support.recorded import VERDICTS, write_benchmark, write_files

pytestmark = pytest.mark.django_db


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_benchmark(tmp_path)
    return tmp_path


def expected_of(version):
    return dict(version.cases.values_list("key", "expected"))


@pytest.mark.one_setup
def test_spiders_layout_is_scored_without_its_files(home, worker, editor, client_of):
    with collected_notes() as notes:
        [run] = launch(RunRequest("cases.jsonl", [OutputSource("mine")], expected_rows="gold"))
    shutil.rmtree("gold"), shutil.rmtree("mine")
    worker.drain()
    found = {record["id"]: record for record in export.records([run])}
    assert {key: record["verdict"] for key, record in found.items()} == VERDICTS
    assert [cause["kind"] for cause in found["sf4"]["causes"]] == ["value"]
    assert found["sf5"]["basis"] == "proven"
    assert found["sf1"]["output_rows"]["rows"] == [["2"]]
    assert any("stray.csv" in note for note in notes)
    assert any("1 of the suite's 6 cases: sf6" in note for note in notes)
    page = client_of(editor).get(run.results.get(key="sf1").get_absolute_url()).text
    assert "Or these rows" in page
    assert "Recorded rows" in page
    wrong = run.results.get(key="sf4")
    corrected = expected_of(set_gold(wrong, [wrong.answer.text], editor))["sf4"]
    assert [each["rows"] for each in results(corrected)] == [[]]


def test_a_folder_an_archive_and_an_export_give_one_version(home):
    version = find_or_import_suite("cases.jsonl", expected_rows="gold")
    archive = shutil.make_archive("gold", "zip", ".", "gold")
    assert find_or_import_suite("cases.jsonl", expected_rows=archive) == version
    assert find_or_import_suite(version.head.name, expected_rows="gold") == version
    records = [{"id": k, "input": "?", "expected": e} for k, e in expected_of(version).items()]
    assert expected_of(find_or_import_suite(records, name="copy")) == expected_of(version)
    (home / "gold/exec_result/sf3.csv").write_text("n\n9\n")
    assert find_or_import_suite("cases.jsonl", expected_rows="gold").number == 2


def test_a_large_result_comes_back_from_a_csv_export(home):
    rows = [[f"{n} " + "x" * 30_000] for n in range(80)]
    version = find_or_import_suite([{"input": "?", "expected_rows": rows}], name="large")
    record = flatten({"input": "?", "expected": expected_of(version)["1"]})
    pandas.DataFrame([record]).to_csv("copy.csv", index=False)
    assert expected_of(find_or_import_suite("copy.csv", name="copy")) == expected_of(version)


def test_files_that_are_ambiguous_or_for_no_case_are_refused(home):
    write_files(home, {"gold/exec_result/sf3.tsv": "n\n1\n", "other/x.csv": "n\n1\n"})
    with pytest.raises(BadInput, match=r"both exec_result/sf3.csv and exec_result/sf3.tsv"):
        find_or_import_suite("cases.jsonl", expected_rows="gold")
    with pytest.raises(BadInput, match=r"none of its files is named after a case. It has x.csv"):
        find_or_import_suite("cases.jsonl", expected_rows="other")


@pytest.mark.parametrize("column", ["expected", "expected_rows"])
def test_a_cell_names_a_file_only_locally_and_in_its_folder(home, editor, column):
    def suite(path):
        write_files(home, {"in/s.csv": f"id,input,{column}\nq,?,{path}\n", "in/r/q.csv": "n\n1\n"})
        return "in/s.csv"

    version = find_or_import_suite(suite("r/q.csv"))
    assert version.is_sql
    assert results(expected_of(version)["q"])[0]["rows"] == [["1"]]
    write_files(home, {"in/out.csv": "id,output_rows\nq,r/q.csv\n"})
    [output] = read_outputs("in/out.csv", version).values()
    assert output.output_rows["rows"] == [["1"]]
    with pytest.raises(BadInput, match="only a local command"):
        read_outputs("in/out.csv", version, uploaded=True)
    upload = SimpleUploadedFile("s.csv", (home / "in/s.csv").read_bytes())
    with pytest.raises(BadInput, match="only a local command"):
        find_or_import_suite(upload, author=editor, dialect="duckdb")
    with pytest.raises(BadInput, match="only a local command"):
        find_or_import_suite(
            [{"input": "?", column: "in/r/q.csv"}], author=editor, dialect="duckdb"
        )
    for path, cause in (("../mine/sf1.csv", "outside the folder"), ("r/z.csv", "does not exist")):
        with pytest.raises(BadInput, match=f"line 2: .*{cause}"):
            find_or_import_suite(suite(path), dialect="duckdb")


def test_a_count_under_those_names_stays_metadata():
    case = {"input": "?", "expected": "a.csv", "output": "b", "expected_rows": 3, "output_rows": 2}
    version = find_or_import_suite([case])
    assert not version.is_sql
    assert version.cases.get().metadata == {"expected_rows": 3, "output_rows": 2}


def test_data_frames_are_results():
    frame = pandas.DataFrame({"day": pandas.to_datetime(["2024-03-01", None]), "n": [1, None]})
    rows = {"columns": ["day", "n"], "rows": [["2024-03-01 00:00:00", 1], [None, None]]}
    rows["untyped"] = [0]
    cases = [{"id": "a", "input": "?", "expected": frame}, {"id": "b", "input": "?"}]
    version = find_or_import_suite(cases, expected_rows={"b": frame})
    assert [results(each) for each in expected_of(version).values()] == [[rows], [rows]]
    outputs = read_outputs({"a": frame, "b": Output("SELECT 1", output_rows=frame)}, version)
    assert [(o.query_text, o.output_rows) for o in outputs.values()] == [
        ("", rows),
        ("SELECT 1", rows),
    ]
    assert Output(output_rows=[]).output_rows == {"columns": [], "rows": []}
    assert Output(output_rows=json.dumps([{"n": 1}])).output_rows["rows"] == [[1]]


def test_the_new_run_page_tries_and_stores_them(home, editor, client_of):
    shutil.make_archive("gold", "zip", "gold")

    def send(page):
        with (home / "cases.jsonl").open("rb") as cases, (home / "gold.zip").open("rb") as rows:
            return client_of(editor).post(reverse(page), {"file": cases, "expected_rows": rows})

    assert "read for 6 of 6 cases" in send("new-run-results").text
    assert not Suite.objects.exists()
    assert send("new-run").status_code == 302
    assert len(results(expected_of(Suite.objects.get().current)["sf1"])) == 2
