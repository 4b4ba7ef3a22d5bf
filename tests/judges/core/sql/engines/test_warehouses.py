"""The warehouses' real drivers, in the sandbox, against stand-ins that record what is sent."""

import asyncio
import json
import re
import signal
from contextlib import contextmanager
from dataclasses import replace

import psutil
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from judges.core.attempt import SqlTarget
from judges.core.errors import BadDatabase
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.sources import WAREHOUSES
from judges.core.sql.engines.warehouse import shared
from judges.core.sql.engines.warehouse.reading import only_reading
from judges.core.sql.errors import Rejected, Unavailable, Untranslatable
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import DEFAULT_LIMITS
from tests.support.installation import eventually
from tests.support.sql import FOUR_ROWS, Court, said
from tests.support.warehouses import STAND_INS
from tests.support.warehouses.base import SECRET

SHOP = f"""{FOUR_ROWS}
    CREATE TABLE people (id INTEGER PRIMARY KEY, city TEXT);
    CREATE TABLE orders (id INTEGER, buyer INTEGER REFERENCES people (id));
    CREATE VIEW named AS SELECT name FROM t;
    COMMENT ON COLUMN people.city IS 'Where they live';
    INSERT INTO people VALUES (1, 'Oslo');
"""
NAMES = "SELECT name FROM t"


@contextmanager
def variables(values):
    """Only these credentials, whatever the machine has."""
    with pytest.MonkeyPatch.context() as patch:
        for server in WAREHOUSES:
            for name in server.environment():
                patch.delenv(name, raising=False)
        for name, value in values.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module", params=STAND_INS)
def running(request):
    everyones = {k: v for each in STAND_INS.values() for k, v in each.variables.items()}
    with STAND_INS[request.param](SHOP) as stand_in, variables(everyones), Court(size=1) as court:
        yield stand_in, court


@pytest.fixture
def warehouse(running):
    running[0].ran.clear()
    return running[0]


@pytest.fixture
def judge(running, request):
    """Each test has a URL of its own, and so shares no result with another."""
    stand_in, court = running

    def judged(name, gold, output, options="", **settings):
        own = options or f"max_scan={len(request.node.name)}GB"
        return court(name, gold, output, stand_in.target(own), **settings)

    return judged


@pytest.fixture
def executed(running):
    """The verdict on the rows alone, with no search for its causes."""
    stand_in, court = running

    def verdict(gold, output, options="max_scan=1TB"):
        job = Execute(stand_in.target(options), gold, output, DEFAULT_LIMITS, Comparison())
        return said(court.wait(court.sandbox.decide(job)))

    return verdict


def sent(warehouse):
    return [query.sql for query in warehouse.ran]


def test_it_conforms(running):
    stand_in, court = running
    assert court.nonconformities(stand_in.target()) == []
    assert all(re.match("SELECT|WITH", query.sql) for query in stand_in.ran + stand_in.compiled)
    assert stand_in.ran[-1].sql.startswith("SELECT name")
    assert not [path for path, *_ in stand_in.requests if re.search("telemetry|feature", path)]


def test_the_schema_comes_from_the_catalogue(running):
    stand_in, court = running
    description = court.wait(court.sandbox.describe(stand_in.target()))
    text = description.schema_text.lower()
    assert (description.dialect, description.tables) == (stand_in.dialect, 4)
    assert all(part in text for part in ("primary key", "references", "view"))


def test_a_proof_runs_nothing(warehouse, judge):
    outcome = judge("sql", "SELECT DISTINCT id FROM people", "SELECT p.id FROM shop.s.people p")
    assert (said(outcome), outcome.basis, sent(warehouse)) == ("pass assumed-key", "proven", [])


def test_only_the_gold_and_outputs_run_each_once_tagged_and_timed(warehouse, judge):
    gold, outputs = f"{NAMES} WHERE n > 2", [f"{NAMES} WHERE n >= 2", f"{NAMES} WHERE n = 1"]
    close, wrong, again = (judge("sql", gold, output) for output in (*outputs, outputs[0]))
    assert (said(close), said(wrong), said(again)) == ("pass? fragile", "fail", "pass? fragile")
    assert sent(warehouse) == [gold, *outputs]
    assert {*map(warehouse.tag_and_timeout, warehouse.ran)} == {("evalsite", 120)}
    scans = [each.trail[1].evidence.get("scanned") for each in (close, wrong, again)]
    assert scans == [{"queries": n, "bytes": n << 20, "unmeasured": 0} for n in (2, 1)] + [None]


def test_a_large_scan_is_refused_before_it_runs(warehouse, judge, monkeypatch):
    monkeypatch.setattr(warehouse, "table_bytes", 11 << 30)
    outcome = judge("sql-execute", "SELECT 1", f"{NAMES} WHERE n = 77", "timeout=120")
    assert (said(outcome), sent(warehouse)) == ("inconclusive !limit", ["SELECT 1"])
    assert "would scan 11 GB, and the limit is 10 GB" in outcome.explanation
    if warehouse.dialect == "bigquery":
        assert warehouse.ran[0].settings["query"]["maximumBytesBilled"] == str(10 << 30)


def test_ties_are_probed_only_if_the_url_allows_it(warehouse, executed):
    gold, output = f"{NAMES} WHERE n > 0 ORDER BY n DESC LIMIT 1", f"{NAMES} WHERE n = 1"
    assert (executed(gold, output), sent(warehouse)) == ("inconclusive", [gold, output])
    assert executed(gold, output, "extra_queries=true") == "fail gold-tie"


def test_a_difference_fails_unless_it_would_take_more_queries_to_explain(executed):
    by_n, first = f"{NAMES} WHERE n > 0 ORDER BY n DESC", "ROW_NUMBER() OVER (ORDER BY n) = 1"
    expected = {
        (by_n, f"{NAMES} WHERE n > 0 ORDER BY n"): "inconclusive",
        (f"{NAMES} WHERE n = 5", f"{by_n} LIMIT 1"): "inconclusive",
        (f"SELECT * FROM ({by_n} LIMIT 1)", f"{NAMES} WHERE n = 1"): "inconclusive",
        (f"{NAMES} WHERE n = 5 QUALIFY {first}", f"{NAMES} WHERE n = 1"): "inconclusive",
        (f"{NAMES} WHERE CURRENT_DATE > '2001-01-01'", by_n): "inconclusive clock",
        (f"{by_n} LIMIT 2", f"{NAMES} WHERE n = 1"): "fail",
        (f"{by_n} LIMIT 9", NAMES): "fail",
    }
    assert {pair: executed(*pair) for pair in expected} == expected


def test_generated_rows_reach_a_view_from_its_table(judge):
    outcome = judge("sql", "SELECT name FROM named", f"{NAMES} WHERE name != 'z'")
    assert said(outcome) == "pass? fragile"
    assert [*map(str.lower, outcome.trail[1].evidence["counterexample"]["tables"])] == ["t"]


def test_an_outage_fails_no_output(judge):
    outcome = judge("sql-execute", NAMES, "SELECT 'outage' FROM t")
    assert said(outcome) == "inconclusive !no-database"


def test_a_slow_query_is_cancelled(warehouse, judge):
    outcome = judge("sql-execute", {"rows": [[1]]}, "SELECT 'endless'", timeout=0.05)
    assert (said(outcome), warehouse.ran[0].cancelled) == ("inconclusive !limit", True)


def test_only_its_own_processes_have_its_credentials(running, four_rows):
    stand_in, court = running
    for target in (four_rows, stand_in.target()):
        assert said(court("sql-execute", "SELECT 1", "SELECT 1", target)) == "pass"
    held = [
        {name for name, value in child.environ().items() if value == SECRET}
        for child in psutil.Process().children()
    ]
    assert [names for names in held if names] == [set(stand_in.variables)]


def test_a_query_is_cancelled_when_nobody_waits_for_it(running, warehouse):
    stand_in, court = running
    job = Execute(stand_in.target(), None, "SELECT 'endless', 2", DEFAULT_LIMITS, Comparison())

    async def give_up():
        asked = asyncio.create_task(court.sandbox.decide(job))
        await asyncio.to_thread(eventually, lambda: stand_in.ran)
        asked.cancel()
        await asyncio.to_thread(eventually, lambda: stand_in.ran[0].cancelled)

    court.wait(give_up())
    assert len(stand_in.ran) == 1


@pytest.fixture(scope="module")
def key():
    private = rsa.generate_private_key(65_537, 2_048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    ways = serialization.NoEncryption(), serialization.BestAvailableEncryption(b"phrase")
    return [private.private_bytes(*form, way).decode() for way in ways]


def test_a_key_pair_signs_in_and_a_wrong_password_is_not_repeated(key, tmp_path):
    (tmp_path / "key.p8").write_text(key[1])
    given = {
        "SNOWFLAKE_PRIVATE_KEY_FILE": str(tmp_path / "key.p8"),
        "SNOWFLAKE_PRIVATE_KEY_PASSPHRASE": "phrase",
    }
    with STAND_INS["snowflake"](FOUR_ROWS) as stand_in, variables(given), Court(size=1) as court:
        assert court.wait(court.sandbox.describe(stand_in.target())).tables == 1
        assert stand_in.login["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
        assert "PLATFORM" not in stand_in.login["CLIENT_ENVIRONMENT"]
        wrong = SqlTarget(stand_in.target().database.replace("ann@", "ann:swordfish@"))
        with pytest.raises(BadDatabase, match=r"\[hidden\] is incorrect"):
            court.wait(court.sandbox.describe(wrong))


@pytest.mark.parametrize("kind", ["bigquery", "databricks"])
def test_a_service_account_signs_in_and_a_dead_workers_query_is_cancelled(kind, key):
    with STAND_INS[kind](FOUR_ROWS) as stand_in:
        account = {"type": "service_account", "client_email": "ann@shop.invalid"}
        account |= {"private_key": key[0], "token_uri": f"{stand_in.endpoint}/token"}
        given = {
            "BIGQUERY_CREDENTIALS": json.dumps(account),
            "DATABRICKS_CLIENT_ID": "ann",
            "DATABRICKS_CLIENT_SECRET": "its-secret",
        }
        job = Execute(stand_in.target(), None, "SELECT 'endless'", DEFAULT_LIMITS, Comparison())

        async def orphan(sandbox):
            before = psutil.Process().children()
            asked = asyncio.create_task(sandbox.decide(job))
            await asyncio.to_thread(eventually, lambda: stand_in.ran)
            [child] = set(psutil.Process().children()) - set(before)
            # As the closing of its standard input does. The loop is held, so the pool sees nothing.
            child.send_signal(signal.SIGIO)
            eventually(lambda: stand_in.ran[0].cancelled)
            asked.cancel()

        with variables(given), Court(size=1) as court:
            court.wait(orphan(court.sandbox))
        assert stand_in.requests[0][0].endswith("/token")


def test_what_is_missing_is_named(court, monkeypatch, closed_port):
    def refusal(kind):
        url = f"{STAND_INS[kind].url}endpoint=http://127.0.0.1:{closed_port}"
        return court("sql", NAMES, NAMES, SqlTarget(url)).explanation

    with variables({}):
        assert all(variable in refusal(k) for k in STAND_INS for variable in STAND_INS[k].variables)
        monkeypatch.setattr("judges.core.sql.engines.warehouse.find_spec", lambda name: None)
        assert all(f"evalsite[{kind}]" in refusal(kind) for kind in STAND_INS)


@pytest.mark.parametrize(
    ("dialect", "sql", "error"),
    [
        ("snowflake", "SELECT 1 ->> DELETE FROM t", Rejected),
        ("snowflake", "SELECT 1 // note\n; DROP TABLE t", Rejected),
        ("snowflake", "WITH p AS PROCEDURE () RETURNS INT AS $$ x $$ CALL p()", Rejected),
        ("snowflake", "EXECUTE IMMEDIATE 'DROP TABLE t'", Rejected),
        ("snowflake", "PUT file:///tmp/x @s", Rejected),
        ("snowflake", "SELECT SYSTEM$CANCEL_ALL_QUERIES(1)", Untranslatable),
        ("snowflake", 'SELECT "SYSTEM$WAIT" (1)', Untranslatable),
        ("snowflake", "SELECT ids.NEXTVAL", Untranslatable),
        ("snowflake", "SELECT insert(a, 1, 1, ';'), 'delete' FROM t; -- done", None),
        ("bigquery", "EXPORT DATA OPTIONS (uri = 'gs://b/*') AS SELECT 1", Rejected),
        ("bigquery", "BEGIN SELECT 1; END", Rejected),
        ("bigquery", "SELECT * FROM EXTERNAL_QUERY('c', 'x')", Untranslatable),
        ("bigquery", "SELECT GENERATE_ARRAY(1, 2), r'\\d;' # ; DROP", None),
        ("databricks", "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a", Rejected),
        ("databricks", "FROM t INSERT OVERWRITE TABLE u SELECT *", Rejected),
        ("databricks", "SELECT reflect('java.lang.System', 'exit', 1)", Untranslatable),
        ("databricks", "SELECT 'open", Rejected),
        ("databricks", "SELECT `update` FROM t WHERE the parser gives up", None),
    ],
)
def test_only_one_reading_statement_is_sent(dialect, sql, error):
    [server] = [each for each in WAREHOUSES if each.capabilities.dialect == dialect]
    if error:
        with pytest.raises(error):
            only_reading(sql, dialect, server.unsafe_functions)
    else:
        assert only_reading(sql, dialect, server.unsafe_functions) == sql.split("; --")[0]


def test_a_result_is_shared_until_it_is_old_and_an_outage_never(tmp_path, monkeypatch):
    def outage():
        raise Unavailable

    with pytest.raises(Unavailable):
        shared.once(tmp_path, "a", outage)
    assert [shared.once(tmp_path, "a", lambda n=n: n) for n in (None, 2)] == [None, None]
    assert shared.once(tmp_path, "a", lambda: 3, seconds=-1) == 3
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert shared.once(tmp_path, "a", lambda: 4) == 4
    monkeypatch.setattr(shared, "KEPT_SECONDS", -1)
    shared.remove_old(tmp_path)
    assert not file.exists()


def test_a_dbt_project_resolves_and_its_tests_are_assumed(running, warehouse, tmp_path):
    tests = [{"kind": kind, "column": "name"} for kind in ("unique", "not_null")]
    model = {"call": ["ref", "p", "things"], "table": "t", "namespace": "other", "tests": tests}
    project = {"evalsite_dbt": 1, "name": "p", "adapter": "", "relations": {"model.p.t": model}}
    (path := tmp_path / "p.dbt.json").write_text(json.dumps(project))
    target, court = replace(warehouse.target("max_scan=7TB"), schema=str(path)), running[1]
    gold = "SELECT name FROM {{ ref('things') }}"
    assert said(court("sql", gold, "SELECT DISTINCT name FROM t", target)) == "pass assumed-key"
    assert not sent(warehouse)
    assert said(court("sql-execute", gold, f"{NAMES} WHERE name <> 'z'", target)) == "pass"
    assert len(sent(warehouse)) == 2
