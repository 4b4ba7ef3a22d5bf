"""The admin's forms, and a whole round with a judge on the real server and workers."""

import pytest
from playwright.sync_api import expect

from judges.library import catalog, models
from runs.solvers import catalog as solvers
from tests.support.browser import button
from tests.support.endpoint import KEY, Endpoint

CASES = [
    {"input": "Where is my order?", "output": "It is on its way, thank you for waiting."},
    {"input": "Can I return this?", "output": "Read the manual."},
]


def grade(request):
    kind = "thank you" in request.prompt and "Is this formal" not in request.prompt
    return "True\nIt thanks them." if kind else "False\nIt falls short."


@pytest.mark.parametrize("checked_first", [False, True])
def test_back_from_trying_a_judge_keeps_its_rows_its_prompt_and_its_version(tab, checked_first):
    clear = {"name": "clear", "criteria": "It is clear."}
    tab.goto(f"/admin/library/judge/{catalog.save(clear).head_id}/change/")
    tab.fill("#id_criteria", "It is short.")
    button(tab, "Add to examples").click()
    example = {"input": "Why?", "actual_output": "Because.", "score": "1", "reason": "One word."}
    for name, value in example.items():
        tab.fill(f"[name=examples-0-{name}]", value)
    if checked_first:
        button(tab, "Check").click()
    button(tab, "Try it").click()
    expect(tab.locator("h1")).to_contain_text("Playground")
    catalog.save(clear | {"threshold": 0.9})

    tab.go_back()
    expect(tab.locator("#preview")).to_contain_text("It is short.")
    expect(tab.locator("#preview")).to_contain_text("One word.")
    button(tab, "Save").click()
    expect(tab.locator(".diff")).to_contain_text("+ threshold: 0.9")
    assert catalog.find("clear").latest.number == 2
    button(tab, "Save").click()
    expect(tab.get_by_text("Saved clear as version 3")).to_be_visible()
    assert catalog.resolve("clear").spec["examples"][0]["reason"] == "One word."


def test_a_solver_or_an_endpoint_that_was_saved_meanwhile_is_not_overwritten_unseen(tab):
    endpoint = models.Endpoint.objects.create(name="local", model="openai/first")
    solver = solvers.save("mine", {"kind": "prompt", "model": "openai/first"}, None)
    forms = {
        f"library/endpoint/{endpoint.pk}": lambda: models.Endpoint.objects.update(model="openai/b"),
        f"solvers/solver/{solver.head_id}": lambda: solvers.save(
            "mine", solver.spec | {"model": "openai/b"}, None
        ),
    }
    for address, edit_elsewhere in forms.items():
        tab.goto(f"/admin/{address}/change/")
        edit_elsewhere()
        tab.fill("#id_model", "openai/mine")
        button(tab, "Save").click()
        expect(tab.locator(".errorlist")).to_contain_text("Model is now “openai/b”.")
        button(tab, "Save").click()
        expect(tab.get_by_text("was changed successfully")).to_be_visible()


def test_an_admin_creates_tries_runs_and_edits_a_judge(installation, page):
    with Endpoint(grade) as endpoint, installation.serve(env={"LOCAL_KEY": KEY}) as server:
        page.goto(server.sign_in)

        page.goto(f"{server.url}/admin/library/endpoint/add/")
        fields = {"name": "local", "model": "openai/small", "key_variable": "LOCAL_KEY"}
        for name, value in (fields | {"base_url": endpoint.url}).items():
            page.fill(f"#id_{name}", value)
        button(page, "Save and test").click()
        expect(page.locator("#outcome")).to_contain_text("The endpoint answered", timeout=60_000)
        assert endpoint.requests[0].key == KEY

        page.goto(f"{server.url}/admin/library/judge/add/")
        page.get_by_role("link", name="template").click()
        page.wait_for_load_state()
        page.fill("#id_name", "courteous")
        page.fill("#id_prompt", "Is this polite? {outpt}")
        expect(page.locator("#preview")).to_contain_text("Unknown variable {outpt}")
        page.fill("#id_prompt", "Is this polite? {output}")
        page.select_option("#id_output_type", "boolean")
        page.fill("#id_model", "local")
        expect(page.locator("#preview")).to_contain_text("true or false")

        button(page, "Try it").click()
        page.get_by_label("Output").fill("Of course, thank you!")
        button(page, "Try it").click()
        expect(page.locator("#outcome")).to_contain_text("It thanks them.", timeout=60_000)
        page.get_by_role("link", name="Edit or save the draft").click()
        button(page, "Save").click()
        expect(page.get_by_text("Saved courteous as version 1")).to_be_visible()
        editor = page.url

        suite = installation.write("replies.jsonl", CASES)
        [run] = installation.json("run", suite, "--judge", "courteous", env={"LOCAL_KEY": KEY})[
            "runs"
        ]
        assert run["counts"] == {"pass": 1, "fail": 1, "inconclusive": 0}

        page.fill("#id_prompt", "Is this formal? {output}")
        button(page, "Try it").click()
        page.get_by_label("Try it on").select_option(str(run["id"]))
        button(page, "Try it").click()
        expect(page.locator("#outcome")).to_contain_text("1 of 2 verdicts differ", timeout=60_000)
        result = page.get_by_role("link", name=CASES[0]["input"]).get_attribute("href")
        page.get_by_role("link", name="Edit or save the draft").click()
        button(page, "Save").click()
        expect(page.get_by_text("Saved courteous as version 2")).to_be_visible()
        assert page.url == editor

        page.goto(server.url + result)
        expect(page.get_by_role("link", name="v1", exact=True)).to_be_visible()
        page.get_by_text("Prompt and raw reply").click()
        expect(page.get_by_text("Is this polite? It is on its way")).to_be_visible()

    stored = [path for path in installation.folder.rglob("*") if path.is_file()]
    assert not [path for path in stored if KEY.encode() in path.read_bytes()]
