import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runs.results.models import Answer
from runs.solvers import catalog
from runs.solvers.base import Question
from runs.solvers.http import HttpSolver
from runs.solvers.models import Solver
from runs.solvers.prompt import PromptSolver
from tests.support.launching import start

SOLVER = PromptSolver(model="m")


@pytest.fixture
def application():
    """A user's application. `answer` gives the status and JSON for each posted case."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            case = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.seen.append((case, self.headers["authorization"]))
            server.path = self.path
            status, body = server.answer(case)
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/ask"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_sql_prompt_carries_every_part_literally():
    question = Question("Why {schema}?", context="a < b", dialect="duckdb", schema="T", is_sql=True)
    (message,) = SOLVER.messages(question)
    assert all(part in message["content"] for part in ("Why {schema}?", "a < b", "duckdb", "\nT\n"))


def test_a_text_question_without_context_goes_alone_and_a_chat_keeps_its_turns():
    assert SOLVER.messages(Question("Why?")) == [{"role": "user", "content": "Why?"}]
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    assert SOLVER.messages(Question("transcript", messages=chat)) == chat


def test_an_application_answers_without_seeing_the_gold(worker, application, monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "open-sesame")
    replies = {"1": (200, {"data": [{"text": "a"}]}), "2": (500, {}), "3": (200, {"data": []})}
    application.answer = lambda case: replies[case["id"]]
    spec = {"url": application.url, "key_variable": "APP_TOKEN", "output_field": "data.0.text"}
    run = worker.work(start(3, catalog.save("app", {"kind": "http", **spec}), judges=["exact"]))
    assert (run.counts["pass"], run.errors) == (1, 2)
    assert {token for _, token in application.seen} == {"Bearer open-sesame"}
    assert not any("expected" in case for case, _ in application.seen)
    assert Answer.objects.filter(error__contains="no `data.0.text`").exists()


def test_a_key_in_a_url_comes_from_the_environment(worker, application, monkeypatch):
    monkeypatch.setenv("APP_CODE", "open/sesame&0123456789==")
    application.answer = lambda case: (200, application.path)
    spec = {"url": application.url + "?v=2&code={key}", "key_variable": "APP_CODE"}
    worker.work(start(1, catalog.save("app", {"kind": "http", **spec}), judges=["exact"]))
    assert application.path == "/ask?v=2&code=open%2Fsesame%260123456789%3D%3D"
    assert application.seen[0][1] is None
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
    application.answer = lambda case: (401, {})
    solver = catalog.save("app", {"kind": "http", "url": application.url})
    run = worker.work(start(3, solver, judges=["exact"]))
    assert (run.state, "401" in run.reason) == ("paused", True)


def test_an_admin_edits_a_prompt_into_a_new_version(admin, client_of):
    solver = catalog.resolve("openai/m").head
    url, client = f"/admin/solvers/solver/{solver.pk}/change/", client_of(admin)
    form = {"name": solver.name, "kind": "prompt", "model": "openai/m"}
    assert "{question}" in client.get(url).text
    refused = client.post(url, form | {"text_prompt": "{questoin}"})
    assert "{questoin} is not a variable" in refused.text
    assert client.post(url, form | {"text_prompt": "Briefly: {question}"}).status_code == 302
    versions = Solver.objects.get().versions.order_by("number")
    assert [v.spec["text_prompt"][:9] for v in versions] == ["{context}", "Briefly: "]
