import pytest

from runs.results.models import Run
from runs.solvers.models import Prompt

CASES = [{"input": "Capital of Peru?", "expected": "Lima", "tone": "dry"}]
ORDER = {"cases": CASES, "suite": "towns", "judges": ["exact"]}
BRIEF = {"name": "brief", "template": "Be {tone}: {question}", "parameters": {"top_p": 0.5}}


def change(api, prompt, status=200, **body):
    sent = api.client.patch(f"/api/v1/prompts/{prompt['id']}", body, "application/json")
    return api.checked(sent, status)


def test_a_prompt_is_written_edited_and_archived(api):
    made = api.post("prompts", BRIEF, 201)
    assert "already a prompt" in api.refusal("prompts", BRIEF, 409)
    second = change(api, made, system="Be kind.", seen=1)
    assert (second["version"], second["template"], second["by"]) == (2, BRIEF["template"], "editor")
    assert "editor made version 2" in change(api, made, 409, system="Be rude.", seen=1)["error"]
    assert change(api, made, system="Be kind.", seen=1)["version"] == 2
    history = api.everything(f"prompts/{made['id']}/versions", limit=1)
    assert [each["system"] for each in history] == ["Be kind.", ""]

    change(api, made, archived=True)
    assert api.get("prompts")["items"] == []
    assert "archived" in api.refusal("runs", ORDER | {"solver": "openai/m", "prompt": "brief"})
    assert change(api, made, archived=False) == api.get("prompts", name="brief")["items"][0]


def test_a_grid_has_a_run_for_each_solver_and_prompt(api):
    grid = {"solvers": ["openai/a", "openai/b"], "prompts": ["default", BRIEF, "Say: {question}"]}
    started = api.post("runs/grid", ORDER | grid | {"parameters": {"seed": 1}}, 201)
    assert [run["name"] for run in started["runs"]] == [
        f"openai/{model} ({prompt})" for model in "ab" for prompt in ("default", "brief", "unsaved")
    ]
    assert Run.objects.get(name="openai/b (brief)").parameters == {"top_p": 0.5, "seed": 1}
    assert Prompt.objects.get().versions.count() == 1


@pytest.mark.parametrize("field", ["parameters", "grader_parameters", "prompt"])
def test_only_an_admin_chooses_an_address(api, api_of, admin, field, closed_port):
    given = {"api_base": f"http://127.0.0.1:{closed_port}/v1"}
    order = ORDER | {"solver": "openai/m", field: given}
    if field == "prompt":
        order["prompt"] = {"template": "{question}", "parameters": given}
    assert "Only an admin may set or change api_base" in api.refusal("runs", order, 403)
    api_of(admin).post("runs", order, 201)


def test_an_editor_can_neither_change_nor_borrow_what_an_admin_put_in_a_prompt(api, api_of, admin):
    headers = {"extra_headers": {"X-Key": "os.environ/GATEWAY_KEY"}}
    assert "Only an admin" in api.refusal("prompts", BRIEF | {"parameters": headers}, 403)
    made = api_of(admin).post("prompts", BRIEF | {"parameters": headers}, 201)
    change(api, made, parameters=headers | {"seed": 1})
    change(api, made, 403, parameters={})
    api.refusal("runs", ORDER | {"solver": "openai/m", "prompt": "brief"}, 403)


def test_a_request_cannot_read_a_file_on_the_server(api, tmp_path):
    (tmp_path / "p.txt").write_text("{question}")
    order = ORDER | {"solver": "openai/m", "prompt": str(tmp_path / "p.txt")}
    assert "There is no prompt named" in api.refusal("runs", order)
