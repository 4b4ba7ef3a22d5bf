"""What an editor's forms and files can reach, and which hosts a whole run contacts."""

import json
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from judges.core.errors import BadInput
from judges.core.llm.scripted import PREFIX
from judges.library import catalog
from judges.library.files import parse_definitions
from judges.library.models import Judge
from runs.accounts import tokens
from runs.execution.models import Job
from runs.results.models import Run
from runs.solvers.models import Solver
from runs.suites.models import Database, Suite
from tests.support.endpoint import KEY, Endpoint
from tests.support.runs import make_run
from tests.support.sql import FOUR_ROWS, sqlite_file

NEW = "/runs/new/"

# Run at the start of each process but the sandbox's. It stops, as well as notes, any other host.
WATCHER = """
import json, os, sys

def note(*seen):
    with open(os.environ["WATCHED"], "a") as file:
        print(json.dumps(seen, default=str), file=file)

def watch(event, args):
    if event == "import" and args[0] in ("duckdb", "sqlglot"):
        note("engine", args[0])
    elif event == "sqlite3.connect":
        note("sqlite", args[0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect", "socket.sendto"):
        address = args[:2] if "get" in event else args[1]
        if isinstance(address, tuple):
            note("address", *address[:2])
            if address[0] not in os.environ["ALLOWED"].split():
                raise PermissionError(address)

sys.addaudithook(watch)
"""


def upload(name, content):
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def client(client_of, editor, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "stored"
    return client_of(editor)


@pytest.fixture(params=["script", "address"])
def model(request, tmp_path, closed_port):
    """A model's name that stands for a file or an address."""
    (script := tmp_path / "replies.json").write_text('{"default": "yes"}')
    return (
        f"{PREFIX}{script}"
        if request.param == "script"
        else f"huggingface/http://127.0.0.1:{closed_port}"
    )


def test_no_form_takes_a_file_or_an_address_as_a_model_from_an_editor(client, model):
    judge = catalog.save({"name": "right", "kind": "criteria", "criteria": "It is right."})
    run = make_run({judge: "pf"})
    use = {f"use-{judge.head_id}": "required"}
    new = f"{NEW}?suite={run.suite_version.head_id}"
    sent = [
        client.post(new, use | {"models": model}),
        client.post(new, use | {"models": "openai/a", "grader": model}),
        client.post(f"/runs/{run.pk}/rescore/", use | {"grader": model, "name": "again"}),
        client.post("/playground/", {"judge": judge.head_id, "grader": model, "count": 1}),
    ]
    assert ["Only an admin may name" in answer.text for answer in sent] == [True] * 4
    assert (Run.objects.count(), Job.objects.count(), Solver.objects.count()) == (1, 0, 0)


def test_nor_does_the_api(client, editor, model, tmp_path, closed_port):
    catalog.save({"name": "answer", "kind": "exact"})
    headers = {"Authorization": f"Bearer {tokens.create(editor, 'ci')[1]}"}
    cases = [{"input": "Q", "expected": "A", "output": "A"}]

    def start(**fields):
        body = {"cases": cases} | fields
        return client.post("/api/v1/runs", body, "application/json", headers=headers).status_code

    path = sqlite_file(tmp_path / "private.sqlite", FOUR_ROWS).database
    judge = {"name": "mine", "kind": "criteria", "criteria": "It is right.", "model": model}
    tried = [{"solver": model}, {"grader": model}, {"judges": [judge]}, {"judges": [path]}]
    tried += [
        {"database": path},
        {"schema": path},
        {"database": f"postgresql://127.0.0.1:{closed_port}/shop"},
    ]
    assert [fields for fields in tried if start(**fields) not in (400, 403)] == []
    assert not (Run.objects.exists() or Database.objects.exists() or Solver.objects.exists())
    assert start() == 201


def test_nor_does_an_editors_judge_at_any_depth(editor, model):
    inner = {"kind": "criteria", "criteria": "It is right.", "model": f" {model}"}
    outer = {"kind": "cascade", "judges": [{"kind": "panel", "judges": [inner, inner]}]}
    for definition in (inner, outer):
        [read] = parse_definitions(json.dumps(definition), "mine.yaml")
        with pytest.raises(BadInput, match="Only an admin may name"):
            catalog.resolve(read, editor)
    assert not Judge.objects.exists()


def test_an_uploaded_suite_or_log_names_no_place(client, tmp_path, closed_port):
    path = sqlite_file(tmp_path / "private.sqlite", FOUR_ROWS).database
    for place in (path, "../private.sqlite", f"postgresql://127.0.0.1:{closed_port}/private"):
        case = {"id": 1, "input": "Q", "expected": "SELECT 1"}
        named = client.post(NEW, {"file": upload("a.jsonl", json.dumps(case | {"db_id": place}))})
        assert "not a path or a URL" in named.text
        places = {"database": place, "schema": place}
        sample = {"id": 1, "epoch": 1, "input": "Q", "target": "A", "metadata": places}
        about = {"task": "t", "model": place, "model_base_url": place, "metadata": places}
        for document in (places | {"cases": [case]}, {"eval": about, "samples": [sample]}):
            client.post(NEW, {"file": upload("a.json", json.dumps(document))})
    assert Suite.objects.exists() and Run.objects.exists()
    assert not (Database.objects.exists() or Solver.objects.exists())


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_an_upload_reaches_no_other_database(client, worker, tmp_path, dialect):
    """The other database is Evalsite's own, where that is a file."""
    other = connection.settings_dict["NAME"]
    if connection.vendor != "sqlite":
        other = sqlite_file(tmp_path / "other.sqlite", FOUR_ROWS).database
    attach = f"ATTACH '{other}' AS other"
    reads = [attach, f"SELECT count(*) >= 0 FROM read_blob('{other}')"]
    cases = [
        {"input": "Q", "expected": "SELECT true", "output": output}
        for output in ["SELECT true", *reads]
    ]

    def post(script):
        files = {"file": upload("a.json", json.dumps(cases)), "database_files": script}
        return client.post(NEW, files | {"dialect": dialect})

    assert "a.sql cannot be opened" in post(upload("a.sql", f"{FOUR_ROWS}{attach};")).text
    start = post(upload("plain.sql", FOUR_ROWS)).url
    judge = Judge.objects.get(name="sql-execute")
    client.post(start, {"own_outputs": "on", f"use-{judge.pk}": "required"})
    results = worker.work(Run.objects.get()).results.order_by("position")
    assert [result.verdict == "pass" for result in results] == [True, False, False]


def test_a_run_contacts_only_what_was_configured_and_opens_databases_only_in_the_sandbox(
    installation,
):
    folder, env = installation.folder, installation.env
    (folder / "hook").mkdir()
    installation.write("hook/sitecustomize.py", WATCHER)
    sqlite_file(folder / "shop.sqlite", FOUR_ROWS)
    with Endpoint("SELECT name FROM t") as solver, Endpoint() as grader, Endpoint() as unwanted:
        image = {"type": "image_url", "image_url": {"url": unwanted.url}}
        chat = [{"role": "user", "content": [{"type": "text", "text": "Who?"}, image]}]
        installation.write("cases.jsonl", [{"input": chat, "expected": "SELECT t.name FROM t"}])
        installation.write("right.yaml", "kind: criteria\ncriteria: It is right.")
        servers = [urlsplit(value) for name, value in env.items() if name.endswith("_URL")]
        watched = solver.environment | {
            "ANTHROPIC_API_BASE": grader.origin,
            "PYTHONPATH": str(folder / "hook"),
            "WATCHED": str(folder / "watched"),
            "ALLOWED": " ".join(["127.0.0.1", *(str(server.hostname) for server in servers)]),
            "EVALSITE_LOG_LEVEL": "debug",
        }
        options = "--database shop.sqlite --solver openai/a --grader anthropic/b --json"
        judges = "--judge sql --judge right.yaml --export out.jsonl"
        done = installation.run("run", "cases.jsonl", *f"{options} {judges}".split(), env=watched)

    assert json.loads(done.stdout)["runs"][0]["counts"]["pass"] == 1
    seen = {tuple(json.loads(line)) for line in (folder / "watched").read_text().splitlines()}
    ports = {solver.port, grader.port, *(server.port or 6379 for server in servers)}
    assert {solver.port, grader.port} <= {each[2] for each in seen if each[0] == "address"}
    assert [each for each in seen if each[0] == "address" and each[2] not in {*ports, None}] == []
    assert {each[1] for each in seen if each[0] == "address"} <= {*watched["ALLOWED"].split()}
    own = ("sqlite", str(installation.home.resolve() / "evalsite.sqlite3"))
    assert {each for each in seen if each[0] != "address"} <= {own}
    kept = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in content for content in [*kept, done.stderr.encode()])
