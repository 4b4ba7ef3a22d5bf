"""Spider's and BIRD's cases, from a folder that holds `spider/` and `bird/`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from judges.core.attempt import SqlTarget


class Case(NamedTuple):
    target: SqlTarget
    gold: str
    output: str


def spider(folder: Path) -> Iterator[tuple[str, list[Case]]]:
    """Each system's name and its answers to the development set, on the real rows."""
    cases = json.loads((folder / "spider/dev.json").read_text())
    files = [folder / "spider/database" / c["db_id"] / f"{c['db_id']}.sqlite" for c in cases]
    for path in sorted((folder / "spider/predictions").iterdir()):
        each = zip(files, cases, path.read_text().splitlines(), strict=True)
        yield path.stem, [Case(SqlTarget(str(f)), c["query"], sql.strip()) for f, c, sql in each]


def bird(folder: Path) -> Iterator[tuple[str, list[Case]]]:
    """Each system's name and its answers to Mini-Dev, with only the schemas."""
    cases = json.loads((folder / "bird/mini_dev_sqlite.json").read_text())
    for path in sorted((folder / "bird/predictions").iterdir()):
        lines = json.loads(path.read_text()).values()
        outputs = [line.partition("\t----- bird")[0].strip() for line in lines]
        each = zip(cases, outputs, strict=True)
        yield path.stem, [Case(bird_schema(folder, c["db_id"]), c["SQL"], sql) for c, sql in each]


def bird_schema(folder: Path, name: str) -> SqlTarget:
    return SqlTarget(schema=str(folder / "bird/schemas" / f"{name}.sql"), dialect="sqlite")
