"""Inspect's logs: one JSON document (.json), or a zip archive of them (.eval)."""

import copy
import json
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from judges.core.conversation import Message
from judges.core.outcome import Basis, Outcome, abstain, decide
from judges.core.output import Output
from runs.results.imports.log import Log, LoggedAnswer, LoggedRun, grader_error
from runs.suites import limits
from runs.suites.fields import message_text
from runs.suites.other_tools.messages import chat_messages, linked
from runs.suites.readers import InputFile
from runs.suites.readers.json_text import DECODER
from runs.suites.readers.values import as_text, case_key

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_NO_GRADE = "Grade not found in model output"
_FAILURES = ("grader_failed", "scoring_failed")
_ATTACHMENT = re.compile(r"attachment://(\w+)")
_ZSTANDARD = 93


def is_log(document: dict[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and "task" in document["eval"]


def read_document(document: dict[str, Any]) -> Log:
    return _log(document, document.get("samples") or [])


def read_archive(source: InputFile) -> Log:
    with source.open_archive(limits.EXPANDED_BYTES) as archive:
        names = dict.fromkeys(archive.namelist())
        # A log whose task is unfinished has only its journal.
        header = next(
            (name for name in ("header.json", "_journal/start.json") if name in names), ""
        )
        if not header:
            raise source.refusal("this is not an Inspect log: it has no header.json.")
        samples = (
            _member(archive, name, source)
            for name in names
            if name.startswith("samples/") and name.endswith(".json")
        )
        return _log(_member(archive, header, source), samples)


def _member(archive: zipfile.ZipFile, name: str, source: InputFile) -> Any:
    member = archive.getinfo(name)
    if member.file_size > limits.TABLE_BYTES:
        raise source.refusal(f"{name} is over {limits.megabytes(limits.TABLE_BYTES)}.")
    try:
        if member.compress_type == _ZSTANDARD:
            return DECODER.decode(_unpack_zstandard(archive, member).decode())
        with archive.open(member) as file:
            return DECODER.decode(file.read(member.file_size).decode())
    except (zipfile.BadZipFile, zlib.error, OSError, ValueError, RuntimeError) as error:
        raise source.refusal(f"{name} is damaged: {error}.") from None


def _unpack_zstandard(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """zipfile reads this method only from Python 3.14, so it is asked for the bytes as stored."""
    import pyarrow

    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    with archive.open(stored) as file:
        packed = pyarrow.BufferReader(file.read())
    return bytes(pyarrow.CompressedInputStream(packed, "zstd").read(member.file_size))


def _log(header: dict[str, Any], samples: Iterable[dict[str, Any]]) -> Log:
    task = header["eval"]
    cases: dict[str, dict[str, Any]] = {}
    latest: dict[tuple[str, int], LoggedAnswer] = {}
    for sample in samples:
        answer = _answer(sample)
        # A sample that was logged again replaces its earlier self.
        latest[answer.case, answer.trial] = answer
        cases.setdefault(answer.case, _case(sample))
    answers = list(latest.values())
    listed = (task.get("dataset") or {}).get("sample_ids") or []
    places = {case_key(key): place for place, key in enumerate(listed)}
    order = sorted(cases, key=lambda key: (places.get(key, len(places)), len(key), key))
    # A sample that one scorer failed on lacks its score, and must not put the next one first.
    fullest = sorted(answers, key=lambda answer: -len(answer.outcomes))
    judges = list(dict.fromkeys(name for answer in fullest for name in answer.outcomes))
    run = LoggedRun(as_text(task.get("model")) or "Inspect", judges or ["unscored"], answers)
    return Log("Inspect", as_text(task["task"]), [cases[key] for key in order], [run])


def _case(sample: dict[str, Any]) -> dict[str, Any]:
    question = sample["input"]
    if isinstance(question, list):
        question = [{**turn, "content": _text(turn["content"], sample)} for turn in question]
    else:
        question = _text(question, sample)
    choices = enumerate(sample.get("choices") or [])
    return {
        "id": sample["id"],
        "input": question,
        "expected": sample.get("target"),
        "context": "\n".join(f"{chr(ord('A') + place)}) {choice}" for place, choice in choices),
        "metadata": sample.get("metadata") or {},
    }


def _answer(sample: dict[str, Any]) -> LoggedAnswer:
    output = sample.get("output") or {}
    choices = output.get("choices") or []
    content = choices[0]["message"]["content"] if choices else output.get("completion") or None
    if isinstance(content, list):
        content = [part for part in content if part.get("type") == "text"]
    usage = output.get("usage") or {}
    return LoggedAnswer(
        case=case_key(sample["id"]),
        trial=int(sample.get("epoch", 1)),
        output=None if content is None else _text(content, sample),
        error=as_text((sample.get("error") or {}).get("message") or output.get("error")),
        outcomes=dict(_outcomes(sample.get("scores") or {})),
        cost=usage.get("total_cost"),
        seconds=output.get("time"),
        details=Output(messages=_transcript(sample)).details,
    )


def _transcript(sample: dict[str, Any]) -> list[Message]:
    """The sample's messages in OpenAI's form. A tool that failed gives its error as its result."""
    turns = []
    for message in sample.get("messages") or ():
        content = (message.get("error") or {}).get("message") or message.get("content")
        turns += chat_messages(message | {"content": content})
    for turn in turns:
        turn["content"] = turn["content"] and _resolved(turn["content"], sample)
        for call in turn.get("tool_calls", ()):
            arguments = call["function"]["arguments"]
            call["function"]["arguments"] = _resolved(arguments, sample, escaped=True)
    return linked(turns)


def _text(content: Any, sample: dict[str, Any]) -> str:
    return as_text(_resolved(message_text(content), sample))


def _resolved(text: str, sample: dict[str, Any], *, escaped: bool = False) -> str:
    """A log may hold a long text once, as an attachment, and refer to it, also inside JSON."""

    def attached(link: re.Match[str]) -> str:
        found = str((sample.get("attachments") or {}).get(link[1], link[0]))
        return json.dumps(found, ensure_ascii=False)[1:-1] if escaped else found

    return _ATTACHMENT.sub(attached, text)


def _outcomes(scores: dict[str, Any]) -> Iterator[tuple[str, Outcome]]:
    for scorer, score in scores.items():
        value = score.get("value")
        values = value if isinstance(value, dict) else {"": value}
        for part, grade in values.items():
            name = as_text(f"{scorer}.{part}" if part else scorer)
            yield name, _outcome(scorer, grade, score)


def _outcome(scorer: str, grade: Any, score: dict[str, Any]) -> Outcome:
    explanation = as_text(score.get("explanation"))
    if explanation.startswith(_NO_GRADE) or score.get("reason") in _FAILURES:
        return grader_error(explanation or "It gave no grade.")
    number = _number(grade)
    if math.isnan(number) and not isinstance(grade, str | list):
        return abstain(f"Inspect left this unscored. {explanation}".strip())
    if not 0 <= number <= 1:
        cause = f"Inspect's score, {as_text(grade)}, is not on a scale from 0 to 1."
        return abstain(f"{cause} {explanation}".strip())
    graded = "graded" in scorer or "grading" in (score.get("metadata") or {})
    basis = Basis.JUDGED if graded else Basis.OBSERVED
    explanation = explanation or f"Inspect's {scorer} gave {as_text(grade)}."
    return decide(number > 0.5, basis, explanation, score=number)


def _number(grade: Any) -> float:
    if isinstance(grade, str):
        grade = _GRADES.get(grade, _WORDS.get(grade.lower(), grade))
    try:
        return float(grade)
    except (TypeError, ValueError):
        return math.nan
