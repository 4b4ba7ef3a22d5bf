import pytest

from judges.library import catalog
from judges.library.models import Endpoint
from runs.execution.models import Job
from tests.support.runs import make_run


@pytest.fixture
def attempt(worker, editor, client_of):
    """Submits the form as an editor, and gives the page once a worker has done the job."""
    client = client_of(editor)

    def submit(judge, **fields):
        fields |= {"judge": catalog.find(judge).pk, "count": 20}
        page = client.post("/playground/", fields, follow=True)
        if not page.redirect_chain:
            return page.text
        assert "Waiting for a worker" in page.text
        worker.drain()
        return client.get(page.redirect_chain[0][0]).text

    return submit


def test_typed_text_is_judged_and_stays_text(attempt):
    page = attempt("contains", output="<b>Paris</b>", expected="<b>paris")
    assert "The output contains “&lt;b&gt;paris”." in page
    assert "&lt;b&gt;Paris&lt;/b&gt;</textarea>" in page


def test_typed_passages_details_and_metadata_reach_the_grader(attempt, provider):
    provider.script = (
        '{"claims": [{"quote": "It is late", "claim": "Order 7 is late", "passage": 2}]}'
    )
    typed = {"output": "It is late.", "passages": "One.\r\n\r\nTwo.", "grader": "openai/grader"}
    page = attempt("faithfulness", **typed)
    assert '<passage number="2">\nTwo.\n' in provider.requests[0].prompt
    assert "Order 7 is late" in page
    assert "Passage 2" in page

    typed |= {"details": '{"tool_calls": ["refund"]}', "metadata": '{"goal": "Money back"}'}
    page = attempt("goal-reached", expected='{"kind": "refusal"}', **typed)
    for text in ("refund()", "Money back", "A refusal"):
        assert text in provider.requests[1].prompt
    assert "Money back&quot;}</textarea>" in page


@pytest.mark.parametrize(
    ("details", "cause"),
    [("{", "is not JSON"), ("[1]", "must be a JSON object"), ('{"self": 1}', "has no field")],
)
def test_faulty_details_are_refused(attempt, details, cause):
    assert cause in attempt("exact", output="x", details=details)


def test_new_verdicts_stand_beside_a_runs_with_differences_first(attempt):
    run = make_run("ppf", outputs=["Answer 1", "Wrong", "Wrong"])
    page = attempt("exact", run=run.pk)
    assert "1 of 3 verdicts differ" in page
    assert page.index("Question 2") < page.index("Question 1")
    assert "no such results" in attempt("exact", run=run.pk, which="reviewed")
    assert run.results.filter(verdict="pass").count() == 2


def test_an_editor_cannot_name_a_file_as_the_grader(attempt):
    assert "Only an admin" in attempt("correctness", grader="scripted:replies.yaml", output="x")
    assert not Job.objects.exists()


def test_an_endpoint_test_names_a_missing_key(worker, admin, client_of):
    endpoint = Endpoint.objects.create(name="local", model="openai/small", key_variable="UNSET_KEY")
    client = client_of(admin)
    address = client.post(f"/endpoints/{endpoint.pk}/test/").url
    worker.drain()
    assert "takes its key from UNSET_KEY" in client.get(address).text


def test_no_form_shows_the_folder_of_the_installations_script(client_of, editor, settings):
    settings.GRADER = "scripted:/srv/private/replies.json"
    run = make_run("pf")
    other = make_run("pp", name="other", suite=run.suite_version)
    for address in (
        "/playground/",
        f"/runs/new/?suite={run.suite_version.head_id}",
        f"/compare/preferences/?run={run.pk}&run={other.pk}",
    ):
        page = client_of(editor).get(address).text
        assert 'placeholder="scripted:replies.json"' in page
        assert "/srv/private" not in page
