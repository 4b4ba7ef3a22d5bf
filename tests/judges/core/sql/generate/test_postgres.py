"""On a real server, to which the search may not write."""

from contextlib import closing

import psycopg
import pytest

from judges.core.sql.engines.database import open_database
from judges.core.sql.generate import find_counterexample
from tests.support.sql import postgres_database

SCRIPT = """
CREATE TYPE tier AS ENUM ('gold', 'iron');
CREATE TABLE clients (
    id SERIAL PRIMARY KEY,
    "Name" VARCHAR(8) NOT NULL,
    tier tier NOT NULL,
    token UUID NOT NULL UNIQUE,
    address INET NOT NULL,
    extra JSONB,
    spot POINT
);
CREATE TABLE bills (
    client INTEGER NOT NULL REFERENCES clients,
    net NUMERIC(6, 2) NOT NULL CHECK (net >= 0),
    gross NUMERIC GENERATED ALWAYS AS (net * 2) STORED,
    units INTEGER,
    sent TIMESTAMPTZ
);
INSERT INTO clients VALUES (1, 'Ann', 'iron', gen_random_uuid(), '::1');
INSERT INTO bills (client, net) VALUES (1, 5);
"""


@pytest.fixture(scope="module")
def search():
    with postgres_database(SCRIPT) as server:
        database = open_database(server.target)
        with closing(database):
            yield lambda gold, output, **options: find_counterexample(
                gold,
                output,
                database.observed,
                "postgres",
                observed=False,
                own=database.scratch,
                **options,
            )


@pytest.fixture(scope="module")
def empty():
    with postgres_database("SELECT 1") as server, psycopg.connect(server.owner_url) as connection:
        connection.autocommit = True
        yield connection


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("SELECT id, spot IS NULL FROM public.clients WHERE tier = '{}'", "gold", "iron"),
        ("SELECT id FROM clients WHERE \"Name\" {} 'an%'", "LIKE", "ILIKE"),
        ("SELECT units / {} FROM bills", "2", "2.0"),
        ("SELECT client FROM bills ORDER BY units DESC {} LIMIT 1", "", "NULLS LAST"),
        ("SELECT net FROM bills WHERE date_trunc('month', sent) {} '2022-03-01'", ">", ">="),
        (
            'SELECT c."Name", count(*) FROM clients c JOIN bills b ON b.client = c.id GROUP BY {}',
            "c.id",
            'c."Name"',
        ),
    ],
)
def test_the_sql_rebuilds_the_difference(search, empty, query, right, wrong):
    gold, output = query.format(right), query.format(wrong)
    finding = search(gold, output)
    assert finding.match == "rows"
    empty.execute("DROP TABLE IF EXISTS clients, bills")
    empty.execute(finding.evidence["sql"])
    expected, actual = (sorted(map(repr, empty.execute(sql))) for sql in (gold, output))
    assert expected != actual
    assert len(expected) == finding.evidence["expected"]["count"]


@pytest.mark.parametrize(
    ("gold", "output"),
    [
        ("SELECT gross FROM bills", "SELECT net + net FROM bills"),
        ("SELECT units / 2 FROM bills", "SELECT trunc(units / 2.0) FROM bills"),
        ("SELECT net / 2 FROM bills", "SELECT net * 0.5 FROM bills"),
        (
            "SELECT id FROM clients ORDER BY tier LIMIT 1",
            "SELECT id FROM clients ORDER BY tier, -id LIMIT 1",
        ),
    ],
)
def test_the_server_has_the_last_word(search, gold, output):
    assert search(gold, output, thorough=False).evidence is None
