"""The guides' examples, and what each guide says of them."""

import json
import shutil
from pathlib import Path

import pytest

from runs.accounts import tokens
from runs.results.models import Run
from tests.support.docs import DOCS, page, verdicts

pytestmark = pytest.mark.one_setup


def test_each_guide_has_a_picture_and_a_test():
    for guide in (DOCS / "guides").iterdir():
        assert "](../screenshots/" in page(f"guides/{guide.stem}")
        assert f"test_{guide.stem.replace('-', '_')}" in globals()


def test_why_it_fails(follow):
    printed = follow("guides/why-it-fails")
    assert verdicts() == ["fffp", "ppfp"]
    assert "wrong values 2 to 0" in printed
    assert "We cannot tell" in printed


def test_warehouse_or_dbt(follow, dbt_project):
    shutil.copytree(dbt_project, Path.cwd(), dirs_exist_ok=True)
    follow("guides/warehouse-or-dbt")
    assert verdicts() == ["pf", "p"]
    alone, with_dbt = Run.objects.order_by("pk")
    assert alone.results.earliest("position").basis == "proven"
    assert "fragile" not in with_dbt.results.get().flag_list


def test_rag_and_agents(follow, provider):
    def grade(request):
        found = "We pay refunds" in request.prompt
        passage, claim = (1, "Refunds take ten days.") if found else (None, "Refunds take a day.")
        if "makes_claims" not in request.prompt:
            return json.dumps({"facts": [{"fact": "Ten days", "passage": passage}]})
        claims = [{"quote": claim, "claim": claim, "passage": passage}]
        return json.dumps({"makes_claims": True, "claims": claims})

    provider.script = grade
    follow("guides/rag-and-agents")
    assert verdicts() == ["f", "p", "f"]
    recall = [
        run.results.get().judgements.get(judge__name="context-recall").verdict
        for run in Run.objects.order_by("pk")[:2]
    ]
    assert recall == ["fail", "pass"]


def test_build_a_judge(follow, provider):
    provider.script = lambda request: json.dumps(
        {"reason": "So it reads.", "score": int("read our terms" not in request.prompt)}
    )
    follow("guides/build-a-judge")
    assert verdicts() == ["pfpf", "pfpp"]


def test_choose_a_model(follow, provider):
    provider.script = lambda request: "Lima" if "one word" in request.prompt else "It is Lima."
    printed = follow("guides/choose-a-model")
    assert printed.startswith("Estimated cost: $")
    assert "Compare them: " in printed
    assert verdicts() == ["ff", "fp"] * 2
    assert "Capital of Peru?" in Path("choice.html").read_text()


def test_gate_a_pull_request(follow, editor, monkeypatch):
    monkeypatch.setenv("EVALSITE_TOKEN", tokens.create(editor, "ci")[1])
    printed = follow("guides/gate-a-pull-request")
    assert verdicts() == ["pppppp", "ffffff", "pppppp", "pppppp"]
    assert (printed.count("Gate failed"), printed.count("Gate passed")) == (2, 1)
    assert Path("evals.md").read_text().startswith("## pr-42: gate passed")
