"""An admin's whole round with a judge, on the real server and workers."""

from playwright.sync_api import expect

from tests.support.endpoint import KEY, Endpoint

CASES = [
    {"input": "Where is my order?", "output": "It is on its way, thank you for waiting."},
    {"input": "Can I return this?", "output": "Read the manual."},
]


def grade(request):
    kind = "thank you" in request.prompt and "Is this formal" not in request.prompt
    return "True\nIt thanks them." if kind else "False\nIt falls short."


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_admin_creates_tries_runs_and_edits_a_judge(installation, page):
    with Endpoint(grade) as endpoint, installation.serve(env={"LOCAL_KEY": KEY}) as server:
        page.goto(server.sign_in)

        page.goto(f"{server.url}/admin/library/endpoint/add/")
        fields = {"name": "local", "model": "openai/small", "key_variable": "LOCAL_KEY"}
        for name, value in (fields | {"base_url": endpoint.url}).items():
            page.fill(f"#id_{name}", value)
        press(page, "Save and test")
        expect(page.locator("#outcome")).to_contain_text("The endpoint answered", timeout=60_000)
        assert endpoint.requests[0].key == KEY

        page.goto(f"{server.url}/admin/library/judge/add/")
        page.get_by_role("link", name="template").click()
        page.fill("#id_name", "courteous")
        page.fill("#id_prompt", "Is this polite? {outpt}")
        expect(page.locator("#preview")).to_contain_text("Unknown variable {outpt}")
        page.fill("#id_prompt", "Is this polite? {output}")
        page.select_option("#id_output_type", "boolean")
        page.fill("#id_model", "local")
        expect(page.locator("#preview")).to_contain_text("true or false")

        press(page, "Try it")
        page.get_by_label("Output").fill("Of course, thank you!")
        press(page, "Try it")
        expect(page.locator("#outcome")).to_contain_text("It thanks them.", timeout=60_000)
        page.get_by_role("link", name="Edit or save the draft").click()
        press(page, "Save")
        expect(page.get_by_text("Saved courteous as version 1")).to_be_visible()
        editor = page.url

        suite = installation.write("replies.jsonl", CASES)
        [run] = installation.json("run", suite, "--judge", "courteous", env={"LOCAL_KEY": KEY})[
            "runs"
        ]
        assert run["counts"] == {"pass": 1, "fail": 1, "inconclusive": 0}

        page.fill("#id_prompt", "Is this formal? {output}")
        press(page, "Try it")
        page.get_by_label("Try it on").select_option(str(run["id"]))
        press(page, "Try it")
        expect(page.locator("#outcome")).to_contain_text("1 of 2 verdicts differ", timeout=60_000)
        result = page.get_by_role("link", name=CASES[0]["input"]).get_attribute("href")
        page.get_by_role("link", name="Edit or save the draft").click()
        press(page, "Save")
        expect(page.get_by_text("Saved courteous as version 2")).to_be_visible()
        assert page.url == editor

        page.goto(server.url + result)
        expect(page.get_by_role("link", name="v1", exact=True)).to_be_visible()
        page.get_by_text("Prompt and raw reply").click()
        expect(page.get_by_text("Is this polite? It is on its way")).to_be_visible()

    stored = [path for path in installation.folder.rglob("*") if path.is_file()]
    assert not [path for path in stored if KEY.encode() in path.read_bytes()]
