"""From one cell of a row to one field of a case, in the form in which it is stored."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

import orjson

from judges.core.conversation import Message, call_in_words, in_openai_form, tool_call, turns
from judges.core.errors import BadInput
from judges.core.expected import REFUSAL, is_refusal
from judges.core.output import expected_calls_in, printed_value
from runs.suites import limits
from runs.suites.alternatives import accepted_queries, spells_refusal
from runs.suites.expected_rows import from_json, recorded_in
from runs.suites.readers.values import TOO_LONG, as_plain, as_text, case_key, is_blank
from runs.suites.result_files import NamedFiles

T = TypeVar("T")

_SHAPED = re.compile(r'\s*\{\s*"(?:kind|rows|schema|expectations)"\s*:')
_CALLS = re.compile(r"""\s*\{\s*["']tool_calls["']\s*:""")
_NESTED = re.compile(r"""\[?\{["'](?:text|answer_start|aliases|value)["']: """)
_NOT_A_NAME = re.compile(r"[/\\:\x00-\x1f]|^[.~]")


def transcript(messages: list[Message]) -> str:
    """Chat messages as the text that pages and judges see."""
    if len(messages) == 1:
        return _said(messages[0])
    said = (f"{turn.get('name') or turn['role']}: {_said(turn)}" for turn in messages)
    return as_text("\n\n".join(said))


def _said(message: Message) -> str:
    calls = (f"Calls {call_in_words(tool_call(call))}" for call in message.get("tool_calls", ()))
    return "\n".join(filter(None, [message["content"], *calls]))


def messages_in(value: Any) -> list[Message] | None:
    """A chat as it is stored: each turn's text, and any tool calls in OpenAI's form."""
    if not isinstance(value, list) or not value:
        return None
    if not all(isinstance(turn, Mapping) and "role" in turn for turn in value):
        return None
    if not all(len(turn) == 2 and isinstance(turn.get("content"), str) for turn in value):
        read = turns([as_plain(turn) | {"role": as_text(turn["role"])} for turn in value])
        if any(turn.calls for turn in read):
            return within_cell_limit(in_openai_form(read))
    return [
        {"role": as_text(turn["role"]), "content": message_text(turn.get("content"))}
        | ({"name": as_text(turn["name"])} if turn.get("name") else {})
        for turn in value
    ]


def message_text(content: Any) -> str:
    """A message's content, which may be a list of parts. A part that is not text is named."""
    if not isinstance(content, list):
        return as_text(content)
    parts = (
        part.get("text", f"[{part.get('type', 'attachment')}]") if isinstance(part, dict) else part
        for part in content
    )
    return as_text("\n".join(map(as_text, parts)))


def expected_in(value: Any, queries: bool, files: NamedFiles) -> Any:
    # Each shape below is spelled with a brace.
    if isinstance(value, str) and not (queries or "{" in value):
        return as_text(value) if value.strip() else None
    if (calls := _expected_calls(value)) is not None:
        return within_cell_limit({"tool_calls": calls})
    shaped = from_json(value) if isinstance(value, str) and _SHAPED.match(value) else value
    if recorded := recorded_in(shaped, files, sql=queries):
        return recorded
    if spells_refusal(value):
        return dict(REFUSAL)
    if isinstance(value, str) and _SHAPED.match(value):
        with suppress(orjson.JSONDecodeError):
            value = shaped if _is_shaped(shaped := orjson.loads(value)) else value
    if (nested := _nested_answers(value)) is not None:
        return within_cell_limit(list(dict.fromkeys(filter(None, map(as_text, nested))))) or None
    if isinstance(value, list | tuple) or getattr(value, "ndim", None):
        answers = [as_text(answer) for answer in value if answer is not None]
        return within_cell_limit(answers) or None
    if isinstance(value, Mapping) and _is_shaped(value):
        # Parquet gives every row the keys of all rows.
        return within_cell_limit(
            {key: item for key, item in as_plain(value).items() if item is not None}
        )
    text = as_text(value)
    return None if not text.strip() else accepted_queries(text) if queries else text


def _expected_calls(value: Any) -> list[dict[str, Any]] | None:
    """The calls of `{"tool_calls": [...]}`, which a text cell may hold too."""
    if isinstance(value, str):
        value = _mapping(value.strip()) if _CALLS.match(value) else None
    if not (isinstance(value, Mapping) and "tool_calls" in value):
        return None
    given = {key: item for key, item in as_plain(value).items() if item is not None}
    if given.keys() != {"tool_calls"}:
        return None
    if (calls := expected_calls_in(given["tool_calls"])) is None:
        raise BadInput("the expected tool_calls must be a list of calls, each with a name.")
    return calls


def _nested_answers(value: Any) -> list[Any] | None:
    """The accepted answers, if they are nested as in SQuAD or TriviaQA."""
    if isinstance(value, str):
        if not _NESTED.match(value):
            return None
        value = _mapping(value) or printed_value(as_text(value))
    value = as_plain(value)
    if isinstance(value, list) and value:
        spans = [span for span in value if isinstance(span, dict) and "answer_start" in span]
        return [span.get("text") for span in spans] if len(spans) == len(value) else None
    if not isinstance(value, dict):
        return None
    fields = {key.lower(): item for key, item in value.items()}
    if isinstance(texts := fields.get("text"), list) and fields.keys() <= {"text", "answer_start"}:
        return texts
    if isinstance(aliases := fields.get("aliases"), list) and "value" in fields:
        return [fields["value"], *aliases]
    return None


def _is_shaped(value: Mapping[str, Any]) -> bool:
    if value.get("kind") == "gold_query" or value.keys() == {"sql"}:
        if not isinstance(value.get("sql"), str):
            raise BadInput('a gold query needs its text under "sql".')
        return True
    has_list = any(isinstance(value.get(key), list) for key in ("rows", "expectations"))
    return has_list or is_refusal(dict(value))


def database_in(value: Any) -> str:
    name = within_name_limit(case_key(value), "database name")
    if _NOT_A_NAME.search(name):
        # The value is not repeated: it could be a URL with a password.
        raise BadInput(
            "a case's database is a plain name, not a path or a URL. "
            "Give the place where the databases are with --database."
        )
    return name


def context_in(value: Any) -> str:
    if isinstance(value, list):
        value = "\n\n".join(map(as_text, value))
    return as_text(value)


def metadata_in(cells: dict[str, Any]) -> dict[str, Any]:
    """The remaining cells, with those of a `metadata` column among them. Blanks are left out."""
    if (nested := _mapping(cells.get("metadata"))) is not None:
        del cells["metadata"]
        cells = {**nested, **{key: cell for key, cell in cells.items() if not is_blank(cell)}}
    metadata = as_plain(cells)
    return within_cell_limit({key: value for key, value in metadata.items() if not is_blank(value)})


def _mapping(cell: Any) -> Mapping[str, Any] | None:
    """A mapping, or one that is written as JSON or (as in SimpleQA) as a Python literal."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, Mapping) else None
    if not cell.startswith("{") or len(cell) > limits.CELL_CHARACTERS:
        return None
    simple = '"' not in cell and "\\" not in cell
    with suppress(orjson.JSONDecodeError):
        return dict(orjson.loads(cell.replace("'", '"') if simple else cell))
    return printed if isinstance(printed := printed_value(cell), dict) else None


def within_name_limit(name: str, what: str) -> str:
    if len(name) > limits.NAME_CHARACTERS:
        raise BadInput(f"the {what} is longer than {limits.NAME_CHARACTERS} characters.")
    return name


def within_cell_limit(value: T) -> T:
    if len(orjson.dumps(value)) > 4 * limits.CELL_CHARACTERS:
        raise BadInput(TOO_LONG)
    return value
