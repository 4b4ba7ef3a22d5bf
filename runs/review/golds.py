"""Making golds of the outputs that people approved in a run, in one new version of its suite."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from django.db.models import Q

from judges.core import expected
from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.outcome import NO_JUDGE, Basis, Verdict
from judges.core.output import Output
from judges.core.text import counted
from runs.accounts.models import User
from runs.results.models import Result, Run
from runs.results.models.result import stored_output
from runs.results.subjects import subject_of
from runs.results.writing import writing
from runs.review import corrections, history, standing, whole_cases
from runs.review.labelled import decided_verdicts, labelled_results
from runs.suites import bulk, editing
from runs.suites.databases.files import file_stamp
from runs.suites.databases.opening import problems_with_queries
from runs.suites.fields import expected_in
from runs.suites.identity import pair_cases
from runs.suites.models import Case, Suite, SuiteVersion
from runs.suites.result_files import NO_FILES
from runs.suites.targets import SqlTargets

IDS_SHOWN = 5


class Fate(StrEnum):
    """What becomes of a case that has an approved output."""

    NEW = "new"
    EXTENDED = "extended"
    ALREADY = "already"
    KEPT = "kept"
    OTHER_KIND = "other_kind"
    DIFFERENT_CALLS = "different_calls"
    UNUSABLE = "unusable"
    GONE = "gone"


WORDS = {
    Fate.NEW: "given a gold",
    Fate.EXTENDED: "given another accepted answer, beside the gold",
    Fate.ALREADY: "unchanged, as the gold has the output",
    Fate.KEPT: "unchanged, as there is a gold",
    Fate.OTHER_KIND: "unchanged, as the gold is a refusal, rows, conditions or other tool calls",
    Fate.DIFFERENT_CALLS: "unchanged, as the approved outputs make different tool calls",
    Fate.UNUSABLE: "unchanged, as the output is empty, too long or a query that does not run",
    Fate.GONE: "left out, as the question has since been edited or removed",
}


@dataclass
class Golds:
    """The cases' ids by their fate, and the new gold of each case of `version` that changes."""

    version: SuiteVersion
    cases: defaultdict[Fate, list[str]] = field(default_factory=lambda: defaultdict(list))
    changes: dict[Case, Any] = field(default_factory=dict)

    @property
    def lines(self) -> list[str]:
        return [
            f"{counted(len(ids), 'case')} {words}: {', '.join(ids[:IDS_SHOWN])}"
            + f" and {len(ids) - IDS_SHOWN:,} more" * (len(ids) > IDS_SHOWN)
            for fate, words in WORDS.items()
            if (ids := self.cases.get(fate))
        ]

    @property
    def sentence(self) -> str:
        """What was done, once they are saved."""
        name, number = self.version.head.name, self.version.number
        if self.changes:
            return f"Saved as version {number} of {name}."
        why = "" if self.cases else " Nobody has passed a whole case of this run."
        return f"Nothing changed: {name} stays at version {number}.{why}"

    def as_json(self) -> dict[str, Any]:
        counts = {str(fate): len(self.cases.get(fate, ())) for fate in Fate}
        saved = {"suite": self.version.head.name, "version": self.version.number, "cases": counts}
        return saved | {"text": "\n  ".join([self.sentence, *self.lines])}


def plan(run: Run, *, only_missing: bool = False, text: bool = False, check: bool = False) -> Golds:
    """What `save` would do. Queries are run, to see that they do, only with `check`."""
    suite = Suite.objects.get(pk=run.suite_version.head_id)
    suite.refuse_if_archived()
    golds = Golds(version := suite.current or run.suite_version)
    pairs = pair_cases(run.suite_version, version)
    approved: defaultdict[tuple[int, str], list[Output]] = defaultdict(list)
    for (position, key), outputs in _approved(run).items():
        approved[pairs.place_of_output(position), key] += outputs
    found = version.cases.filter(position__in=bulk.among(place for place, _ in approved))
    cases = {case.position: case for case in found}
    offered = {cases[at]: outputs for (at, _), outputs in approved.items() if at in cases}
    if gone := [key for at, key in approved if at not in cases]:
        golds.cases[Fate.GONE] = gone
    if only_missing and (kept := [case for case in offered if expected.display(case.expected)]):
        golds.cases[Fate.KEPT] = [case.key for case in kept]
        offered = {case: offered[case] for case in offered.keys() - kept}
    broken = _not_running(version, offered) if check and version.is_sql else set()
    for case in sorted(offered, key=lambda case: case.position):
        usable = [each for each in offered[case] if (case, id(each)) not in broken]
        fate, gold = _gold(case, usable, is_sql=version.is_sql, text=text)
        golds.cases[fate].append(case.key)
        if gold is not None:
            golds.changes[case] = gold
    return golds


def save(run: Run, author: User | None, *, only_missing: bool = False, text: bool = False) -> Golds:
    """Keep each approved output as a correction to its case's gold. A second time changes nothing.

    `only_missing` leaves alone the cases that have a gold. An output that called tools gives its
    calls to a case with no gold, or with `text`, its text.
    """
    golds = plan(run, only_missing=only_missing, text=text, check=True)
    if golds.changes:
        with writing():
            edits = {case: {"expected": gold} for case, gold in golds.changes.items()}
            golds.version = editing.edit_cases(golds.version.head, edits, author=author)
            _carry_labels(list(golds.changes), golds.version)
    return golds


def _approved(run: Run) -> dict[tuple[int, str], list[Output]]:
    """By a case's position and id, the outputs that people passed whole and have not failed."""
    labels = labelled_results(Run.objects.filter(pk=run.pk))
    passed = bulk.among(each.here for each in labels if each.verdict == Verdict.PASS)
    results = Result.objects.filter(~Q(basis=Basis.HUMAN, verdict=Verdict.FAIL), pk__in=passed)
    rows = results.order_by("position").values_list(
        "case__position", "key", "answer__text", "answer__details"
    )
    approved = defaultdict(list)
    for position, key, text, details in rows:
        approved[position, key].append(stored_output(text, details))
    return approved


def _not_running(version: SuiteVersion, offered: dict[Case, list[Output]]) -> set[tuple[Case, int]]:
    """Each case with the `id` of any output of it whose query is new and does not run."""
    targets = SqlTargets(version, file_stamp)
    queries = {
        (case, id(output)): (target, query)
        for case, outputs in offered.items()
        for output in outputs
        if (query := corrections.answer_in(output, is_sql=True))
        if query not in expected.accepted(case.expected) and (target := targets.of(case.database))
    }
    problems = problems_with_queries(list(queries.values()))
    return {place for place, problem in zip(queries, problems, strict=True) if problem}


def _gold(case: Case, outputs: Sequence[Output], *, is_sql: bool, text: bool) -> tuple[Fate, Any]:
    """The case's fate and, if that changes its gold, the new one."""
    has_gold, before = bool(expected.display(case.expected)), expected.accepted(case.expected)
    made = [_calls(output.tool_calls) for output in outputs]
    calls = {digest(sorted(map(digest, each))): each for each in made}
    if (wanted := expected.tool_calls(case.expected)) is not None:
        same = calls.keys() <= {digest(sorted(map(digest, _calls(wanted))))}
        return Fate.ALREADY if same else Fate.OTHER_KIND, None
    if has_gold and not before:
        return Fate.OTHER_KIND, None
    gold: Any
    if any(made) and not (has_gold or text or is_sql):
        if len(calls) > 1:
            return Fate.DIFFERENT_CALLS, None
        gold = {"tool_calls": made[0]}
    else:
        given = [a for each in outputs if (a := corrections.answer_in(each, is_sql=is_sql))]
        known = [answer.strip() for answer in before]
        if not (added := [answer for answer in dict.fromkeys(given) if answer not in known]):
            return Fate.ALREADY if given else Fate.UNUSABLE, None
        gold = corrections.gold_with(case, [*known, *added], outputs, is_sql=is_sql)
    try:
        expected_in(gold, is_sql, NO_FILES)
    except BadInput:
        return Fate.UNUSABLE, None
    return Fate.EXTENDED if has_gold else Fate.NEW, gold


def _calls(calls: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"name": call["name"], "arguments": call.get("arguments", {})} for call in calls]


def _carry_labels(changed: Sequence[Case], version: SuiteVersion) -> None:
    """A gold is part of a subject. What was labelled with no judge stays labelled under the new."""
    now = version.cases.filter(key__in=bulk.among(case.key for case in changed))
    by_key = dict(now.values_list("key", "digest"))
    digests = {case.digest: by_key[case.key] for case in changed}
    labelled = decided_verdicts().filter(
        step=NO_JUDGE, result__case__digest__in=bulk.among(digests)
    )
    moved = {
        subject_of(digests[each.case], each.database, NO_JUDGE, each.output): each.subject
        for each in whole_cases.with_parts(labelled)
    }
    said, taken = history.standing(moved.values()), history.standing(moved)
    standing.copy_labels({new: said[old] for new, old in moved.items() if new not in taken})
