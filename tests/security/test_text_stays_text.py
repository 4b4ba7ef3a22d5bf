"""Markup, template syntax and formulas, in every field that people and models write."""

import csv
import io
import re
from html.parser import HTMLParser

import openpyxl
import pytest

from judges.library import catalog
from runs.accounts import tokens
from runs.results.models import Run
from runs.review import audits
from runs.review.overrides import override
from tests.support.pages import tour
from tests.support.routes import addresses, routes
from tests.support.showcase import full_run

MARKUP = "</textarea></title></script><xq>\"xq='xq= {{ 7|add:420000 }}{% xq %}&lt;"


class Active(HTMLParser):
    """Collects what a browser would act on: the planted tag, and inline script or style."""

    def __init__(self, html):
        super().__init__()
        self.found = re.findall(r"<xq|\b420007\b", html)
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        is_inert = given.get("src", "").startswith("/") or given.get("type") == "application/json"
        if tag == "style" or (tag == "script" and not is_inert):
            self.found.append(tag)
        self.found += [name for name in given if re.match(r"xq|style$|on|hx-on", name)]
        self.found += [given[name] for name in given.keys() & {"src"} if "//" in given[name]]


def reviewed_run(text, person):
    run = full_run(text)
    person.username = text
    person.save()
    override(run.results.get(position=1), "pass", person, reason=text)
    return run


def test_markup_and_template_syntax_stay_text_on_every_page_under_a_strict_policy(client_of, admin):
    judge = catalog.save(
        {"kind": "criteria", "name": "a", "description": MARKUP, "criteria": MARKUP}, admin
    )
    run, other = reviewed_run(MARKUP, admin), full_run(MARKUP)
    tokens.create(admin, MARKUP)
    client, address_of = client_of(admin), addresses(run, judge, MARKUP)
    Run.objects.filter(pk=run.pk).update(state="paused", reason=MARKUP)
    answers = tour(client, run, other)
    for address in {address_of(route) for route, _ in routes()} - answers.keys():
        answers[address] = client.get(address)
    for path in ("/", run.get_absolute_url(), "/suites/", "/admin/accounts/user/"):
        answers[f"{path}?q"] = client.get(path, {"q": MARKUP, "text": MARKUP})
    answers["a refusal"] = client.get(run.get_absolute_url(), {"verdict": MARKUP})

    pages = {}
    for address, answer in answers.items():
        policy = answer["Content-Security-Policy"]
        assert "default-src 'self'" in policy and "unsafe" not in policy, address
        assert answer["X-Content-Type-Options"] == "nosniff", address
        if answer.get("Content-Type", "").startswith("text/html"):
            pages[address] = answer.text
    asked = {"sitting": "0" * 32, "want": 4}
    queue = client.post(f"/review/sync/?queue=selection&run={other.pk}", asked, "application/json")
    cards = {f"card {card['id']}": card["html"] for card in queue.json()["cards"]}

    assert cards
    assert sum("&lt;xq&gt;" in html for html in pages.values()) > 50
    active = {place: Active(html).found for place, html in (pages | cards).items()}
    # A report is a file of its own, with one style and one script that its policy names by hash.
    reports = {place for place in pages if "Content-Disposition" in answers[place]}
    own = {place: ["style", "script"] for place in reports}
    assert {place: found for place, found in active.items() if found} == own
    assert not re.search(r"(?<!\\)<xq", answers[address_of("compare/markdown/")].text)


@pytest.mark.parametrize("formula", ["=1+1", "+1+A1", "-1+A1", "@SUM(A1)", "\t=1+1"])
def test_a_formula_stays_text_in_every_spreadsheet(client_of, reviewer, formula):
    run, client = reviewed_run(formula, reviewer), client_of(reviewer)
    audits.draw(run, 4, 0)
    exports = (f"/runs/{run.pk}/export", f"/suites/versions/{run.suite_version_id}/export")
    tables = [f"{export}.{form}" for export in exports for form in ("csv", "tsv")]
    for address in (*tables, f"/runs/{run.pk}/audit/sample.csv"):
        text = io.StringIO(client.get(address).getvalue().decode("utf-8-sig"))
        rows = csv.reader(text, delimiter="\t" if address.endswith("tsv") else ",")
        cells = [cell for row in rows for cell in row]
        assert f"'{formula}" in cells, address
        assert [cell for cell in cells if re.match(r"[=+\-@\t\r]", cell)] == [], address
    for export in exports:
        book = openpyxl.load_workbook(io.BytesIO(client.get(f"{export}.xlsx").getvalue()))
        cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
        assert formula in [cell.value for cell in cells], export
        assert [cell.value for cell in cells if cell.data_type == "f"] == [], export
