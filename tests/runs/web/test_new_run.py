import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from judges.library.models import Endpoint, Judge
from runs.results.models import Run
from runs.suites import limits
from runs.suites.models import Database, Suite
from runs.suites.store import store_cases
from tests.support.builtins import copy_builtins
from tests.support.launching import start

NEW = "/runs/new/"


@pytest.fixture
def client(client_of, editor, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    settings.GRADER = ""
    return client_of(editor)


@pytest.fixture
def suite(db):
    copy_builtins()
    return store_cases("quiz", [{"input": f"Q{n}", "expected": "A"} for n in range(10)]).head


def upload(name, text):
    return SimpleUploadedFile(name, text.encode())


def uses(**judges):
    return {f"use-{Judge.objects.get(name=name).pk}": use for name, use in judges.items()}


def test_the_preview_shows_the_columns_of_a_file_that_needs_mapping(client):
    content = "Title\ntext,gold\n<b>Why?</b>,So\n"
    page = client.post(f"{NEW}preview/", {"file": upload("a.csv", content)}).text
    assert "no input column" in page
    assert "&lt;b&gt;Why?" in page
    assert "the header is on line 2" in page
    data = {"file": upload("a.csv", content), "column-input": "=text"}
    assert "1 case, all read" in client.post(f"{NEW}preview/", data).text
    assert not Suite.objects.exists()


def test_an_upload_is_stored_with_its_mapping_and_database(client, editor):
    data = {
        "file": upload("shop.csv", "\ufefftext,gold,answer\nHow many?,SELECT 1,1\n"),
        "column-input": "=text",
        "database_files": [upload("shop.sql", "CREATE TABLE t (a INT);")],
    }
    response = client.post(NEW, data)
    version = Suite.objects.get(name="shop").current
    assert response.url == f"{NEW}?suite={version.head_id}"
    assert (version.author, version.head.source, version.database.main) == (editor, "", "shop.sql")
    assert list(version.cases.values_list("input", "expected")) == [("How many?", "SELECT 1")]


def test_a_refused_upload_stores_nothing(client, tmp_path):
    data = {"file": upload("a.csv", "id,input\nk,a\nk,b\n"), "database_files": upload("a.db", "x")}
    response = client.post(NEW, data, headers={"HX-Request": "true"})
    assert "a.csv: the id &#x27;k&#x27; appears twice, on lines 2 and 3." in response.text
    assert "<html" not in response.text
    assert not (Suite.objects.exists() or Database.objects.exists())
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_an_upload_cannot_name_a_path(client, tmp_path):
    (script := tmp_path / "shop.sql").write_text("CREATE TABLE t (a INT);")
    by_field = client.post(NEW, {"file": upload("a.csv", "input\nq\n"), "database": script})
    assert "Select a valid choice" in by_field.text
    by_case = client.post(NEW, {"file": upload("a.csv", f"input,database\nq,{script}\n")})
    assert "not a path or a URL" in by_case.text
    assert not Suite.objects.exists()


def test_an_upload_past_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 100)
    response = client.post(NEW, {"file": upload("a.csv", "input\n" + "q" * 200)})
    assert (response.status_code, "An upload may be" in response.text) == (413, True)


def test_an_uploaded_log_becomes_a_run(client, shared_data):
    with (shared_data / "formats/inspect/popularity.eval").open("rb") as file:
        assert client.post(NEW, {"file": file}).url == Run.objects.get().get_absolute_url()


def test_each_file_and_model_starts_a_run(client, suite):
    data = {
        "outputs": [upload("first.txt", "A\n" * 10), upload("second.csv", "id,output\n1,A\n")],
        "models": "local/small",
        "sample": 4,
        "tags": "team=search",
        **uses(exact="required", contains="advisory"),
    }
    response = client.post(f"{NEW}?suite={suite.pk}", data, follow=True)
    assert "no output for 9 of the suite" in response.text
    runs = list(Run.objects.order_by("pk"))
    assert [(run.name, run.total) for run in runs] == [
        ("first", 4),
        ("second", 4),
        ("local/small", 4),
    ]
    assert list(runs[0].judges.values_list("name", "required")) == [
        ("exact", True),
        ("contains", False),
    ]
    assert runs[0].tags == {"team": "search"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "Choose where outputs come from"),
        ({"models": "local/small", "tags": "oops"}, "should be written KEY=VALUE"),
        ({"models": "scripted:replies.json"}, "Only an admin"),
    ],
)
def test_a_run_that_cannot_start_says_why(client, suite, data, message):
    response = client.post(f"{NEW}?suite={suite.pk}", data | uses(exact="required"))
    assert message in response.text
    assert not Run.objects.exists()


def test_the_ceiling_counts_every_call_that_could_be_made(client, suite):
    Endpoint.objects.create(name="paid", model="local/large", input_price=0, output_price=2)

    def ceiling(**data):
        given = {"limit": 5, "trials": 2, "output_files": 1, **uses(answer="required"), **data}
        return client.post(f"{NEW}cost/?suite={suite.pk}", given).context["estimate"]

    priced = ceiling(solvers="paid", grader="paid")
    assert [(line.role, line.calls) for line in priced.models] == [("solver", 10), ("grader", 20)]
    assert priced.dollars == pytest.approx(30 * 1_000 * 2 / 1e6)
    assert ceiling(grader="local/unlisted").dollars is None
    assert ceiling().calls == 0


def test_the_form_starts_with_the_pinned_baselines_judges(client, worker):
    run = worker.work(start([{"input": "Q", "expected": "A", "output": "A"}], judges=["exact"]))

    def chosen():
        form = client.get(f"/runs/new/?suite={run.suite_version.head_id}").context["form"]
        return [judge.name for judge, field in form.judge_rows() if field.initial == "required"]

    assert chosen() == ["answer"]
    Run.objects.update(baseline=True)
    assert chosen() == ["exact"]
