"""A team lead's job on a real server and worker: hear of a regression, and tidy the runs."""

from playwright.sync_api import expect

from tests.support.browser import button, serious_findings
from tests.support.endpoint import Endpoint, Reply
from tests.support.installation import eventually

SCRIPT = """
import evalsite
cases = [{"input": f"Question {n}", "expected": "yes"} for n in range(20)]
for name, right, team in %r:
    outputs = ["yes"] * right + ["no"] * (20 - right)
    named = {"name": name, "suite": "faq", "tags": {"team": team}}
    evalsite.evaluate(cases, judges="exact", outputs=outputs, **named)
print([run.summary["name"] for run in evalsite.list_runs(tag="team=web", sort="name")])
"""


def test_alerts_and_the_list_of_runs(installation, page):
    made = [("main", 20, "data"), ("b", 19, "web"), ("a", 18, "web")]
    assert installation.python(SCRIPT % made) == "['a', 'b']\n"
    with Endpoint([Reply(), Reply(status=503), Reply()]) as slack:
        with installation.serve("--processes", 1) as server:
            page.goto(server.sign_in)
            page.goto(f"{server.url}/suites/1/")
            page.get_by_role("row").filter(has_text="main").get_by_role("button").click()
            page.get_by_role("link", name="Alerts").click()
            page.get_by_label("Webhook address").fill(f"{slack.origin}/hook")
            button(page, "Save and send a test").click()
            expect(page.locator("#deliveries")).to_contain_text("Delivered")

            installation.write("bad.jsonl", [{"output": "no"}] * 20)
            installation.run("run", "faq", "--outputs", "bad.jsonl", "--judge", "exact")
            eventually(lambda: slack.count == 3)
            page.reload()
            expect(page.locator("#deliveries")).to_contain_text("Tried 2 times")
            assert serious_findings(page) == []
            page.goto(slack.requests[-1].body["text"].split("\n")[-1])
            expect(page.locator("main")).to_contain_text("main is better by 100.0 points")

            page.goto(server.url)
            names = page.locator(".named > a")
            page.get_by_role("searchbox").fill("team=web")
            expect(names).to_have_text(["a", "b"])
            page.get_by_role("link", name="Pass rate").click()
            expect(names).to_have_text(["b", "a"])
            page.get_by_label("Tick every run on this page").check()
            assert serious_findings(page) == []
            button(page, "Rename or retag").click()
            page.get_by_label("Tags").fill("team=web\nold=yes")
            button(page, "Save").click()
            expect(page.locator("#runs tbody")).to_contain_text("old=yes")
            page.get_by_label("Compare a").check()
            button(page, "Archive").click()
            expect(names).to_have_text(["b"])
            page.get_by_label("Archived runs").select_option("any")
            expect(names).to_have_text(["b", "a"])
            page.get_by_label("Tick every run on this page").check()
            button(page, "Delete").click()
            button(page, "Delete 2 runs").click()
            expect(page.locator("#runs")).to_contain_text("No run matches")

            token = installation.run("token").stdout.strip()
            remote = ("runs", "--server", server.url, "--sort", "name")
            listed = installation.json(*remote, env={"EVALSITE_TOKEN": token})["runs"]
            assert [run["name"] for run in listed] == ["bad", "main"]

        # With no server, the command is the worker, and sends the alert before it ends.
        installation.run("run", "faq", "--outputs", "bad.jsonl", "--judge", "exact")
        assert slack.count == 4
