"""A prompt's text and parameters, and the messages that it makes of a question."""

import re
from collections.abc import Iterator
from typing import Any, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from judges.core.fields import Text
from judges.core.llm.parameters import CheckedParameters, as_lines
from judges.core.nested import value_at
from judges.core.text import storable
from runs.solvers.base import Question

MOST_CHARACTERS = 500_000
VARIABLES = ("question", "input", "context", "dialect", "schema")
METADATA = "metadata."

_PLAIN_NAME = r"\w++(?:[ .\-]\w++)*+"
# A name between runs of braces. Other braces, such as JSON's, are plain text.
_BRACED = re.compile(rf"(?<!\{{)(\{{++)(metadata\.[^{{}}\n]++|{_PLAIN_NAME})(\}}++)")


class PromptSpec(BaseModel):
    """`sql_template`, if there is one, takes the place of `template` on SQL suites."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    system: Text = Field("", max_length=MOST_CHARACTERS)
    template: Text = Field(max_length=MOST_CHARACTERS)
    sql_template: Text = Field("", max_length=MOST_CHARACTERS)
    parameters: CheckedParameters = {}

    @field_validator("system", "template", "sql_template")
    @classmethod
    def _never_asks_for_the_answer(cls, text: str) -> str:
        for name in _variables(text):
            if name.removeprefix(METADATA).lower().split(".")[0] == "expected":
                raise ValueError(f"{{{name}}} is not a variable: a solver never sees the answer")
        return storable(text.replace("\r\n", "\n"))

    @model_validator(mode="after")
    def _asks_the_question(self) -> Self:
        for is_sql in (False, True):
            if {"question", "input"} & {*self.variables(is_sql)}:
                continue
            if re.search(r"\{\{ *(question|input) *\}\}", self.template_for(is_sql)):
                raise ValueError("Write {question} in single braces: doubled ones are plain text")
            if not self.columns(is_sql):
                which = "template for SQL suites" if is_sql else "template"
                raise ValueError(f"The {which} must hold {{question}}, or a metadata column")
        return self

    def template_for(self, is_sql: bool) -> str:
        return (is_sql and self.sql_template) or self.template

    def variables(self, is_sql: bool) -> list[str]:
        names = (*_variables(self.system), *_variables(self.template_for(is_sql)))
        return list(dict.fromkeys(names))

    def columns(self, is_sql: bool) -> list[str]:
        """The metadata columns that it uses, or the paths into them."""
        names = self.variables(is_sql)
        return [name.removeprefix(METADATA) for name in names if name not in VARIABLES]

    def messages(self, question: Question) -> list[dict[str, str]]:
        """A chat keeps its turns, and the template is put around the last if a user wrote it.

        The system prompt goes first, ahead of any that the chat has.
        """
        *earlier, last = question.messages or [{"role": "user", "content": question.input}]
        values = {
            "question": last["content"],
            "input": last["content"],
            "context": question.context,
            "dialect": question.dialect or "SQL",
            "schema": question.schema,
        }
        for name in {*self.variables(question.is_sql)}.difference(VARIABLES):
            values[name] = _as_text(value_at(question.metadata, name.removeprefix(METADATA)))
        if last["role"] == "user":
            last = {"role": "user", "content": _filled(self.template_for(question.is_sql), values)}
        system = _filled(self.system, values)
        first = [{"role": "system", "content": system}] if system.strip() else []
        return [*first, *earlier, last]

    def as_text(self) -> str:
        """Each part that it has under a heading, for showing how two prompts differ."""
        parts = {
            "System prompt": self.system,
            "Template": self.template,
            "Template for SQL suites": self.sql_template,
            "Parameters": "\n".join(as_lines(self.parameters)),
        }
        return "\n\n".join(f"[{title}]\n{text}" for title, text in parts.items() if text)


DEFAULT_NAME = "default"
DEFAULT = PromptSpec.model_construct(
    template="{context}\n\n{question}",
    sql_template="""\
Write one {dialect} query that answers the question. Reply with the query and nothing else.

The database's tables:
{schema}

Context: {context}

Question: {question}""",
)


def variable_for(column: str) -> str:
    """How a template names this metadata column."""
    is_plain = re.fullmatch(_PLAIN_NAME, column) and not column.startswith(METADATA)
    return f"{{{column}}}" if is_plain and column not in VARIABLES else f"{{{METADATA}{column}}}"


def _as_text(value: Any) -> str:
    return value or "" if isinstance(value, str | None) else orjson.dumps(value).decode()


def _pairs(match: re.Match[str]) -> int:
    """How many pairs of braces enclose the name. An odd number makes it a variable."""
    return min(len(match[1]), len(match[3]))


def _variables(text: str) -> Iterator[str]:
    return (match[2] for match in _BRACED.finditer(text) if _pairs(match) % 2)


def _filled(text: str, values: dict[str, str]) -> str:
    """Values go in literally, in one pass. A paragraph with only empty ones is left out."""

    def fill(match: re.Match[str]) -> str:
        pairs = _pairs(match)
        dropped = (pairs + 1) // 2
        inside = values[match[2]] if pairs % 2 else match[2]
        return match[1][dropped:] + inside + match[3][dropped:]

    kept = (
        paragraph
        for paragraph in text.split("\n\n")
        if not (names := [*_variables(paragraph)]) or any(values[name] for name in names)
    )
    return _BRACED.sub(fill, "\n\n".join(kept))
