"""Which case of one suite version is which case of another. All pairing of cases is done here.

An id alone is not enough: ids default to row numbers, which shift when a row is added.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Exists, OuterRef, QuerySet

from judges.core.digest import digest
from judges.core.text import whole_number_in
from runs.suites import bulk
from runs.suites.models import Case, SuiteVersion

NOWHERE = -1
# What a solver is given. An output belongs to a case for as long as these stay the same.
QUESTION_FIELDS = ("input", "messages", "context", "database")

_COMPARED = ("position", "key", "digest")
_WORD = re.compile(r"""\w+|[^\s.,;:?!'"]""")


@dataclass(frozen=True, slots=True)
class CasePairs:
    """`places` has, for each case of a version in order, its position in the other or `NOWHERE`.

    The rest hold positions in the first version. `edited` cases have another question or expected
    answer in the other, and `reworded` are those with another question and `other_gold` those with
    another expected answer. `renumbered` cases have another id there, or are not there at all.
    """

    places: Sequence[int]
    edited: frozenset[int] = frozenset()
    reworded: frozenset[int] = frozenset()
    renumbered: Sequence[int] = ()
    other_gold: frozenset[int] = frozenset()

    def place_of_output(self, position: int) -> int:
        """The case that may take this case's output: never one that asks another question."""
        return NOWHERE if position in self.reworded else self.places[position]


def pair_cases(version: SuiteVersion, other: SuiteVersion) -> CasePairs:
    """Find each of a version's cases in another version, of this suite or of any other.

    Cases pair by their content. Within one suite, those left over pair by their question, and
    then by id, but by a row number only if all that changed is plainly the question's wording.
    """
    if version.pk == other.pk:
        return CasePairs(range(version.size))
    # A restored backup may reuse a version's number, and an open run's version grows.
    name = digest([[each.pk, each.created.timestamp(), each.size] for each in (version, other)])
    pairs = cache.get_or_set(f"pairs:{name}", lambda: _pair(version, other), timeout=None)
    assert isinstance(pairs, CasePairs)
    return pairs


def same_case(case: Case, version: SuiteVersion) -> Case | None:
    """The case as this version has it, if it still asks the same question."""
    if unchanged := version.cases.filter(key=case.key, digest=case.digest).first():
        return unchanged
    place = pair_cases(case.version, version).place_of_output(case.position)
    return version.cases.filter(position=place).first()


def ids_by_question(
    version: SuiteVersion, ids: Sequence[str], questions: Sequence[object]
) -> list[str | None]:
    """The ids in this version for rows of outputs or labels that give an id and a question.

    A row that was written for another version of the suite follows its case. It gets None if its
    question is known to be another than that of its id. Text that the suite never had as a
    question, such as a whole prompt, says nothing.
    """
    rows = [(k, q if isinstance(q, str) else None) for k, q in zip(ids, questions, strict=True)]
    if not any(question for _, question in rows):
        return list(ids)
    doubtful = set()
    for batch in bulk.batches(rows):
        cases = version.cases.filter(key__in=bulk.among(key for key, _ in batch))
        asked = dict(cases.values_list("key", "input"))
        doubtful |= {(k, q) for k, q in batch if q and q.split() != asked.get(k, "").split()}
    known = Case.objects.filter(
        version__head=version.head_id, input__in=bulk.among({question for _, question in doubtful})
    )
    found = list(known.order_by("version").values_list("version", "position", "key", "input"))
    others = SuiteVersion.objects.in_bulk({other for other, *_ in found})
    pairs = {pk: pair_cases(other, version) for pk, other in others.items()}
    keys = dict(version.cases.values_list("position", "key")) if found else {}
    moved = {(key, text): keys.get(pairs[pk].place_of_output(at)) for pk, at, key, text in found}
    inputs = {text for *_, text in found}
    return [moved.get(row) if row in doubtful and row[1] in inputs else row[0] for row in rows]


def compact(places: list[int]) -> Sequence[int]:
    """The same positions, in a form that is small and quick to read from the cache."""
    in_order = range(len(places))
    return in_order if places == list(in_order) else array("i", places)


class _Left(NamedTuple):
    """The ids and digests of a version's cases that are not paired yet, by position."""

    keys: dict[int, str]
    digests: dict[int, str]

    @classmethod
    def of(cls, cases: QuerySet[Case]) -> "_Left":
        positions, *columns = bulk.columns(cases, *_COMPARED)
        return cls(*(dict(zip(positions, column, strict=True)) for column in columns))


def _pair(version: SuiteVersion, other: SuiteVersion) -> CasePairs:
    cases, others = (each.cases.filter(position__lt=each.size) for each in (version, other))
    # An edit leaves most cases as and where they were, and the database sees that sooner.
    unmoved = others.filter(**{name: OuterRef(name) for name in _COMPARED})
    ours = _Left.of(cases.filter(~Exists(unmoved)))
    places = list(range(version.size))
    for position in ours.keys:
        places[position] = NOWHERE
    free = set(range(other.size)).difference(places)
    theirs = _Left.of(others.filter(position__in=free) if len(free) <= bulk.BATCH else others)
    left = set(ours.keys)

    def pair(here: Mapping[int, Hashable], there: Mapping[int, Hashable]) -> list[int]:
        """Pair the leftover cases that have equal values, in order where several are equal."""
        waiting = defaultdict(list)
        for place in sorted(free, reverse=True) if left else ():
            waiting[there[place]].append(place)
        paired = []
        for position in sorted(left):
            if equal := waiting.get(here.get(position)):
                places[position] = equal.pop()
                paired.append(position)
        left.difference_update(paired)
        free.difference_update(places[position] for position in paired)
        return paired

    # Ids can only help to choose among cases that repeat.
    if any(len(set(each.digests.values())) < len(each.digests) for each in (ours, theirs)):
        pair(_with_ids(ours.digests, ours), _with_ids(theirs.digests, theirs))
    pair(ours.digests, theirs.digests)
    edited, reworded, other_gold = [], [], []
    if left and free and version.head_id == other.head_id:
        asked, inputs, golds = _parts(version, left)
        asked_there, inputs_there, golds_there = _parts(other, free)
        edited = pair(_with_ids(asked, ours), _with_ids(asked_there, theirs))
        edited += pair(asked, asked_there)
        reworded = pair(_with_ids(inputs, ours), _with_ids(inputs_there, theirs))
        # Cases that were removed in the dashboard leave the others their rows in the file.
        rows = max(each.size for each in (version, other, version.head.original or version))
        numbered = {at for at in left if 0 < (whole_number_in(ours.keys[at]) or 0) <= rows}
        reworded += pair({at: ours.keys[at] for at in left - numbered}, theirs.keys)
        for batch in bulk.batches(pair(_with_ids(golds, ours), _with_ids(golds_there, theirs))):
            here, there = _inputs(version, batch), _inputs(other, [places[at] for at in batch])
            for at in batch:
                if _is_rewording(here[at], there[places[at]]):
                    reworded.append(at)
                else:
                    places[at] = NOWHERE
        other_gold = [at for at in edited + reworded if golds[at] != golds_there[places[at]]]
    renumbered = sorted(at for at, key in ours.keys.items() if theirs.keys.get(places[at]) != key)
    return CasePairs(
        compact(places),
        frozenset(edited + reworded),
        frozenset(reworded),
        array("i", renumbered),
        frozenset(other_gold),
    )


def _inputs(version: SuiteVersion, positions: Iterable[int]) -> dict[int, str]:
    cases = version.cases.filter(position__in=bulk.among(positions))
    return dict(cases.values_list("position", "input"))


def _is_rewording(one: str, other: str) -> bool:
    """Whether, case and punctuation aside, one only adds words to the other or respells a word."""
    short, long = sorted((_WORD.findall(text.casefold()) for text in (one, other)), key=len)
    rest = iter(long)
    if short and all(word in rest for word in short):
        return True
    changed = [(a, b) for a, b in zip(short, long, strict=False) if a != b]
    if len(short) != len(long) or len(changed) != 1:
        return False
    a, b = changed[0]
    return (a + b).isalpha() and len(a + b) < 80 and SequenceMatcher(a=a, b=b).ratio() > 0.8


def _with_ids(values: Mapping[int, str], cases: _Left) -> dict[int, str]:
    return {position: value + cases.keys[position] for position, value in values.items()}


def _parts(version: SuiteVersion, positions: Iterable[int]) -> list[dict[int, str]]:
    """Digests of these cases' whole questions, of their inputs, and of their expected answers."""
    cases = version.cases.filter(position__in=bulk.among(positions))
    questions, inputs, golds = {}, {}, {}
    for at, gold, *asked in cases.values_list("position", "expected", *QUESTION_FIELDS).iterator():
        questions[at], inputs[at], golds[at] = digest(asked), digest(asked[0]), digest(gold)
    return [questions, inputs, golds]
