import pytest

from judges.core.attempt import SqlTarget
from judges.core.sql.engines.database import open_database
from judges.core.sql.generate import find_counterexample

STORE = """
CREATE TABLE shops (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT, opened DATE);
CREATE TABLE sales (
    id INTEGER PRIMARY KEY,
    shop_id INTEGER REFERENCES shops (id),
    item TEXT NOT NULL,
    amount INTEGER,
    weight REAL
);
"""


class Searcher:
    """Searches one schema. A script that inserts rows stands for a real database."""

    def __init__(self, folder, ddl, dialect):
        self.ddl = ddl
        path = folder / "database.sql"
        path.write_text(ddl)
        source = {"database" if "INSERT" in ddl else "schema": str(path)}
        self.database = open_database(SqlTarget(**source, dialect=dialect))

    def __call__(self, gold, output, observed=False, **options):
        database = self.database
        return find_counterexample(
            gold,
            output,
            database.observed if observed else database.schema,
            database.dialect,
            observed=observed,
            own=database.scratch,
            **options,
        )


@pytest.fixture(scope="session")
def searcher(tmp_path_factory):
    made = {}

    def make(ddl=STORE, dialect="sqlite"):
        if (ddl, dialect) not in made:
            made[ddl, dialect] = Searcher(tmp_path_factory.mktemp("search"), ddl, dialect)
        return made[ddl, dialect]

    yield make
    for each in made.values():
        each.database.close()


@pytest.fixture
def search(searcher):
    return searcher()
