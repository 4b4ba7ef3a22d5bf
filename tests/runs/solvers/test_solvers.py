import asyncio
import json

import pytest

from runs.execution import control
from runs.results.models import Answer
from runs.solvers import catalog, prompts
from runs.solvers.base import Question
from runs.solvers.http import HttpSolver
from runs.solvers.models import Solver
from runs.solvers.prompt import SCHEMA_CHARACTERS, PromptSolver
from runs.solvers.template import DEFAULT, PromptSpec
from tests.support.endpoint import Endpoint, Reply
from tests.support.launching import start


@pytest.fixture
def application():
    with Endpoint() as endpoint:
        yield endpoint


def as_json(body, status=200):
    return Reply(status=status, body=json.dumps(body).encode())


def test_the_sql_prompt_carries_every_part_literally():
    question = Question("Why {schema}?", context="a < b", dialect="duckdb", schema="T", is_sql=True)
    (message,) = DEFAULT.messages(question)
    assert all(part in message["content"] for part in ("Why {schema}?", "a < b", "duckdb", "\nT\n"))


def test_a_text_question_without_context_goes_alone_and_a_chat_keeps_its_turns():
    assert DEFAULT.messages(Question("Why?")) == [{"role": "user", "content": "Why?"}]
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    assert DEFAULT.messages(Question("transcript", messages=chat)) == chat


def test_an_application_answers_without_seeing_the_gold(worker, application, monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "open-sesame")
    replies = {
        "1": as_json({"data": [{"text": "a"}]}),
        "2": as_json({}, 500),
        "3": as_json({"data": []}),
    }
    application.script = lambda request: replies[request.body["id"]]
    spec = {"url": application.url, "key_variable": "APP_TOKEN", "output_field": "data.0.text"}
    run = worker.work(start(3, catalog.save("app", {"kind": "http", **spec}), judges=["exact"]))
    assert (run.counts["pass"], run.errors) == (1, 2)
    assert {each.headers["authorization"] for each in application.requests} == {
        "Bearer open-sesame"
    }
    assert not any("expected" in each.body for each in application.requests)
    assert Answer.objects.filter(error__contains="no `data.0.text`").exists()


def test_a_key_in_a_url_comes_from_the_environment(worker, application, monkeypatch):
    monkeypatch.setenv("APP_CODE", "open/sesame&0123456789==")
    application.script = lambda request: as_json(request.path)
    spec = {"url": application.origin + "/ask?v=2&code={key}", "key_variable": "APP_CODE"}
    worker.work(start(1, catalog.save("app", {"kind": "http", **spec}), judges=["exact"]))
    [request] = application.requests
    assert request.path == "/ask?v=2&code=open%2Fsesame%260123456789%3D%3D"
    assert "authorization" not in request.headers
    assert Answer.objects.get().text == "/ask?v=2&code=[hidden]"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://app.test/?v=2&apiKey=abc", "`apiKey` looks like a key"),
        ("http://app.test/?code=abc", "`code` looks like a key"),
        ("http://app.test/?token={key}", "Name the variable"),
        ("http://{key}.test/", "only in the path or the query"),
    ],
)
def test_a_url_that_would_store_or_misplace_a_key_is_refused(url, cause):
    with pytest.raises(ValueError, match=cause):
        HttpSolver(url=url)


def test_an_application_that_refuses_the_key_pauses_the_run(worker, application):
    application.script = as_json({}, 401)
    solver = catalog.save("app", {"kind": "http", "url": application.url})
    run = worker.work(start(3, solver, judges=["exact"]))
    assert (run.state, "401" in run.reason) == ("paused", True)


def test_an_admin_gives_a_solver_a_prompt_and_parameters(admin, client_of):
    solver = catalog.resolve("openai/m").head
    url, client = f"/admin/solvers/solver/{solver.pk}/change/", client_of(admin)
    form = {"name": solver.name, "kind": "prompt", "model": "openai/m"}
    prompt = prompts.save("brief", PromptSpec(template="Briefly: {question}")).head
    refused = client.post(url, form | {"parameters": "max_token=5"})
    assert "Did you mean max_tokens?" in refused.text
    edited = form | {"prompt": prompt.pk, "parameters": "max_tokens=5"}
    assert client.post(url, edited).status_code == 302
    versions = Solver.objects.get(prompt=prompt).versions.order_by("number")
    assert [v.spec["parameters"] for v in versions] == [{}, {"max_tokens": 5}]


SOLVERS = "/admin/solvers/solver/"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "http://127.0.0.1:99999/ask"}, "A port is a number"),
        ({"url": "http://127.0.0.1:port/ask"}, "A port is a number"),
        ({"url": "http://[::1/ask"}, "Give an address"),
        ({"url": "app.test/ask"}, "Give an address"),
        ({"url": "http://me:pass@app.test/"}, "Leave out any user name and password"),
        ({"key_variable": "sk-abc123"}, "not the key"),
        ({"key_variable": "9F86D081884C7D659A2FEAA0C55AD015"}, "not the key"),
        ({"key_variable": "F86D081884C7D659A2FEAA0C55AD0159"}, "not the key"),
    ],
)
def test_the_form_says_plainly_what_is_wrong_and_keeps_no_key(admin, client_of, fields, cause):
    form = {"name": "app", "kind": "http", "url": "http://app.test/"} | fields
    page = client_of(admin).post(f"{SOLVERS}add/", form).text
    assert (cause in page, "match pattern" in page) == (True, False)
    assert fields.get("key_variable", "no key given") not in page
    assert not Solver.objects.exists()


@pytest.mark.parametrize(
    "name", ["OPENAI_API_KEY", "K", "AZURE_KEY_20270101", "MYCOMPANYOPENAIKEY"]
)
def test_an_ordinary_name_of_a_variable_is_taken(name):
    assert HttpSolver(url="http://app.test/", key_variable=name).key_variable == name


def test_a_function_solver_can_be_archived(admin, client_of):
    solver = catalog.save("mine()", {"kind": "function", "name": "mine"}).head
    url, client = f"{SOLVERS}{solver.pk}/change/", client_of(admin)
    assert "A Python function" in client.get(url).text
    assert client.post(url, {"archived": "on"}).status_code == 302
    solver.refresh_from_db()
    assert (solver.archived, solver.name, solver.versions.count()) == (True, "mine()", 1)


def test_a_model_is_listed_as_a_solver_only_once_it_has_replied(worker, provider, admin, client_of):
    def pages():
        new_run = f"/runs/new/?suite={run.suite_version.head_id}"
        return [client.get(url, follow=True).text for url in (SOLVERS, new_run)]

    client = client_of(admin)
    provider.script = Reply("No such model.", status=404)
    run = worker.work(start(1, "openai/gtp", judges=["exact"]))
    assert not any("openai/gtp" in page for page in pages())

    provider.script = "a"
    control.resume(run)
    worker.work(run)
    assert all("openai/gtp" in page for page in pages())


def test_an_admin_can_add_a_solver_under_an_unlisted_name(admin, client_of):
    catalog.resolve("mine")
    form = {"name": "mine", "kind": "prompt", "model": "openai/m"}
    assert client_of(admin).post(f"{SOLVERS}add/", form).status_code == 302
    assert Solver.listed().get().current.spec["model"] == "openai/m"


def test_a_script_of_the_same_name_in_another_folder_is_not_the_first(db, tmp_path, monkeypatch):
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        (folder / "r.yaml").write_text("- reply: a")
        monkeypatch.chdir(folder)
        assert catalog.resolve("scripted:r.yaml").spec["model"] == f"scripted:{folder}/r.yaml"


def test_a_viewer_is_not_shown_where_a_script_is(worker, viewer, client_of, tmp_path):
    script = tmp_path / "replies.yaml"
    script.write_text("- reply: {reason: Right., score: 1}")
    model = f"scripted:{script}"
    done, paused = worker.work(start(1, model, grader=model)), start(1, model, grader=model)
    script.unlink()
    assert "replies.yaml cannot be read" in worker.work(paused).reason
    runs = [f"/runs/{run.pk}/" for run in (done, paused)]
    compare = f"/compare/?run={done.pk}&run={paused.pk}"
    for url in ["/", "/status/", *runs, compare, done.results.get().get_absolute_url()]:
        response = client_of(viewer).get(url, follow=True)
        assert (response.status_code, str(tmp_path) in response.text) == (200, False), url


def test_a_solver_refuses_a_schema_that_is_too_long_for_its_prompt():
    question = Question("Who?", schema="x" * (SCHEMA_CHARACTERS + 1), is_sql=True)
    answer = asyncio.run(PromptSolver(model="m").solve(question, None))
    assert (answer.fault, "2,000,000" in answer.error) == ("limit", True)
