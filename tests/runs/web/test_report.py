import json
import re
from html import unescape

import pytest
from django.conf import settings
from django.utils.html import strip_tags

from judges.core.outcome import Basis, Cause, CauseKind, Fault, decide, faulted
from judges.library.models import Endpoint
from runs.accounts import tokens
from runs.results.models import Run
from runs.suites.models import Database
from runs.web.report import cases, html_report
from runs.web.report.redaction import Redaction
from tests.support.commands import call_command
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db
KEY = "0123456789abcdefghijklmnop"


def parts(report):
    """The words above the cases, and the data."""
    html = report.decode()
    main = html[html.index("<main") : html.index("</main>")]
    data = re.search(r'id="data">(.*?)</script>', html)[1]
    return " ".join(unescape(strip_tags(main.replace("<", " <"))).split()), json.loads(data)


def listed(data, label):
    (found,) = (each["cases"] for each in data["filters"] if each["label"] == label)
    return [data["cases"][place]["id"] for place in found]


def wrong_value():
    cause = Cause(CauseKind.VALUE, "Compares with `'france'`.", "`'france'` for `'France'`")
    return decide(False, Basis.OBSERVED, "Rows differ.", causes=(cause,), repair="SELECT 1")


def test_a_run_has_its_conclusion_its_causes_and_its_cases_with_failures_first():
    words, data = parts(html_report([make_run(["p", "i", wrong_value(), "f"])]))
    assert re.search("25.0%.*95% interval.*Why it fails.*Wrong values", words)
    assert [case["id"] for case in data["cases"]] == ["3", "4", "2", "1"]
    (side,) = data["cases"][0]["runs"]
    assert side["output"] == "Output 3 of run"
    assert side["why"].splitlines() == [
        "Cause (value): Compares with `'france'`.",
        "Repair: SELECT 1",
        "answer (fail): Rows differ.",
    ]
    assert (listed(data, "Fail"), listed(data, "wrong values")) == (["3", "4"], ["3"])


def test_two_runs_are_paired_across_versions_and_trials():
    base = make_run("ppf", name="old", suite=make_suite(3))
    moved = [
        {"key": str(n), "input": f"Question {n}", "expected": f"Answer {n}"} for n in (3, 2, 1)
    ]
    other = make_run("ppffpp", name="new", suite=make_suite(moved), trials=2)
    words, data = parts(html_report([base, other]))
    assert "We cannot tell which is better" in words
    assert "What differed" in words
    assert (listed(data, "Regressed"), listed(data, "Fail to pass")) == (["2"], ["3"])
    assert [side["output"] for side in data["cases"][1]["runs"]] == [
        "Output 3 of old",
        "Output 1 of new",
    ]
    assert "2 of 2 trials pass" in data["cases"][1]["runs"][1]["tags"]


def test_many_runs_have_a_leaderboard_and_a_case_that_one_lacks():
    suite = make_suite([{"metadata": {"topic": topic}} for topic in "aab"])
    runs = [make_run(verdicts, name=verdicts, suite=suite) for verdicts in ("ppf", "pff", "pp")]
    words, data = parts(html_report(runs, by="topic"))
    assert re.search("Leaderboard.*Pass rate by topic", words)
    assert (listed(data, "Disagree"), listed(data, "topic: b")) == (["2"], ["3"])
    assert next(case for case in data["cases"] if case["id"] == "3")["runs"][2] is None


def test_past_its_limits_it_keeps_failures_and_says_what_it_left_out(monkeypatch):
    monkeypatch.setattr(cases, "MOST_CASES", 2)
    monkeypatch.setattr(cases, "ALL_TEXT", 2_000)
    words, data = parts(html_report([make_run("pppf", outputs=["x" * 5_000] * 4)]))
    assert "75.0%" in words
    assert "lists 2 cases and leaves out 2" in words
    assert [case["id"] for case in data["cases"]] == ["4", "1"]
    assert re.fullmatch(r"x{900,1000}… \[cut\]", data["cases"][0]["runs"][0]["output"])


def test_it_holds_no_secret_path_or_address(monkeypatch):
    monkeypatch.setenv("GATEWAY_PASS", KEY)
    Endpoint.objects.create(
        name="gate", model="openai/m", base_url="http://llm.private:81", key_variable="GATEWAY_PASS"
    )
    Database.objects.create(name="d", location="postgresql://me@db.private/a", password="private-1")
    said = [
        faulted(Fault.OUTAGE, "A private error"),
        decide(False, Basis.JUDGED, "No /srv/private/a.db, db.private or private-1; see /api/v2."),
        decide(False, Basis.JUDGED, f"{settings.HOME}/x {KEY} C:\\private\\a.csv"),
    ]
    outputs = ["http://llm.private:81", "GET /api/v2", f"{KEY} mysql://me:private@h/a"]
    suite = make_suite(3)
    runs = [
        make_run(said, suite=suite, outputs=outputs, name=f"scripted:private/{n}.yaml")
        for n in range(3)
    ]
    for n, run in enumerate(runs):
        Run.objects.filter(pk=run.pk).update(
            grader=f"scripted:/srv/my private/{n}/g.yaml" if n else "gate",
            grader_parameters={"vertex_project": f"private{n}", "extra_headers": {"private": "1"}},
            parameters={"max_tokens": 100 + n, "api_base": f"https://private.test/{n}"},
            state="paused",
            reason="A private reason",
        )
    for chosen in (runs[:1], runs[1:2], runs[1:], runs):
        html = html_report(chosen).decode()
        assert not re.search(f"private|{KEY}|{re.escape(str(settings.HOME))}", html)
        assert "see /api/v2." in html
        assert "These figures are not final" in html
        assert not re.search(r'(href|src)="(?!#only=\d+"|data:,")|hx-|<form| style=', html)
    assert "api_base=[hidden 1], max_tokens=100" in html
    assert Run.objects.get(pk=runs[0].pk).parameters["api_base"] == "https://private.test/0"


@pytest.mark.parametrize(
    "text",
    ["openai/gpt-4.1", "and/or 1/2/2024", "a / b / c", "task-force-on-long-words", "/* a */ 3/4"],
)
def test_ordinary_words_are_not_taken_for_paths_or_keys(text):
    assert Redaction([]).in_ours(text) == text


def test_the_pages_the_api_and_the_commands_give_it(client_of, viewer, tmp_path):
    suite = make_suite(2)
    base, other = (make_run(each, name=each, suite=suite) for each in ("pf", "fp"))
    client = client_of(viewer)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {tokens.create(viewer, 'test')[1]}"

    def download(page, words):
        link = re.search(rf'href="([^"]+)" download[^>]*>{words}<', client.get(page).text)
        response = client.get(unescape(link[1]))
        assert re.match(r"attachment.*\.html", response["Content-Disposition"])
        return response.getvalue()

    call_command("export", "pf", str(tmp_path / "a.html"))
    call_command("compare", "pf", "fp", "--html", str(tmp_path / "b.html"))
    alone = [
        download(base.get_absolute_url(), "HTML report"),
        client.get(f"/api/v1/export?run={base.pk}&format=html").getvalue(),
        (tmp_path / "a.html").read_bytes(),
    ]
    both = [
        download(f"/compare/?run={base.pk}&run={other.pk}", "Report"),
        client.get("/api/v1/compare?base=pf&other=fp&format=html").getvalue(),
        (tmp_path / "b.html").read_bytes(),
    ]
    assert [parts(each)[1]["runs"] for each in alone + both] == [["pf"]] * 3 + [["pf", "fp"]] * 3
    words, data = parts(client.get(f"/runs/{base.pk}/export.html?verdict=fail").getvalue())
    assert "Only these are listed" in words
    assert [case["id"] for case in data["cases"]] == ["2"]
