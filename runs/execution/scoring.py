"""One judge's verdict on one item, reusing identical work."""

import asyncio
import logging
from dataclasses import replace

from judges.core.attempt import Attempt
from judges.core.errors import Halt
from judges.core.judge import Judge, Services
from judges.core.outcome import Fault, Outcome, faulted
from judges.core.stored import dump_outcome
from runs.execution.commons import Commons
from runs.execution.items import Item
from runs.results.models import RunJudge
from runs.results.record import Scored
from runs.solvers.output import Output

logger = logging.getLogger(__name__)


async def score(
    item: Item, output: Output, seat: RunJudge, judge: Judge, services: Services, commons: Commons
) -> Scored:
    subject = item.subject(seat, output)
    if output.fault:
        return Scored(item.pk, seat, subject, unanswered(output.fault, output.error))
    key = item.work_key(seat, output.text)
    if trail := item.done.get(key):
        return Scored(item.pk, seat, subject, trail.outcome, trail=trail.pk)
    if (first := commons.outcomes.get(key)) and (outcome := await asyncio.shield(first)):
        return Scored(item.pk, seat, subject, outcome, live=item.is_live)
    shared = commons.outcomes.keep(key, asyncio.get_running_loop().create_future())
    reusable = None
    try:
        outcome, data = await assess(judge, item.attempt(output.text), services)
        # A model's part is reused through the reply cache, whose key knows the endpoint.
        if outcome.reusable and not any(step.call for step in outcome.trail):
            reusable = outcome
    finally:
        shared.set_result(reusable)
    offered = key if reusable and not item.is_live else ""
    return Scored(item.pk, seat, subject, outcome, offered, data=data, live=item.is_live)


async def assess(judge: Judge, attempt: Attempt, services: Services) -> tuple[Outcome, str]:
    """The outcome, also as JSON. A judge that breaks costs one case."""
    try:
        outcome = await judge.judge(attempt, services)
        return outcome, dump_outcome(outcome)
    except Halt:
        raise
    except Exception as error:
        logger.exception("The judge %s broke", judge.name or judge.kind)
        crash = _alone(Fault.CRASH, f"The judge broke: {error!r}", judge.name or judge.kind)
        return crash, dump_outcome(crash)


def unanswered(fault: Fault, error: str) -> Outcome:
    return _alone(fault, f"There is no answer to judge. {error}", "solver")


def _alone(fault: Fault, explanation: str, step: str) -> Outcome:
    outcome = faulted(fault, explanation, step=step)
    return replace(outcome, trail=(outcome,))
