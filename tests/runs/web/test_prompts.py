"""Writing prompts on the site."""

import pytest

from runs.solvers import prompts
from runs.solvers.models import Prompt
from runs.solvers.template import PromptSpec
from tests.support.runs import make_suite


@pytest.fixture
def client(client_of, editor):
    return client_of(editor)


def test_a_prompt_is_written_edited_and_archived(client):
    form = {"name": "brief", "template": "Briefly:\r\n{question}", "parameters": "seed=1"}
    address = client.post("/prompts/new/", form).url
    assert "already a prompt named brief" in client.post("/prompts/new/", form).text

    prompts.save("brief", PromptSpec(template="Theirs: {question}"))
    edit = form | {"system": "Be kind.", "seen": 1}
    refused = client.post(f"{address}edit/", edit)
    assert all(text in refused.text for text in ("made version 2", "Theirs", "Be kind.</textarea>"))
    edit["seen"] = refused.context["form"]["seen"].value()
    page = client.post(f"{address}edit/", edit, follow=True)
    assert "Changes from version 2" in page.text
    assert Prompt.objects.get().latest.prompt == PromptSpec(
        system="Be kind.", template="Briefly:\n{question}", parameters={"seed": 1}
    )

    client.post(f"{address}archive/")
    assert not client.get("/prompts/").context["rows"]
    assert "archived" in client.post(f"{address}edit/", form | {"seen": 3}).text
    client.post(f"{address}archive/", {"restore": ""})
    assert len(client.get("/prompts/").context["rows"]) == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"parameters": "api_base=http://127.0.0.1/v1"}, "Only an admin"),
        ({"parameters": "api_key=sk-0123456789abcdef"}, "os.environ/NAME"),
        ({"template": "{question} {expected}"}, "never sees the answer"),
        ({"name": "default"}, "built-in prompt"),
    ],
)
def test_a_refused_prompt_is_not_stored(client, fields, cause):
    page = client.post("/prompts/new/", {"name": "brief", "template": "{question}"} | fields).text
    assert (cause in page, "sk-0123" in page, Prompt.objects.exists()) == (True, False, False)


def test_the_preview_is_of_the_chosen_case_and_names_a_variable_that_it_lacks(client):
    version = make_suite([{"metadata": {"tone": tone}} for tone in ("dry", "<b>{question}")])
    form = {"template": "{question}", "preview_version": version.pk, "preview_case": 99}
    page = client.post("/prompts/preview/", form | {"system": "Be {tone}."})
    assert [each["content"] for each in page.context["sent"]] == ["Be <b>{question}.", "Question 2"]
    assert "<b>" not in page.text
    [problem] = client.post("/prompts/preview/", form | {"system": "{mood}"}).context["problems"]
    assert "{mood}" in problem
