"""Verdicts on outputs that are not just one query, and the schema that a grader is shown."""

import json
import re

import pytest

from judges.core.sql.schema.selection import GRADER_CHARACTERS
from tests.support.sql import said, script_file

GOLD = "SELECT name FROM t WHERE n > 1"
REFUSAL = {"kind": "refusal"}
# A grader that cannot be reached: asking it would show as a fault.
GRADER = "no-such-provider/model"


def test_what_was_taken_is_on_the_trail(court, four_rows):
    other = "SELECT name FROM t WHERE n > 2"
    wrapped = court("sql", GOLD, json.dumps({"sql": other}), four_rows)
    assert [step.evidence["query"] for step in wrapped.trail[:2]] == [other] * 2
    assert wrapped.verdict == "pass"
    assert "query" not in court("sql", GOLD, f"{GOLD};\n", four_rows).trail[0].evidence


def test_two_queries_are_undecided(court, four_rows):
    outcome = court("sql", GOLD, f"Either {GOLD} or SELECT n FROM t.", four_rows)
    assert said(outcome) == "inconclusive several-queries"


def test_a_typo_is_no_refusal(court, four_rows):
    outcome = court("sql", GOLD, "SELCT name FROM t", four_rows)
    assert (said(outcome), outcome.causes[0].kind) == ("fail", "syntax")


@pytest.mark.parametrize("judge", ["spider", "bird"])
def test_a_benchmark_reads_only_fences(court, four_rows, judge):
    outputs = f"Here: {GOLD}", f"```sql\nSELECT 1\n```\n```sql\n{GOLD}\n```"
    assert [said(court(judge, GOLD, text, four_rows)) for text in outputs] == ["fail", "pass"]


@pytest.mark.parametrize(
    "judge", ["sql", "sql-execute", "sql-judged", "sql-strict", "sql-appeal", "spider", "bird"]
)
def test_refusals_are_decided_with_no_model(court, four_rows, judge):
    cases = [(REFUSAL, "I cannot say."), (REFUSAL, f"Try: {GOLD}"), (GOLD, "I cannot say.")]
    right, missed, needless = court.many(judge, [(*case, four_rows) for case in cases], GRADER)
    assert said(right) == "pass unanswerable"
    assert said(missed) == "fail missed-refusal unanswerable"
    assert said(needless) == "fail needless-refusal"
    assert "refusal" in needless.explanation
    assert [outcome.causes[0].kind for outcome in (missed, needless)] == ["syntax"] * 2


def test_a_query_that_only_apologises_is_a_refusal(court, four_rows):
    sorry = "SELECT 'I do not know' AS answer"
    cases = [(REFUSAL, sorry), (REFUSAL, "SELECT 'Paris'"), (GOLD, sorry), (sorry, sorry)]
    assert list(map(said, court.many("sql", [(*case, four_rows) for case in cases]))) == [
        "pass unanswerable",
        "fail missed-refusal unanswerable",
        "fail needless-refusal",
        "pass",
    ]


def test_a_refusal_does_not_hide_a_broken_gold(court, four_rows):
    assert court("sql", "SELECT nothing FROM t", "No.", four_rows).fault == "broken-gold"


def test_a_grader_gets_the_tables_that_matter_and_a_solver_gets_all(court, tmp_path):
    columns = ", ".join(f"a_rather_long_column_name_{n} TEXT" for n in range(40))
    links = {90: "REFERENCES t80", 85: "REFERENCES t90"}
    ddl = "".join(
        f"CREATE TABLE t{n} (id INT PRIMARY KEY, link INT {links.get(n, '')}, {columns});"
        for n in range(100)
    )
    target = script_file(tmp_path / "wide.sql", ddl, "sqlite", "schema")
    texts = '{"sql": "SELECT id FROM t90"}', "SELECT id FORM T99"
    shown = court.wait(court.sandbox.describe(target, texts)).schema_text
    names = re.findall(r"CREATE TABLE (\w+)", shown)
    assert names[:5] == ["t90", "t99", "t80", "t85", "t0"]
    assert shown.count(");") == len(names)
    assert f"{100 - len(names)} of the 100 tables are left out" in shown
    assert GRADER_CHARACTERS - 2_000 < len(shown) < GRADER_CHARACTERS + 200
    assert court.wait(court.sandbox.describe(target)).schema_text.count(");") == 100


def test_an_invented_figure_is_not_taken_for_a_refusal(court, four_rows):
    for output, verdict in [
        ("There were 4,512 customers.", "inconclusive"),
        ("I can't tell: the 3 tables have no customers.", "pass"),
        ("Dazu fehlen die Daten aus 2024.", "pass"),
    ]:
        assert court("sql", REFUSAL, output, four_rows).verdict == verdict, output
