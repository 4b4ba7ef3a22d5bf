"""A script leaves the rows that its own server would, or is refused for a cause that is named."""

import os
import shutil
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from judges.core.sql.engines.database import open_database
from judges.core.sql.errors import Broken, Untranslatable
from tests.support.engines import SERVER_DATABASES
from tests.support.mysql import mysql_database
from tests.support.needs import missing
from tests.support.sql import postgres_database, script_file

FAMILY = """
    CREATE TABLE p (id int PRIMARY KEY, n int);
    CREATE TABLE t (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id) ON {});
    INSERT INTO p VALUES (1, 0), (2, 0), (3, 0); INSERT INTO t VALUES (10, 1), (20, 2);
"""
CASCADE = FAMILY.format("DELETE CASCADE ON UPDATE CASCADE")
SERIAL = "CREATE TABLE t (id serial, n int); INSERT INTO t (n) VALUES (1), (2);"
ONE_MORE = "; INSERT INTO t (n) VALUES (3)"
MOMENT = "INSERT INTO t VALUES ('2024-01-01 12:00:00');"
NAMES = "CREATE TABLE t (s varchar(9) {}, n int); INSERT INTO t VALUES ('Ann', 1), ('ANN', 2);"
KEYED = """
    CREATE TABLE t (id int PRIMARY KEY, s varchar(9) UNIQUE, n int);
    INSERT INTO t VALUES (1, 'a', 100), (2, NULL, 5);
"""
AGAIN = "INTO t VALUES (1, 'b', 0), (3, 'b', 1), (4, 'A', 2), (5, NULL, 3), (5, 'c', 4)"
FOLLOWED = [
    ("postgres", f"{KEYED} INSERT {AGAIN} ON CONFLICT DO NOTHING"),
    ("postgres", f"{KEYED} INSERT INTO t VALUES (3, 'b', 0) ON CONFLICT (id) DO UPDATE SET n = 9"),
    ("postgres", "CREATE TABLE t (id serial PRIMARY KEY, s text UNIQUE); INSERT INTO t (s) "
     "VALUES ('a'), ('a'), ('b') ON CONFLICT (s) DO NOTHING"),
    ("mysql", f"{KEYED} INSERT IGNORE {AGAIN}"),
    ("mysql", f"{KEYED} INSERT INTO t VALUES (3, 'b', 0) ON DUPLICATE KEY UPDATE n = VALUES(n)"),
    ("mysql", f"{KEYED} UPDATE t SET n = n / 2, id = n + id, s = CONCAT(id, 'x')"),
    ("postgres", f"{KEYED} UPDATE t SET n = n / 2, id = n + id"),
    ("postgres", CASCADE + "DELETE FROM p WHERE id = 1; UPDATE p SET n = 1"),
    ("postgres", CASCADE + "UPDATE p SET id = 4 WHERE id = 3"),
    ("postgres", CASCADE + "TRUNCATE p CASCADE"),
    ("postgres", FAMILY.format("DELETE SET NULL") + "DELETE FROM p WHERE id = 1"),
    ("mysql", CASCADE + "DELETE FROM p WHERE id = 1"),
    ("mysql", CASCADE + "SET FOREIGN_KEY_CHECKS = 0; DELETE FROM p"),
    ("postgres", "CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t ON DELETE CASCADE);"
     "INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2), (4, NULL); DELETE FROM t WHERE id = 1"),
    ("postgres", "CREATE TABLE p (a int, b text, UNIQUE (a, b)); CREATE TABLE t (a int, b text, "
     "FOREIGN KEY (a, b) REFERENCES p (a, b) ON DELETE CASCADE); INSERT INTO p VALUES (1, 'x'), "
     "(1, NULL); INSERT INTO t SELECT * FROM p; DELETE FROM p"),
    ("postgres", f"BEGIN; {SERIAL} COMMIT; BEGIN; ROLLBACK" + ONE_MORE),
    ("postgres", f"BEGIN; {SERIAL} COMMIT; BEGIN{ONE_MORE}; SAVEPOINT s; ROLLBACK TO s; COMMIT"),
    ("postgres", "CREATE TABLE t (id serial, n int DEFAULT 7, m int DEFAULT 1); CREATE TABLE k "
     "(m int DEFAULT 2) INHERITS (t); INSERT INTO t (n) VALUES (1); INSERT INTO k DEFAULT VALUES"),
    ("postgres", "CREATE TABLE t (id serial, n int, m int DEFAULT 4) PARTITION BY LIST (n);"
     "CREATE TABLE a PARTITION OF t FOR VALUES IN (1); CREATE TABLE b PARTITION OF t DEFAULT;"
     "INSERT INTO a (n) VALUES (1); INSERT INTO b (n) VALUES (2);"
     "ALTER TABLE t DETACH PARTITION a"),
    ("postgres", "CREATE TABLE p (n int); CREATE TABLE k () INHERITS (p); INSERT INTO k VALUES (1);"
     "DELETE FROM ONLY p; CREATE TABLE t AS SELECT n FROM p"),
    ("postgres", "CREATE DOMAIN d AS numeric(4, 1) DEFAULT 5; CREATE DOMAIN e AS d;"
     "CREATE TABLE t (n int, a d, b e, c d DEFAULT 1.26); INSERT INTO t (n) VALUES (1);"
     "ALTER DOMAIN d SET DEFAULT 6; INSERT INTO t (n, b) VALUES (2, 0)"),
    ("postgres", f"CREATE TABLE t (at timestamptz); SET timezone = 'Asia/Tokyo'; {MOMENT} BEGIN;"
     f"SET LOCAL TIME ZONE 'America/Lima'; {MOMENT} COMMIT; {MOMENT} SET TIME ZONE 'UTC';{MOMENT}"),
    ("postgres", "SET TIME ZONE -7;" + SERIAL),
    ("postgres", "CREATE TYPE e AS ENUM ('a', 'b'); CREATE TABLE t (n int, s e DEFAULT 'a');"
     "INSERT INTO t VALUES (1, 'a'), (2, 'b'); ALTER TYPE e RENAME VALUE 'a' TO 'c'" + ONE_MORE),
    ("postgres", SERIAL + "ALTER TABLE t ALTER n TYPE int USING n * 10"),
    ("postgres", SERIAL + "TRUNCATE t" + ONE_MORE),
    ("postgres", SERIAL + "TRUNCATE t RESTART IDENTITY" + ONE_MORE),
    ("mysql", SERIAL + "INSERT INTO t VALUES (9, 9); TRUNCATE TABLE t" + ONE_MORE),
    ("mysql", SERIAL + "INSERT INTO t VALUES (9, 9); DELETE FROM t" + ONE_MORE),
    ("mysql", SERIAL + "DELETE FROM t; ALTER TABLE t AUTO_INCREMENT = 1" + ONE_MORE),
    ("postgres", "CREATE SEQUENCE s; CREATE TABLE u (id int DEFAULT nextval('s'), n int);"
     "CREATE TABLE t (id int DEFAULT nextval('s'), n int); INSERT INTO u (n) SELECT 1" + ONE_MORE),
    ("mysql", "CREATE TABLE p (s varchar(9) KEY); CREATE TABLE t (s varchar(9), FOREIGN KEY (s) "
     "REFERENCES p (s) ON DELETE CASCADE); INSERT INTO p VALUES ('a'), ('b');"
     "INSERT INTO t VALUES ('A'), ('b'); DELETE FROM p WHERE s = 'a'"),
    ("mysql", NAMES.format("") + "UPDATE t SET n = (n + 4) / 2"),
    ("mysql", NAMES.format("") + "UPDATE t SET n = n + 5 WHERE s = 'ánn'"),
    ("mysql", NAMES.format("") + "DELETE FROM t WHERE s LIKE '_n%' AND n = 2"),
    ("mysql", NAMES.format("") + "INSERT INTO t SELECT 'x', count(*) FROM t GROUP BY s"),
    ("mysql", NAMES.format("COLLATE utf8mb4_bin") + "UPDATE t SET n = 5 WHERE s = 'Ann'"),
    ("postgres", "CREATE TABLE t (n int, half int GENERATED ALWAYS AS (n / 2) STORED, exact "
     "numeric GENERATED ALWAYS AS (n / 2.0) STORED); INSERT INTO t (n) VALUES (7), (5), (-3)"),
    ("mysql", "CREATE TABLE t (n int, half int AS (n / 2), whole int AS (n DIV 2));"
     "INSERT INTO t (n) VALUES (7), (5), (-3)"),
]  # fmt: skip


def rows_of(target, sql="SELECT * FROM t"):
    with closing(open_database(target)) as database:
        return sorted(database.run(sql).rows, key=str)


def loaded(tmp_path, script, dialect, sql="SELECT * FROM t"):
    return rows_of(script_file(tmp_path / "s.sql", script, dialect), sql)


@pytest.mark.parametrize(("dialect", "script"), FOLLOWED)
def test_a_script_leaves_the_rows_that_its_server_does(tmp_path, dialect, script):
    with SERVER_DATABASES[dialect](script) as server:
        assert loaded(tmp_path, script, dialect) == rows_of(server.target)


def test_a_mysql_offset_moves_timestamps_and_is_over_once_the_rows_are_loaded(tmp_path):
    script = f"CREATE TABLE t (at timestamp); SET time_zone = '+02:00'; {MOMENT}"
    assert loaded(tmp_path, script, "mysql", "SELECT hour(at) FROM t") == [(10,)]


def test_sql_server_computes_truncates_and_ignores_case(tmp_path):
    script = """
        CREATE TABLE t (id int IDENTITY(5, 1), s varchar(9), half AS id / 2)
        INSERT t (s) VALUES ('a')
        TRUNCATE TABLE t
        INSERT t (s) VALUES ('A')
        UPDATE t SET s = 'z' WHERE s = 'a'
    """
    assert loaded(tmp_path, script, "tsql") == [(5, "z", 2)]


def test_a_loaded_database_is_locked(tmp_path):
    sql = "SELECT current_setting('lock_configuration'), current_setting('enable_external_access')"
    assert loaded(tmp_path, SERIAL, "postgres", sql) == [(True, False)]


def test_psql_copies_rows_from_the_script(tmp_path):
    script = "CREATE TABLE t (n int, s text);\n\\copy t from stdin\n1\tit's\n\\.\n\\copy t to 'x'\n"
    assert loaded(tmp_path, script + ONE_MORE, "postgres") == [(1, "it's"), (3, None)]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (CASCADE + "UPDATE p SET id = 4 WHERE id = 1", "ON UPDATE CASCADE would change rows of t"),
        (f"{SERIAL} BEGIN{ONE_MORE}; ROLLBACK", "ROLLBACK undoes changes to rows"),
        (f"{SERIAL} BEGIN; SAVEPOINT s; TRUNCATE t; ROLLBACK TO s", "ROLLBACK undoes"),
        (f"{SERIAL}\n\\copy t from 't.csv' csv\n", r"line 2: COPY and \\copy are followed only"),
        (f"{SERIAL}\nCOPY t FROM stdin CSV;\n1,2\n\\.\n", "with no options"),
        (f"{SERIAL}\n\\i rows.sql\n", "includes another file"),
        (f"CREATE TABLE t (at timestamptz); SET TIME ZONE 'UTC+3'; {MOMENT}", r"zone UTC\+3 is"),
        (f"{SERIAL} CREATE TABLE k () INHERITS (t); INSERT INTO k (n) VALUES (1); DELETE FROM t",
         "heirs or partitions of t"),
    ],
)  # fmt: skip
def test_rows_that_cannot_be_followed_are_refused_but_not_as_a_schema(tmp_path, script, cause):
    with pytest.raises(Broken, match=cause):
        loaded(tmp_path, script, "postgres")
    assert rows_of(script_file(tmp_path / "s.sql", script, "postgres", role="schema")) == []


def test_a_table_filled_both_directly_and_through_a_partition_is_not_queried(tmp_path):
    script = (
        "CREATE TABLE t (n int) PARTITION BY LIST (n); CREATE TABLE a PARTITION OF t DEFAULT;"
        "INSERT INTO t VALUES (1); INSERT INTO a VALUES (2)"
    )
    with pytest.raises(Untranslatable, match="the rows of a are not known"):
        loaded(tmp_path, script, "postgres")


def dumped(program, *arguments, **options):
    if not shutil.which(program):
        missing(program)
    return subprocess.check_output([program, *arguments], text=True, **options)


@pytest.mark.parametrize("form", ["--format=plain", "--inserts", "--column-inserts"])
def test_pg_dump_loads(tmp_path, form):
    script = """
        CREATE TABLE p (id serial PRIMARY KEY, s text DEFAULT 'x', at timestamptz);
        CREATE TABLE t (
            id int GENERATED ALWAYS AS IDENTITY (START WITH 50),
            half int GENERATED ALWAYS AS (id / 2) STORED,
            n bigint GENERATED BY DEFAULT AS IDENTITY, p int REFERENCES p ON DELETE CASCADE
        );
        CREATE TABLE m (id serial, n int) PARTITION BY RANGE (n);
        CREATE TABLE m1 PARTITION OF m FOR VALUES FROM (0) TO (9);
        INSERT INTO p (at) VALUES ('2024-01-01 12:00+02'), (NULL), (NULL);
        INSERT INTO t (p) VALUES (1), (2), (3), (3); DELETE FROM p WHERE id = 2;
        INSERT INTO m (n) VALUES (4), (5);
        CREATE MATERIALIZED VIEW v AS SELECT n FROM m;
    """
    with postgres_database(script) as server:
        dump = dumped("pg_dump", form, server.owner_url)
        for sql in map("SELECT * FROM {}".format, "ptmv"):
            assert loaded(tmp_path, dump, "postgres", sql) == rows_of(server.target, sql) != []


@pytest.mark.parametrize("form", ["--opt", "--complete-insert", "--no-autocommit"])
def test_mariadb_dump_loads(tmp_path, form):
    script = """
        CREATE TABLE p (id int AUTO_INCREMENT KEY, s varchar(9)) AUTO_INCREMENT = 7;
        CREATE TABLE t (
            id serial, twice int AS (p * 2), p int,
            FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE
        );
        INSERT INTO p VALUES (NULL, 'a'), (20, 'A'), (NULL, 'it''s');
        INSERT INTO t (p) SELECT id FROM p; DELETE FROM p WHERE id = 20
    """
    with mysql_database(script) as server:
        url = urlsplit(server.owner_url)
        address = f"-h{url.hostname}", f"-P{url.port or 3306}", f"-u{url.username}"
        secret = os.environ | {"MYSQL_PWD": url.password or ""}
        dump = dumped("mariadb-dump", form, *address, server.name, env=secret)
        for sql in map("SELECT * FROM {}".format, "pt"):
            assert loaded(tmp_path, dump, "mysql", sql) == rows_of(server.target, sql) != []


LOGGED = "CREATE TABLE t (n int, at timestamp); CREATE TABLE log (n int);"
FUNCTION = (
    "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {}; RETURN NEW; END $$;"
)
ON_INSERT = "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f();"
LOGS = FUNCTION.format("INSERT INTO public.log VALUES (NEW.n)") + ON_INSERT
FOR_EACH_ROW = "CREATE DEFINER=`a`@`b` TRIGGER g {} ON t FOR EACH ROW {};"


@pytest.mark.parametrize(
    ("dialect", "triggers", "withdrawn"),
    [
        ("postgres", LOGS, {"log"}),
        ("postgres", LOGS + "DROP TRIGGER g ON t;", set()),
        ("postgres", LOGS + "SET session_replication_role = replica;", set()),
        ("postgres", LOGS.replace("BEFORE INSERT", "AFTER UPDATE OR DELETE"), set()),
        ("postgres", FUNCTION.format("NEW.n := 2") + ON_INSERT, {"t"}),
        ("postgres", FUNCTION.format("NEW.at = now()") + ON_INSERT, set()),
        ("mysql", FOR_EACH_ROW.format("AFTER INSERT", "UPDATE `log` SET n = NEW.n"), {"log"}),
        ("mysql", FOR_EACH_ROW.format("BEFORE INSERT", "SET NEW.n = 2"), {"t"}),
        ("mysql", FOR_EACH_ROW.format("BEFORE DELETE", "INSERT INTO log VALUES (1)"), set()),
        ("tsql", "\nGO\nCREATE TRIGGER g ON t AFTER INSERT AS DELETE log\nGO\n", {"log"}),
    ],
)
def test_a_table_that_a_trigger_would_write_is_withdrawn(tmp_path, dialect, triggers, withdrawn):
    script = f"{LOGGED} {triggers} INSERT INTO t (n) VALUES (1);"
    with closing(open_database(script_file(tmp_path / "s.sql", script, dialect))) as database:
        assert {table.name for table in database.declared if table.withdrawn} == withdrawn


def test_rows_load_through_changes_of_their_table(tmp_path):
    script = r"""
CREATE TABLE p (id serial PRIMARY KEY, cost money, tags text[], n text DEFAULT '7');
CREATE TABLE k () INHERITS (p);
INSERT INTO p (cost, tags) VALUES ('$1.00', '{a,b}');
CREATE MATERIALIZED VIEW m AS SELECT id FROM p;
COPY k (id, cost, tags, n) FROM stdin;
5	$2.00	{c}	8
\.
ALTER TABLE p ALTER n TYPE int USING n::int + 1; ALTER TABLE p RENAME n TO size;
CREATE TABLE later AS SELECT 1 + 1 AS two; ALTER TABLE later RENAME TO last;
"""
    with closing(open_database(script_file(tmp_path / "s.sql", script, "postgres"))) as database:
        assert database.run("SELECT id, size FROM p ORDER BY 1").rows == [(1, 8), (5, 9)]
        assert database.run("SELECT id, two FROM m, last").rows == [(1, 2)]
        with pytest.raises(Untranslatable, match="cost, money, is not modelled"):
            database.run("SELECT max(cost) FROM p")


def loaded_ids(tmp_path, script, dialect):
    """In the order of the column `n`."""
    return [id_ for _, id_ in loaded(tmp_path, script, dialect, "SELECT n, id FROM t")]


@pytest.mark.parametrize(
    ("dialect", "numbered", "before", "wanted"),
    [
        ("mysql", "AUTO_INCREMENT KEY)", "INSERT INTO t VALUES (1, NULL), (2, NULL)", [1, 2, 3]),
        ("mysql", "AUTO_INCREMENT KEY)", "INSERT INTO t VALUES (1, 1), (2, 5)", [1, 5, 6]),
        ("mysql", "AUTO_INCREMENT KEY) AUTO_INCREMENT=70", "INSERT INTO t VALUES (1, 5)", [5, 70]),
        ("mysql", "AUTO_INCREMENT KEY)", "ALTER TABLE t AUTO_INCREMENT = 70", [70]),
        ("tsql", "IDENTITY(0, -5))", "INSERT INTO t (n) VALUES (1)", [0, -5]),
        ("snowflake", "AUTOINCREMENT START 7 INCREMENT 2)", "INSERT INTO t (n) SELECT 1", [7, 9]),
        ("postgres", "GENERATED BY DEFAULT AS IDENTITY (START WITH 7))",
         "INSERT INTO t VALUES (1, 99), (2, DEFAULT)", [99, 7, 8]),
        ("postgres", "DEFAULT nextval('s'))", "ALTER SEQUENCE s RESTART WITH 1", [1]),
        ("postgres", "DEFAULT nextval('s'))", "SELECT setval('other', 5)", [1]),
    ],
)  # fmt: skip
def test_rows_are_numbered_as_their_engine_would(tmp_path, dialect, numbered, before, wanted):
    script = f"CREATE TABLE t (n INT, id INT {numbered}; {before}; INSERT INTO t (n) VALUES (9)"
    assert loaded_ids(tmp_path, script, dialect) == wanted


@pytest.mark.parametrize(
    "move", ["SELECT setval('t_id_seq', 5)", "ALTER SEQUENCE public.t_id_seq RESTART WITH 100"]
)
def test_numbers_from_a_moved_sequence_are_refused(tmp_path, move):
    script = f"CREATE TABLE t (n int, id serial); {move}; INSERT INTO t "
    assert loaded_ids(tmp_path, script + "VALUES (1, 8)", "postgres") == [8]
    with pytest.raises(Broken, match="numbers that it gives id cannot be told"):
        loaded_ids(tmp_path, script + "(n) VALUES (1)", "postgres")


def test_sql_server_needs_no_semicolons(tmp_path):
    script = """
        SET NOCOUNT ON
        CREATE TABLE t (n INT, id INT IDENTITY)
        INSERT INTO t (n) VALUES (1)
        SET IDENTITY_INSERT t ON
        INSERT t (n, id) VALUES (2, 5)
        SET IDENTITY_INSERT t OFF
        INSERT t (n) VALUES (3)
        UPDATE t
        SET n = 4 WHERE n = 1
    """
    assert loaded_ids(tmp_path, script, "tsql") == [5, 6, 1]
