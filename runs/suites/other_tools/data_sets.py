"""The records of Ragas's, DeepEval's, LangSmith's and Langfuse's data sets, with a suite's columns.

Each tool has a function that tells its records by their fields' names, given in snake case, and
one that converts a record.
"""

import re
from collections.abc import Set
from typing import Any

from judges.core.conversation import ARGUMENTS, last_reply
from judges.core.output import DETAILS
from runs.suites.columns import HEADERS, headers_of
from runs.suites.other_tools.langfuse import unquoted
from runs.suites.other_tools.messages import (
    call_in,
    chat_messages,
    decoded,
    first_of,
    linked,
    result_turn,
    snake_case,
    written,
)
from runs.suites.other_tools.payloads import (
    ANSWER_KEYS,
    QUESTION_KEYS,
    after_question,
    as_input,
    turns_in,
)
from runs.suites.other_tools.steps import amount, passages_in
from runs.suites.readers import INDEX
from runs.suites.readers.values import is_blank

Record = dict[str, Any]

EXPECTED_TOOLS = "expected_tools"

_QUESTIONS = {*headers_of("input"), "query", "messages"}
_RAGAS_SCORE = re.compile(r"faithfulness|(answer|context)_(relevancy|precision|recall|correctness)")
_REFERENCE_KEYS = ("expected", "expected_output", "reference", "ground_truth", *ANSWER_KEYS)
_PASSAGE_LISTS = ("contexts", *DETAILS["contexts"], "documents", "source_documents", "context")
_LANGSMITH_COLUMN = re.compile(
    r"(input|output|reference|metadata)(?:s?\.|_)(?!tokens$|outputs$)(.+)"
)
_INTERNAL = ("dataset_id", "project_id", "created_at", "modified_at", "updated_at", "html_path")
_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=.*?,deepeval_context=", re.DOTALL)


def is_ragas(names: Set[str]) -> bool:
    return "user_input" in names and not names & _QUESTIONS


def from_ragas(record: Record) -> Record:
    cells = _snake_cased(record, "user_input", "reference", "reference_tool_calls")
    asked = cells.pop("user_input", None)
    turns = linked(chat_messages(decoded(asked)))
    if not cells.keys() & headers_of("expected"):
        cells["expected"] = cells.pop("reference", None)
    _expect_calls(cells, cells.pop("reference_tool_calls", None), "expected")
    return ({"messages": turns} if turns else {"input": asked}) | cells


def is_old_ragas(names: Set[str]) -> bool:
    """With no reference beside it, only Ragas's own columns show that `answer` is the output."""
    if not names >= {"question", "contexts"}:
        return False
    is_bare = names - {INDEX} == {"question", "contexts", "answer"}
    return is_bare or "ground_truths" in names or any(map(_RAGAS_SCORE.fullmatch, names))


def from_old_ragas(record: Record) -> Record:
    cells = _snake_cased(record, "answer", "ground_truths")
    if isinstance(truths := decoded(cells.get("ground_truths")), list):
        cells["ground_truths"] = truths
    if "answer" in cells and not set(map(snake_case, cells)) & set(headers_of("output")):
        cells["output"] = cells.pop("answer")
    return cells


def is_deepeval(names: Set[str]) -> bool:
    of_an_output = {"retrieval_context", "tools_called", EXPECTED_TOOLS, "retrievalcontext"}
    is_single = "input" in names and names & {"actual_output", "actualoutput", "source_file"}
    has_turns = "turns" in names and names & {"scenario", "expected_outcome", "chatbot_role"}
    return bool((is_single and names & of_an_output) or (has_turns and not names & _QUESTIONS))


def from_deepeval(record: Record) -> Record:
    cells = _snake_cased(
        record, "actual_output", "expected_output", "retrieval_context", "tools_called",
        EXPECTED_TOOLS, "token_cost", "completion_time", "turns", "expected_outcome",
    )  # fmt: skip
    if "source_file" in cells or "turns" in cells:
        cells["context"] = _split(cells.get("context"))
    if "turns" in cells:
        return _from_turns(cells)
    cells["retrieval_context"] = _split(cells.get("retrieval_context")) or None
    cells["tools_called"] = _calls(cells.get("tools_called")) or None
    gold = "expected" if "expected" in cells else "expected_output"
    _expect_calls(cells, cells.pop(EXPECTED_TOOLS, None), gold)
    if is_blank(cells.get("actual_output")):
        # CSV cannot tell a golden that was never answered from an empty answer.
        return cells | {"actual_output": None} if "source_file" in cells else cells
    tokens = sum(amount(cells.pop(f"{side}_token_count", None)) for side in ("input", "output"))
    cost, latency = cells.pop("token_cost", None), cells.pop("completion_time", None)
    measured = {"cost": cost, "tokens": tokens, "latency": latency}
    return {name: value for name, value in measured.items() if value} | cells


def is_langsmith(names: Set[str]) -> bool:
    if names & _QUESTIONS or names & (HEADERS - {"id"}):
        return False
    sides = {match and match[1] for match in map(_LANGSMITH_COLUMN.fullmatch, names - {"id"})}
    return "inputs" in names or sides >= {"input", "output"} or sides == {"input"}


def from_langsmith(record: Record) -> Record:
    """An example's outputs are references. A run's, or those beside references, are the model's."""
    cells = _snake_cased(record, "inputs", "outputs", "reference_outputs", *_INTERNAL)
    for column in [] if "inputs" in cells else list(cells):
        if match := _LANGSMITH_COLUMN.fullmatch(snake_case(column)):
            side = {"reference": "reference_outputs", "metadata": "metadata"}.get(match[1])
            cells.setdefault(side or f"{match[1]}s", {})[match[2]] = cells.pop(column)
    asked, outputs = cells.pop("inputs", None), cells.pop("outputs", None)
    if "run_type" not in cells and "reference_outputs" not in cells:
        return _example(cells, asked, outputs)
    output, others = _main_value(_opened(outputs), "assistant", ANSWER_KEYS)
    passages = passages_in(first_of(others, *_PASSAGE_LISTS))
    found = {"output": output} | ({"contexts": passages} if passages else {})
    return _example(cells, asked, cells.pop("reference_outputs", None)) | found


def is_langfuse_item(names: Set[str]) -> bool:
    is_item = "source_trace_id" in names or names >= {"dataset_id", "status"}
    has_mark = is_item and "expected_output" in names
    is_alone = "expectedoutput" in names and not names & (
        HEADERS - {"id", "input", "expected_output"}
    )
    return "input" in names and (has_mark or is_alone)


def from_langfuse_item(record: Record) -> Record:
    cells = _snake_cased(unquoted(record), "input", "expected_output", *_INTERNAL)
    return _example(cells, cells.pop("input", None), cells.pop("expected_output", None))


def _example(cells: Record, asked: Any, expected: Any) -> Record:
    """The question and the reference from an example's two sides. Their other fields are kept."""
    question, given = _main_value(_opened(asked), "user", QUESTION_KEYS)
    reference, others = _main_value(_opened(expected), "assistant", _REFERENCE_KEYS)
    cells = {name: value for name, value in cells.items() if name not in _INTERNAL}
    own = decoded(cells.pop("metadata", None))
    context = {"context": given.pop("context")} if "context" in given else {}
    metadata = (own if isinstance(own, dict) else {}) | others | given
    found = {"input": question, "expected": reference, **context, "metadata": metadata}
    # An example that asks nothing is passed over, as a conversation with no question is.
    return found | cells | ({} if question else {"messages": None})


def _opened(value: Any) -> Any:
    return None if is_blank(value) or value == "null" else decoded(value)


def _main_value(value: Any, role: str, keys: tuple[str, ...]) -> tuple[Any, Record]:
    """The question or the answer in a value, and any other fields. If unknown, the whole value."""
    if isinstance(value, str):
        return value, {}
    fields = value if isinstance(value, dict) and not chat_messages(value) else {"": value}
    has_column = not HEADERS.intersection(keys).isdisjoint(map(snake_case, fields))
    fields = {name: item for name, item in fields.items() if not is_blank(item)}
    named = {snake_case(name): name for name in fields}
    usual = [named[key] for key in keys if key in named]
    chats = [name for name in fields if chat_messages(fields[name])]
    if has_column and not (usual or chats or named.keys() & {"instruction", "tool_calls"}):
        # The question or the answer is blank, and what is beside it is neither.
        return None, fields
    for name in usual + (list(fields) if len(fields) == 1 else chats):
        turns = linked(turns_in(fields[name], role, depth=1))
        if role == "user" and turns:
            history = chat_messages(decoded(fields.pop("chat_history", None)))
            found = as_input(history + turns)
        else:
            text, calls = last_reply(after_question(turns))
            calls = [{"name": call["name"], "arguments": call["arguments"]} for call in calls]
            found = text or (calls and {"tool_calls": calls})
        if found:
            return found, {key: item for key, item in fields.items() if key != name}
    if role == "assistant" and usual and _is_text_or_texts(fields[usual[0]]):
        return fields.pop(usual[0]), fields
    if not fields or chat_messages(value):
        return None, {}
    is_shaped = role == "assistant" and isinstance(value, dict)
    return value if is_shaped else written(value), {}


def _is_text_or_texts(value: Any) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(isinstance(item, str | int | float) for item in items)


def _from_turns(cells: Record) -> Record:
    """A conversation of DeepEval's, whose turns hold their own tool calls and passages."""
    messages, passages = [], []
    for turn in decoded(cells.pop("turns")) or ():
        turn = _snake_cased(turn, "tools_called", "retrieval_context")
        for call in _calls(turn.get("tools_called")):
            messages.append({"role": "assistant", "content": None, "tool_calls": [call_in(call)]})
            messages += [result_turn("", call["result"], call["name"])] if "result" in call else []
        messages += chat_messages({"role": turn["role"], "content": turn["content"]})
        passages = _split(turn.get("retrieval_context"))
    cells["expected"] = cells.pop("expected_outcome", None)
    _expect_calls(cells, cells.pop(EXPECTED_TOOLS, None), "expected")
    if not messages:
        return {"input": cells.pop("scenario", None), "messages": None} | cells
    return {"messages": linked(messages), "contexts": passages} | cells


def _expect_calls(cells: Record, listed: Any, gold: str) -> None:
    """Expected calls are the gold of a case that has no other, and else its metadata."""
    calls = [{key: call[key] for key in call if key != "result"} for call in _calls(listed)]
    if calls and is_blank(cells.get(gold)):
        cells[gold] = {"tool_calls": calls}
    elif calls:
        cells[EXPECTED_TOOLS] = calls


def _calls(listed: Any) -> list[Record]:
    calls = []
    for call in [] if is_blank(listed) else _split(listed):
        call = call if isinstance(call, dict) else {"name": call}
        arguments = first_of(call, *ARGUMENTS)
        found = {"arguments": arguments, "result": first_of(call, "output", "result")}
        calls.append({"name": call["name"]} | {k: v for k, v in found.items() if v is not None})
    return calls


def _split(value: Any) -> list[Any]:
    """DeepEval joins a list's items with a vertical bar in CSV and JSON Lines."""
    if is_blank(value):
        return []
    listed = decoded(value)
    items = listed if isinstance(listed, list) else written(value).split("|")
    return [_DEEPEVAL_SOURCE.sub("", item, 1) if isinstance(item, str) else item for item in items]


def _snake_cased(record: Record, *names: str) -> Record:
    """The record with these fields under these spellings, and its others as they were."""
    spellings = {name.replace("_", ""): name for name in names}
    return {spellings.get(snake_case(str(k)).replace("_", ""), k): v for k, v in record.items()}
