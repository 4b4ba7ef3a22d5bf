"""Random queries against rewrites that keep their meaning and mutations that may not."""

import json
import os
import random
import subprocess
import sys
from dataclasses import dataclass, fields, replace

import pytest

from judges.core.sql.prove import prove
from tests.support.replay import assert_replays

NUMBERS = ["s.id", "l.amount", "l.weight", "l.shop_id"]
TEXTS = ["s.name", "s.city", "l.item"]


def condition(rng):
    number, text, bound = rng.choice(NUMBERS), rng.choice(TEXTS), rng.randrange(-2, 60)
    sign = rng.choice(["<", "<=", "=", "<>", ">", ">="])
    return rng.choice(
        [
            f"{number} {sign} {bound}",
            f"{number} BETWEEN {bound} AND {bound + 3}",
            f"{number} {sign} {rng.choice(NUMBERS)}",
            f"{number} {sign} (SELECT {rng.choice(['avg', 'max'])}(amount) FROM sales)",
            f"{number} {rng.choice(['IN', 'NOT IN'])} (SELECT shop_id FROM sales WHERE id > 2)",
            f"{text} {sign} '{rng.choice(['tea', 'Oslo'])}'",
            f"{text} LIKE '{rng.choice(['t%', '%a', '_e%'])}'",
            f"{text} IS {rng.choice(['', 'NOT'])} NULL",
            f"s.opened {sign} '2020-02-29'",
        ]
    )


@dataclass(frozen=True)
class Query:
    key: str
    measure: str
    distinct: str
    join: str
    first: str
    connective: str
    second: str
    least: int
    tail: str

    @classmethod
    def random(cls, rng):
        number = rng.choice(NUMBERS)
        return cls(
            key=rng.choice(NUMBERS + TEXTS),
            measure=rng.choice([number, "count(*)", f"count({number})", f"sum({number})"]),
            distinct=rng.choice(["", "", "DISTINCT"]),
            join=rng.choice(["JOIN", "LEFT JOIN"]),
            first=condition(rng),
            connective=rng.choice(["AND", "OR"]),
            second=condition(rng),
            least=rng.randrange(4),
            tail=rng.choice(["", "", "ORDER BY 2", "ORDER BY 2 DESC LIMIT 1", "LIMIT 2"]),
        )

    def mutated(self, rng):
        name = rng.choice(fields(self)).name
        while getattr(other := self.random(rng), name) == getattr(self, name):
            pass
        return replace(self, **{name: getattr(other, name)})

    def sql(self, rewritten=False):
        """The rewrite reads the tables backwards, so that the engine breaks ties otherwise."""
        columns, shops, sales = f"{self.key}, {self.measure}", "shops", "sales"
        where = f"{self.first} {self.connective} {self.second}"
        having = f"count(*) > {self.least}"
        if rewritten:
            shops, sales = (
                f"(SELECT * FROM {table} ORDER BY -id LIMIT -1)" for table in (shops, sales)
            )
            dual = "OR" if self.connective == "AND" else "AND"
            where = f"NOT (NOT ({self.second}) {dual} NOT ({self.first}))"
            having = f"sum(1) >= {self.least + 1}"
        group = f"GROUP BY 1 HAVING {having}" if "(" in self.measure else ""
        return (
            f"SELECT {self.distinct} {columns} FROM {shops} s {self.join} {sales} l"
            f" ON l.shop_id = s.id WHERE {where} {group} {self.tail}"
        )


@pytest.mark.parametrize("seed", range(4))
def test_no_rewrite_is_refuted(search, seed):
    rng = random.Random(seed)
    for _ in range(30):
        query = Query.random(rng)
        finding = search(query.sql(), query.sql(rewritten=True), thorough=False)
        assert finding.evidence is None, query.sql()
        assert "No database was tried" not in finding.reason


@pytest.mark.parametrize("seed", range(4))
def test_every_counterexample_replays_and_none_contradicts_a_proof(search, seed):
    rng = random.Random(seed)
    refuted = 0
    for _ in range(50):
        query = Query.random(rng)
        gold, output = query.sql(), query.mutated(rng).sql(rewritten=rng.random() < 0.3)
        finding = search(gold, output, thorough=False)
        if finding.evidence:
            refuted += 1
            assert_replays(search.ddl, gold, output, finding)
            assert not prove(gold, output, search.database.schema, "sqlite").proven
    assert refuted >= 25


def test_another_process_finds_the_same_counterexample(search):
    gold = "SELECT s.name FROM shops s JOIN sales l ON l.shop_id = s.id WHERE l.item LIKE '%a%'"
    output = gold + " OR s.city IN ('Oslo', 'Bern') GROUP BY s.id HAVING count(*) > 1"
    program = """
import json, sys
from tests.support.schemas import schema_from_ddl
from judges.core.sql.engines.sqlite.scratch import shared_scratch
from judges.core.sql.generate import find_counterexample
ddl, gold, output = sys.argv[1:]
schema = schema_from_ddl(ddl, "sqlite")
own = lambda: shared_scratch(schema, "sqlite")
finding = find_counterexample(gold, output, schema, "sqlite", observed=False, own=own)
print(json.dumps(finding.evidence))
"""
    printed = subprocess.run(
        [sys.executable, "-c", program, search.ddl, gold, output],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        check=True,
    ).stdout
    assert json.loads(printed) == search(gold, output).evidence is not None
