"""The cases of a report, as the data that report.js shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from django.db.models.functions import Left

from judges.core.conversation import call_in_words
from judges.core.expected import display
from judges.core.outcome import NO_JUDGE, UNLABELLED, verdict_word
from runs.reports.causes import cause_lines, tag_lines
from runs.reports.compare.cases import rate_of, results_at
from runs.results.causes import diagnoses
from runs.results.index.masks import Mask, positions
from runs.results.models import Attention, Judgement, Result, Run
from runs.results.models.result import stored_output
from runs.suites import bulk
from runs.suites.models import question_of
from runs.web import hints
from runs.web.report.redaction import Redaction

MOST_CASES = 20_000
MOST_OUTPUTS = 60_000
# Characters: of all the cases' texts together, and the most and the least that one is cut to.
ALL_TEXT = 60_000_000
LONGEST, SHORTEST = 10_000, 200
# A secret that straddles the cut must still be found whole.
READ = LONGEST + 2_000
RESULTS_AT_ONCE = 2_000

_RESULT = (
    "pk", "run_id", "position", "verdict", "attention", "basis", "flags", "judge", "cause",
    "pattern", "tags", "answer__text", "answer__details", "answer__fault",
)  # fmt: skip
_JUDGEMENT = ("result", "judge", "verdict", "machine_verdict", "fault", "words", "decision__reason")


def chosen(by_interest: Iterable[Mask], runs: int) -> list[int]:
    """The positions of as many cases as a report holds, taken from each set in turn."""
    places: list[int] = []
    room, taken = min(MOST_CASES, MOST_OUTPUTS // runs), 0
    for cases in by_interest:
        places += islice(positions(cases & ~taken), room - len(places))
        taken |= cases
    return places


def case_records(runs: Sequence[Run], places: Sequence[int], redaction: Redaction) -> list[Any]:
    """For each of these cases of the first run's suite, its texts and what each run made of it."""
    frame, room = runs[0].suite_version, ALL_TEXT // max(len(places), 1)
    judges = {judge.pk: redaction.in_ours(judge.name) for r in runs for judge in r.judges.all()}
    results = Result.objects.values_list(*_RESULT, named=True)
    records = {}
    size = max(RESULTS_AT_ONCE // sum(run.trials for run in runs), 1)
    for start in range(0, len(places), size):
        batch = places[start : start + size]
        trials = results_at(runs, frame, batch, results)
        shown = {at: _telling(each) for at, each in trials.items()}
        reasons = _reasons(list(shown.values()), judges)
        cases = frame.cases.filter(position__in=bulk.among(batch))
        columns = ("position", "key", Left("input", READ), "messages", "expected")
        for place, key, text, messages, expected in cases.values_list(*columns):
            asked = {"question": question_of(text, messages), "expected": display(expected)}
            sides = [
                _side(trials[at], shown[at], reasons) if (at := (place, run.pk)) in shown else None
                for run in runs
            ]
            _prepare(asked, [side for side in sides if side], redaction, room)
            turns = len(messages or ())
            records[place] = {"id": redaction.in_data(key), "turns": turns, **asked, "runs": sides}
    return [records[place] for place in places]


def _telling(trials: Sequence[Any]) -> Any:
    """The first trial that went as the case did."""
    verdict = rate_of(trials).verdict
    return next((trial for trial in trials if trial.verdict == verdict), trials[0])


def _reasons(results: Sequence[Any], judges: dict[int, str]) -> dict[int, list[str]]:
    """By result, its causes and then each judge's rationale, a line each."""
    lines: dict[int, list[str]] = defaultdict(list)
    diagnosed = diagnoses(results)
    for result in results:
        if found := diagnosed.get(result.pk):
            lines[result.pk] += cause_lines(found, result.verdict)
        lines[result.pk] += tag_lines(result.tags)
    judgements = Judgement.objects.filter(result__in=bulk.among(each.pk for each in results))
    judgements = judgements.annotate(words=Left("explanation", READ)).order_by("judge_id")
    for each in judgements.values_list(*_JUDGEMENT, named=True):
        lines[each.result] += _said(each, judges[each.judge])
    return lines


def _said(judgement: Any, judge: str) -> Iterator[str]:
    """An error's own message can name anything on the server, so only its kind is given."""
    if judge != NO_JUDGE:
        words = hints.FAULTS[judgement.fault] if judgement.fault else judgement.words
        yield f"{judge} ({verdict_word(judgement.machine_verdict)}): {words}"
    if (reason := judgement.decision__reason) is not None:
        yield f"A reviewer ({verdict_word(judgement.verdict)}): {reason or 'No reason was given.'}"


def _side(trials: Sequence[Any], result: Any, reasons: dict[int, list[str]]) -> dict[str, Any]:
    output = stored_output(result.answer__text or "", result.answer__details)
    rate = rate_of(trials)
    tags = [result.basis, *result.flags.split(",")]
    tags += [f"{rate.passed} of {rate.total} trials pass"] * (rate.total > 1)
    verdict = rate.verdict if result.verdict else "pending"
    return {
        "verdict": UNLABELLED if result.attention == Attention.UNLABELLED else verdict,
        "tags": [tag for tag in tags if tag],
        "answered": result.answer__fault == "",
        "output": output.text,
        "query": output.output_sql,
        "calls": "\n".join(map(call_in_words, output.tool_calls)),
        "why": "\n".join(reasons[result.pk]),
    }


def _prepare(
    asked: dict[str, str], sides: list[dict[str, Any]], redaction: Redaction, room: int
) -> None:
    """Redact a case's texts in place, and cut the longest until together they fit the room."""
    data = [(asked, name) for name in asked]
    data += [(side, name) for side in sides for name in ("output", "query", "calls") if side[name]]
    for record, name in data:
        record[name] = redaction.in_data(record[name][:READ])
    quoting = "\n".join(record[name] for record, name in data)
    for side in sides:
        side["why"] = redaction.in_ours(side["why"][:READ], quoting)
    texts = sorted(chain(data, ((side, "why") for side in sides)), key=lambda t: len(t[0][t[1]]))
    for done, (record, name) in enumerate(texts):
        length = max(min(room // (len(texts) - done), LONGEST), SHORTEST)
        room -= min(len(record[name]), length)
        if len(record[name]) > length:
            record[name] = f"{record[name][:length]}… [cut]"
