"""What people's labels are used for: measuring a judge, and making golds."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs.accounts.models import Role
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.access import needs
from runs.api.http import Body, Id, Name, Text, refuse_unknown, reply
from runs.api.idempotency import retriable
from runs.api.runs import run_numbered, summary
from runs.execution.measuring import measuring_run
from runs.reports.agreement.report import agreement_json
from runs.review import golds

_RUN = "Only the labels on this run's cases: its number or name"
_GRADER = "Default: the one that the judge last had, or else the installation's"

router = Router()


class AskingAgreement(BaseModel):
    judge: Name = Field(description="A name in the library")
    run: Name = Field("", description=_RUN)
    grader: Text = Field("", description=_GRADER)


class ScoringLabelled(Body):
    judge: Name | dict[str, Any] = Field(description="A name in the library, or a definition")
    run: Id | Name = Field("", description=_RUN)
    grader: Text = Field("", description=_GRADER)
    budget: float | None = Field(None, description="US dollars, at which scoring pauses")


class MakingGolds(Body):
    only_missing: bool = Field(False, description="Leave alone the cases that have a gold")
    text: bool = Field(False, description="Take the text of an output that called tools")


class AgreementFigures(BaseModel):
    labels: int = Field(description="Cases that both people and the judge passed or failed")
    agreement: float | None
    kappa: float | None = Field(description="Null unless there are both passes and fails")


class _Measured(AgreementFigures):
    interval: tuple[float, float] | None = Field(description="95%, for `agreement`")
    judge: str
    version: int
    grader: str
    text: str


class VoteAgreement(_Measured):
    """A preference judge's, whose `labels` are the pairs that people voted on."""

    inconsistent: int = Field(description="Those on which its choice changed with the order")


class Agreement(_Measured):
    kappa_interval: tuple[float, float] | None
    undecided: int = Field(description="Labelled cases that the judge left undecided")
    left_out: int = Field(description="Those that it was drafted from, or has as examples")
    unscored: int = Field(description="Those that it has yet to score")
    random: AgreementFigures = Field(description="From audits, and runs that were labelled whole")
    picked: AgreementFigures
    blind: AgreementFigures = Field(description="Given with no verdict in view")
    after_verdict: AgreementFigures


class ScoringStarted(BaseModel):
    judge: str = Field(description="Its name in the library")
    runs: list[shapes.Summary] = Field(description="Empty if it has scored every labelled case")


class GoldsMade(BaseModel):
    suite: str
    version: int
    cases: dict[golds.Fate, int] = Field(description="Only `new` and `extended` ones changed")
    text: str


@router.get("agreement", response=Agreement | VoteAgreement)
def read_agreement(request: HttpRequest, asked: Query[AskingAgreement]) -> HttpResponse:
    """A judge's current version against people's labels, on the cases that it has scored."""
    refuse_unknown(request, AskingAgreement)
    chosen, run = measuring_run(asked.judge, asked.run, asked.grader, person(request))
    return reply(agreement_json(chosen.version, chosen.grader, run, len(chosen.unscored())))


@router.post("agreement", response=ScoringStarted, **needs(Role.EDITOR))
@retriable
def measure_judge(request: HttpRequest, body: ScoringLabelled) -> HttpResponse:
    """Have a judge score the labelled cases that it has not. Wait for the runs, then GET this."""
    chosen, _ = measuring_run(body.judge, str(body.run), body.grader, person(request))
    runs = [summary(request, run) for run in chosen.start(person(request), body.budget)]
    return reply({"judge": chosen.version.head.name, "runs": runs})


@router.post("runs/{int:run}/golds", response=GoldsMade, **needs(Role.EDITOR, keyed=False))
def make_golds(request: HttpRequest, run: int, body: MakingGolds = MakingGolds()) -> HttpResponse:  # noqa: B008
    """Make golds of the outputs that people passed, as one new version. Twice changes nothing."""
    return reply(golds.save(run_numbered(run), person(request), **dict(body)).as_json())
