"""A small shop with seeded rows, on which nearly any slip in a query changes its result."""

import random

import pytest

from tests.support.sql import duckdb_file, script_file, sqlite_file

DDL = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT NOT NULL, country TEXT NOT NULL,
    age INTEGER NOT NULL
);
CREATE TABLE products (id INTEGER PRIMARY KEY, make TEXT, model TEXT, price INTEGER NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id),
    product_id INTEGER NOT NULL REFERENCES products (id), amount INTEGER NOT NULL, status TEXT
);
CREATE TABLE payments (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id),
    product_id INTEGER NOT NULL REFERENCES products (id), amount INTEGER NOT NULL, status TEXT
);
"""
CITIES = {"Paris": "France", "Lyon": "France", "Oslo": "Norway", "Lima": "Peru", "Cusco": "Peru"}


@pytest.fixture(scope="session")
def shop_script():
    rng = random.Random(1)
    cities = [rng.choice(list(CITIES)) for _ in range(30)]
    rows = {
        "customers": [
            (n, f"Name {n:02}", city, CITIES[city], 20 + n % 7 * 5) for n, city in enumerate(cities)
        ],
        "products": [(n, f"Make {n % 3}", f"Model {n}", 10 * n + 5) for n in range(8)],
    }
    for table in ("orders", "payments"):
        rows[table] = [
            (n, rng.randrange(24), rng.randrange(8), amount, rng.choice(["paid", "paid", "open"]))
            for n, amount in enumerate(rng.sample(range(1, 200), 120))
        ]
    inserts = (f"INSERT INTO {t} VALUES {', '.join(map(repr, r))};" for t, r in rows.items())
    return DDL + "\n".join(inserts)


@pytest.fixture(scope="session")
def shop(tmp_path_factory, shop_script):
    return sqlite_file(tmp_path_factory.mktemp("causes") / "shop.sqlite", shop_script)


@pytest.fixture(scope="session")
def duck_shop(tmp_path_factory, shop_script):
    return duckdb_file(tmp_path_factory.mktemp("causes") / "shop.duckdb", shop_script)


@pytest.fixture(scope="session")
def shop_schema(tmp_path_factory):
    return script_file(tmp_path_factory.mktemp("causes") / "shop.sql", DDL, "sqlite", "schema")
