"""The cases that both a judge and a person have decided.

A person's verdict on a whole case measures every judge that has scored its output, in any run.
A judge's cases include those that it decided as a step of a cascade, and those of deleted runs. A
case with the same output in several runs counts once, with the judge's latest verdict.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import partial
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import F, Max, Q

from judges.core.digest import digest
from judges.library import definitions
from judges.library.models import Judge, JudgeVersion
from runs.results.index.cache import cached, identity
from runs.results.models import Decision, Judgement, Run, RunJudge
from runs.review import audits
from runs.review.drafting import drafted_from
from runs.review.labelled import (
    WholeCase,
    blind_subjects,
    decided_verdicts,
    implied_for,
    implied_subjects,
    labelled_verdicts,
    labelled_whole,
    rulings,
    runs_labelled_whole,
)
from runs.review.models import KeptVerdict
from runs.review.opinions import DECIDED
from runs.suites.bulk import among, columns

Spec = dict[str, Any]


class Labelled(NamedTuple):
    """A judge's verdict and score beside the person's verdict.

    `pk` is a `Judgement`'s id or, if its run is deleted and `result` is 0, a `KeptVerdict`'s.
    """

    pk: int
    result: int
    subject: str
    machine: str
    basis: str
    score: float | None
    human: str


_LABELLED = (
    "pk", "result", "subject", "machine_verdict", "machine_basis", "machine_score", "verdict",
)  # fmt: skip


class Grading(NamedTuple):
    """A version's labelled cases under one grader.

    `random` cases were drawn by an audit, or are from a run that people labelled whole. `blind`
    holds the subjects that were labelled with no verdict in view. `examples` and `drafted` count
    the cases that are left out, as the version has them as examples or was drafted from them.
    """

    grader: str
    scripted: bool
    random: list[Labelled]
    picked: list[Labelled]
    examples: int
    drafted: int = 0
    blind: Set[str] = frozenset()

    @property
    def id(self) -> str:
        return digest(self.grader)[:8]

    @property
    def size(self) -> int:
        return len(self.random) + len(self.picked)

    def by_blindness(self, cases: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
        """Those of its cases that were labelled blind, and those decided with a verdict in view."""
        return [case for case in cases if case.subject in self.blind], _without(cases, self.blind)


NO_GRADING = Grading("", False, [], [], 0)


class _Use(NamedTuple):
    """A run's use of the judge's `version`, or of a cascade in which it is the `step`."""

    step: str
    version: int
    name: str
    grader: str
    scripted: bool


def gradings(version: JudgeVersion, only: Set[str] | None = None) -> list[Grading]:
    """One for each grader that it ran with, the most labelled first, on `only` these subjects."""
    roles = _roles([version])
    uses, kept = _uses(roles), _kept(roles)
    names = {each.name for each in uses.values()} | {each.judge for each in kept}
    implied = implied_for(names)
    random, blind = _random(uses, names, implied), blind_subjects()
    blind |= {subject for subject, said in implied.items() if said.subject in blind}
    questions = drafted_from(version.spec)
    drafted = _asking(uses, questions) | {each.subject for each in kept if each.input in questions}
    examples = _examples(version.spec)
    as_examples = _example_subjects(uses, examples) if examples else set()
    as_examples |= {each.subject for each in kept if _is_example(each.input, each.output, examples)}
    has_grader = definitions.uses_grader(version.spec)

    def grader(model: str, scripted: bool) -> tuple[str, bool]:
        return (model, scripted) if has_grader else ("", False)

    its_uses: dict[tuple[str, bool], dict[int, _Use]] = defaultdict(dict)
    its_kept: dict[tuple[str, bool], list[KeptVerdict]] = defaultdict(list)
    for pk, use in uses.items():
        its_uses[grader(use.grader, use.scripted)][pk] = use
    for each in kept:
        its_kept[grader(each.grader, each.scripted_grader)].append(each)
    listed = []
    for key in dict.fromkeys([*its_uses, *its_kept]):
        cases = _with_kept(_latest(its_uses[key], implied), its_kept[key])
        if cases := cases if only is None else [case for case in cases if case.subject in only]:
            new = _without(cases, drafted)
            unseen = _without(new, as_examples)
            drawn = [case for case in unseen if case.subject in random]
            left_out = len(new) - len(unseen), len(cases) - len(new)
            listed.append(Grading(*key, drawn, _without(unseen, random), *left_out, blind))
    return sorted(listed, key=lambda grading: -grading.size)


def _without(cases: list[Labelled], subjects: Set[str]) -> list[Labelled]:
    return [case for case in cases if case.subject not in subjects] if subjects else cases


def unseen_by(spec: Spec, judge: Judge) -> list[tuple[Labelled, int]]:
    """The labelled cases in stored runs of a judge, but for those that this spec has seen.

    Each has the current version's verdict if there is one, and the number of the version that
    gave its verdict.
    """
    uses = _uses(_roles(list(judge.versions.order_by("number"))))
    seen = _example_subjects(uses, _examples(spec)) | _asking(uses, drafted_from(spec))
    implied = implied_for({use.name for use in uses.values()})
    current = {pk: use for pk, use in uses.items() if use.version == judge.latest.number}
    earlier = {pk: use for pk, use in uses.items() if pk not in current}
    cases = {
        case.subject: case for case in [*_latest(earlier, implied), *_latest(current, implied)]
    }
    unseen = _without(sorted(cases.values()), seen)
    verdicts = Judgement.objects.filter(pk__in=among(case.pk for case in unseen))
    use_of = dict(zip(*columns(verdicts, "pk", "judge"), strict=True))
    return [(case, uses[use_of[case.pk]].version) for case in unseen if case.pk in use_of]


def graded_parts(spec: Spec) -> list[Spec]:
    return [part for part in definitions.parts(spec) if part["kind"] in definitions.GRADED_KINDS]


def _roles(versions: Sequence[JudgeVersion]) -> dict[int, tuple[str, int]]:
    """These versions and the cascades that have one as a step, by id.

    Each has that step's name, which is empty for the versions themselves, and the version's number.
    """
    numbers = {digest(version.spec): version.number for version in versions}
    roles = {version.pk: ("", version.number) for version in versions}
    for pk, spec in JudgeVersion.objects.filter(spec__kind="cascade").values_list("pk", "spec"):
        for step in definitions.deciding_steps(spec):
            if number := numbers.get(digest(step)):
                roles.setdefault(pk, (step["name"], number))
    return roles


def _uses(roles: dict[int, tuple[str, int]]) -> dict[int, _Use]:
    rows = RunJudge.objects.filter(version__in=roles).values_list(
        "pk", "version", "name", "run__grader", "run__scripted_grader"
    )
    return {pk: _Use._make((*roles[version], *rest)) for pk, version, *rest in rows}


def _latest(uses: dict[int, _Use], implied: Mapping[str, WholeCase]) -> list[Labelled]:
    """The newest of these uses' verdicts on each labelled subject, oldest first."""
    own = Q(use__in=[pk for pk, use in uses.items() if not use.step])
    for step in {use.step for use in uses.values()} - {""}:
        own |= Q(step=step, use__in=[pk for pk, use in uses.items() if use.step == step])
    if connection.features.can_distinct_on_fields:
        found = decided_verdicts().filter(own, verdict__in=DECIDED)
        newest = found.order_by("decision_id", "-pk").distinct("decision_id")
        decided = map(Labelled._make, newest.values_list(*_LABELLED))
    else:
        last = decided_verdicts().filter(own).values("decision").annotate(last=Max("pk"))
        newest = Judgement.objects.filter(pk__in=last.values("last"), verdict__in=DECIDED)
        decided = map(Labelled._make, zip(*columns(newest, *_LABELLED), strict=True))
    cases = list(decided)
    counted = {case.subject for case in cases}
    rest = Judgement.objects.alias(use=F("judge") + 0).filter(own, decision=None)
    rest = rest.filter(
        subject__in=among(s for s, said in implied.items() if said.subject not in counted)
    )
    # On a live database one label can measure several of a judge's subjects, and counts once.
    by_label = {}
    for row in sorted(zip(*columns(rest, *_LABELLED[:-1]), strict=True)):
        said = implied[row[2]]
        by_label[said.entry] = Labelled._make((*row, said.verdict))
    return sorted([*cases, *by_label.values()])


def _kept(roles: dict[int, tuple[str, int]]) -> list[KeptVerdict]:
    found = KeptVerdict.objects.filter(version__in=roles).defer("explanation").order_by("pk")
    return [each for each in found if roles[each.version_id][0] in ("", each.step)]


def _with_kept(cases: list[Labelled], kept: Sequence[KeptVerdict]) -> list[Labelled]:
    """These cases, after those that only deleted runs had."""
    stored = {case.subject for case in cases} if kept else set()
    gone = [
        Labelled(k.pk, 0, k.subject, k.machine_verdict, k.machine_basis, k.machine_score, "")
        for k in kept
        if k.subject not in stored
    ]
    return _ruled(gone) + cases


def _ruled(cases: Sequence[Labelled]) -> list[Labelled]:
    """The last of these cases for each subject that people passed or failed, with their verdict."""
    if not (latest := {case.subject: case for case in cases}):
        return []
    said = {subject: entry.verdict for subject, entry in rulings(latest).items()}
    return [c._replace(human=said[s]) for s, c in latest.items() if said.get(s) in DECIDED]


def _examples(spec: Spec) -> dict[str, set[str]]:
    """The inputs of a judge's graded examples, by their output."""
    inputs = defaultdict(set)
    for part in graded_parts(spec):
        for example in part.get("examples", []):
            inputs[example["actual_output"]].add((example.get("input") or "").strip())
    return inputs


def _is_example(asked: str, output: str, examples: dict[str, set[str]]) -> bool:
    return bool(examples.get(output, set()) & {"", asked.strip()})


def _example_subjects(uses: dict[int, _Use], examples: dict[str, set[str]]) -> set[str]:
    """The labelled subjects whose case and output are among these examples."""
    return {
        subject
        for verdicts in labelled_verdicts(uses)
        for subject, asked, output in verdicts.filter(
            result__answer__text__in=list(examples)
        ).values_list("subject", "result__case__input", "result__answer__text")
        if _is_example(asked, output, examples)
    }


def _asking(uses: dict[int, _Use], questions: Set[str]) -> set[str]:
    """The labelled subjects whose case has one of these inputs."""
    if not questions:
        return set()
    asked = Q(result__case__input__in=among(questions))
    found = (verdicts.filter(asked) for verdicts in labelled_verdicts(uses))
    return {subject for verdicts in found for subject in verdicts.values_list("subject", flat=True)}


def _random(uses: dict[int, _Use], names: set[str], implied: Mapping[str, WholeCase]) -> set[str]:
    """The subjects that nobody chose to label, in these judges' runs or where they were given."""
    subjects = labelled_whole(uses)
    kept = KeptVerdict.objects.filter(judge__in=names, random=True)
    subjects.update(kept.values_list("subject", flat=True))
    origins = among({said.run for said in implied.values() if said.run})
    used_in = RunJudge.objects.filter(name__in=names).values("run")
    states = audits.sample_states(Run.objects.filter(Q(pk__in=used_in) | Q(pk__in=origins)))
    for run in Run.objects.filter(pk__in=states).only("created"):
        drawn = partial(audits.drawn_subjects, run)
        subjects.update(cached(("drawn subjects", identity(run)), drawn, states[run.pk]))
    whole = runs_labelled_whole(Run.objects.filter(pk__in=origins))
    return subjects.union(
        subject
        for subject, said in implied.items()
        if said.run in whole or said.random or said.subject in subjects
    )


class JudgeUsage(NamedTuple):
    """By judge's id: the runs that have it, and the labelled cases that it gave a verdict on."""

    runs: Counter[int]
    labels: Counter[int]


def usage() -> JudgeUsage:
    """How much each judge of the library is used, alone and inside others."""
    versions = list(JudgeVersion.objects.values_list("pk", "head", "spec"))
    judge_with = {digest(spec): judge for _, judge, spec in versions}
    # For each version: the judges that it is made of, and the judge behind each step's name.
    members: dict[int, set[int]] = {}
    steps: dict[int, dict[str | None, int]] = {}
    for pk, judge, spec in versions:
        members[pk] = {judge_with.get(digest(part), judge) for part in definitions.parts(spec)}
        steps[pk] = {
            s.get("name"): judge_with.get(digest(s), judge)
            for s in definitions.deciding_steps(spec)
        }
        steps[pk][None] = judge
    uses = RunJudge.objects.filter(run__tryout_of=None).exclude(version=None)
    used = uses.values_list("run", "version")
    runs = {(run, judge) for run, pk in used for judge in (steps[pk][None], *members[pk])}
    subjects = defaultdict(set)
    for pk, step, subject in _labelled_steps():
        subjects[steps[pk][None]].add(subject)
        if step in steps[pk]:
            subjects[steps[pk][step]].add(subject)
    labels = Counter({judge: len(its) for judge, its in subjects.items()})
    return JudgeUsage(Counter(judge for _, judge in runs), labels)


def _labelled_steps() -> set[tuple[int, str, str]]:
    """The judge's version, the deciding step and the subject of each labelled verdict."""
    ruled = Q(subject__in=Decision.objects.values("subject")) | Q(subject__in=implied_subjects())
    found = set(KeptVerdict.objects.filter(ruled).values_list("version", "step", "subject"))
    versions = dict(RunJudge.objects.exclude(version=None).values_list("pk", "version"))
    for verdicts in labelled_verdicts(versions):
        uses, steps, subjects = columns(verdicts, "use", "step", "subject")
        found.update(zip(map(versions.__getitem__, uses), steps, subjects, strict=True))
    return found
