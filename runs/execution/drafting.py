"""Asking a worker to draft a judge from a suite's labels, and what that could cost."""

from judges.core.errors import BadInput
from judges.core.llm.drafting import LONGEST_MATERIAL
from runs.accounts.models import User
from runs.execution import jobs
from runs.execution.estimate import Estimate, estimate_scoring
from runs.execution.launch import grader_for
from runs.execution.models import Job
from runs.results.writing import writing
from runs.review.drafting import Split, split_of, to_mend
from runs.review.models import Drafting
from runs.suites.models import Suite


def job_of(round_: Drafting) -> Job | None:
    return Job.objects.filter(kind=jobs.DRAFTING, request__round=round_.pk).last()


def estimate(split: Split, grader: str) -> Estimate:
    """One long call that drafts, and one for each case that the draft is tried on."""
    any_draft = {"kind": "criteria", "criteria": "Any."}
    results = [case.result for case in split.to_try]
    return estimate_scoring(results, any_draft, grader, first_prompt=LONGEST_MATERIAL)


def submit(suite: Suite, grader: str, author: User, previous: Drafting | None = None) -> Drafting:
    """Start a round, afresh or to improve the `previous`. A suite has one under way at a time."""
    if shortfall := split_of(suite).shortfall:
        raise BadInput(shortfall)
    if previous and not to_mend(previous):
        raise BadInput("The draft has no disagreement to learn from.")
    if not (model := grader_for(grader, author, kept=previous.grader if previous else "")):
        raise BadInput("Name a grader: the installation has none.")
    with writing():
        latest = Drafting.objects.filter(suite=suite).order_by("pk").last()
        if latest and (job := job_of(latest)) and job.response is None:
            return latest
        round_ = Drafting.objects.create(
            suite=suite, previous=previous, grader=model, author=author
        )
        jobs.submit_drafting(round_.pk)
    return round_
