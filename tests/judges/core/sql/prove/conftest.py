import random
from functools import cache

import pytest

from tests.support import random_sql
from tests.support.schemas import schema_from_ddl


@pytest.fixture(scope="session")
def schema():
    """The small schema in a dialect."""
    return cache(lambda dialect: schema_from_ddl(random_sql.DDL, dialect))


@pytest.fixture(scope="session")
def databases():
    """Random SQLite databases for it; `mixed` ones hold text and fractions in INTEGER columns."""

    @cache
    def make(mixed, count):
        return [random_sql.database(random.Random(seed), mixed) for seed in range(count)]

    return make
