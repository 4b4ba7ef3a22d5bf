"""The examples in the pages on judges and models work, and those pages leave nothing out."""

import re
from pathlib import Path

import pytest

from judges.core import registry
from judges.library import catalog, files
from tests.support.models import judged

DOCS = Path(__file__).parents[3] / "docs"


def examples(page):
    return re.findall(r"```yaml\n(.*?)```", (DOCS / page).read_text(), re.S)


@pytest.mark.django_db
def test_the_example_judges_are_valid():
    catalog.install_builtins()
    listed = files.parse_definitions("---\n".join(examples("judges.md")), "judges.md")
    assert len(catalog.save_all(listed)) == 4


def test_the_example_script_grades(tmp_path):
    (script := tmp_path / "replies.yaml").write_text(*examples("models.md"))
    case = {"input": "What is the capital of Australia?", "grader": f"scripted:{script}"}
    scores = [judged({"criteria": "Right"}, city, **case).score for city in ("Sydney", "Canberra")]
    assert scores == [0, 1]


def test_every_text_judge_kind_and_field_is_described():
    kinds = [kind for kind in registry.kinds() if not kind.startswith("sql-")]
    fields = [f.alias or n for k in kinds for n, f in registry.kind_class(k).model_fields.items()]
    shipped = [d["name"] for d in files.read_definitions(catalog.BUILT_IN / "text.yaml")]
    page = (DOCS / "judges.md").read_text()
    assert [name for name in (*kinds, *fields, *shipped) if f"`{name}" not in page] == []
