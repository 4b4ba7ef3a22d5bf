import csv
import json

import openpyxl
import pyarrow.parquet
import pytest

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Outcome, Verdict, abstain, decide
from runs.reports.formats import export
from runs.results.create import NewResult, add_results
from runs.results.models import Decision
from runs.results.record import apply_decisions
from runs.suites.store import import_suite
from runs.suites.writers import FORMATS
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db

OUTPUTS = ["=1+1", 'a, "b"\nc', "-5"]


@pytest.fixture
def run(reviewer):
    table = {"columns": ["a", "b"], "rows": [[1, None]], "count": 1}
    evidence = {"counterexample": {"tables": {"t": table}}}
    trail = (
        abstain("No proof.", step="sql-prove"),
        decide(False, Basis.OBSERVED, "They differ.", step="sql-execute", evidence=evidence),
    )
    refuted = Outcome(Verdict.FAIL, "They differ.", Basis.OBSERVED, 0.0, flags=("x",), trail=trail)
    suite = make_suite([{"expected": ["a || b", "c"], "metadata": {"topic": "sums"}}, {}, {}])
    run = make_run({"sql": ["p", refuted, "i"]}, name="@run", suite=suite, outputs=OUTPUTS)
    subject = run.results.get(position=2).judgements.get().subject
    apply_decisions(
        [
            Decision(
                subject=subject, verdict="pass", score=1, reason="Fine.", author=reviewer, run=run
            )
        ]
    )
    return run


def test_a_record_has_the_trail_and_the_counterexample(run):
    record = list(export.records([run]))[1]
    assert record["judges"]["sql"]["trail"] == [
        {"step": "sql-prove", "verdict": "inconclusive", "explanation": "No proof."},
        {"step": "sql-execute", "verdict": "fail", "explanation": "They differ."},
    ]
    assert record["counterexample"] == {"t": [{"a": 1, "b": None}]}
    summary = [record[name] for name in ("run", "id", "basis", "score", "flags", "explanation")]
    assert summary == [run.pk, "2", "observed", 0.0, ["x"], "They differ."]


def test_a_record_has_the_verdict_before_and_after_review(run):
    record = list(export.records([run]))[2]
    assert (record["verdict"], record["machine_verdict"]) == ("pass", "inconclusive")
    assert (record["basis"], record["score"]) == ("human", 1.0)
    assert (record["override_reason"], record["override_by"]) == ("Fine.", "reviewer")
    assert record["explanation"] == "Nothing could decide."
    assert record["judges"]["sql"]["override"]["carried_from"] is None


def test_an_unscored_result_has_no_verdict(run):
    add_results(run, [NewResult(run.suite_version.cases.first().pk, trial=2)])
    *_, record = export.records([run])
    assert (record["verdict"], record["output"], record["judges"]) == (None, None, {})


@pytest.mark.parametrize("format", FORMATS)
def test_exported_results_read_back_as_cases(run, tmp_path, format):
    export.write([run], path := tmp_path / f"results.{format}")
    cases = list(import_suite(path).ordered_cases())
    assert [case.output for case in cases] == OUTPUTS
    assert (cases[0].expected, cases[0].metadata["topic"]) == (["a || b", "c"], "sums")


def test_other_programs_read_the_files_and_formulas_stay_text(run, tmp_path):
    for format in ("json", "csv", "xlsx", "parquet"):
        export.write([run, run], tmp_path / f"r.{format}")
    assert json.loads((tmp_path / "r.json").read_text()) == list(export.records([run, run]))
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["output"] for row in rows[:3]] == ["'=1+1", *OUTPUTS[1:]]
    assert rows[0]["run_name"] == "'@run"
    header, first, *_ = openpyxl.load_workbook(tmp_path / "r.xlsx").active.rows
    cells = {
        name.value: (cell.value, cell.data_type) for name, cell in zip(header, first, strict=True)
    }
    assert (cells["output"], cells["score"]) == (("=1+1", "s"), (1, "n"))
    table = pyarrow.parquet.read_table(tmp_path / "r.parquet").to_pydict()
    assert (table["output"], table["score"]) == (OUTPUTS * 2, [1.0, 0.0, 1.0] * 2)


def test_a_long_output_is_cut_visibly_in_a_spreadsheet(tmp_path):
    export.write([make_run("p", outputs=["😊" * 20_000])], tmp_path / "r.xlsx")
    [output] = import_suite(tmp_path / "r.xlsx").cases.values_list("output", flat=True)
    assert output.endswith("😊 [cut to fit a spreadsheet cell]")
    assert len(output.encode("utf-16-le")) <= 2 * 32_767


@pytest.mark.parametrize(("name", "message"), [("r.txt", "must end in"), ("no/r.csv", "no folder")])
def test_a_file_that_cannot_be_written_is_refused(tmp_path, name, message):
    with pytest.raises(BadInput, match=message):
        export.write([], tmp_path / name)
