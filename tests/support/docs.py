"""The fenced blocks of the manual's pages."""

import re
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parents[2] / "docs"
SHOP = """
    CREATE TABLE products (name TEXT, price INTEGER);
    INSERT INTO products VALUES ('pen', 2), ('lamp', 30);
"""


class Fence(NamedTuple):
    """One with a `file` is saved under that name."""

    language: str
    file: str
    text: str


def page(name):
    return (DOCS / f"{name}.md").read_text()


def fences(name, language=None):
    found = re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    return [Fence(*fence) for fence in found if language in (None, fence[0])]
