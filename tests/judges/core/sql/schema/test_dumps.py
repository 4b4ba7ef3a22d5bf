"""Schemas as each warehouse's own tools write them."""

from contextlib import closing

import pytest

from judges.core.attempt import SqlTarget
from judges.core.sql.engines.database import open_database
from judges.core.sql.errors import Broken
from judges.core.sql.schema.migrations import Script, migrations_among
from judges.core.sql.schema.reading.script import read_tables
from tests.support.sql import script_file


def summary(ddl, dialect):
    """Each table in a line. `!` marks NOT NULL, and `?` a key that nothing enforces."""
    lines = []
    for table in read_tables([Script("", ddl)], dialect):
        parts = [
            c.name + "!" * c.not_null + (c.collation and f"~{c.collation}") for c in table.columns
        ]
        parts += [f"key({' '.join(key)})" + "?" * (key in table.assumed) for key in table.keys]
        parts += [f"{' '.join(key.columns)}->{key.path}" for key in table.foreign_keys]
        parts += ["opaque" if table.opaque else "view"] * bool(table.view)
        lines.append(f"{table.path}: {'withdrawn' if table.withdrawn else ' '.join(parts)}")
    return lines


DUMPS = {
    "snowflake": (
        """
        create or replace database SHOP;
        create or replace schema RAW DEFAULT_DDL_COLLATION='en-ci';
        create or replace TRANSIENT TABLE ORDERS cluster by LINEAR(ID)(
            ID NUMBER(38,0) NOT NULL autoincrement start 1 increment 1, "note" VARCHAR(9)
                COMMENT 'a;b',
            constraint PK primary key (ID) rely
        )COMMENT='it''s'
        ;
        create or replace schema MART;
        create or replace view BIG(ID) as select id from orders where id > 9;
        create or replace TABLE ORDERS (ID NUMBER, V VARIANT) WITH ROW ACCESS POLICY P ON (ID);
        create or replace dynamic table D(ID) lag = '1 hour' warehouse = W as select id
            from raw.orders;
        CREATE OR REPLACE PROCEDURE P() RETURNS INT LANGUAGE SQL AS 'begin drop table orders; end';
        CREATE OR REPLACE FILE FORMAT F SKIP_HEADER = 1;
        """,
        [
            "SHOP.RAW.ORDERS: ID! note~en-ci key(ID)?", "SHOP.MART.BIG: ID opaque",
            "SHOP.MART.ORDERS: ID V", "SHOP.MART.D: ID opaque",
        ],
    ),
    "bigquery": (
        """
        CREATE TABLE `my-p.ds.events_20240101`
        (
          id INT64 NOT NULL OPTIONS(description="the key, isn't it"),
          items ARRAY<STRUCT<k STRING, v STRUCT<a INT64, b NUMERIC(9, 2)>>>, range RANGE<DATE>,
          PRIMARY KEY (id) NOT ENFORCED
        )
        PARTITION BY DATE(_PARTITIONTIME) CLUSTER BY id OPTIONS(description='''x;''',
            labels=[("a", "b")]);
        CREATE VIEW my-p.ds.v OPTIONS(description="") AS SELECT * FROM `my-p`.ds.events_20240101;
        """,
        ["my-p.ds.events_20240101: id! items range key(id)?", "my-p.ds.v: id items range view"],
    ),
    "databricks": (
        """
        CREATE TABLE main.s.t (id BIGINT GENERATED ALWAYS AS IDENTITY, m MAP<STRING, INT>, s STRING)
        USING delta PARTITIONED BY (id) TBLPROPERTIES ('delta.x' = '1') DEFAULT COLLATION UTF8_LCASE
        CREATE TABLE main.s.u (s STRUCT<a: INT, b: STRING> COMMENT 'x') PARTITIONED BY (day DATE)
        """,
        ["main.s.t: id m~UTF8_LCASE s~UTF8_LCASE", "main.s.u: s day"],
    ),
    "clickhouse": (
        """CREATE TABLE db.t (`id` UInt64 CODEC(Delta), `n` Nullable(Int8), INDEX i n TYPE minmax,
        PRIMARY KEY (id)) ENGINE = MergeTree ORDER BY (id) SETTINGS index_granularity = 8192""",
        ["db.t: id! n"],
    ),
    "trino": (
        "CREATE TABLE hive.s.t (a row(x int, y array(varchar)), b timestamp(3) with time zone"
        " NOT NULL)"
        "\nWITH (format = 'ORC', partitioned_by = ARRAY['a', 'b'])",
        ["hive.s.t: a b!"],
    ),
    "redshift": (
        "CREATE TABLE public.t (id integer NOT NULL identity(1, 1) ENCODE az64 distkey, s super,"
        " UNIQUE (id)) DISTSTYLE KEY SORTKEY (id);",
        ["public.t: id! s key(id)?"],
    ),
    "postgres": (
        r"""
\restrict abc
SELECT pg_catalog.set_config('search_path', '', false);
CREATE TYPE public.mood AS ENUM ('sad', 'glad');
CREATE FUNCTION public.f() RETURNS trigger AS $_$ BEGIN DROP TABLE c; END; $_$ LANGUAGE plpgsql;
CREATE TABLE public.c (id integer NOT NULL, m public.mood, index text[] DEFAULT '{}'::text[]);
ALTER TABLE public.c OWNER TO me;
CREATE SEQUENCE public.c_id_seq; ALTER TABLE public.c_id_seq OWNER TO me;
CREATE TABLE public."O" (id integer, cid integer, price money);
ALTER TABLE public."O" ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME s
    START WITH 1);
CREATE MATERIALIZED VIEW public.m AS SELECT c.id FROM public.c WITH NO DATA;
ALTER TABLE ONLY public.c ALTER COLUMN id SET DEFAULT nextval('public.c_id_seq'::regclass);
COPY public.c (id) FROM stdin;
1	it's
\.
SELECT pg_catalog.setval('public.c_id_seq', 1, true);
ALTER TABLE ONLY public.c ADD CONSTRAINT c_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX o ON public."O" USING btree (id DESC NULLS LAST) INCLUDE (cid);
CREATE TRIGGER t BEFORE UPDATE ON public.c FOR EACH ROW EXECUTE FUNCTION public.f();
ALTER TABLE ONLY public."O" ADD CONSTRAINT k FOREIGN KEY (cid) REFERENCES public.c(id) ON
    DELETE SET NULL;
GRANT ALL ON TABLE public.c TO me;
        """,
        [
            "public.c: id! m index key(id)", "public.O: id cid price key(id) cid->public.c",
            "public.m: id opaque",
        ],
    ),
    "mysql": (
        r"""
/*M!999999\- enable the sandbox mode */
/*!40101 SET NAMES utf8mb4 */;
DROP TABLE IF EXISTS `o`;
CREATE TABLE `o` (
  `id` mediumint(8) unsigned NOT NULL AUTO_INCREMENT, `p` int DEFAULT NULL COMMENT 'it\'s',
  `at` timestamp NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (`id`), KEY `p` (`p`), CONSTRAINT `k` FOREIGN KEY (`p`) REFERENCES `p` (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=7 DEFAULT CHARSET=utf8mb4;
LOCK TABLES `o` WRITE; /*!40000 ALTER TABLE `o` DISABLE KEYS */; UNLOCK TABLES;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`me`@`%`*/ /*!50003 TRIGGER t AFTER INSERT ON o FOR EACH ROW
BEGIN IF 1 THEN DROP TABLE o; END IF; END */;;
DELIMITER ;
CREATE TABLE `p` (`id` int NOT NULL, `s` text, UNIQUE KEY `id` (`id`), UNIQUE KEY `s` (`s`(9)))
  DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
/*!50001 CREATE VIEW `v` AS SELECT 1 AS `id` */;
/*!50001 DROP VIEW IF EXISTS `v`*/;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`me`@`%` SQL SECURITY DEFINER */
/*!50001 VIEW `v` AS select `o`.`id` AS `id`, '*/' AS `s` from `o` */;
        """,
        ["o: id! p at key(id) p->p", "p: id! s~utf8mb4_bin key(id)", "v: id s view"],
    ),
    "tsql": (
        """
USE [shop]
GO
IF NOT EXISTS (SELECT * FROM sys.objects WHERE object_id = OBJECT_ID(N'[dbo].[c]'))
BEGIN
CREATE TABLE [dbo].[c]([id] [int] IDENTITY(1,1) NOT NULL, [a b] [dbo].[Name] NULL,
 CONSTRAINT [PK] PRIMARY KEY CLUSTERED ([id] ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]) ON [PRIMARY]
END
GO
CREATE TABLE o (id int, c int, d int, twice AS (id * 2) PERSISTED)
ALTER TABLE [dbo].[o] ADD CONSTRAINT [DF] DEFAULT ((0)) FOR [c]
GO
CREATE PROCEDURE p AS SET NOCOUNT ON; DROP TABLE o;
GO
ALTER TABLE [dbo].[o] WITH CHECK ADD CONSTRAINT [F] FOREIGN KEY([c]) REFERENCES [dbo].[c] ([id])
GO
ALTER TABLE [dbo].[o] WITH NOCHECK ADD CONSTRAINT [G] FOREIGN KEY([d]) REFERENCES [dbo].[c] ([id])
ALTER TABLE [dbo].[o] CHECK CONSTRAINT [G]
EXEC sp_rename 'o.id', 'n', 'COLUMN'
GO
        """,
        ["shop.dbo.c: id! a b key(id)", "shop.dbo.o: n c d twice c->shop.dbo.c"],
    ),
    "oracle": (
        """
CREATE TABLE "HR"."C" ("ID" NUMBER(6,0) NOT NULL ENABLE, "S" VARCHAR2(9 BYTE) NOT NULL DISABLE,
  CONSTRAINT "K" UNIQUE ("S") ENABLE NOVALIDATE) SEGMENT CREATION IMMEDIATE STORAGE(INITIAL 65536)
/
ALTER TABLE hr.c ADD (a DATE, b DATE NOT NULL);
ALTER TABLE hr.c MODIFY (id NULL);
        """,
        ["HR.C: ID S A B!"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("dialect", DUMPS)
def test_a_dump_is_read(dialect):
    ddl, wanted = DUMPS[dialect]
    assert summary(ddl, dialect) == wanted


@pytest.mark.parametrize(
    ("dialect", "statement", "wanted"),
    [
        ("postgres", "ALTER TABLE t FROBNICATE a", "withdrawn"),
        ("postgres", "DO $$ BEGIN ALTER TABLE t DROP CONSTRAINT k; END $$", "a! b"),
        ("postgres", "DO $$ BEGIN IF f() THEN ALTER TABLE t DROP a; END IF; END $$", "withdrawn"),
        ("postgres", "DO $$ BEGIN EXECUTE 'ALTER TABLE t' || n || ' DROP a'; END $$", "withdrawn"),
        ("postgres", "SELECT AddGeometryColumn('t', 'g', 4326, 'POINT', 2)", "withdrawn"),
        ("postgres", "BEGIN; ALTER TABLE t ADD UNIQUE (b); ROLLBACK", "withdrawn"),
        ("postgres", "ALTER TABLE t DROP CONSTRAINT k", "a! b"),
        ("postgres", "ALTER TABLE t ADD UNIQUE (b), DROP CONSTRAINT t_b_key", "a! b key(a)"),
        ("postgres", "ALTER TABLE t ALTER a DROP NOT NULL, ADD UNIQUE (b) DEFERRABLE",
         "a b key(a)"),
        ("postgres", "ALTER TABLE t RENAME a TO z", "z! b key(z)"),
        ("postgres", "ALTER TABLE t DROP COLUMN a", "b"),
        ("postgres", "CREATE UNIQUE INDEX ON t (b) WHERE a > 0", "a! b key(a)"),
        ("postgres", "CREATE TEMP TABLE t (c int); ALTER TABLE t ADD UNIQUE (c)", "a! b key(a)"),
        ("mysql", "ALTER TABLE t CHANGE b c INT NOT NULL FIRST, DROP INDEX k, LOCK=NONE", "c! a!"),
        ("mysql", "ALTER TABLE t MODIFY a BIGINT", "a b key(a)"),
        ("mysql", "ALTER TABLE t ADD c INT INVISIBLE", "withdrawn"),
        ("mysql", "SET @s = 'ALTER TABLE t DROP INDEX k'; PREPARE s FROM @s", "withdrawn"),
        ("snowflake", "ALTER TABLE t ADD c INT, d INT; ALTER TABLE t DROP COLUMN b, c",
         "A! D key(A)?"),
        ("snowflake", "ALTER TABLE t MODIFY COLUMN a SET MASKING POLICY p", "A B"),
        ("snowflake", "ALTER TABLE elsewhere SWAP WITH t", "withdrawn"),
    ],
)  # fmt: skip
def test_a_later_statement_changes_or_withdraws_only_its_table(dialect, statement, wanted):
    ddl = "CREATE TABLE t (a int NOT NULL, b int, CONSTRAINT k UNIQUE (a)); CREATE TABLE u (n int);"
    found = dict(line.lower().split(": ") for line in summary(ddl + statement, dialect))
    assert (found["t"], found["u"]) == (wanted.lower(), "n")


def test_descriptions_are_kept():
    ddl = (
        """CREATE TABLE t (a int); COMMENT ON TABLE t IS 'Ann''s'; COMMENT ON COLUMN t.a IS 'Age'"""
    )
    [table] = read_tables([Script("", ddl)], "postgres")
    assert (table.description, table.columns[0].description) == ("Ann's", "Age")


@pytest.mark.parametrize(
    ("ddl", "cause"),
    [
        ("CREATE TABEL t (n INT)", "line 1 is not understood: CREATE TABEL"),
        ("CREATE TABLE t (n INT);\nCREATE TABLE u (s TEXT DEFAULT 'x)", "line 2: a quote is not"),
        ("CREATE TABLE t (n INT", "line 1 is not understood"),
        ("-- nothing", "defines no table"),
    ],
)
def test_a_script_that_cannot_be_read_is_refused(tmp_path, ddl, cause):
    with pytest.raises(Broken, match=cause):
        open_database(script_file(tmp_path / "s.sql", ddl, "postgres", role="schema"))


def test_every_shared_schema_loads_whole(shared_data):
    for path in sorted((shared_data / "dialects").glob("*/*.sql")):
        target = SqlTarget(schema=str(path), dialect=path.stem.split("-")[0])
        with closing(open_database(target)) as database:
            assert database.run("SELECT count(*) FROM c").rows == [(0,)], path


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ("10_b.up.sql 10_b.down.sql 9_a.up.sql README.md", "9_a.up.sql 10_b.up.sql"),
        ("R__v.sql V1_1__b.sql V1__a.sql U1__a.sql V10__c.sql",
         "V1__a.sql V1_1__b.sql V10__c.sql R__v.sql"),
        ("2_b/up.sql 2_b/down.sql 1_a/migration.sql", "1_a/migration.sql 2_b/up.sql"),
        ("1_a_up.sql 1_a_down.sql 2_scale_down.sql", "1_a_up.sql 2_scale_down.sql"),
        ("shop.sql 2024_sales.sql", ""),
    ],
)  # fmt: skip
def test_migrations_run_in_order_and_never_backwards(files, wanted):
    assert migrations_among(files.split()) == wanted.split()


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
def test_a_folder_of_migrations_is_a_schema(tmp_path, dialect):
    (tmp_path / "9_a.sql").write_text(
        "-- +goose Up\nCREATE TABLE t (a int)\n-- +goose Down\nDROP TABLE t"
    )
    (tmp_path / "10_b.sql").write_text("ALTER TABLE t ADD b int;", encoding="utf-16")
    with closing(open_database(SqlTarget(schema=str(tmp_path), dialect=dialect))) as database:
        assert [column.name for column in database.tables[0].columns] == ["a", "b"]


@pytest.mark.parametrize(
    ("dialect", "statements", "wanted"),
    [
        ("postgres", "ALTER TABLE t DROP CONSTRAINT IF EXISTS other", ["id", "k", "n > 0"]),
        ("postgres", "ALTER TABLE t DROP CONSTRAINT t_n_check", ["id", "k"]),
        ("postgres", "ALTER TABLE t DROP CONSTRAINT t_pkey", ["k", "n > 0"]),
        ("postgres", "ALTER TABLE t ADD CHECK (k > 0), DROP CONSTRAINT t_n_check",
         ["id", "k", "k > 0"]),
        ("postgres", "ALTER TABLE t RENAME CONSTRAINT t_pkey TO p; ALTER TABLE t DROP CONSTRAINT p",
         []),
        ("postgres", "ALTER INDEX t_pkey RENAME TO p; ALTER TABLE t DROP CONSTRAINT p", []),
        ("postgres", "CREATE UNIQUE INDEX i ON t (n); ALTER INDEX i RENAME TO j",
         ["id", "k", "n", "n > 0"]),
        ("postgres", "CREATE UNIQUE INDEX i ON t (n); ALTER INDEX i RENAME TO j; DROP INDEX j",
         ["id", "k", "n > 0"]),
        ("postgres", "ALTER TABLE t ADD CHECK (N::text > 'n'); ALTER TABLE t RENAME n TO m",
         ["id", "k", '"m" > 0', """"m"::text > 'n'"""]),
        ("postgres", "CREATE UNIQUE INDEX i ON t (n); ALTER TABLE t ADD CONSTRAINT c UNIQUE USING "
         "INDEX i; ALTER TABLE t DROP CONSTRAINT c", ["id", "k", "n > 0"]),
        ("postgres", "CREATE TABLE u (LIKE t INCLUDING ALL)", ["id", "k", "n > 0"]),
        ("postgres", "CREATE TABLE u (LIKE t)", []),
        ("mysql", "CREATE TABLE u LIKE t", ["id", "k", "n > 0"]),
        ("mysql", "ALTER TABLE t DROP INDEX k", ["id", "n > 0"]),
        ("mysql", "CREATE TABLE u (a INT UNIQUE KEY, b SERIAL, c INT KEY)", ["c", "a", "b"]),
    ],
)  # fmt: skip
def test_the_keys_and_checks_that_the_engine_keeps_are_kept(dialect, statements, wanted):
    ddl = f"CREATE TABLE t (id int PRIMARY KEY, k int UNIQUE, n int CHECK (n > 0)); {statements}"
    table = read_tables([Script("", ddl)], dialect)[-1]
    assert [*map(" ".join, table.keys), *table.checks] == wanted


@pytest.mark.parametrize("declared", ["ENUM ('a', 'b')", 'enum("a","b")'])
def test_an_enum_holds_only_its_values(court, tmp_path, declared):
    ddl = f"CREATE TABLE t (id INT PRIMARY KEY, s {declared} NOT NULL)"
    target = script_file(tmp_path / "s.sql", ddl, "mysql", role="schema")
    gold, output = (f"SELECT id FROM t WHERE s {test}" for test in ("= 'a'", "IN ('a', 'c')"))
    assert court("sql", gold, output, target).verdict != "fail"
    assert court("sql", gold, output.replace("'c'", "'b'"), target).verdict == "fail"
