import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.results.imports import import_log, read_log
from runs.suites.editing import edit_case
from runs.suites.models import Database, Suite, SuiteVersion

SCRIPT = b"CREATE TABLE t (n INTEGER);"
QUERIES = b"question,gold\nHow many?,SELECT count(*) FROM t\n"


def test_cases_keep_their_text_and_come_back_in_pages(api):
    body = '{"name": "n", "cases": [{"Question": "a", "answer": 1.10, "topic": "x"}, %s]}'
    body %= ", ".join(json.dumps({"input": f"q{n}"}) for n in range(4))
    suite = api.post("suites", body, 201)
    assert api.post("suites", body, 201) == suite
    assert (suite["version"], suite["size"], suite["metadata_fields"]) == (1, 5, ["topic"])
    cases = api.everything(f"suites/{suite['id']}/cases", limit=2)
    assert [case["id"] for case in cases] == list("12345")
    assert (cases[0]["expected"], cases[0]["metadata"]) == ("1.10", {"topic": "x"})
    assert api.post("suites", {"name": "n", "cases": cases}, 201)["version"] == 1
    assert api.post("suites", {"name": "n", "cases": cases[:1]}, 201)["version"] == 2
    assert api.get(f"suites/{suite['id']}", version=1)["size"] == 5
    assert [each["size"] for each in api.everything("suites", name="n")] == [1]
    assert "exact" in [judge["name"] for judge in api.everything("judges", limit=10)]


def test_an_upload_goes_through_the_shared_reader(api):
    file = SimpleUploadedFile("towns.csv", "\ufefftext;Answer\nŁódź?;007\n".encode())
    suite = api.upload("suites/upload", cases=file, settings='{"columns": {"input": "text"}}')
    [case] = api.everything(f"suites/{suite['id']}/cases")
    assert (suite["name"], case["input"], case["expected"]) == ("towns", "Łódź?", "007")


def test_a_refused_upload_leaves_no_database_behind(api):
    file = SimpleUploadedFile("c.csv", b"id,input\nk1,a\nk2,b\nk2,c\n")
    refusal = api.upload(
        "suites/upload", 400, cases=file, database=SimpleUploadedFile("t.sql", SCRIPT)
    )
    assert refusal["error"] == "c.csv: the id 'k2' appears twice, on lines 3 and 4."
    files = {"cases": ("c.csv", QUERIES), "database": ("t.sql", SCRIPT)}
    parts = {part: SimpleUploadedFile(*file) for part, file in files.items()}
    api.upload("runs/upload", 403, settings='{"judges": [{"kind": "exact"}]}', **parts)
    assert not Database.objects.exists()


@pytest.mark.parametrize("path", ["suites/upload", "runs/upload"])
def test_a_database_that_cannot_be_opened_is_refused(api, path):
    cases = SimpleUploadedFile("c.csv", b"question,gold,output\n?,SELECT 1,SELECT 1\n")
    refusal = api.upload(path, 400, cases=cases, database=SimpleUploadedFile("t.db", b"text"))
    assert refusal["error"].startswith("t.db cannot be opened")
    assert not (Database.objects.exists() or SuiteVersion.objects.exists())


def test_a_part_that_would_be_ignored_is_refused(api):
    def refusal(path, **more):
        cases = SimpleUploadedFile("c.csv", b"input,output\na,b\n")
        return api.upload(path, 400, cases=cases, **more)["error"]

    assert "'judges' cannot be used" in refusal("runs/upload", judges="exact")
    assert "'output' cannot" in refusal("runs/upload", output=SimpleUploadedFile("o.txt", b"c"))
    assert "'name' cannot be used" in refusal("suites/upload", name="mine")
    assert "takes JSON" in refusal("runs")
    assert "takes a form" in api.refusal("runs/upload", {"suite": "mine"})


def test_a_late_retry_does_not_bring_an_old_version_back(api):
    first, second = ({"name": "n", "cases": [{"input": text}]} for text in "ab")
    stored = api.post("suites", first, 201, key="k")
    assert "another request" in api.refusal("suites", second, 409, key="k")
    assert SuiteVersion.objects.count() == 1
    api.post("suites", second, 201)
    assert api.post("suites", first, 201, key="k") == stored
    assert api.get(f"suites/{stored['id']}")["version"] == 2


def test_files_of_one_origin_are_one_suite_for_one_person(api, api_of, admin):
    def send(sender, question):
        file = SimpleUploadedFile("c.csv", f"input\n{question}\n".encode())
        suite = sender.upload("suites/upload", cases=file, settings='{"origin": "/ci/c.csv"}')
        return suite["name"], suite["version"]

    assert [send(api, "a"), send(api, "b")] == [("c", 1), ("c", 2)]
    assert send(api_of(admin), "c") == ("c-2", 1)


def test_an_editor_uploads_a_database_or_names_a_stored_one(api):
    files = {"cases": ("c.csv", QUERIES), "database": ("t.sql", SCRIPT)}
    first = api.upload("suites/upload", **{k: SimpleUploadedFile(*v) for k, v in files.items()})
    second = api.post("suites", {"cases": [{"input": "?"}], "database": first["database"]}, 201)
    assert (second["is_sql"], second["database"]) == (True, "t.sql")


@pytest.mark.parametrize("path", ["suites", "runs"])
def test_only_an_admin_names_a_path_or_a_database_url(
    api, api_of, admin, tmp_path, path, closed_port
):
    (script := tmp_path / "t.sql").write_bytes(SCRIPT)
    cases = {"cases": [{"input": "?", "output": "SELECT 1"}]}
    for place in (
        {"database": str(script)},
        {"schema": str(script)},
        {"database": f"postgresql://reader:hush@127.0.0.1:{closed_port}/shop"},
    ):
        refusal = api.refusal(path, cases | place, 403)
        assert "Only an admin" in refusal
        assert "hush" not in refusal
    assert "No stored" in api.refusal(path, cases | {"database": "README.md"})
    assert "plain name" in api.refusal(path, {"cases": [{"input": "?", "database": str(script)}]})
    assert not Database.objects.exists()
    api_of(admin).post(path, cases | {"database": str(script)}, 201)
    assert SuiteVersion.objects.get().database.name == "t.sql"


def test_only_an_admin_names_a_script_or_an_address_or_defines_a_judge(
    api, api_of, admin, closed_port
):
    cases = {"cases": [{"input": "?", "output": "a"}]}
    for model in ("scripted:replies.yaml", f"http://127.0.0.1:{closed_port}/v1"):
        for field in ("grader", "solver"):
            assert "Only an admin" in api.refusal("runs", cases | {field: model})
    judge = {"name": "short", "kind": "length", "max": 5}
    assert "Only an admin" in api.refusal("runs", cases | {"judges": [judge]}, 403)
    api_of(admin).post("runs", cases | {"judges": [judge]}, 201)
    assert list(api.post("runs", cases | {"judges": [judge]}, 201)["judges"]) == ["short"]
    api.refusal("runs", cases | {"judges": [judge | {"max": 6}]}, 403)


def test_corrections_are_listed_stay_and_can_be_discarded(api):
    body = {"name": "quiz", "cases": [{"input": "Capital of Australia?", "expected": "Sydney"}]}
    suite = api.post("suites", body, 201)["id"]
    edit_case(Suite.objects.get(), "1", {"expected": "Canberra"})
    again = api.post("suites", body, 201)
    assert (again["version"], len(again["notes"])) == (2, 1)
    [listed] = api.get(f"suites/{suite}/corrections")["corrections"]
    assert listed["changes"] == {"expected": {"file": "Sydney", "now": "Canberra"}}
    address = f"/api/v1/suites/{suite}/corrections"
    api.checked(api.client.delete(f"{address}?ids=1"), 400)
    assert api.checked(api.client.delete(f"{address}?id=1"), 200)["version"] == 1


def test_another_tools_results_are_imported_as_runs_once(api, shared_data):
    def upload(path, status=201, part="results", **settings):
        with (shared_data / "formats/promptfoo/results.json").open("rb") as file:
            return api.upload(path, status, **{part: file}, settings=json.dumps(settings))

    runs = upload("runs/import", suite="theirs")["runs"]
    path = shared_data / "formats/promptfoo/results.json"
    by_command = import_log(read_log(path), path, name="theirs")
    assert [(run["id"], run["state"]) for run in runs] == [(run.pk, "done") for run in by_command]
    assert upload("runs/import", suite="theirs")["runs"] == runs
    assert "another tool's results" in upload("suites/upload", 400, "cases")["error"]
    cases = SimpleUploadedFile("cases.csv", QUERIES)
    assert "holds neither" in api.upload("runs/import", 400, results=cases)["error"]
