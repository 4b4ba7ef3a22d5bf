"""Starting preferences: pairing two runs' outputs, for workers to judge and people to vote on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction

from judges.core import registry
from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.scorers.graded import NO_GRADER
from judges.core.scorers.preference import compare_lengths, content_of
from judges.library import catalog
from judges.library.definitions import DEFAULT_PREFERENCE, is_preference
from runs.execution import control, table_statistics
from runs.execution.dispatch import enqueue
from runs.execution.launch import grader_for, judge_use, model_fields
from runs.execution.providers import record_endpoint_parameters
from runs.execution.request import MOST_RUNS, RunRequest
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.models import Answer, OutputPair, Preference, Run, State
from runs.suites import bulk
from runs.suites.identity import QUESTION_FIELDS, pair_cases
from runs.suites.models import Case

PAIRS_AT_ONCE = 200


class _Written(NamedTuple):
    """The ids of a run's result that has an output, of that answer and of its case."""

    result: int
    answer: int
    case: int


class _Match(NamedTuple):
    case: int
    base: _Written
    other: _Written


@transaction.atomic
def prefer(base: Run, others: Sequence[Run], request: RunRequest) -> list[Preference]:
    """Start a preference between the base and each other run. They share concurrency and budget.

    It reads the request's judge, grader, limits and author. With the judge `none`, nothing is
    asked and the pairs are only for voting.
    """
    if len(others) > MOST_RUNS:
        raise BadInput(f"At most {MOST_RUNS} runs can be set against a base at once.")
    if base in others:
        raise BadInput(f"Run {base.pk} ({base.name}) cannot be compared with itself.")
    # Locked, so that one which is being deleted either is refused or takes its preferences along.
    locked = Run.objects.select_for_update().filter(pk__in=[run.pk for run in (base, *others)])
    reasons = dict(locked.order_by("pk").values_list("pk", "reason"))
    for run in (base, *others):
        if reasons.get(run.pk, control.HALF_DELETED) == control.HALF_DELETED:
            raise BadInput(f"Run {run.pk} ({run.name}) is being deleted.")
    uses = _judge(request)
    grader = grader_for(request.grader or "", request.author) if uses else ""
    if not grader and any("" in registry.build(use.spec).most_calls() for use in uses):
        raise BadInput(f"{NO_GRADER} People can vote without one: use the judge `none`.")
    fields = model_fields(request, grader, uses)
    started = [_start(base, other, uses, fields) for other in dict.fromkeys(others)]
    table_statistics.refresh()
    return started


def _judge(request: RunRequest) -> list[JudgeUse]:
    if len(request.judges) > 1:
        raise BadInput("A preference takes one judge.")
    [choice] = request.judges or [DEFAULT_PREFERENCE]
    if choice == catalog.NONE:
        return []
    use = judge_use(choice, request.author)
    if not is_preference(use.spec):
        raise BadInput(
            f"The judge {use.name!r} scores one output, so it cannot choose between two. "
            f"Use one of the kind `preference`, such as {DEFAULT_PREFERENCE!r}."
        )
    return [use]


def _start(base: Run, other: Run, uses: list[JudgeUse], fields: dict[str, Any]) -> Preference:
    # The later version words the cases, so that swapping the two runs asks nothing new.
    later, earlier = sorted((base, other), key=lambda run: -run.suite_version_id)
    matches, left_out = _matches(later, earlier, base)
    if not matches:
        raise BadInput(
            f"Run {base.pk} ({base.name}) and run {other.pk} ({other.name}) have no case in "
            "common for which both have an output."
        )
    state = State.RUNNING if uses else State.DONE
    name = f"{other.name[:95]} against {base.name[:95]}"
    run = create_run(name, later.suite_version, uses, is_preference=True, state=state, **fields)
    preference = Preference.objects.create(run=run, base=base, other=other, left_out=left_out)
    for batch in bulk.batches(matches, PAIRS_AT_ONCE):
        _add_pairs(preference, batch)
    preference.save(update_fields=["identical"])
    if uses:
        record_endpoint_parameters(run)
        enqueue(run)
    return preference


def _matches(later: Run, earlier: Run, base: Run) -> tuple[list[_Match], int]:
    """The cases for which both runs have an output, and how many other cases both runs took."""
    pairs = pair_cases(later.suite_version, earlier.suite_version)
    ours, theirs = _first_outputs(later), _first_outputs(earlier)
    matches, shared = [], 0
    # An open run may have gained cases since its version was read.
    for position in sorted(at for at in ours if at < len(pairs.places)):
        shared += pairs.places[position] in theirs
        if (here := ours[position]) and (there := theirs.get(pairs.place_of_output(position))):
            matches.append(_Match(here.case, *((here, there) if later == base else (there, here))))
    return matches, shared - len(matches)


def _first_outputs(run: Run) -> dict[int, _Written | None]:
    """By the position of each case that the run took, its earliest trial that has an output."""
    rows = run.results.order_by("trial").values_list(
        "case__position", "answer__fault", "pk", "answer", "case"
    )
    found: dict[int, _Written | None] = {}
    for position, fault, *ids in rows.iterator():
        found[position] = found.get(position) or (_Written(*ids) if fault == "" else None)
    return found


def _add_pairs(preference: Preference, matches: list[_Match]) -> None:
    wanted = bulk.among(side.answer for match in matches for side in (match.base, match.other))
    answers = Answer.objects.filter(pk__in=wanted).only("text", "details")
    outputs = {answer.pk: answer.output for answer in answers}
    cases = Case.objects.filter(pk__in=bulk.among(match.case for match in matches))
    questions = {pk: asked for pk, *asked in cases.values_list("pk", *QUESTION_FIELDS)}
    results = add_results(preference.run, (NewResult(m.case, m.other.answer) for m in matches))
    pairs = []
    for result, (case, base, other) in zip(results, matches, strict=True):
        ours, theirs = outputs[other.answer], outputs[base.answer]
        hashes = [digest(content_of(output)) for output in (ours, theirs)]
        is_identical = hashes[0] == hashes[1]
        preference.identical += is_identical
        pairs.append(
            OutputPair(
                result_id=result,
                preference=preference,
                base_id=base.result,
                other_id=other.result,
                subject=None if is_identical else digest(questions[case], sorted(hashes)),
                other_leads=1 if hashes[0] < hashes[1] else -1,
                other_longer=compare_lengths(ours, theirs),
            )
        )
    OutputPair.objects.bulk_create(pairs)
