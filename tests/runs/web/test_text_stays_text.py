import re

import pytest

from judges.library import catalog
from runs.results.models import Run
from runs.review.overrides import override
from tests.support.pages import tour
from tests.support.showcase import full_run

MARKUP = "<xq>\"xq='xq={{ 7|add:4200 }}{% xq %}&lt;"


@pytest.fixture
def pages(client_of, admin):
    catalog.save({"kind": "criteria", "name": "a", "description": MARKUP, "criteria": MARKUP}, None)
    run, other = full_run(MARKUP), full_run(MARKUP)
    Run.objects.filter(pk=run.pk).update(state="paused", reason=MARKUP)
    admin.username = MARKUP
    admin.save()
    override(run.results.get(position=1), "pass", admin, reason=MARKUP)
    return tour(client_of(admin), run, other)


def test_markup_and_template_syntax_stay_text_on_every_page_under_a_strict_policy(pages):
    assert len(pages) > 15
    for address, response in pages.items():
        html = response.text
        assert not re.search(r"<xq|\"xq=|'xq=|>4207<|=4207\{", html), address
        assert not re.search(r"<style|<[^>]+\s(style|on\w+|hx-on[\w:-]*)=\"", html), address
        assert not re.search(r"<script(?![^>]*(src=\"/|application/json))", html), address
        assert "default-src 'self'" in response["Content-Security-Policy"]
        if "<html" in html:
            assert "&lt;xq&gt;" in html, address
