"""Nothing that a user can type is missing from the manual, and its links lead somewhere."""

import asyncio
import re
from inspect import signature

import pytest
from django.core.management.base import BaseCommand

import evalsite
from evalsite.cli import COMMANDS, load_command
from judges.core import registry
from judges.core.attempt import Attempt
from judges.library import catalog, files
from runs.api.site import openapi
from tests.support.docs import DOCS, fences, page
from tests.support.models import judged

ROOT = DOCS.parent


def missing(words, text):
    return sorted(word for word in words if not re.search(rf"{re.escape(word)}(?![\w-])", text))


def options_of(command):
    return set(command.create_parser("evalsite", "x")._option_string_actions)


def test_every_command_and_option_is_documented():
    options = set().union(*(options_of(load_command(c)) for c in COMMANDS))
    own = options - options_of(BaseCommand())
    assert {"--server", "--judge"} <= own
    assert missing([*(f"`{name}" for name in COMMANDS), *own], page("commands")) == []


def test_every_setting_is_documented():
    sources = (
        path for top in ("evalsite", "judges", "runs") for path in (ROOT / top).rglob("*.py")
    )
    names = {name for path in sources for name in re.findall(r"EVALSITE_\w+", path.read_text())}
    assert "EVALSITE_HOME" in names
    assert missing(names, page("settings")) == []


def test_every_api_operation_is_documented_with_its_role():
    for path, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            name = re.escape(f"`{method.upper()} {path.removeprefix('/api/v1')}`")
            assert re.search(rf"{name}[^|\n]*\| {operation['x-role'].title()} ", page("api")), name


def test_every_argument_of_evaluate_is_documented():
    arguments = [f"`{name}" for name in signature(evalsite.evaluate).parameters]
    assert missing(arguments, page("python")) == []


def test_links_between_pages_lead_somewhere():
    broken = []
    for source in [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", source.read_text()):
            target = source.parent / name if name else source
            if not target.exists() or (anchor and anchor not in _anchors(target)):
                broken.append(f"{source.name}: {name}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("name", ["development", "../CONTRIBUTING"])
def test_the_developers_pages_name_files_that_exist(name):
    tops = ("evalsite", "judges", "runs", "templates", "static", "tests", "benchmarks")
    paths = [f"/{path.relative_to(ROOT)}" for top in tops for path in (ROOT / top).rglob("*")]
    paths += [f"/{top}" for top in tops]
    named = set(re.findall(r"[\w/]+(?:\.py|\.js|\.html|/)(?=[`\s])", page(name)))
    assert "judges/__init__.py" in named
    assert [n for n in named if not any(p.endswith(f"/{n.rstrip('/')}") for p in paths)] == []


def test_the_contributors_judge_works():
    names = {}
    exec(fences("../CONTRIBUTING", "python")[0].text, names)
    judge = names["Sentences"](most=1)
    outcomes = [judge.assess(Attempt("?", text), None) for text in ("One.", "One. Two.")]
    assert [asyncio.run(outcome).verdict for outcome in outcomes] == ["pass", "fail"]


def _anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.django_db
def test_the_example_judges_are_valid():
    catalog.install_builtins()
    examples = "---\n".join(fence.text for fence in fences("judges", "yaml"))
    listed = files.parse_definitions(examples, "judges.md")
    assert len(catalog.save_all(listed)) == 4


def test_the_example_script_grades(tmp_path):
    [example] = fences("models", "yaml")
    (script := tmp_path / "replies.yaml").write_text(example.text)
    case = {"input": "What is the capital of Australia?", "grader": f"scripted:{script}"}
    scores = [judged({"criteria": "Right"}, city, **case).score for city in ("Sydney", "Canberra")]
    assert scores == [0, 1]


def test_every_text_judge_kind_and_field_is_described():
    kinds = [kind for kind in registry.kinds() if not kind.startswith("sql-")]
    fields = [f.alias or n for k in kinds for n, f in registry.kind_class(k).model_fields.items()]
    shipped = [d["name"] for d in files.read_definitions(catalog.BUILT_IN / "text.yaml")]
    assert missing([f"`{name}" for name in (*kinds, *fields, *shipped)], page("judges")) == []
