"""Generated rows keep every constraint, and constraints do not stop rows being made."""

import pytest

from tests.support.replay import assert_replays, removable_rows

SCHEMA = """
CREATE TABLE teams (
    id INTEGER PRIMARY KEY,
    code VARCHAR(2) NOT NULL UNIQUE,
    captain INTEGER NOT NULL REFERENCES people (id),
    motto TEXT COLLATE NOCASE UNIQUE
);
CREATE TABLE people (
    id INTEGER PRIMARY KEY,
    team INTEGER NOT NULL REFERENCES teams (id),
    mentor INTEGER NOT NULL REFERENCES people (id),
    age INTEGER NOT NULL CHECK (age BETWEEN 16 AND 99),
    role TEXT NOT NULL CHECK (role IN ('player', 'coach')),
    email TEXT NOT NULL CHECK (email LIKE '%@%')
);
CREATE TABLE seasons (
    team INTEGER NOT NULL REFERENCES teams (id),
    year INTEGER NOT NULL,
    starts DATE NOT NULL,
    ends DATE NOT NULL,
    PRIMARY KEY (team, year),
    CHECK (starts < ends)
);
CREATE TABLE games (
    team TEXT NOT NULL,
    year INTEGER NOT NULL,
    won INTEGER NOT NULL,
    lost INTEGER NOT NULL,
    played INTEGER NOT NULL CHECK (played = won + lost),
    margin INTEGER GENERATED ALWAYS AS (won - lost),
    FOREIGN KEY (team, year) REFERENCES seasons (team, year)
);
CREATE TABLE "odd ""names" ("a b" TEXT NOT NULL, "select" BOOLEAN);
CREATE VIEW coaches AS SELECT id, age AS years FROM people WHERE role = 'coach';
CREATE VIEW veterans AS SELECT * FROM coaches WHERE years > 70;
"""
REAL_ROWS = """
CREATE TABLE pets (name TEXT, kind TEXT, age INTEGER);
INSERT INTO pets VALUES ('Rex', 'dog', 3), ('Tom', 'cat', NULL), ('Bo', 'dog', 3);
"""


@pytest.mark.parametrize(
    ("gold", "output"),
    [
        ("SELECT id FROM people", "SELECT id FROM people WHERE age > 15"),
        (
            "SELECT id FROM people WHERE role = 'coach'",
            "SELECT id FROM people WHERE role <> 'player'",
        ),
        ("SELECT p.id FROM people p JOIN people m ON m.id = p.mentor", "SELECT id FROM people"),
        ("SELECT t.id FROM teams t JOIN people p ON p.id = t.captain", "SELECT id FROM teams"),
        ("SELECT won FROM games JOIN seasons USING (team, year)", "SELECT won FROM games"),
        ("SELECT DISTINCT team, year FROM seasons", "SELECT team, year FROM seasons"),
        ("SELECT year FROM seasons WHERE starts <> ends", "SELECT year FROM seasons"),
        ("SELECT played FROM games", "SELECT won + lost FROM games"),
        ("SELECT margin FROM games", "SELECT won - lost FROM games"),
        ("SELECT id FROM teams WHERE length(code) < 3", "SELECT id FROM teams"),
        (
            "SELECT count(*) FROM teams WHERE motto IN ('Go', 'GO')",
            "SELECT count(*) > 0 FROM teams WHERE motto = 'go'",
        ),
        ("SELECT id FROM veterans", "SELECT id FROM people WHERE role = 'coach' AND age > 70"),
    ],
)
def test_queries_that_a_constraint_makes_equal(searcher, gold, output):
    assert searcher(SCHEMA)(gold, output).match is None


@pytest.mark.parametrize(
    ("gold", "output"),
    [
        ("SELECT id FROM people", "SELECT id FROM people WHERE age > 16"),
        ("SELECT id FROM people", "SELECT id FROM people WHERE id = mentor"),
        ("SELECT count(DISTINCT team) FROM people", "SELECT count(*) FROM teams"),
        ("SELECT won FROM games JOIN seasons USING (team)", "SELECT won + 0 FROM games LIMIT 0"),
        ("SELECT count(*) FROM games JOIN seasons USING (year)", "SELECT count(*) FROM games"),
        ("SELECT year FROM games WHERE won > 400", "SELECT year FROM games WHERE won >= 400"),
        ("SELECT id FROM veterans", "SELECT id FROM coaches WHERE years >= 70"),
        ("SELECT team FROM people GROUP BY 1 HAVING count(*) > 11", "SELECT 1 WHERE 0"),
    ],
)
def test_counterexamples_keep_the_constraints(searcher, gold, output):
    finding = searcher(SCHEMA)(gold, output)
    assert finding.match == "rows"
    assert_replays(SCHEMA, gold, output, finding)
    assert not removable_rows(SCHEMA, gold, output, finding)


def test_names_and_values_are_quoted(searcher):
    gold = """SELECT "select" FROM "odd ""names" WHERE "a b" = '''); DROP TABLE teams; --'"""
    output = gold + ' AND "select"'
    finding = searcher(SCHEMA)(gold, output)
    assert finding.evidence["tables"]['odd "names']["rows"][0][0] == "'); DROP TABLE teams; --"
    assert_replays(SCHEMA, gold, output, finding)


@pytest.mark.parametrize(
    ("gold", "output", "shown_by_rows"),
    [
        ("SELECT count(*) FROM pets", "SELECT count(kind) FROM pets", True),
        ("SELECT count(name) FROM pets", "SELECT count(DISTINCT name) FROM pets", True),
        ("SELECT count(*) FROM pets", "SELECT count(age) FROM pets", False),
        ("SELECT count(kind) FROM pets", "SELECT count(DISTINCT kind) FROM pets", False),
    ],
)
def test_what_real_rows_show_is_kept_on_request(searcher, gold, output, shown_by_rows):
    search = searcher(REAL_ROWS)
    assert search(gold, output).evidence
    assert (search(gold, output, observed=True).evidence is None) == shown_by_rows


def test_a_schema_that_allows_no_rows_ends_the_search(searcher):
    search = searcher("CREATE TABLE t (n INTEGER NOT NULL CHECK (n > 5 AND n < 5))")
    assert search("SELECT n FROM t", "SELECT n + 1 FROM t").match is None


@pytest.mark.parametrize("output", ["SELECT nothing FROM shops", "SELECT 1 FROM gone", "SELEC 1"])
def test_a_query_that_cannot_run_is_no_difference(search, output):
    finding = search("SELECT id FROM shops", output)
    assert finding.match is None
    assert finding.reason.startswith("No database was tried")
