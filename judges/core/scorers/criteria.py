"""A judge that is given a standard in plain words, and writes the prompt itself."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.fields import LongText, OneLine, Paragraph, Part, Score
from judges.core.judge import Services
from judges.core.llm import parts
from judges.core.llm.prompts import DATA_WARNING, evidence_text, fenced, object_schema
from judges.core.outcome import Outcome, abstain
from judges.core.scorers.graded import Graded, Messages

Detail = Literal[
    "contexts", "output_sql", "output_rows", "tool_calls", "messages", "cost", "tokens", "latency"
]
Shown = Literal[
    "input", "actual_output", "expected_output", "context", "schema", "evidence", Detail, "metadata"
]
Needed = Literal["expected_output", "context", Detail, "metadata"]

# Bands written as 0 to 0.49 and 0.5 to 1 are meant to touch.
_LARGEST_STEP = 0.0101
_REPLY_FORMAT = (
    'Reply with one JSON object and nothing else: {"reason": "...", "score": ...}. Give your '
    "reason first, in a few sentences at most. The score is a number from 0 (fails the criteria) "
    "to 1 (meets them fully)."
)


class Band(Part):
    min_score: Score
    max_score: Score
    description: OneLine

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_score > self.max_score:
            raise ValueError(f"The band from {self.min_score:g} to {self.max_score:g} is reversed")
        return self


class Example(Part):
    input: Paragraph | None = None
    expected_output: Paragraph | None = None
    actual_output: Paragraph
    reason: Paragraph
    score: Score


class Criteria(Graded):
    """A model scores the output from 0 to 1 against a standard that you state in plain words."""

    reply_schema = object_schema(reason="string", score="number")

    kind: str = "criteria"
    criteria: LongText = Field(description="The standard that the output must meet.")
    steps: tuple[OneLine, ...] = Field((), description="A checklist for the grader, in order.")
    show: tuple[Shown, ...] = Field(
        ("input", "actual_output", "expected_output"),
        min_length=1,
        description="What the grader sees, wherever the case has it. Context is the output's "
        "passages (contexts) if it has any, and otherwise the case's own.",
    )
    needs: tuple[Needed, ...] = Field(
        (), description="A case without these is undecided, and costs no call."
    )
    metadata_columns: tuple[OneLine, ...] = Field(
        (), description="If metadata is shown or needed: only these columns of it."
    )
    rubric: tuple[Band, ...] = Field((), description="Bands that together cover 0 to 1.")
    examples: tuple[Example, ...] = Field((), description="Graded outputs to anchor the scale.")

    @field_validator("criteria")
    @classmethod
    def _says_something(cls, criteria: str) -> str:
        if not criteria.strip():
            raise ValueError("This is required")
        return criteria

    @field_validator("rubric")
    @classmethod
    def _covers_the_scale(cls, rubric: tuple[Band, ...]) -> tuple[Band, ...]:
        spans = sorted((band.min_score, band.max_score) for band in rubric)
        for (_, end), (start, later_end) in pairwise([(0.0, 0.0), *spans, (1.0, 1.0)]):
            if rubric and start - end > _LARGEST_STEP:
                raise ValueError(f"The rubric has a gap between {end:g} and {start:g}")
            if start < end:
                raise ValueError(f"Two bands overlap from {start:g} to {min(end, later_end):g}")
        return rubric

    @model_validator(mode="after")
    def _uses_its_columns(self) -> Self:
        if self.metadata_columns and "metadata" not in self.show + self.needs:
            raise ValueError("Metadata columns need metadata in show or needs")
        return self

    @property
    def shown(self) -> tuple[str, ...]:
        return self._with_columns(self.show)

    def without_asking(self, attempt: Attempt) -> Outcome | None:
        sees_calls = {"tool_calls", "messages"}.intersection(self.show)
        expects_calls = expected.tool_calls(attempt.expected) is not None
        if expects_calls and "expected_output" in self.needs and not sees_calls:
            return abstain(
                "The case expects tool calls, which this judge does not see. "
                "The judges tool-calls and calls-or-answer compare them."
            )
        return super().without_asking(attempt)

    def lacks(self, attempt: Attempt) -> str:
        needs = sorted(self.needs, key=get_args(Needed).index)
        return parts.first_lacking(attempt, self._with_columns(needs))

    async def schema_text(self, attempt: Attempt, services: Services) -> str:
        if "schema" not in self.show or not (target := attempt.target):
            return ""
        queries = (attempt.query, *expected.accepted(attempt.expected))
        described = await services.sandbox.describe(target, queries)
        text = f"-- Dialect: {described.dialect}\n{described.schema_text}"
        return text.removesuffix("\n") if described.dialect else ""

    def messages(self, attempt: Attempt, schema: str = "") -> Messages:
        output = attempt.output, "" if "output_sql" in self.show else attempt.answer.output_sql
        context = attempt.context if "contexts" in self.show else parts.part(attempt, "context")
        details = [name for name in get_args(Detail) if name in self.show]
        answers = expected.accepted(attempt.expected) or [expected.display(attempt.expected)]
        case = self._shown(
            ("schema", schema),
            ("context", context),
            ("metadata", self._metadata(attempt) if "metadata" in self.show else ""),
            ("input", attempt.input),
            *(("expected_output", answer) for answer in answers),
            ("actual_output", "\n\n".join(filter(None, output))),
            *((name, parts.part(attempt, name)) for name in details),
            ("evidence", evidence_text(attempt.earlier) if "evidence" in self.show else ""),
        )
        if len(answers) > 1 and "expected_output" in self.show:
            case += "\n\nThe expected outputs are alternatives: any one of them is right."
        if expected.is_refusal(attempt.expected) and "expected_output" in self.show:
            case += (
                "\n\nIn this case a refusal is the right answer. An output that declines or says "
                "that it cannot know is correct, in any words, and one that answers is not."
            )
        return [
            {"role": "system", "content": self._instructions()},
            {"role": "user", "content": f"Grade this case.\n\n{case}"},
        ]

    def _with_columns(self, names: Sequence[str]) -> tuple[str, ...]:
        columns = [parts.COLUMN + column for column in self.metadata_columns] or ["metadata"]
        return tuple(each for name in names for each in (columns if name == "metadata" else [name]))

    def _metadata(self, attempt: Attempt) -> str:
        chosen = {name: parts.part(attempt, parts.COLUMN + name) for name in self.metadata_columns}
        return parts.named_values(chosen or attempt.metadata)

    def _instructions(self) -> str:
        steps = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        bands = [f"- {b.min_score:g} to {b.max_score:g}: {b.description}" for b in self.rubric]
        examples = [self._example(number, e) for number, e in enumerate(self.examples, 1)]
        paragraphs = [
            f"You grade the output of an AI system. {DATA_WARNING}",
            f"Criteria:\n{self.criteria.strip()}",
            "\n".join(["Work through these steps:", *steps]) if steps else "",
            "\n".join(["Rubric:", *bands]) if bands else "",
            *examples,
            _REPLY_FORMAT,
        ]
        return "\n\n".join(filter(None, paragraphs))

    def _example(self, number: int, example: Example) -> str:
        case = self._shown(
            ("input", example.input or ""),
            ("expected_output", example.expected_output or ""),
            ("actual_output", example.actual_output),
        )
        grade = f"Reason: {example.reason.strip()}\nScore: {example.score:g}"
        return f"Graded example {number}:\n{case}\n{grade}"

    def _shown(self, *sections: tuple[str, str]) -> str:
        return fenced([(name, text) for name, text in sections if name in self.show and text])
