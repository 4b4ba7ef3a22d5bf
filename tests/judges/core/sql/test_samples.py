from dataclasses import replace

import pytest

from judges.core.sql import samples
from judges.core.sql.engines.database import open_database
from judges.core.sql.jobs import ShowTables
from judges.core.sql.limits import DEFAULT_LIMITS
from tests.support.cars import GOLD, SCRIPT
from tests.support.sql import sqlite_file


@pytest.mark.parametrize("may_pay", [False, True])
def test_rows_that_cost_money_are_read_only_when_asked_for(tmp_path, may_pay):
    target = sqlite_file(tmp_path / "cars.sqlite", SCRIPT)
    database = open_database(target)
    database.capabilities = replace(database.capabilities, queries_cost_money=True)
    shown = samples.tables_shown(ShowTables(target, (GOLD,), DEFAULT_LIMITS, may_pay), database)
    database.close()
    assert [bool(table["rows"]) for table in shown["tables"]] == [may_pay]
