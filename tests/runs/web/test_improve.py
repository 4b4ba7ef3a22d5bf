"""Improving a prompt: what a tryout takes and keeps, and where it must never appear."""

import pytest

from judges.core.errors import BadInput
from runs.execution import control, improving
from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.execution.rescoring import rescore
from runs.reports.compare import findings
from runs.reports.compare.baselines import baseline_for
from runs.reports.compare.comparison import compare
from runs.reports.compare.setups import difference_lines
from runs.reports.compare.suite_runs import suite_runs
from runs.results.index.filters import ResultFilter
from runs.results.lookup import run_named
from runs.results.models import Run
from runs.solvers import prompts
from runs.solvers.models import Prompt
from runs.solvers.template import DEFAULT, PromptSpec
from runs.suites.models import Suite
from tests.support import sums


@pytest.fixture
def start(worker, provider):
    version = sums.set_up(provider)

    def started(**options):
        request = RunRequest(
            version, [OutputSource(solver="medium")], **{"judges": ["exact"]} | options
        )
        return launch(request)[0]

    return started


@pytest.fixture
def send(client_of, editor):
    client = client_of(editor)

    def sent(run, template=sums.DIGITS, **fields):
        form = {"template": template, "failed": 50, "passed": 3, "only": ""} | fields
        return client.post(f"/runs/{run.pk}/improve/", form, follow=True)

    return sent


def keys(run):
    return list(run.results.order_by("position").values_list("key", flat=True))


def test_no_page_offers_to_improve_a_run_of_an_archived_suite(start, worker, client_of, editor):
    run, client = worker.work(start()), client_of(editor)
    address = f"{run.get_absolute_url()}?verdict=fail"
    assert "Improve the prompt on these" in client.get(address).text
    Suite.objects.update(archived=True)
    assert "Improve the prompt" not in client.get(address).text


def test_a_run_with_no_judge_is_unlabelled_in_every_list(start, worker, client_of, viewer):
    prompts.save("brief", PromptSpec(template="Briefly: {question}"))
    run, other = (worker.work(start(judges=["none"], prompts=["brief"])) for _ in range(2))
    for address in (run.prompt_version.get_absolute_url(), f"/compare/?run={other.pk}"):
        page = client_of(viewer).get(address).text
        assert ("Nothing labelled" in page, "Nothing decided" in page) == (True, False)


def test_a_tryout_takes_the_chosen_failures_and_the_same_passes_each_time(start, send, worker):
    run = worker.work(start(parameters={"max_tokens": 30}))
    send(run, sums.HASTY, only="meta.size=big", passed=6)
    page = send(run, only="meta.size=big")
    send(run, only="meta.size=big")
    worker.drain()
    hasty, first, second = run.tryouts
    assert keys(first) == keys(second)
    assert (keys(first)[3:], set(keys(first)) < set(keys(hasty))) == (["s10", "s11"], True)
    assert (first.parameters, first.prompt_version) == ({"max_tokens": 30}, None)
    assert page.context["form"]["only"].value() == "meta.size=big"
    assert [prompt.name for prompt in Prompt.objects.all()] == ["digits"]

    shown = page.client.get(f"/runs/{run.pk}/improve/", {"tryout": hasty.pk, "show": "broken"})
    assert (
        shown.context["sentence"] == "Fixes 2 of 2 failures, and breaks 1 of 6 cases that passed."
    )
    assert [row["case"].key for row in shown.context["cases"]] == ["s1"]


def test_a_tryout_stands_for_nothing_but_itself(start, send, worker, provider, client_of, editor):
    run, client = worker.work(start(judges=["answer"])), client_of(editor)
    queue = client.get("/review/").context["queue"].size()
    provider.script = "That is hard to say."
    send(run, "{question}", passed=1)
    tryout = worker.work(run.tryouts.get())
    Run.objects.filter(pk=tryout.pk).update(name=run.name)
    suite = run.suite_version.head

    assert tryout.awaiting
    assert run_named(run.name) == run
    assert suite_runs(suite).history == [run]
    assert [row[0] for row in client.get("/").context["rows"]] == [run]
    assert client.get("/review/").context["queue"].size() == queue
    pinning = client.post(f"/suites/{suite.pk}/baseline/", {"baseline": tryout.pk})
    assert pinning.status_code == 404
    with pytest.raises(BadInput, match="is a tryout"):
        baseline_for(str(tryout.pk), [run])
    with pytest.raises(BadInput, match="is a tryout"):
        rescore(tryout, RunRequest())
    assert "cannot tell which is better from a tryout" in findings.sentence(compare(run, tryout))
    assert "its rate is not the suite’s" in client.get(tryout.get_absolute_url()).text
    control.delete(run)
    assert not Run.objects.exists()


def test_a_full_run_saves_a_version_and_differs_only_in_its_prompt(start, send, worker):
    run = worker.work(start(prompts=["digits"], limit=4, trials=2, tags={"team": "data"}))
    seen = {"name": "digits", "seen_name": "digits", "seen": 1, "full": "yes"}
    prompts.save("digits", PromptSpec(template="Another's edit: {question}"))
    refused = send(run, sums.HASTY, **seen)
    assert "made version 2" in refused.text
    assert Run.objects.count() == 1

    page = send(run, sums.HASTY, **seen | {"seen": refused.context["form"]["seen"].value()})
    full = Run.objects.latest("pk")
    assert page.redirect_chain == [(f"/compare/?run={run.pk}&run={full.pk}", 302)]
    assert (full.total, full.tags, full.tryout_of) == (2 * sums.SIZE, run.tags, None)
    assert difference_lines([run, full])[:4] == [
        "Prompt: digits v1, then digits v3",
        "    [Template]",
        "  - Answer in digits.",
        "  + Answer in digits, at once.",
    ]


def test_an_edit_keeps_the_template_that_its_suite_does_not_use(start, send):
    send(start(), name="mine", full="yes")
    saved = Prompt.objects.get(name="mine").latest.prompt
    assert (saved.template, saved.sql_template) == (sums.DIGITS, DEFAULT.sql_template)


def test_only_the_parameters_that_were_edited_change(start, editor):
    own = {"temperature": 0, "top_p": 0.5, "seed": 1}
    old = PromptSpec(template="{question}", parameters=own)
    run = start(prompts=[old], parameters={"temperature": 1, "extra_headers": {"X-Team": "a"}})
    new = PromptSpec(template="{question}", parameters={"temperature": 0, "seed": 2})
    full = improving.run_in_full(run, "mine", 0, new, editor, None)
    assert full.parameters == {"temperature": 1, "seed": 2, "extra_headers": {"X-Team": "a"}}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"template": "{question} {colour}"}, "The prompt uses {colour}"),
        ({"parameters": 'extra_headers={"X-Team": "b"}'}, "Only an admin"),
        ({"full": "yes"}, "Give the prompt a name"),
        ({"full": "yes", "name": "digits"}, "already a prompt named digits"),
        ({}, "at least one case"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_the_edit(start, send, fields, cause):
    page = send(start(), **{"system": "Be exact."} | fields)
    assert cause in page.text
    assert "Be exact.</textarea>" in page.text
    assert Run.objects.count() == 1


def test_a_case_whose_trials_disagree_is_a_failure_and_no_pass(start, worker, provider):
    provider.script = ["0", "wrong", "2", "2"]
    run = worker.work(start(limit=2, trials=2, concurrency=1))
    cases = improving.choose_cases(run, ResultFilter(), 9, 9)
    assert (len(cases.failed), len(cases.passed)) == (1, 1)
    assert cases.failed != cases.passed


def test_compare_names_each_setting_that_differed(start):
    judge = {"name": "right", "criteria": "It is right."}
    first = start(judges=[judge], grader="small")
    assert difference_lines([first, start(judges=[judge], grader="small")]) == []
    second = start(
        judges=[judge | {"criteria": "It is exact."}],
        advisory=["exact"],
        grader="large",
        parameters={"seed": 3},
        grader_parameters={"max_tokens": 9},
    )
    lines = difference_lines([first, second])
    assert [line for line in lines if not line.startswith(" ")] == [
        "Parameters: none, then seed=3",
        "Grader: small, then large",
        "Grader's parameters: none, then max_tokens=9",
        "Judge right: v1, required, then v2, required",
        "Judge exact: none, then v1, advisory",
    ]
    assert "  + criteria: It is exact." in lines
