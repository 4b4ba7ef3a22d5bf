"""Solvers that 0.1.0 stored with their templates inside them."""

from importlib import import_module

from django.apps import apps

from judges.core.digest import digest
from judges.library.versioned import publish
from runs.solvers import catalog
from runs.solvers.models import Prompt, Solver
from tests.support.launching import start
from tests.support.runs import make_run

migration = import_module("runs.results.migrations.0017_solvers_prompts")


def stored(name, **fields):
    templates = {"text_prompt": migration.TEXT, "sql_prompt": migration.SQL}
    spec = {"kind": "prompt", "model": "openai/m", "temperature": None} | templates | fields
    solver, _ = Solver.objects.get_or_create(name=name)
    publish(solver, digest(spec), spec=spec)
    return solver.current


def test_a_solver_keeps_its_name_and_asks_as_it_did(worker, provider):
    stored("openai/m")
    old = make_run("p", solver_version=stored("terse", text_prompt="Be terse: {question}"))
    stored("terse", text_prompt="{{question}} as {first name} in {a.b}", temperature=0.5)
    migration.move_prompts(apps, None)

    old.refresh_from_db()
    assert (old.prompt_name, old.prompt["template"]) == ("terse v1", "Be terse: {question}")
    assert [(each.name, each.latest.number) for each in Prompt.objects.all()] == [("terse", 2)]
    assert catalog.resolve("openai/m").head.prompt is None
    worker.work(start(1, "terse", judges=["exact"]))
    [request] = provider.requests
    assert request.prompt == "{Question 0?} as {first name} in {a.b}"
    assert request.body["temperature"] == 0.5
