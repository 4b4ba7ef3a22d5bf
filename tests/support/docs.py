"""The fenced blocks of the manual's pages."""

import re
from pathlib import Path
from typing import NamedTuple

from runs.results.models import Run
from tests.support import review

DOCS = Path(__file__).parents[2] / "docs"
SHOP = """
    CREATE TABLE products (name TEXT, price INTEGER);
    INSERT INTO products VALUES ('pen', 2), ('lamp', 30);
"""
# Progress, and the next step of `audit`, whose standard output is only the sample.
EXPECTED = re.compile(r"Scored [\d,]+ of [\d,]+.*|The audit holds .*|Scoring \d+ labelled .*")
ESTIMATE = re.compile(r"^Estimated cost: .*\n(  .*\n)*", re.MULTILINE)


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


def commands(language, text):
    """An untagged block may hold output, or commands with a remark beside each."""
    lines = text.replace("\\\n", "").splitlines()
    if language:
        return lines if language == "sh" else []
    return [line.partition("   ")[0] for line in lines if line.startswith("evalsite ")]


def surprises(stderr):
    """The lines of standard error that a reader of the manual would not expect."""
    return [line for line in ESTIMATE.sub("", stderr).splitlines() if not EXPECTED.fullmatch(line)]


def verdicts():
    """Each run that the examples made, as the first letters of its verdicts."""
    runs = Run.objects.filter(tryout_of=None).order_by("pk")
    return list(map(review.verdicts, runs))
