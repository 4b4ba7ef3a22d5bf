"""Generated queries, their rewrites and their mutations, checked by running them."""

import random
import sqlite3
from collections import Counter
from contextlib import suppress

import pytest

from judges.core.sql.engines.sqlite.scratch import shared_scratch
from judges.core.sql.generate import find_counterexample
from judges.core.sql.prove import prove
from judges.core.sql.prove.proof import analyse
from judges.core.sql.prove.rewrite import rewrite
from judges.core.sql.prove.work import Abstain, Work
from tests.support.prover_trees import Evaluator, Unsupported
from tests.support.random_sql import DDL, Queries, edited, result, rule_examples
from tests.support.replay import assert_replays

# Well-typed queries on well-typed rows mean the same in all three, so SQLite can run them all.
DIALECTS = ["sqlite", "duckdb", "postgres"]


def generated(dialect, count):
    rng = random.Random(dialect)
    queries = (
        Queries(rng, dialect == "sqlite").query(rng.choice([1, 1, 2]))[0] for _ in range(count)
    )
    return [sql for sql in queries if len(sql) < 500]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_rewriting_keeps_the_result(dialect, schema, databases):
    """Edited examples bring in the rules that chance would seldom reach."""
    rng, rows = random.Random(0), databases(dialect == "sqlite", 10)
    examples = [edited(rng, example[2]) for example in rule_examples() if dialect == "sqlite"]
    evaluators, checked = list(map(Evaluator, rows)), 0
    for sql in generated(dialect, 120) + examples:
        with suppress(Abstain, Unsupported, sqlite3.OperationalError):
            expected = [result(db, sql) for db in rows]
            analysis = analyse(sql, schema(dialect), dialect)
            if not analysis.context.verbatim:
                work = Work(analysis.traits, analysis.first_free_id)
                query = rewrite(analysis.query, work, sequenced=analysis.context.sequenced)
                assert [Counter(each.rows(query, {})) for each in evaluators] == expected, sql
                checked += 1
    assert checked > 80


@pytest.mark.parametrize("dialect", DIALECTS)
def test_execution_contradicts_no_proof(dialect, schema, databases):
    rng, rows, proven = random.Random(1), databases(dialect == "sqlite", 40), Counter()
    for gold in generated(dialect, 120):
        output = edited(rng, gold)
        for known in (schema(dialect), None):
            if prove(gold, output, known, dialect, any_column_order=False).proven:
                proven[bool(known)] += 1
                assert all(result(db, gold) == result(db, output) for db in rows), (gold, output)
    assert proven[True] > 30
    assert proven[False] > 10


def test_counterexamples_replay_and_none_refutes_a_proof(schema):
    rng, known, outcomes = random.Random(2), schema("sqlite"), Counter()
    for gold in generated("sqlite", 120):
        output = edited(rng, gold)
        proven = prove(gold, output, known, "sqlite").proven
        finding = find_counterexample(
            gold,
            output,
            known,
            "sqlite",
            observed=False,
            own=lambda: shared_scratch(known, "sqlite"),
            thorough=False,
        )
        outcomes[proven, bool(finding.evidence)] += 1
        if finding.evidence:
            assert not proven, (gold, output)
            assert_replays(DDL, gold, output, finding)
    assert outcomes[True, False] > 30
    assert outcomes[False, True] > 5
