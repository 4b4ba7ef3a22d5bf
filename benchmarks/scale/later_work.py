"""What people go on to do with stored runs: prompts, tags, a policy, preferences and labels."""

import random
from collections.abc import Sequence

from benchmarks.scale import material
from benchmarks.scale.scoring import GRADER, Plan, scored_run
from judges.core.policy import LENIENT_FLAGS, Choice
from judges.library import catalog
from runs.accounts.models import User
from runs.execution import improving, settling
from runs.execution.preferences import prefer
from runs.execution.request import RunRequest
from runs.results.index.filters import ResultFilter
from runs.results.models import Run
from runs.results.record import NewJudgement, record
from runs.review import overrides, tags, votes
from runs.solvers import catalog as solvers
from runs.solvers import prompts
from runs.solvers.template import PromptSpec
from runs.suites import bulk

PROMPTS = ("plain", "terse", "careful")
PROMPT_VERSIONS = 10
TRYOUTS = 10
TAGGED = 2_000
VOTES = 2_000


def as_grid(runs: Sequence[Run]) -> None:
    """Make them runs of models by prompts that were started together."""
    for number, run in enumerate(runs):
        model, name = divmod(number, len(PROMPTS))
        for edit in range(PROMPT_VERSIONS):
            spec = PromptSpec(template=f"Be {PROMPTS[name]}, take {edit}. {{question}}")
            version = prompts.save(PROMPTS[name], spec)
        run.solver_version = solvers.resolve(f"openai/model-{model}")
        run.prompt, run.prompt_version, run.allowance = version.spec, version, runs[0].allowance
        run.save(update_fields=["solver_version", "prompt", "prompt_version", "allowance"])


def try_prompts(run: Run, plan: Plan) -> None:
    failed, passed = improving.choose_cases(run, ResultFilter(), failed=50, passed=20)
    cases = run.suite_version.ordered_cases().filter(pk__in=failed + passed)
    fields = {"tryout_of": run.pk, "solver_version": run.solver_version, "prompt": run.prompt}
    for number in range(TRYOUTS):
        scored_run(plan, run.suite_version, plan.runs + number, cases, **fields)


def tag_failures(run: Run) -> None:
    """A model proposes a tag for each, and a person accepts half of its names."""
    failures = run.results.filter(verdict="fail").values_list("pk", flat=True)
    chance, names = random.Random(run.pk), material.TOPICS
    chosen = chance.sample(list(failures), min(TAGGED, len(failures)))
    tags.propose(run, {result: chance.choice(names) for result in chosen})
    for name in names[::2]:
        tag = tags.add(run.suite_version.head_id, name)
        tags.accept_proposals(run, tag, name, User.objects.earliest("pk"))


def choose_policy(run: Run) -> None:
    choices = dict(zip(LENIENT_FLAGS, [Choice.ACCEPT, Choice.REJECT], strict=False))
    settling.choose(run.suite_version, choices, None)
    while settling.settle_some(run.suite_version.head_id):
        pass


def prefer_and_vote(base: Run, other: Run) -> None:
    [preference] = prefer(base, [other], RunRequest(grader=GRADER))
    judge, chance = preference.run.judges.get(), random.Random(base.pk)
    pairs = list(preference.pairs.order_by("pk").values_list("result", "result__key", "subject"))
    for batch in bulk.batches(pairs, 5_000):
        record(
            [
                NewJudgement(result, judge, subject or "", material.preferred(chance, key))
                for result, key, subject in batch
            ]
        )
    said = {key: chance.choice((-1, 0, 1)) for _, key, _ in chance.sample(pairs, VOTES)}
    votes.cast_by_case(preference, User.objects.earliest("pk"), said)


def label_whole(plan: Plan) -> None:
    """Label all of the first run's outputs in a run with no judge, which measures its judges."""
    judged = Run.objects.filter(suite_version__head__name=plan.name).earliest("pk")
    run = scored_run(plan._replace(judge=catalog.NONE, advisory=""), judged.suite_version, 0)
    passes = set(judged.results.filter(verdict="pass").values_list("position", flat=True))
    said = {
        pk: "pass" if (position in passes) != (position % 12 == 0) else "fail"
        for pk, position in run.results.values_list("pk", "position")
    }
    for verdict in ("pass", "fail"):
        labelled = [pk for pk in said if said[pk] == verdict]
        overrides.override_many(labelled, verdict, User.objects.earliest("pk"))
