"""A case that expects a refusal, in each kind of file."""

import pytest

from runs.suites.cases import open_cases, read_cases
from runs.suites.export import write_suite
from runs.suites.store import store_cases

REFUSAL = {"kind": "refusal"}


def expected_in(path):
    return [case.expected for case in read_cases(open_cases(path), sql=True)]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "yaml", "xlsx", "parquet"])
def test_it_is_exported_and_read_back(db, tmp_path, suffix):
    cases = [{"input": "Why?", "expected": REFUSAL}, {"input": "Who?", "expected": "SELECT 1"}]
    write_suite(store_cases("mixed", cases), tmp_path / f"cases.{suffix}")
    assert expected_in(tmp_path / f"cases.{suffix}") == [REFUSAL, "SELECT 1"]


def test_a_cell_may_hold_it_as_json_or_as_python_prints_it(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text('question,query\na,"{""kind"": ""refusal""}"\nb,{\'kind\': \'refusal\'}\n')
    assert expected_in(path) == [REFUSAL, REFUSAL]
