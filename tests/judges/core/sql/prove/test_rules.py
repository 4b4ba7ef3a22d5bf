import re

import pytest

from judges.core.sql.prove import prove, rewrite
from judges.core.sql.prove.rules import name_of
from tests.support.docs import page
from tests.support.random_sql import result, rule_examples

EXAMPLES = rule_examples()
each_example = pytest.mark.parametrize(
    ("rule", "query", "equivalent", "miss"), EXAMPLES, ids=[example[0] for example in EXAMPLES]
)
RULES = {*rewrite.BLOCK_RULES, *rewrite.COMPOUND_RULES}.union(*rewrite.TERM_RULES.values())


@each_example
def test_the_rule_proves_its_example(rule, query, equivalent, miss, schema, databases):
    proof = prove(query, equivalent, schema("sqlite"), "sqlite")
    assert proof.proven, proof.reason
    assert rule in proof.rules
    assert rule in proof.reason
    if rule != "column-order":
        assert all(result(db, query) == result(db, equivalent) for db in databases(True, 100))


@each_example
def test_its_near_miss_differs_and_is_not_proven(rule, query, equivalent, miss, schema, databases):
    assert any(result(db, query) != result(db, miss) for db in databases(True, 100))
    for known in (schema("sqlite"), None):
        assert not prove(query, miss, known, "sqlite").proven
        assert not prove(miss, query, known, "sqlite").proven


def test_every_rule_has_a_condition_an_example_and_a_line_in_the_manual():
    documented = set(re.findall(r"^\| `([a-z-]+)` \|", page("proofs"), re.MULTILINE))
    shown = {example[0] for example in EXAMPLES}
    assert all(rule.__doc__ for rule in RULES)
    assert set(map(name_of, RULES)) <= shown
    assert documented == shown | {"same-text"}
