"""Making a person's verdict on a whole case count for every judge that scores the same output.

A decision's subject names one judge. An `Implication` ties the decision to each other judge's
subject, whether that judge scored the case before the decision or after it.

A migration calls this module, so it names every column that it reads or writes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from django.db.models import QuerySet

from judges.core.digest import digest
from judges.core.output import Output
from runs.results.models import Judgement, Result, RunJudge
from runs.results.models.result import stored_output
from runs.results.subjects import subject_of
from runs.review.models import CaseVerdict, Implication
from runs.suites import bulk


class Scored(NamedTuple):
    """A judgement, with the parts of its subject. `database` is as the run recorded it."""

    result: int
    subject: str
    judge: str
    identity: str
    case: str
    database: str
    answer: int
    output: Output

    @property
    def key(self) -> str:
        return digest(self.case, self.output.identity)

    def subject_for(self, identity: str, database: str) -> str:
        return subject_of(self.case, database, identity, self.output)


class _Said(NamedTuple):
    """The columns of a `CaseVerdict`, and the subject of its entry."""

    entry: int
    answer: int
    database: str
    identity: str
    subject: str

    def is_about(self, scored: Scored) -> bool:
        """Whether a judgement with the same key was also made on the same database.

        A subject that holds a live database's rows cannot be worked out for another judge, so
        then only a re-scoring of the same stored answer is known to be the same.
        """
        return self.answer == scored.answer or any(
            scored.subject_for(self.identity, database) == self.subject
            and scored.subject_for(scored.identity, database) == scored.subject
            for database in {self.database, scored.database}
        )


def add(entries: Mapping[tuple[int, str], Iterable[int]]) -> None:
    """Record that these entries, by their result and subject, passed or failed the whole case."""
    if not entries:
        return
    judges = RunJudge.objects.order_by().values_list("version__head__identity", "name").distinct()
    identities = {identity or name for identity, name in judges}
    for batch in bulk.batches(entries):
        found = Judgement.objects.filter(result__in=bulk.among(result for result, _ in batch))
        wanted = set(batch)
        decided = [each for each in with_parts(found) if (each.result, each.subject) in wanted]
        rows = (
            (entry, each.key, each.case, each.answer, each.database, each.identity)
            for each in decided
            for entry in entries[each.result, each.subject]
        )
        bulk.insert(CaseVerdict, ("entry_id", "key", "case", "answer", "database", "judge"), rows)
        subjects = [each.subject_for(i, each.database) for each in decided for i in identities]
        subjects += [each.subject for each in decided]
        alike = Judgement.objects.filter(subject__in=bulk.among(subjects))
        rescored = Result.objects.filter(answer__in=bulk.among(each.answer for each in decided))
        related = alike.values("result").union(rescored.values("pk"))
        scored = list(Judgement.objects.filter(result__in=related).values_list("result", "subject"))
        # An output that only one judge has scored has one subject, and nothing to tie to it.
        if len({subject for _, subject in scored}) > len({each.key for each in decided}):
            imply({result for result, _ in scored})


def imply(results: Iterable[int]) -> None:
    """Tie these results' judgements to the verdicts that people have given their whole cases."""
    for batch in bulk.batches(results):
        found = Judgement.objects.filter(
            result__in=bulk.among(batch),
            result__case__digest__in=CaseVerdict.objects.values("case"),
        )
        if not (scored := [(each.key, each) for each in with_parts(found)]):
            continue
        said = defaultdict(list)
        verdicts = CaseVerdict.objects.filter(key__in=bulk.among({key for key, _ in scored}))
        for row in verdicts.values_list(
            "key", "entry", "answer", "database", "judge", "entry__subject"
        ):
            said[row[0]].append(_Said(*row[1:]))
        implied = {
            (each.subject, each.judge, verdict.entry)
            for key, each in scored
            for verdict in said[key]
            if verdict.subject != each.subject and verdict.is_about(each)
        }
        stored = Implication.objects.filter(subject__in=bulk.among({row[0] for row in implied}))
        implied.difference_update(stored.values_list("subject", "judge", "entry"))
        bulk.insert(Implication, ("subject", "judge", "entry_id"), sorted(implied))


def with_parts(judgements: QuerySet[Judgement]) -> Iterator[Scored]:
    """Those that pass or fail an output: a preference does not, and a fault left none."""
    rows = judgements.filter(result__answer__fault="").values_list(
        "judge", "result", "subject", "result__case__digest", "result__case__database",
        "result__answer", "result__answer__text", "result__answer__details",
    )  # fmt: skip
    uses = RunJudge.objects.filter(pk__in={row[0] for row in rows}).exclude(spec__kind="preference")
    judges = {
        pk: (name, identity or name, fingerprints)
        for pk, name, identity, fingerprints in uses.values_list(
            "pk", "name", "version__head__identity", "run__database_fingerprints"
        )
    }
    for use, result, subject, case, database, answer, text, details in rows:
        if use in judges:
            name, identity, fingerprints = judges[use]
            database, output = fingerprints.get(database, ""), stored_output(text, details)
            yield Scored(result, subject, name, identity, case, database, answer, output)
