"""What every judge that asks a model has in common."""

from abc import abstractmethod
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from judges.core import refusals
from judges.core.attempt import Attempt
from judges.core.errors import BadDatabase
from judges.core.fields import Paragraph, Score
from judges.core.judge import Judge, Services
from judges.core.llm import parts
from judges.core.llm.errors import ModelError
from judges.core.llm.parameters import CheckedParameters, restricted
from judges.core.llm.prompts import DATA_WARNING, fenced
from judges.core.llm.reading import Unreadable, read
from judges.core.llm.scales import Grade, Percentage, Scale
from judges.core.outcome import Basis, Call, Fault, Outcome, abstain, decide, faulted

NO_GRADER = (
    "No grader model is set. Choose one when starting the run, pass --grader MODEL or set "
    "EVALSITE_GRADER."
)
NEAR_THRESHOLD = 0.1
EMPTY_OUTPUT = decide(False, Basis.OBSERVED, "The output is empty.")

Messages = list[dict[str, str]]


class ModelJudge(Judge):
    """A judge that sends one prompt to a model, and rules on its reply."""

    reply_schema: ClassVar[dict[str, Any] | None] = None

    model: str = Field("", description="An endpoint or a litellm id. Empty: the run's grader.")
    temperature: float | None = Field(
        0, ge=0, le=2, description="Empty leaves the provider's default."
    )
    timeout: float = Field(120, gt=0, le=3600, description="Seconds allowed for each request.")
    parameters: CheckedParameters = Field({}, description="litellm's, such as max_tokens=500.")

    @model_validator(mode="after")
    def _restricted_parameters_have_their_model(self) -> Self:
        """With whatever grader an editor chose, they could send a key to the wrong place."""
        if (names := restricted(self.parameters)) and not self.model:
            raise ValueError(f"A judge that sets {', '.join(names)} must name its own model")
        return self

    @property
    def shown(self) -> tuple[str, ...]:
        """The names of the parts that the grader sees, as in `parts.PARTS`."""
        return ("input", "actual_output")

    def lacks(self, attempt: Attempt) -> str:
        """The name of something that the prompt needs and the case does not have, if any."""
        return ""

    @abstractmethod
    def messages(self, attempt: Attempt, schema: str = "") -> Messages:
        """The exact prompt."""

    def reply_schema_for(self, attempt: Attempt) -> dict[str, Any] | None:
        return self.reply_schema

    async def schema_text(self, attempt: Attempt, services: Services) -> str:
        return ""

    def most_calls(self) -> Counter[str]:
        return Counter([self.model])

    def without_asking(self, attempt: Attempt) -> Outcome | None:
        """The outcome of a case about which there is nothing to ask a grader."""
        if parts.is_empty(attempt, self.shown):
            return EMPTY_OUTPUT
        if failure := refusals.failure_among(attempt.earlier):
            return failure
        if lacking := self.lacks(attempt):
            return abstain(f"This judge needs the case's {lacking}, and it has none.")
        return None

    @abstractmethod
    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        """What the grader's reply decides. Raises Unreadable."""

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        if outcome := self.without_asking(attempt):
            return outcome
        if not (model := self.model or services.grader):
            return abstain(NO_GRADER, reusable=False)
        try:
            messages = self.messages(attempt, await self.schema_text(attempt, services))
        except BadDatabase as error:
            return faulted(error.fault, str(error))

        @cache  # Both the reply cache and the verdict ask about a reply.
        def ruling(reply: str | None, finish_reason: str | None) -> Outcome:
            try:
                return self.ruling(Call(model, messages, reply, finish_reason), attempt)
            except Unreadable as cause:
                return faulted(Fault.UNREADABLE, f"The grader's reply could not be read: {cause}.")

        try:
            call = await services.models.complete(
                model,
                messages,
                temperature=self.temperature,
                parameters=self.parameters,
                timeout=self.timeout,
                trial=attempt.trial,
                schema=self.reply_schema_for(attempt),
                usable=lambda call: not ruling(call.reply, call.finish_reason).fault,
            )
        except ModelError as error:
            return _with_call(faulted(error.fault, str(error)), error.call)
        return _with_call(ruling(call.reply, call.finish_reason), call)


class Graded(ModelJudge):
    """A judge whose grader gives a score, which must reach a threshold."""

    threshold: Score = Field(0.5, description="The lowest score that passes, from 0 to 1.")

    @property
    def scale(self) -> Scale:
        return Percentage()

    @property
    def task(self) -> str:
        """The user's own words in the prompt."""
        return ""

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        reading = read(call, self.scale, attempt.output, self.task)
        return self.scored(reading.grade, reading.reason)

    def scored(self, grade: Grade, reason: str, **details: Any) -> Outcome:
        return decide(
            grade.score >= self.threshold,
            Basis.JUDGED,
            reason,
            score=grade.score,
            category=grade.category,
            flags=("near-threshold",) if self._is_close(grade) else (),
            **details,
        )

    def _is_close(self, grade: Grade) -> bool:
        distance = round(abs(grade.score - self.threshold), 12)
        return grade.category is None and 0 < grade.score < 1 and distance <= NEAR_THRESHOLD


class FixedPrompt(ModelJudge):
    """A judge that asks one question of its own, and reads one JSON object in reply."""

    question: ClassVar[str]
    reply_form: ClassVar[str]

    guidance: Paragraph = Field("", description="Your own rules, added to the grader's task.")

    @abstractmethod
    def sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        """The case, as `fenced` takes it."""

    def messages(self, attempt: Attempt, schema: str = "") -> Messages:
        instructions = (
            f"You grade the output of an AI system. {DATA_WARNING}",
            self.question,
            self.guidance.strip(),
            f"Reply with one JSON object and nothing else: {self.reply_form}",
        )
        return [
            {"role": "system", "content": "\n\n".join(filter(None, instructions))},
            {"role": "user", "content": f"Grade this case.\n\n{fenced(self.sections(attempt))}"},
        ]


def _with_call(outcome: Outcome, call: Call) -> Outcome:
    return replace(outcome, call=call, flags=outcome.flags + ("scripted",) * call.scripted)
