"""The examples in the manual's reference pages."""

import json
from pathlib import Path

import duckdb
import pytest
import yaml

from judges.library import catalog
from runs.accounts import tokens
from runs.reports.summary import summarize
from runs.results.models import Run
from runs.review import audits
from runs.solvers.base import Question
from runs.suites.models import Suite
from tests.support.docs import SHOP, fences, verdicts
from tests.support.endpoint import GRADE
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.one_setup


def test_the_first_eval(follow):
    assert "We cannot tell" in follow("first-eval")
    assert verdicts() == ["pif", "ppf", "pp", "pf"]
    first, second = (Run.objects.get(name=name).results for name in ("first", "second"))
    assert {each.basis for each in first.all()} == {"proven"}
    assert "fragile" in second.earliest("position").flag_list


def test_gating_ci(follow, editor, monkeypatch):
    monkeypatch.setenv("EVALSITE_TOKEN", tokens.create(editor, "ci")[1])
    assert follow("ci").count("Gate passed") == 4
    assert verdicts() == ["pp"] * 4
    assert Run.objects.latest("pk").author == editor
    assert 'name="baseline"' in Path("evals.xml").read_text()
    assert Path("evals.md").read_text().startswith("## branch: gate passed")


def test_the_api(follow):
    assert '"role":"admin"' in follow("api")
    assert [run.total for run in Run.objects.order_by("pk")] == [2, 1, 1]


def test_coming_from_other_tools(follow, provider):
    provider.script = lambda request: "3" if "how clear" in request.prompt else GRADE
    follow("coming-from")
    assert verdicts() == ["p", "p", "p"]
    assert Run.objects.latest("pk").results.get().score == 0.5
    assert any("Reference: Lima" in request.prompt for request in provider.requests)


def test_sql(follow):
    Path("shop.sql").write_text(SHOP.partition("INSERT")[0])
    with duckdb.connect("shop.duckdb") as database:
        database.execute(SHOP)
    Path("cases.csv").write_text(
        "id,input,gold\n1,Dear?,SELECT name FROM products WHERE price > 9\n"
    )
    Path("answers.csv").write_text("id,output\n1,SELECT name FROM products WHERE 9 < price\n")
    follow("sql")
    assert verdicts() == ["p", "p"]
    for fence in fences("sql", "yaml"):
        assert catalog.save(yaml.safe_load(fence.text)).spec["kind"].startswith("sql-")


def test_judges(follow, provider):
    provider.script = lambda request: "friendly" if "hostile" in request.prompt else GRADE
    Path("cites.yaml").write_text(fences("judges", "yaml")[0].text)
    Path("cases.csv").write_text("input,expected,output,context\nWhen?,Monday,On Monday,Monday\n")
    follow("judges", {"MODEL": "openai/grader"})
    judged = Run.objects.get().results.get().judgements
    assert dict(judged.values_list("judge__name", "verdict")) == dict.fromkeys(
        ["correctness", "tone", "cites"], "pass"
    )


def test_prompts(follow, provider):
    provider.script = "Wien"
    follow("prompts")
    assert verdicts() == ["p"] * 4
    assert Run.objects.latest("pk").name == "openai/gpt-4o (terse)"
    assert {request.prompt for request in provider.requests} == {
        "Answer in the language German: Capital of Austria?",
        "You answer in one word, in German.\nQuestion: Capital of Austria?",
    }


def test_formats(follow):
    Path("cases.csv").write_text(fences("formats", "csv")[0].text)
    follow("formats", {"export 7": f"export {make_run('pf').pk}"})
    assert Suite.objects.get(name="cases").current.size == 2
    assert "City of Paris" in Path("cases.yaml").read_text()
    assert Path("results.xlsx").stat().st_size


def test_statistics(follow):
    suite = make_suite([{"metadata": {"topic": str(n % 10)}} for n in range(40)])
    make_run("pf" * 20, name="A", suite=suite)
    make_run("p" * 40, name="B", suite=suite)
    filled = {"BASE OTHER...": "A B", "FIELD": "topic", " | --json": "", "[": "", "]": ""}
    assert "B against A" in follow("statistics", filled)


def test_review(follow):
    run = make_run("p" * 120)
    Path("labels.csv").write_text("id,verdict\n1,fail\n")
    # A reader fills in the sample's verdicts between the two commands.
    drawn = audits.draw(run, 100, 1).results
    keys = run.results.filter(pk__in=drawn).values_list("key", flat=True)
    Path("filled.csv").write_text("id,verdict\n" + "".join(f"{key},pass\n" for key in keys))
    follow("review", {"label RUN sample": "label RUN filled", "RUN": str(run.pk)})
    run.refresh_from_db()
    assert summarize(run)["audited"]["labels"] == 100
    assert len(Path("sample.csv").read_text().splitlines()) == 101


def test_labelling_first(follow):
    printed = follow("labels")
    assert "100.0% agree (3 of 3 labels" in printed
    assert "2 cases given a gold" in printed


def test_what_an_application_is_sent():
    [fence] = fences("solvers", "json")
    sent = json.loads(fence.text)
    assert Question(**sent).as_json() == sent
