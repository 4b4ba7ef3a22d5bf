"""The list of a run's results: a page of rows, and the controls that filter it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast, Left
from django.http import HttpRequest
from django.utils.safestring import SafeString

from judges.core import expected as expected_parts
from judges.core.outcome import Verdict
from judges.core.sql.answer import extract_sql
from runs.results.causes import diagnoses
from runs.results.index import filters
from runs.results.index.filters import ResultFilter
from runs.results.index.search import matching, tallied
from runs.results.models import Judgement, Result, Run, State
from runs.results.models.tag import split_tags
from runs.suites.models import question_of
from runs.web import highlight
from runs.web.hints import BASES, CUSTOM_FLAG, FLAGS
from runs.web.paging import page_of
from runs.web.runs.causes import with_code

# Characters read of each text: enough to find the SQL in a reply, however long the rest is.
OPENING = 4000


@dataclass(frozen=True, slots=True)
class Row:
    """One row of the list. `ruling` has its verdict: the case's, or the filtered judge's.

    `why` is a reviewer's reason, or else the first cause, or else the judge's explanation.
    """

    result: Result
    url: str
    ruling: Result | Judgement
    question: str
    why: str
    tags: list[str]
    proposed: list[str]
    carried: bool
    output: SafeString
    expected: SafeString


class FilterMenu(NamedTuple):
    name: str
    label: str
    chosen: str
    options: dict[str, str]


def listing(request: HttpRequest, run: Run, chosen: ResultFilter) -> dict[str, Any]:
    page = page_of(request, matching(run, chosen), "position")
    return {
        "page": page,
        "rows": rows_of(run, page.rows, chosen),
        "count": len(page.rows) if page.is_whole else tallied(run, chosen),
        "filter": chosen,
        "query": chosen.query(),
    }


def controls(run: Run, chosen: ResultFilter) -> dict[str, Any]:
    """A menu for each condition that this run offers a choice of, and a chip for any other."""
    judges = [judge.name for judge in run.judges.all()]
    bases, flags = set(run.tally.get("bases", {})), set(run.tally.get("flags", {}))
    if run.state != State.DONE:
        # The page follows the run to its end, but its menus are not drawn again.
        bases, flags = bases.union(BASES), flags.union(FLAGS)
    offered = {
        "basis": ("Basis", {name: f"{name}: {BASES[name]}" for name in BASES if name in bases}),
        "flag": (
            "Flag",
            {name: f"{name}: {FLAGS.get(name, CUSTOM_FLAG)}" for name in sorted(flags)},
        ),
        "judge": ("Judge", {name: name for name in judges} if len(judges) > 1 else {}),
        "reviewed": ("Review", {name: each.words for name, each in filters.REVIEWED.items()}),
    }
    given = chosen.parameters()
    given.pop("verdict", None)
    given.pop("q", None)
    menus = []
    for name, (label, options) in offered.items():
        if value := given.pop(name, ""):
            options.setdefault(value, value)
        if options:
            menus.append(FilterMenu(name, label, value, options))
    return {
        "verdicts": list(Verdict),
        "menus": menus,
        "chips": [
            (name, value, filters.condition(name, value).words) for name, value in given.items()
        ],
    }


def rows_of(run: Run, results: list[Result], chosen: ResultFilter) -> list[Row]:
    judge, query = chosen.judge, f"?{chosen.query()}" if chosen else ""
    texts = _texts(Result.objects.filter(pk__in=[result.pk for result in results]))
    deciding = {result.pk: result.judge_id for result in results}
    judgements = {
        each.result_id: each
        for each in _judgements(results, judge)
        if judge or each.judge_id == deciding[each.result_id]
    }
    sql, diagnosed = run.suite_version.is_sql, diagnoses(results, judge)
    rows = []
    for result in results:
        question, output, expected = texts[result.pk]
        judgement = judgements.get(result.pk)
        why = (judgement.reason or judgement.opening) if judgement else ""
        found = None if "suspect-gold" in result.flag_list else diagnosed.get(result.pk)
        if found and not (judgement and judgement.reason):
            more = f" And {len(found.causes) - 1} more." if found.causes[1:] else ""
            why = with_code(found.causes[0].text[:OPENING] + more)
        tags, proposed = split_tags(result.tags)
        rows.append(
            Row(
                result=result,
                url=result.get_absolute_url() + query,
                ruling=judgement if judge and judgement else result,
                question=question,
                why=why,
                tags=tags,
                proposed=proposed,
                carried=bool(judgement and judgement.decision_id and judgement.origin != run.pk),
                output=highlight.line(extract_sql(output) if sql else output, sql),
                expected=highlight.line(expected, sql=False),
            )
        )
    return rows


def _texts(results: QuerySet[Result]) -> dict[int, tuple[str, str, str]]:
    """The start of each result's question, output and expected answer, by its key."""
    found = results.values_list(
        "pk",
        Left("case__input", highlight.LINE),
        "case__messages",
        Left("answer__text", OPENING),
        Left(Cast("case__expected", TextField()), OPENING),
    )
    return {
        pk: (question_of(asked, chat)[: highlight.LINE], output or "", _expected(gold))
        for pk, asked, chat, output, gold in found
    }


def _expected(json: str | None) -> str:
    if json and len(json) == OPENING:
        return json.lstrip('"')
    expected = orjson.loads(json or "null")
    return " | ".join(expected_parts.accepted(expected)) or expected_parts.display(expected)


def _judgements(results: list[Result], judge: str) -> QuerySet[Any]:
    found = Judgement.objects.filter(result__in=results).defer("explanation")
    return (found.filter(judge__name=judge) if judge else found).annotate(
        opening=Left("explanation", highlight.LINE),
        reason=Left("decision__reason", highlight.LINE),
        origin=F("decision__run"),
    )
