"""What a backup holds, and where. Later releases read this layout, so it can only be added to.

manifest.json          a `Manifest`
tables/TABLE.jsonl     a JSON list for each row, in the order of the table's `columns`
files/NAME             each file in Django's storage, whose name ends with its SHA-256
"""

from datetime import datetime

from pydantic import BaseModel

from judges.core.text import counted

NAME = "manifest.json"
FORMAT = 1


class Stamp(BaseModel):
    """The part of a manifest that no release may change."""

    format: int
    release: str


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(Stamp):
    """`migrations` say what shape the tables have; `left_out`, what could not be included."""

    made: datetime
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    files: list[str]
    counts: dict[str, int]
    left_out: list[str]

    @property
    def contents(self) -> str:
        return ", ".join(counted(n, name.removesuffix("s")) for name, n in self.counts.items())


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def file_member(name: str) -> str:
    return f"files/{name}"
