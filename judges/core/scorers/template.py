"""A judge whose prompt is the user's own text."""

import re
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from judges.core.attempt import Attempt
from judges.core.fields import OneLine, Text
from judges.core.llm import parts
from judges.core.llm.prompts import DATA_WARNING, safe_tag
from judges.core.llm.scales import Boolean, Categorical, Discrete, Percentage, Scale, plain
from judges.core.scorers.graded import Graded, Messages

# The part that each variable stands for.
_VARIABLES = {
    **{name: name for name in parts.PARTS},
    "output": "actual_output",
    "expected": "expected_output",
    "row.evaluated_model_input": "input",
    "row.evaluated_model_output": "actual_output",
    "row.evaluated_model_gold_answer": "expected_output",
    "row.evaluated_model_retrieved_context": "context",
}
_KNOWN = (
    "{input}, {output}, {expected}, {context}, {contexts}, {output_sql}, {output_rows}, "
    "{tool_calls}, {messages}, {cost}, {tokens}, {latency}, {metadata} and {metadata.COLUMN}"
)
_ALWAYS_GIVEN = ("input", "actual_output", "tool_calls", "messages")
_VARIABLE = re.compile(r"\{(metadata\.[^{}\n]+|[A-Za-z_][\w.]*)\}")
_FENCED_VARIABLE = re.compile(rf"<(?P<tag>\w+)>(?P<inside>\s*{_VARIABLE.pattern}\s*)</(?P=tag)>")


def _part_of(variable: str) -> str:
    return _VARIABLES.get(variable, variable)


class Template(Graded):
    """A model answers your own prompt with true or false, a rating, a category or a decimal."""

    kind: str = "template"
    prompt: Text = Field(
        description=f"May use {_KNOWN}. Other braces are text.",
        json_schema_extra={"rows": 12},
    )
    output_type: Literal["boolean", "discrete", "categorical", "percentage"] = Field(
        "percentage", description="What the grader answers with."
    )
    range: tuple[int, int] | None = Field(
        None, description="For discrete: the lowest and highest rating."
    )
    categories: tuple[OneLine, ...] = Field((), description="For categorical: worst first.")
    chain_of_thought: bool = Field(False, description="The grader reasons before it answers.")

    @field_validator("prompt")
    @classmethod
    def _knows_its_variables(cls, prompt: str) -> str:
        names = _VARIABLE.findall(prompt)
        if unknown := [n for n in names if n not in _VARIABLES and not n.startswith(parts.COLUMN)]:
            raise ValueError(f"Unknown variable {{{unknown[0]}}}. The variables are {_KNOWN}")
        if not names:
            raise ValueError(f"The grader would see nothing of the case. Use some of {_KNOWN}")
        return prompt

    @model_validator(mode="after")
    def _has_its_scale(self) -> Self:
        if self.output_type != "discrete" and self.range:
            raise ValueError("A range needs the output type discrete")
        if self.output_type != "categorical" and self.categories:
            raise ValueError("Categories need the output type categorical")
        if self.output_type == "discrete" and not (self.range and self.range[0] < self.range[1]):
            raise ValueError("The output type discrete needs a range, lowest first, such as 1 to 5")
        names = {plain(category) for category in self.categories} - {""}
        if self.output_type == "categorical" and len(names) < max(2, len(self.categories)):
            raise ValueError("The output type categorical needs two or more categories, all unlike")
        return self

    @cached_property
    def scale(self) -> Scale:
        if self.range:
            return Discrete(*self.range)
        if self.categories:
            return Categorical(self.categories)
        return Boolean() if self.output_type == "boolean" else Percentage()

    @property
    def task(self) -> str:
        return self.prompt

    @cached_property
    def shown(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(_part_of, _VARIABLE.findall(self.prompt))))

    def lacks(self, attempt: Attempt) -> str:
        return parts.first_lacking(attempt, (n for n in self.shown if n not in _ALWAYS_GIVEN))

    def messages(self, attempt: Attempt, schema: str = "") -> Messages:
        # A renamed tag is made from these four, used or not, and cached replies hang on its name.
        names = ("input", "actual_output", "expected_output", "context", *self.shown)
        values = {name: parts.part(attempt, name) for name in names}

        def unbreakable(fence: re.Match[str]) -> str:
            tag = safe_tag(fence["tag"], values.values())
            return f"<{tag}>{fence['inside']}</{tag}>"

        prompt = _FENCED_VARIABLE.sub(unbreakable, self.prompt)
        return [
            {"role": "system", "content": self._instructions()},
            {"role": "user", "content": _VARIABLE.sub(lambda m: values[_part_of(m[1])], prompt)},
        ]

    def _instructions(self) -> str:
        if self.chain_of_thought:
            reply = (
                "First reason inside <reasoning></reasoning>. Then give your verdict, and nothing "
                "else, inside <answer></answer>."
            )
        else:
            reply = (
                "Unless the task asks for another format, put your verdict alone on the first "
                "line, and a brief reason on the next."
            )
        return (
            f"You grade the output of an AI system. {DATA_WARNING}\n\n"
            f"Your verdict must be {self.scale.wanted}. {reply}"
        )
